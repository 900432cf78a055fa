"""PostgreSQL: shared by any number of workers and replicas."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection

from app.storage.database import LOCK_TIMEOUT_SECONDS, Database

DISK_FULL = "53100"
# A replica that hangs or is cut off while it holds a lock loses it after this long.
SILENT_WRITER_SECONDS = 20
SILENT_WORKER_SECONDS = 300


class PostgresDatabase(Database):
    def __init__(self, url: URL) -> None:
        super().__init__(
            url.set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            client_encoding="utf8",
            connect_args={"connect_timeout": 3, "tcp_user_timeout": 10_000},
        )

    @contextmanager
    def exclusive(self, task: str) -> Iterator[None]:
        with self.read() as connection, connection.begin():
            connection.exec_driver_sql(f"BEGIN; {_lock(task, SILENT_WORKER_SECONDS)}")
            yield

    def purge_deleted(self, patience_seconds: float = LOCK_TIMEOUT_SECONDS) -> None:
        """Deleted rows stay in PostgreSQL's files until it vacuums and reuses their space."""

    def _begin_writing(self, connection: Connection) -> None:
        connection.exec_driver_sql(
            "BEGIN ISOLATION LEVEL READ COMMITTED; "
            f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT_SECONDS}s'; "
            f"{_lock('write', SILENT_WRITER_SECONDS)}"
        )

    def _is_out_of_space(self, cause: BaseException) -> bool:
        return getattr(cause, "sqlstate", None) == DISK_FULL


def _lock(task: str, silent_seconds: float) -> str:
    return (
        f"SET LOCAL idle_in_transaction_session_timeout = '{silent_seconds}s'; "
        f"SELECT pg_advisory_xact_lock({zlib.crc32(f'voiceid {task}'.encode())})"
    )
