"""Finding, listing, renaming and deleting speakers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.services.collections.lookup import find_collection
from app.services.keys.access import Caller
from app.services.paging import cursor_at, page_size, read_cursor
from app.services.speakers.advice import describe
from app.services.speakers.consent import consent_from
from app.services.speakers.erasure import erase_speakers
from app.services.validation import TextValidator, require_visible
from app.storage import events, names, opt_outs, speakers
from app.storage.database import Database
from app.storage.speakers import Order, SpeakerSummary, StoredSpeaker
from voiceid.answers import Policies, Speaker, SpeakerPage


def find_speaker(connection: Connection, caller: Caller, speaker_id: str) -> StoredSpeaker:
    return _find(speakers.get, connection, caller, speaker_id)


def _find[Found: (StoredSpeaker, SpeakerSummary)](
    read: Callable[[Connection, str], Found | None],
    connection: Connection,
    caller: Caller,
    speaker_id: str,
) -> Found:
    """A speaker outside the caller's collections is as absent as one who never was."""
    speaker = read(connection, speaker_id) if speaker_id.isprintable() else None
    if speaker is None or not speaker.named or not caller.sees(speaker.collection):
        raise speaker_not_found()
    return speaker


def speaker_not_found() -> AppError:
    return AppError(
        Problem.SPEAKER_NOT_FOUND, "No speaker has this id. `GET /speakers?name=NAME` finds an id."
    )


def require_free_name(connection: Connection, collection: str, name: str, own_id: str) -> None:
    """A new name must show, must not have opted out, and must not pass for another speaker's."""
    require_visible(name, "name")
    if opt_outs.holds(connection, collection, name):
        raise AppError(
            Problem.OPTED_OUT,
            "The person of this name has opted out. If they ask to return, an admin can lift that.",
            field="name",
        )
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
        limit = page_size(limit, self._max_page_size)
        with self._database.read() as connection:
            find_collection(connection, collection)
            found, total = speakers.page(
                connection,
                collection,
                order=order,
                limit=limit + 1,
                after=read_cursor(cursor, order) if cursor else None,
                name=self._validator.name(name) if name is not None else None,
                search=self._validator.name(search) if search and search.strip() else None,
            )
        return SpeakerPage(
            items=[describe(speaker) for speaker in found[:limit]],
            total=total,
            next_cursor=_cursor_after(found[limit - 1], order) if len(found) > limit else None,
        )

    def change(
        self,
        caller: Caller,
        speaker_id: str,
        name: str | None,
        metadata: dict[str, Any] | None,
        consent: str | None = None,
    ) -> Speaker:
        with self._database.write() as connection:
            new = find_speaker(connection, caller, speaker_id)
            # An unchanged name may be one that would now be refused.
            if name is not None and (name := self._validator.name(name)) != new.name:
                require_free_name(connection, new.collection, name, new.id)
                new = replace(new, name=name)
            if metadata is not None:
                new = replace(new, metadata=self._validator.metadata(metadata))
            new = replace(new, consent=consent_from(consent, new.consent, Policies()))
            speakers.update(connection, new)
            events.record(connection, caller.actor, "changed", new.collection, new.id)
        return describe(new)

    def delete(self, caller: Caller, speaker_id: str) -> None:
        """It decrypts nothing, so that a damaged record can be erased too."""
        with self._database.erase() as connection:
            speaker = _find(speakers.summary, connection, caller, speaker_id)
            erase_speakers(connection, caller.actor, speaker.collection, speaker.id)


def _cursor_after(speaker: StoredSpeaker, order: Order) -> str:
    key = names.fold(speaker.name) if order == "name" else speaker.created_at
    return cursor_at(order, key, speaker.id)
