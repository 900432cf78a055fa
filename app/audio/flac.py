"""How enrollment audio is kept: 16-bit FLAC at 16 kHz."""

import math
from collections.abc import Iterator
from io import BytesIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from app.audio.recording import Recording
from app.features.frames import SAMPLE_RATE, Floats

FULL_SCALE = np.float32(1 << 15)
BLOCK_SAMPLES = 1 << 18
QUIET_PEAK = 1 / 16


def encode_flac(samples: Floats) -> bytes:
    """The same samples always give the same bytes, and so do the samples read back from them."""
    file = BytesIO()
    with soundfile.SoundFile(file, "w", SAMPLE_RATE, 1, "PCM_16", format="FLAC") as flac:
        for levels in _levels(samples):
            flac.write(levels)
    return file.getvalue()


def as_stored(recording: Recording) -> Recording:
    """What `read_flac` would give back, without the work of encoding it."""
    samples = np.concatenate([*_levels(recording.samples)], dtype=np.float32) / FULL_SCALE
    return Recording(samples, distinct_channels=recording.distinct_channels)


def read_flac(data: bytes) -> Recording:
    """Read what `encode_flac` wrote. Files from anywhere else go through `decode`."""
    samples, _ = soundfile.read(BytesIO(data), dtype="float32")
    return Recording(samples)


def _levels(samples: Floats) -> Iterator[NDArray[np.int16]]:
    scale = FULL_SCALE * _gain(float(max(samples.max(), -samples.min())))
    for start in range(0, len(samples), BLOCK_SAMPLES):
        levels = np.rint(samples[start : start + BLOCK_SAMPLES] * scale)
        yield np.minimum(levels, FULL_SCALE - 1).astype(np.int16)


def _gain(peak: float) -> float:
    """Fit very quiet or loud audio to 16 bits. A power of two leaves 16-bit input lossless."""
    if peak == 0 or QUIET_PEAK <= peak <= 1:
        return 1
    return 2.0 ** -math.ceil(math.log2(peak))
