"""What falls due with time. Any number of processes may do it at once: each step is done once."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from app.services.recordings.erasure import erase_recording, erase_spent_audio
from app.services.recordings.worker import RecordingWorker
from app.services.speakers.activity import MatchLog
from app.services.speakers.erasure import erase_speakers
from app.storage import calls, collections, recordings, speakers
from app.storage.database import Database

ACTOR = "retention"


@dataclass(frozen=True)
class Upkeep:
    database: Database
    matches: MatchLog
    worker: RecordingWorker

    def __call__(self) -> None:
        self.worker.requeue_lost()
        erase_spent_audio(self.database)
        with self.database.read() as connection:
            found = collections.list_all(connection)
            has_old_calls = calls.any_expired(connection)
        if has_old_calls:
            with self.database.write(use_reserve=True) as connection:
                calls.delete_expired(connection)
        for collection in found:
            if days := collection.policies.retention_days:
                self._erase_older(collection.name, datetime.now(UTC) - timedelta(days))

    def _erase_older(self, collection: str, time: datetime) -> None:
        self.matches.flush()
        with self.database.read() as connection:
            old = recordings.ids_in(connection, collection, time)
            is_due = speakers.batch_to_delete(connection, collection, time) or calls.any_before(
                connection, collection, time
            )
        for recording_id in old:
            erase_recording(self.database, ACTOR, recording_id)
        while is_due:
            with self.database.erase() as connection:
                calls.delete_before(connection, collection, time)
                ids = speakers.batch_to_delete(connection, collection, time)
                erase_speakers(connection, ACTOR, collection, *ids)
            is_due = bool(ids)
