"""Mel-frequency cepstral coefficients, and the weighting that all cepstra share."""

from functools import cache

import numpy as np

from app.features.filterbank import mel_filters
from app.features.frames import Floats
from app.features.spectrum import ENERGY_FLOOR, weighted_power

PRE_EMPHASIS = 0.97


def mfcc(samples: Floats, *, filters: int = 20, coefficients: int = 19) -> Floats:
    """Shapes: (num_samples,) -> (num_frames, min(coefficients, filters − 1))."""
    energies = weighted_power(samples, mel_filters(filters), pre_emphasis=PRE_EMPHASIS)
    return mel_cepstrum(energies, coefficients=coefficients)


def mel_cepstrum(energies: Floats, *, coefficients: int) -> Floats:
    """The liftered DCT-II of log energies, without c_0, which holds only the loudness.

    c_n = mean over the K bands of log(E_k) · cos(n (k + 1/2) π / K). The mean keeps the scale
    the same for any K, and close to that of an all-pole cepstrum.

    Shapes: (num_frames, K) -> (num_frames, min(coefficients, K − 1)).
    """
    cepstra: Floats = np.log(energies + ENERGY_FLOOR) @ _cosines(energies.shape[1], coefficients)
    return cepstra


def lifter(cepstra: Floats, *, exponent: float = 0.6) -> Floats:
    """Weight c_n by n^exponent. Cepstra shrink with n, so the first few would rule distances."""
    weights = np.arange(1, cepstra.shape[1] + 1, dtype=np.float32) ** exponent
    return np.asarray(cepstra * weights)


@cache
def _cosines(num_bands: int, coefficients: int) -> Floats:
    angles = (np.arange(num_bands) + 0.5) * np.pi / num_bands
    orders = np.arange(1, num_bands)[:coefficients]
    return lifter((np.cos(np.outer(angles, orders)) / num_bands).astype(np.float32))
