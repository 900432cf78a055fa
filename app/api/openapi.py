"""Describes the routes for /docs: every error that they can give, and the key."""

from typing import Any

from fastapi import FastAPI

from app.api.problems import ProblemDocument, documented
from app.errors import Problem

DESCRIPTION = """\
Enroll people from recordings, then send audio and get a name, or null for a stranger.

Audio can be in any common format. Errors are RFC 9457 problem documents with a stable `code`.
Until a key exists, only the service's own machine is served, and needs none.
"""
COMMON_PROBLEMS = (
    Problem.KEY_REQUIRED,
    Problem.KEY_INVALID,
    Problem.FORBIDDEN,
    Problem.INVALID_REQUEST,
    Problem.RATE_LIMITED,
    Problem.INTERNAL_ERROR,
    Problem.DATABASE_UNAVAILABLE,
)
BODY_PROBLEMS = (Problem.MALFORMED_REQUEST, Problem.UPLOAD_STALLED, Problem.UPLOAD_TOO_LARGE)
AUDIO_PROBLEMS = (
    *BODY_PROBLEMS,
    Problem.AUDIO_TOO_LONG,
    Problem.TOO_MANY_CHANNELS,
    Problem.SAMPLE_RATE_TOO_HIGH,
    Problem.SAMPLE_RATE_TOO_LOW,
    Problem.TOO_MANY_FILES,
    Problem.EMPTY_AUDIO,
    Problem.UNREADABLE_AUDIO,
    Problem.NO_AUDIO_TRACK,
    Problem.INVALID_SAMPLES,
    Problem.SILENT_AUDIO,
    Problem.NO_SPEECH,
    Problem.TOO_LITTLE_SPEECH,
    Problem.UNKNOWN_ENGINE,
    Problem.ENGINE_NOT_INSTALLED,
    Problem.OVERLOADED,
    Problem.STORAGE_FULL,
)
COLLECTION_PROBLEMS = (Problem.NAME_TOO_LONG, Problem.COLLECTION_NOT_FOUND)
SEARCH_PROBLEMS = (
    *AUDIO_PROBLEMS,
    *COLLECTION_PROBLEMS,
    Problem.REBUILDING,
    Problem.TOO_MANY_FAILURES,
)
WRITE_PROBLEMS = (Problem.STORAGE_FULL, Problem.OVERLOADED)
BYTES = {"schema": {"type": "string", "format": "binary"}}
BARE_BODY = {"requestBody": {"content": {"application/octet-stream": BYTES}}}


def refusals(*problems: Problem) -> dict[int | str, dict[str, Any]]:
    """A route's `responses`: these problems, and those of every call."""
    return documented(problems + COMMON_PROBLEMS)


def binary(media_type: str) -> dict[int | str, dict[str, Any]]:
    """Client generators know bytes only under the general type, so that is listed too."""
    return {200: {"content": dict.fromkeys(("application/octet-stream", media_type), BYTES)}}


def complete_schema(app: FastAPI) -> None:
    """Add what FastAPI cannot see: the problem document, and the key that the middleware checks."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["schemas"]["Problem"] = ProblemDocument.model_json_schema()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}, {}]
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
