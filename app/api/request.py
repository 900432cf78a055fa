"""A request whose body is bounded in size and in time, however it is sent."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import ExitStack, aclosing
from dataclasses import dataclass
from math import inf
from tempfile import SpooledTemporaryFile
from typing import Any

from python_multipart.multipart import parse_options_header
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from app.api.fields import check_fields, invalid_field, parse_json_fields
from app.api.forms import MAX_AMONG
from app.errors import AppError, Problem
from app.settings import MEGABYTE, Settings

HOW_TO_SEND = "Send a file in the multipart field `audio`, as in `curl -F audio=@speech.wav`."
FILE_FIELDS = (b"audio", b"transcript")
NOT_AUDIO = ("application/json", "text/")
STALL_SECONDS = 60
MIN_BYTES_PER_SECOND = 500  # less than a live microphone sends in any codec


@dataclass
class ByteLimit:
    size: int
    name: str
    used: int = 0

    def count(self, size: int) -> None:
        self.check(self.used + size)
        self.used += size

    def check(self, size: int) -> None:
        if size > self.size:
            raise AppError(
                Problem.UPLOAD_TOO_LARGE,
                f"The request is larger than {self.size} bytes ({self.name}). "
                "Send less, or in a compressed format.",
            )


def text_limit(settings: Settings) -> ByteLimit:
    # Escapes and white space can make JSON several times the size of what it holds.
    size = MEGABYTE + 8 * settings.max_metadata_bytes
    return ByteLimit(size, "for text, by VOICEID_MAX_METADATA_BYTES")


class BoundedRequest(Request):
    """FastAPI reads the body through `form` and `json`, and validates it against `model`."""

    def __init__(self, request: Request, model: Any, limit: ByteLimit) -> None:
        super().__init__(request.scope, request.receive)
        self._model = model
        self._limit = limit

    async def stream(self) -> AsyncGenerator[bytes]:
        """Each byte buys a little time, so that a trickle cannot keep a request open for ever."""
        self._limit.check(int(self.headers.get("content-length", 0)))
        now = asyncio.get_running_loop().time
        deadline = now() + STALL_SECONDS
        async with aclosing(super().stream()) as chunks:
            while True:
                try:
                    async with asyncio.timeout_at(deadline):
                        chunk = await anext(chunks, b"")
                except TimeoutError:
                    raise AppError(
                        Problem.UPLOAD_STALLED,
                        f"The upload paused for {STALL_SECONDS} s, or fell below "
                        f"{MIN_BYTES_PER_SECOND} bytes a second. Send the request again.",
                    ) from None
                if not chunk:
                    return
                self._limit.count(len(chunk))
                deadline = min(deadline + len(chunk) / MIN_BYTES_PER_SECOND, now() + STALL_SECONDS)
                yield chunk

    async def json(self) -> Any:
        return parse_json_fields(await self.body(), self._model.model_fields)

    async def form(self, **_limits: object) -> FormData:  # type: ignore[override]
        """The fields of the query and of the body together. Only `audio` stays a file."""
        content_type = self.headers.get("content-type", "").lower()
        files: ExitStack = self.state.cleanup
        if content_type.startswith("multipart/"):
            parts = await _BoundedParser(self).parts(files)
        elif self._model.takes_bare_body and not content_type.startswith(NOT_AUDIO):
            parts = [("audio", await self._body_as_file(files))]
        else:
            raise invalid_field("audio", f"the body is not a multipart form. {HOW_TO_SEND}")
        fields = [(name, await _value(name, part)) for name, part in parts]
        if not any(name == "audio" and value for name, value in fields):
            raise invalid_field("audio", f"no file was sent. {HOW_TO_SEND}")
        fields += self.query_params.multi_items()
        check_fields(fields, self._model.model_fields)
        return FormData([(name, value) for name, value in fields if value])

    async def _body_as_file(self, files: ExitStack) -> UploadFile:
        file = UploadFile(files.enter_context(SpooledTemporaryFile(MEGABYTE)), size=0)  # type: ignore[arg-type]  # noqa: SIM115
        async for chunk in self.stream():
            await file.write(chunk)
        if not file.size:
            raise AppError(Problem.EMPTY_AUDIO, f"The request has no body. {HOW_TO_SEND}")
        await file.seek(0)
        return file


async def _value(name: str, part: str | UploadFile) -> Any:
    if isinstance(part, str) or (name == "audio" and (part.size or part.filename)):
        return part
    if part.filename and not part.size:  # a file picker left blank sends no name either
        raise invalid_field(name, "the file is empty. Send it whole, or not at all.")
    return await part.read()


class _BoundedParser(MultiPartParser):
    """Starlette's, which by itself bounds each part but not their sum, and accepts half a form."""

    def __init__(self, request: Request) -> None:
        self._settings: Settings = request.app.state.services.settings
        self._text = text_limit(self._settings)
        self._other_files = ByteLimit(16 * MEGABYTE, "for files other than `audio`")
        self._ended = False
        limits = {"max_files": inf, "max_fields": 2 * MAX_AMONG, "max_part_size": self._text.size}
        super().__init__(request.headers, request.stream(), **limits)  # type: ignore[arg-type]

    async def parts(self, files: ExitStack) -> list[tuple[str, str | UploadFile]]:
        try:
            await self.parse()
            for file in self._files_to_close_on_error:
                files.enter_context(file)
            if not self._ended:
                raise MultiPartException("The form ends before its closing boundary.")
        except MultiPartException as error:
            raise AppError(Problem.MALFORMED_REQUEST, f"{error.message} {HOW_TO_SEND}") from None
        return self.items

    def on_headers_finished(self) -> None:
        part = self._current_part
        _, options = parse_options_header(part.content_disposition)
        if options.get(b"name") in FILE_FIELDS and b"filename" not in options:
            # A file needs no name, but Starlette would decode one without it as text.
            part.content_disposition = b'form-data; name=%s; filename=""' % options[b"name"]
        super().on_headers_finished()
        if self._current_files > self._settings.max_files:
            raise AppError(
                Problem.TOO_MANY_FILES,
                f"A request can have {self._settings.max_files} files (VOICEID_MAX_FILES). "
                "Send fewer at a time.",
            )

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        part = self._current_part
        if part.field_name != "audio":
            (self._other_files if part.file else self._text).count(end - start)
        super().on_part_data(data, start, end)

    def on_end(self) -> None:
        self._ended = True
