"""Refuses or flags enrollment audio that would make a poor voiceprint."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from app.audio.recording import Recording
from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.errors import AppError, Problem
from app.scoring.embeddings import Embeddings
from app.scoring.same_speaker import MIN_SPEECH_SECONDS, holds_several, in_minority, same_speaker
from app.scoring.similarity import Similarity
from app.services.speakers.samples import NewSample
from app.services.speakers.voiceprints import VoiceprintBuilder
from app.storage.speakers import StoredSample

PIECES_A_CHANNEL = 6


@dataclass(frozen=True)
class Screening:
    """With `force`, nothing is refused, but another person's voice is still flagged."""

    similarity: Similarity
    force: bool

    def require_enough_speech(self, engine: Engine, samples: Sequence[StoredSample]) -> None:
        """The papers' experiments enroll single words, so the classic engines are exempt."""
        seconds = round(sum(sample.quality.speech_seconds for sample in samples), 2)
        if seconds < MIN_SPEECH_SECONDS and isinstance(engine, NeuralEngine) and not self.force:
            raise AppError(
                Problem.TOO_LITTLE_SPEECH,
                f"Enrolling needs {MIN_SPEECH_SECONDS} s of speech, and only {seconds:g} s was "
                "heard. Ten seconds work best. Record more, or set `force` to keep it anyway.",
            )

    def require_one_voice_on_all_channels(self, recording: Recording) -> None:
        channels = [] if self.force else map(Recording, recording.distinct_channels)
        voices = [
            Embeddings.of(self.similarity.network, channel, PIECES_A_CHANNEL)
            for channel in channels
            if channel.speech_seconds >= MIN_SPEECH_SECONDS
        ]
        for other in voices[1:]:
            if not same_speaker(self.similarity, voices[0], other, one_recording=True):
                raise AppError(
                    Problem.MIXED_CHANNELS,
                    "The channels hold different voices. Pick one with `channel` (from 0), "
                    "or set `force` to mix them anyway.",
                )

    def flagged(
        self, builder: VoiceprintBuilder, new: Sequence[NewSample], old: Sequence[StoredSample]
    ) -> list[NewSample]:
        """Mark the new samples that hold a second voice, or another than the speaker's."""
        network = self.similarity.network
        theirs = builder.embeddings(network, [sample.stored for sample in new])
        if known := builder.embeddings(network, old).values():
            voice = Embeddings.joined(known)
            odd = {id_ for id_ in theirs if not same_speaker(self.similarity, voice, theirs[id_])}
            for sample in new:
                if sample.stored.id in odd and not self.force:
                    with sample.upload.in_errors():
                        raise AppError(
                            Problem.DIFFERENT_VOICE,
                            "This sounds like another person than the speaker's other samples. "
                            "Check the file, or set `force` to keep it anyway.",
                        )
        else:
            odd = in_minority(self.similarity, theirs)
        odd |= {id_ for id_ in theirs if holds_several(self.similarity, theirs[id_])}
        return [
            replace(sample, stored=replace(sample.stored, several_voices=sample.stored.id in odd))
            for sample in new
        ]
