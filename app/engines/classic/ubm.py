"""The universal background model: speech at large, as one Gaussian mixture a feature set.

It gives the scale on which mixtures are fitted, and a score to measure each speaker's against.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from app.engines.classic.densities import Gaussians
from app.engines.classic.mixture import Mixture, fit_mixture
from app.features.frames import Floats

UBM_FOLDER = Path(__file__).with_name("ubms")
NUM_COMPONENTS = 64


@dataclass(frozen=True)
class UBM:
    """The features' mean and deviation, and a mixture over the standardised features."""

    centre: Floats
    spread: Floats
    weights: Floats
    means: Floats
    variances: Floats

    @classmethod
    def fit(cls, features: Floats) -> Self:
        centre, spread = features.mean(axis=0, dtype=float), features.std(axis=0, dtype=float)
        frames = ((features - centre) / spread).astype(np.float32)
        mixture = fit_mixture(frames, Gaussians, NUM_COMPONENTS)
        arrays = {"centre": centre, "spread": spread, **mixture.parameters()}
        return cls(**{name: array.astype(np.float32) for name, array in arrays.items()})

    @classmethod
    def load(cls, feature_set: str, *, width: int) -> Self:
        """For the set's first `width` columns.

        Options can add cepstra beyond those fitted. Liftered or whitened, they are centred near
        zero and spread much like the last one.
        """

        def resized(array: Floats, filler: float) -> Floats:
            extra = np.full((*array.shape[:-1], width), filler, np.float32)
            return np.concatenate([array, extra], axis=-1)[..., :width]

        with np.load(UBM_FOLDER / f"{feature_set}.npz") as arrays:
            return cls(
                centre=resized(arrays["centre"], 0),
                spread=resized(arrays["spread"], arrays["spread"][-1]),
                weights=arrays["weights"],
                means=resized(arrays["means"], 0),
                variances=resized(arrays["variances"], 1),
            )

    def standardise(self, features: Floats) -> Floats:
        return (features - self.centre) / self.spread

    def codebook(self) -> Floats:
        """The components' means, in the features' own units."""
        return self.means * self.spread + self.centre

    def mixture(self) -> Mixture:
        gaussians = Gaussians(self.means.astype(float), self.variances.astype(float))
        return Mixture(self.weights.astype(float), gaussians)
