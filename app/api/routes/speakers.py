"""Speakers and their samples."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, File, Query, Response

from app.api.context import AdminContext, EnrollContext
from app.api.forms import Cursor, EnrollForm, Limit, Merging, SamplesForm, SpeakerChange
from app.api.openapi import (
    AUDIO_PROBLEMS,
    BODY_PROBLEMS,
    COLLECTION_PROBLEMS,
    WRITE_PROBLEMS,
    refusals,
)
from app.api.routing import Route
from app.errors import Problem
from app.services.validation import DEFAULT_COLLECTION
from app.storage.speakers import Order
from voiceid.answers import Speaker, SpeakerPage

router = APIRouter(tags=["Speakers"], route_class=Route)

NAMING = (Problem.NAME_TAKEN, Problem.NAME_TOO_LONG, Problem.METADATA_TOO_LARGE, Problem.OPTED_OUT)
KEEPING = (
    *AUDIO_PROBLEMS,
    Problem.TOO_MANY_SAMPLES,
    Problem.MIXED_CHANNELS,
    Problem.CONSENT_REQUIRED,
    Problem.ON_WATCHLIST,
    Problem.REBUILDING,
    *COLLECTION_PROBLEMS,
)
CHANGING = (Problem.SPEAKER_NOT_FOUND, *WRITE_PROBLEMS)
SAMPLES_REFUSALS = refusals(*KEEPING, *CHANGING, Problem.DIFFERENT_VOICE)


@router.post(
    "/speakers",
    status_code=201,
    responses=refusals(*NAMING, *KEEPING, Problem.COLLECTION_NAME_TAKEN),
)
async def enroll(
    context: EnrollContext, form: Annotated[EnrollForm, File()], response: Response
) -> Speaker:
    """Enroll a person from one or more recordings. Ten seconds of speech or more work best."""
    speaker = await context.write(
        context.services.enrollment.enroll, context.caller, form.uploads(), **form.options()
    )
    response.headers["Location"] = f"/speakers/{speaker.id}"
    return speaker


@router.get("/speakers", responses=refusals(*COLLECTION_PROBLEMS))
def list_speakers(
    context: EnrollContext,
    collection: str = DEFAULT_COLLECTION,
    name: Annotated[str | None, Query(description="Only the speaker of this name.")] = None,
    search: Annotated[str | None, Query(description="Only names that hold this text.")] = None,
    order: Order = "oldest",
    limit: Limit = None,
    cursor: Cursor = None,
) -> SpeakerPage:
    """List a collection's speakers. `search` ignores case, accents and the kind of apostrophe."""
    return context.services.speakers.page(
        context.caller,
        collection or DEFAULT_COLLECTION,
        name=name,
        search=search,
        order=order,
        limit=limit,
        cursor=cursor,
    )


@router.get("/speakers/{id}", responses=refusals(Problem.SPEAKER_NOT_FOUND))
def get_speaker(context: EnrollContext, id: str) -> Speaker:
    """Get a speaker with their samples and advice."""
    return context.services.speakers.get(context.caller, id)


@router.patch("/speakers/{id}", responses=refusals(*BODY_PROBLEMS, *NAMING, *CHANGING))
async def change_speaker(context: EnrollContext, id: str, change: SpeakerChange) -> Speaker:
    """Rename a speaker, replace their metadata, or record their consent."""
    return await context.write(
        context.services.speakers.change,
        context.caller,
        id,
        change.name,
        change.metadata,
        change.consent,
    )


@router.delete("/speakers/{id}", status_code=204, responses=refusals(*CHANGING))
async def delete_speaker(context: AdminContext, id: str) -> None:
    """Erase a speaker, with their audio and every voiceprint."""
    await context.write(context.services.speakers.delete, context.caller, id)


@router.post(
    "/speakers/{id}/merge", responses=refusals(*BODY_PROBLEMS, *CHANGING, Problem.TOO_MANY_SAMPLES)
)
async def merge_speakers(context: AdminContext, id: str, merging: Merging) -> Speaker:
    """Give this speaker the other's samples and turns. The other's name and metadata are erased."""
    return await context.write(context.services.voices.merge, context.caller, id, merging.other)


@router.post("/speakers/{id}/samples", responses=SAMPLES_REFUSALS)
async def add_samples(
    context: EnrollContext, id: str, form: Annotated[SamplesForm, File()]
) -> Speaker:
    """Add recordings to a speaker. Audio that they already have is ignored."""
    add = context.services.enrollment.add_samples
    return await context.write(add, context.caller, id, form.uploads(), **form.options())


@router.put("/speakers/{id}/samples", responses=SAMPLES_REFUSALS)
async def replace_samples(
    context: EnrollContext, id: str, form: Annotated[SamplesForm, File()]
) -> Speaker:
    """Replace all of a speaker's recordings at once."""
    replace = partial(context.services.enrollment.add_samples, replacing=True)
    return await context.write(replace, context.caller, id, form.uploads(), **form.options())


@router.delete(
    "/speakers/{id}/samples/{sample_id}",
    status_code=204,
    responses=refusals(*CHANGING, Problem.SAMPLE_NOT_FOUND, Problem.LAST_SAMPLE),
)
async def delete_sample(context: EnrollContext, id: str, sample_id: str) -> None:
    """Erase one recording. A speaker keeps at least one."""
    await context.write(context.services.enrollment.delete_sample, context.caller, id, sample_id)
