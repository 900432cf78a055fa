"""The HTTP API, on a server or inside this process. Commands import it only when they run."""

import asyncio
import json
import re
import stat
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import httpx2

from app.cli.local import load_settings
from app.cli.output import note, printable
from app.errors import AppError, Problem

Result = TypeVar("Result")
Json = dict[str, Any]

ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
LINES_TYPE = "application/x-ndjson"
TIMEOUT = httpx2.Timeout(None, connect=10)  # a long recording takes as long as it takes
PATIENCE_SECONDS = 60  # with a 503, unless it is a rebuild, which is waited for to its end


def with_api[Result](
    url: str | None, key: str | None, work: Callable[[Api], Awaitable[Result]]
) -> Result:
    """Run `work` against the server at `url`, or with no `url` against the local data."""

    async def run() -> Result:
        async with _remote(url, key) if url else _in_process() as http:
            return await work(Api(http))

    return asyncio.run(run())


class Api:
    def __init__(self, http: httpx2.AsyncClient) -> None:
        self._http = http
        self._last_note = ""

    async def request(
        self,
        method: str,
        path: str,
        fields: Mapping[str, Any] | None = None,
        *,
        files: Sequence[tuple[str, Path]] = (),
        on_line: Callable[[str], None] | None = None,
    ) -> httpx2.Response:
        """Waits out a 503, and raises any other refusal. Fields that are None are not sent."""
        given = {name: value for name, value in (fields or {}).items() if value is not None}
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            reply = await self._send(method, path, given, files, on_line)
            if reply.is_success:
                return reply
            error = _refusal(reply)
            delay = reply.headers.get("retry-after", "")
            if error.problem is Problem.REBUILDING:
                deadline = time.monotonic() + PATIENCE_SECONDS
            if reply.status_code != 503 or not delay.isdecimal() or time.monotonic() > deadline:
                raise error
            self._explain_wait(error)
            await asyncio.sleep(int(delay))

    async def json(
        self, method: str, path: str, fields: Mapping[str, Any], audio: Sequence[Path] = ()
    ) -> Json:
        reply = await self.request(method, path, fields, files=[("audio", f) for f in audio])
        with suppress(ValueError):
            if isinstance(answer := reply.json(), dict):
                return answer
        raise _not_voiceid(reply)

    async def follow(
        self,
        path: str,
        fields: Mapping[str, Any],
        files: Sequence[tuple[str, Path]],
        on_progress: Callable[[float], None],
    ) -> str:
        """Post a long job, and return the text of its answer."""
        last: Json = {}

        def hear(line: str) -> None:
            nonlocal last
            with suppress(ValueError):  # a line that was cut off
                last = json.loads(line)
            if last.get("type") == "progress":
                on_progress(last["done"])

        reply = await self.request("POST", path, fields, files=files, on_line=hear)
        if last.get("type") == "error":
            raise _refusal(httpx2.Response(last["status"], json=last, request=reply.request))
        if last.get("type") != "result":
            raise _not_voiceid(reply)
        return str(last["text"])

    async def speakers(self, **filters: str | None) -> list[Json]:
        """Those of every page."""
        found: list[Json] = []
        cursor = None
        while True:
            page = await self.json("GET", "/speakers", filters | {"cursor": cursor})
            found += page["items"]
            if not (cursor := page["next_cursor"]):
                return found

    async def speaker_named(self, name: str, collection: str | None) -> Json | None:
        return next(iter(await self.speakers(name=name, collection=collection)), None)

    async def speaker_id(self, name_or_id: str, collection: str | None) -> str:
        """A name comes first, since it too can look like an id."""
        try:
            if speaker := await self.speaker_named(name_or_id, collection):
                return str(speaker["id"])
        except AppError as error:
            if error.problem is not Problem.FORBIDDEN:
                raise
            if not ID.fullmatch(name_or_id):
                raise AppError(error.problem, f"{error.detail} Or give the speaker's id.") from None
        if ID.fullmatch(name_or_id):
            return name_or_id
        raise AppError(
            Problem.SPEAKER_NOT_FOUND,
            f"Nobody is enrolled as {name_or_id}. `voiceid speakers list` shows who is.",
        )

    async def _send(
        self,
        method: str,
        path: str,
        fields: Json,
        files: Sequence[tuple[str, Path]],
        on_line: Callable[[str], None] | None,
    ) -> httpx2.Response:
        with ExitStack() as stack:
            parts = [
                (field, (printable(file.name), stack.enter_context(_open(file))))
                for field, file in files
            ]
            content: Json = {"data": fields, "files": parts} if parts else {"params": fields}
            try:
                headers = {"Accept": LINES_TYPE} if on_line else {}
                async with self._http.stream(method, path, headers=headers, **content) as reply:
                    if on_line and reply.headers.get("content-type") == LINES_TYPE:
                        async for line in reply.aiter_lines():
                            on_line(line)
                    else:
                        await reply.aread()
                return reply
            except UnicodeEncodeError:
                raise AppError(Problem.INVALID_REQUEST, "Names must be UTF-8 text.") from None
            except httpx2.RequestError as error:
                raise AppError(
                    Problem.SERVER_UNREACHABLE,
                    f"No answer from {_shown(self._http.base_url)}: "
                    f"{str(error).rstrip('.') or type(error).__name__}. "
                    "Check --url, and that the server is running.",
                ) from None

    def _explain_wait(self, error: AppError) -> None:
        line = f"{error.problem.title}. Waiting."
        if "total" in error.extensions:
            line = "Building voiceprints: {done} of {total}.".format_map(error.extensions)
        if line != self._last_note:
            note(line)
        self._last_note = line


@asynccontextmanager
async def _in_process() -> AsyncIterator[httpx2.AsyncClient]:
    settings = load_settings()
    from app.cli.transport import StreamingTransport
    from app.main import create_app
    from app.services.keys.access import COMMAND_LINE

    app = create_app(settings, trusted=COMMAND_LINE)
    http = httpx2.AsyncClient(transport=StreamingTransport(app), base_url="http://localhost")
    async with app.router.lifespan_context(app), http:
        yield http


def _remote(url: str, key: str | None) -> httpx2.AsyncClient:
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise AppError(Problem.INVALID_SETTING, "--key has characters that no API key has.")
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in {"http", "https"} or not address.host or (address.port or 0) >> 16:
        raise AppError(Problem.INVALID_SETTING, "--url must look like http://HOST:8000.")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    return httpx2.AsyncClient(base_url=address, headers=headers, timeout=TIMEOUT)


def _open(file: Path) -> BinaryIO:
    try:
        if stat.S_ISREG(file.stat().st_mode):  # a pipe could not be sent again after a 503
            return file.open("rb")
        cause: str | None = "Not a regular file"
    except OSError as error:
        cause = error.strerror
    raise AppError(Problem.UNREADABLE_AUDIO, f"{file} cannot be read: {cause}. Check the path.")


def _refusal(reply: httpx2.Response) -> AppError:
    try:
        document = reply.json()
        problem, detail = Problem[document["code"].upper()], document["detail"]
    except ValueError, KeyError, TypeError, AttributeError:
        return _not_voiceid(reply)
    if problem is Problem.KEY_REQUIRED:
        detail += " Here, give the key with --key or VOICEID_API_KEY."
    standard = {"type", "title", "status", "code", "detail"}
    return AppError(problem, detail, **{k: v for k, v in document.items() if k not in standard})


def _not_voiceid(reply: httpx2.Response) -> AppError:
    moved = f" It points to {reply.headers['location']}." if reply.has_redirect_location else ""
    return AppError(
        Problem.UPLOAD_TOO_LARGE if reply.status_code == 413 else Problem.SERVER_UNREACHABLE,
        f"{_shown(reply.url)} answered {reply.status_code} {reply.reason_phrase}, and not as "
        f"voiceid does.{moved} Check --url, and any proxy in between.",
    )


def _shown(url: httpx2.URL) -> httpx2.URL:
    return url.copy_with(userinfo=b"", query=None)
