"""From any sample rate to 16 kHz, piece by piece.

A windowed-sinc filter, laid out as one matrix product: many times faster than FFmpeg's own.
"""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from app.audio.chunks import Chunk
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE, Floats

ZERO_CROSSINGS = 32
KAISER_BETA = 8.0
CUTOFF = 0.98  # of the lower Nyquist frequency
MIN_ROW_OUTPUTS = 32
MAX_PHASES = 640  # exact for every standard rate, and within 0.08% for any other
MAX_FORMAT_CHANGES = 100


class Resampler:
    """Resamples one channel, without delay. Its first and last values are held beyond its ends."""

    def __init__(self, sample_rate: int) -> None:
        self._unchanged = sample_rate == SAMPLE_RATE
        self._weights, self._step = _polyphase_filter(sample_rate)
        self._margin = (len(self._weights) - self._step) // 2
        self._pending: Floats = np.empty(0, np.float32)

    def feed(self, samples: Floats) -> Floats:
        if self._unchanged or not len(samples):
            return samples
        before = self._pending if len(self._pending) else np.full(self._margin, samples[0])
        self._pending = np.concatenate([before, samples])
        if len(self._pending) < len(self._weights):
            return samples[:0]
        rows = sliding_window_view(self._pending, len(self._weights))[:: self._step]
        self._pending = self._pending[len(rows) * self._step :]
        return np.asarray((np.ascontiguousarray(rows) @ self._weights).ravel())

    def finish(self) -> Floats:
        """The last few milliseconds, which were waiting for what follows them."""
        if not len(self._pending):
            return self._pending
        owed = round((len(self._pending) - self._margin) * self._weights.shape[1] / self._step)
        return self.feed(np.full(len(self._weights), self._pending[-1]))[:owed]


def resampled(chunks: Iterable[Chunk]) -> Iterator[list[Floats]]:
    """The channels of each chunk at 16 kHz. Files that were joined may change format midway."""
    formats = groupby(chunks, lambda chunk: (chunk.sample_rate, len(chunk.channels)))
    for changes, ((sample_rate, num_channels), run) in enumerate(formats):
        if changes > MAX_FORMAT_CHANGES:
            raise AppError(
                Problem.UNREADABLE_AUDIO,
                "The file is damaged: its sample rate keeps changing. Convert it to WAV or FLAC.",
            )
        resamplers = [Resampler(sample_rate) for _ in range(num_channels)]
        for chunk in run:
            block = list(map(Resampler.feed, resamplers, chunk.channels, strict=True))
            if len(block[0]):
                yield block
        block = [resampler.finish() for resampler in resamplers]
        if len(block[0]):
            yield block


@lru_cache(maxsize=8)
def _polyphase_filter(sample_rate: int) -> tuple[Floats, int]:
    """Weights from a window of input to a row of output, and the step between windows."""
    ratio = Fraction(sample_rate, SAMPLE_RATE).limit_denominator(MAX_PHASES)
    repeats = math.ceil(MIN_ROW_OUTPUTS / ratio.denominator)
    step, outputs = ratio.numerator * repeats, ratio.denominator * repeats
    stretch = max(float(ratio), 1)
    margin = math.ceil(ZERO_CROSSINGS * stretch)
    centres = margin + np.arange(outputs) * step / outputs
    taps = centres.astype(int) + np.arange(1 - margin, margin + 1)[:, None]
    distances = taps - centres
    window = np.i0(KAISER_BETA * np.sqrt(1 - (distances / margin) ** 2))
    kernel = np.sinc(distances * CUTOFF / stretch) * window
    weights = np.zeros((step + 2 * margin, outputs), np.float32)
    weights[taps, np.arange(outputs)] = kernel / kernel.sum(axis=0)
    return weights, step
