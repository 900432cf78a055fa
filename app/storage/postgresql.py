"""PostgreSQL: shared by any number of workers and replicas."""

import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, cast
from urllib.parse import quote, unquote

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection

from app.errors import AppError, Problem
from app.storage.database import LOCK_TIMEOUT_SECONDS, Database
from app.storage.tables import schema

# How long to wait for an answer. Each use of a connection starts with a ping.
PING_TIMEOUT_SECONDS = 2
READ_TIMEOUT_SECONDS = 10
WRITE_TIMEOUT_SECONDS = 2 * LOCK_TIMEOUT_SECONDS
# A replica that hangs or is cut off while it holds a lock loses it after this long.
IDLE_WRITER_SECONDS = 20
IDLE_TASK_SECONDS = 300


class TimedConnection(psycopg.Connection):
    """Gives up on a frozen server, whose kernel still acknowledges packets. libpq never would."""

    timeout_seconds: float | None = PING_TIMEOUT_SECONDS

    def wait[T](self, gen: PQGen[T], interval: float = 0.1, timeout: float | None = None) -> T:
        try:
            return super().wait(gen, interval, timeout or self.timeout_seconds)
        except psycopg.OperationalError:
            if self.info.transaction_status is psycopg.pq.TransactionStatus.ACTIVE:
                self.close()  # the answer may yet come, and would be taken for the next one's
            raise


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        given = _parse(url)
        defaults = {
            "connect_timeout": os.environ.get("PGCONNECT_TIMEOUT", 3),
            "tcp_user_timeout": 10_000,
        }
        conninfo = make_conninfo("", **defaults | given | {"client_encoding": "utf8"})
        # Behind PgBouncer, the next statement may meet a server that prepared none.
        self._connect = partial(TimedConnection.connect, conninfo, prepare_threshold=None)
        super().__init__(
            "postgresql+psycopg://",
            make_conninfo("", **{key: given.get(key) for key in ("host", "port", "dbname")}),
            creator=self._connect,
            pool_pre_ping=True,
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with super().read() as connection:
            driver = _driver(connection)
            driver.timeout_seconds = READ_TIMEOUT_SECONDS
            try:
                yield connection
            finally:
                driver.timeout_seconds = PING_TIMEOUT_SECONDS

    @contextmanager
    def exclusive(self, task: str) -> Iterator[None]:
        with self.read() as connection, connection.begin():
            _driver(connection).timeout_seconds = IDLE_TASK_SECONDS + READ_TIMEOUT_SECONDS
            connection.exec_driver_sql(f"BEGIN; {_lock(task, IDLE_TASK_SECONDS)}")
            _driver(connection).timeout_seconds = READ_TIMEOUT_SECONDS
            yield

    def purge_deleted(self, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> None:
        """Deleted rows stay in PostgreSQL's files until it vacuums and reuses their space."""

    def vacuum(self) -> None:
        with self.read() as connection:
            _driver(connection).timeout_seconds = None
            connection.exec_driver_sql(f"VACUUM FULL {', '.join(schema.tables)}")

    def job_storage(self) -> dict[str, Any]:
        from huey.storage import PostgresStorage

        # It polls, since LISTEN does not pass through PgBouncer.
        return {"storage_class": PostgresStorage, "connection": self._connect, "blocking": False}

    @contextmanager
    def _transaction(self, connection: Connection, use_reserve: bool) -> Iterator[None]:
        _driver(connection).timeout_seconds = WRITE_TIMEOUT_SECONDS
        connection.exec_driver_sql(
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'; "
            f"{_lock('write', IDLE_WRITER_SECONDS)}"
        )
        yield

    def _is_out_of_space(self, cause: BaseException) -> bool:
        return isinstance(cause, psycopg.errors.DiskFull)


def _parse(url: str) -> dict[str, Any]:
    """As psql does, but SQLAlchemy's `+driver` and a password that is not escaped pass too."""
    url = re.sub(r"^(\w+)\+\w+://", r"\1://", url)
    password = r"^(\w+://[^:/@\[?]*:)(?!\d+[/,?])([^@]*)(?=@)"  # the lookahead spares a port
    url = re.sub(password, lambda found: found[1] + quote(unquote(found[2]), safe=""), url)
    try:
        return conninfo_to_dict(url)
    except psycopg.ProgrammingError:  # its message may quote the password
        raise AppError(
            Problem.CANNOT_START,
            "VOICEID_DATABASE_URL must be a URL that psql takes, "
            "such as postgresql://USER:PASSWORD@HOST/NAME.",
        ) from None


def _driver(connection: Connection) -> TimedConnection:
    return cast(TimedConnection, connection.connection.driver_connection)


def _lock(task: str, idle_seconds: float) -> str:
    return (
        f"SET LOCAL idle_in_transaction_session_timeout = '{idle_seconds}s'; "
        f"SELECT pg_advisory_xact_lock({zlib.crc32(f'voiceid {task}'.encode())})"
    )
