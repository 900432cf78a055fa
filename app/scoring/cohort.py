"""The sample of a collection from which strangers' scores are estimated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.features.frames import Floats

COHORT_SIZE = 64
CERTAIN_DUPLICATE = 1.3  # times the duplicate score: members this alike are one person anywhere


@dataclass(frozen=True)
class Cohort:
    """Members who are different people, and how they score against each other."""

    members: NDArray[np.intp]
    mean: float = 0
    upper_deviation: float = 1


def measure_cohort(scores: Floats, owners: NDArray[np.intp], duplicate_score: float) -> Cohort:
    """Takes each impostor query's standardized scores against all members, and its owner.

    Shapes: (num_queries, num_members), (num_queries,).
    """
    members = _distinct_people(scores, owners, duplicate_score)
    others = (owners[:, None] != members) & np.isin(owners, members)[:, None]
    among_others = scores[:, members][others]
    if not len(among_others):
        return Cohort(members)
    mean = float(among_others.mean())
    # Only the upper side of the distribution makes false matches.
    return Cohort(members, mean, float(np.sqrt(2 * np.mean((among_others - mean).clip(0) ** 2))))


def mutual_scores(scores: Floats, owners: NDArray[np.intp]) -> Floats:
    """The mean score of each pair of members, both ways. Shape: (num_members, num_members)."""
    owns = (owners == np.arange(scores.shape[1])[:, None]).astype(np.float32)
    totals, trials = owns @ scores, owns.sum(axis=1)
    return np.asarray((totals + totals.T) / np.maximum(trials + trials[:, None], 1))


def _distinct_people(
    scores: Floats, owners: NDArray[np.intp], duplicate_score: float
) -> NDArray[np.intp]:
    """Someone enrolled under several names would pass for a stranger who scores very high."""
    count = scores.shape[1]
    if count < 2:
        return np.arange(count)
    mutual = mutual_scores(scores, owners)
    # Where a shared microphone makes everyone alike, a duplicate must stand out from that.
    usual = np.median(mutual[np.triu_indices(count, 1)]) * max(0, 1 - 3 / count)
    threshold = np.clip(
        duplicate_score + usual, duplicate_score, CERTAIN_DUPLICATE * duplicate_score
    )
    return np.flatnonzero(~np.triu(mutual > threshold, 1).any(axis=0))
