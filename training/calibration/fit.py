"""Fits the stranger model to collections drawn at random from the scored speakers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import optimize, special

from app.engines.cohort import COHORT_SIZE, measure_cohort
from app.engines.strangers import Evidence, StrangerModel, gather_evidence
from app.engines.voiceprints import Band
from training.calibration.crowds import ONE_ROOM
from training.calibration.scores import Scores

SIZES = (1, 2, 3, 5, 8, 14, 24, 40, 64, 128, 256)
DRAWS_A_SIZE = 20
QUERIES_A_DRAW = 50
MEMBERS_QUERIES_A_DRAW = 15
MIN_STRANGERS = 3
RATES = np.array([0.001, 0.003, 0.01, 0.03, 0.1])
SMOOTHING = 0.03


class Trials(NamedTuple):
    """Searches, one in each row."""

    by_stranger: np.ndarray
    best_is_right: np.ndarray
    best: np.ndarray
    sizes: np.ndarray
    crowds: np.ndarray
    centre_evidence: np.ndarray
    spread_evidence: np.ndarray

    def named(self, model: StrangerModel) -> np.ndarray:
        """Which searches give a name at the default rate."""
        evidence = Evidence(self.centre_evidence, self.spread_evidence)
        return model.false_match_rates(evidence, self.best, self.sizes) <= 0.01


def draw_trials(scores: Scores) -> Trials:
    rng = np.random.default_rng(0)
    pools = {name: scores.crowds == name for name in np.unique(scores.crowds)}
    pools["mixed"] = scores.crowds != ONE_ROOM
    draws = [
        trials
        for name, pool in pools.items()
        for size in SIZES
        if size + MIN_STRANGERS <= pool.sum()
        for _ in range(DRAWS_A_SIZE)
        for trials in _draw(scores, name, np.flatnonzero(pool), size, rng)
    ]
    return Trials(*map(np.concatenate, zip(*draws, strict=True)))


def _draw(
    scores: Scores, crowd: str, pool: np.ndarray, size: int, rng: Generator
) -> Iterator[Trials]:
    enrolled, strangers = np.split(rng.permutation(pool), [size])
    queries = np.concatenate(
        [
            rng.permutation(np.flatnonzero(np.isin(scores.query_owners, askers)))[:count]
            for askers, count in ((strangers, QUERIES_A_DRAW), (enrolled, MEMBERS_QUERIES_A_DRAW))
        ]
    )
    sample = enrolled[:COHORT_SIZE]
    probes, owners = np.nonzero(scores.probe_owners[:, None] == sample)
    for band in Band:
        rows = queries[scores.query_bands[queries] == band]
        cohort = measure_cohort(scores.probes[band][np.ix_(probes, sample)], owners)
        against_all = scores.queries[np.ix_(rows, enrolled)]
        against_cohort = against_all[:, cohort.members]
        yield Trials(
            np.isin(scores.query_owners[rows], strangers),
            enrolled[against_all.argmax(axis=1)] == scores.query_owners[rows],
            against_all.max(axis=1),
            np.full(len(rows), size),
            np.full(len(rows), crowd),
            *gather_evidence(cohort, against_cohort, against_all, scores.query_seconds[rows], band),
        )


def fit_strangers(trials: Trials) -> StrangerModel:
    """Fit with and without the last regressor, and keep the model that names more members.

    That regressor is the deviation of the query's own scores. It tells much about a classic
    engine's query, but for a network it mostly adds noise.
    """
    strangers = Trials(*(column[trials.by_stranger] for column in trials))
    blind = strangers.spread_evidence.copy()
    blind[:, -1] = 0
    models = _regress(strangers), _regress(strangers._replace(spread_evidence=blind))
    return max(models, key=lambda model: np.sum(trials.named(model) & trials.best_is_right))


def _regress(trials: Trials) -> StrangerModel:
    """Quantile regression: each rate's threshold should be passed by that share of strangers."""
    z = special.ndtri((1 - RATES) ** (1 / trials.sizes[:, None]))
    weights = 1 / np.sqrt(RATES) / len(z)
    cuts = np.cumsum([trials.centre_evidence.shape[1], trials.spread_evidence.shape[1]])

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        centre, spread, tail = np.split(parameters, cuts)
        spreads = np.exp(trials.spread_evidence @ spread)[:, None]
        margins = spreads * (z + tail * z**2)
        excess = (trials.best - trials.centre_evidence @ centre)[:, None] - margins
        pinball = SMOOTHING * np.logaddexp(0, excess / SMOOTHING) - RATES * excess
        slopes = (RATES - special.expit(excess / SMOOTHING)) * weights
        gradient = np.r_[
            slopes.sum(axis=1) @ trials.centre_evidence,
            (slopes * margins).sum(axis=1) @ trials.spread_evidence,
            (slopes * spreads * z**2).sum(),
        ]
        return (pinball * weights).sum(), gradient

    bounds = [(None, None)] * cuts[-1] + [(0, None)]  # the tail is no lighter than a Gaussian's
    best = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-7)
    centre, spread, (tail,) = np.split(best.x.round(4), cuts)
    return StrangerModel(centre=centre.tolist(), spread=spread.tolist(), tail=tail)
