"""MFCC joined with linear-prediction cepstra, and with how the MFCC change over time."""

from functools import cache

import numpy as np

from app.features.cepstrum import PRE_EMPHASIS, lifter, mel_cepstrum
from app.features.deltas import deltas, shifted_deltas
from app.features.filterbank import mel_filters
from app.features.frames import FFT_SIZE, Floats
from app.features.lpc import all_pole_cepstrum, autocorrelation_basis, levinson
from app.features.spectrum import weighted_power

NUM_MEL_CEPSTRA = 19
LPC_ORDER = 16


def mfcc_lpc(samples: Floats, *, filters: int = 20) -> Floats:
    """19 MFCC and 16 LPC cepstra. Shapes: (num_samples,) -> (num_frames, 35)."""
    return np.hstack(_cepstra(samples, filters))


def mfcc_delta_lpc(samples: Floats, *, filters: int = 20) -> Floats:
    """MFCC, their deltas and double deltas, and LPC cepstra. Shape: (num_frames, 73)."""
    mel, predicted = _cepstra(samples, filters)
    slopes = deltas(mel)
    return np.hstack([mel, slopes, deltas(slopes), predicted])


def mfcc_sdc_lpc(samples: Floats, *, filters: int = 20) -> Floats:
    """MFCC, their shifted deltas, and LPC cepstra. Shape: (num_frames, 84)."""
    mel, predicted = _cepstra(samples, filters)
    return np.hstack([mel, shifted_deltas(mel), predicted])


def _cepstra(samples: Floats, filters: int) -> tuple[Floats, Floats]:
    sums = weighted_power(samples, _bands_and_lags(filters), pre_emphasis=PRE_EMPHASIS)
    return (
        mel_cepstrum(sums[:, :filters], coefficients=NUM_MEL_CEPSTRA),
        lifter(all_pole_cepstrum(levinson(sums[:, filters:].T), count=LPC_ORDER)),
    )


@cache
def _bands_and_lags(filters: int) -> Floats:
    """One spectrum serves both: a frame's zero padding is longer than the last lag."""
    return np.hstack([mel_filters(filters), autocorrelation_basis(FFT_SIZE // 2 + 1, LPC_ORDER)])
