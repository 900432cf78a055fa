"""Checks the text that users give: names, metadata and file names."""

import json
import unicodedata
from pathlib import PureWindowsPath
from typing import Any

from app.errors import AppError, Problem
from app.settings import Settings
from app.storage.names import appearance

DEFAULT_COLLECTION = "default"
CONTROLS = {"Cc", "Cs"}  # Unicode's categories for control characters and lone surrogates
MAX_COLLECTION_LENGTH = 200
MAX_FILENAME_LENGTH = 255
MAX_METADATA_DEPTH = 32  # far inside what parsers allow, so answers and archives can wrap it


class TextValidator:
    """What holds for any name, stored or sought. A new one must also pass `require_visible`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def name(self, text: str) -> str:
        """As typed, less the space around it."""
        limit = self._settings.max_name_length
        return _checked_name(text, "name", limit, " (VOICEID_MAX_NAME_LENGTH)")

    def collection(self, text: str) -> str:
        # Checked twice: normalizing is slow on long text, and can make text longer.
        text = unicodedata.normalize(
            "NFC", _checked_name(text, "collection", MAX_COLLECTION_LENGTH)
        )
        return _checked_name(text, "collection", MAX_COLLECTION_LENGTH)

    def metadata(self, metadata: dict[str, Any]) -> dict[str, Any]:
        try:
            text = json.dumps(metadata, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
            size = len(text.encode())
        except ValueError:
            raise AppError(
                Problem.INVALID_REQUEST,
                "metadata: numbers must be finite, and text valid Unicode.",
                field="metadata",
            ) from None
        if size > self._settings.max_metadata_bytes:
            raise AppError(
                Problem.METADATA_TOO_LARGE,
                f"The metadata has {size} bytes; the limit is "
                f"{self._settings.max_metadata_bytes} (VOICEID_MAX_METADATA_BYTES).",
                field="metadata",
            )
        if _depth(metadata) > MAX_METADATA_DEPTH:
            raise AppError(
                Problem.INVALID_REQUEST,
                f"metadata: nest at most {MAX_METADATA_DEPTH} levels deep.",
                field="metadata",
            )
        return metadata


def require_visible(name: str, field: str) -> None:
    if not appearance(name):
        raise _blank(field)


def clean_filename(sent: str | None) -> str | None:
    """Without its folder or control characters. No upload is refused for its name."""
    kept = "".join(char for char in sent or "" if unicodedata.category(char) not in CONTROLS)
    return PureWindowsPath(f"./{kept}").name[:MAX_FILENAME_LENGTH] or None


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _checked_name(text: str, field: str, limit: int, setting: str = "") -> str:
    text = text.strip()
    if len(text) > limit:
        raise AppError(
            Problem.NAME_TOO_LONG,
            f"The {field} has {len(text)} characters; the limit is {limit}{setting}.",
            field=field,
        )
    categories = set(map(unicodedata.category, text))
    if categories & CONTROLS:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"{field}: remove line breaks, tabs and control characters.",
            field=field,
        )
    if categories <= {"Cf", "Zs"}:
        raise _blank(field)
    return text


def _blank(field: str) -> AppError:
    return AppError(Problem.INVALID_REQUEST, f"{field}: must not be blank.", field=field)
