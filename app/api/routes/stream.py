"""Who is speaking now? The wire format of `WS /stream`."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import BaseModel, PositiveInt, ValidationError

from app.api import problems
from app.api.fields import check_fields, parse_json_fields
from app.api.forms import IdentifyOptions
from app.audio.selection import Encoding
from app.errors import AppError, Problem
from app.services.keys.access import Caller
from app.services.streams.service import StreamOptions
from voiceid.answers import Event

CLOSING_SECONDS = 10
HOW_TO_OPEN = 'The first message is JSON text, such as {"encoding": "s16le", "sample_rate": 16000}.'
HOW_TO_GO_ON = 'Send audio as binary messages, or the text {"type": "end"}.'

router = APIRouter()


class Opening(IdentifyOptions):
    encoding: Encoding = "s16le"
    sample_rate: PositiveInt
    key: str | None = None
    claim: str | None = None
    watchlist: str | None = None


class End(BaseModel, extra="forbid"):
    type: Literal["end"]


@router.websocket("/stream")
async def stream(socket: WebSocket) -> None:
    await socket.accept()
    error = None
    try:
        await socket.app.state.services.streams.serve(WebSocketTransport(socket))
    except WebSocketDisconnect:
        return
    except Exception as exception:
        error = problems.event(exception)
    with suppress(WebSocketDisconnect, TimeoutError):
        async with asyncio.timeout(CLOSING_SECONDS):
            if error:
                await socket.send_json(error)
            await socket.close(close_code(error["status"]) if error else 1000)


@dataclass
class WebSocketTransport:
    socket: WebSocket
    key: str | None = None

    async def open(self) -> StreamOptions:
        try:
            check_fields(self.socket.query_params.multi_items(), {}, " in its query")
            if isinstance(message := await self._next_message(), bytes):
                raise AppError(Problem.INVALID_REQUEST, "Audio came before the options.")
            opening = Opening.model_validate(parse_json_fields(message, Opening.model_fields))
        except (AppError, ValidationError) as fault:
            error = fault if isinstance(fault, AppError) else problems.invalid(fault.errors())
            error.detail += f" {HOW_TO_OPEN}"
            raise error from None
        self.key = opening.key
        return StreamOptions(**opening.model_dump(exclude={"key"}))

    def authenticate(self) -> Caller:
        caller: Caller = self.socket.app.state.authenticator.authenticate(self.socket, self.key)
        return caller

    async def receive(self) -> bytes | None:
        if isinstance(message := await self._next_message(), bytes):
            return message
        try:
            End.model_validate_json(message)
        except ValidationError:
            raise AppError(Problem.INVALID_REQUEST, HOW_TO_GO_ON) from None
        return None

    async def send(self, event: Event) -> None:
        await self.socket.send_text(event.model_dump_json())

    async def _next_message(self) -> str | bytes:
        message = await self.socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        text: str | None = message.get("text")
        return bytes(message["bytes"]) if text is None else text


def close_code(http_status: int) -> int:
    if http_status in {429, 503}:
        return status.WS_1013_TRY_AGAIN_LATER
    return status.WS_1008_POLICY_VIOLATION if http_status < 500 else status.WS_1011_INTERNAL_ERROR
