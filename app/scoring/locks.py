"""A lock for data that many threads read and few change."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ReadWriteLock:
    def __init__(self) -> None:
        self._door = threading.Lock()  # a waiting writer keeps new readers out
        self._readers = 0
        self._left = threading.Condition()

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self._door, self._left:
            self._readers += 1
        try:
            yield
        finally:
            with self._left:
                self._readers -= 1
                self._left.notify_all()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._door:
            with self._left:
                self._left.wait_for(lambda: self._readers == 0)
            yield
