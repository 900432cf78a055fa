"""Whatever the caller has, as parts of a multipart form that can be sent more than once."""

import json
import os
import stat
from collections.abc import Buffer, Mapping
from contextlib import ExitStack
from io import TextIOBase
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any

from voiceid.errors import VoiceIdError
from voiceid.samples import Samples, as_wav

type File = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes]
type Audio = File | tuple[Samples, int]
type Transcript = File | IO[str] | Mapping[str, Any]
type Part = tuple[str, tuple[str, Any]]  # the field, then the file's name and content


def audio_part(audio: Audio, opened: ExitStack) -> Part:
    match audio:
        case (samples, rate) if hasattr(rate, "__int__") and not hasattr(samples, "read"):
            return "audio", ("audio.wav", as_wav(samples, rate))  # type: ignore[arg-type]
        case TextIOBase():
            raise TypeError('An audio file must be opened in binary mode: open(path, "rb").')
    return "audio", _file(audio, "audio", opened)


def transcript_part(transcript: Transcript, opened: ExitStack) -> Part:
    match transcript:
        case Mapping():
            transcript = json.dumps(dict(transcript), ensure_ascii=False).encode()
        case TextIOBase():
            transcript = transcript.read().encode()
    return "transcript", _file(transcript, "transcript", opened)


def _file(source: Any, fallback_name: str, opened: ExitStack) -> tuple[str, Any]:
    if isinstance(source, str | os.PathLike):
        source = opened.enter_context(_open(Path(source)))
    if isinstance(source, Buffer) and not hasattr(source, "dtype"):
        return fallback_name, bytes(source)
    if not hasattr(source, "read"):
        raise TypeError(
            "Give a path, bytes, a binary file or (samples, rate), each as an argument of its "
            f"own, not {type(source).__name__}."
        )
    path = getattr(source, "name", None)
    name = Path(path).name if path and isinstance(path, str) else fallback_name
    name = name.encode(errors="replace").decode()
    if not (hasattr(source, "seekable") and source.seekable()):
        return name, source.read()
    # Without `fileno`, or httpx2 would measure the file on disk, which for gzip is another size.
    return name, SimpleNamespace(read=source.read, seek=source.seek, tell=source.tell)


def _open(path: Path) -> IO[bytes]:
    try:
        if stat.S_ISREG(path.stat().st_mode):  # a device has no end, and a pipe may never open
            return path.open("rb")
        cause: str | None = "Not a regular file"
    except OSError as error:
        cause = error.strerror
    raise VoiceIdError("unreadable_audio", 422, f"{path} cannot be read: {cause}. Check the path.")
