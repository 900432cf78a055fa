"""Error rates, and their confidence intervals by a bootstrap over speakers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from app.evaluation.trials import Trials
from app.features.frames import Doubles

Weights = NDArray[np.int64]

TARGET_PRIOR = 0.01  # of minDCF, where a miss and a false acceptance cost the same
REPLICATES = 500
CONFIDENCE = 0.95


class Estimate(BaseModel, frozen=True):
    """A figure and its confidence interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Tradeoff:
    """Both error rates at each threshold, from the lowest. A score at the threshold is accepted."""

    misses: Doubles
    false_accepts: Doubles

    @property
    def eer(self) -> float:
        """The least that both rates can be held to at once."""
        return float(np.maximum(self.misses, self.false_accepts).min())

    @property
    def min_dcf(self) -> float:
        """The least expected cost, over that of refusing everyone."""
        return float((self.misses + self.false_accepts * (1 / TARGET_PRIOR - 1)).min())


class Scorer:
    """The figures of one engine's trials, with each speaker counted any number of times."""

    def __init__(self, trials: Trials) -> None:
        self._genuine, self._impostors = trials.genuine, trials.impostors
        # Only a threshold at a true speaker's score, or above them all, can be the best one.
        self._thresholds, self._ranks = np.unique(trials.genuine["score"], return_inverse=True)
        self._cleared = np.searchsorted(self._thresholds, trials.impostors["score"], "right")

    def tradeoff(self, counts: Weights) -> Tradeoff:
        return self._tradeoff(*self._weights(counts))

    def figures(self, counts: Weights) -> dict[str, float]:
        """Rates are fractions. A figure is NaN if the counted speakers have no trial for it."""
        genuine, (weights, pair_weights) = self._genuine, self._weights(counts)
        tradeoff = self._tradeoff(weights, pair_weights)
        times = np.repeat(genuine["milliseconds"], weights)
        times = times[~np.isnan(times)]
        return {
            "identification_rate": _share(genuine["first"] == genuine["speaker"], weights),
            "ar": _share(genuine["accepted"], weights),
            "far": _share(self._impostors["accepted"], pair_weights),
            "mdr": _share(~genuine["accepted"], weights),
            "eer": tradeoff.eer,
            "min_dcf": tradeoff.min_dcf,
            "first_in_half": _share(genuine["first_in_half"], weights),
            "named": _share(genuine["named"], weights),
            "strangers_named": _share(genuine["named_as_stranger"], weights),
            "identify_ms": float(np.median(times)) if len(times) else np.nan,
        }

    def _weights(self, counts: Weights) -> tuple[Weights, Weights]:
        """An impostor's claim depends on two speakers."""
        pairs = counts[self._impostors["speaker"]] * counts[self._impostors["claimed"]]
        return counts[self._genuine["speaker"]], pairs

    def _tradeoff(self, weights: Weights, pair_weights: Weights) -> Tradeoff:
        size = len(self._thresholds) + 1
        below = np.bincount(self._ranks + 1, weights, size).cumsum()
        stopped = np.bincount(self._cleared, pair_weights, size).cumsum()
        with np.errstate(invalid="ignore"):
            return Tradeoff(below / below[-1], 1 - stopped / stopped[-1])


def _share(happened: NDArray[np.bool_], weights: Weights) -> float:
    total = weights.sum()
    return float(weights[happened].sum() / total) if total else np.nan


def bootstrap(
    figures: Callable[[Weights], dict[str, float]], num_speakers: int
) -> dict[str, Estimate | None]:
    """Draw the speakers again with replacement: one person's trials are not independent."""
    rng = np.random.default_rng(0)
    draws = rng.multinomial(num_speakers, np.full(num_speakers, 1 / num_speakers), REPLICATES)
    replicates = [figures(counts) for counts in draws]
    return {
        name: _estimate(value, [replicate[name] for replicate in replicates])
        for name, value in figures(np.ones(num_speakers, int)).items()
    }


def _estimate(value: float, replicates: list[float]) -> Estimate | None:
    if np.isnan(value):
        return None
    low, high = np.nanquantile(replicates, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(value=value, low=min(low, value), high=max(high, value))
