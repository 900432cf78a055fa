"""The archive of recordings."""

from typing import Annotated, Literal

from fastapi import APIRouter, File, Query, Response
from fastapi.responses import StreamingResponse

from app.api.context import AdminContext, EnrollContext
from app.api.forms import Cursor, Limit, RecordingForm, Unlinking
from app.api.openapi import (
    AUDIO_PROBLEMS,
    BARE_BODY,
    BODY_PROBLEMS,
    COLLECTION_PROBLEMS,
    WRITE_PROBLEMS,
    binary,
    refusals,
)
from app.api.routes.timeline import TEXTS, TimelineRoute
from app.api.routing import Route
from app.errors import Problem
from app.services.validation import DEFAULT_COLLECTION
from voiceid.answers import Recording, RecordingPage

router = APIRouter(prefix="/recordings", tags=["Recordings"], route_class=Route)

FINDING = Problem.RECORDING_NOT_FOUND
ADDING = (Problem.INVALID_TRANSCRIPT, Problem.METADATA_TOO_LARGE, Problem.COLLECTION_NAME_TAKEN)


async def add_recording(
    context: EnrollContext, form: Annotated[RecordingForm, File()], response: Response
) -> Recording:
    """Store a recording, to be worked on in the background. Its voices are linked to others."""
    add = context.services.recordings.add
    recording = await context.write(add, context.caller, *form.uploads(), **form.options())
    response.headers["Location"] = f"/recordings/{recording.id}"
    return recording


router.add_api_route(
    "",
    add_recording,
    methods=["POST"],
    status_code=202,
    responses=refusals(*AUDIO_PROBLEMS, *COLLECTION_PROBLEMS, *ADDING),
    openapi_extra=BARE_BODY,
    route_class_override=TimelineRoute,
)


@router.get("", responses=refusals(*COLLECTION_PROBLEMS))
def list_recordings(
    context: EnrollContext,
    collection: str = DEFAULT_COLLECTION,
    speaker: Annotated[str | None, Query(description="Only where this name or id speaks.")] = None,
    voice: Annotated[str | None, Query(description="Only where this `voice_id` speaks.")] = None,
    sha256: Annotated[
        str | None, Query(pattern="^([0-9a-f]{64})?$", description="Only copies of this file.")
    ] = None,
    limit: Limit = None,
    cursor: Cursor = None,
) -> RecordingPage:
    """List a collection's recordings, each with its voices and their talk time."""
    return context.services.recordings.page(
        context.caller,
        collection or DEFAULT_COLLECTION,
        speaker=speaker,
        voice=voice,
        sha256=sha256,
        limit=limit,
        cursor=cursor,
    )


@router.get(
    "/{id}",
    response_model=Recording,
    responses=refusals(FINDING, Problem.RECORDING_NOT_DONE) | TEXTS,
)
def get_recording(
    context: EnrollContext, id: str, format: Literal["json", "rttm", "transcript"] = "json"
) -> Response:
    """Get a recording's status and timeline, with the names that its voices have now."""
    document = context.services.recordings.document(context.caller, id, format)
    return Response(document.text, media_type=document.media_type)


@router.get(
    "/{id}/audio",
    response_class=Response,
    responses=refusals(FINDING, Problem.AUDIO_NOT_KEPT, *WRITE_PROBLEMS)
    | binary("application/octet-stream"),
)
async def get_recording_audio(context: EnrollContext, id: str) -> Response:
    """Get the file of a recording that was sent with `keep_audio`."""
    chunks = await context.write(context.services.recordings.audio, context.caller, id)
    return StreamingResponse(chunks, 200, {"Cache-Control": "no-store"}, "application/octet-stream")


@router.post(
    "/{id}/unlink",
    responses=refusals(
        FINDING, Problem.VOICE_NOT_FOUND, Problem.LAST_SAMPLE, *BODY_PROBLEMS, *WRITE_PROBLEMS
    ),
)
async def unlink_voice(context: EnrollContext, id: str, wrong: Unlinking) -> Recording:
    """Undo a wrong link: whoever was taken for this voice or speaker becomes a new voice."""
    await context.write(context.services.voices.unlink, context.caller, id, wrong.voice_id)
    return await context.write(context.services.recordings.get, context.caller, id)


@router.delete("/{id}", status_code=204, responses=refusals(FINDING, *WRITE_PROBLEMS))
async def delete_recording(context: AdminContext, id: str) -> None:
    """Erase a recording, and the voices with no name that are heard nowhere else."""
    await context.write(context.services.recordings.delete, context.caller, id)
