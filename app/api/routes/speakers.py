"""Speakers and their samples."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api.bodies import receive_audio, receive_json
from app.api.context import AdminCall, Call, EnrollCall
from app.api.forms import EnrollForm, PageSize, SamplesForm, SpeakerChange
from app.api.openapi import audio_call, plain_call
from app.errors import Problem
from app.services.validation import DEFAULT_COLLECTION
from app.storage.speakers import Order
from voiceid.answers import Speaker, SpeakerPage

router = APIRouter(tags=["Speakers"])

NAMING = (Problem.NAME_TAKEN, Problem.NAME_TOO_LONG, Problem.METADATA_TOO_LARGE)
KEEPING = (Problem.TOO_MANY_SAMPLES, Problem.MIXED_CHANNELS)
CHANGING = (Problem.SPEAKER_NOT_FOUND, Problem.STORAGE_FULL, Problem.OVERLOADED)
SAMPLES_CALL = audio_call(SamplesForm, *KEEPING, *CHANGING, Problem.DIFFERENT_VOICE)


@router.post(
    "/speakers",
    status_code=201,
    **audio_call(EnrollForm, Problem.COLLECTION_NAME_TAKEN, *NAMING, *KEEPING),
)
async def enroll(call: EnrollCall, response: Response) -> Speaker:
    """Enroll a person from one or more recordings. Ten seconds of speech or more work best."""
    async with receive_audio(call, EnrollForm) as received:
        fields = received.form.model_dump(
            include={"name", "collection", "metadata", "engine", "force"}
        )
        speaker = await call.queue.run(
            call.services.enrollment.enroll, call.caller, received.uploads, **fields
        )
    response.headers["Location"] = f"/speakers/{speaker.id}"
    return speaker


@router.get("/speakers", **plain_call(Problem.NAME_TOO_LONG, Problem.COLLECTION_NOT_FOUND))
def list_speakers(
    call: EnrollCall,
    collection: str = DEFAULT_COLLECTION,
    name: Annotated[str | None, Query(description="Only the speaker of this name.")] = None,
    search: Annotated[str | None, Query(description="Only names that hold this text.")] = None,
    order: Order = "oldest",
    limit: Annotated[PageSize, Query(description="The page size; 100 if empty.")] = None,
    cursor: Annotated[str | None, Query(description="The last page's `next_cursor`.")] = None,
) -> SpeakerPage:
    """List a collection's speakers. `search` ignores case, accents and the kind of apostrophe."""
    return call.services.speakers.page(
        call.caller,
        collection or DEFAULT_COLLECTION,
        name=name,
        search=search,
        order=order,
        limit=limit,
        cursor=cursor,
    )


@router.get("/speakers/{id}", **plain_call(Problem.SPEAKER_NOT_FOUND))
def get_speaker(call: EnrollCall, id: str) -> Speaker:
    """Get a speaker with their samples and advice."""
    return call.services.speakers.get(call.caller, id)


@router.patch("/speakers/{id}", **plain_call(*NAMING, *CHANGING, body=SpeakerChange))
async def change_speaker(call: EnrollCall, id: str) -> Speaker:
    """Rename a speaker, or replace their metadata."""
    change = await receive_json(call, SpeakerChange)
    return await call.queue.run(
        call.services.speakers.change, call.caller, id, change.name, change.metadata
    )


@router.delete("/speakers/{id}", status_code=204, **plain_call(*CHANGING))
async def delete_speaker(call: AdminCall, id: str) -> None:
    """Erase a speaker, with their audio and every voiceprint."""
    await call.queue.run(call.services.speakers.delete, call.caller, id)


@router.post("/speakers/{id}/samples", **SAMPLES_CALL)
async def add_samples(call: EnrollCall, id: str) -> Speaker:
    """Add recordings to a speaker. Audio that they already have is ignored."""
    return await _store_samples(call, id, replacing=False)


@router.put("/speakers/{id}/samples", **SAMPLES_CALL)
async def replace_samples(call: EnrollCall, id: str) -> Speaker:
    """Replace all of a speaker's recordings at once."""
    return await _store_samples(call, id, replacing=True)


async def _store_samples(call: Call, speaker_id: str, *, replacing: bool) -> Speaker:
    async with receive_audio(call, SamplesForm) as received:
        return await call.queue.run(
            call.services.enrollment.add_samples,
            call.caller,
            speaker_id,
            received.uploads,
            replacing=replacing,
            engine=received.form.engine,
            force=received.form.force,
        )


@router.delete(
    "/speakers/{id}/samples/{sample_id}",
    status_code=204,
    **plain_call(*CHANGING, Problem.SAMPLE_NOT_FOUND, Problem.LAST_SAMPLE),
)
async def delete_sample(call: EnrollCall, id: str, sample_id: str) -> None:
    """Erase one recording. A speaker keeps at least one."""
    await call.queue.run(call.services.enrollment.delete_sample, call.caller, id, sample_id)
