"""How high strangers score in one collection, and so how surprising a score is."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from app.engines.base import Engine
from app.engines.calibration import Calibration
from app.engines.voiceprints import Band, Probe, Query, Voiceprint
from app.features.frames import Floats

COHORT_SIZE = 64

ProbeSource = Callable[[Collection[str]], Mapping[str, list[Probe]]]


@dataclass(frozen=True)
class Strangers:
    centre: float
    spread: float

    def false_match_rate(self, score: float, num_searched: int) -> float:
        single = special.ndtr((self.centre - score) / self.spread)
        return float(-np.expm1(num_searched * np.log1p(-min(single, 1 - 1e-12))))


class Cohort:
    def __init__(
        self,
        engine: Engine,
        calibration: Calibration,
        members: Mapping[str, Voiceprint],
        probes: ProbeSource,
    ) -> None:
        self.calibration = calibration
        self.ids = list(members)

    def strangers(self, query: Query, band: Band, scores: Floats) -> Strangers:
        zero, one = self.calibration.scale.standardize(np.array([0.0, 1.0]), query.seconds, band)
        return Strangers(-zero / (one - zero), 1 / (one - zero))
