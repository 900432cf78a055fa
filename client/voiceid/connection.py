"""Requests to one server: its key, its refusals as errors, and the wait after a 503."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import httpx2
from pydantic import BaseModel
from socksio import SOCKSError

from voiceid.answers import TimelineProgress
from voiceid.errors import VoiceIdError

CONNECT_SECONDS = 10
LINES_TYPE = "application/x-ndjson"


class Connection:
    def __init__(
        self,
        url: str,
        key: str | None,
        *,
        timeout: float | None = None,
        retry_seconds: float = 60,
        on_retry: Callable[[VoiceIdError], object] | None = None,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        address = _address(url)
        self._shown_url = address.copy_with(userinfo=b"", query=None)
        self._retry_seconds = retry_seconds
        self._on_retry = on_retry
        self._new_pool = partial(
            httpx2.AsyncClient,
            base_url=address,
            headers=_authorization(key),
            timeout=httpx2.Timeout(timeout, connect=timeout or CONNECT_SECONDS),
            transport=transport,
        )
        try:
            self._pool = self._new_pool()
        except (ValueError, httpx2.InvalidURL) as error:
            detail = f"Check ALL_PROXY, HTTP_PROXY, HTTPS_PROXY and NO_PROXY: {error}."
            raise VoiceIdError("invalid_setting", 422, detail) from error
        self._loop: asyncio.AbstractEventLoop | None = None

    @property
    def http(self) -> httpx2.AsyncClient:
        """Sockets belong to one event loop, so another loop, as after a fork, gets its own."""
        loop = asyncio.get_running_loop()
        if self._loop not in {None, loop} and not self._pool.is_closed:
            self._pool = self._new_pool()
        self._loop = loop
        return self._pool

    async def request(self, method: str, path: str, **content: Any) -> httpx2.Response:
        async def attempt() -> httpx2.Response:
            reply = await self.http.request(method, path, **content)
            if not reply.is_success:
                raise self.refusal(reply)
            return reply

        return await self.retrying(attempt)

    async def fetch[T: BaseModel](
        self, answer: type[T], method: str, path: str, **content: Any
    ) -> T:
        reply = await self.request(method, path, **content)
        return self.parse(answer, reply.content)

    async def follow(
        self, path: str, on_progress: Callable[[TimelineProgress], object] | None, **content: Any
    ) -> str:
        """Post a long job, and return the text of its result."""

        async def attempt() -> str:
            headers = {"Accept": LINES_TYPE}
            async with self.http.stream("POST", path, headers=headers, **content) as reply:
                if reply.headers.get("content-type") != LINES_TYPE:
                    await reply.aread()
                    raise self.refusal(reply)
                async for line in reply.aiter_lines():
                    message = self.message(line)
                    if message["type"] == "result":
                        return str(message["text"])
                    if message["type"] == "progress" and on_progress:
                        on_progress(TimelineProgress.model_validate(message))
            raise self.unreachable("the answer was cut off")

        return await self.retrying(attempt)

    async def retrying[T](self, attempt: Callable[[], Awaitable[T]]) -> T:
        """A rebuild is waited out, and any other 503 or a rate limit for `retry_seconds`."""
        deadline = None
        while True:
            try:
                with self._explaining():
                    return await attempt()
            except VoiceIdError as error:
                delay = error.problem.get("retry_after")
                if deadline is None or error.code == "rebuilding":
                    deadline = time.monotonic() + self._retry_seconds
                is_passing = error.status == 503 or error.code == "rate_limited"
                if not is_passing or delay is None or time.monotonic() + delay >= deadline:
                    raise
                if self._on_retry:
                    self._on_retry(error)
                await asyncio.sleep(delay)

    def parse[T: BaseModel](self, answer: type[T], text: str | bytes) -> T:
        try:
            return answer.model_validate_json(text, extra="allow")  # a newer server may add fields
        except ValueError as error:
            raise self._not_voiceid("answered") from error

    def message(self, text: str) -> dict[str, Any]:
        """One of several JSON messages in an answer. An error among them is raised."""
        with suppress(ValueError, LookupError, TypeError):
            message: dict[str, Any] = json.loads(text)
            if message["type"] != "error":
                return message
            if message["status"] == 503:
                message.setdefault("retry_after", 1)
            raise VoiceIdError(**message)
        raise self._not_voiceid("answered")

    def refusal(self, reply: httpx2.Response) -> VoiceIdError:
        status, delay = reply.status_code, reply.headers.get("retry-after", "")
        try:
            error = VoiceIdError(**reply.json() | {"status": status})
        except ValueError, TypeError, httpx2.ResponseNotRead:
            moved = f" to {reply.headers['location']}" if reply.has_redirect_location else ""
            error = self._not_voiceid(f"answered {status} {reply.reason_phrase}{moved}", status)
        if delay.isdecimal():
            error.problem["retry_after"] = int(delay)
        return error

    def unreachable(self, cause: str) -> VoiceIdError:
        return VoiceIdError(
            "server_unreachable",
            502,
            f"No answer from {self._shown_url}: {cause.rstrip('.')}. "
            "Check the URL, and that the server is running.",
        )

    def _not_voiceid(self, what: str, status: int = 502) -> VoiceIdError:
        """A proxy's 413 and 503 mean what ours do. Its other statuses would mislead."""
        return VoiceIdError(
            "upload_too_large" if status == 413 else "server_unreachable",
            status if status in {413, 503} else 502,
            f"{self._shown_url} {what}, but not as voiceid does. "
            "Check the URL, and any proxy in between.",
        )

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except UnicodeEncodeError as error:
            raise VoiceIdError("invalid_request", 422, "Names must be UTF-8 text.") from error
        except (httpx2.RequestError, SOCKSError) as error:
            raise self.unreachable(str(error) or type(error).__name__) from error


def _address(url: str) -> httpx2.URL:
    with suppress(httpx2.InvalidURL):
        address = httpx2.URL(url)
        if address.scheme in {"http", "https"} and address.host and (address.port or 0) < 2**16:
            return address
    raise VoiceIdError("invalid_setting", 422, "The URL must look like http://HOST:8000.")


def _authorization(key: str | None) -> dict[str, str]:
    key = (key or "").strip()
    if not (key.isascii() and key.isprintable()):
        raise VoiceIdError("invalid_setting", 422, "The key has characters that no API key has.")
    return {"Authorization": f"Bearer {key}"} if key else {}
