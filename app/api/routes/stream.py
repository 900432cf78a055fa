"""Who is speaking now?"""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import BaseModel, PositiveInt, ValidationError

from app.api import problems
from app.api.context import backend_of
from app.api.forms import IdentifyForm
from app.audio.selection import Encoding
from app.errors import AppError, Problem
from app.services.keys.access import Caller, Role
from app.services.streams.session import Session
from voiceid.answers import Event, Ready

OPENING_SECONDS = 10
PIECE_BYTES = 16_000  # a long message is worked on in steps, so that other requests can pass
HOW_TO_OPEN = 'The first message is JSON text, such as {"encoding": "s16le", "sample_rate": 16000}.'
HOW_TO_GO_ON = 'Send audio as binary messages, or the text {"type": "end"}.'

router = APIRouter()


class Opening(IdentifyForm, extra="forbid"):
    encoding: Encoding = "s16le"
    sample_rate: PositiveInt
    key: str | None = None
    channel: Literal[0] | None = None  # a stream is mono, and has no end to count from
    ranges: None = None


class End(BaseModel):
    type: Literal["end"]


@router.websocket("/stream")
async def stream(socket: WebSocket) -> None:
    await socket.accept()
    with suppress(WebSocketDisconnect, TimeoutError):
        await Stream(socket).serve()


class Stream:
    """Reads the next message only once the last is dealt with, which holds a fast client back."""

    def __init__(self, socket: WebSocket) -> None:
        self._socket = socket
        self._backend = backend_of(socket)
        self._idle_seconds = self._backend.services.settings.stream_idle_seconds
        self._key: str | None = None

    async def serve(self) -> None:
        code = status.WS_1000_NORMAL_CLOSURE
        try:
            opening = await self._opening()
            self._key = opening.key
            session = await self._backend.queue.run(self._open, opening)
            with self._backend.streams.taken():
                await self._send([Ready(engine=session.engine_name)])
                await self._listen(session)
        except WebSocketDisconnect:
            raise
        except Exception as exception:
            event = problems.event(exception)
            code = _close_code(event["status"])
            await asyncio.wait_for(self._socket.send_json(event), self._idle_seconds)
        await asyncio.wait_for(self._socket.close(code), self._idle_seconds)

    async def _opening(self) -> Opening:
        message = await self._receive(_from_now(min(OPENING_SECONDS, self._idle_seconds)))
        if isinstance(message, bytes):
            raise AppError(Problem.INVALID_REQUEST, HOW_TO_OPEN)
        try:
            return Opening.model_validate_json(message)
        except ValidationError as error:
            fault = problems.invalid(error.errors())
            raise AppError(fault.problem, f"{fault.detail} {HOW_TO_OPEN}") from None

    def _admit(self) -> Caller:
        caller = self._backend.gate.admit(self._socket, self._key)
        caller.require_role(Role.IDENTIFY)
        return caller

    def _open(self, opening: Opening) -> Session:
        services = self._backend.services
        return Session(
            services.recognition,
            services.recognition.scope(self._admit(), **opening.scope_options()),
            services.intake.stream_limits,
            encoding=opening.encoding,
            sample_rate=opening.sample_rate,
            top_k=opening.top_k,
        )

    async def _listen(self, session: Session) -> None:
        deadline = _from_now(self._idle_seconds)
        while isinstance(message := await self._receive(deadline), bytes):
            for start in range(0, len(message), PIECE_BYTES):
                if session.feed(message[start : start + PIECE_BYTES]):
                    await self._step(session.advance)
                    deadline = _from_now(self._idle_seconds)
        try:
            End.model_validate_json(message)
        except ValidationError:
            raise AppError(Problem.INVALID_REQUEST, HOW_TO_GO_ON) from None
        await self._step(session.finish)

    async def _step(self, work: Callable[[], Iterable[Event]]) -> None:
        events: list[Event] = []

        def job() -> None:
            self._admit()  # the key may have been revoked since the last step
            events.extend(work())

        try:
            await self._backend.queue.resume(job)
        finally:  # what came before a failure is told too, however the audio was cut
            await self._send(events)

    async def _receive(self, deadline: float) -> str | bytes:
        try:
            async with asyncio.timeout_at(deadline):
                message = await self._socket.receive()
        except TimeoutError:
            raise AppError(
                Problem.STREAM_IDLE,
                "Too little arrived for too long (VOICEID_STREAM_IDLE_SECONDS). "
                "Keep sending audio, silence included, or open a new stream.",
            ) from None
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        text: str | None = message.get("text")
        return bytes(message["bytes"]) if text is None else text

    async def _send(self, events: Iterable[Event]) -> None:
        try:
            async with asyncio.timeout(self._idle_seconds):
                for event in events:
                    await self._socket.send_text(event.model_dump_json())
        except TimeoutError:  # the client has stopped reading
            raise WebSocketDisconnect from None


def _from_now(seconds: float) -> float:
    return asyncio.get_running_loop().time() + seconds


def _close_code(http_status: int) -> int:
    if http_status == 503:
        return status.WS_1013_TRY_AGAIN_LATER
    return status.WS_1008_POLICY_VIOLATION if http_status < 500 else status.WS_1011_INTERNAL_ERROR
