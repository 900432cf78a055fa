"""MFCC on their principal axes, fitted once so that all speakers share one space."""

from functools import cache
from pathlib import Path

import numpy as np

from app.features.cepstrum import mfcc
from app.features.frames import Floats

PCA_FILE = Path(__file__).with_name("pca.npz")
NUM_FILTERS = 40


def mfcc_pca(samples: Floats, *, axes: int = 24) -> Floats:
    """The leading principal components, whitened. Shapes: (num_samples,) -> (num_frames, axes)."""
    mean, projection = _shipped()
    return np.asarray((full_cepstrum(samples) - mean) @ projection[:, :axes])


def full_cepstrum(samples: Floats) -> Floats:
    """What the axes are fitted to. Shapes: (num_samples,) -> (num_frames, NUM_FILTERS − 1)."""
    return mfcc(samples, filters=NUM_FILTERS, coefficients=NUM_FILTERS - 1)


def fit_pca(features: Floats) -> tuple[Floats, Floats]:
    """The mean, and the covariance's eigenvectors scaled to give unit variance, largest first.

    Shapes: (num_frames, n) -> (n,), (n, n) with an axis in each column.
    """
    variances, vectors = np.linalg.eigh(np.cov(features, rowvar=False))
    # An eigenvector's sign is arbitrary, and differs between builds of LAPACK.
    signs = np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(vectors))])
    projection = (vectors * signs / np.sqrt(variances))[:, ::-1]
    return features.mean(axis=0, dtype=float).astype(np.float32), projection.astype(np.float32)


@cache
def _shipped() -> tuple[Floats, Floats]:
    with np.load(PCA_FILE) as arrays:
        return arrays["mean"], arrays["projection"]
