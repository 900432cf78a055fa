"""SQLite: one private file in the data folder."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import URL, Connection, event

from app.errors import OUT_OF_SPACE, AppError, Problem
from app.settings import MEGABYTE
from app.storage.database import LOCK_TIMEOUT_SECONDS, Database

PRAGMAS = (
    "journal_size_limit = 67108864",  # or the log would keep the size of the largest import
    "synchronous = FULL",
    "secure_delete = ON",
    "foreign_keys = ON",
)
PAGE_BYTES = 1024  # the size of the spacer columns; see the first migration
MAX_RESERVE_BYTES = 64 * MEGABYTE


class DiskReserve:
    """A file that holds space back. Deleting needs some, since its zeros go through the log."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def fill(self, connection: Connection) -> None:
        """To more than the database's size, which is the most that a delete can write."""
        pages = connection.exec_driver_sql("PRAGMA page_count").scalar_one()
        wanted = min(1.1 * pages * PAGE_BYTES, MAX_RESERVE_BYTES)
        self._path.touch(mode=0o600)
        with self._path.open("ab") as file:
            while file.tell() < wanted:
                file.write(os.urandom(MEGABYTE // 4))  # a file system may compress zeros away

    def release_if_free_below(self, num_bytes: int) -> bool:
        if low := shutil.disk_usage(self._path.parent).free < num_bytes:
            self._path.unlink(missing_ok=True)
        return low


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._reserve = DiskReserve(path.with_name(f"{path.name}.reserve"))
        # SQLite gives its log files the mode of this one. Closing a file drops the process's
        # locks on it, so one that exists is not opened.
        if not path.exists():
            path.touch(mode=0o600)
        self._reserve.release_if_free_below(MEGABYTE // 8)  # even reading needs the log's index
        url = URL.create("sqlite", database=str(path))
        super().__init__(url, str(path), connect_args={"timeout": LOCK_TIMEOUT_SECONDS})
        event.listen(self.engine, "connect", self._configure)

    def _configure(self, connection: sqlite3.Connection, _record: object) -> None:
        if connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            # Switching fails at once, without waiting, when two processes try it together.
            with self.exclusive("connect"):
                connection.execute(f"PRAGMA page_size = {PAGE_BYTES}")
                connection.execute("PRAGMA journal_mode = WAL")
        for pragma in PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    @contextmanager
    def scan(self) -> Iterator[Connection]:
        """Mapping the file spares a system call for each small page. Kept, it would pass for
        memory in use.
        """
        with self.read() as connection:
            connection.exec_driver_sql(f"PRAGMA mmap_size = {self._path.stat().st_size}")
            try:
                yield connection
            finally:
                connection.exec_driver_sql("PRAGMA mmap_size = 0")

    def exclusive(self, task: str) -> AbstractContextManager[object]:
        return FileLock(self._path.with_name(f"{self._path.name}.{task}.lock"), mode=0o600)

    def purge_deleted(self, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> None:
        deadline = time.monotonic() + timeout_seconds
        while True:
            with self._write_lock(), self.read() as connection:
                if _checkpoint(connection):
                    with suppress(OSError):
                        self._reserve.fill(connection)
                    return
            if time.monotonic() > deadline:
                raise AppError(
                    Problem.DATABASE_UNAVAILABLE,
                    "The change is saved, but another program is using the database, so "
                    "deleted data stays in its log until the next delete or restart.",
                )
            time.sleep(0.01)

    def vacuum(self) -> None:
        self.purge_deleted()

    def job_storage(self) -> dict[str, Any]:
        from huey.storage import SqliteStorage

        path = self._path.with_name(f"{self._path.name}.jobs")
        if not path.exists():
            path.touch(mode=0o600)
        return {"storage_class": SqliteStorage, "filename": str(path), "fsync": False}

    @contextmanager
    def _transaction(self, connection: Connection, use_reserve: bool) -> Iterator[None]:
        if use_reserve and self._reserve.release_if_free_below(MAX_RESERVE_BYTES):
            _checkpoint(connection)
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        yield
        if not use_reserve:
            try:
                self._reserve.fill(connection)  # or else what is stored might not be erasable
            except OSError as error:
                raise self._explain(error) from error

    def _is_out_of_space(self, cause: BaseException) -> bool:
        name = getattr(cause, "sqlite_errorname", "")
        return name.startswith(("SQLITE_FULL", "SQLITE_IOERR")) or (
            getattr(cause, "errno", None) in OUT_OF_SPACE
        )


def _checkpoint(connection: Connection) -> bool:
    """One short try at emptying the log, so that an outside reader does not hold up writers."""
    connection.exec_driver_sql("PRAGMA busy_timeout = 250")
    try:
        return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    finally:
        connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_TIMEOUT_SECONDS * 1000}")
