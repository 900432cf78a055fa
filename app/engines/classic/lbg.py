"""Codebooks by the splitting algorithm of Linde, Buzo and Gray."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from app.features.frames import Floats

SPLIT = 0.01
TOLERANCE = 1e-3
MAX_ROUNDS = 30
MIN_FRAMES_PER_CODEWORD = 2


def lbg(frames: Floats, size: int) -> Floats:
    """Shapes: (num_frames, n) -> (size, n), or fewer codewords if the frames cannot fill them."""
    *_, (codebook, _) = lbg_rounds(frames, size)
    return codebook


def lbg_rounds(frames: Floats, size: int) -> Iterator[tuple[Floats, float]]:
    """Each codebook on the way from the centroid, with its mean squared distortion."""
    size = min(size, len(frames) // MIN_FRAMES_PER_CODEWORD)
    codebook = frames.mean(axis=0, keepdims=True)
    # The split y (1 ± ε) would leave a zero codeword where it is.
    least_step = SPLIT * frames.std(axis=0)
    while True:
        previous = np.inf
        for _ in range(MAX_ROUNDS):
            cells, errors = nearest(frames, codebook)
            distortion = float(errors.mean())
            yield codebook, distortion
            if distortion >= previous * (1 - TOLERANCE):
                break
            previous = distortion
            codebook = _recentre(frames, cells, errors, len(codebook))
        if len(codebook) >= size:
            return
        # If doubling would overshoot the size, only the worst cells split.
        worst_first = np.argsort(-np.bincount(cells, errors, len(codebook)), kind="stable")
        split, kept = np.split(codebook[worst_first], [size - len(codebook)])
        step = np.copysign(np.maximum(SPLIT * np.abs(split), least_step), split)
        codebook = np.vstack([split + step, split - step, kept])


def nearest(frames: Floats, codebook: Floats) -> tuple[NDArray[np.intp], Floats]:
    """Each frame's cell, and its squared distance to that cell's codeword."""
    cells = (frames @ codebook.T - np.square(codebook).sum(axis=1) / 2).argmax(axis=1)
    residuals = frames - codebook.take(cells, axis=0)
    return cells, np.einsum("tn,tn->t", residuals, residuals)


def memberships(cells: NDArray[np.intp], size: int) -> Floats:
    """1 where a frame lies in a cell. Shapes: (num_frames,) -> (size, num_frames)."""
    members: Floats = (cells == np.arange(size)[:, None]).astype(np.float32)
    return members


def _recentre(frames: Floats, cells: NDArray[np.intp], errors: Floats, size: int) -> Floats:
    members = memberships(cells, size)
    counts = members.sum(axis=1)
    codebook: Floats = members @ frames / np.maximum(counts, 1)[:, None]
    # An empty cell splits the worst one, by moving to its farthest frame.
    remaining = errors.copy()
    for empty in np.flatnonzero(counts == 0):
        farthest = (remaining * members[(members @ remaining).argmax()]).argmax()
        codebook[empty] = frames[farthest]
        remaining[farthest] = 0
    return codebook
