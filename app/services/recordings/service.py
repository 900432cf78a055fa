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
from app.formats.rttm import as_rttm
from app.formats.transcripts import read_transcript
from app.formats.transcripts.attribution import Attribution
from app.scoring.similarity import Similarity
from app.services.intake import Upload
from app.services.keys.access import Caller
from app.services.recognition.service import RecognitionService, Scope
from app.services.recordings.spool import spool
from app.services.recordings.turns import turns_of, voices_of
from voiceid.answers import AudioQuality, Candidate, Skipped, Timeline


@dataclass(frozen=True)
class Document:
    media_type: str
    text: str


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
        if parsed:
            text = parsed.named(Attribution(timeline.turns), split=split)
            return Document(parsed.media_type, text)
        if format == "rttm":
            return Document("text/plain", as_rttm(timeline, PurePath(upload.filename).stem))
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
        similarity = Similarity.for_recognizer(scope.recognizer, self.recognition.registry)
        segmenter = self.recognition.registry.segmenter()
        time_map = TimeMap(upload.selection.ranges)
        with ExitStack() as files:
            with upload.in_errors():
                channels = yield from spool(upload, self.limits, files, each_channel=each_channel)
            found = yield from diarize(
                channels, similarity, segmenter, num_voices=voices, joins=time_map.joins
            )
            speakers, skipped = yield from self._name(scope, found, channels)
        segments = joined(found.segments)
        if exclusive:
            segments = one_at_a_time(segments)
        turns = turns_of(segments, speakers, time_map, each_channel=each_channel)
        return Timeline(
            turns=turns,
            voices=voices_of(turns),
            skipped=skipped,
            overlap_detection=segmenter is not None,
            max_false_match_rate=scope.max_false_match_rate,
            engine=scope.recognizer.engine.name,
            audio=AudioQuality.model_validate(found.activity.quality),
        )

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
