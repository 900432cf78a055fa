"""Collections. A name may hold slashes, so it takes the rest of the path."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from app.api.bodies import receive_json
from app.api.context import AdminCall, EnrollCall, IdentifyCall
from app.api.openapi import plain_call
from app.errors import Problem
from voiceid.answers import CollectionSummary

router = APIRouter(prefix="/collections", tags=["Collections"])

FINDING = (Problem.NAME_TOO_LONG, Problem.COLLECTION_NOT_FOUND)
WRITING = (Problem.NAME_TOO_LONG, Problem.STORAGE_FULL, Problem.OVERLOADED)


class CollectionSettings(BaseModel, extra="forbid"):
    """A collection has no settings yet, so this is `{}`."""


@router.get("", **plain_call())
def list_collections(call: IdentifyCall) -> list[CollectionSummary]:
    """List the collections that the key may use."""
    return call.services.collections.list_all(call.caller)


@router.get("/{name:path}", **plain_call(*FINDING))
def get_collection(call: IdentifyCall, name: str) -> CollectionSummary:
    """Get a collection, with its number of speakers."""
    return call.services.collections.get(call.caller, name)


PUT_CALL = plain_call(*WRITING, Problem.COLLECTION_NAME_TAKEN, body=CollectionSettings)
PUT_CALL["responses"][201] = {"model": CollectionSummary, "description": "It is new."}


@router.put("/{name:path}", **PUT_CALL)
async def put_collection(call: EnrollCall, name: str, response: Response) -> CollectionSummary:
    """Create an empty collection, unless it exists. Enrolling someone creates one too."""
    await receive_json(call, CollectionSettings)
    collection, created = await call.queue.run(call.services.collections.put, call.caller, name)
    response.status_code = 201 if created else 200
    return collection


@router.delete(
    "/{name:path}", status_code=204, **plain_call(*FINDING, *WRITING, Problem.DEFAULT_COLLECTION)
)
async def delete_collection(call: AdminCall, name: str) -> None:
    """Erase a collection and all its speakers. `default` cannot be deleted."""
    await call.queue.run(call.services.collections.delete, call.caller, name)
