"""Tells the voices of one recording apart, whether or not they are enrolled."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.audio.bandwidth import telephone_band
from app.audio.recording import Recording
from app.engines.neural.engine import NeuralEngine
from app.features.frames import Floats
from app.features.vectors import unit
from app.scoring.bands import Band
from app.scoring.normalization import ScoreNormalization
from app.scoring.registry import Recognizer, Registry

# The cosine that counts as identical. Part of compact's embedding changes with the words.
CEILINGS = {"compact": 0.8}


@dataclass(frozen=True)
class Similarity:
    """A network, and the scale on which one set of thresholds serves every network."""

    network: NeuralEngine
    scale: ScoreNormalization

    @classmethod
    def for_recognizer(cls, recognizer: Recognizer, registry: Registry) -> Self:
        """The recognizer's own network. A classic engine borrows the best built-in one."""
        if isinstance(recognizer.engine, NeuralEngine):
            return cls(recognizer.engine, recognizer.calibration.scale)
        return cls.built_in(registry)

    @classmethod
    def built_in(cls, registry: Registry) -> Self:
        return cls.for_recognizer(registry.get(registry.best_built_in), registry)

    def embed(self, recording: Recording, band: Band) -> Floats:
        """Takes the band of the whole recording, which a short piece of it may not show."""
        if band is Band.NARROW:
            recording = Recording(telephone_band(recording.samples, keep_bass=True))
        return self.network.embed(self.network.frames(recording))

    def between(self, these: Floats, those: Floats, seconds: float, band: Band) -> Floats:
        """Compare embeddings, or sums of them: 0 is a typical stranger, and 1 is the ceiling.

        Deviations would not do: one network has room for six above strangers, another for three.
        Shapes: (n, size), (m, size) -> (n, m). A single vector has no axis in the result.
        """
        ceiling = np.array([CEILINGS.get(self.network.name, 1)], np.float32)
        deviations = self.scale.standardize(unit(these) @ unit(those).T, seconds, band)
        return deviations / self.scale.standardize(ceiling, seconds, band).item()
