"""Speakers and their samples."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, func, select, tuple_

from app.audio.quality import Quality
from app.storage import names
from app.storage.tables import filenames, samples, speakers, voiceprints

type FlacSource = Callable[[str], bytes]  # a sample's audio, by the sample's id
type Order = Literal["oldest", "newest", "name"]
type SortKey = tuple[datetime | str, str]  # a time or a folded name, and the speaker's id

BATCH_SPEAKERS = 500
BATCH_SECONDS = 1200  # of audio: at most 40 MB, which SQLite's reserve has room for


class SpeakerSummary(NamedTuple):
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
    filename: str | None = None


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
        return names.digest("".join(sample.digest for sample in self.samples))


def in_order(unordered: Iterable[StoredSample]) -> tuple[StoredSample, ...]:
    """Oldest first: the order that `audio_digest` and every voiceprint depend on."""
    return tuple(sorted(unordered, key=lambda sample: (sample.created_at, sample.id)))


_SPEAKERS = select(*speakers.c["id", "collection", "name", "metadata", "created_at"])
_SAMPLES = select(
    *samples.c["speaker_id", "id", "created_at", "digest", "several_voices"],
    filenames.c.filename,
    *(samples.c[field.name] for field in fields(Quality)),
).outerjoin_from(samples, filenames)


def _with_samples(connection: Connection, rows: Sequence[Any]) -> list[StoredSpeaker]:
    """Read apart, since a join would repeat the metadata for every sample."""
    theirs = _SAMPLES.where(samples.c.speaker_id.in_([row.id for row in rows]))
    owned = defaultdict(list)
    for owner, id_, created_at, digest, several, filename, *quality in connection.execute(theirs):
        owned[owner].append(
            StoredSample(id_, created_at, digest, Quality(*quality), several, filename)
        )
    return [
        StoredSpeaker(**row._asdict(), samples=in_order(owned[row.id]))
        for row in rows
        if row.id in owned  # or else they were deleted just now
    ]


def get(connection: Connection, speaker_id: str) -> StoredSpeaker | None:
    rows = connection.execute(_SPEAKERS.where(speakers.c.id == speaker_id)).all()
    return next(iter(_with_samples(connection, rows)), None)


def summaries(connection: Connection, collection: str | None = None) -> dict[str, SpeakerSummary]:
    """The speakers of one collection or of all, by id."""
    query = select(*speakers.c["id", "collection", "name"])
    if collection is not None:
        query = query.where(speakers.c.collection == collection)
    return {row.id: SpeakerSummary(*row) for row in connection.execute(query)}


def ids_in(connection: Connection, collection: str) -> list[str]:
    """Oldest first."""
    query = select(speakers.c.id).where(speakers.c.collection == collection)
    return list(connection.scalars(query.order_by(*speakers.c["created_at", "id"])).all())


def ids_named(connection: Connection, collection: str, wanted: Iterable[str]) -> dict[str, str]:
    """The ids of those of the names that the collection has."""
    digests = {name: names.digest(name) for name in wanted}
    query = select(speakers.c.name_digest, speakers.c.id).where(
        speakers.c.collection == collection, speakers.c.name_digest.in_(digests.values())
    )
    found = {row.name_digest: row.id for row in connection.execute(query)}
    return {name: found[digest] for name, digest in digests.items() if digest in found}


def lookalikes(connection: Connection, collection: str, name: str) -> list[str]:
    """The ids of those whose names look like this one. An exact match comes first."""
    query = select(speakers.c.id).filter_by(
        collection=collection, appearance_digest=names.appearance_digest(name)
    )
    return list(connection.scalars(query.order_by(speakers.c.name_digest != names.digest(name))))


def page(
    connection: Connection,
    collection: str,
    *,
    order: Order,
    limit: int,
    after: SortKey | None = None,
    name: str | None = None,
    search: str | None = None,
) -> tuple[list[StoredSpeaker], int]:
    """The first speakers past `after`, and the number on all pages."""
    conditions = [speakers.c.collection == collection]
    if name is not None:
        conditions.append(speakers.c.name_digest == names.digest(name))
    if search is not None:
        conditions.append(speakers.c.folded_name.contains(names.fold(search), autoescape=True))
    total = connection.execute(select(func.count()).where(*conditions)).scalar_one()
    key = speakers.c["folded_name" if order == "name" else "created_at", "id"]
    if after is not None:
        conditions.append(tuple_(*key) < after if order == "newest" else tuple_(*key) > after)
    ordering = [column.desc() if order == "newest" else column.asc() for column in key]
    query = _SPEAKERS.where(*conditions).order_by(*ordering).limit(limit)
    while True:
        rows = connection.execute(query).all()
        # A page cut short by a delete would pass for the last one.
        if len(found := _with_samples(connection, rows)) == len(rows):
            return found, total


def count_by_collection(connection: Connection, only: str | None = None) -> dict[str, int]:
    query = select(speakers.c.collection, func.count()).group_by(speakers.c.collection)
    if only is not None:
        query = query.where(speakers.c.collection == only)
    return dict(connection.execute(query).all())


def read_flac(connection: Connection, sample_id: str) -> bytes | None:
    flac: bytes | None = connection.scalar(select(samples.c.flac).where(samples.c.id == sample_id))
    return flac


def to_row(speaker: StoredSpeaker) -> dict[str, Any]:
    return {
        "id": speaker.id,
        "collection": speaker.collection,
        "created_at": speaker.created_at,
        "name": speaker.name,
        "name_digest": names.digest(speaker.name),
        "appearance_digest": names.appearance_digest(speaker.name),
        "folded_name": names.fold(speaker.name),
        "metadata": speaker.metadata,
        "audio_digest": speaker.audio_digest,
    }


def insert(connection: Connection, speaker: StoredSpeaker, flacs: FlacSource) -> None:
    connection.execute(speakers.insert(), to_row(speaker))
    _insert_samples(connection, speaker.id, speaker.samples, flacs)


def update(connection: Connection, speaker: StoredSpeaker) -> None:
    connection.execute(speakers.update().where(speakers.c.id == speaker.id), to_row(speaker))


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
        filename = values.pop("filename")
        connection.execute(samples.insert(), values)
        if filename is not None:
            connection.execute(filenames.insert(), {"sample_id": sample.id, "filename": filename})


def delete(connection: Connection, speaker_id: str) -> None:
    """The samples and the voiceprints go with it."""
    connection.execute(speakers.delete().where(speakers.c.id == speaker_id))


def delete_batch(connection: Connection, collection: str) -> list[str]:
    """Delete some of a collection's speakers, and return their ids: none once it is empty."""
    seconds = select(func.sum(samples.c.seconds)).where(samples.c.speaker_id == speakers.c.id)
    query = select(speakers.c.id, seconds.scalar_subquery()).where(
        speakers.c.collection == collection
    )
    rows = connection.execute(query.limit(BATCH_SPEAKERS)).all()
    fitting = sum(total <= BATCH_SECONDS for total in accumulate(row[1] for row in rows))
    ids = [row.id for row in rows[: max(fitting, 1)]]
    connection.execute(speakers.delete().where(speakers.c.id.in_(ids)))
    return ids
