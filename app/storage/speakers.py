"""Speakers and their samples."""

import hashlib
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from itertools import groupby
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, select, tuple_

from app.audio.quality import Quality
from app.storage.tables import samples, speakers, voiceprints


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


_QUALITY_COLUMNS = [samples.c[field.name] for field in fields(Quality)]
_WITH_SAMPLES = (
    select(
        *speakers.c["id", "collection", "name", "metadata", "created_at"],
        samples.c.id.label("sample_id"),
        samples.c.created_at.label("added_at"),
        *samples.c["digest", "several_voices"],
        *_QUALITY_COLUMNS,
    )
    .join_from(speakers, samples)
    .order_by(speakers.c.created_at, speakers.c.id, samples.c.created_at, samples.c.id)
)


def _select(connection: Connection, *conditions: ColumnElement[bool]) -> list[StoredSpeaker]:
    rows = connection.execute(_WITH_SAMPLES.where(*conditions))
    return [
        StoredSpeaker(
            id_,
            collection,
            name,
            metadata,
            created_at,
            tuple(
                StoredSample(
                    row.sample_id,
                    row.added_at,
                    row.digest,
                    Quality(*row[-len(_QUALITY_COLUMNS) :]),
                    row.several_voices,
                )
                for row in group
            ),
        )
        for (id_, collection, name, metadata, created_at), group in groupby(
            rows, key=lambda row: row[:5]
        )
    ]


def get(connection: Connection, speaker_id: str) -> StoredSpeaker | None:
    return next(iter(_select(connection, speakers.c.id == speaker_id)), None)


def ids_in(connection: Connection, collection: str) -> list[str]:
    return list(
        connection.scalars(select(speakers.c.id).where(speakers.c.collection == collection))
    )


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
    ids = select(speakers.c.id).where(*conditions).order_by(*age).limit(limit).correlate(None)
    return _select(connection, speakers.c.id.in_(ids)), total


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


def insert(connection: Connection, speaker: StoredSpeaker, flacs: Mapping[str, bytes]) -> None:
    """`flacs` holds the audio by sample id."""
    identity = {
        "id": speaker.id,
        "collection": speaker.collection,
        "created_at": speaker.created_at,
    }
    connection.execute(speakers.insert(), identity | _values(speaker))
    _insert_samples(connection, speaker.id, speaker.samples, flacs)


def update(
    connection: Connection, old: StoredSpeaker, new: StoredSpeaker, flacs: Mapping[str, bytes]
) -> None:
    """`flacs` holds the audio of the added samples. New audio ends every voiceprint."""
    connection.execute(speakers.update().where(speakers.c.id == old.id), _values(new))
    if new.samples != old.samples:
        dropped = [sample.id for sample in old.samples if sample not in new.samples]
        added = [sample for sample in new.samples if sample not in old.samples]
        connection.execute(samples.delete().where(samples.c.id.in_(dropped)))
        connection.execute(voiceprints.delete().where(voiceprints.c.speaker_id == old.id))
        _insert_samples(connection, old.id, added, flacs)


def _insert_samples(
    connection: Connection,
    speaker_id: str,
    added: Sequence[StoredSample],
    flacs: Mapping[str, bytes],
) -> None:
    for sample in added:
        values = asdict(sample)
        values |= values.pop("quality") | {"speaker_id": speaker_id, "flac": flacs[sample.id]}
        connection.execute(samples.insert(), values)


def delete(connection: Connection, speaker_id: str) -> None:
    """The samples and the voiceprints go with it."""
    connection.execute(speakers.delete().where(speakers.c.id == speaker_id))
