"""API keys. A revoked key keeps its row, so that the service never opens up again."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, bindparam, func, select

from app.storage.tables import keys

_ANY = select(keys.c.id).limit(1)
_BY_ID = select(keys).where(keys.c.id == bindparam("id"))


@dataclass(frozen=True)
class StoredKey:
    id: str
    name: str
    digest: str
    role: str
    collections: list[str]
    created_at: datetime
    revoked_at: datetime | None = None
    requests_per_minute: int | None = None


def any_exists(connection: Connection) -> bool:
    return connection.scalar(_ANY) is not None


def get(connection: Connection, key_id: str) -> StoredKey | None:
    row = connection.execute(_BY_ID, {"id": key_id}).first()
    return StoredKey(*row) if row else None


def list_all(connection: Connection) -> list[StoredKey]:
    return [StoredKey(*row) for row in connection.execute(select(keys).order_by(keys.c.created_at))]


def insert(connection: Connection, key: StoredKey) -> None:
    connection.execute(keys.insert(), asdict(key))


def revoke(connection: Connection, key_id: str) -> bool:
    """Whether there is such a key."""
    revoked_at = func.coalesce(keys.c.revoked_at, bindparam("now", type_=keys.c.revoked_at.type))
    change = keys.update().where(keys.c.id == key_id).values(revoked_at=revoked_at)
    return connection.execute(change, {"now": datetime.now(UTC)}).rowcount > 0
