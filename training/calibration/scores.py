"""Scores everyone against everyone once, so that collections can then be drawn cheaply."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from app.engines.base import Engine
from app.errors import AppError
from app.scoring.bands import Band
from app.scoring.normalization import ScoreNormalization, fit_normalization
from app.scoring.query import Query
from app.scoring.voiceprints import build_profile
from training.calibration.crowds import Speaker

SPEAKERS_FOR_SCALE = 30


@dataclass(frozen=True)
class Scores:
    """Standardized, with one column a speaker."""

    scale: ScoreNormalization
    crowds: np.ndarray  # each speaker's crowd
    probe_owners: np.ndarray
    probes: np.ndarray  # (Band, num_probes, num_speakers)
    query_owners: np.ndarray
    query_bands: np.ndarray
    query_seconds: np.ndarray
    queries: np.ndarray  # (num_queries, num_speakers)


def score_crowds(engine: Engine, crowds: dict[str, list[Speaker]]) -> Scores:
    speakers = [speaker for crowd in crowds.values() for speaker in crowd]
    names = np.repeat(list(crowds), [len(crowd) for crowd in crowds.values()])
    profiles = [build_profile(engine, [speaker.enrolled]) for speaker in speakers]
    voiceprints = np.stack([profile.voiceprint.bands for profile in profiles], axis=1)
    groups = [np.flatnonzero(names == name)[:SPEAKERS_FOR_SCALE] for name in crowds]
    scale = fit_normalization(
        engine, [[(profiles[i].voiceprint, speakers[i].enrolled) for i in rows] for rows in groups]
    )

    def scored(query: np.ndarray, seconds: float, band: Band) -> np.ndarray:
        return scale.standardize(engine.score(query, voiceprints[band]), seconds, band)

    probes = [(owner, probe) for owner, profile in enumerate(profiles) for probe in profile.probes]
    rows = []
    for owner, speaker in enumerate(speakers):
        for recording in speaker.queries:
            query = Query.of(engine, recording)
            with suppress(AppError):  # too short for this engine
                scores = scored(query.in_band(query.band), query.seconds, query.band)
                rows.append((owner, query.band, query.seconds, scores))
    return Scores(
        scale,
        names,
        np.array([owner for owner, _ in probes]),
        np.array([[scored(p.bands[band], p.seconds, band) for _, p in probes] for band in Band]),
        *map(np.array, zip(*rows, strict=True)),
    )
