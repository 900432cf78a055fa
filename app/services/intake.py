"""Turns uploads into recordings that hold speech."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import BinaryIO

from app.audio.decoding import decode
from app.audio.recording import Recording
from app.audio.selection import AudioLimits, Selection
from app.errors import AppError, Problem
from app.services.metrics import Metrics
from app.settings import Settings

SHORT_SECONDS = 10


@dataclass(frozen=True)
class Upload:
    file: BinaryIO
    selection: Selection
    label: str = ""  # tells the files of one request apart
    filename: str = ""

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Make any refusal say which file it is about."""
        try:
            yield
        except AppError as error:
            if not self.label:
                raise
            detail = f"{self.label}: {error.detail}"
            raise AppError(error.problem, detail, **error.extensions) from None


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
        self._metrics = metrics
        self._short_turn = threading.Lock()

    def hear(self, upload: Upload) -> Recording:
        with upload.blamed():
            with self._metrics.stage("decode"):
                recording = decode(upload.file, upload.selection, self.limits)
            # Short audio takes many tiny steps. Threads that take them at once spend longer
            # handing the interpreter's lock to and fro than they would waiting their turn.
            turn = self._short_turn if recording.seconds <= SHORT_SECONDS else nullcontext()
            with turn, self._metrics.stage("detect"):
                recording.require_speech()
                _ = recording.quality
        return recording

    def hear_each(self, uploads: Sequence[Upload]) -> Iterator[Recording]:
        """The limit on length holds for all the files together."""
        seconds = 0.0
        for upload in uploads:
            recording = self.hear(upload)
            seconds += recording.seconds
            if seconds > self.limits.max_seconds:
                raise AppError(
                    Problem.AUDIO_TOO_LONG,
                    f"Together the files last more than {self.limits.max_seconds:g} s "
                    "(VOICEID_MAX_AUDIO_SECONDS). Send fewer at a time.",
                )
            yield recording
