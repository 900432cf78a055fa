"""How high a stranger would score, and so how surprising a score is.

Strangers' standardized scores are modelled by a centre and a spread. Both are regressions on
what the service can see: how the collection's members score against each other, and how the query
scores against those of them that it is not. The fewer the members, the less those count.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from app.features.frames import Doubles, Floats
from app.scoring.bands import Band
from app.scoring.cohort import Cohort
from app.scoring.normalization import SECONDS

# The numbers of members at which a mean, and a deviation, count for half.
MEAN_SHRINKAGE = 2
DEVIATION_SHRINKAGE = 8
MIN_DEVIATION = 0.05
LOWEST_Z = -8  # below it, the normal distribution's upper tail rounds to 1
USUAL_EXCESS, MAX_EXCESS = 1.25, 3
NOISY_TO_CLEAN_DB = (0, 25)
MANY_SPEAKERS = 128  # among more, the query's own scores count for more


class Evidence(NamedTuple):
    """The regressors of the centre and of the log spread, with a row for each query."""

    centre: Doubles
    spread: Doubles


def gather_evidence(
    cohort: Cohort,
    cohort_scores: Floats,
    all_scores: Floats,
    *,
    seconds: Doubles,
    snr_db: Doubles,
    band: Band,
) -> Evidence:
    """Takes the queries' standardized scores, against the cohort and against everyone scored.

    Shapes: (num_queries, num_members), (num_queries, num_speakers), and then (num_queries,).
    """
    others = np.sort(cohort_scores, axis=1)[:, :-1]  # the best may be the speaker
    count = others.shape[1]
    for_means = count / (count + MEAN_SHRINKAGE)
    for_deviations = max(count - 1, 0) / (count - 1 + DEVIATION_SHRINKAGE)
    mean, deviation = (others.mean(axis=1), others.std(axis=1)) if count else (0, 1)
    second, third = _runners_up(all_scores, mean) if for_deviations else np.zeros(2)
    density = third.clip(-USUAL_EXCESS, USUAL_EXCESS)
    for_many = max(0, 1 - MANY_SPEAKERS / max(all_scores.shape[1], 1))
    centre = (
        1,
        1 - for_means,
        for_means * cohort.mean,
        for_means * (1 - for_means) * max(cohort.mean, 0),  # a few who are alike warn of more
        for_means * mean,
        for_deviations * second.clip(-USUAL_EXCESS, USUAL_EXCESS),
        for_deviations * density,
        for_deviations * (third.clip(USUAL_EXCESS, MAX_EXCESS) - USUAL_EXCESS),
        for_many * density,
        for_many * for_means * (mean - cohort.mean),
        np.interp(snr_db, NOISY_TO_CLEAN_DB, (1, 0)),
    )
    spread = (
        1,
        1 - for_deviations,
        band is Band.NARROW,
        np.log(seconds.clip(SECONDS[0], SECONDS[-1]) / SECONDS[2]),
        for_deviations * np.log(cohort.upper_deviation + MIN_DEVIATION),
        for_deviations * np.log(deviation + MIN_DEVIATION),
    )
    return Evidence(_columns(centre, len(seconds)), _columns(spread, len(seconds)))


def _runners_up(scores: Floats, mean: float | Floats) -> Doubles:
    """How much higher the second and third best scores are than a Gaussian would have them.

    This shows a cluster of similar voices, such as children among adults, that the cohort may miss.
    They may also be the speaker under other names, so their weight is capped.
    """
    ranks = np.array([2, 3])
    shares = (ranks - 0.375) / (scores.shape[1] + 0.25)  # Blom's approximation
    expected = [NormalDist().inv_cdf(1 - share) for share in shares]
    return np.asarray((np.partition(scores, -ranks, axis=1)[:, -ranks] - expected).T - mean)


def _columns(terms: tuple[float | Doubles, ...], num_rows: int) -> Doubles:
    table = np.empty((num_rows, len(terms)))
    for column, term in enumerate(terms):
        table[:, column] = term
    return table


def _log_normal_cdf(z: Doubles) -> Doubles:
    """Without scipy.special, whose import would be a fifth of the service's start."""
    scaled = z.clip(LOWEST_Z) / math.sqrt(2)
    logs: Doubles = np.log1p(-np.fromiter(map(math.erfc, scaled.tolist()), float) / 2)
    return logs


class ImpostorModel(BaseModel, frozen=True):
    """A stranger's score is centre + spread * (z + tail * max(z, 0)²), for a standard normal z."""

    centre: list[float]
    spread: list[float]
    tail: float

    def false_match_rates(self, evidence: Evidence, scores: Floats, num_searched: int) -> Doubles:
        """The chance that a stranger reaches each standardized score against anyone searched."""
        excess = (scores - evidence.centre @ self.centre) / np.exp(evidence.spread @ self.spread)
        z = 2 * excess / (1 + np.sqrt(1 + 4 * self.tail * excess.clip(0)))
        rates: Doubles = -np.expm1(num_searched * _log_normal_cdf(z))
        return rates
