"""Seals stored values with AES-256-GCM, each bound to its column and row.

Values are sealed with a data key. The database keeps its data keys, sealed in turn with the
operator's key, so that one transaction can change that key for all of them.
"""

import json
import os
import struct
from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from sqlalchemy import JSON, Column, Connection, func, select

from app.errors import AppError, Problem
from app.storage.tables import data_keys

NONCE_BYTES = 12
HEADER = struct.Struct(">4sI")  # the mark, and the data key's number
MARK = b"\xff" * 4  # no plain value starts so: as a float it is not a number
PLAIN = 0  # stands among the data keys for as long as some value may be plain

type RowKey = Sequence[object]


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._aead = AESGCM(key)

    def seal(self, data: bytes, place: str) -> bytes:
        nonce = os.urandom(NONCE_BYTES)
        return nonce + self._aead.encrypt(nonce, data, place.encode())

    def open(self, data: bytes, place: str) -> bytes | None:
        """None unless this key sealed exactly this, for this place."""
        with suppress(InvalidTag, ValueError):
            return self._aead.decrypt(data[:NONCE_BYTES], data[NONCE_BYTES:], place.encode())
        return None


class Keyring:
    """One database's data keys. They are read again when another process has added one."""

    def __init__(self) -> None:
        self.master: Cipher | None = None
        self._ciphers: dict[int, Cipher | None] = {PLAIN: None}

    def load(self, connection: Connection) -> None:
        keys = self._unwrap(connection)
        self._ciphers = {number: Cipher(key) if key else None for number, key in keys.items()}

    def add_key(self, connection: Connection, master: Cipher) -> None:
        """Seal with a new data key from now on, and let only `master` open the database."""
        keys = self._unwrap(connection)
        keys[max(keys) + 1] = AESGCM.generate_key(256)
        rows = [
            {"number": number, "wrapped": key and master.seal(key, f"data key {number}")}
            for number, key in keys.items()
        ]
        connection.execute(data_keys.delete())
        connection.execute(data_keys.insert(), rows)
        self.master = master

    def _unwrap(self, connection: Connection) -> dict[int, bytes]:
        keys = {}
        for number, wrapped in connection.execute(select(data_keys)).all():
            key = self.master.open(wrapped, f"data key {number}") if self.master else None
            if key is None and number != PLAIN:
                given = "is not its key" if self.master else "is not set"
                raise AppError(
                    Problem.WRONG_ENCRYPTION_KEY,
                    f"The data is encrypted, and VOICEID_ENCRYPTION_KEY {given}. "
                    "Start again with the key that `voiceid encrypt` was last given.",
                )
            keys[number] = key or b""
        return keys or {PLAIN: b""}

    def cipher(self, connection: Connection, number: int) -> Cipher | None:
        if number not in self._ciphers:
            self.load(connection)
        if number not in self._ciphers:
            raise _damaged()
        return self._ciphers[number]


def newest_key(connection: Connection) -> int:
    return connection.scalar(select(func.max(data_keys.c.number))) or PLAIN


def key_of(column: Column[Any], stored: Any) -> int:
    """The number of the data key that a stored value is sealed with."""
    if isinstance(column.type, JSON):
        stored = b64decode(stored[:12]) if isinstance(stored, str) else b""
    return HEADER.unpack_from(stored)[1] if stored[:4] == MARK else PLAIN


def seal(connection: Connection, column: Column[Any], row: RowKey, value: Any) -> Any:
    """Call it in the transaction that stores the value, so that the key is still the newest."""
    if value is None or value == b"":
        return value
    number = newest_key(connection)
    if not (cipher := _keyring(connection).cipher(connection, number)):
        return value
    is_json = isinstance(column.type, JSON)
    data = json.dumps(value).encode() if is_json else value
    sealed = HEADER.pack(MARK, number) + cipher.seal(data, _place(column, row))
    return b64encode(sealed).decode() if is_json else sealed


def unseal(connection: Connection, column: Column[Any], row: RowKey, stored: Any) -> Any:
    if stored is None or stored == b"":
        return stored
    if not (cipher := _keyring(connection).cipher(connection, key_of(column, stored))):
        return stored
    is_json = isinstance(stored, str)
    sealed = b64decode(stored) if is_json else stored
    if (data := cipher.open(sealed[HEADER.size :], _place(column, row))) is None:
        raise _damaged()
    return json.loads(data) if is_json else data


def sealed_row(connection: Connection, table: Any, values: dict[str, Any]) -> dict[str, Any]:
    """The values, which include the primary key, with those of sealed columns sealed."""
    row = [values[column.name] for column in table.primary_key]
    return values | {
        column.name: seal(connection, column, row, values[column.name])
        for column in table.c
        if column.info.get("sealed") and column.name in values
    }


def _keyring(connection: Connection) -> Keyring:
    keyring: Keyring = connection.get_execution_options()["keyring"]
    return keyring


def _place(column: Column[Any], row: RowKey) -> str:
    return " ".join([column.table.name, column.name, *map(str, row)])


def _damaged() -> AppError:
    return AppError(
        Problem.DAMAGED_DATA,
        "A stored value cannot be decrypted: it was altered, or copied from another row. "
        "Restore it from a backup.",
    )
