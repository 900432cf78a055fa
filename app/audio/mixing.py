"""From several channels to one."""

import numpy as np

from app.features.frames import Floats

OPPOSED_CORRELATION = -0.3
SAME_CORRELATION = 0.9
SILENT_POWER_RATIO = 1e-4


class Mixer:
    """Averages channels block by block, turning over those that would cancel the others."""

    def __init__(self, num_channels: int) -> None:
        self._covariance = np.zeros((num_channels, num_channels))

    def mix(self, channels: list[Floats]) -> Floats:
        if len(channels) == 1:
            return channels[0]
        block = np.stack(channels)
        centred = block - block.mean(axis=1, keepdims=True)
        self._covariance += centred @ centred.T
        return np.asarray(self._signs() @ block / np.float32(len(block)))

    def distinct_channels(self) -> list[int]:
        """The channels that are not silent, unless they all carry the same sound."""
        powers = self._covariance.diagonal()
        live = np.flatnonzero(powers > SILENT_POWER_RATIO * powers.max())
        if len(live) < 2:
            return []
        correlations = self._covariance[np.ix_(live, live)] / np.sqrt(
            np.outer(powers[live], powers[live])
        )
        return live.tolist() if np.abs(correlations).min() < SAME_CORRELATION else []

    def _signs(self) -> Floats:
        """Each channel takes the sign that agrees with the sum of those before it."""
        signs = np.zeros(len(self._covariance), np.float32)
        for index, row in enumerate(self._covariance):
            scale = np.sqrt(abs(row[index] * (signs @ self._covariance @ signs)))
            signs[index] = -1 if signs @ row < OPPOSED_CORRELATION * scale else 1
        return signs
