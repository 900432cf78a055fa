"""Finding, listing, renaming and deleting speakers."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.services.collections.service import find_collection
from app.services.keys.access import Caller
from app.services.speakers.advice import describe
from app.services.validation import TextValidator, require_visible
from app.storage import events, names, speakers
from app.storage.database import Database
from app.storage.speakers import Order, SortKey, StoredSpeaker
from voiceid.answers import Speaker, SpeakerPage


def find_speaker(connection: Connection, caller: Caller, speaker_id: str) -> StoredSpeaker:
    """A speaker outside the caller's collections is as absent as one who never was."""
    speaker = speakers.get(connection, speaker_id) if speaker_id.isprintable() else None
    if speaker is None or not caller.sees(speaker.collection):
        raise speaker_not_found()
    return speaker


def speaker_not_found() -> AppError:
    return AppError(
        Problem.SPEAKER_NOT_FOUND, "No speaker has this id. `GET /speakers?name=NAME` finds an id."
    )


def require_free_name(connection: Connection, collection: str, name: str, own_id: str) -> None:
    """A new name must show, and must not pass for another speaker's."""
    require_visible(name, "name")
    for holder in speakers.lookalikes(connection, collection, name):
        if holder != own_id:
            raise AppError(
                Problem.NAME_TAKEN,
                "The collection already has a speaker of this name, or of one that looks the same, "
                f"with the id {holder}. Add samples to that speaker, or choose another name.",
                field="name",
                id=holder,
            )


class SpeakerService:
    def __init__(self, database: Database, validator: TextValidator, max_page_size: int) -> None:
        self._database = database
        self._validator = validator
        self._max_page_size = max_page_size

    def get(self, caller: Caller, speaker_id: str) -> Speaker:
        with self._database.read() as connection:
            return describe(find_speaker(connection, caller, speaker_id))

    def page(
        self,
        caller: Caller,
        collection: str,
        *,
        name: str | None = None,
        search: str | None = None,
        order: Order = "oldest",
        limit: int | None = None,
        cursor: str | None = None,
    ) -> SpeakerPage:
        collection = self._validator.collection(collection)
        caller.require_collection(collection)
        limit = limit or min(100, self._max_page_size)
        if limit > self._max_page_size:
            raise AppError(
                Problem.INVALID_REQUEST,
                f"limit: at most {self._max_page_size} (VOICEID_MAX_PAGE_SIZE). "
                "Follow `next_cursor` for more.",
                field="limit",
            )
        with self._database.read() as connection:
            find_collection(connection, collection)
            found, total = speakers.page(
                connection,
                collection,
                order=order,
                limit=limit + 1,
                after=_read_cursor(cursor, order) if cursor else None,
                name=self._validator.name(name) if name is not None else None,
                search=self._validator.name(search) if search and search.strip() else None,
            )
        return SpeakerPage(
            items=[describe(speaker) for speaker in found[:limit]],
            total=total,
            next_cursor=_cursor_after(found[limit - 1], order) if len(found) > limit else None,
        )

    def change(
        self, caller: Caller, speaker_id: str, name: str | None, metadata: dict[str, Any] | None
    ) -> Speaker:
        with self._database.write() as connection:
            new = find_speaker(connection, caller, speaker_id)
            # An unchanged name may be one that would now be refused.
            if name is not None and (name := self._validator.name(name)) != new.name:
                require_free_name(connection, new.collection, name, new.id)
                new = replace(new, name=name)
            if metadata is not None:
                new = replace(new, metadata=self._validator.metadata(metadata))
            speakers.update(connection, new)
            events.record(connection, caller.actor, "changed", new.collection, new.id)
        return describe(new)

    def delete(self, caller: Caller, speaker_id: str) -> None:
        with self._database.erase() as connection:
            speaker = find_speaker(connection, caller, speaker_id)
            speakers.delete(connection, speaker.id)
            events.record(connection, caller.actor, "deleted", speaker.collection, speaker.id)


def _cursor_after(speaker: StoredSpeaker, order: Order) -> str:
    key = names.fold(speaker.name) if order == "name" else speaker.created_at.isoformat()
    return urlsafe_b64encode(f"{order} {speaker.id} {key}".encode()).decode()


def _read_cursor(cursor: str, order: Order) -> SortKey:
    with suppress(ValueError, OverflowError):
        made_for, speaker_id, key = urlsafe_b64decode(cursor).decode().split(" ", 2)
        if made_for == order and "\0" not in key:
            value = key if order == "name" else datetime.fromisoformat(key).astimezone(UTC)
            return value, str(UUID(speaker_id))
    raise AppError(
        Problem.INVALID_REQUEST,
        "cursor: pass the `next_cursor` of an earlier page unchanged, with the same `order`.",
        field="cursor",
    )
