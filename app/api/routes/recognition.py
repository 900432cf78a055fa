"""Who is speaking?"""

from fastapi import APIRouter

from app.api.bodies import receive_audio
from app.api.context import IdentifyCall
from app.api.forms import CompareForm, IdentifyForm, VerifyForm
from app.api.openapi import audio_call
from app.errors import Problem
from voiceid.answers import Comparison, Identification, Verification

router = APIRouter(tags=["Recognition"])


@router.post(
    "/identify",
    **audio_call(
        IdentifyForm, Problem.NAME_TOO_LONG, Problem.COLLECTION_NOT_FOUND, Problem.REBUILDING
    ),
)
async def identify(call: IdentifyCall) -> Identification:
    """Name the person in a recording. `speaker` is null for a stranger.

    The audio can also be the whole body, with the other fields in the query.
    """
    recognition = call.services.recognition
    async with receive_audio(call, IdentifyForm) as received:

        def job() -> Identification:
            form, (upload,) = received.form, received.uploads
            return recognition.identify(
                call.caller, upload, top_k=form.top_k, **form.scope_options()
            )

        return await call.queue.run(job)


@router.post("/speakers/{id}/verify", **audio_call(VerifyForm, Problem.SPEAKER_NOT_FOUND))
async def verify(call: IdentifyCall, id: str) -> Verification:
    """Check whether a recording is of this speaker. A replayed or cloned voice will match.

    The audio can also be the whole body, with the other fields in the query.
    """
    async with receive_audio(call, VerifyForm) as received:
        return await call.queue.run(
            call.services.recognition.verify,
            call.caller,
            id,
            received.uploads[0],
            engine=received.form.engine,
            max_false_match_rate=received.form.max_false_match_rate,
        )


@router.post("/compare", **audio_call(CompareForm))
async def compare(call: IdentifyCall) -> Comparison:
    """Check whether two recordings are of one person. Nothing is stored."""
    async with receive_audio(call, CompareForm) as received:
        return await call.queue.run(
            call.services.recognition.compare,
            received.uploads,
            engine=received.form.engine,
            max_false_match_rate=received.form.max_false_match_rate,
        )
