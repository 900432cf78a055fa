"""Kaldi's log mel filter banks: the input of the speech detector and of the neural engines."""

from functools import cache

import numpy as np

from app.features.frames import (
    FFT_SIZE,
    FRAME_LENGTH,
    FRAME_STEP,
    SAMPLE_RATE,
    Floats,
    split_frames,
)

NUM_BANDS = 80
PRE_EMPHASIS = np.float32(0.97)
POVEY_WINDOW = (np.hanning(FRAME_LENGTH) ** 0.85).astype(np.float32)
WINDOWS = {
    "povey": POVEY_WINDOW,
    "hamming": np.hamming(FRAME_LENGTH).astype(np.float32),
    "hanning": np.hanning(FRAME_LENGTH).astype(np.float32),
}
ENERGY_FLOOR = np.finfo(np.float32).eps
BLOCK_FRAMES = 320
GROUP_BANDS = 20


@cache
def mel_filters(num_bands: int, low_hz: float = 20, high_hz: float = SAMPLE_RATE / 2) -> Floats:
    """Triangles spaced evenly on the mel scale. Shape: (FFT_SIZE // 2 + 1, num_bands)."""
    mels = np.log1p(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    edges = np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), num_bands + 2)
    distances = np.abs(mels[:, None] - edges[1:-1]) / (edges[1] - edges[0])
    return np.asarray(np.maximum(0, 1 - distances), np.float32)


@cache
def band_centres_hz() -> Floats:
    """The middle of each of the NUM_BANDS filters."""
    filters = mel_filters(NUM_BANDS)
    centres: Floats = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE).astype(np.float32) @ filters
    centres /= filters.sum(axis=0)
    return centres


@cache
def emphasis_gains() -> Floats:
    """By how much pre-emphasis multiplies the power in each of the NUM_BANDS filters."""
    angles = 2 * np.pi * band_centres_hz() / SAMPLE_RATE
    gains: Floats = 1 + PRE_EMPHASIS**2 - 2 * PRE_EMPHASIS * np.cos(angles)
    return gains


def log_filterbank(
    samples: Floats, *, num_bands: int = NUM_BANDS, window: str = "povey", gain: float = 1
) -> Floats:
    """The filter banks of `gain * samples`, where full scale is 1.

    Shapes: (num_samples,) -> (num_frames, num_bands).
    """
    num_frames = len(split_frames(samples))
    energies = np.empty((num_frames, num_bands), np.float32)
    padded = np.zeros((min(num_frames, BLOCK_FRAMES), FFT_SIZE), np.float32)
    taper = WINDOWS[window] * np.float32(gain * FFT_SIZE)
    for start in range(0, num_frames, BLOCK_FRAMES):
        stop = min(start + BLOCK_FRAMES, num_frames)
        frames = _emphasized(samples[start * FRAME_STEP : (stop - 1) * FRAME_STEP + FRAME_LENGTH])
        np.multiply(frames, taper, out=padded[: len(frames), :FRAME_LENGTH])
        # Only a scaled transform stays in single precision, which is six times as fast.
        power = np.abs(np.fft.rfft(padded[: len(frames)], norm="forward"))
        power *= power
        for bins, bands, weights in _filter_groups(num_bands):
            np.matmul(power[:, bins], weights, out=energies[start:stop, bands])
    np.maximum(energies, ENERGY_FLOOR, out=energies)
    np.log(energies, out=energies)
    return energies


def _emphasized(samples: Floats) -> Floats:
    """Frames without their means, pre-emphasized. Frames overlap, so filter before splitting."""
    filtered = samples.copy()
    filtered[1:] -= PRE_EMPHASIS * samples[:-1]
    raw = split_frames(samples)
    means = np.einsum("ij->i", raw) / FRAME_LENGTH
    frames: Floats = split_frames(filtered) - (1 - PRE_EMPHASIS) * means[:, None]
    frames[:, 0] = (1 - PRE_EMPHASIS) * (raw[:, 0] - means)
    return frames


@cache
def _filter_groups(num_bands: int) -> list[tuple[slice, slice, Floats]]:
    """The filters in groups, each with only the bins that it covers: most weights are zero."""
    groups = []
    for first in range(0, num_bands, GROUP_BANDS):
        bands = slice(first, first + GROUP_BANDS)
        covered = np.flatnonzero(mel_filters(num_bands)[:, bands].any(axis=1))
        bins = slice(covered[0], covered[-1] + 1)
        groups.append((bins, bands, mel_filters(num_bands)[bins, bands].copy()))
    return groups
