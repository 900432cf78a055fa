"""What is known of an engine's scores before any collection is seen."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from app.scoring.impostors import ImpostorModel
from app.scoring.normalization import ScoreNormalization


class Calibration(BaseModel, frozen=True):
    scale: ScoreNormalization
    strangers: ImpostorModel

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    def write(self, path: Path) -> None:
        path.write_text(f"{self.model_dump_json()}\n")
