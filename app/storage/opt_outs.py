"""Names that must not be enrolled again, kept only as keyed hashes."""

import hmac
import secrets
from collections.abc import Iterable
from uuid import uuid4

from sqlalchemy import Connection, select

from app.formats.entries import OptOutsEntry
from app.storage import names
from app.storage.encryption import sealed_row, unseal
from app.storage.tables import opt_out_keys, opt_outs


def _keys(connection: Connection, collection: str) -> dict[str, bytes]:
    """A collection has one, and another for each database that it was imported from."""
    query = select(*opt_out_keys.c["id", "secret"]).filter_by(collection=collection)
    return {
        id_: unseal(connection, opt_out_keys.c.secret, [id_], secret)[1:]
        for id_, secret in connection.execute(query).all()
    }


def _add_key(connection: Connection, collection: str, id_: str, secret: bytes) -> None:
    row = {"id": id_, "collection": collection, "secret": b"\0" + secret}  # never a seal's mark
    connection.execute(opt_out_keys.insert(), sealed_row(connection, opt_out_keys, row))


def _digests(connection: Connection, collection: str, name: str) -> dict[str, str]:
    """Under each key."""
    text = names.appearance(name).encode()
    keys = _keys(connection, collection)
    return {id_: hmac.digest(key, text, "sha256").hex() for id_, key in keys.items()}


def holds(connection: Connection, collection: str, name: str) -> bool:
    digests = _digests(connection, collection, name).values()
    return bool(digests) and bool(_stored(connection, digests))


def _stored(connection: Connection, digests: Iterable[str]) -> set[str]:
    return set(connection.scalars(select(opt_outs.c.digest).where(opt_outs.c.digest.in_(digests))))


def add(connection: Connection, collection: str, name: str) -> None:
    if not _keys(connection, collection):
        _add_key(connection, collection, str(uuid4()), secrets.token_bytes(32))
    if not holds(connection, collection, name):
        key_id, digest = _digests(connection, collection, name).popitem()
        connection.execute(opt_outs.insert(), {"digest": digest, "key_id": key_id})


def remove(connection: Connection, collection: str, name: str) -> bool:
    """Whether there was one."""
    digests = _digests(connection, collection, name).values()
    return connection.execute(opt_outs.delete().where(opt_outs.c.digest.in_(digests))).rowcount > 0


def dump(connection: Connection, collection: str) -> list[OptOutsEntry]:
    return [
        OptOutsEntry(
            id=id_,
            key=key.hex(),
            digests=list(connection.scalars(select(opt_outs.c.digest).filter_by(key_id=id_))),
        )
        for id_, key in _keys(connection, collection).items()
    ]


def restore(connection: Connection, collection: str, entry: OptOutsEntry) -> None:
    if entry.id not in _keys(connection, collection):
        _add_key(connection, collection, entry.id, bytes.fromhex(entry.key))
    for digest in entry.digests:
        if not _stored(connection, [digest]):
            connection.execute(opt_outs.insert(), {"digest": digest, "key_id": entry.id})
