"""Full and telephone bandwidth.

Telephone speech scores poorly against a full-band voiceprint. So each side is kept in both bands,
and a pair meets in the narrow one whenever either side is narrow.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Protocol

from app.audio.recording import Recording


class Measured(Protocol):
    """A recording, or what was kept of one."""

    @property
    def narrowband(self) -> bool: ...

    @property
    def speech_seconds(self) -> float: ...


class Band(IntEnum):
    WIDE = 0
    NARROW = 1

    @classmethod
    def shared_by(cls, parts: Iterable[Measured]) -> Band:
        return cls.NARROW if any(part.narrowband for part in parts) else cls.WIDE


class BandTally:
    """Tells the band of speech that comes in parts: it is narrow if most of the speech is."""

    def __init__(self, parts: Iterable[Measured] = ()) -> None:
        self._seconds = dict.fromkeys(Band, 0.0)
        for part in parts:
            self.add(part)

    def add(self, part: Measured) -> None:
        self._seconds[Band.shared_by([part])] += part.speech_seconds

    @property
    def band(self) -> Band:
        return Band.NARROW if self._seconds[Band.NARROW] > self._seconds[Band.WIDE] else Band.WIDE


def in_band(recording: Recording, band: Band) -> Recording:
    return recording.band_limited() if band is Band.NARROW else recording
