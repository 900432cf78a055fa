"""Collections. A name may hold slashes, so it takes the rest of the path."""

from fastapi import APIRouter, Response

from app.api.context import AdminContext, EnrollContext, IdentifyContext
from app.api.forms import PolicyChange
from app.api.openapi import BODY_PROBLEMS, COLLECTION_PROBLEMS, WRITE_PROBLEMS, refusals
from app.api.routing import Route
from app.errors import Problem
from voiceid.answers import CollectionSummary

router = APIRouter(prefix="/collections", tags=["Collections"], route_class=Route)

WRITING = (Problem.NAME_TOO_LONG, *WRITE_PROBLEMS)


@router.get("", responses=refusals())
def list_collections(context: IdentifyContext) -> list[CollectionSummary]:
    """List the collections that the key may use."""
    return context.services.collections.list_all(context.caller)


@router.get("/{name:path}", responses=refusals(*COLLECTION_PROBLEMS))
def get_collection(context: IdentifyContext, name: str) -> CollectionSummary:
    """Get a collection, with its policies and its number of speakers."""
    return context.services.collections.get(context.caller, name)


@router.put(
    "/{name:path}",
    responses=refusals(*BODY_PROBLEMS, *WRITING, Problem.COLLECTION_NAME_TAKEN)
    | {201: {"model": CollectionSummary, "description": "It is new."}},
)
async def put_collection(
    context: EnrollContext, name: str, response: Response, policies: PolicyChange | None = None
) -> CollectionSummary:
    """Create an empty collection, unless it exists, and set the policies that are given."""
    changes = policies.model_dump(exclude_unset=True) if policies else {}
    put = context.services.collections.put
    collection, created = await context.write(put, context.caller, name, changes)
    response.status_code = 201 if created else 200
    return collection


@router.delete(
    "/{name:path}",
    status_code=204,
    responses=refusals(*COLLECTION_PROBLEMS, *WRITING, Problem.DEFAULT_COLLECTION),
)
async def delete_collection(context: AdminContext, name: str) -> None:
    """Erase a collection with all its speakers and recordings. `default` cannot be deleted."""
    await context.write(context.services.collections.delete, context.caller, name)
