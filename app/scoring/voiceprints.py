"""Turns recordings into what a gallery holds and is asked, at full and at telephone bandwidth.

Telephone speech scores poorly against a full-band voiceprint. So each side is kept in both bands,
and a pair meets in the narrow one whenever either side is narrow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.audio.recording import Recording
from app.engines.base import Engine
from app.engines.pieces import evenly_spaced, speech_pieces
from app.errors import AppError
from app.features.frames import Floats
from app.scoring.bands import Band
from app.scoring.query import Query

PROBE_SECONDS = 2.5
NUM_PROBES = 2
ENOUGH_WIDEBAND_SECONDS = 5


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
        query = Query.of(engine, piece)
        try:
            bands = query.in_band(Band.WIDE), query.in_band(Band.NARROW)
        except AppError:
            continue  # the speaker can do without a piece that is too short for this engine
        probes.append(Probe(query.seconds, bands))
    return probes
