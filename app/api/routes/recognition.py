"""Who is speaking?"""

from typing import Annotated

from fastapi import APIRouter, File

from app.api.context import IdentifyContext
from app.api.forms import CompareForm, IdentifyForm, VerifyForm
from app.api.openapi import AUDIO_PROBLEMS, BARE_BODY, SEARCH_PROBLEMS, refusals
from app.api.routing import Route
from app.errors import Problem
from voiceid.answers import Call, Comparison, Identification, Verification

router = APIRouter(tags=["Recognition"], route_class=Route)


@router.post("/identify", responses=refusals(*SEARCH_PROBLEMS), openapi_extra=BARE_BODY)
async def identify(
    context: IdentifyContext, form: Annotated[IdentifyForm, File()]
) -> Identification:
    """Name the person in a recording. `speaker` is null for a stranger.

    The audio can also be the whole body, with the other fields in the query.
    """
    return await context.search(
        context.services.recognition.identify, context.caller, *form.uploads(), **form.options()
    )


@router.post(
    "/speakers/{id}/verify",
    responses=refusals(*AUDIO_PROBLEMS, Problem.SPEAKER_NOT_FOUND, Problem.TOO_MANY_FAILURES),
    openapi_extra=BARE_BODY,
)
async def verify(
    context: IdentifyContext, id: str, form: Annotated[VerifyForm, File()]
) -> Verification:
    """Check whether a recording is of this speaker. A replayed or cloned voice will match.

    The audio can also be the whole body, with the other fields in the query.
    """
    return await context.search(
        context.services.recognition.verify, context.caller, id, *form.uploads(), **form.options()
    )


@router.post("/compare", responses=refusals(*AUDIO_PROBLEMS))
async def compare(context: IdentifyContext, form: Annotated[CompareForm, File()]) -> Comparison:
    """Check whether two recordings are of one person. Nothing is stored."""
    return await context.search(
        context.services.recognition.compare, form.uploads(), **form.options()
    )


@router.get("/calls/{id}", responses=refusals(Problem.CALL_NOT_FOUND))
def get_call(context: IdentifyContext, id: str) -> Call:
    """Get the latest verdict on a call that Twilio streams to `/twilio`, by its `CallSid`."""
    return context.services.calls.get(context.caller, id)
