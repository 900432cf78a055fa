"""Linear prediction: all-pole models 1 / A(z), with A(z) = 1 + a_1 z⁻¹ + … + a_p z⁻ᵖ.

The recursions run over the order, on all frames at once, so frames lie along the last axis.
"""

import numpy as np

from app.features.frames import Floats
from app.features.spectrum import ENERGY_FLOOR

# White noise 50 dB down keeps the model stable for pure tones and band-limited audio.
WHITE_NOISE = 1e-5


def autocorrelation_basis(num_points: int, order: int) -> Floats:
    """The inverse DFT from a power spectrum, sampled evenly from 0 to π, to lags 0 to order.

    Shape: (num_points, order + 1).
    """
    basis = np.cos(np.outer(np.linspace(0, np.pi, num_points), np.arange(order + 1)))
    basis[[0, -1]] /= 2
    return np.asarray(basis / (num_points - 1), np.float32)


def levinson(autocorrelation: Floats) -> Floats:
    """Solve for a_1 to a_p by the Levinson-Durbin recursion.

    Shapes: (p + 1, num_frames) -> (p, num_frames).
    """
    lags = np.divide(autocorrelation[1:], autocorrelation[0] + ENERGY_FLOOR, order="C")
    predictor: Floats = np.empty_like(lags)
    error = np.full_like(lags[0], 1 + WHITE_NOISE)
    for order in range(len(lags)):
        known = predictor[:order]
        residual = lags[order] + np.einsum("kt,kt->t", known[::-1], lags[:order])
        predictor[order] = reflection = -residual / error
        known += reflection * known[::-1]
        error += reflection * residual
    return predictor


def all_pole_cepstrum(predictor: Floats, *, count: int) -> Floats:
    """The cepstrum of 1 / A(z), from n c_n = −n a_n − sum over 0 < k < n of k c_k a_(n − k).

    Shapes: (p, num_frames) -> (num_frames, count), for count ≥ p.
    """
    padded = np.zeros((count, predictor.shape[1]), predictor.dtype)
    padded[: len(predictor)] = predictor
    orders = np.arange(1, count + 1, dtype=np.float32)[:, None]
    scaled = -orders * padded
    for order in range(1, count):
        scaled[order] -= np.einsum("kt,kt->t", scaled[:order], padded[:order][::-1])
    return (scaled / orders).T


def all_pole_log_spectrum(predictor: Floats, *, num_points: int) -> Floats:
    """log |1 / A|², sampled evenly from 0 to π.

    Shapes: (p, num_frames) -> (num_frames, num_points).
    """
    angles = np.outer(np.arange(1, len(predictor) + 1), np.linspace(0, np.pi, num_points))
    real = 1 + predictor.T @ np.cos(angles, dtype=np.float32)
    imaginary = predictor.T @ np.sin(angles, dtype=np.float32)
    log_spectrum: Floats = -np.log(real**2 + imaginary**2)
    return log_spectrum
