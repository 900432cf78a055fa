"""Perceptual linear prediction (Hermansky 1990) and RASTA-PLP (Hermansky and Morgan 1994)."""

from functools import cache

import numpy as np

from app.features.cepstrum import lifter
from app.features.frames import FFT_SIZE, SAMPLE_RATE, Floats
from app.features.lpc import (
    all_pole_cepstrum,
    all_pole_log_spectrum,
    autocorrelation_basis,
    levinson,
)
from app.features.spectrum import ENERGY_FLOOR, weighted_power

NUM_BANDS = 21
BAND_BARKS = np.linspace(0, 6 * np.arcsinh(SAMPLE_RATE / 2 / 600), NUM_BANDS)
LOUDNESS_EXPONENT = 0.33
LIFTER_EXPONENT = 0.8
RASTA_POLE = 0.94
# Without a floor near the signal, the step up from digital silence would ring for seconds.
RASTA_FLOOR = 1e-8


def plp(samples: Floats, *, order: int = 12) -> Floats:
    """Liftered cepstra from c_1. Shapes: (num_samples,) -> (num_frames, 3 · order // 2)."""
    return _cepstra(_auditory_model(weighted_power(samples, critical_bands()), order))


def rasta_plp(samples: Floats, *, order: int = 12) -> Floats:
    """PLP of what changes at the pace of speech, in the same shape."""
    return _cepstra(_auditory_model(_rasta_energies(samples), order))


def rasta_plp_spectral(samples: Floats, *, order: int = 12) -> Floats:
    """The same model's log spectrum at each band. Shapes: (num_samples,) -> (num_frames, 21)."""
    predictor = _auditory_model(_rasta_energies(samples), order)
    return all_pole_log_spectrum(predictor, num_points=NUM_BANDS)


def rasta_filter(trajectories: Floats) -> Floats:
    """Apply H(z) = 0.1 (2 + z⁻¹ − z⁻³ − 2z⁻⁴) / (1 − 0.94z⁻¹) down each column.

    The filter starts as if the first row had always been there, so it has no transient.
    """
    held = np.concatenate([trajectories[:1]] * 4 + [trajectories])
    filtered: Floats = 0.2 * (held[4:] - held[:-4]) + 0.1 * (held[3:-1] - held[1:-3])
    # 1 / (1 − q) = (1 + q)(1 + q²)(1 + q⁴)…, and 0.94^256 is lost in float32's rounding.
    for delay in (1, 2, 4, 8, 16, 32, 64, 128):
        filtered[delay:] += RASTA_POLE**delay * filtered[:-delay]
    return filtered


@cache
def critical_bands() -> Floats:
    """Masking curves about 1 Bark apart. Shape: (FFT_SIZE // 2 + 1, NUM_BANDS).

    Each is flat for 1 Bark, and falls by 10 dB a Bark below that and by 25 above.
    """
    barks = 6 * np.arcsinh(np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE) / 600)
    distances = barks[:, None] - BAND_BARKS
    bels = np.minimum(distances + 0.5, -2.5 * (distances - 0.5))
    # Lower tails would reach float32's subnormal numbers, which many processors multiply slowly.
    curves: Floats = (10 ** bels.clip(-10, 0)).astype(np.float32)
    return curves


def _rasta_energies(samples: Floats) -> Floats:
    energies = weighted_power(samples, critical_bands())
    energies += RASTA_FLOOR * energies.max(initial=0) + ENERGY_FLOOR
    return np.exp(rasta_filter(np.log(energies)))


def _auditory_model(energies: Floats, order: int) -> Floats:
    return levinson(_loudness_basis(order) @ (energies**LOUDNESS_EXPONENT).T)


def _cepstra(predictor: Floats) -> Floats:
    """The cepstrum goes on past the order, and its next terms tell how sharp the peaks are."""
    return lifter(
        all_pole_cepstrum(predictor, count=3 * len(predictor) // 2), exponent=LIFTER_EXPONENT
    )


@cache
def _loudness_basis(order: int) -> Floats:
    """From compressed band energies to lags, by way of the equal-loudness curve."""
    squared = (2 * np.pi * 600 * np.sinh(BAND_BARKS / 6)) ** 2
    sensitivity = (squared + 56.8e6) * squared**2 / ((squared + 6.3e6) ** 2 * (squared + 0.38e9))
    loudness = np.diag(sensitivity**LOUDNESS_EXPONENT).astype(np.float32)
    # Half of each outermost band lies outside the spectrum, so its neighbour stands in.
    loudness[[0, -1]] = loudness[[1, -2]]
    return np.asarray(autocorrelation_basis(NUM_BANDS, order).T @ loudness)
