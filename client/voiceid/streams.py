"""A live stream: audio goes up a WebSocket while events come down."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from contextlib import suppress
from typing import Any

import anyio
from httpx2.websockets import AsyncWebSocketSession, HTTPXWSException, WebSocketUpgradeError
from wsproto.utilities import LocalProtocolError

from voiceid.answers import CallVerdict, Event, Ready, SpeakerVerdict, SpeechEnd, SpeechStart
from voiceid.connection import Connection
from voiceid.errors import VoiceIdError
from voiceid.samples import Samples, as_s16le

EVENTS: dict[str, type[Event]] = {
    "ready": Ready,
    "speech_start": SpeechStart,
    "speaker": SpeakerVerdict,
    "speech_end": SpeechEnd,
    "verdict": CallVerdict,
    "final": SpeakerVerdict,
}
MAX_SENT_BYTES = 2**16
MAX_EVENT_BYTES = 2**22
PONG_SECONDS = 120  # the answer to a ping waits behind all the audio that was sent before it


class Stream:
    def __init__(
        self,
        connection: Connection,
        chunks: Iterable[Samples] | AsyncIterable[Samples],
        opening: dict[str, Any],
    ) -> None:
        self._connection = connection
        self._chunks = chunks if isinstance(chunks, AsyncIterable) else _in_a_thread(chunks)
        self._opening = opening
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._began = False

    async def events(self) -> AsyncGenerator[Event]:
        # The socket has a task of its own, since a task group must not be left open at a yield.
        session = asyncio.create_task(self._connection.retrying(self._attempt))
        session.add_done_callback(lambda _: self._events.put_nowait(None))
        try:
            while event := await self._events.get():
                yield event
            await session
        finally:
            session.cancel()
            await asyncio.gather(session, return_exceptions=True)

    async def _attempt(self) -> None:
        try:
            async with self._connection.http.websocket(
                "/stream",
                max_message_size_bytes=MAX_EVENT_BYTES,
                keepalive_ping_timeout_seconds=PONG_SECONDS,
            ) as socket:
                await self._exchange(socket)
        except* Exception as failures:
            error = _first(failures)
        else:
            return
        if isinstance(error, WebSocketUpgradeError):
            raise self._connection.refusal(error.response)
        if isinstance(error, HTTPXWSException):
            raise self._connection.unreachable("the stream was cut off") from error
        if isinstance(error, VoiceIdError) and self._began:
            error.problem.pop("retry_after", None)  # the audio that was sent cannot be sent again
        raise error

    async def _exchange(self, socket: AsyncWebSocketSession) -> None:
        with suppress(HTTPXWSException, LocalProtocolError):  # the reason is waiting to be read
            await socket.send_text(json.dumps(self._opening))
        async with asyncio.TaskGroup() as tasks:
            await self._receive_until("ready", socket)
            self._began = True
            sending = tasks.create_task(self._send(socket))
            await self._receive_until("final", socket)
            sending.cancel()

    async def _receive_until(self, last: str, socket: AsyncWebSocketSession) -> None:
        kind = None
        while kind != last:
            text = await socket.receive_text()
            kind = self._connection.message(text)["type"]
            if kind in EVENTS:  # a newer server may have more
                self._events.put_nowait(self._connection.parse(EVENTS[kind], text))

    async def _send(self, socket: AsyncWebSocketSession) -> None:
        with suppress(HTTPXWSException, LocalProtocolError):
            async for chunk in self._chunks:
                data = self._encode(chunk)
                for start in range(0, len(data), MAX_SENT_BYTES):
                    await socket.send_bytes(data[start : start + MAX_SENT_BYTES])
            await socket.send_json({"type": "end"})

    def _encode(self, chunk: Samples) -> bytes:
        if isinstance(chunk, int | float):
            raise TypeError("A stream takes an iterable of chunks. Put a single one in a list.")
        with suppress(TypeError):
            if memoryview(chunk).format == "B" and not hasattr(chunk, "dtype"):  # type: ignore[arg-type]
                return bytes(chunk)  # type: ignore[arg-type]
        if self._opening.get("encoding", "s16le") != "s16le":
            raise TypeError("`encoding` is for chunks of bytes. Leave it out for arrays.")
        return as_s16le(chunk)


async def _in_a_thread[T](chunks: Iterable[T]) -> AsyncIterator[T]:
    """A microphone blocks. Unlike asyncio's threads, anyio's do not hold up the program's exit."""
    iterator, own_thread = iter(chunks), anyio.CapacityLimiter(1)
    while True:
        chunk = await anyio.to_thread.run_sync(
            next, iterator, None, abandon_on_cancel=True, limiter=own_thread
        )
        if chunk is None:
            return
        yield chunk


def _first(error: BaseException) -> BaseException:
    return _first(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
