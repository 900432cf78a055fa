"""Voice activity detection: a small convolutional network marks the frames that hold speech.

It hears levels only relative to the loudest sound nearby, so loudness does not matter. Its
context is bounded, so long audio can be run in pieces that overlap by CONTEXT_FRAMES.
"""

import hashlib
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from app.features.filterbank import NUM_BANDS
from app.features.frames import FRAMES_PER_SECOND, Floats

Mask = NDArray[np.bool_]

WEIGHTS_FILE = Path(__file__).with_name("vad.npz")
LEVEL_RADIUS = 50
LEVEL_RANGE = 14.0  # 61 dB
RIPPLE_BANDS = 40  # up to 1.8 kHz, where the bands are narrow enough to show harmonics
DILATIONS = (2, 4, 8, 16, 32)
SURE_LOGITS = (0.5, 3)  # for a second of audio or less, and for CONTEXT_FRAMES or more
LONE_WORD_LOGITS = (-1.5, 3)  # the same, for the likeliest frame of a clip that has no sure one
SURE_RADIUS = 100
SYLLABLE_RADIUS = 3  # a sure frame stands for a short syllable at least
GAP_RADIUS = 4
BLIP_RADIUS = 1
MARGIN_FRAMES = 2  # words begin and end too faintly to be recognized

CONTEXT_FRAMES = LEVEL_RADIUS + sum(DILATIONS) + SURE_RADIUS + 2 * (GAP_RADIUS + BLIP_RADIUS)
"""No frame further away than this, on either side, changes what `speech_mask` says of a frame."""

CODE_VERSION = 3  # Raise it with any change that moves the mask.
DETECTOR_VERSION = f"{CODE_VERSION}-{hashlib.sha256(WEIGHTS_FILE.read_bytes()).hexdigest()[:12]}"


def speech_mask(filterbank: Floats) -> Mask:
    """Which frames hold speech. Shapes: (num_frames, NUM_BANDS) -> (num_frames,).

    Likely frames count only near a sure one, so a bark that is a little like a word does not.
    Less is asked of a short clip, which gives speech and noise alike fewer chances. Gaps inside
    words are closed, and lone frames dropped.
    """
    logits = speech_logits(filterbank)
    lengths, peak = (FRAMES_PER_SECOND, CONTEXT_FRAMES), float(logits.max(initial=-np.inf))
    sure, likely = logits > np.interp(len(logits), lengths, SURE_LOGITS), logits > 0
    if not sure.any() and peak > np.interp(len(logits), lengths, LONE_WORD_LOGITS):
        sure = likely = logits > min(peak - 1, 0)
    speech = dilate(sure, SYLLABLE_RADIUS) | (likely & dilate(sure, SURE_RADIUS))
    speech = dilate(~dilate(~speech, BLIP_RADIUS), BLIP_RADIUS + GAP_RADIUS)
    return ~dilate(~speech, GAP_RADIUS - MARGIN_FRAMES)


def speech_logits(filterbank: Floats) -> Floats:
    """The log odds of speech. Shapes: (num_frames, NUM_BANDS) -> (num_frames,)."""
    if not len(filterbank):
        return np.empty(0, np.float32)
    weights = _weights()
    hidden = weights["stem"] @ _inputs(filterbank) + weights["stem_bias"]
    blocks = zip(DILATIONS, weights["taps"], weights["mix"], weights["mix_bias"], strict=True)
    for dilation, (earlier, now, later), mix, bias in blocks:
        filtered = now * hidden
        filtered[:, dilation:] += earlier * hidden[:, :-dilation]
        filtered[:, :-dilation] += later * hidden[:, dilation:]
        hidden += np.maximum(mix @ filtered + bias, 0)
    return np.asarray(weights["head"] @ np.maximum(hidden, 0) + weights["head_bias"])


def dilate(mask: Mask, radius: int) -> Mask:
    """Which frames have a marked frame at most `radius` frames away."""
    counts = np.cumsum(np.concatenate([np.zeros(radius + 1, bool), mask, np.zeros(radius, bool)]))
    return counts[2 * radius + 1 :] > counts[: len(mask)]


def _inputs(filterbank: Floats) -> Floats:
    """Levels under the loudest nearby, then steps between bands. Shape: (inputs, num_frames)."""
    inputs = np.empty((NUM_BANDS + RIPPLE_BANDS, len(filterbank)), np.float32)
    levels, ripples = inputs[:NUM_BANDS], inputs[NUM_BANDS:]
    levels[:] = filterbank.T
    edge = np.full(LEVEL_RADIUS, -np.inf, np.float32)
    peaks = np.concatenate([edge, levels.max(axis=0), edge])
    levels -= sliding_window_view(peaks, len(filterbank)).max(axis=0) - LEVEL_RANGE / 2
    np.maximum(levels, -LEVEL_RANGE / 2, out=levels)
    np.subtract(levels[1 : RIPPLE_BANDS + 1], levels[:RIPPLE_BANDS], out=ripples)
    np.abs(ripples, out=ripples)
    return inputs


@cache
def _weights() -> dict[str, Floats]:
    with np.load(WEIGHTS_FILE) as file:
        return dict(file)
