"""Finds the voices in a recording, and names each by the decision that /identify makes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal

from app.audio.selection import AudioLimits
from app.audio.time_map import TimeMap
from app.diarization.activity import Channel
from app.diarization.pipeline import Diarization, diarize
from app.diarization.progress import Resumable, progress
from app.diarization.turns import joined, one_at_a_time
from app.formats.entries import Span
from app.formats.rttm import as_rttm
from app.formats.transcripts import read_transcript
from app.formats.transcripts.attribution import Attribution
from app.formats.transcripts.base import Transcript
from app.scoring.similarity import Similarity
from app.services.intake import Upload
from app.services.keys.access import Caller
from app.services.recognition.service import RecognitionService, Scope
from app.services.recordings.spool import spool
from app.services.recordings.turns import turns_of, voices_of
from voiceid.answers import AudioQuality, Candidate, Skipped, Timeline, Turn


@dataclass(frozen=True)
class Document:
    media_type: str
    text: str


@dataclass(frozen=True)
class Diarized:
    found: Diarization
    channels: Sequence[Channel]
    time_map: TimeMap
    each_channel: bool
    overlap_detection: bool

    def spans(self, *, exclusive: bool) -> list[Span]:
        """The turns, on the clock of the caller's file."""
        turns = joined(self.found.segments)
        spans = [
            (turn.voice, start, end, turn.channel if self.each_channel else None)
            for turn in (one_at_a_time(turns) if exclusive else turns)
            for start, end in self.time_map.in_file(turn.start, turn.stop)
        ]
        return sorted(spans, key=lambda span: span[1])


def render(
    turns: Sequence[Turn], name: str, transcript: Transcript | None, *, split: bool
) -> Document:
    """The transcript with its names or, if there is none, RTTM."""
    if transcript:
        return Document(transcript.media_type, transcript.named(Attribution(turns), split=split))
    return Document("text/plain", as_rttm(turns, PurePath(name).stem))


@dataclass(frozen=True)
class TimelineService:
    recognition: RecognitionService
    limits: AudioLimits

    def document(
        self,
        caller: Caller,
        upload: Upload,
        *,
        voices: int | None = None,
        each_channel: bool = False,
        exclusive: bool = False,
        format: Literal["json", "rttm"] = "json",
        transcript: bytes | None = None,
        split: bool = False,
        **scope_options: Any,
    ) -> Resumable[Document]:
        """The timeline in the format asked for, or the transcript with its names."""
        scope = self.recognition.scope(caller, **scope_options)
        parsed = read_transcript(transcript) if transcript else None
        timeline = yield from self.timeline(
            scope,
            upload,
            voices=voices,
            each_channel=each_channel,
            exclusive=exclusive or bool(parsed),
        )
        if parsed or format == "rttm":
            return render(timeline.turns, upload.filename, parsed, split=split)
        return Document("application/json", timeline.model_dump_json())

    def timeline(
        self,
        scope: Scope,
        upload: Upload,
        *,
        voices: int | None = None,
        each_channel: bool = False,
        exclusive: bool = False,
    ) -> Resumable[Timeline]:
        """Close the generator if it is not run to its end."""
        self.recognition.prepare(scope)
        with ExitStack() as files:
            heard = yield from self.diarize(scope, upload, files, voices, each_channel)
            speakers, skipped = yield from self._name(scope, heard.found, heard.channels)
        turns = turns_of(heard.spans(exclusive=exclusive), speakers)
        return Timeline(
            turns=turns,
            voices=voices_of(turns),
            skipped=skipped,
            overlap_detection=heard.overlap_detection,
            max_false_match_rate=scope.max_false_match_rate,
            engine=scope.recognizer.engine.name,
            audio=AudioQuality.model_validate(heard.found.activity.quality),
        )

    def diarize(
        self, scope: Scope, upload: Upload, files: ExitStack, voices: int | None, each_channel: bool
    ) -> Resumable[Diarized]:
        """The channels last until `files` is closed."""
        similarity = Similarity.for_recognizer(scope.recognizer, self.recognition.registry)
        segmenter = self.recognition.registry.segmenter()
        time_map = TimeMap(upload.selection.ranges)
        with upload.in_errors():
            channels = yield from spool(upload, self.limits, files, each_channel=each_channel)
        found = yield from diarize(
            channels, similarity, segmenter, num_voices=voices, joins=time_map.joins
        )
        return Diarized(found, channels, time_map, each_channel, segmenter is not None)

    def _name(
        self, scope: Scope, found: Diarization, channels: Sequence[Channel]
    ) -> Resumable[tuple[dict[int, Candidate], list[Skipped]]]:
        """Voices that are named as one person become one, in `found` too."""
        speakers: dict[int, Candidate] = {}
        skipped: list[Skipped] = []
        queries = {
            voice: found.query(voice, scope.recognizer.engine, channels)
            for voice in found.embeddings
        }
        for rank, voice in enumerate(sorted(queries, key=lambda one: -queries[one].seconds)):
            yield progress("naming", rank / len(queries))
            decision = self.recognition.search_part(scope, queries[voice], 1)
            skipped = decision.skipped or skipped
            if speaker := decision.speaker:
                first = next((v for v, other in speakers.items() if other.id == speaker.id), voice)
                speakers.setdefault(first, speaker)
                found.rename(voice, first)
        return speakers, skipped
