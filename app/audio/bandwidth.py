"""Which frequencies a recording holds, and how to reduce it to those of a telephone line."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.features.filterbank import NUM_BANDS, band_centres_hz, emphasis_gains, mel_filters
from app.features.frames import SAMPLE_RATE, Floats

NARROW_HZ = 4_000
AUDIBLE_RANGE_DB = 40

ZONES_HZ = ((100, 150), (300, 820), (2_500, 3_250), (4_700, 6_900))  # bass, body, middle, top
SMOOTHED_FRAMES = 5
THIN_BASS_DB = 18
STEADY_DB = 3
NARROW_DROPS_DB = (52, 30, 20)  # given none, one or both of the other signs of a telephone

LINE_HZ = (200, 3_950)
LINE_HISS_DB = -38
LINE_TAPS = 193
LINE_BLOCK = 2_048
LINE_BLOCKS_AT_ONCE = 64


def is_narrowband(powers: Floats) -> bool:
    """Whether the voice is missing above 4 kHz. `powers` are mel powers, (num_frames, NUM_BANDS).

    Only what rises and falls counts as voice, so hiss added later does not widen a call. Muffled
    speech is weak up there too; a call also lacks bass, or its top does not move at all.
    """
    if len(powers) < SMOOTHED_FRAMES:
        return False
    zones = sliding_window_view(_zone_weights() @ powers.T, SMOOTHED_FRAMES, axis=1).sum(axis=2)
    zones.sort()
    quiet, usual, loud = (zones[:, int(share * zones.shape[1])] for share in (0.1, 0.3, 0.95))
    bass, body, middle, top = decibels(loud - usual).tolist()
    thin_bass = body - bass > THIN_BASS_DB
    steady_top = float(decibels(loud / quiet)[-1]) < STEADY_DB
    return bool(middle - top > NARROW_DROPS_DB[thin_bass + steady_top])


def highest_frequency_hz(powers: Floats) -> int:
    """The top of the highest band that is not far weaker than the strongest."""
    if not len(powers):
        return 0
    levels = decibels(powers.sum(axis=0))
    highest = np.flatnonzero(levels >= levels.max() - AUDIBLE_RANGE_DB)[-1]
    return int(round([*band_centres_hz().tolist(), SAMPLE_RATE / 2][highest + 1], -2))


def telephone_band(samples: Floats, *, keep_bass: bool = False) -> Floats:
    """Keep what most lines keep, without delay, and add faint hiss. Filters by overlap and save.

    The hiss covers what is left outside the band, which tells of the line and not of the voice.
    Cutting to 300-3400 Hz makes different voices score more alike, even by telephone.
    """
    step = LINE_BLOCK - LINE_TAPS + 1
    passed = np.empty_like(samples)
    if not len(samples):
        return passed
    padded = np.pad(samples, (LINE_TAPS // 2, LINE_BLOCK), "edge")
    blocks = sliding_window_view(padded, LINE_BLOCK)[: len(samples) : step]
    for first in range(0, len(blocks), LINE_BLOCKS_AT_ONCE):
        spectra = np.fft.rfft(blocks[first : first + LINE_BLOCKS_AT_ONCE], norm="ortho")
        piece = np.fft.irfft(spectra * _line_response(keep_bass), norm="ortho")[:, -step:].ravel()
        start = first * step
        passed[start : start + len(piece)] = piece[: len(samples) - start]
    level = float(passed.std()) * 10 ** (LINE_HISS_DB / 20)
    passed += np.resize(level * _hiss(), len(passed))
    return passed


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + np.float32(1e-20)))


@cache
def _zone_weights() -> Floats:
    """From mel powers to each zone's mean power per hertz. Shape: (num_zones, NUM_BANDS)."""
    weights = np.zeros((len(ZONES_HZ), NUM_BANDS), np.float32)
    for row, (low, high) in zip(weights, ZONES_HZ, strict=True):
        inside = (low <= band_centres_hz()) & (band_centres_hz() <= high)
        row[:] = inside / inside.sum() / emphasis_gains() / mel_filters(NUM_BANDS).sum(axis=0)
    return weights


@cache
def _line_response(keep_bass: bool) -> NDArray[np.complex64]:
    offsets = np.arange(LINE_TAPS) - LINE_TAPS // 2
    below, within = (
        np.sinc(2 * hertz / SAMPLE_RATE * offsets) * np.kaiser(LINE_TAPS, 9) for hertz in LINE_HZ
    )
    taps = within / within.sum() - (0 if keep_bass else below / below.sum())
    return np.fft.rfft(taps, LINE_BLOCK).astype(np.complex64)


@cache
def _hiss() -> Floats:
    """A second of it, from the generator whose output numpy promises never to change."""
    return np.random.RandomState(0).standard_normal(SAMPLE_RATE).astype(np.float32)
