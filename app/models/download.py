"""Fetching a model from its makers: the only outside connection that the product makes."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from app.errors import AppError, Problem

CAMPPLUS_URL = (
    "https://modelscope.cn/models/iic/speech_campplus_sv_zh_en_16k-common_advanced"
    "/resolve/v1.0.0/campplus_cn_en_common.pt"
)
CAMPPLUS_SHA256 = "92f29b94e6948786a26778c9e302525d185bb08c8b9f5252ed98776902840199"

MAX_BYTES = 256 * 2**20
TIMEOUT_SECONDS = 30


def download(
    url: str, sha256: str, target: Path, on_progress: Callable[[int, int | None], None]
) -> None:
    """Write `target` whole and verified, or not at all.

    `on_progress` gets the bytes received so far, and their total if the server states it.
    """
    import httpx2  # Slow to import, and the service needs only this module's constants.

    def failure(cause: str) -> AppError:
        return AppError(
            Problem.DOWNLOAD_FAILED,
            f"Downloading {url} failed: {cause}. Try again, or fetch the file another way and "
            "install it with `voiceid models add`.",
        )

    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f"{target.name}.{uuid4().hex}.part")
    digest = hashlib.sha256()
    try:
        with (
            httpx2.stream("GET", url, follow_redirects=True, timeout=TIMEOUT_SECONDS) as response,
            partial.open("wb") as file,
        ):
            if not response.is_success:
                raise failure(f"the server answered {response.status_code}")
            total = int(response.headers.get("content-length", 0)) or None
            for chunk in response.iter_bytes():
                file.write(chunk)
                digest.update(chunk)
                if file.tell() > MAX_BYTES:
                    raise failure("the file is far larger than the model")
                on_progress(response.num_bytes_downloaded, total)
        if digest.hexdigest() != sha256:
            raise failure(f"its SHA-256 is {digest.hexdigest()}, not {sha256}")
        partial.replace(target)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise failure(str(error) or type(error).__name__) from error
    finally:
        partial.unlink(missing_ok=True)
