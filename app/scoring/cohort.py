"""The sample of a collection from which strangers' scores are estimated."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.features.frames import Floats

COHORT_SIZE = 64
TWIN_SCORES = (3.0, 4.5)  # standardized: members this alike may, and must, be one person


@dataclass(frozen=True)
class Cohort:
    """Members who are different people, and how they score against each other."""

    members: NDArray[np.intp]
    mean: float = 0
    upper_deviation: float = 1


def measure_cohort(scores: Floats, owners: NDArray[np.intp]) -> Cohort:
    """Takes each probe's standardized scores against all members, and the member it came from.

    Shapes: (num_probes, num_members), (num_probes,).
    """
    members = _distinct_people(scores, owners)
    others = (owners[:, None] != members) & np.isin(owners, members)[:, None]
    among_others = scores[:, members][others]
    if not len(among_others):
        return Cohort(members)
    mean = float(among_others.mean())
    # Only the upper side of the distribution makes false matches.
    return Cohort(members, mean, float(np.sqrt(2 * np.mean((among_others - mean).clip(0) ** 2))))


def _distinct_people(scores: Floats, owners: NDArray[np.intp]) -> NDArray[np.intp]:
    """Someone enrolled under several names would pass for a stranger who scores very high."""
    count = scores.shape[1]
    if count < 2:
        return np.arange(count)
    owns = (owners == np.arange(count)[:, None]).astype(np.float32)
    totals, trials = owns @ scores, owns.sum(axis=1)
    mutual = (totals + totals.T) / np.maximum(trials + trials[:, None], 1)
    # Where a shared microphone makes everyone alike, a twin must stand out from that.
    similarity = np.median(mutual[np.triu_indices(count, 1)]) * max(0, 1 - 3 / count)
    twins = mutual > np.clip(TWIN_SCORES[0] + similarity, *TWIN_SCORES)
    return np.flatnonzero(~np.triu(twins, 1).any(axis=0))
