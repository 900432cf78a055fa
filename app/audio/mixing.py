"""From several channels to one, and from several tracks to channels."""

from collections.abc import Iterable, Iterator, Sequence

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


def downmix(blocks: Iterable[list[Floats]]) -> Iterator[Floats]:
    mixer = None
    for channels in blocks:
        mixer = mixer or Mixer(len(channels))
        yield mixer.mix(channels)


def side_by_side(tracks: Sequence[Iterator[Floats]]) -> Iterator[list[Floats]]:
    """Blocks of mono tracks as blocks of channels. A track that has ended goes on as silence."""
    pending = [np.empty(0, np.float32)] * len(tracks)
    while True:
        pending = [
            b if len(b) else next(track, b) for b, track in zip(pending, tracks, strict=True)
        ]
        length = min(filter(None, map(len, pending)), default=0)
        if not length:
            return
        yield [b[:length] if len(b) else np.zeros(length, np.float32) for b in pending]
        pending = [block[length:] for block in pending]
