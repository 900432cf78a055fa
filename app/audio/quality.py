"""What was heard, measured from the signal itself: a header may say anything."""

from dataclasses import dataclass

import numpy as np

from app.audio.bandwidth import decibels
from app.audio.vad import Mask
from app.features.filterbank import emphasis_gains
from app.features.frames import Floats

SILENT_SWING = 2.5 / 2**15  # a little over one step of 16 bits each way: a peak of -88 dBFS
SNR_RANGE_DB = (-10, 80)
MIN_PAUSE_FRAMES = 20
LOUD_SHARE = 0.5
LOUD_BINS = 25
REFERENCE_BINS = 5
PILE_SPREAD_BINS = 3
MIN_PILE_SAMPLES = 12


@dataclass(frozen=True)
class Quality:
    seconds: float
    speech_seconds: float
    snr_db: float
    """The power of the speech over that of the background. 0 when there is no speech."""
    clipping: float
    """The fraction of samples that were cut off at a ceiling."""
    bandwidth_hz: int
    """The highest frequency present: at most 4000 for a telephone call."""


def is_silent(samples: Floats) -> bool:
    """Whether there is nothing but the dither or coding noise of 16-bit audio."""
    return not len(samples) or bool(np.ptp(samples) <= SILENT_SWING)


def signal_to_noise_db(powers: Floats, speech: Mask) -> float:
    """The background is heard in the pauses, or failing those in the quietest frames."""
    if not speech.any():
        return 0.0
    levels = powers @ (1 / emphasis_gains())
    pauses = np.sort(levels[~speech])
    if len(pauses) >= MIN_PAUSE_FRAMES:
        noise = pauses[len(pauses) // 2]
    else:
        noise = np.sort(levels)[len(levels) // 20]
    ratio = np.maximum(levels[speech].mean() / noise - 1, 0)
    return float(np.clip(decibels(ratio), *SNR_RANGE_DB))


def clipped_fraction(samples: Floats) -> float:
    """In speech, louder samples are always rarer. Clipping piles them up under a ceiling.

    The pile is still there after the audio was turned down, resampled or compressed.
    """
    if not len(samples):
        return 0.0
    offset = samples.mean()
    sides = ((samples, offset, samples.max()), (-samples, -offset, -samples.min()))
    return sum(_piled_up(*side) for side in sides) / len(samples)


def _piled_up(samples: Floats, offset: np.floating, peak: np.floating) -> int:
    start = offset + LOUD_SHARE * (peak - offset)
    loud = samples[samples > start]
    if not len(loud) or peak <= start:
        return 0
    bins = ((loud - start) / (peak - start) * LOUD_BINS).astype(np.intp)
    counts = np.bincount(np.minimum(bins, LOUD_BINS - 1), minlength=LOUD_BINS).tolist()
    excess, pile = 0, 0
    for index in range(REFERENCE_BINS + PILE_SPREAD_BINS, LOUD_BINS):
        below = max(counts[: index - PILE_SPREAD_BINS][-REFERENCE_BINS:])
        if below:  # the few levels of very quiet audio leave bins empty
            excess, pile = max((excess, pile), (counts[index] - 2 * below, index))
    if excess < MIN_PILE_SAMPLES:
        return 0
    return sum(counts[pile:]) + max(counts[pile - 1] - counts[pile - PILE_SPREAD_BINS], 0)
