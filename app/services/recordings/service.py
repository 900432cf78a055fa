"""Finds the voices in a recording, and names each by the decision that /identify makes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Literal

from app.audio.recording import Recording
from app.audio.selection import AudioLimits
from app.audio.vad import Mask
from app.diarization.activity import Channel
from app.diarization.pipeline import diarize
from app.diarization.progress import Resumable, progress
from app.diarization.resegmentation import Segment
from app.engines.pieces import evenly_spaced
from app.features.frames import FRAMES_PER_SECOND
from app.formats.rttm import as_rttm
from app.formats.transcripts import read_transcript
from app.formats.transcripts.attribution import Attribution
from app.scoring.similarity import Similarity
from app.services.intake import Upload
from app.services.keys.access import Caller
from app.services.recognition.service import RecognitionService, Scope
from app.services.recordings.ranges import TimeMap
from app.services.recordings.spool import spool
from app.services.recordings.turns import turns_of, voices_of
from voiceid.answers import AudioQuality, Candidate, Skipped, Timeline

PIECE_FRAMES = 3 * FRAMES_PER_SECOND
MAX_VOICE_FRAMES = 60 * FRAMES_PER_SECOND  # more would not change a score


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
        format: Literal["json", "rttm"] = "json",
        transcript: bytes | None = None,
        split: bool = False,
        **scope_options: Any,
    ) -> Resumable[Document]:
        """The timeline in the format asked for, or the transcript with its names."""
        scope = self.recognition.scope(caller, **scope_options)
        parsed = read_transcript(transcript) if transcript else None
        timeline = yield from self.timeline(scope, upload, voices=voices, each_channel=each_channel)
        if parsed:
            return Document(
                parsed.media_type, parsed.named(Attribution(timeline.turns), split=split)
            )
        if format == "rttm":
            return Document("text/plain", as_rttm(timeline, PurePath(upload.filename).stem))
        return Document("application/json", timeline.model_dump_json())

    def timeline(
        self, scope: Scope, upload: Upload, *, voices: int | None = None, each_channel: bool = False
    ) -> Resumable[Timeline]:
        """Close the generator if it is not run to its end."""
        self.recognition.prepare(scope)
        similarity = Similarity.for_recognizer(scope.recognizer, self.recognition.registry)
        time_map = TimeMap(upload.selection.ranges)
        with ExitStack() as files:
            with upload.in_errors():
                channels = yield from spool(upload, self.limits, files, each_channel=each_channel)
            found, activity = yield from diarize(
                channels, similarity, num_voices=voices, joins=time_map.joins
            )
            speakers, skipped = yield from self._name(scope, found, channels, activity.speech)
        turns = turns_of(found, speakers, time_map, each_channel=each_channel)
        return Timeline(
            turns=turns,
            voices=voices_of(turns),
            skipped=skipped,
            max_false_match_rate=scope.max_false_match_rate,
            engine=scope.recognizer.engine.name,
            audio=AudioQuality.model_validate(activity.quality),
        )

    def _name(
        self, scope: Scope, found: Sequence[Segment], channels: Sequence[Channel], speech: Mask
    ) -> Resumable[tuple[dict[int, Candidate | None], list[Skipped]]]:
        """Voices that are named as one person become one, in `found` too."""
        own: dict[int, list[Segment]] = {}
        for segment in found:
            own.setdefault(segment.voice, []).append(segment)
        longest_first = sorted(own, key=lambda voice: -sum(s.stop - s.start for s in own[voice]))

        speakers: dict[int, Candidate | None] = {}
        skipped: list[Skipped] = []
        voice_of: dict[str, int] = {}
        for rank, voice in enumerate(longest_first):
            yield progress("naming", rank / len(own))
            verdict = self.recognition.search_part(
                scope, _gathered(own[voice], channels, speech), 1
            )
            speakers[voice], skipped = verdict.speaker, verdict.skipped or skipped
            if verdict.speaker:
                for segment in own[voice]:
                    segment.voice = voice_of.setdefault(verdict.speaker.id, voice)
        return speakers, skipped


def _gathered(own: Sequence[Segment], channels: Sequence[Channel], speech: Mask) -> Recording:
    """All that a voice said, or pieces from all over it if that is much."""
    pieces = [
        (segment.channel, start, min(start + PIECE_FRAMES, segment.stop))
        for segment in own
        for start in range(segment.start, segment.stop, PIECE_FRAMES)
    ]
    share = min(1, MAX_VOICE_FRAMES / sum(stop - start for _, start, stop in pieces))
    return Recording.joined(
        [
            (channels[c].excerpt(start, stop).samples, speech[c, start:stop])
            for c, start, stop in evenly_spaced(pieces, round(share * len(pieces)))
        ]
    )
