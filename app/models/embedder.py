"""A network that describes a voice by a vector: a speaker embedder."""

import hashlib
import math
from dataclasses import astuple
from pathlib import Path

import numpy as np

from app.audio.recording import Recording
from app.errors import AppError, Problem
from app.features.frames import Floats
from app.features.vectors import unit
from app.models.frontend import FrontEnd
from app.models.runtime import open_session

VERSION = 1  # Raise it with any change that moves embeddings.
MIN_WINDOW_FRAMES = 50
MAX_WINDOW_FRAMES = 1000


class Embedder:
    """Threads may share one."""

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

    def frames(self, recording: Recording) -> Floats:
        """What `embed` takes: one row for each 10 ms frame of `recording.speech`."""
        return self.front_end.frames(recording)

    def embed(self, *pieces: Floats) -> Floats:
        """One unit vector for all the frames. Shapes: (num_frames, width), ... -> (size,)."""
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
