"""Keeps each collection's gallery in step with the database."""

import threading
import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import batched

from app.errors import AppError, Problem
from app.scoring.gallery import Gallery, Search
from app.scoring.query import Query
from app.scoring.registry import Recognizer
from app.scoring.voiceprints import ImpostorQuery, Unusable
from app.services.collections.lookup import collection_not_found
from app.services.speakers.rebuilding import Rebuilder
from app.storage import events, speakers, voiceprints
from app.storage.database import Database

MAX_WAIT_SECONDS = 15  # a rebuild that will end sooner is waited for
MIN_WAIT_SECONDS = 3  # long enough to tell how fast a rebuild goes
POLL_SECONDS = 0.05
STALLED_SECONDS = 10
FORGOTTEN_SECONDS = 120
MAX_GALLERIES = 1000  # in memory; the one used longest ago is read again when it is next asked
NOT_BUILT_YET = Unusable("This speaker has just changed, and their voiceprint is being built.")


@dataclass
class Rebuild:
    """A rebuild in the background, as those who wait for it have seen it."""

    started: float
    built_before: int
    seen_at: float = field(default_factory=time.monotonic)


class LiveGallery:
    """One collection's speakers, or its voices that are not `named`, under one engine."""

    def __init__(
        self,
        database: Database,
        rebuilder: Rebuilder,
        collection: str,
        recognizer: Recognizer,
        named: bool,
    ) -> None:
        self.recognizer = recognizer
        self.gallery = Gallery(recognizer.engine, recognizer.calibration, self._impostor_queries)
        self._database = database
        self._rebuilder = rebuilder
        self._collection = collection
        self._named = named
        self._whose = collection, named, recognizer.fingerprint
        self._lock = threading.Lock()
        self._revision = 0
        self._lacking: dict[str, None] = {}
        self._num_built = 0
        self._rebuild: Rebuild | None = None

    def catch_up(self) -> bool:
        """Apply every change committed before this call, and say whether the collection exists."""
        with self._database.read() as connection:
            latest = events.latest_revision(connection, self._collection)
        if (latest or 0) == self._revision:
            return latest is not None
        with self._lock:
            with self._database.read() as connection:
                latest = events.latest_revision(connection, self._collection)
                changed = None  # at the first load, or after a backup was restored
                if latest and 0 < self._revision <= latest:
                    changed = events.changed_since(connection, self._collection, self._revision)
            if changed is None:
                self._load()
            else:
                self._reload(changed)
            self._revision = latest or 0
        return latest is not None

    def complete(self, revision: int | None = None) -> None:
        """Catch up and build the missing voiceprints, or say how long that will take.

        If the gallery is at `revision`, the database is not asked for a later one.
        """
        if revision != self._revision and not self.catch_up():
            raise collection_not_found(self._collection)
        if not self._lacking:
            self._rebuild = None
            return
        asked = time.monotonic()
        rebuild = self._rebuild
        if not rebuild or asked > rebuild.seen_at + FORGOTTEN_SECONDS:
            rebuild = self._rebuild = Rebuild(asked, self._num_built)
        while remaining := self._reload_built():
            self.request_rebuild()  # each time, since a speaker may change just as a job ends
            rebuild.seen_at = now = time.monotonic()
            elapsed, done = now - rebuild.started, self._num_built - rebuild.built_before
            if not done and elapsed > STALLED_SECONDS:
                # No worker gets on with it. Trying it here either helps or tells the cause.
                self._rebuilder.rebuild(self.recognizer, min(self._lacking, default=""))
            seconds = elapsed / max(done, 1) * remaining
            if elapsed > MIN_WAIT_SECONDS and elapsed + seconds > MAX_WAIT_SECONDS:
                done, total = len(self.gallery) - remaining, len(self.gallery)
                raise AppError(
                    Problem.REBUILDING,
                    f"{done} of {total} voiceprints are built for {self.gallery.engine.name}. "
                    f"Try again in about {int(seconds) + 1} s.",
                    done=done,
                    total=total,
                    retry_after=min(int(seconds) + 1, 60),
                )
            time.sleep(POLL_SECONDS)
        self._rebuild = None

    def search_one(self, query: Query, speaker_id: str) -> Search:
        """Score one speaker, without waiting for the others' voiceprints."""
        self.catch_up()
        while True:
            found = self.gallery.search(query, 1, {speaker_id})
            if not found.skipped or found.skipped[0].reason != NOT_BUILT_YET.reason:
                return found
            self._rebuilder.rebuild(self.recognizer, speaker_id)
            with self._lock:
                self._reload({speaker_id})

    def request_rebuild(self) -> None:
        if self._lacking:
            self._rebuilder.request(self.recognizer, self._collection)

    def _reload_built(self) -> int:
        """Returns the number that are still lacking."""
        with self._lock:
            with self._database.read() as connection:
                fingerprint, collection = self.recognizer.fingerprint, self._collection
                still = voiceprints.lacking(connection, fingerprint, collection=collection)
            self._reload(self._lacking.keys() - still)
            return len(self._lacking)

    def _load(self) -> None:
        gone = set(self.gallery.ids())
        with self._database.scan() as connection:
            self.gallery.expect(speakers.count(connection, self._collection, self._named))
            for members in voiceprints.all_members(connection, *self._whose):
                self._put(members)
                gone.difference_update(id_ for id_, _, _ in members)
        self._remove(gone)

    def _reload(self, listed: Iterable[str]) -> None:
        for ids in batched(dict.fromkeys(listed), voiceprints.BATCH_SIZE, strict=False):
            with self._database.read() as connection:
                members = voiceprints.members(connection, *self._whose, ids)
            self._put(members)
            self._remove(set(ids).difference(id_ for id_, _, _ in members))

    def _put(self, members: Sequence[voiceprints.Member]) -> None:
        self.gallery.put_all([(id_, name, built or NOT_BUILT_YET) for id_, name, built in members])
        self._settle([id_ for id_, _, _ in members])
        self._lacking |= {id_: None for id_, _, built in members if built is None}

    def _remove(self, ids: Collection[str]) -> None:
        for speaker_id in ids:
            self.gallery.remove(speaker_id)
        self._settle(ids)

    def _settle(self, ids: Collection[str]) -> None:
        """Count those of them that were waited for."""
        for speaker_id in self._lacking.keys() & ids:
            del self._lacking[speaker_id]
            self._num_built += 1

    def _impostor_queries(self, ids: Collection[str]) -> dict[str, list[ImpostorQuery]]:
        with self._database.read() as connection:
            return voiceprints.impostor_queries(connection, self.recognizer.fingerprint, ids)


class Galleries:
    def __init__(self, database: Database, rebuilder: Rebuilder) -> None:
        self._database = database
        self._rebuilder = rebuilder
        self._live: OrderedDict[tuple[str, str, bool], LiveGallery] = OrderedDict()
        self._lock = threading.Lock()

    def live(self, collection: str, recognizer: Recognizer, *, named: bool = True) -> LiveGallery:
        key = collection, recognizer.engine.name, named
        with self._lock:
            live = self._live.get(key)
            if live and live.recognizer is recognizer:
                self._live.move_to_end(key)
                return live
        fresh = LiveGallery(self._database, self._rebuilder, collection, recognizer, named)
        with self._database.read() as connection:
            if not events.latest_revision(connection, collection):
                return fresh  # asking for made-up collections must not fill memory
        with self._lock:
            live = self._live.get(key)
            if live is None or live.recognizer is not recognizer:
                live = self._live[key] = fresh
            if len(self._live) > MAX_GALLERIES:
                self._live.popitem(last=False)
        return live
