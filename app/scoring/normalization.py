"""Puts every engine's scores on one scale: deviations above the typical stranger."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

import numpy as np
from pydantic import BaseModel

from app.audio.recording import Recording
from app.engines.base import Engine
from app.engines.pieces import evenly_spaced, speech_pieces
from app.errors import AppError
from app.features.frames import Floats
from app.scoring.bands import Band
from app.scoring.query import Query
from app.scoring.voiceprints import Voiceprint

SECONDS = (0.3, 1.0, 2.5, 7.0)
PIECES_A_LENGTH = (3, 2, 1, 1)

type Member = tuple[Voiceprint, Recording]


class ScoreNormalization(BaseModel, frozen=True):
    """The mean and deviation of strangers' scores, by band and by SECONDS of speech."""

    centres: list[list[float]]
    spreads: list[list[float]]

    def standardize(self, scores: Floats, seconds: float, band: Band) -> Floats:
        length, lengths = np.log(max(seconds, SECONDS[0])), np.log(SECONDS)
        tables = self.centres[band], self.spreads[band]
        centre, spread = (float(np.interp(length, lengths, table)) for table in tables)
        return (scores - centre) / spread


def fit_normalization(engine: Engine, groups: Sequence[Sequence[Member]]) -> ScoreNormalization:
    """Score each speaker against the others of their group, and average over the groups."""
    centres, spreads = np.mean([_measure(engine, group) for group in groups], axis=0).round(6)
    return ScoreNormalization(centres=centres.tolist(), spreads=spreads.clip(1e-6).tolist())


def _measure(engine: Engine, group: Sequence[Member]) -> np.ndarray:
    """Shape: (mean or deviation, Band, SECONDS)."""
    voiceprints = np.stack([voiceprint.bands for voiceprint, _ in group], axis=1)
    tables = np.empty((2, len(Band), len(SECONDS)))
    for band, length in product(Band, range(len(SECONDS))):
        scores = []
        for row, (_, recording) in enumerate(group):
            pieces = speech_pieces(recording, SECONDS[length])
            for piece in evenly_spaced(pieces, PIECES_A_LENGTH[length]):
                with suppress(AppError):  # too short for this engine
                    query = Query.of(engine, piece).in_band(band)
                    scores.append(np.delete(engine.score(query, voiceprints[band]), row))
        tables[:, band, length] = np.mean(scores), np.std(scores)
    return tables
