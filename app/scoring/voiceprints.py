"""Turns recordings into what a gallery holds and is asked, at full and at telephone bandwidth.

Telephone speech scores poorly against a full-band voiceprint. So each side is kept in both bands,
and a pair meets in the narrow one whenever either side is narrow.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np

from app.audio.recording import Recording
from app.engines.base import Engine
from app.errors import AppError
from app.features.frames import FRAMES_PER_SECOND, Floats

PROBE_SECONDS = 2.5
NUM_PROBES = 2
ENOUGH_WIDEBAND_SECONDS = 5

Piece = TypeVar("Piece")


class Band(IntEnum):
    WIDE = 0
    NARROW = 1

    @classmethod
    def shared_by(cls, recordings: Iterable[Recording]) -> Band:
        return cls.NARROW if any(recording.narrowband for recording in recordings) else cls.WIDE


class Voiceprint(NamedTuple):
    bands: Floats  # (Band, size)
    narrowband: bool


class Probe(NamedTuple):
    """A few seconds of an enrolled speaker, which play the stranger to everyone else."""

    seconds: float
    bands: tuple[Floats, Floats]


class Profile(NamedTuple):
    voiceprint: Voiceprint
    probes: list[Probe]


@dataclass(frozen=True)
class Unusable:
    """Why an engine cannot describe a speaker."""

    reason: str


class Query:
    """A recording to be scored. Each band is prepared when it is first needed."""

    def __init__(self, engine: Engine, recording: Recording) -> None:
        self.seconds = recording.speech_seconds
        self.band = Band.shared_by([recording])
        self._engine = engine
        self._recording = recording
        self._prepared: dict[Band, Floats] = {}

    def in_band(self, band: Band) -> Floats:
        if band not in self._prepared:
            self._prepared[band] = self._engine.query(in_band(self._recording, band))
        return self._prepared[band]


def in_band(recording: Recording, band: Band) -> Recording:
    return recording.band_limited() if band is Band.NARROW else recording


def build_profile(engine: Engine, recordings: Sequence[Recording]) -> Profile:
    wide = [recording for recording in recordings if not recording.narrowband]
    narrowband = _speech(wide) < min(ENOUGH_WIDEBAND_SECONDS, _speech(recordings) / 2)
    narrow_print = engine.voiceprint([recording.band_limited() for recording in recordings])
    wide_print = narrow_print if narrowband else engine.voiceprint(wide)
    return Profile(
        Voiceprint(
            np.stack([engine.full_band(wide_print, narrow_print), narrow_print]), narrowband
        ),
        _probes(engine, recordings if narrowband else wide),
    )


def _speech(recordings: Sequence[Recording]) -> float:
    return sum(recording.speech_seconds for recording in recordings)


def _probes(engine: Engine, recordings: Sequence[Recording]) -> list[Probe]:
    pieces = [piece for source in recordings for piece in speech_pieces(source, PROBE_SECONDS)]
    probes = []
    for piece in evenly_spaced(pieces, NUM_PROBES):
        query = Query(engine, piece)
        try:
            bands = query.in_band(Band.WIDE), query.in_band(Band.NARROW)
        except AppError:
            continue  # the speaker can do without a piece that is too short for this engine
        probes.append(Probe(query.seconds, bands))
    return probes


def speech_pieces(recording: Recording, seconds: float) -> list[Recording]:
    """Cut the recording into equal pieces that each hold at least this much speech, or into one."""
    speech = np.flatnonzero(recording.speech)
    if not len(speech):
        return []
    count = max(1, int(len(speech) / (seconds * FRAMES_PER_SECOND)))
    parts = np.array_split(speech, count)
    return [recording.excerpt(int(part[0]), int(part[-1]) + 1) for part in parts]


def evenly_spaced[Piece](pieces: Sequence[Piece], most: int) -> list[Piece]:
    count = min(most, len(pieces))
    return [pieces[int((index + 0.5) * len(pieces) / count)] for index in range(count)]
