"""Who spoke when?"""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from typing import Annotated, Any, Literal, Self

from anyio import CancelScope
from fastapi import APIRouter, Depends, Response
from fastapi.responses import StreamingResponse
from pydantic import Field, NonNegativeInt, WithJsonSchema, field_validator, model_validator
from starlette.requests import ClientDisconnect

from app.api import problems
from app.api.bodies import ByteLimit, Received, receive_audio
from app.api.context import Call, IdentifyCall, backend_of
from app.api.forms import SearchForm
from app.api.openapi import FILE, audio_call
from app.audio.selection import Selection, parse_ranges
from app.diarization.clustering import MAX_VOICES
from app.diarization.progress import Progress, Resumable, advance
from app.errors import Problem
from app.services.recordings.service import Document
from app.settings import MEGABYTE
from voiceid.answers import Timeline

PROGRESS_TYPE = "application/x-ndjson"
TURN_SECONDS = 0.05  # or a short recording would wait in a busy queue once for every step
MAX_TRANSCRIPT_BYTES = 15 * MEGABYTE

router = APIRouter(tags=["Recognition"])


class TimelineForm(SearchForm):
    channel: Annotated[
        NonNegativeInt | Literal["each"] | None,
        WithJsonSchema({"type": "string", "pattern": r"^(\d*|each)$"}),
    ] = Field(None, description="Use only this channel, counted from 0, or `each` one apart.")  # type: ignore[assignment]
    voices: int | None = Field(
        None, ge=1, le=MAX_VOICES, description="How many people speak, if you know."
    )
    format: Literal["json", "rttm"] = Field("json", description="Of the answer.")
    transcript: Annotated[bytes | None, WithJsonSchema(FILE)] = Field(
        None,
        max_length=MAX_TRANSCRIPT_BYTES,
        description="Whisper's JSON, SRT or WebVTT. The answer is then this file, with names.",
    )

    @field_validator("channel", mode="wrap")
    @classmethod
    def _number_or_each(cls, value: object, read: Callable[[object], object]) -> object:
        """Left alone, the refusal would name only one of the two."""
        try:
            return read(value)
        except ValueError:
            raise ValueError("must be a number, counted from 0, or `each`") from None

    @model_validator(mode="after")
    def _one_format(self) -> Self:
        if self.transcript and self.format == "rttm":
            raise ValueError("a `transcript` comes back in its own format, so leave out `format`")
        return self

    def selection(self) -> Selection:
        channel = None if self.channel == "each" else self.channel
        return Selection(channel, parse_ranges(self.ranges or ""), self.encoding, self.sample_rate)


def _document(call: Call, received: Received[TimelineForm]) -> Resumable[Document]:
    form, (upload,) = received.form, received.uploads
    scope = call.services.recognition.scope(call.caller, **form.scope_options())
    options = form.model_dump(include={"voices", "format", "transcript"})
    each = form.channel == "each"
    return (yield from call.services.timeline.document(scope, upload, each_channel=each, **options))


async def _job(call: IdentifyCall) -> AsyncIterator[Resumable[Document]]:
    """A dependency, so that the upload lasts until a streamed answer has been sent."""
    size = call.services.settings.max_timeline_upload_bytes
    limit = ByteLimit(size, "VOICEID_MAX_TIMELINE_UPLOAD_BYTES")
    with backend_of(call.request).timelines.taken():
        async with receive_audio(call, TimelineForm, limit) as received:
            with closing(_document(call, received)) as steps:
                yield steps


def _description() -> dict[str, Any]:
    refusals = (
        Problem.NAME_TOO_LONG,
        Problem.COLLECTION_NOT_FOUND,
        Problem.REBUILDING,
        Problem.INVALID_TRANSCRIPT,
    )
    described = audio_call(TimelineForm, *refusals)
    texts = ("text/plain", "text/vtt", "application/x-subrip", PROGRESS_TYPE)
    described["responses"][200] = {"content": {media_type: {} for media_type in texts}}
    return described


@router.post("/timeline", response_model=Timeline, **_description())
async def timeline(
    call: IdentifyCall, steps: Annotated[Resumable[Document], Depends(_job)]
) -> Response:
    """Say who spoke when. Voices that are not enrolled are `unknown-1`, `unknown-2` and so on.

    With `Accept: application/x-ndjson`, lines of progress come first, and then the answer.
    """
    if PROGRESS_TYPE in call.request.headers.get("accept", ""):
        state = await call.queue.run(advance, steps)
        lines = (json.dumps(event) + "\n" async for event in _events(call, steps, state))
        return StreamingResponse(lines, 200, {"X-Accel-Buffering": "no"}, PROGRESS_TYPE)
    state = await call.queue.run(advance, steps, TURN_SECONDS)
    while isinstance(state, Progress):
        state = await _next(call, steps, TURN_SECONDS)
    return Response(state.text, media_type=state.media_type)


async def _events(
    call: Call, steps: Resumable[Document], state: Progress | Document
) -> AsyncIterator[dict[str, Any]]:
    try:
        while isinstance(state, Progress):
            yield {"type": "progress", **state._asdict()}
            state = await _next(call, steps)
    except Exception as exception:
        yield problems.event(exception)
    else:
        yield {"type": "result", "media_type": state.media_type, "text": state.text}


async def _next(call: Call, steps: Resumable[Document], seconds: float = 0) -> Progress | Document:
    if await call.request.is_disconnected():
        raise ClientDisconnect
    with CancelScope(shield=True):  # the files must outlast the step that reads them
        state = await call.queue.resume(advance, steps, seconds)
    return state  # noqa: RET504
