"""SQLite: one private file in the data folder."""

import sqlite3
import time
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, event

from app.errors import AppError, Problem
from app.storage.database import LOCK_TIMEOUT_SECONDS, Database

PRAGMAS = (
    "page_size = 1024",  # the size of the spacer columns; see the first migration
    "journal_mode = WAL",
    "journal_size_limit = 67108864",  # or the log would keep the size of the largest import
    "synchronous = FULL",
    "secure_delete = ON",
    "foreign_keys = ON",
)


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        # SQLite gives its log files the mode of this one. Closing a file drops the process's
        # locks on it, so one that exists is not opened.
        if not path.exists():
            path.touch(mode=0o600)
        super().__init__(
            URL.create("sqlite", database=str(path)), connect_args={"timeout": LOCK_TIMEOUT_SECONDS}
        )
        self._path = path
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: sqlite3.Connection, _record: object) -> None:
        # Switching to WAL fails at once, without waiting, when two processes try it together.
        with self.exclusive("connect"):
            for pragma in PRAGMAS:
                connection.execute(f"PRAGMA {pragma}")
        # SQLite's own lower() knows only ASCII.
        connection.create_function("lower", 1, str.lower, deterministic=True)

    def exclusive(self, task: str) -> AbstractContextManager[object]:
        return FileLock(self._path.with_name(f"{self._path.name}.{task}.lock"), mode=0o600)

    def purge_deleted(self, patience_seconds: float = LOCK_TIMEOUT_SECONDS) -> None:
        deadline = time.monotonic() + patience_seconds
        while not self._empty_log():
            if time.monotonic() > deadline:
                raise AppError(
                    Problem.DATABASE_UNAVAILABLE,
                    "The change is saved, but another program is reading the database, so "
                    "deleted data stays in its log until the next delete or restart.",
                )
            time.sleep(0.01)

    def _empty_log(self) -> bool:
        """One short try, so that an outside reader does not hold up the writers too."""
        with self._turn_to_write(), self.read() as connection:
            connection.exec_driver_sql("PRAGMA busy_timeout = 250")
            try:
                return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
            finally:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_TIMEOUT_SECONDS * 1000}")

    def _begin_writing(self, connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _is_out_of_space(self, cause: BaseException) -> bool:
        return getattr(cause, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR"))
