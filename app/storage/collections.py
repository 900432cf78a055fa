"""Collections: the separate sets of speakers."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, select

from app.storage import names
from app.storage.tables import collections
from voiceid.answers import Policies


@dataclass(frozen=True)
class StoredCollection:
    name: str
    policies: Policies = field(default_factory=Policies)


_COLLECTIONS = select(*collections.c["name", "policies"])
_BY_NAME = _COLLECTIONS.where(collections.c.name == bindparam("name"))


def get(connection: Connection, name: str) -> StoredCollection | None:
    row = connection.execute(_BY_NAME, {"name": name}).first()
    return StoredCollection(name, Policies(**row.policies)) if row else None


def policies_of(connection: Connection, name: str) -> Policies:
    """The defaults, for a collection that does not exist yet."""
    return (get(connection, name) or StoredCollection(name)).policies


def list_all(connection: Connection) -> list[StoredCollection]:
    rows = sorted(connection.execute(_COLLECTIONS), key=lambda row: row.name)
    return [StoredCollection(name, Policies(**policies)) for name, policies in rows]


def lookalikes(connection: Connection, name: str) -> list[str]:
    """The names that look like this one, itself included."""
    query = select(collections.c.name).filter_by(appearance_digest=names.appearance_digest(name))
    return list(connection.scalars(query))


def insert(connection: Connection, name: str) -> None:
    row = {"name": name, "appearance_digest": names.appearance_digest(name), "policies": {}}
    connection.execute(collections.insert(), row)


def set_policies(connection: Connection, name: str, policies: Policies) -> None:
    stored = policies.model_dump(exclude_defaults=True)
    connection.execute(collections.update().filter_by(name=name).values(policies=stored))


def delete(connection: Connection, name: str) -> None:
    connection.execute(collections.delete().where(collections.c.name == name))
