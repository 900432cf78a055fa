"""Reads request bodies, counting their bytes as they come."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, Headers, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.api.context import Call
from app.api.forms import KNOWN_FIELDS, MAX_AMONG, AudioForm
from app.api.problems import invalid
from app.errors import AppError, Problem
from app.services.intake import Upload
from app.settings import MEGABYTE, Settings

Form = TypeVar("Form", bound=AudioForm)
Model = TypeVar("Model", bound=BaseModel)

HOW_TO_SEND = "Send a file in the multipart field `audio`, as in `curl -F audio=@speech.wav`."
NOT_AUDIO = ("application/json", "text/")
STALL_SECONDS = 60
MAX_TEXT_FILE_BYTES = 16 * MEGABYTE  # of all the fields that come as files, but `audio`


@dataclass(frozen=True)
class ByteLimit:
    size: int
    setting: str

    def check(self, size: int) -> None:
        if size > self.size:
            raise AppError(
                Problem.UPLOAD_TOO_LARGE,
                f"The request is larger than {self.size} bytes ({self.setting}). "
                "Send less, or in a compressed format.",
            )


@dataclass(frozen=True)
class Received[Form: AudioForm]:
    form: Form
    uploads: list[Upload]


class FormParser(MultiPartParser):
    """Also bounds all text fields together, and notices a form that was cut short."""

    def __init__(self, headers: Headers, chunks: AsyncGenerator[bytes], settings: Settings) -> None:
        self._text_limit = _text_limit(settings)
        self._text_size = 0
        self._ended = False
        super().__init__(
            headers,
            self._until_the_end(chunks),
            max_files=settings.max_files,
            max_fields=2 * MAX_AMONG,
            max_part_size=self._text_limit.size,
        )

    def on_part_end(self) -> None:
        super().on_part_end()
        if isinstance(text := self.items[-1][1], str):
            self._text_size += len(text)
            self._text_limit.check(self._text_size)

    def on_end(self) -> None:
        self._ended = True

    async def _until_the_end(self, chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes]:
        async for chunk in chunks:
            yield chunk
        if not self._ended:
            raise MultiPartException("The form ends before its closing boundary.")


def _text_limit(settings: Settings) -> ByteLimit:
    # Escapes and white space can make JSON several times the size of what it holds.
    size = MEGABYTE + 8 * settings.max_metadata_bytes
    return ByteLimit(size, "for text, by VOICEID_MAX_METADATA_BYTES")


@asynccontextmanager
async def receive_audio[Form: AudioForm](
    call: Call, model: type[Form], limit: ByteLimit | None = None
) -> AsyncIterator[Received[Form]]:
    """Read the files, and the fields from the form or the query. Large files go to disk."""
    settings = call.services.settings
    call.queue.require_room()
    limit = limit or ByteLimit(settings.max_upload_bytes, "VOICEID_MAX_UPLOAD_BYTES")
    body = await _read_body(call.request, model, limit, settings)
    try:
        parts = [*call.request.query_params.multi_items(), *body.multi_items()]
        files = [part for name, part in parts if name == "audio" and isinstance(part, UploadFile)]
        _require_files(model, len(files))
        form = _validate(model, await _text_fields(parts, model))
        selection = form.selection()
        uploads = [
            Upload(
                file.file,
                selection,
                _label(file, number) if len(files) > 1 else "",
                file.filename or "",
            )
            for number, file in enumerate(files, 1)
        ]
        yield Received(form, uploads)
    finally:
        await body.close()


async def receive_json[Model: BaseModel](call: Call, model: type[Model]) -> Model:
    chunks = _counted(call.request, _text_limit(call.services.settings))
    try:
        return model.model_validate_json(b"".join([chunk async for chunk in chunks]))
    except ValidationError as error:
        raise invalid(error.errors()) from None


async def _counted(request: Request, limit: ByteLimit) -> AsyncGenerator[bytes]:
    limit.check(int(request.headers.get("content-length", 0)))
    size = 0
    async with aclosing(request.stream()) as chunks:
        while chunk := await _next_chunk(chunks):
            size += len(chunk)
            limit.check(size)
            yield chunk


async def _next_chunk(chunks: AsyncIterator[bytes]) -> bytes:
    """A client that vanishes without closing must not keep its files and its place for ever."""
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await anext(chunks, b"")
    except TimeoutError:
        raise AppError(
            Problem.UPLOAD_STALLED,
            f"Nothing arrived for {STALL_SECONDS} s. Send the request again.",
        ) from None


async def _read_body(
    request: Request, model: type[AudioForm], limit: ByteLimit, settings: Settings
) -> FormData:
    content_type = request.headers.get("content-type", "").lower()
    chunks = _counted(request, limit)
    if content_type.startswith("multipart/"):
        return await _read_multipart(request, chunks, settings)
    if not model.takes_bare_body or content_type.startswith(NOT_AUDIO):
        raise AppError(Problem.INVALID_REQUEST, f"The body is not a multipart form. {HOW_TO_SEND}")
    file = UploadFile(SpooledTemporaryFile(MEGABYTE), size=0)  # type: ignore[arg-type]  # noqa: SIM115
    try:
        async for chunk in chunks:
            await file.write(chunk)
        await file.seek(0)
    except BaseException:
        await file.close()
        raise
    if not file.size:
        await file.close()
        raise AppError(Problem.EMPTY_AUDIO, f"The request has no body. {HOW_TO_SEND}")
    return FormData([("audio", file)])


async def _read_multipart(
    request: Request, chunks: AsyncGenerator[bytes], settings: Settings
) -> FormData:
    try:
        return await FormParser(request.headers, chunks, settings).parse()
    except MultiPartException as error:
        if error.message.startswith("Too many files"):
            raise AppError(
                Problem.TOO_MANY_FILES,
                f"A request can have {settings.max_files} files (VOICEID_MAX_FILES). "
                "Send fewer at a time.",
            ) from None
        if error.message.startswith("Part exceeded"):
            raise AppError(
                Problem.UPLOAD_TOO_LARGE,
                f"A text field is larger than {_text_limit(settings).size} bytes. {HOW_TO_SEND}",
            ) from None
        raise AppError(Problem.MALFORMED_REQUEST, f"{error.message} {HOW_TO_SEND}") from None


def _require_files(model: type[AudioForm], count: int) -> None:
    if count == 0:
        raise AppError(Problem.INVALID_REQUEST, f"audio: no file was sent. {HOW_TO_SEND}")
    if not model.min_files <= count <= (model.max_files or count):
        raise AppError(
            Problem.INVALID_REQUEST,
            f"audio: the number of files must be {model.max_files}, not {count}.",
        )


async def _text_fields(
    parts: Iterable[tuple[str, str | UploadFile]], model: type[AudioForm]
) -> dict[str, object]:
    fields: dict[str, object] = {}
    among: list[str | bytes] = []
    size = 0
    for name, part in parts:
        if name == "audio":
            continue
        if name not in model.model_fields and name not in KNOWN_FIELDS:
            raise AppError(
                Problem.INVALID_REQUEST,
                f"There is no field {name[:40]!r}. "
                f"This call takes: audio, {', '.join(model.model_fields)}.",
            )
        if isinstance(part, UploadFile):
            size += part.size or 0
            ByteLimit(MAX_TEXT_FILE_BYTES, "for files other than `audio`").check(size)
            if part.filename and not part.size:  # a file picker left blank sends no name either
                raise AppError(
                    Problem.INVALID_REQUEST,
                    f"{name}: the file is empty. Send it whole, or not at all.",
                )
        value = part if isinstance(part, str) else await part.read()
        if value and name == "among":
            fields[name] = among
            among.append(value)
        elif value:  # forms send an empty string for a field that was left blank
            fields[name] = value
    return fields


def _validate[Form: AudioForm](model: type[Form], fields: dict[str, object]) -> Form:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise invalid(error.errors()) from None


def _label(file: UploadFile, number: int) -> str:
    return f"File {number} ({file.filename[:80]})" if file.filename else f"File {number}"
