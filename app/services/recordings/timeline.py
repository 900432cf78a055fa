"""Finds the voices in a recording, and names each by the decision that /identify makes."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from app.audio.recording import Recording
from app.audio.selection import AudioLimits
from app.audio.vad import Mask
from app.diarization.boundaries import Stretch, stretches
from app.diarization.cells import listen
from app.diarization.clustering import Clusterer
from app.diarization.steps import Steps, progress
from app.diarization.survey import survey
from app.diarization.tape import Tape, record
from app.features.frames import FRAMES_PER_SECOND
from app.scoring.similarity import Similarity
from app.scoring.voiceprints import evenly_spaced
from app.services.intake import Upload
from app.services.recognition.service import RecognitionService, Scope
from app.services.recordings.clock import Clock
from app.services.recordings.turns import turns_of, voices_of
from voiceid.answers import AudioQuality, Candidate, Skipped
from voiceid.timelines import Timeline

PIECE_FRAMES = 3 * FRAMES_PER_SECOND
MAX_VOICE_FRAMES = 60 * FRAMES_PER_SECOND  # more would not change a score


@dataclass(frozen=True)
class TimelineService:
    recognition: RecognitionService
    limits: AudioLimits

    def trace(
        self, scope: Scope, upload: Upload, *, voices: int | None = None, each_channel: bool = False
    ) -> Steps[Timeline]:
        """Close the generator if it is not run to its end."""
        self.recognition.prepare(scope)
        similarity = Similarity.beside(scope.recognizer, self.recognition.registry)
        clock = Clock(upload.selection.ranges)
        with ExitStack() as files:
            tapes = yield from record(upload, self.limits, files, each_channel=each_channel)
            heard = yield from survey(tapes)
            cells = yield from listen(tapes, heard, clock.joins, similarity)
            labels = yield from Clusterer(cells, similarity, heard.band).voices(voices)
            found = yield from stretches(cells, labels, tapes, heard, similarity)
            speakers, skipped = yield from self._name(scope, found, tapes, heard.speech)
        turns = turns_of(found, speakers, clock, each_channel=each_channel)
        return Timeline(
            turns=turns,
            voices=voices_of(turns),
            skipped=skipped,
            max_false_match_rate=scope.max_false_match_rate,
            engine=scope.recognizer.engine.name,
            audio=AudioQuality.model_validate(heard.quality),
        )

    def _name(
        self, scope: Scope, found: Sequence[Stretch], tapes: Sequence[Tape], speech: Mask
    ) -> Steps[tuple[dict[int, Candidate | None], list[Skipped]]]:
        """Voices that are named as one person become one, in `found` too."""
        own: dict[int, list[Stretch]] = {}
        for stretch in found:
            own.setdefault(stretch.voice, []).append(stretch)
        longest_first = sorted(own, key=lambda voice: -sum(s.stop - s.start for s in own[voice]))

        speakers: dict[int, Candidate | None] = {}
        skipped: list[Skipped] = []
        voice_of: dict[str, int] = {}
        for rank, voice in enumerate(longest_first):
            yield progress("naming", rank / len(own))
            verdict = self.recognition.search_part(scope, _gathered(own[voice], tapes, speech), 1)
            speakers[voice], skipped = verdict.speaker, verdict.skipped or skipped
            if verdict.speaker:
                for stretch in own[voice]:
                    stretch.voice = voice_of.setdefault(verdict.speaker.id, voice)
        return speakers, skipped


def _gathered(own: Sequence[Stretch], tapes: Sequence[Tape], speech: Mask) -> Recording:
    """All that a voice said, or pieces from all over it if that is much."""
    pieces = [
        (stretch.channel, start, min(start + PIECE_FRAMES, stretch.stop))
        for stretch in own
        for start in range(stretch.start, stretch.stop, PIECE_FRAMES)
    ]
    share = min(1, MAX_VOICE_FRAMES / sum(stop - start for _, start, stop in pieces))
    return Recording.joined(
        [
            (tapes[c].excerpt(start, stop).samples, speech[c, start:stop])
            for c, start, stop in evenly_spaced(pieces, round(share * len(pieces)))
        ]
    )
