"""Fetching a model from its makers: the only outside connection that the product makes."""

import hashlib
import io
from collections.abc import Buffer
from dataclasses import dataclass

from app.errors import AppError, Problem

# A download resumes from its last whole chunk, and the library's own are 10 MB.
CHUNK_BYTES = 2**18
MAX_SIZES_RECEIVED = 4


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str
    megabytes: int

    def fetch(self, name: str) -> bytes:
        """The verified file. A connection that drops is resumed, and a terminal shows progress."""
        # Slow to import, and a running service never downloads.
        import httpx2
        from huggingface_hub import close_session, constants
        from huggingface_hub.file_download import http_get

        constants.DOWNLOAD_CHUNK_SIZE = CHUNK_BYTES
        file = _LimitedFile(MAX_SIZES_RECEIVED * self.megabytes * 10**6)
        try:
            http_get(self.url, file, displayed_filename=name)
        except httpx2.HTTPError as error:
            response = getattr(error, "response", None)
            cause = f"the server answered {response.status_code}" if response else error
            raise self._failure(cause) from error
        except (httpx2.InvalidURL, OSError, ValueError) as error:
            raise self._failure(error) from error
        finally:
            close_session()
        if (digest := hashlib.sha256(file.getvalue()).hexdigest()) != self.sha256:
            raise self._failure(f"its SHA-256 is {digest}, not {self.sha256}")
        return file.getvalue()

    def _failure(self, cause: object) -> AppError:
        return AppError(
            Problem.DOWNLOAD_FAILED,
            f"Downloading {self.url} failed: {str(cause).rstrip('.') or repr(cause)}. Try again, "
            "or fetch the file another way and install it with `voiceid models add`.",
        )


class _LimitedFile(io.BytesIO):
    """Ends a download that is endless, or that starts again and again from nothing."""

    def __init__(self, max_bytes: int) -> None:
        self._room = max_bytes

    def write(self, chunk: Buffer, /) -> int:
        self._room -= memoryview(chunk).nbytes
        if self._room < 0:
            raise OSError("the server sent far more than the model")
        return super().write(chunk)
