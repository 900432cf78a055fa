"""How alike two voices are, whether or not they are enrolled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.audio.bandwidth import telephone_band
from app.audio.recording import Recording
from app.engines.neural.engine import NeuralEngine
from app.features.frames import Floats
from app.features.vectors import unit
from app.scoring.bands import Band
from app.scoring.calibration import SimilarityThresholds
from app.scoring.normalization import ScoreNormalization
from app.scoring.registry import Recognizer, Registry


@dataclass(frozen=True)
class Similarity:
    """A network, and the scale on which one set of thresholds serves every network."""

    network: NeuralEngine
    normalization: ScoreNormalization
    thresholds: SimilarityThresholds

    @classmethod
    def for_recognizer(cls, recognizer: Recognizer, registry: Registry) -> Self:
        """The recognizer's own network. A classic engine borrows the best built-in one."""
        if not isinstance(recognizer.engine, NeuralEngine):
            return cls.for_recognizer(registry.get(registry.best_built_in), registry)
        calibration = recognizer.calibration
        return cls(recognizer.engine, calibration.normalization, calibration.similarity)

    def embed(self, recording: Recording, band: Band) -> Floats:
        """Takes the band of the whole recording, which a short piece of it may not show."""
        if band is Band.NARROW:
            recording = Recording(telephone_band(recording.samples, keep_bass=True))
        return self.network.embedder.embed(self.network.embedder.frames(recording))

    def between(self, these: Floats, those: Floats, seconds: float, band: Band) -> Floats:
        """Compare embeddings, or sums of them: 0 is a typical stranger, and 1 is the ceiling.

        Deviations would not do: one network has room for six above strangers, another for three.
        Shapes: (n, size), (m, size) -> (n, m). A single vector has no axis in the result.
        """
        ceiling = np.array([self.thresholds.ceiling], np.float32)
        deviations = self.normalization.standardize(unit(these) @ unit(those).T, seconds, band)
        return deviations / self.normalization.standardize(ceiling, seconds, band).item()
