"""The voices of recordings that have no name yet."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api.context import AdminContext, EnrollContext
from app.api.forms import Limit, VoiceName
from app.api.openapi import BODY_PROBLEMS, COLLECTION_PROBLEMS, WRITE_PROBLEMS, binary, refusals
from app.api.routing import Route
from app.errors import Problem
from app.services.validation import DEFAULT_COLLECTION
from voiceid.answers import Speaker, VoicePage

router = APIRouter(prefix="/voices", tags=["Recordings"], route_class=Route)

CHANGING = (Problem.VOICE_NOT_FOUND, *WRITE_PROBLEMS)
NAMING = (
    Problem.NAME_TOO_LONG,
    Problem.OPTED_OUT,
    Problem.CONSENT_REQUIRED,
    Problem.TOO_MANY_SAMPLES,
)


@router.get("", responses=refusals(*COLLECTION_PROBLEMS))
def list_voices(
    context: EnrollContext,
    collection: str = DEFAULT_COLLECTION,
    limit: Limit = None,
    cursor: Annotated[
        str | None, Query(pattern="^[0-9]{0,9}$", description="The last page's `next_cursor`.")
    ] = None,
) -> VoicePage:
    """List the voices that have no name yet, most heard first."""
    page = context.services.voices.page
    return page(context.caller, collection or DEFAULT_COLLECTION, limit, int(cursor or 0))


@router.get(
    "/{id}/audio",
    response_class=Response,
    responses=refusals(*CHANGING, Problem.AUDIO_NOT_KEPT) | binary("audio/flac"),
)
async def get_voice_audio(context: EnrollContext, id: str) -> Response:
    """Get up to 30 s of a voice, to tell who it is."""
    flac = await context.write(context.services.voices.audio, context.caller, id)
    return Response(flac, 200, {"Cache-Control": "no-store"}, "audio/flac")


@router.post("/{id}/name", responses=refusals(*BODY_PROBLEMS, *CHANGING, *NAMING))
async def name_voice(context: EnrollContext, id: str, given: VoiceName) -> Speaker:
    """Enroll a voice, or add it to the speaker of that name. Every recording then shows it."""
    name = context.services.voices.name
    return await context.write(name, context.caller, id, given.name, given.consent)


@router.delete("/{id}", status_code=204, responses=refusals(*CHANGING))
async def delete_voice(context: AdminContext, id: str) -> None:
    """Erase a voice. Its turns stay in the recordings, with no `voice_id`."""
    await context.write(context.services.voices.delete, context.caller, id)
