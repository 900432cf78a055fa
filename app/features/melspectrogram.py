"""The log mel spectrogram of NVIDIA's NeMo, on which TitaNet and its ECAPA-TDNN were trained."""

from functools import cache

import numpy as np

from app.features.filterbank import PRE_EMPHASIS, WINDOWS
from app.features.frames import FFT_SIZE, FRAME_LENGTH, SAMPLE_RATE, Floats, split_frames

LOG_GUARD = np.float32(2**-24)
# Slaney's mel scale is linear up to this knee, and logarithmic above it.
KNEE_HZ = 1000
KNEE_MELS = 15
MELS_PER_LOG = 27 / np.log(6.4)


@cache
def slaney_filters(num_bands: int) -> Floats:
    """Triangles of equal area, as librosa draws them. Shape: (FFT_SIZE // 2 + 1, num_bands)."""
    top = KNEE_MELS + MELS_PER_LOG * np.log(SAMPLE_RATE / 2 / KNEE_HZ)
    mels = np.linspace(0, top, num_bands + 2)
    edges = KNEE_HZ * np.where(
        mels < KNEE_MELS, mels / KNEE_MELS, np.exp((mels - KNEE_MELS) / MELS_PER_LOG)
    )
    bins = np.fft.rfftfreq(FFT_SIZE, 1 / SAMPLE_RATE)
    corners = np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(bins, hz, [0, 2 / (hz[2] - hz[0]), 0]) for hz in corners]
    return np.array(filters, np.float32).T


def log_mel_spectrogram(samples: Floats, *, num_bands: int) -> Floats:
    """Frame t is centred on sample t * FRAME_STEP.

    Shapes: (num_samples,) -> (1 + num_samples // FRAME_STEP, num_bands).
    """
    emphasized = np.concatenate([samples[:1], samples[1:] - PRE_EMPHASIS * samples[:-1]])
    frames = split_frames(np.pad(emphasized, FRAME_LENGTH // 2, "reflect"))
    power = np.abs(np.fft.rfft(frames * WINDOWS["hanning"], FFT_SIZE)) ** 2
    energies: Floats = np.log(power @ slaney_filters(num_bands) + LOG_GUARD)
    return energies
