"""Users' files: written whole or not at all, and with failures that name them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO

from app.errors import OUT_OF_SPACE, AppError, Problem


@contextmanager
def atomic_write(target: Path) -> Iterator[BinaryIO]:
    """A file that only its owner can read, which replaces `target` if the block succeeds."""
    target = target.resolve()
    descriptor, name = mkstemp(".partial", f"{target.name}.", target.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(target)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def file_errors(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = Problem.STORAGE_FULL if error.errno in OUT_OF_SPACE else Problem.INVALID_REQUEST
        raise AppError(problem, f"Cannot {action} {path}: {error.strerror}.") from None
