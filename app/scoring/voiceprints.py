"""What an engine keeps of a speaker: from embeddings for a network, from audio for the others."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.audio.recording import Recording
from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.engines.pieces import evenly_spaced, speech_pieces
from app.errors import AppError
from app.features.frames import Floats
from app.features.vectors import unit
from app.scoring.bands import Band, BandTally, Measured, in_band
from app.scoring.embeddings import Embeddings

NUM_IMPOSTOR_QUERIES = 2
IMPOSTOR_QUERY_SECONDS = 2.5
ENOUGH_WIDEBAND_SECONDS = 5
NARROW_WEIGHT = 0.3


class Voiceprint(NamedTuple):
    bands: Floats  # (Band, size)
    narrowband: bool


class ImpostorQuery(NamedTuple):
    """A few seconds of an enrolled speaker, which play the stranger to everyone else."""

    seconds: float
    bands: tuple[Floats, Floats]


class Template(NamedTuple):
    voiceprint: Voiceprint
    impostor_queries: list[ImpostorQuery]


@dataclass(frozen=True)
class Unusable:
    """Why an engine cannot describe a speaker."""

    reason: str


def template_from_embeddings(samples: Collection[Embeddings]) -> Template:
    source = Embeddings.joined(samples)
    wide_print = narrow_print = source.mean(Band.NARROW)
    if wide := _wideband(samples):
        source = Embeddings.joined(wide)
        # Noise drowns the faint ends of the spectrum first, so lean on the middle a little more.
        wide_print = unit(source.mean(Band.WIDE) + NARROW_WEIGHT * narrow_print)
    chosen = source.at_most(NUM_IMPOSTOR_QUERIES)
    pieces = zip(chosen.seconds.tolist(), *chosen.vectors, strict=True)
    queries = [ImpostorQuery(seconds, (wide, narrow)) for seconds, wide, narrow in pieces]
    return Template(Voiceprint(np.stack([wide_print, narrow_print]), narrowband=not wide), queries)


def template_from_audio(engine: Engine, samples: Sequence[Recording]) -> Template:
    if isinstance(engine, NeuralEngine):
        return template_from_embeddings([Embeddings.of(engine, sample) for sample in samples])
    wide = _wideband(samples)
    narrow_print = engine.voiceprint([sample.band_limited() for sample in samples])
    wide_print = engine.voiceprint(wide) if wide else narrow_print
    pieces = [p for one in wide or samples for p in speech_pieces(one, IMPOSTOR_QUERY_SECONDS)]
    queries = []
    for piece in evenly_spaced(pieces, NUM_IMPOSTOR_QUERIES):
        with suppress(AppError):  # the speaker can do without a piece that is too short
            as_wide, as_narrow = (engine.query(in_band(piece, band)) for band in Band)
            queries.append(ImpostorQuery(piece.speech_seconds, (as_wide, as_narrow)))
    return Template(Voiceprint(np.stack([wide_print, narrow_print]), narrowband=not wide), queries)


def _wideband[Sample: Measured](samples: Collection[Sample]) -> list[Sample]:
    """Those that make the full-band voiceprint: none, for a speaker known mostly by telephone."""
    wide = [sample for sample in samples if not sample.narrowband]
    enough = sum(sample.speech_seconds for sample in wide) >= ENOUGH_WIDEBAND_SECONDS
    return wide if enough or BandTally(samples).band is Band.WIDE else []
