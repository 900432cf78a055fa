"""Builds the voiceprints that are missing or stale."""

import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched

from app.errors import AppError, Problem
from app.scoring.registry import Recognizer, Registry
from app.services.jobs import JobQueue
from app.services.progress import ProgressCallback
from app.services.speakers.voiceprints import VoiceprintBuilder
from app.storage import speakers, voiceprints
from app.storage.database import Database

JOB_SECONDS = 10
SPEAKERS_A_THREAD = 8  # in one turn, for which another process may be waiting


class Rebuilder:
    def __init__(
        self, database: Database, registry: Registry, jobs: JobQueue, threads: int
    ) -> None:
        self._database = database
        self._registry = registry
        self._jobs = jobs
        self._threads = threads

    def request(self, recognizer: Recognizer, collection: str) -> None:
        self._jobs.start()
        self._jobs.submit(("rebuild", recognizer.engine.name, collection))

    def run_job(self, engine: str, collection: str) -> None:
        """It goes to the back of the queue now and then, so that other jobs get a turn."""
        recognizer, deadline = self._registry.get(engine), time.monotonic() + JOB_SECONDS
        with self._database.read() as connection:
            ids = voiceprints.lacking(connection, recognizer.fingerprint, collection=collection)
        for _ in self.rebuild_each(recognizer, ids):
            if time.monotonic() > deadline:
                return self.request(recognizer, collection)
        return None

    def rebuild_all(self, recognizer: Recognizer, on_progress: ProgressCallback) -> int:
        """Build what any collection lacks, and return the number of speakers."""
        with self._database.read() as connection:
            ids = voiceprints.lacking(connection, recognizer.fingerprint)
        for done, _ in enumerate(self.rebuild_each(recognizer, ids, self._threads), 1):
            on_progress(done, len(ids))
        return len(ids)

    def rebuild_each(
        self, recognizer: Recognizer, ids: Sequence[str], threads: int = 1
    ) -> Iterator[str]:
        """Yields each id when it is done. Processes take turns, so none repeats another's work."""
        for batch in batched(ids, SPEAKERS_A_THREAD * threads, strict=False):
            turn = self._database.exclusive(f"rebuild-{recognizer.fingerprint}")
            with turn, ThreadPoolExecutor(threads) as pool:
                built = pool.map(partial(self.rebuild, recognizer), batch)
                yield from (id_ for id_, _ in zip(batch, built, strict=True))

    def rebuild(self, recognizer: Recognizer, speaker_id: str) -> None:
        """Build and save one voiceprint, unless it is fresh or its speaker is gone."""
        if self._jobs.stopping.is_set():
            raise AppError(Problem.REBUILDING, "The service is stopping. Try again.")
        with self._database.read() as connection:
            lacking = voiceprints.lacking(connection, recognizer.fingerprint, [speaker_id])
            speaker = speakers.get(connection, speaker_id) if lacking else None
        if speaker is None:
            return
        builder = VoiceprintBuilder(self._database, {})
        template = builder.build(recognizer.engine, speaker.samples)
        with self._database.write() as connection:
            builder.save(connection, speaker, recognizer, template)

    def delete_outdated(self, recognizer: Recognizer) -> None:
        with self._database.write() as connection:
            voiceprints.delete_outdated(connection, recognizer)
