"""Kaldi's log mel filter banks: the input of the speech detector and of the neural engines."""

from functools import cache

import numpy as np
from scipy import fft

from app.features.frames import FFT_SIZE, FRAME_LENGTH, SAMPLE_RATE, Floats, split_frames

NUM_BANDS = 80
PRE_EMPHASIS = np.float32(0.97)
POVEY_WINDOW = (np.hanning(FRAME_LENGTH) ** 0.85).astype(np.float32)
WINDOWS = {
    "povey": POVEY_WINDOW,
    "hamming": np.hamming(FRAME_LENGTH).astype(np.float32),
    "hanning": np.hanning(FRAME_LENGTH).astype(np.float32),
}
ENERGY_FLOOR = np.finfo(np.float32).eps
BLOCK_FRAMES = 512


@cache
def mel_filters(num_bands: int, low_hz: float = 20, high_hz: float = SAMPLE_RATE / 2) -> Floats:
    """Triangles spaced evenly on the mel scale. Shape: (FFT_SIZE // 2 + 1, num_bands)."""
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    edges = np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), num_bands + 2)
    distances = np.abs(mels[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    return np.maximum(0, 1 - distances).astype(np.float32)


def log_filterbank(samples: Floats, *, num_bands: int = NUM_BANDS, window: str = "povey") -> Floats:
    """Shapes: (num_samples,) in [-1, 1] -> (num_frames, num_bands)."""
    frames = split_frames(samples)
    energies = np.empty((len(frames), num_bands), np.float32)
    for start in range(0, len(frames), BLOCK_FRAMES):
        block = frames[start : start + BLOCK_FRAMES]
        block = block - block.mean(axis=1, keepdims=True)
        block[:, 1:] -= PRE_EMPHASIS * block[:, :-1]
        block[:, 0] *= 1 - PRE_EMPHASIS
        spectrum = fft.rfft(block * WINDOWS[window], FFT_SIZE)
        power = spectrum.real**2 + spectrum.imag**2
        energies[start : start + BLOCK_FRAMES] = power @ mel_filters(num_bands)
    return np.log(np.maximum(energies, ENERGY_FLOOR))
