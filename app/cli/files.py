"""The files that a command is given."""

from collections.abc import Sequence
from pathlib import Path

from app.audio.folders import audio_files
from app.errors import AppError, Problem


def expand(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the recordings in it. A file counts whatever its name."""
    files = []
    for path in paths:
        found = audio_files(path) if path.is_dir() else [path]
        if not found:
            raise AppError(Problem.INVALID_REQUEST, f"There are no recordings in {path}.")
        files += found
    return list(dict.fromkeys(files))
