"""Fills a database with synthetic speakers, far faster than enrolling them would."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import islice
from uuid import UUID

import numpy as np

from app.audio.flac import encode_flac
from app.audio.recording import Recording
from app.features.frames import Floats
from app.scoring.cohort import COHORT_SIZE
from app.scoring.voiceprints import template_from_audio
from app.services.collections.lookup import ensure_collection
from app.services.keys.access import COMMAND_LINE
from app.settings import Settings
from app.storage import events, tables
from app.storage.schema import open_database
from app.storage.speakers import StoredSample, StoredSpeaker, to_row
from app.storage.voiceprints import pack_impostor_queries
from benchmarks.speed.workbench import NUM_ENROLLED, Variables, Workbench, speech

BATCH_SIZE = 2000
LARGE_QUERIES_BYTES = 10_000
SINCE = datetime(2020, 1, 1, tzinfo=UTC)


class SyntheticSpeakers:
    """Each voiceprint is a random blend of a few real ones."""

    def __init__(self, bench: Workbench, engine: str) -> None:
        self._recognizer = recognizer = bench.registry.get(engine)
        voices = [Recording(speech(person, 6)) for person in bench.people[NUM_ENROLLED:]]
        self._quality = Recording(bench.clips[0]).quality
        templates = [template_from_audio(recognizer.engine, [voice]) for voice in voices]
        self._vectors = np.stack([template.voiceprint.bands.ravel() for template in templates])
        self._impostor_queries = [
            pack_impostor_queries(template.impostor_queries) for template in templates
        ]

    def fill(
        self, data: Variables, collection: str, count: int, audio: Sequence[Floats] = ()
    ) -> list[str]:
        """Return their ids, oldest first. Without `audio` to share out, their samples are empty."""
        rng = np.random.default_rng(list(collection.encode()))
        ids = [str(UUID(bytes=rng.bytes(16), version=4)) for _ in range(count)]
        flacs = [encode_flac(samples) for samples in audio] or [b""]
        rows = self._rows(ids, collection, flacs, rng)
        database = open_database(Settings(**{"database_url": None, **data}))
        filled = tables.speakers, tables.samples, tables.voiceprints
        while batch := list(islice(rows, BATCH_SIZE)):
            with database.write() as connection:
                for table, values in zip(filled, zip(*batch, strict=True), strict=True):
                    connection.execute(table.insert(), values)
        with database.write() as connection:
            ensure_collection(connection, COMMAND_LINE, collection)
            events.record_each(connection, "benchmark", "imported", dict.fromkeys(ids, collection))
        if data.get("database_url"):
            with database.read() as connection:  # or PostgreSQL would, during the measurements
                connection.exec_driver_sql("VACUUM ANALYZE")
        database.close()
        return ids

    def _rows(
        self, ids: list[str], collection: str, flacs: list[bytes], rng: np.random.Generator
    ) -> Iterator[tuple[dict, dict, dict]]:
        # A classic engine's impostor queries would fill gigabytes, and only the cohort's are read.
        small = len(self._impostor_queries[0]) < LARGE_QUERIES_BYTES
        last_in_cohort = max(ids if small else sorted(ids)[: 2 * COHORT_SIZE])
        blends = rng.dirichlet(np.full(len(self._vectors), 0.3), len(ids)).astype(np.float32)
        measures = asdict(self._quality)
        for number, (id_, blend) in enumerate(zip(ids, blends, strict=True)):
            name, when = f"speaker {number}", SINCE + timedelta(seconds=number)
            sample = StoredSample(id_, when, sha256(id_.encode()).hexdigest(), self._quality, False)
            speaker = StoredSpeaker(id_, collection, name, {}, when, (sample,))
            yield (
                to_row(speaker),
                {
                    "id": id_,
                    "speaker_id": id_,
                    "created_at": when,
                    "digest": sample.digest,
                    "several_voices": False,
                    "flac": flacs[number % len(flacs)],
                    **measures,
                },
                {
                    "speaker_id": id_,
                    "fingerprint": self._recognizer.fingerprint,
                    "engine": self._recognizer.engine.name,
                    "audio_digest": speaker.audio_digest,
                    "narrowband": False,
                    "vectors": (blend @ self._vectors).tobytes(),
                    "impostor_queries": self._impostor_queries[blend.argmax()]
                    if id_ <= last_in_cohort
                    else b"",
                },
            )
