"""Checks the encryption key at a start, and encrypts a database or changes its key."""

from collections.abc import Callable
from typing import Any

from sqlalchemy import Column, Connection, Table, func, select, tuple_

from app.errors import AppError, Problem
from app.settings import MEGABYTE
from app.storage.database import Database
from app.storage.encryption import PLAIN, Cipher, key_of, newest_key, seal, unseal
from app.storage.tables import data_keys, schema

BATCH_ROWS = 200
BATCH_BYTES = 16 * MEGABYTE
SEALED = [c for table in schema.tables.values() for c in table.c if c.info.get("sealed")]


def unlock(database: Database, key: bytes | None) -> None:
    """With a key, a database that holds nothing yet is encrypted from its start."""
    keyring = database.keyring
    keyring.master = Cipher(key) if key else None
    with database.read() as connection:
        keyring.load(connection)
        if not keyring.master or newest_key(connection):
            return
    with database.write() as connection:
        if not newest_key(connection):
            if any(connection.scalar(select(1).select_from(c.table).limit(1)) for c in SEALED):
                raise AppError(
                    Problem.WRONG_ENCRYPTION_KEY,
                    "VOICEID_ENCRYPTION_KEY is set, but the data is not encrypted yet. "
                    "Run `voiceid encrypt`.",
                )
            keyring.add_key(connection, keyring.master)
            connection.execute(data_keys.delete().where(data_keys.c.number == PLAIN))
        keyring.load(connection)


def encrypt(
    database: Database, key: bytes, old_key: bytes | None, on_progress: Callable[[int, int], None]
) -> None:
    """After the first transaction `key` opens everything, so a kill at any point loses nothing."""
    keyring, master = database.keyring, Cipher(key)
    with database.write() as connection:
        try:
            keyring.master = master
            keyring.load(connection)
            is_under_way = _count(connection, data_keys) > 1
        except AppError as error:
            if not old_key:
                detail = "The data has another key. Give that in VOICEID_OLD_ENCRYPTION_KEY."
                raise AppError(error.problem, detail) from None
            keyring.master, is_under_way = Cipher(old_key), False
        if not is_under_way:
            keyring.add_key(connection, master)
        number = newest_key(connection)
        total = sum(_count(connection, c.table) for c in SEALED)
    done = 0
    for column in SEALED:
        last: tuple[Any, ...] = ()
        while True:
            with database.write() as connection:
                rows = _reseal_batch(connection, column, last, number)
            if not rows:
                break
            last, done = rows[-1], done + len(rows)
            on_progress(done, total)
    with database.write() as connection:
        connection.execute(data_keys.delete().where(data_keys.c.number < number))
        keyring.load(connection)
    database.vacuum()


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _reseal_batch(
    connection: Connection, column: Column[Any], after: tuple[Any, ...], number: int
) -> list[tuple[Any, ...]]:
    """Returns the keys of the rows that it went through."""
    primary = tuple_(*column.table.primary_key)
    query = select(*primary.clauses).order_by(*primary.clauses).limit(BATCH_ROWS)
    rows, size = [], 0
    for row in connection.execute(query.where(primary > after) if after else query).all():
        stored = connection.scalar(select(column).where(primary == tuple(row)))
        if stored is not None and key_of(column, stored) < number:
            fresh = seal(connection, column, row, unseal(connection, column, row, stored))
            connection.execute(
                column.table.update().where(primary == tuple(row)).values({column: fresh})
            )
            size += len(fresh)
        rows.append(tuple(row))
        if size > BATCH_BYTES:
            break
    return rows
