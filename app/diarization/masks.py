"""Operations on masks of frames."""

import numpy as np

from app.audio.vad import Mask, dilate


def runs(mask: Mask) -> list[tuple[int, int]]:
    """The start and the stop of each run of marked frames."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def bridged(mask: Mask, gap: int) -> Mask:
    """Fill the gaps of up to this many frames between marked ones."""
    radius = gap // 2
    return ~dilate(~dilate(np.pad(mask, radius), radius), radius)[radius : radius + len(mask)]


def without_blips(mask: Mask, length: int) -> Mask:
    """Drop the runs of up to this many frames."""
    return ~bridged(~mask, length)
