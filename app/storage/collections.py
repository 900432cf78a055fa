"""Collections: the separate sets of speakers."""

from dataclasses import asdict, dataclass

from sqlalchemy import Connection, select

from app.storage import names
from app.storage.tables import collections


@dataclass(frozen=True)
class StoredCollection:
    name: str


_COLLECTIONS = select(collections.c.name)


def get(connection: Connection, name: str) -> StoredCollection | None:
    row = connection.execute(_COLLECTIONS.where(collections.c.name == name)).first()
    return StoredCollection(*row) if row else None


def list_all(connection: Connection) -> list[StoredCollection]:
    rows = connection.execute(_COLLECTIONS)
    return sorted((StoredCollection(*row) for row in rows), key=lambda found: found.name)


def lookalikes(connection: Connection, name: str) -> list[str]:
    """The names that look like this one, itself included."""
    query = select(collections.c.name).filter_by(appearance_digest=names.appearance_digest(name))
    return list(connection.scalars(query))


def insert(connection: Connection, collection: StoredCollection) -> None:
    derived = {"appearance_digest": names.appearance_digest(collection.name)}
    connection.execute(collections.insert(), asdict(collection) | derived)


def delete(connection: Connection, name: str) -> None:
    connection.execute(collections.delete().where(collections.c.name == name))
