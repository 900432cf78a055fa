"""Raise or lower a voice's pitch and leave its formants, as a change of mood does."""

from functools import cache

import numpy as np
from scipy.interpolate import CubicSpline

from app.features.filterbank import NUM_BANDS, band_centres_hz
from app.features.frames import Floats

ENVELOPE_BLUR_HZ = 110
# Higher up, the bands are too wide to show harmonics.
HARMONICS_FADE_HZ = (1200, 2800)


@cache
def pitch_shift(percent: int) -> Floats:
    """A matrix that moves the harmonics in log filter banks, under the same envelope."""
    centres = band_centres_hz()
    blur = np.exp(-0.5 * ((centres[:, None] - centres) / ENVELOPE_BLUR_HZ) ** 2)
    identity = np.eye(NUM_BANDS)
    harmonics = identity - blur / blur.sum(axis=0)
    sources = np.clip(centres / (1 + percent / 100), centres[0], centres[-1])
    moved = CubicSpline(centres, harmonics, axis=1)(sources)
    fade = np.interp(centres, HARMONICS_FADE_HZ, (1, 0))
    return (identity + fade * (moved - harmonics)).astype(np.float32)
