"""What happened in each trial, in tables that the metrics read. Speakers are row numbers."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

NOBODY = -1

CLAIM = np.dtype([("speaker", "i4"), ("claimed", "i4"), ("score", "f4"), ("accepted", "?")])
"""A recording of `speaker`, verified against someone else."""


class Trial(NamedTuple):
    """One recording in one round. The defaults are those of a recording that was refused."""

    speaker: int
    round: int
    first: int = NOBODY  # the best candidate among all the speakers
    score: float = -np.inf  # against the true speaker
    accepted: bool = False  # when verified against the true speaker
    first_in_half: bool = False  # the best candidate in their own half of the speakers
    named: bool = False  # rightly, in their own half
    named_as_stranger: bool = False  # in the other half
    milliseconds: float = np.nan


@dataclass(frozen=True)
class Trials:
    genuine: NDArray[np.void]  # with the fields of Trial
    impostors: NDArray[np.void]  # of CLAIM

    @classmethod
    def of(cls, trials: list[Trial], claims: list[NDArray[np.void]]) -> Self:
        genuine = np.array(trials, list(Trial.__annotations__.items()))
        return cls(genuine, np.concatenate([np.empty(0, CLAIM), *claims]))
