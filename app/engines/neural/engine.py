"""An engine that describes a voice by a network's embedding, and compares by cosine."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np

from app.audio.recording import Recording
from app.audio.vad import dilate
from app.errors import AppError, Problem
from app.features.frames import Floats
from app.features.vectors import unit
from app.models.frontend import FrontEnd
from app.models.runtime import open_session

VERSION = 1  # Raise it with any change that moves embeddings.
MARGIN_FRAMES = 50
MIN_WINDOW_FRAMES = 50
MAX_WINDOW_FRAMES = 1000
NARROW_WEIGHT = 0.3


class NeuralEngine:
    """Queries and voiceprints are unit vectors. Threads may share one engine."""

    def __init__(
        self,
        name: str,
        model: Path,
        front_end: FrontEnd,
        source_sha256: str,
        window_frames: int = MAX_WINDOW_FRAMES,
    ) -> None:
        self.name = name
        self.front_end = front_end
        self.window_frames = window_frames
        recipe = (VERSION, astuple(front_end), source_sha256, window_frames)
        self.fingerprint = hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
        self._session = open_session(model)
        self._input = self._session.get_inputs()[0].name
        outputs = [output.name for output in self._session.get_outputs()]
        # Some exports also give their training classes' logits.
        self._output = next((name for name in outputs if "emb" in name.lower()), outputs[0])

    def voiceprint(self, recordings: Sequence[Recording]) -> Floats:
        return self._average(self._spoken_frames(recording) for recording in recordings)

    def full_band(self, wide: Floats, narrow: Floats) -> Floats:
        # Noise drowns the faint ends of the spectrum first, so lean on the middle a little more.
        return unit(wide + NARROW_WEIGHT * narrow)

    def query(self, recording: Recording) -> Floats:
        return self.embed(self._spoken_frames(recording))

    def score(self, query: Floats, voiceprints: Floats) -> Floats:
        # Unlike a matrix product's, these sums do not depend on the order of the rows.
        scores: Floats = np.vecdot(voiceprints, query)
        return scores

    def frames(self, recording: Recording) -> Floats:
        """The filter banks that `embed` takes: `recording.filterbank` for the built-in engines."""
        return self.front_end.frames(recording)

    def embed(self, frames: Floats) -> Floats:
        """Embed all the given frames. Shapes: (num_frames, bands) -> (size,)."""
        return self._average([frames])

    def _spoken_frames(self, recording: Recording) -> Floats:
        """Drop long pauses. Short ones stay, as they did when the networks were trained."""
        frames = self.frames(recording)
        return frames[dilate(recording.speech, MARGIN_FRAMES)] if recording.speech.any() else frames

    def _average(self, pieces: Iterable[Floats]) -> Floats:
        weighted = [
            len(window) * self._embed_window(window)
            for frames in pieces
            if len(frames)
            for window in np.array_split(frames, math.ceil(len(frames) / self.window_frames))
        ]
        if not weighted:
            raise AppError(Problem.NO_SPEECH, "The audio is too short. Send at least a word.")
        return unit(np.sum(weighted, axis=0))

    def _embed_window(self, frames: Floats) -> Floats:
        if len(frames) < MIN_WINDOW_FRAMES:
            frames = np.tile(frames, (math.ceil(MIN_WINDOW_FRAMES / len(frames)), 1))
        (embedding,) = self._session.run(
            [self._output], {self._input: self.front_end.batch(frames)}
        )
        return unit(embedding.ravel().astype(np.float32))
