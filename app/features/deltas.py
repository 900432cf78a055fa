"""How features change from frame to frame. The first and last frames stand in beyond the ends."""

import numpy as np

from app.features.frames import Floats


def deltas(features: Floats) -> Floats:
    """The least-squares slope over five frames. Shapes: (num_frames, n) -> (num_frames, n)."""
    return (_difference(features, 1) + 2 * _difference(features, 2)) / 10


def shifted_deltas(cepstra: Floats) -> Floats:
    """Shifted delta cepstra 7-1-3-7: c(t + 3i + 1) − c(t + 3i − 1) of 7 cepstra, for i = 0 to 6.

    Shapes: (num_frames, at least 7) -> (num_frames, 49).
    """
    return np.hstack([_difference(cepstra[:, :7], 1, ahead=3 * block) for block in range(7)])


def _difference(features: Floats, reach: int, *, ahead: int = 0) -> Floats:
    centres = np.arange(len(features)) + ahead
    later = features.take(centres + reach, axis=0, mode="clip")
    return later - features.take(centres - reach, axis=0, mode="clip")
