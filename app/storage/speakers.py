"""Speakers and their samples."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select, tuple_

from app.audio.quality import Quality
from app.storage.tables import samples, speakers, voiceprints

FlacSource = Callable[[str], bytes]  # a sample's audio, by the sample's id


class Listed(NamedTuple):
    id: str
    collection: str
    name: str


@dataclass(frozen=True)
class StoredSample:
    id: str
    created_at: datetime
    digest: str
    quality: Quality
    several_voices: bool


@dataclass(frozen=True)
class StoredSpeaker:
    id: str
    collection: str
    name: str
    metadata: dict[str, Any]
    created_at: datetime
    samples: tuple[StoredSample, ...]

    @property
    def audio_digest(self) -> str:
        """Names the samples, in their order, so that a voiceprint can say what it came from."""
        return _digest("".join(sample.digest for sample in self.samples))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def name_digest(name: str) -> str:
    """The same for every way of encoding the same letters and accents."""
    return _digest(unicodedata.normalize("NFC", name))


def in_order(unordered: Iterable[StoredSample]) -> tuple[StoredSample, ...]:
    """Oldest first: the order that `audio_digest` and every voiceprint depend on."""
    return tuple(sorted(unordered, key=lambda sample: (sample.created_at, sample.id)))


_SPEAKERS = select(*speakers.c["id", "collection", "name", "metadata", "created_at"]).order_by(
    *speakers.c["created_at", "id"]
)
_SAMPLES = select(
    *samples.c["speaker_id", "id", "created_at", "digest", "several_voices"],
    *(samples.c[field.name] for field in fields(Quality)),
)


def _with_samples(connection: Connection, rows: Sequence[Any]) -> list[StoredSpeaker]:
    """Read apart, since a join would repeat the metadata for every sample."""
    theirs = _SAMPLES.where(samples.c.speaker_id.in_([row.id for row in rows]))
    owned = defaultdict(list)
    for owner, id_, created_at, digest, several_voices, *quality in connection.execute(theirs):
        owned[owner].append(
            StoredSample(id_, created_at, digest, Quality(*quality), several_voices)
        )
    return [
        StoredSpeaker(**row._asdict(), samples=in_order(owned[row.id]))
        for row in rows
        if row.id in owned  # or else they were deleted just now
    ]


def get(connection: Connection, speaker_id: str) -> StoredSpeaker | None:
    rows = connection.execute(_SPEAKERS.where(speakers.c.id == speaker_id)).all()
    return next(iter(_with_samples(connection, rows)), None)


def roster(connection: Connection, collection: str | None = None) -> dict[str, Listed]:
    """The speakers of one collection or of all, by id."""
    query = select(*speakers.c["id", "collection", "name"])
    if collection is not None:
        query = query.where(speakers.c.collection == collection)
    return {row.id: Listed(*row) for row in connection.execute(query)}


def ids_in(connection: Connection, collection: str) -> list[str]:
    """Oldest first."""
    query = select(speakers.c.id).where(speakers.c.collection == collection)
    return list(connection.scalars(query.order_by(*speakers.c["created_at", "id"])).all())


def ids_named(connection: Connection, collection: str, names: Iterable[str]) -> dict[str, str]:
    """The ids of those of the names that the collection has."""
    digests = {name: name_digest(name) for name in names}
    query = select(speakers.c.name_digest, speakers.c.id).where(
        speakers.c.collection == collection, speakers.c.name_digest.in_(digests.values())
    )
    found = {row.name_digest: row.id for row in connection.execute(query)}
    return {name: found[digest] for name, digest in digests.items() if digest in found}


def page(
    connection: Connection,
    collection: str,
    *,
    limit: int,
    after: tuple[datetime, str] | None = None,
    name: str | None = None,
    search: str | None = None,
) -> tuple[list[StoredSpeaker], int]:
    """The oldest speakers past `after`, and the number on all pages."""
    conditions = [speakers.c.collection == collection]
    if name is not None:
        conditions.append(speakers.c.name_digest == name_digest(name))
    if search is not None:
        conditions.append(speakers.c.name.icontains(search, autoescape=True))
    total = connection.execute(select(func.count()).where(*conditions)).scalar_one()
    age = speakers.c["created_at", "id"]
    if after is not None:
        conditions.append(tuple_(*age) > after)
    query = _SPEAKERS.where(*conditions)
    while True:
        rows = connection.execute(query.limit(limit)).all()
        # A page cut short by a delete would pass for the last one.
        if len(found := _with_samples(connection, rows)) == len(rows):
            return found, total


def count_by_collection(connection: Connection) -> dict[str, int]:
    query = select(speakers.c.collection, func.count()).group_by(speakers.c.collection)
    return dict(sorted((name, count) for name, count in connection.execute(query)))


def read_flac(connection: Connection, sample_id: str) -> bytes | None:
    flac: bytes | None = connection.scalar(select(samples.c.flac).where(samples.c.id == sample_id))
    return flac


def _values(speaker: StoredSpeaker) -> dict[str, Any]:
    return {
        "name": speaker.name,
        "name_digest": name_digest(speaker.name),
        "metadata": speaker.metadata,
        "audio_digest": speaker.audio_digest,
    }


def insert(connection: Connection, speaker: StoredSpeaker, flacs: FlacSource) -> None:
    identity = {
        "id": speaker.id,
        "collection": speaker.collection,
        "created_at": speaker.created_at,
    }
    connection.execute(speakers.insert(), identity | _values(speaker))
    _insert_samples(connection, speaker.id, speaker.samples, flacs)


def update(connection: Connection, speaker: StoredSpeaker) -> None:
    connection.execute(speakers.update().where(speakers.c.id == speaker.id), _values(speaker))


def update_samples(
    connection: Connection, old: StoredSpeaker, new: StoredSpeaker, flacs: FlacSource
) -> None:
    """A change of audio ends every voiceprint."""
    if new.samples != old.samples:
        update(connection, new)
        dropped = [sample.id for sample in old.samples if sample not in new.samples]
        added = [sample for sample in new.samples if sample not in old.samples]
        connection.execute(samples.delete().where(samples.c.id.in_(dropped)))
        connection.execute(voiceprints.delete().where(voiceprints.c.speaker_id == old.id))
        _insert_samples(connection, old.id, added, flacs)


def _insert_samples(
    connection: Connection, speaker_id: str, added: Sequence[StoredSample], flacs: FlacSource
) -> None:
    for sample in added:
        values = asdict(sample)
        values |= values.pop("quality") | {"speaker_id": speaker_id, "flac": flacs(sample.id)}
        connection.execute(samples.insert(), values)


def delete(connection: Connection, speaker_id: str) -> None:
    """The samples and the voiceprints go with it."""
    connection.execute(speakers.delete().where(speakers.c.id == speaker_id))
