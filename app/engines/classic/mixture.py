"""Mixtures of densities, started from an LBG codebook and fitted by expectation-maximization."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from app.engines.classic.densities import Densities
from app.engines.classic.lbg import lbg, memberships, nearest
from app.features.frames import Doubles, Floats

PRIOR_FRAMES = 8
MIN_FRAMES_PER_COMPONENT = 10
TOLERANCE = 1e-2
MAX_ROUNDS = 30


@dataclass(frozen=True)
class Mixture:
    weights: Doubles
    densities: Densities

    def coefficients(self) -> Floats:
        """Times the densities' statistics, the log of each weighted component."""
        coefficients = self.densities.coefficients()
        coefficients[:, 0] += np.log(self.weights)
        return coefficients.astype(np.float32)

    def parameters(self) -> dict[str, Doubles]:
        return {"weights": self.weights, **self.densities.parameters()}


def fit_mixture(frames: Floats, family: type[Densities], size: int) -> Mixture:
    """At most `size` components, for standardised frames of shape (num_frames, n)."""
    *_, (mixture, _) = em_rounds(frames, family, size)
    return mixture


def em_rounds(
    frames: Floats, family: type[Densities], size: int
) -> Iterator[tuple[Mixture, float]]:
    """Each mixture on the way, with the objective per frame.

    Every component is also given PRIOR_FRAMES made-up frames with the mean and spread of speech at
    large, so that none collapses onto a few real ones. The objective is the log-likelihood of both.
    """
    statistics = family.statistics(frames)
    made_up = np.outer([-1, 1], np.ones(frames.shape[1])).astype(np.float32)
    prior = PRIOR_FRAMES * family.statistics(made_up).mean(axis=1, dtype=float)
    codebook = lbg(frames, min(size, len(frames) // MIN_FRAMES_PER_COMPONENT))
    shares = memberships(nearest(frames, codebook)[0], len(codebook))
    previous = -np.inf
    for _ in range(MAX_ROUNDS):
        sums = shares @ statistics.T + prior
        counts = sums[:, 0]
        mixture = Mixture(counts / counts.sum(), family.most_likely(sums / counts[:, None]))
        coefficients = mixture.coefficients()
        shares = coefficients @ statistics
        likelihood = log_sum_exp(shares).sum(dtype=float)
        shares /= shares.sum(axis=0)
        objective = float(likelihood + (coefficients @ prior).sum()) / len(frames)
        yield mixture, objective
        if objective < previous + TOLERANCE:
            return
        previous = objective


def log_sum_exp(logs: Floats) -> Floats:
    """Sum over the components, leaving in `logs` each one's density relative to the largest.

    Shapes: (num_components, ...) -> (...).
    """
    peaks = logs.max(axis=0)
    logs -= peaks
    total: Floats = peaks + np.log(np.exp(logs, out=logs).sum(axis=0))
    return total
