"""Creating, reading and deleting collections."""

from dataclasses import dataclass

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.services.keys.access import Caller
from app.services.validation import DEFAULT_COLLECTION, TextValidator, require_visible
from app.storage import collections, events, speakers
from app.storage.collections import StoredCollection
from app.storage.database import Database
from voiceid.answers import CollectionSummary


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
    collections.insert(connection, StoredCollection(name))
    return True


@dataclass(frozen=True)
class CollectionService:
    database: Database
    validator: TextValidator

    def list_all(self, caller: Caller) -> list[CollectionSummary]:
        with self.database.read() as connection:
            counts = speakers.count_by_collection(connection)
            found = collections.list_all(connection)
        return [_describe(one, counts) for one in found if caller.sees(one.name)]

    def get(self, caller: Caller, name: str) -> CollectionSummary:
        name = self._allowed(caller, name)
        with self.database.read() as connection:
            return _read(connection, name)

    def put(self, caller: Caller, name: str) -> tuple[CollectionSummary, bool]:
        """The collection, and whether it is new."""
        name = self._allowed(caller, name)
        with self.database.write() as connection:
            created = ensure_collection(connection, caller, name)
            return _read(connection, name), created

    def delete(self, caller: Caller, name: str) -> None:
        """A few speakers at a time, so that other writers get a turn and little space is needed.

        The collection goes after the last of them, so a delete that was cut short can be repeated.
        """
        name = self._allowed(caller, name)
        if name == DEFAULT_COLLECTION:
            raise AppError(
                Problem.DEFAULT_COLLECTION,
                "The default collection always exists. Delete its speakers one by one.",
            )
        while self._delete_some(caller, name):
            pass
        self.database.purge_deleted()

    def _delete_some(self, caller: Caller, name: str) -> bool:
        """Say whether any of it is left."""
        with self.database.write(use_reserve=True) as connection:
            find_collection(connection, name)
            ids = speakers.delete_batch(connection, name)
            events.record_each(connection, caller.actor, "deleted", dict.fromkeys(ids, name))
            if not ids:
                collections.delete(connection, name)
        return bool(ids)

    def _allowed(self, caller: Caller, name: str) -> str:
        """Checked before any query, so that a confined key cannot tell what else exists."""
        name = self.validator.collection(name)
        caller.require_collection(name)
        return name


def _read(connection: Connection, name: str) -> CollectionSummary:
    counts = speakers.count_by_collection(connection, name)
    return _describe(find_collection(connection, name), counts)


def _describe(collection: StoredCollection, counts: dict[str, int]) -> CollectionSummary:
    return CollectionSummary(name=collection.name, speakers=counts.get(collection.name, 0))
