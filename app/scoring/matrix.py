"""Voiceprints packed into one matrix a band, so that scoring them all is one product."""

from collections.abc import Mapping

import numpy as np

from app.features.frames import Floats
from app.scoring.voiceprints import Voiceprint


class VoiceprintMatrix:
    """Adding and removing take constant time, and leave no gaps."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.rows: dict[str, int] = {}
        self._bands: Floats = np.empty((2, 0, 0), np.float32)
        self._narrowband = np.empty(0, bool)
        self._expected = 0

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def bands(self) -> Floats:
        """Shape: (Band, num_speakers, size)."""
        return self._bands[:, : len(self)]

    @property
    def narrowband(self) -> np.ndarray:
        return self._narrowband[: len(self)]

    def expect(self, count: int) -> None:
        """Announce this many more rows, so that they are not copied as they come."""
        self._expected = len(self) + count

    def extend(self, voiceprints: Mapping[str, Voiceprint]) -> None:
        if not voiceprints:
            return
        bands, narrowband = zip(*voiceprints.values(), strict=True)
        start, stop = len(self), len(self) + len(voiceprints)
        if stop > len(self._narrowband):
            self._grow(stop, bands[0].shape[1])
        self._bands[:, start:stop] = np.array(bands).swapaxes(0, 1)
        self._narrowband[start:stop] = narrowband
        self.rows.update(zip(voiceprints, range(start, stop), strict=True))
        self.ids += voiceprints

    def remove(self, speaker_id: str) -> None:
        row, last = self.rows.pop(speaker_id), len(self) - 1
        moved = self.ids.pop()
        if row != last:
            self._bands[:, row] = self._bands[:, last]
            self._narrowband[row] = self._narrowband[last]
            self.ids[row], self.rows[moved] = moved, row
        self._bands[:, last] = 0

    def _grow(self, count: int, size: int) -> None:
        # Rows that were never written take no memory.
        capacity = 2 * max(count, self._expected, 4)
        bands = np.empty((2, capacity, size), np.float32)
        if self.ids:
            bands[:, : len(self)] = self.bands
        self._bands = bands
        self._narrowband = np.resize(self._narrowband, capacity)
