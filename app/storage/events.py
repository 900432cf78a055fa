"""Who did what to which speaker: the audit trail, and the log that galleries catch up from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, get_args

from sqlalchemy import Connection, bindparam, func, select

from app.storage.tables import collections, events
from voiceid.answers import Policies

Change = Literal["enrolled", "heard", "changed", "deleted", "imported"]  # what galleries follow
Action = Literal[
    Change,
    "exported",
    "verification_passed",
    "verification_failed",
    "opted_out",
    "opt_out_lifted",
    "policies_changed",
    "recording_added",
    "recording_deleted",
]

BATCH_SIZE = 5000
_STATE = select(
    select(func.coalesce(func.max(events.c.revision), 0))
    .where(events.c.collection == bindparam("collection"))
    .scalar_subquery(),
    collections.c.policies,
).where(collections.c.name == bindparam("collection"))


@dataclass(frozen=True)
class Event:
    revision: int
    at: datetime
    actor: str
    action: Action
    collection: str
    speaker_id: str


def record(
    connection: Connection, actor: str, action: Action, collection: str, speaker_id: str
) -> None:
    record_each(connection, actor, action, {speaker_id: collection})


def record_each(
    connection: Connection, actor: str, action: Action, speakers: Mapping[str, str]
) -> None:
    """`speakers` maps each speaker's id to their collection."""
    event = {"at": datetime.now(UTC), "actor": actor, "action": action}
    if rows := [event | {"speaker_id": id_, "collection": c} for id_, c in speakers.items()]:
        connection.execute(events.insert(), rows)


def latest_state(connection: Connection, collection: str) -> tuple[int | None, Policies]:
    """All that a search needs to ask. There is no revision if there is no such collection."""
    revision, policies = connection.execute(_STATE, {"collection": collection}).first() or (
        None,
        {},
    )
    return revision, Policies(**policies)


def latest_revision(connection: Connection, collection: str) -> int | None:
    return latest_state(connection, collection)[0]


def changed_since(connection: Connection, collection: str, revision: int) -> list[str]:
    query = select(events.c.speaker_id).where(
        events.c.collection == collection,
        events.c.revision > revision,
        events.c.action.in_(get_args(Change)),
    )
    return list(connection.scalars(query.order_by(events.c.revision)))


def failures_since(connection: Connection, speaker_id: str, start: datetime) -> list[datetime]:
    """The times of the speaker's failed verifications, oldest first."""
    query = select(events.c.at).filter_by(speaker_id=speaker_id, action="verification_failed")
    return list(connection.scalars(query.where(events.c.at > start).order_by(events.c.at)))


def trail(connection: Connection, speaker_id: str | None = None) -> Iterator[Event]:
    """Read in batches, so that a slow consumer holds no read open, which would delay erasure."""
    query = select(events).order_by(events.c.revision).limit(BATCH_SIZE)
    if speaker_id is not None:
        query = query.where(events.c.speaker_id == speaker_id)
    revision = 0
    while rows := connection.execute(query.where(events.c.revision > revision)).all():
        yield from (Event(*row) for row in rows)
        revision = rows[-1].revision
