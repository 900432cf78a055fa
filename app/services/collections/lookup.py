"""Finding a collection, or creating it for its first use."""

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.services.keys.access import Caller
from app.services.validation import require_visible
from app.storage import collections
from app.storage.collections import StoredCollection


def find_collection(connection: Connection, name: str) -> StoredCollection:
    if found := collections.get(connection, name):
        return found
    raise collection_not_found(name)


def collection_not_found(name: str) -> AppError:
    return AppError(
        Problem.COLLECTION_NOT_FOUND,
        f"There is no collection named {name!r}. Check the name, or enroll someone to create it.",
        field="collection",
    )


def require_usable_name(connection: Connection, caller: Caller, name: str) -> None:
    """A new name must show, and must not pass for another that the caller can see."""
    lookalikes = collections.lookalikes(connection, name)
    if name in lookalikes:
        return
    require_visible(name, "collection")
    if other := next(filter(caller.sees, lookalikes), None):
        raise AppError(
            Problem.COLLECTION_NAME_TAKEN,
            f"The name {name!r} looks the same as that of the collection {other!r}. "
            "Use that one, or choose another name.",
            field="collection",
            collection=other,
        )


def ensure_collection(connection: Connection, caller: Caller, name: str) -> bool:
    """Create it unless it exists, and say whether it is new."""
    if collections.get(connection, name):
        return False
    require_usable_name(connection, caller, name)
    collections.insert(connection, name)
    return True
