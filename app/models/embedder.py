"""A network that describes a voice by a vector: a speaker embedder."""

import hashlib
import math
from pathlib import Path

import numpy as np

from app.audio.recording import Recording
from app.cores import parallel_map, second_core
from app.errors import AppError, Problem
from app.features.frames import FRAME_STEP, Floats
from app.features.vectors import unit
from app.models.frontend import PRESETS, FrontEnd
from app.models.network import Network, open_session

VERSION = 1  # Raise it with any change that moves embeddings.
MIN_WINDOW_FRAMES = 50
MAX_WINDOW_FRAMES = 1000
MIN_SIZE = 2
MAX_SIZE = 4096
LENGTH_TYPES = {"tensor(int64)": np.int64, "tensor(int32)": np.int32}


class Embedder(Network):
    """With `two_cores` it is loaded a second time, for the passes that find a core idle."""

    def __init__(
        self,
        name: str,
        file: Path,
        source_sha256: str,
        *,
        front_end: FrontEnd = PRESETS["3d-speaker"],
        window_frames: int = MAX_WINDOW_FRAMES,
        two_cores: bool = False,
    ) -> None:
        super().__init__(name, file, source_sha256)
        self._session_of_two = open_session(file, threads=2) if two_cores else self._session
        self.front_end = front_end
        self.window_frames = window_frames
        options = tuple(front_end.model_dump(exclude={"kind"}).values())
        recipe = (VERSION, options, source_sha256, window_frames)
        self.fingerprint = hashlib.sha256(repr(recipe).encode()).hexdigest()[:32]
        signal, *lengths = self._session.get_inputs()
        self._input, self._rank = signal.name, len(signal.shape) or 3
        self._lengths = {length.name: LENGTH_TYPES.get(length.type) for length in lengths}
        outputs = [output.name for output in self._session.get_outputs()]
        # Some exports also give their training classes' logits.
        self._output = next((name for name in outputs if "emb" in name.lower()), outputs[0])

    def frames(self, recording: Recording) -> Floats:
        """What `embed` takes: one row for each 10 ms frame of `recording.speech`."""
        return self.front_end.frames(recording)

    def embed(self, *pieces: Floats) -> Floats:
        """One unit vector for all the frames. Shapes: (num_frames, width), ... -> (size,)."""
        windows = [
            window
            for frames in pieces
            if len(frames)
            for window in np.array_split(frames, math.ceil(len(frames) / self.window_frames))
        ]
        if not windows:
            raise AppError(Problem.NO_SPEECH, "The audio is too short. Send at least a word.")
        weighted = parallel_map(lambda window: len(window) * self._embed_window(window), windows)
        return unit(np.sum(weighted, axis=0))

    def check(self) -> None:
        """Embed the shortest and the longest window that the model will meet."""
        noise = np.random.default_rng(0).uniform(-0.3, 0.3, 2 * MAX_WINDOW_FRAMES * FRAME_STEP)
        frames = self.frames(Recording(noise.astype(np.float32)))
        try:
            short, long = (self.embed(frames[:n]) for n in (MIN_WINDOW_FRAMES, MAX_WINDOW_FRAMES))
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise AppError(
                Problem.INVALID_MODEL,
                f"The model must take 0.5 to 10 s of this front end: {self.front_end}. Check the "
                f"options, and export it with a dynamic time axis. {error}",
            ) from error
        if len(short) != len(long) or not MIN_SIZE <= len(short) <= MAX_SIZE:
            raise AppError(
                Problem.INVALID_MODEL,
                f"The model gave {len(short)} values for a short input and {len(long)} for a long "
                f"one. Export its embedding: a vector of a fixed size, {MIN_SIZE} to {MAX_SIZE}.",
            )
        if not np.isfinite(short + long).all() or np.array_equal(short, long):
            raise AppError(
                Problem.INVALID_MODEL,
                "The model's output is not finite, or does not depend on its input. Check the "
                "export and the front-end options.",
            )

    def _embed_window(self, frames: Floats) -> Floats:
        if len(frames) < MIN_WINDOW_FRAMES:
            frames = np.tile(frames, (math.ceil(MIN_WINDOW_FRAMES / len(frames)), 1))
        features = self.front_end.features(frames)
        time_axis = 0 if getattr(self.front_end, "layout", None) == "frames-bands" else -1
        # An integer length counts frames or samples. A float one is SpeechBrain's share of them.
        inputs = {
            name: np.array([features.shape[time_axis]], dtype) if dtype else np.ones(1, np.float32)
            for name, dtype in self._lengths.items()
        }
        inputs[self._input] = np.array(features, np.float32, order="C", ndmin=self._rank)
        with second_core() as has_two:
            session = self._session_of_two if has_two else self._session
            (embedding,) = session.run([self._output], inputs)
        return unit(embedding.ravel().astype(np.float32))
