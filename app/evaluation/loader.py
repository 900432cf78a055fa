"""Loads a folder's files as the service would, decoding each only once."""

import threading
import time
from dataclasses import dataclass
from io import SEEK_END
from pathlib import Path
from typing import IO

import numpy as np

from app.audio.decoding import decode
from app.audio.recording import Recording
from app.audio.selection import AudioLimits
from app.errors import AppError, Problem
from app.services.speakers.samples import sample_digest


def read_recording(path: Path, limits: AudioLimits) -> Recording:
    try:
        with path.open("rb") as file:
            return decode(file, limits=limits)
    except OSError as error:
        raise AppError(
            Problem.INVALID_REQUEST, f"The file cannot be read: {error.strerror}. Check the path."
        ) from None


@dataclass(frozen=True)
class Decoded:
    recording: Recording
    digest: str
    seconds_taken: float


class RecordingLoader:
    """Audio that is needed twice waits in `cache`, a temporary file. Threads may share it."""

    def __init__(self, limits: AudioLimits, cache: IO[bytes]) -> None:
        self.faults: dict[Path, str] = {}
        self._limits = limits
        self._cache = cache
        self._cached: dict[Path, tuple[int, str, float]] = {}
        self._lock = threading.Lock()

    def load(self, path: Path, *, keep: bool = False) -> Decoded | None:
        """None if the file cannot be used; `faults` then says why."""
        if path in self.faults:
            return None
        if path in self._cached:
            return self._from_cache(*self._cached[path])
        started = time.thread_time()
        try:
            recording = read_recording(path, self._limits)
        except AppError as error:
            self.faults[path] = error.detail
            return None
        seconds = time.thread_time() - started
        digest = sample_digest(recording)
        if keep:
            with self._lock:
                self._cached[path] = self._cache.seek(0, SEEK_END), digest, seconds
                np.save(self._cache, recording.samples)
        return Decoded(recording, digest, seconds)

    def _from_cache(self, offset: int, digest: str, seconds: float) -> Decoded:
        with self._lock:
            self._cache.seek(offset)
            return Decoded(Recording(np.load(self._cache)), digest, seconds)
