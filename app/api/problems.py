"""Errors as RFC 9457 problem documents."""

import logging
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse

from app.errors import OUT_OF_SPACE, AppError, Problem

MEDIA_TYPE = "application/problem+json"
DATABASE_FAULTS = (Problem.DATABASE_UNAVAILABLE, Problem.STORAGE_FULL)
PLAIN_FAULTS = {  # where pydantic's own words are Python's, or give no remedy
    "dict_type": 'must be a JSON object, such as {"team": "a"}',
}

log = logging.getLogger(__name__)


class ProblemDocument(BaseModel, extra="allow"):
    type: str
    title: str
    status: int
    code: str = Field(description="Stable; for programs.")
    detail: str = Field(description="The cause and the remedy; for people.")
    field: str | None = Field(None, description="The field at fault.")
    file: int | None = Field(None, description="The file of `audio` at fault, counted from 0.")
    filename: str | None = Field(None, description="That file's name, if it was sent with one.")


def document(error: AppError) -> dict[str, Any]:
    problem = error.problem
    return {
        "type": f"urn:voiceid:{problem.code}",
        "title": problem.title,
        "status": problem.status,
        "code": problem.code,
        "detail": error.detail.encode(errors="replace").decode(),
        **error.extensions,
    }


def event(exception: Exception) -> dict[str, Any]:
    """A problem document as the last message of a stream, where `type` says what a message is."""
    return document(explain(exception)) | {"type": "error"}


def respond(exception: Exception) -> JSONResponse:
    error = explain(exception)
    status = error.problem.status
    headers = dict(getattr(exception, "headers", None) or {})
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if status in {429, 503}:
        headers["Retry-After"] = str(error.extensions.get("retry_after", 1))
    return JSONResponse(document(error), status, headers, MEDIA_TYPE)


def explain(exception: Exception) -> AppError:
    match exception:
        case AppError():
            if exception.problem in DATABASE_FAULTS:
                log.warning(exception.problem.code, exc_info=_root_cause(exception))
            return exception
        case RequestValidationError():
            return invalid(exception.errors())
        case HTTPException(__cause__=AppError() | OSError() as cause):  # met in reading the body
            return explain(cause)
        case HTTPException(status_code=404):
            return AppError(Problem.NOT_FOUND, "There is no such path. /docs lists the calls.")
        case HTTPException(status_code=405):
            return AppError(Problem.METHOD_NOT_ALLOWED, "/docs lists the methods of this path.")
        case HTTPException() | ClientDisconnect():
            return AppError(Problem.MALFORMED_REQUEST, "The request is malformed or was cut off.")
        case OSError() if exception.errno in OUT_OF_SPACE:
            return AppError(Problem.STORAGE_FULL, "The disk is full. Free space and try again.")
    log.error("request failed", exc_info=exception)
    return AppError(
        Problem.INTERNAL_ERROR, "The service failed. Its log has the cause, under X-Request-ID."
    )


def _root_cause(exception: BaseException) -> BaseException:
    return _root_cause(exception.__cause__) if exception.__cause__ else exception


def invalid(errors: Iterable[Mapping[str, Any]]) -> AppError:
    """Say what is wrong with each field."""
    faults = {}
    for error in errors:
        place, *names = (part for part in (*error["loc"], "body") if isinstance(part, str))
        fault = PLAIN_FAULTS.get(error["type"], error["msg"].removeprefix("Value error, "))
        faults[names[0] if names and place in ("body", "query") else place] = fault.rstrip(".")
    detail = " ".join(f"{field}: {fault}." for field, fault in faults.items())
    first = next(iter(faults))
    return AppError(Problem.INVALID_REQUEST, detail, **{} if first == "body" else {"field": first})


def documented(problems: Iterable[Problem]) -> dict[int | str, dict[str, Any]]:
    """OpenAPI responses with one example a code."""
    ordered = sorted(dict.fromkeys(problems), key=lambda problem: problem.status)
    responses: dict[int | str, dict[str, Any]] = {}
    for status, group in groupby(ordered, key=lambda problem: problem.status):
        members = list(group)
        examples = {
            problem.code: {"value": document(AppError(problem, f"{problem.title}."))}
            for problem in members
        }
        schema = {"$ref": "#/components/schemas/Problem"}
        responses[status] = {
            "description": "\n".join(f"- `{p.code}`: {p.title}." for p in members),
            "content": {MEDIA_TYPE: {"schema": schema, "examples": examples}},
        }
    return responses
