"""A piece of audio, with everything that is derived from it computed at most once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from app.audio.bandwidth import NARROW_HZ, highest_frequency_hz, is_narrowband, telephone_band
from app.audio.quality import Quality, clipped_fraction, is_silent, signal_to_noise_db
from app.audio.vad import Mask, dilate, speech_mask
from app.errors import AppError, Problem
from app.features.filterbank import log_filterbank
from app.features.frames import FRAME_LENGTH, FRAME_STEP, FRAMES_PER_SECOND, SAMPLE_RATE, Floats

MIN_SPEECH_SECONDS = 0.1
SHORTEST_WORD_SECONDS = 0.25
AROUND_SPEECH_FRAMES = 30


class Recording:
    """Mono samples at 16 kHz.

    `distinct_channels` holds the channels that they were mixed from, if those really differ.
    """

    def __init__(self, samples: Floats, *, distinct_channels: tuple[Floats, ...] = ()) -> None:
        self.samples = samples
        self.distinct_channels = distinct_channels

    @staticmethod
    def joined(parts: Sequence[tuple[Floats, Mask]]) -> Recording:
        """Pieces end to end, each given as its samples and which of its frames hold speech."""
        steps = [samples[: len(speech) * FRAME_STEP] for samples, speech in parts]
        whole = Recording(np.pad(np.concatenate(steps), (0, FRAME_LENGTH - FRAME_STEP), "reflect"))
        whole.speech = np.concatenate([speech for _, speech in parts])
        return whole

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @cached_property
    def filterbank(self) -> Floats:
        """Log mel energies at a standard level, so that quiet audio stays off their floor."""
        swing = float(np.ptp(self.samples)) if len(self.samples) else 0
        return log_filterbank(self.samples, gain=1 / max(swing, 1e-10))

    @cached_property
    def speech(self) -> Mask:
        """Which frames hold speech."""
        return speech_mask(self.filterbank)

    @property
    def speech_seconds(self) -> float:
        return int(np.count_nonzero(self.speech)) / FRAMES_PER_SECOND

    @cached_property
    def narrowband(self) -> bool:
        """Whether the voice has only a telephone's frequencies, whatever the sample rate."""
        return is_narrowband(self._powers_around_speech())

    @cached_property
    def snr_db(self) -> float:
        return round(signal_to_noise_db(np.exp(self.filterbank), self.speech), 1)

    @cached_property
    def quality(self) -> Quality:
        highest_hz = highest_frequency_hz(self._powers_around_speech())
        return Quality(
            seconds=round(self.seconds, 3),
            speech_seconds=self.speech_seconds,
            snr_db=self.snr_db,
            clipping=round(clipped_fraction(self.samples), 4),
            bandwidth_hz=min(highest_hz, NARROW_HZ) if self.narrowband else highest_hz,
        )

    def require_speech(self) -> None:
        if self.speech_seconds >= MIN_SPEECH_SECONDS:
            return
        if self.speech_seconds or self.seconds < SHORTEST_WORD_SECONDS:
            raise AppError(
                Problem.TOO_LITTLE_SPEECH,
                f"Only {self.speech_seconds:g} s of speech was heard in {self.seconds:.2f} s of "
                "audio. Send at least a whole word; three seconds of speech or more is best.",
            )
        raise AppError(
            Problem.SILENT_AUDIO if is_silent(self.samples) else Problem.NO_SPEECH,
            f"No speech was heard in {self.seconds:.1f} s of audio, only silence or other sounds. "
            "Check that the right microphone is on, and speak closer to it.",
        )

    def excerpt(self, start: int, stop: int) -> Recording:
        """The frames from start up to stop, with what is already known of them."""
        part = Recording(self.samples[start * FRAME_STEP : (stop - 1) * FRAME_STEP + FRAME_LENGTH])
        part.filterbank = self.filterbank[start:stop]
        part.speech = self.speech[start:stop]
        part.narrowband = self.narrowband
        return part

    def band_limited(self) -> Recording:
        """As heard over a telephone line. Audio that came over one has lost its bass already."""
        copy = Recording(telephone_band(self.samples, keep_bass=self.narrowband))
        copy.speech = self.speech
        copy.narrowband = True
        return copy

    def _powers_around_speech(self) -> Floats:
        if not self.speech.any():
            return np.exp(self.filterbank)
        return np.exp(self.filterbank[dilate(self.speech, AROUND_SPEECH_FRAMES)])
