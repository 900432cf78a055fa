"""Decoded audio in a nameless temporary file, so that its length costs no memory."""

import threading
from contextlib import ExitStack
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np

from app.audio.decoding import channel_blocks, decode_blocks
from app.audio.recording import Recording
from app.audio.selection import AudioLimits
from app.diarization.progress import Resumable, progress
from app.features.frames import FRAME_LENGTH, FRAME_STEP, SAMPLE_RATE, Floats
from app.services.intake import Upload
from app.settings import MEGABYTE

SAMPLE_BYTES = 4
IN_MEMORY_BYTES = 4 * MEGABYTE


class SpooledChannel:
    """One channel at 16 kHz."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._reading = threading.Lock()
        self._num_samples = 0

    @property
    def seconds(self) -> float:
        return self._num_samples / SAMPLE_RATE

    def append(self, samples: Floats) -> None:
        self._file.write(samples.astype(np.float32, copy=False).tobytes())
        self._num_samples += len(samples)

    def excerpt(self, start: int, stop: int) -> Recording:
        """The frames from start up to stop."""
        with self._reading:
            self._file.seek(start * FRAME_STEP * SAMPLE_BYTES)
            data = self._file.read(((stop - start - 1) * FRAME_STEP + FRAME_LENGTH) * SAMPLE_BYTES)
        return Recording(np.frombuffer(data, np.float32))


def spool(
    upload: Upload, limits: AudioLimits, files: ExitStack, *, each_channel: bool
) -> Resumable[list[SpooledChannel]]:
    """The mix, or each channel. They last until `files` is closed."""
    size = upload.file.seek(0, SEEK_END)
    source = upload.file, upload.selection, limits
    blocks = channel_blocks(*source) if each_channel else ([b] for b in decode_blocks(*source))
    spooled: list[SpooledChannel] = []
    furthest = 0
    for channels in blocks:
        spooled = spooled or [
            SpooledChannel(files.enter_context(SpooledTemporaryFile(IN_MEMORY_BYTES)))  # noqa: SIM115
            for _ in channels
        ]
        for channel, samples in zip(spooled, channels, strict=True):
            channel.append(samples)
        limits.check_seconds(spooled[0].seconds * len(spooled))
        furthest = max(furthest, upload.file.tell())
        yield progress("decoding", min(furthest / size, 1))
    return spooled
