"""Scores everyone against everyone once, so that collections can then be drawn cheaply."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.errors import AppError
from app.scoring.bands import Band
from app.scoring.embeddings import Embeddings
from app.scoring.normalization import ScoreNormalization, fit_normalization
from app.scoring.query import Query
from app.scoring.voiceprints import Template, template_from_audio, template_from_embeddings
from training.calibration.populations import Speaker

SPEAKERS_FOR_NORMALIZATION = 30


class Prepared(NamedTuple):
    """A query, as an engine scores it."""

    array: np.ndarray
    seconds: float
    band: Band
    snr_db: float


@dataclass(frozen=True)
class Enrolled:
    """What an engine makes of a speaker."""

    name: str
    population: str
    template: Template
    embeddings: Embeddings | None
    queries: list[Prepared]


@dataclass(frozen=True)
class Scores:
    """Standardized, with one column a speaker."""

    populations: np.ndarray  # each speaker's
    impostor_owners: np.ndarray
    impostors: np.ndarray  # (Band, num_impostor_queries, num_speakers)
    query_owners: np.ndarray
    query_bands: np.ndarray
    query_seconds: np.ndarray
    query_snrs_db: np.ndarray
    queries: np.ndarray  # (num_queries, num_speakers)


def enroll_all(engine: Engine, populations: dict[str, list[Speaker]]) -> list[Enrolled]:
    return [_enroll(engine, one, name) for name, group in populations.items() for one in group]


def normalize(
    engine: Engine, populations: dict[str, list[Speaker]], enrolled: list[Enrolled]
) -> ScoreNormalization:
    voiceprints = {(one.population, one.name): one.template.voiceprint for one in enrolled}
    groups = [
        [(voiceprints[name, one.name], one.enrolled) for one in group[:SPEAKERS_FOR_NORMALIZATION]]
        for name, group in populations.items()
    ]
    return fit_normalization(engine, groups)


def _enroll(engine: Engine, speaker: Speaker, population: str) -> Enrolled:
    if isinstance(engine, NeuralEngine):
        embeddings = Embeddings.of(engine, speaker.enrolled)
        template = template_from_embeddings([embeddings])
    else:
        embeddings, template = None, template_from_audio(engine, [speaker.enrolled])
    queries = []
    for recording in speaker.queries:
        query = Query.of(engine, recording)
        with suppress(AppError):  # too short for this engine
            array = query.in_band(query.band)
            queries.append(Prepared(array, query.seconds, query.band, query.snr_db))
    return Enrolled(speaker.name, population, template, embeddings, queries)


def score_all(
    engine: Engine, normalization: ScoreNormalization, speakers: list[Enrolled]
) -> Scores:
    voiceprints = np.stack([speaker.template.voiceprint.bands for speaker in speakers], axis=1)

    def scored(query: np.ndarray, seconds: float, band: Band) -> np.ndarray:
        return normalization.standardize(engine.score(query, voiceprints[band]), seconds, band)

    impostors = [
        (owner, query)
        for owner, speaker in enumerate(speakers)
        for query in speaker.template.impostor_queries
    ]
    rows = [
        (owner, q.band, q.seconds, q.snr_db, scored(q.array, q.seconds, q.band))
        for owner, speaker in enumerate(speakers)
        for q in speaker.queries
    ]
    return Scores(
        np.array([speaker.population for speaker in speakers]),
        np.array([owner for owner, _ in impostors]),
        np.array([[scored(q.bands[band], q.seconds, band) for _, q in impostors] for band in Band]),
        *map(np.array, zip(*rows, strict=True)),
    )
