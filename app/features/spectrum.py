"""The short-time power spectrum from which every classic feature starts."""

import numpy as np
import scipy  # loads each part when it is first used

from app.features.frames import FFT_SIZE, FRAME_LENGTH, FRAME_STEP, Floats, split_frames

HAMMING_WINDOW = np.hamming(FRAME_LENGTH).astype(np.float32)
# Far below any recording's noise, so that it only keeps digital silence finite.
ENERGY_FLOOR = np.float32(1e-20)
BLOCK_FRAMES = 128


def weighted_power(samples: Floats, weights: Floats, *, pre_emphasis: float = 0) -> Floats:
    """Sum each frame's power spectrum under each column of weights.

    The samples lose their mean and pass through y[n] = x[n] − pre_emphasis · x[n − 1] before the
    Hamming window. Only a block of spectra exists at a time.

    Shapes: (num_samples,), (FFT_SIZE // 2 + 1, num_sums) -> (num_frames, num_sums).
    """
    num_frames = len(split_frames(samples))
    sums = np.empty((num_frames, weights.shape[1]), np.float32)
    offset = samples.sum() / max(len(samples), 1)
    # With each row twice, the product also adds the squared real and imaginary parts.
    paired_weights = weights.repeat(2, axis=0)
    padded = np.zeros((min(num_frames, BLOCK_FRAMES), FFT_SIZE), np.float32)
    for start in range(0, num_frames, BLOCK_FRAMES):
        count = min(BLOCK_FRAMES, num_frames - start)
        first = start * FRAME_STEP
        block = samples[first : first + (count - 1) * FRAME_STEP + FRAME_LENGTH] - offset
        if pre_emphasis:
            block[1:] -= pre_emphasis * block[:-1]
            block[0] -= pre_emphasis * (samples[max(first - 1, 0)] - offset)
        np.multiply(split_frames(block), HAMMING_WINDOW, out=padded[:count, :FRAME_LENGTH])
        parts = scipy.fft.rfft(padded[:count]).view(np.float32)
        np.matmul(np.square(parts, out=parts), paired_weights, out=sums[start : start + count])
    return sums
