"""Who spoke when?"""

import json
from collections.abc import AsyncIterator
from contextlib import closing
from typing import Annotated, Any

from fastapi import APIRouter, File, Request, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from starlette.types import Message

from app.api import problems
from app.api.context import IdentifyContext
from app.api.forms import TimelineForm, TimelineTextForm
from app.api.openapi import BARE_BODY, SEARCH_PROBLEMS, refusals
from app.api.request import ByteLimit
from app.api.routing import Route
from app.diarization.progress import Progress, Resumable, advance
from app.errors import Problem
from app.services.recordings.timelines import Document
from app.services.work import WorkQueue
from app.settings import MEGABYTE, Settings
from voiceid.answers import Timeline, TimelineProgress

PROGRESS_TYPE = "application/x-ndjson"
TIME_SLICE_SECONDS = 0.05  # or a short recording would wait in a busy queue once for every step
TEXT_TYPES = ("text/plain", "text/vtt", "application/x-subrip", PROGRESS_TYPE)
TEXTS = {200: {"content": {kind: {"schema": {"type": "string"}} for kind in TEXT_TYPES}}}
REFUSALS = refusals(*SEARCH_PROBLEMS, Problem.INVALID_TRANSCRIPT)


class TimelineRoute(Route):
    def upload_limit(self, settings: Settings) -> ByteLimit:
        return ByteLimit(settings.max_timeline_upload_bytes, "VOICEID_MAX_TIMELINE_UPLOAD_BYTES")

    async def admit(self, request: Request) -> Request:
        """A timeline takes its slot once it needs the disk or the processor: a trickle has none."""
        open_timelines = request.app.state.services.open_timelines
        received, has_slot = 0, False

        async def receive() -> Message:
            nonlocal received, has_slot
            message = await request.receive()
            received += len(message.get("body", b""))
            if not has_slot and (received > MEGABYTE or not message.get("more_body")):
                request.state.cleanup.enter_context(open_timelines.slot())
                has_slot = True
            return message

        return await super().admit(Request(request.scope, receive))


router = APIRouter(tags=["Recognition"], route_class=TimelineRoute)


@router.post(
    "/timeline",
    response_model=Timeline,
    responses=REFUSALS | TEXTS,
    openapi_extra=BARE_BODY,
)
async def timeline(context: IdentifyContext, form: Annotated[TimelineForm, File()]) -> Response:
    """Say who spoke when. Voices that are not enrolled are `unknown-1`, `unknown-2` and so on.

    With `Accept: application/x-ndjson`, lines of progress come first, and then the answer.
    The fields of `/timeline/text` work here too.
    """
    return await _answer(context, form)


@router.post(
    "/timeline/text",
    response_class=PlainTextResponse,
    responses=REFUSALS | TEXTS,
    openapi_extra=BARE_BODY,
)
async def timeline_text(
    context: IdentifyContext, form: Annotated[TimelineTextForm, File()]
) -> Response:
    """The same call, for an answer that is read as text: RTTM, or a transcript with names."""
    return await _answer(context, form)


async def _answer(context: IdentifyContext, form: TimelineTextForm) -> Response:
    steps = context.services.timeline.document(context.caller, *form.uploads(), **form.options())
    context.request.state.cleanup.enter_context(closing(steps))
    queue = context.services.search_queue
    if PROGRESS_TYPE in context.request.headers.get("accept", ""):
        state = await context.search(advance, steps)  # an early refusal still gets its status
        lines = (json.dumps(event) + "\n" async for event in _events(queue, steps, state))
        return StreamingResponse(lines, 200, {"X-Accel-Buffering": "no"}, PROGRESS_TYPE)
    state = await context.search(advance, steps, TIME_SLICE_SECONDS)
    while isinstance(state, Progress):
        state = await context.while_connected(queue.resume(advance, steps, TIME_SLICE_SECONDS))
    return Response(state.text, media_type=state.media_type)


async def _events(
    queue: WorkQueue, steps: Resumable[Document], state: Progress | Document
) -> AsyncIterator[dict[str, Any]]:
    try:
        while isinstance(state, Progress):
            yield TimelineProgress(**state._asdict()).model_dump()
            state = await queue.resume(advance, steps)
    except Exception as exception:
        yield problems.event(exception)
    else:
        yield {"type": "result", "media_type": state.media_type, "text": state.text}
