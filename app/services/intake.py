"""Turns uploads into recordings that hold speech."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import BinaryIO

from app.audio.decoding import decode
from app.audio.flac import as_stored
from app.audio.recording import Recording
from app.audio.selection import AudioLimits, Selection
from app.errors import AppError, Problem
from app.services.metrics import Metrics
from app.services.work import continue_as_long_job
from app.settings import Settings

SHORT_SECONDS = 10
LONG_SECONDS = 60


@dataclass(frozen=True)
class Upload:
    file: BinaryIO
    selection: Selection
    filename: str = ""
    index: int = 0  # among the files of its request
    among_several: bool = False

    @contextmanager
    def in_errors(self) -> Iterator[None]:
        """Make any refusal say which file it is about."""
        try:
            yield
        except AppError as error:
            if self.among_several:
                name = f" ({self.filename[:80]})" if self.filename else ""
                error.detail = f"File {self.index + 1}{name}: {error.detail}"
            error.extensions |= {"file": self.index, "filename": self.filename or None}
            raise


class _YieldingLimits(AudioLimits):
    """The decoder reports its position here, which is the first news of a long upload."""

    def check_seconds(self, seconds: float) -> None:
        super().check_seconds(seconds)
        if seconds > LONG_SECONDS:
            continue_as_long_job()


def audio_limits(settings: Settings) -> AudioLimits:
    return AudioLimits(settings.max_audio_seconds, settings.max_channels, settings.max_sample_rate)


class Intake:
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self.limits = audio_limits(settings)
        self.timeline_limits = replace(
            self.limits,
            max_seconds=settings.max_timeline_seconds,
            seconds_setting="VOICEID_MAX_TIMELINE_SECONDS",
        )
        self.stream_limits = replace(
            self.limits,
            max_seconds=settings.max_stream_seconds,
            seconds_setting="VOICEID_MAX_STREAM_SECONDS",
        )
        self._yielding_limits = _YieldingLimits(**vars(self.limits))
        self._metrics = metrics
        self._short_audio_lock = threading.Lock()

    def decode(self, upload: Upload, *, to_store: bool = False) -> Recording:
        """What is `to_store` is heard from the start as a rebuild would hear it."""
        with upload.in_errors():
            with self._metrics.stage("decode"):
                recording = decode(upload.file, upload.selection, self._yielding_limits)
                recording = as_stored(recording) if to_store else recording
            # Short audio takes many tiny steps. Threads that take them at once spend longer
            # handing the interpreter's lock to and fro than they would waiting their turn.
            lock = self._short_audio_lock if recording.seconds <= SHORT_SECONDS else nullcontext()
            with lock, self._metrics.stage("detect"):
                recording.require_speech()
                _ = recording.quality
        return recording

    def decode_samples(self, uploads: Sequence[Upload]) -> Iterator[Recording]:
        """The limit on length holds for all the files together."""
        seconds = 0.0
        for upload in uploads:
            recording = self.decode(upload, to_store=True)
            seconds += recording.seconds
            if seconds > self.limits.max_seconds:
                raise AppError(
                    Problem.AUDIO_TOO_LONG,
                    f"Together the files last more than {self.limits.max_seconds:g} s "
                    "(VOICEID_MAX_AUDIO_SECONDS). Send fewer at a time.",
                )
            self._yielding_limits.check_seconds(seconds)
            yield recording
