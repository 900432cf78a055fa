"""Who did what to which speaker: the audit trail, and the log that galleries catch up from."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from sqlalchemy import Connection, bindparam, func, select

from app.storage.tables import events

Action = Literal["enrolled", "changed", "deleted", "exported", "imported"]

_LATEST = select(func.max(events.c.revision)).where(events.c.collection == bindparam("collection"))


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
    event = {"at": datetime.now(UTC), "actor": actor, "action": action, "collection": collection}
    connection.execute(events.insert(), event | {"speaker_id": speaker_id})


def latest_revision(connection: Connection, collection: str) -> int:
    return connection.scalar(_LATEST, {"collection": collection}) or 0


def changed_since(connection: Connection, collection: str, revision: int) -> set[str]:
    query = select(events.c.speaker_id).where(
        events.c.collection == collection,
        events.c.revision > revision,
        events.c.action != "exported",
    )
    return set(connection.scalars(query))


def trail(connection: Connection, speaker_id: str | None = None) -> Iterator[Event]:
    query = select(events).order_by(events.c.revision)
    if speaker_id is not None:
        query = query.where(events.c.speaker_id == speaker_id)
    return (Event(*row) for row in connection.execute(query))
