"""Cutting speech into pieces, and choosing among them."""

from collections.abc import Sequence

import numpy as np

from app.audio.recording import Recording
from app.features.frames import FRAMES_PER_SECOND


def speech_pieces(recording: Recording, seconds: float) -> list[Recording]:
    """Cut the recording into equal pieces that each hold at least this much speech, or into one."""
    speech = np.flatnonzero(recording.speech)
    if not len(speech):
        return []
    count = max(1, int(len(speech) / (seconds * FRAMES_PER_SECOND)))
    parts = np.array_split(speech, count)
    return [recording.excerpt(int(part[0]), int(part[-1]) + 1) for part in parts]


def evenly_spaced[Item](items: Sequence[Item], most: int, *, offset: float = 0.5) -> list[Item]:
    """One item from each of `most` equal shares: its middle one, or its first at an offset of 0."""
    count = min(most, len(items))
    return [items[int((index + offset) * len(items) / count)] for index in range(count)]
