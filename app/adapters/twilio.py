"""The wire format of Twilio Media Streams, for `WS /twilio`."""

import hmac
import logging
from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import Base64Bytes, BaseModel, Field, ValidationError

from app.api import problems
from app.api.forms import MatchOptions
from app.api.routes.stream import close_code
from app.errors import AppError, Problem
from app.services.keys.access import Caller
from app.services.streams.service import StreamOptions
from app.services.validation import DEFAULT_COLLECTION
from app.settings import Settings
from voiceid.answers import Event

SAMPLE_RATE = 8000
BATCH_BYTES = SAMPLE_RATE // 10  # five of its messages: decoding each alone costs more
MAX_MESSAGES_BEFORE_START = 5

log = logging.getLogger(__name__)
router = APIRouter()


class Parameters(MatchOptions):
    key: str | None = None
    collection: str = DEFAULT_COLLECTION
    claim: str | None = None
    watchlist: str | None = None


class MediaFormat(BaseModel):
    encoding: Literal["audio/x-mulaw"] = "audio/x-mulaw"
    sample_rate: Literal[8000] = Field(8000, alias="sampleRate")
    channels: Literal[1] = 1


class Start(BaseModel):
    call_sid: Annotated[str, Field(alias="callSid", pattern=r"^[\w-]{1,64}$")]
    media_format: MediaFormat = Field(MediaFormat(), alias="mediaFormat")
    parameters: dict[str, str] = Field({}, alias="customParameters")


class Media(BaseModel):
    track: str = "inbound"
    payload: Base64Bytes


class Message(BaseModel):
    event: str
    start: Start | None = None
    media: Media | None = None


@router.websocket("/twilio")
@router.websocket("/twilio/")
async def twilio(socket: WebSocket) -> None:
    services = socket.app.state.services
    if not _is_signed(socket, services.settings):
        log.warning("call refused: wrong signature. Check the token and VOICEID_PUBLIC_URL.")
        await socket.close(status.WS_1008_POLICY_VIOLATION)
        return
    await socket.accept()
    code = status.WS_1000_NORMAL_CLOSURE
    try:
        await services.streams.serve(TwilioTransport(socket))
    except WebSocketDisconnect:
        return
    except Exception as exception:
        error = problems.explain(exception)
        if error.problem is not Problem.NO_SPEECH:  # a caller may well say nothing
            fields = {"code": error.problem.code, "field": error.extensions.get("field")}
            log.warning("call ended early", extra={"fields": fields})  # Twilio shows nobody
            code = close_code(error.problem.status)
    with suppress(WebSocketDisconnect, RuntimeError):  # the caller has hung up
        await socket.close(code)


def _is_signed(socket: WebSocket, settings: Settings) -> bool:
    """Twilio signs the address as the TwiML gives it, and may add a slash or the port."""
    if not settings.twilio_auth_token:
        return True
    token = settings.twilio_auth_token.get_secret_value().strip().encode()
    address = (settings.public_url or socket.headers.get("host", "")).split("://")[-1]
    host, slash, prefix = address.rstrip("/").partition("/")
    sent = socket.headers.get("x-twilio-signature", "").encode()
    urls = (
        f"{scheme}://{host.removesuffix(':443')}{port}{slash}{prefix}/twilio{end}"
        for scheme in ("wss", "https", "ws")
        for port in ("", ":443")
        for end in ("", "/")
    )
    return any(
        hmac.compare_digest(b64encode(hmac.digest(token, url.encode(), "sha1")), sent)
        for url in urls
    )


@dataclass
class TwilioTransport:
    socket: WebSocket
    key: str | None = None
    has_ended: bool = False

    async def open(self) -> StreamOptions:
        for _ in range(MAX_MESSAGES_BEFORE_START):
            if start := (await self._next_message()).start:
                break
        else:
            raise AppError(Problem.INVALID_REQUEST, "The stream has no `start` message.")
        try:
            given = Parameters.model_validate({k: v for k, v in start.parameters.items() if v})
        except ValidationError as fault:
            raise problems.invalid(fault.errors()) from None
        self.key = given.key
        options = given.model_dump(exclude={"key"})
        return StreamOptions("mulaw", SAMPLE_RATE, call_id=start.call_sid, **options)

    def authenticate(self) -> Caller:
        caller: Caller = self.socket.app.state.authenticator.authenticate(self.socket, self.key)
        return caller

    async def receive(self) -> bytes | None:
        """Only the caller's track. Hanging up ends a call as `stop` does."""
        audio = b""
        while len(audio) < BATCH_BYTES and not self.has_ended:
            try:
                message = await self._next_message()
            except WebSocketDisconnect:
                message = Message(event="stop")
            self.has_ended = message.event == "stop"
            if message.media and message.media.track.startswith("inbound"):
                audio += message.media.payload
        return audio or None

    async def send(self, event: Event) -> None:
        """Twilio takes no results. They are read with `GET /calls/{id}`."""

    async def _next_message(self) -> Message:
        message = await self.socket.receive()
        if message["type"] == "websocket.disconnect":
            raise WebSocketDisconnect
        try:
            return Message.model_validate_json(message.get("text") or "")
        except ValidationError as fault:
            raise problems.invalid(fault.errors()) from None
