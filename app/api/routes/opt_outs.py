"""People who do not want to be enrolled."""

from fastapi import APIRouter

from app.api.context import AdminContext
from app.api.forms import OptOut
from app.api.openapi import BODY_PROBLEMS, COLLECTION_PROBLEMS, WRITE_PROBLEMS, refusals
from app.api.routing import Route
from app.errors import Problem
from app.services.validation import DEFAULT_COLLECTION

router = APIRouter(prefix="/opt-outs", tags=["Speakers"], route_class=Route)

CHANGING = (*COLLECTION_PROBLEMS, *WRITE_PROBLEMS)


@router.post("", status_code=204, responses=refusals(*BODY_PROBLEMS, *CHANGING))
async def opt_out(context: AdminContext, person: OptOut) -> None:
    """Erase the speaker of this name, and refuse to enroll the name again."""
    add = context.services.opt_outs.add
    await context.write(add, context.caller, person.name, person.collection)


@router.delete("", status_code=204, responses=refusals(*CHANGING, Problem.OPT_OUT_NOT_FOUND))
async def lift_opt_out(
    context: AdminContext, name: str, collection: str = DEFAULT_COLLECTION
) -> None:
    """Allow a name to be enrolled again."""
    lift = context.services.opt_outs.lift
    await context.write(lift, context.caller, name, collection or DEFAULT_COLLECTION)
