"""What is known of an engine's scores before any collection is seen."""

from pathlib import Path
from typing import Self

from pydantic import AliasChoices, BaseModel, Field

from app.scoring.impostors import ImpostorModel
from app.scoring.normalization import ScoreNormalization

SHIPPED = Path(__file__).with_name("calibrations")
CALIBRATION_FILE = "calibration.json"  # beside a user's own model


class SimilarityThresholds(BaseModel, frozen=True):
    """A network's own. The floors are the least similarity of one person's speech."""

    ceiling: float = 1  # the cosine that counts as identical
    floor_within_recording: float = 0
    floors_across_recordings: list[float] = [0, 0]  # for little speech, and for enough


class Calibration(BaseModel, frozen=True):
    normalization: ScoreNormalization
    impostors: ImpostorModel
    duplicate_score: float = 3  # standardized: two speakers this alike may be one person
    similarity: SimilarityThresholds = SimilarityThresholds()

    @classmethod
    def shipped(cls, engine: str) -> Self:
        return cls.model_validate_json(shipped_path(engine).read_bytes())

    def write(self, path: Path) -> None:
        path.write_text(f"{self.model_dump_json(exclude_unset=True)}\n")


class CustomCalibration(BaseModel, frozen=True):
    """What is measured of a user's own model. The rest is borrowed anew at each start."""

    # Models installed by earlier versions have it under `scale`.
    normalization: ScoreNormalization = Field(
        validation_alias=AliasChoices("normalization", "scale")
    )

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / CALIBRATION_FILE).read_bytes())

    def write(self, folder: Path) -> None:
        (folder / CALIBRATION_FILE).write_text(f"{self.model_dump_json()}\n")

    def completed(self) -> Calibration:
        """With CAM++'s decision, and the weaker network's floors, which refuse fewer samples."""
        strong, weak = Calibration.shipped("campplus"), Calibration.shipped("compact")
        similarity = weak.similarity.model_copy(update={"ceiling": strong.similarity.ceiling})
        return strong.model_copy(
            update={"normalization": self.normalization, "similarity": similarity}
        )


def shipped_path(engine: str) -> Path:
    return SHIPPED / f"{engine.replace(':', '.')}.json"
