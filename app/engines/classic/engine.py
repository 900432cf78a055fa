"""A speaker model over a feature set."""

import hashlib
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial

import numpy as np
from numpy.typing import NDArray

from app.audio.recording import Recording
from app.audio.vad import dilate
from app.engines.classic.spec import MODELS, Spec
from app.engines.classic.ubm import UBM
from app.engines.pieces import evenly_spaced
from app.errors import AppError, Problem
from app.features.frames import FRAMES_PER_SECOND, Doubles, Floats, split_frames
from app.features.sets import FEATURE_SETS

VERSION = 4  # raise it whenever the same audio would give another voiceprint
DYNAMIC_RANGE_DB = 25
# A lone word has too few frames to spare its soft beginning and end.
WORD_SECONDS, WORD_RANGE_DB, WORD_MARGIN_FRAMES = 0.8, 40, 30
MIN_FRAMES = 5
# Beyond these counts, frames are sampled evenly: more would cost time and change little.
MAX_ENROLLED_FRAMES = 12_000
MAX_QUERY_FRAMES = 2_000


class ClassicEngine:
    """The methods of both papers. A query is a matrix of feature frames, one in each row."""

    def __init__(self, spec: Spec) -> None:
        self.name = spec.name
        self._extract = partial(FEATURE_SETS[spec.feature_set].extract, **spec.feature_options)
        width = self._extract(np.empty(0, np.float32)).shape[1]
        ubm = UBM.load(spec.feature_set, width=width)
        self._model = MODELS[spec.model].build(spec.size, ubm)
        # A UBM is refitted with the principal axes, so it also stands for them.
        shipped = b"".join(array.tobytes() for array in astuple(ubm))
        self.fingerprint = hashlib.sha256(f"{VERSION} {spec}".encode() + shipped).hexdigest()[:16]

    def features(self, recording: Recording) -> Floats:
        """Every frame, pauses too, on the scale of `parameters`. Shape: (num_frames, width)."""
        return self._model.prepare(self._extract(recording.samples))

    def parameters(self, recordings: Sequence[Recording]) -> dict[str, Doubles]:
        """The fit behind the voiceprint, with a row for each codeword or component.

        `vq` has codewords; `gmm` has weights, means and variances; `ggd` has weights, locations
        (a), scales (b), powers (c) and shapes (k).
        """
        return self._model.parameters(self._frames(recordings, MAX_ENROLLED_FRAMES))

    def voiceprint(self, recordings: Sequence[Recording]) -> Floats:
        return self._model.voiceprint(self._frames(recordings, MAX_ENROLLED_FRAMES))

    def query(self, recording: Recording) -> Floats:
        return self._frames([recording], MAX_QUERY_FRAMES)

    def score(self, query: Floats, voiceprints: Floats) -> Floats:
        return self._model.score(query, voiceprints)

    def _frames(self, recordings: Sequence[Recording], limit: int) -> Floats:
        masks = [loud_speech(recording) for recording in recordings]
        count = sum(int(mask.sum()) for mask in masks)
        if count < MIN_FRAMES:
            raise AppError(
                Problem.TOO_LITTLE_SPEECH,
                f"Only {count / FRAMES_PER_SECOND:.2f} s of clear speech was heard, and "
                f"{self.name} needs {MIN_FRAMES / FRAMES_PER_SECOND:.2f} s. "
                "Record at least one whole word.",
            )
        frames = np.vstack(
            [
                self._extract(recording.samples)[mask]
                for recording, mask in zip(recordings, masks, strict=True)
            ]
        )
        return self._model.prepare(frames[evenly_spaced(range(len(frames)), limit, offset=0)])


def loud_speech(recording: Recording) -> NDArray[np.bool_]:
    """The frames of speech within DYNAMIC_RANGE_DB of the loud ones. Softer ones show the room."""
    speech = recording.speech
    if not speech.any():
        return speech
    frames = split_frames(recording.samples - recording.samples.mean())
    energies = np.einsum("ts,ts->t", frames, frames)
    loud = np.sort(energies[speech])[int(0.95 * speech.sum())]
    range_db = DYNAMIC_RANGE_DB
    if recording.speech_seconds <= WORD_SECONDS:
        speech, range_db = dilate(speech, WORD_MARGIN_FRAMES), WORD_RANGE_DB
    kept: NDArray[np.bool_] = speech & (energies > loud * 10 ** (-range_db / 10))
    return kept
