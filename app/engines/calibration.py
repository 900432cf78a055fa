"""What is known of an engine's scores before any collection is seen."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel

from app.engines.voiceprints import Band
from app.features.frames import Floats

SECONDS = (0.3, 1.0, 2.5, 8.0)


class Scale(BaseModel, frozen=True):
    """The typical mean and deviation of strangers' scores, by band and by SECONDS of speech."""

    centres: list[list[float]]
    spreads: list[list[float]]

    def standardize(self, scores: Floats, seconds: float, band: Band) -> Floats:
        centre, spread = (
            float(np.interp(np.log(max(seconds, SECONDS[0])), np.log(SECONDS), table[band]))
            for table in (self.centres, self.spreads)
        )
        return (scores - centre) / spread


class Calibration(BaseModel, frozen=True):
    scale: Scale

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())
