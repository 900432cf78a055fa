"""Connections, transactions and locks, with the same guarantees on SQLite and PostgreSQL."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from sqlalchemy import URL, Connection, create_engine, exc

from app.errors import AppError, Problem
from app.storage.encryption import Keyring

LOCK_TIMEOUT_SECONDS = 30


class Database(ABC):
    def __init__(self, url: URL | str, location: str, **options: object) -> None:
        self.location = location  # for messages, so it holds no password
        self.keyring = Keyring()
        # Each read is one statement, so only writes open a transaction.
        self.engine = create_engine(
            url,
            isolation_level="AUTOCOMMIT",
            hide_parameters=True,
            pool_size=8,
            max_overflow=24,
            execution_options={"keyring": self.keyring},
            **options,
        )
        self._writer = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError) as error:
            raise self._explain(error.orig or error) from error
        except exc.TimeoutError as error:
            raise self._explain(error) from error

    def scan(self) -> AbstractContextManager[Connection]:
        """A read that goes through a whole collection."""
        return self.read()

    @contextmanager
    def write(self, *, use_reserve: bool = False) -> Iterator[Connection]:
        """One transaction, and the only writer among all processes.

        Writers therefore commit in the order of their revisions, and none can commit late.
        `use_reserve` is for a change that a full disk must not prevent.
        """
        with (
            self._write_lock(),
            self.read() as connection,
            connection.begin(),
            self._transaction(connection, use_reserve),
        ):
            yield connection

    @contextmanager
    def erase(self) -> Iterator[Connection]:
        """A write that deletes personal data."""
        with self.write(use_reserve=True) as connection:
            yield connection
        self.purge_deleted()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _write_lock(self) -> Iterator[None]:
        """This process's writers queue here, where they hold no connection and do not poll."""
        if not self._writer.acquire(timeout=LOCK_TIMEOUT_SECONDS):
            raise self._explain(TimeoutError())
        try:
            yield
        finally:
            self._writer.release()

    def _explain(self, cause: BaseException) -> AppError:
        if self._is_out_of_space(cause):
            return AppError(
                Problem.STORAGE_FULL,
                "The database cannot write: its disk is full or failing. "
                "Free some space and try again.",
            )
        return AppError(
            Problem.DATABASE_UNAVAILABLE, "The database is unreachable or busy. Try again shortly."
        )

    @abstractmethod
    def exclusive(self, task: str) -> AbstractContextManager[object]:
        """Wait until no other process is doing this task. Writers are not held up."""

    @abstractmethod
    def purge_deleted(self, timeout_seconds: float = LOCK_TIMEOUT_SECONDS) -> None:
        """Drop what the files still hold of deleted rows, where the database allows it."""

    @abstractmethod
    def vacuum(self) -> None:
        """Leave nothing of overwritten values in the tables' files, however long that takes."""

    @abstractmethod
    def job_storage(self) -> dict[str, Any]:
        """The options with which Huey keeps its queues where all the processes see them."""

    @abstractmethod
    def _transaction(
        self, connection: Connection, use_reserve: bool
    ) -> AbstractContextManager[None]:
        """Begin, and take the lock that writers share. The caller commits."""

    @abstractmethod
    def _is_out_of_space(self, cause: BaseException) -> bool: ...
