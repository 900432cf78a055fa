"""Arithmetic on embeddings."""

import numpy as np

from app.features.frames import Floats


def unit(vectors: Floats) -> Floats:
    """Scale each vector along the last axis to a length of 1."""
    lengths = np.sqrt(np.vecdot(vectors, vectors))[..., None]
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)
