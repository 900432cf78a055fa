"""Checks the text that users attach to speakers."""

import json
import unicodedata
from typing import Any

from app.errors import AppError, Problem
from app.settings import Settings

DEFAULT_COLLECTION = "default"
MAX_COLLECTION_LENGTH = 200
MAX_METADATA_DEPTH = 32  # far inside what parsers allow, so answers and archives can wrap it


class TextValidator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def name(self, text: str) -> str:
        """As typed, less the space around it."""
        limit = self._settings.max_name_length
        return _label(text, "name", limit, " (VOICEID_MAX_NAME_LENGTH)")

    def collection(self, text: str) -> str:
        # Checked twice: normalizing is slow on long text, and can make text longer.
        text = unicodedata.normalize("NFC", _label(text, "collection", MAX_COLLECTION_LENGTH))
        return _label(text, "collection", MAX_COLLECTION_LENGTH)

    def metadata(self, metadata: dict[str, Any]) -> dict[str, Any]:
        try:
            text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
            size = len(text.encode())
        except ValueError:
            raise AppError(
                Problem.INVALID_REQUEST, "metadata: numbers must be finite, and text valid Unicode."
            ) from None
        if size > self._settings.max_metadata_bytes:
            raise AppError(
                Problem.METADATA_TOO_LARGE,
                f"The metadata has {size} bytes; the limit is "
                f"{self._settings.max_metadata_bytes} (VOICEID_MAX_METADATA_BYTES).",
            )
        if _depth(metadata) > MAX_METADATA_DEPTH:
            raise AppError(
                Problem.INVALID_REQUEST, f"metadata: nest at most {MAX_METADATA_DEPTH} levels deep."
            )
        return metadata


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _label(text: str, field: str, limit: int, setting: str = "") -> str:
    text = text.strip()
    if len(text) > limit:
        raise AppError(
            Problem.NAME_TOO_LONG,
            f"The {field} has {len(text)} characters; the limit is {limit}{setting}.",
        )
    categories = set(map(unicodedata.category, text))
    if categories & {"Cc", "Cs"}:
        raise AppError(
            Problem.INVALID_REQUEST, f"{field}: remove line breaks, tabs and control characters."
        )
    if categories <= {"Cf", "Zs"}:
        raise AppError(Problem.INVALID_REQUEST, f"{field}: must not be blank.")
    return text
