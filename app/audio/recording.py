"""A piece of audio, with everything that is derived from it computed at most once."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from app.errors import AppError, Problem
from app.features.filterbank import log_filterbank
from app.features.frames import (
    FRAME_LENGTH,
    FRAME_STEP,
    FRAMES_PER_SECOND,
    SAMPLE_RATE,
    Floats,
)


class Recording:
    """Mono samples at 16 kHz."""

    def __init__(self, samples: Floats, *, distinct_channels: tuple[Floats, ...] = ()) -> None:
        self.samples = samples
        self.distinct_channels = distinct_channels

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @cached_property
    def filterbank(self) -> Floats:
        return log_filterbank(self.samples * (0.5 / max(np.abs(self.samples).max(), 1e-9)))

    @cached_property
    def speech(self) -> NDArray[np.bool_]:
        """Which frames hold speech."""
        level = np.log(np.exp(self.filterbank).sum(axis=1))
        return level > np.quantile(level, 0.95) - 6.9

    @property
    def speech_seconds(self) -> float:
        return int(self.speech.sum()) / FRAMES_PER_SECOND

    @cached_property
    def narrowband(self) -> bool:
        level = np.quantile(self.filterbank, 0.9, axis=0)
        return bool(level[66:].mean() < level[20:55].mean() - 8)

    def require_speech(self) -> None:
        if self.speech_seconds < 0.1:
            raise AppError(Problem.NO_SPEECH, "No speech was heard.")

    def excerpt(self, start: int, stop: int) -> "Recording":
        """The frames from start up to stop, with what is already known of them."""
        part = Recording(self.samples[start * FRAME_STEP : (stop - 1) * FRAME_STEP + FRAME_LENGTH])
        part.filterbank = self.filterbank[start:stop]
        part.speech = self.speech[start:stop]
        part.narrowband = self.narrowband
        return part

    def band_limited(self) -> "Recording":
        """As heard over a telephone line."""
        band = signal.butter(4, [300, 3400], "band", fs=SAMPLE_RATE, output="sos")
        narrow = signal.resample_poly(signal.sosfilt(band, self.samples), 1, 2)
        copy = Recording(signal.resample_poly(narrow, 2, 1)[: len(self.samples)].astype(np.float32))
        copy.speech = self.speech
        copy.narrowband = True
        return copy
