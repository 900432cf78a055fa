"""Fits the impostor model to collections drawn at random from the scored speakers."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy import optimize, special

from app.scoring.bands import Band
from app.scoring.cohort import COHORT_SIZE, measure_cohort
from app.scoring.impostors import MANY_SPEAKERS, Evidence, ImpostorModel, gather_evidence
from training.calibration.populations import CORPORA, ONE_ROOM, OWN_ROOMS
from training.calibration.scores import Scores

SIZES = (1, 2, 3, 5, 8, 14, 24, 40, 64, 128, 200, 400, 600, 850)
# Most collections are of adults who speak sentences. Children, lists of words, mixed corpora and
# unfamiliar voices are drawn less often.
USUAL_POPULATIONS = ("libri", "crema", ONE_ROOM, OWN_ROOMS, "adults")
USUAL_DRAWS, OTHER_DRAWS = 30, 18
QUERIES_A_DRAW = 50
MEMBERS_QUERIES_A_DRAW = 15
MIN_STRANGERS = 3
SHORT_SECONDS = 1.6
RATES = np.array([0.001, 0.003, 0.01, 0.03, 0.1])
SMOOTHING = 0.03
NEAR = 0.8  # in deviations of strangers' scores

BLANK = ImpostorModel(centre=[0] * 11, spread=[0] * 6, tail=0)


class Trials(NamedTuple):
    """Searches, one in each row."""

    by_stranger: np.ndarray
    best_is_right: np.ndarray
    best: np.ndarray
    sizes: np.ndarray
    quantiles: np.ndarray  # of the normal distribution, for each of RATES among that many
    populations: np.ndarray
    kinds: np.ndarray  # the population, size, band and length: each kind is promised the same rate
    centre_evidence: np.ndarray
    spread_evidence: np.ndarray

    def only(self, rows: np.ndarray) -> Trials:
        return Trials(*(column[rows] for column in self))

    def named(self, model: ImpostorModel) -> np.ndarray:
        """Which searches give a name at the default rate."""
        evidence = Evidence(self.centre_evidence, self.spread_evidence)
        return model.false_match_rates(evidence, self.best, self.sizes) <= 0.01


def draw_trials(scores: Scores, duplicate_score: float) -> Trials:
    rng = np.random.default_rng(0)
    pools = {name: scores.populations == name for name in np.unique(scores.populations)}
    pools["mixed"] = np.isin(scores.populations, CORPORA)
    pools["adults"] = pools["mixed"] & ~pools["ocean"]  # no one corpus has enough for large sizes
    draws = [
        trials
        for name, pool in pools.items()
        for size in SIZES
        if size + max(MIN_STRANGERS, size // 20) <= pool.sum()
        and (name != "adults" or size > MANY_SPEAKERS)
        for _ in range(USUAL_DRAWS if name in USUAL_POPULATIONS else OTHER_DRAWS)
        for trials in _draw(scores, name, np.flatnonzero(pool), size, duplicate_score, rng)
    ]
    return Trials(*map(np.concatenate, zip(*draws, strict=True)))


def _draw(
    scores: Scores,
    population: str,
    pool: np.ndarray,
    size: int,
    duplicate_score: float,
    rng: Generator,
) -> Iterator[Trials]:
    enrolled, strangers = np.split(rng.permutation(pool), [size])
    queries = np.concatenate(
        [
            rng.permutation(np.flatnonzero(np.isin(scores.query_owners, askers)))[:count]
            for askers, count in ((strangers, QUERIES_A_DRAW), (enrolled, MEMBERS_QUERIES_A_DRAW))
        ]
    )
    sample = enrolled[:COHORT_SIZE]
    impostors, owners = np.nonzero(scores.impostor_owners[:, None] == sample)
    for band in Band:
        rows = queries[scores.query_bands[queries] == band]
        cohort = measure_cohort(
            scores.impostors[band][np.ix_(impostors, sample)], owners, duplicate_score
        )
        against_all, seconds = scores.queries[np.ix_(rows, enrolled)], scores.query_seconds[rows]
        against_cohort = against_all[:, cohort.members]
        learners = scores.populations[scores.query_owners[rows]] == "ocean"
        in_a_crowd = learners & (population == "mixed" and size >= MANY_SPEAKERS)
        populations = np.where(in_a_crowd, "ocean among hundreds", population)
        yield Trials(
            np.isin(scores.query_owners[rows], strangers),
            enrolled[against_all.argmax(axis=1)] == scores.query_owners[rows],
            against_all.max(axis=1),
            np.full(len(rows), size),
            np.tile(special.ndtri((1 - RATES) ** (1 / size)), (len(rows), 1)),
            populations,
            populations + f" {size} {band} " + (seconds < SHORT_SECONDS).astype(str),
            *gather_evidence(
                cohort,
                against_cohort,
                against_all,
                seconds=seconds,
                snr_db=scores.query_snrs_db[rows],
                band=band,
            ),
        )


def fit_impostors(trials: Trials) -> ImpostorModel:
    """Name as many members as possible, while strangers pass at just the promised rates.

    This is quantile regression, with one change: the thresholds that it keeps low are those met by
    members, above all by members near the threshold. So it drops evidence that would predict
    strangers a little better at the members' cost.
    """
    members = ~trials.by_stranger
    model = _regress(trials, members)
    threshold = _thresholds(trials, model.centre, model.spread, model.tail)[:, RATES == 0.01]
    nearness = np.exp(-0.5 * ((trials.best - threshold[:, 0]) / NEAR) ** 2)
    return _regress(trials, members * (trials.best_is_right * nearness + 0.02))


def _thresholds(trials: Trials, centre: ArrayLike, spread: ArrayLike, tail: float) -> np.ndarray:
    """Shape: (num_trials, RATES)."""
    z = trials.quantiles
    spreads = np.exp(trials.spread_evidence @ spread)[:, None]
    return (trials.centre_evidence @ centre)[:, None] + spreads * (z + tail * z**2)


def _regress(trials: Trials, stakes: np.ndarray) -> ImpostorModel:
    """`stakes` says how much a low threshold is worth in each trial."""
    # Members weigh as much as strangers in each kind, so no kind's rate is traded for another's.
    _, kinds = np.unique(trials.kinds, return_inverse=True)
    stakes = stakes + 1e-6  # for a kind that no member happened to fall in
    balance = np.bincount(kinds, trials.by_stranger) / np.bincount(kinds, stakes)
    prices = (stakes * balance[kinds])[:, None] * RATES
    strangers, z = trials.by_stranger[:, None], trials.quantiles
    weights = 1 / np.sqrt(RATES) / len(z)
    cuts = np.cumsum([trials.centre_evidence.shape[1], trials.spread_evidence.shape[1]])

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        centre, spread, (tail,) = np.split(terms, cuts)
        thresholds = _thresholds(trials, centre, spread, tail)
        excess = (trials.best[:, None] - thresholds) / SMOOTHING
        costs = strangers * SMOOTHING * np.logaddexp(0, excess) + prices * thresholds
        slopes = (prices - strangers * special.expit(excess)) * weights
        spreads = np.exp(trials.spread_evidence @ spread)
        gradient = np.r_[
            slopes.sum(axis=1) @ trials.centre_evidence,
            (slopes * (z + tail * z**2)).sum(axis=1) * spreads @ trials.spread_evidence,
            (slopes * z**2).sum(axis=1) @ spreads,
        ]
        return (costs * weights).sum(), gradient

    bounds = [(None, None)] * cuts[-1] + [(0, None)]  # the tail is no lighter than a Gaussian's
    terms = optimize.minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, tol=1e-6).x
    centre, spread, (tail,) = np.split(terms.round(4), cuts)
    return ImpostorModel(centre=centre.tolist(), spread=spread.tolist(), tail=tail)
