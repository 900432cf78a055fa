"""The grid that every feature shares: 25 ms frames, 10 ms apart, of 16 kHz audio."""

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]

SAMPLE_RATE = 16_000
FRAME_LENGTH = 400
FRAME_STEP = 160
FRAMES_PER_SECOND = SAMPLE_RATE // FRAME_STEP
FFT_SIZE = 512


def split_frames(samples: Floats) -> Floats:
    """View the samples as whole frames. Shapes: (num_samples,) -> (num_frames, FRAME_LENGTH)."""
    if len(samples) < FRAME_LENGTH:
        return np.empty((0, FRAME_LENGTH), samples.dtype)
    shape = (1 + (len(samples) - FRAME_LENGTH) // FRAME_STEP, FRAME_LENGTH)
    (stride,) = samples.strides
    return as_strided(samples, shape, (FRAME_STEP * stride, stride), writeable=False)
