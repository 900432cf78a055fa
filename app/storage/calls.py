"""The latest verdict on each telephone call. It holds ids, and names are looked up on reading."""

from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, select

from app.storage.tables import calls
from voiceid.answers import Call

LIFETIME = timedelta(hours=24)


def save(connection: Connection, call_id: str, collection: str, call: Call) -> None:
    nameless = {"speaker": {"name"}, "watchlist": {"name"}}
    verdict = call.model_dump(include=set(Call.model_fields), exclude=nameless)
    key = {"id": call_id, "collection": collection}
    connection.execute(calls.delete().filter_by(**key))
    connection.execute(calls.insert(), key | {"verdict": verdict, "updated_at": datetime.now(UTC)})


def with_id(connection: Connection, call_id: str) -> list[tuple[str, dict[str, Any]]]:
    """The collection and verdict of each call of this id, latest first."""
    query = select(*calls.c["collection", "verdict"]).filter_by(id=call_id).where(~_expired())
    rows = connection.execute(query.order_by(calls.c.updated_at.desc()))
    return [(collection, verdict) for collection, verdict in rows]


def _expired() -> ColumnElement[bool]:
    return calls.c.updated_at < datetime.now(UTC) - LIFETIME


def _before(collection: str, time: datetime) -> ColumnElement[bool]:
    return (calls.c.collection == collection) & (calls.c.updated_at < time)


def any_expired(connection: Connection) -> bool:
    return bool(connection.scalar(select(1).where(_expired()).limit(1)))


def delete_expired(connection: Connection) -> None:
    connection.execute(calls.delete().where(_expired()))


def any_before(connection: Connection, collection: str, time: datetime) -> bool:
    return bool(connection.scalar(select(1).where(_before(collection, time)).limit(1)))


def delete_before(connection: Connection, collection: str, time: datetime) -> None:
    connection.execute(calls.delete().where(_before(collection, time)))
