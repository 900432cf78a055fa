"""Reading and deleting collections, and setting their policies."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.scoring.registry import Registry
from app.services.collections.lookup import ensure_collection, find_collection
from app.services.keys.access import Caller, Role
from app.services.recordings.erasure import erase_recording, erase_spent_audio
from app.services.speakers.erasure import erase_audio, erase_speakers
from app.services.validation import DEFAULT_COLLECTION, TextValidator
from app.storage import collections, events, recordings, speakers
from app.storage.collections import StoredCollection
from app.storage.database import Database
from voiceid.answers import CollectionSummary


@dataclass(frozen=True)
class CollectionService:
    database: Database
    registry: Registry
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

    def put(
        self, caller: Caller, name: str, changes: Mapping[str, Any]
    ) -> tuple[CollectionSummary, bool]:
        """The collection, and whether it is new. Policies that are not given stay as they are."""
        name = self._allowed(caller, name)
        if changes:
            caller.require_role(Role.ADMIN)
        with self.database.write() as connection:
            created = ensure_collection(connection, caller, name)
            old = collections.policies_of(connection, name)
            if (new := old.model_copy(update=changes)) != old:
                collections.set_policies(connection, name, new)
                events.record(connection, caller.actor, "policies_changed", name, "")
            if not new.keep_audio:
                recordings.stop_keeping_audio(connection, name)
            summary = _read(connection, name)
        if changes.get("keep_audio") is False:
            erase_audio(self.database, self.registry, caller.actor, name)
            erase_spent_audio(self.database)
        return summary, created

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
        with self.database.read() as connection:
            recording_ids = recordings.ids_in(connection, name)
        for recording_id in recording_ids:
            erase_recording(self.database, caller.actor, recording_id)
        while self._delete_some(caller, name):
            pass
        self.database.purge_deleted()

    def _delete_some(self, caller: Caller, name: str) -> bool:
        """Say whether any of it is left."""
        with self.database.write(use_reserve=True) as connection:
            find_collection(connection, name)
            ids = speakers.batch_to_delete(connection, name)
            erase_speakers(connection, caller.actor, name, *ids)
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
    name = collection.name
    return CollectionSummary(name=name, speakers=counts.get(name, 0), **dict(collection.policies))
