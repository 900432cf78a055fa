"""Speaker models: how frames become a voiceprint, and how a query scores against many.

A voiceprint is a row of coefficients for each codeword or component, flattened. A matrix of
voiceprints is then a stack of such rows, ready to be multiplied by the query's statistics.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from app.engines.classic.densities import Densities, Gaussians
from app.engines.classic.lbg import lbg
from app.engines.classic.mixture import fit_mixture, log_sum_exp
from app.engines.classic.ubm import UBM
from app.features.frames import Doubles, Floats

BLOCK_PRODUCTS = 2**17  # half a megabyte, which stays in a core's own cache
LOG_ZERO = -1e30
LIMIT = 6  # deviations from the mean; the generalized gamma begins at −8


class Model(Protocol):
    def prepare(self, features: Floats) -> Floats:
        """Put features on the scale that the other methods expect of their frames."""

    def voiceprint(self, frames: Floats) -> Floats: ...

    def parameters(self, frames: Floats) -> dict[str, Doubles]:
        """What `voiceprint` fits, in readable form."""

    def score(self, frames: Floats, voiceprints: Floats) -> Floats: ...


class CodebookModel:
    """Scores by how much nearer the frames lie to a speaker's codewords than to the UBM."""

    def __init__(self, size: int, ubm: UBM) -> None:
        self._size = size
        self._ubm = _distance_coefficients(ubm.codebook())

    def prepare(self, features: Floats) -> Floats:
        return features

    def voiceprint(self, frames: Floats) -> Floats:
        rows = _distance_coefficients(lbg(frames, self._size))
        # Repeating a codeword changes no distance to the nearest.
        return np.resize(rows, self._size * rows.shape[1])

    def parameters(self, frames: Floats) -> dict[str, Doubles]:
        return {"codewords": lbg(frames, self._size).astype(float)}

    def score(self, frames: Floats, voiceprints: Floats) -> Floats:
        statistics = np.ones((1 + frames.shape[1], len(frames)), np.float32)
        statistics[1:] = frames.T
        squared_norms = np.einsum("tn,tn->t", frames, frames)

        def nearest_distances(products: Floats) -> Floats:
            squares = products.min(axis=0)
            squares += squared_norms
            # Rounding can leave an exact match just below zero.
            distances: Floats = np.sqrt(np.abs(squares, out=squares), out=squares)
            return distances

        usual: np.float32 = nearest_distances(self._ubm @ statistics).mean()
        return usual - _mean_over_frames(nearest_distances, voiceprints, statistics)


class MixtureModel:
    """Scores by the mean log-likelihood of a frame, less that under the UBM."""

    def __init__(self, size: int, ubm: UBM, *, family: type[Densities]) -> None:
        self._size = size
        self._family = family
        self._ubm = ubm
        self._ubm_coefficients = ubm.mixture().coefficients()

    def prepare(self, features: Floats) -> Floats:
        # Clamped, no frame has zero likelihood, and one wild frame cannot outweigh the rest.
        return self._ubm.standardise(features).clip(-LIMIT, LIMIT)

    def voiceprint(self, frames: Floats) -> Floats:
        rows = fit_mixture(frames, self._family, self._size).coefficients()
        padded = np.pad(rows, [(0, self._size - len(rows)), (0, 0)])
        padded[len(rows) :, 0] = LOG_ZERO
        return padded.ravel()

    def parameters(self, frames: Floats) -> dict[str, Doubles]:
        return fit_mixture(frames, self._family, self._size).parameters()

    def score(self, frames: Floats, voiceprints: Floats) -> Floats:
        usual: np.float32 = log_sum_exp(
            self._ubm_coefficients @ Gaussians.statistics(frames)
        ).mean()
        return _mean_over_frames(log_sum_exp, voiceprints, self._family.statistics(frames)) - usual


def _distance_coefficients(codebook: Floats) -> Floats:
    """|x − y|² − |x|² = |y|² · 1 − 2y · x."""
    return np.column_stack([np.square(codebook).sum(axis=1), -2 * codebook])


def _mean_over_frames(
    combine_rows: Callable[[Floats], Floats], voiceprints: Floats, statistics: Floats
) -> Floats:
    """Multiply each voiceprint's rows by the statistics, combine the rows, and average.

    Shapes: (num_speakers, num_rows · num_statistics), (num_statistics, num_frames)
    -> (num_speakers,). `combine_rows` takes (num_rows, speakers, num_frames) and may overwrite it.
    """
    num_statistics, num_frames = statistics.shape
    num_rows = voiceprints.shape[1] // num_statistics
    rows = voiceprints.reshape(-1, num_rows, num_statistics)
    block_speakers = max(1, BLOCK_PRODUCTS // (num_rows * num_frames))
    # With the rows outermost, combining them runs over long stretches of memory.
    buffer = np.empty((num_rows, block_speakers, num_frames), np.float32)
    averaging = np.full(num_frames, 1 / num_frames, np.float32)
    means = np.empty(len(voiceprints), np.float32)
    for start in range(0, len(voiceprints), block_speakers):
        block = slice(start, start + block_speakers)
        products = buffer[:, : len(rows[block])]
        # A product for each speaker: a single large one would round by their place in it.
        np.matmul(rows[block], statistics, out=products.swapaxes(0, 1))
        means[block] = np.vecdot(combine_rows(products), averaging)
    return means
