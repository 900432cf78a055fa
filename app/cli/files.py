"""The files that a command is given, and those that the service refuses."""

from collections.abc import Sequence
from pathlib import Path

from app.audio.folders import audio_files
from app.errors import AppError, Problem

# No other file would fare better.
ENGINE_PROBLEMS = (Problem.UNKNOWN_ENGINE, Problem.ENGINE_NOT_INSTALLED, Problem.INVALID_MODEL)


def expand(paths: Sequence[Path]) -> list[Path]:
    """A folder stands for the recordings in it. A file counts whatever its name."""
    files = []
    for path in paths:
        found = audio_files(path) if path.is_dir() else [path]
        if not found:
            raise AppError(Problem.INVALID_REQUEST, f"There are no recordings in {path}.")
        files += found
    return list(dict.fromkeys(files))


def can_carry_on(error: AppError) -> bool:
    """Whether the refusal is of one input, and says nothing about the next."""
    return error.problem.status in {409, 413, 422} and error.problem not in ENGINE_PROBLEMS
