"""Notes who was matched, for retention, without a write for every search."""

import threading
from contextlib import suppress
from itertools import batched

from app.errors import AppError
from app.storage import speakers
from app.storage.database import Database

DELAY_SECONDS = 5


class MatchLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._ids: set[str] = set()
        self._timer: threading.Timer | None = None

    def note(self, speaker_id: str) -> None:
        with self._lock:
            self._ids.add(speaker_id)
            if not self._timer:
                self._timer = threading.Timer(DELAY_SECONDS, self.try_to_flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer, ids, self._ids = None, self._ids, set()
        try:
            for batch in batched(ids, speakers.BATCH_SPEAKERS, strict=False):
                with self._database.write() as connection:
                    speakers.mark_active(connection, batch)
        except AppError:
            with self._lock:
                self._ids |= ids
            raise

    def try_to_flush(self) -> None:
        with suppress(AppError):  # the ids wait for the next time
            self.flush()
