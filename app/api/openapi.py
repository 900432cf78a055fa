"""Describes the routes for /docs: their forms, and every error that they can give."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from app.api.forms import AudioForm
from app.api.problems import ProblemDocument, documented
from app.errors import Problem

DESCRIPTION = """\
Enroll people from recordings, then send audio and get a name, or null for a stranger.

Audio can be in any common format. Errors are RFC 9457 problem documents with a stable `code`.
Until a key exists, only the service's own machine is served, and needs none.
"""
EVERY_CALL = (
    Problem.KEY_REQUIRED,
    Problem.KEY_INVALID,
    Problem.FORBIDDEN,
    Problem.INVALID_REQUEST,
    Problem.INTERNAL_ERROR,
    Problem.DATABASE_UNAVAILABLE,
)
ANY_BODY = (Problem.MALFORMED_REQUEST, Problem.UPLOAD_STALLED, Problem.UPLOAD_TOO_LARGE)
AUDIO_CALL = (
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
FILE = {"type": "string", "format": "binary"}


def plain_call(*problems: Problem, body: type[BaseModel] | None = None) -> dict[str, Any]:
    """Keyword arguments for a route's decorator."""
    content = {"application/json": {"schema": body.model_json_schema()}} if body else {}
    return _described(problems, content)


def audio_call(form: type[AudioForm], *problems: Problem) -> dict[str, Any]:
    """Keyword arguments for the decorator of a route that reads this form."""
    schema = form.model_json_schema()
    fields = {name: _form_field(field) for name, field in schema["properties"].items()}
    required = schema.get("required", [])
    files = {"type": "array", "items": FILE, "minItems": form.min_files}
    audio = FILE if form.max_files == 1 else files
    properties = {name: fields[name] for name in required} | {"audio": audio} | fields
    content: dict[str, Any] = {
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": properties,
                "required": [*required, "audio"],
            },
            "encoding": {name: {"explode": True} for name in fields.keys() & {"among"}},
        }
    }
    if form.takes_bare_body:
        content["application/octet-stream"] = {"schema": FILE}
    return _described(problems + AUDIO_CALL, content)


def _described(problems: tuple[Problem, ...], content: dict[str, Any]) -> dict[str, Any]:
    body = {"requestBody": {"required": True, "content": content}} if content else None
    problems += EVERY_CALL + (ANY_BODY if body else ())
    return {"responses": documented(problems), "openapi_extra": body}


def _form_field(field: dict[str, Any]) -> dict[str, Any]:
    """A form has no null, and Swagger UI would send a made-up value for a field with no example."""
    field |= field.pop("anyOf", [{}])[0]
    if field["type"] == "object":
        field = {"type": "string", "description": field["description"]}
    if field.get("default") is None:
        field.pop("default", None)
        field["example"] = field.pop("examples", [[] if field["type"] == "array" else ""])[0]
    return field


def complete_schema(app: FastAPI) -> None:
    """Add what FastAPI cannot see: the problem document, and the key that the guard checks."""
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        schema = generate()
        schema["components"]["schemas"]["Problem"] = ProblemDocument.model_json_schema()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"key": []}, {}]
        return schema

    app.openapi = openapi  # type: ignore[method-assign]
