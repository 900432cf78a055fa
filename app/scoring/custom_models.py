"""Measures how strangers score with a user's own model."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from app.audio.decoding import decode
from app.audio.folders import speaker_folders
from app.audio.recording import Recording
from app.engines.base import Engine
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE
from app.models.voices import SAMPLE_CLIPS
from app.scoring.bands import Band
from app.scoring.calibration import Calibration, CustomCalibration
from app.scoring.cohort import COHORT_SIZE
from app.scoring.normalization import ScoreNormalization, fit_normalization
from app.scoring.voiceprints import template_from_audio

MIN_SPEAKERS = 8
MIN_SPEECH_SECONDS = 2
SAMPLES_A_SPEAKER = 30 * SAMPLE_RATE
CAUTIOUS_SPREAD = 1.2


def calibrate(engine: Engine, folder: Path | None) -> CustomCalibration:
    """`folder` has one subfolder a speaker."""
    return CustomCalibration(
        normalization=_measured(engine, folder) if folder else _cautious(engine)
    )


def _measured(engine: Engine, folder: Path) -> ScoreNormalization:
    voices = list(islice(_voices(speaker_folders(folder).values()), COHORT_SIZE))
    if len(voices) < MIN_SPEAKERS:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"Calibration needs {MIN_SPEAKERS} speakers, each in a subfolder with at least "
            f"{MIN_SPEECH_SECONDS} s of speech, and {folder} has {len(voices)}.",
        )
    return _normalization(engine, voices)


def _cautious(engine: Engine) -> ScoreNormalization:
    """A wider spread than CAM++'s, moved toward 1 for a model that finds all voices alike."""
    reference = Calibration.shipped("campplus").normalization
    sampled = _normalization(engine, list(_voices([path] for path in SAMPLE_CLIPS)))
    own, usual = (1 - table.centres[Band.WIDE][-1] for table in (sampled, reference))
    room = np.clip(own / usual, 1e-4, 1)
    return ScoreNormalization(
        centres=(1 - room * (1 - np.array(reference.centres))).tolist(),
        spreads=(room * CAUTIOUS_SPREAD * np.array(reference.spreads)).tolist(),
    )


def _normalization(engine: Engine, voices: list[Recording]) -> ScoreNormalization:
    members = [(template_from_audio(engine, [voice]).voiceprint, voice) for voice in voices]
    return fit_normalization(engine, [members])


def _voices(speakers: Iterable[list[Path]]) -> Iterator[Recording]:
    for paths in speakers:
        samples = np.empty(0, np.float32)
        for path in paths:
            if len(samples) < SAMPLES_A_SPEAKER:
                with suppress(AppError), path.open("rb") as file:  # the other files will do
                    samples = np.concatenate([samples, decode(file).samples])
        voice = Recording(samples[:SAMPLES_A_SPEAKER].copy())
        if voice.speech_seconds >= MIN_SPEECH_SECONDS:
            yield voice
