"""Random frequency responses, as curves to add to log filter banks."""

import numpy as np
from numpy.random import Generator

from app.features.filterbank import NUM_BANDS
from app.features.frames import Floats

BANDS = np.arange(NUM_BANDS)
MOST_BORROWED = 0.6
MOST_RIPPLE = 0.8  # 3.5 dB
BASS_SHARE = 0.4
TREBLE_SHARE = 0.2


def responses(spectrum_pairs: Floats, rng: Generator) -> Floats:
    """Shapes: (count, 2, NUM_BANDS) -> (count, 1, NUM_BANDS)."""
    return np.stack([_response(one, other, rng) for one, other in spectrum_pairs])[:, None]


def _response(one: Floats, other: Floats, rng: Generator) -> Floats:
    """Part of the difference between two real mean spectra, with ripples and uncertain edges."""
    count = rng.integers(4, 20)
    knots = rng.standard_normal(count) + rng.normal() * np.linspace(-1, 1, count)
    ripples = np.interp(BANDS, np.linspace(0, BANDS[-1], count), knots)
    curve = rng.uniform(0, MOST_BORROWED) * (one - other) + rng.uniform(0, MOST_RIPPLE) * ripples
    if rng.random() < BASS_SHARE:
        curve += rng.uniform(-6, 2) * (1 - BANDS / rng.uniform(3, 14)).clip(0)
    if rng.random() < TREBLE_SHARE:
        curve -= rng.uniform(0, 7) * ((BANDS - rng.uniform(62, 78)) / rng.uniform(2, 10)).clip(0, 1)
    return curve.astype(np.float32)
