"""The densities that a mixture can be made of, with independent dimensions.

Each has a log that is linear in a few statistics of the frame, the first of which is 1. So fitting
needs only weighted means of those statistics, and scoring is a matrix product.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np
import scipy  # loads each part when it is first used

from app.features.frames import Doubles, Floats


class Densities(Protocol):
    """Several densities of one family. Each parameter has the shape (num_densities, n)."""

    @staticmethod
    def statistics(frames: Floats) -> Floats:
        """Shapes: (num_frames, n) -> (num_statistics, num_frames)."""

    @classmethod
    def most_likely(cls, mean_statistics: Doubles) -> Self:
        """The maximum-likelihood fit to each row of (num_densities, num_statistics)."""

    def coefficients(self) -> Doubles:
        """Times `statistics`, the log densities. Shape: (num_densities, num_statistics)."""

    def parameters(self) -> dict[str, Doubles]: ...


@dataclass(frozen=True)
class Gaussians:
    """Their statistics are 1, x and x²."""

    means: Doubles
    variances: Doubles

    @staticmethod
    def statistics(frames: Floats) -> Floats:
        return np.vstack([np.ones(len(frames), np.float32), frames.T, np.square(frames.T)])

    @classmethod
    def most_likely(cls, mean_statistics: Doubles) -> Self:
        means, squares = np.hsplit(mean_statistics[:, 1:], 2)
        return cls(means, squares - means**2)

    def coefficients(self) -> Doubles:
        constants = np.log(2 * np.pi * self.variances) + self.means**2 / self.variances
        return np.column_stack(
            [-constants.sum(axis=1) / 2, self.means / self.variances, -0.5 / self.variances]
        )

    def parameters(self) -> dict[str, Doubles]:
        return {"means": self.means, "variances": self.variances}


@dataclass(frozen=True)
class GeneralizedGammas:
    """f(x) = c (x − a)^(ck − 1) exp(−((x − a) / b)^c) / (b^(ck) Γ(k)), for standardised x > a.

    All share the location a, and c is one of a few powers. With u = (x − a) / |a|, the statistics
    are 1, log u, and u^c − 1 for each power: small numbers, which float32 sums accurately.
    """

    LOCATION: ClassVar = -8.0
    POWERS: ClassVar = (1, 2, 3, 4)

    scales: Doubles  # b
    powers: Doubles  # c
    shapes: Doubles  # k

    @classmethod
    def statistics(cls, frames: Floats) -> Floats:
        logs = np.log1p(frames.T / -cls.LOCATION, order="C")
        ones = np.ones(len(frames), np.float32)
        return np.vstack([ones, logs, *(np.expm1(power * logs) for power in cls.POWERS)])

    @classmethod
    def most_likely(cls, mean_statistics: Doubles) -> Self:
        """For each c, u^c is gamma-distributed, so k and b follow from two means."""
        means = np.stack(np.hsplit(mean_statistics[:, 1:], 1 + len(cls.POWERS)))
        powers = np.array(cls.POWERS, float)[:, None, None]
        gaps = np.log1p(means[1:]) - powers * means[0]
        shapes = _gamma_shapes(gaps)
        likelihoods = (
            np.log(powers) + shapes * (np.log(shapes) - gaps - 1) - scipy.special.gammaln(shapes)
        )
        scales = -cls.LOCATION * ((1 + means[1:]) / shapes) ** (1 / powers)
        best = likelihoods.argmax(axis=0)
        return cls(best.choose(scales), best.choose(powers), best.choose(shapes))

    def coefficients(self) -> Doubles:
        rates = (-self.LOCATION / self.scales) ** self.powers
        constants = (
            np.log(self.powers / -self.LOCATION)
            + self.shapes * np.log(rates)
            - scipy.special.gammaln(self.shapes)
            - rates
        )
        return np.column_stack(
            [
                constants.sum(axis=1),
                self.powers * self.shapes - 1,
                *(np.where(self.powers == power, -rates, 0) for power in self.POWERS),
            ]
        )

    def parameters(self) -> dict[str, Doubles]:
        return {
            "locations": np.full_like(self.scales, self.LOCATION),
            "scales": self.scales,
            "powers": self.powers,
            "shapes": self.shapes,
        }


def _gamma_shapes(gaps: Doubles) -> Doubles:
    """Solve log k − ψ(k) = gap. The left side is nearly proportional to 1 / k."""
    shapes: Doubles = (3 - gaps + np.sqrt((gaps - 3) ** 2 + 24 * gaps)) / (12 * gaps)
    for _ in range(3):
        shapes *= (np.log(shapes) - scipy.special.digamma(shapes)) / gaps
    return shapes
