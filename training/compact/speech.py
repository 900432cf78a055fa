"""Speech as the service hands it to the network: no long pauses, at a steady level."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from app.features.filterbank import log_filterbank
from app.features.frames import FRAME_STEP, Floats
from training import augment, corpus

LEVEL_DB = -26
PAUSE_DB = 30
KEPT_AROUND_SPEECH_FRAMES = 12


def without_long_pauses(samples: Floats) -> Floats:
    steps = samples[: len(samples) // FRAME_STEP * FRAME_STEP].reshape(-1, FRAME_STEP)
    power = ndimage.uniform_filter1d(steps.var(axis=1), 3)
    loud = power >= np.quantile(power, 0.95) * 10 ** (-PAUSE_DB / 10)
    return steps[ndimage.maximum_filter1d(loud, 2 * KEPT_AROUND_SPEECH_FRAMES + 1)].ravel()


def sessions_of(speaker: Path) -> list[Floats]:
    return [augment.at_level(without_long_pauses(s), LEVEL_DB) for s in corpus.read(speaker)]


def features(samples: Floats, level_db: float = LEVEL_DB) -> Floats:
    """The network's input. Shapes: (num_samples,) -> (num_frames, NUM_BANDS)."""
    bands = log_filterbank(augment.at_level(samples, level_db))
    return bands - bands.mean(axis=0)
