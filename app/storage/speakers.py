"""Speakers and their samples."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, func, select, true, tuple_

from app.audio.quality import Quality
from app.storage import names
from app.storage.encryption import sealed_row, unseal
from app.storage.tables import filenames, samples, speakers, voiceprints
from voiceid.answers import Consent

type FlacSource = Callable[[str], bytes]  # a sample's audio, by the sample's id
type Order = Literal["oldest", "newest", "name"]
type SortKey = tuple[datetime | str, str]  # a time or a folded name, and the speaker's id

BATCH_SPEAKERS = 500
BATCH_SECONDS = 1200  # of audio: at most 40 MB, which SQLite's reserve has room for


class SpeakerSummary(NamedTuple):
    id: str
    collection: str
    name: str
    named: bool


@dataclass(frozen=True)
class StoredSample:
    id: str
    created_at: datetime
    digest: str
    quality: Quality
    several_voices: bool
    filename: str | None = None
    has_audio: bool = True


@dataclass(frozen=True)
class StoredSpeaker:
    id: str
    collection: str
    name: str
    metadata: dict[str, Any]
    created_at: datetime
    samples: tuple[StoredSample, ...]
    active_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    consent: Consent | None = None
    named: bool = True  # or else a voice from a recording, whose `name` is empty

    @property
    def audio_digest(self) -> str:
        """Names the samples, in their order, so that a voiceprint can say what it came from."""
        return names.digest("".join(sample.digest for sample in self.samples))


def in_order(unordered: Iterable[StoredSample]) -> tuple[StoredSample, ...]:
    """Oldest first: the order that `audio_digest` and every voiceprint depend on."""
    return tuple(sorted(unordered, key=lambda sample: (sample.created_at, sample.id)))


_SPEAKERS = select(
    *speakers.c[
        "id", "collection", "name", "metadata", "created_at", "active_at", "consent", "named"
    ]
)
_SUMMARIES = select(*speakers.c["id", "collection", "name", "named"])
_SAMPLES = select(
    *samples.c["speaker_id", "id", "created_at", "digest", "several_voices"],
    filenames.c.filename,
    func.length(samples.c.flac) > 0,
    *(samples.c[field.name] for field in fields(Quality)),
).outerjoin_from(samples, filenames)


def _with_samples(connection: Connection, rows: Sequence[Any]) -> list[StoredSpeaker]:
    """Read apart, since a join would repeat the metadata for every sample."""
    theirs = _SAMPLES.where(samples.c.speaker_id.in_([row.id for row in rows]))
    owned = defaultdict(list)
    for owner, id_, at, digest, several, filename, kept, *quality in connection.execute(theirs):
        sample = StoredSample(id_, at, digest, Quality(*quality), several, filename, kept)
        owned[owner].append(sample)
    return [
        StoredSpeaker(**_unsealed(connection, row), samples=in_order(owned[row.id]))
        for row in rows
        if row.id in owned  # or else they were deleted just now
    ]


def _unsealed(connection: Connection, row: Any) -> dict[str, Any]:
    metadata = unseal(connection, speakers.c["metadata"], [row.id], row.metadata)
    consent = unseal(connection, speakers.c.consent, [row.id], row.consent)
    return {**row._asdict(), "metadata": metadata, "consent": consent and Consent(**consent)}


def get(connection: Connection, speaker_id: str) -> StoredSpeaker | None:
    rows = connection.execute(_SPEAKERS.where(speakers.c.id == speaker_id)).all()
    return next(iter(_with_samples(connection, rows)), None)


def exists(connection: Connection, speaker_id: str) -> bool:
    return connection.scalar(select(speakers.c.id).filter_by(id=speaker_id)) is not None


def summary(connection: Connection, speaker_id: str) -> SpeakerSummary | None:
    row = connection.execute(_SUMMARIES.filter_by(id=speaker_id)).first()
    return SpeakerSummary(*row) if row else None


def summaries(connection: Connection, collection: str | None = None) -> dict[str, SpeakerSummary]:
    """The speakers and voices of one collection or of all, by id."""
    query = _SUMMARIES if collection is None else _SUMMARIES.filter_by(collection=collection)
    return {row.id: SpeakerSummary(*row) for row in connection.execute(query)}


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
    query = select(*speakers.c["id", "named"]).filter_by(
        collection=collection, appearance_digest=names.appearance_digest(name)
    )
    rows = connection.execute(query.order_by(speakers.c.name_digest != names.digest(name)))
    return [row.id for row in rows if row.named]  # as a condition, SQLite would scan for it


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
    conditions = [speakers.c.collection == collection, speakers.c.named == true()]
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


def count(connection: Connection, collection: str, named: bool) -> int:
    query = select(func.count()).select_from(speakers).filter_by(collection=collection, named=named)
    return connection.execute(query).scalar_one()


def count_by_collection(connection: Connection, only: str | None = None) -> dict[str, int]:
    query = (
        select(speakers.c.collection, func.count())
        .filter_by(named=True)
        .group_by(speakers.c.collection)
    )
    if only is not None:
        query = query.where(speakers.c.collection == only)
    return dict(connection.execute(query).all())


def read_flac(connection: Connection, sample_id: str) -> bytes | None:
    stored = connection.scalar(select(samples.c.flac).where(samples.c.id == sample_id))
    return unseal(connection, samples.c.flac, [sample_id], stored) or None


def no_audio(_sample_id: str) -> bytes:
    return b""


def with_audio(connection: Connection, collection: str) -> list[str]:
    """The speakers and voices of whom some audio is kept."""
    query = select(speakers.c.id).filter_by(collection=collection).join(samples)
    return list(connection.scalars(query.where(func.length(samples.c.flac) > 0).distinct()))


def erase_audio(connection: Connection, sample_ids: Sequence[str]) -> None:
    connection.execute(samples.update().where(samples.c.id.in_(sample_ids)).values(flac=b""))


def mark_active(connection: Connection, ids: Sequence[str]) -> None:
    theirs = speakers.update().where(speakers.c.id.in_(ids))
    connection.execute(theirs.values(active_at=datetime.now(UTC)))


def to_row(speaker: StoredSpeaker) -> dict[str, Any]:
    return {
        "id": speaker.id,
        "collection": speaker.collection,
        "created_at": speaker.created_at,
        "name": speaker.name,
        "name_digest": names.digest(speaker.name) if speaker.named else speaker.id,
        "appearance_digest": names.appearance_digest(speaker.name),
        "folded_name": names.fold(speaker.name),
        "metadata": speaker.metadata,
        "audio_digest": speaker.audio_digest,
        "active_at": speaker.active_at,
        "consent": speaker.consent and speaker.consent.model_dump(mode="json"),
        "named": speaker.named,
    }


def insert(connection: Connection, speaker: StoredSpeaker, flacs: FlacSource) -> None:
    connection.execute(speakers.insert(), sealed_row(connection, speakers, to_row(speaker)))
    _insert_samples(connection, speaker.id, speaker.samples, flacs)


def update(connection: Connection, speaker: StoredSpeaker) -> None:
    row = sealed_row(connection, speakers, to_row(speaker))
    connection.execute(speakers.update().where(speakers.c.id == speaker.id), row)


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
        flac = flacs(sample.id) if values.pop("has_audio") else b""
        values |= values.pop("quality") | {"speaker_id": speaker_id, "flac": flac}
        filename = values.pop("filename")
        connection.execute(samples.insert(), sealed_row(connection, samples, values))
        if filename is not None:
            connection.execute(filenames.insert(), {"sample_id": sample.id, "filename": filename})


def move_samples(
    connection: Connection, moved: Sequence[StoredSample], old: StoredSpeaker, new: StoredSpeaker
) -> tuple[StoredSpeaker, StoredSpeaker]:
    """From one owner to another, with their embeddings. Returns both as they now are."""
    old = replace(old, samples=tuple(sample for sample in old.samples if sample not in moved))
    new = replace(new, samples=in_order([*new.samples, *moved]))
    theirs = samples.update().where(samples.c.id.in_([sample.id for sample in moved]))
    connection.execute(theirs.values(speaker_id=new.id))
    connection.execute(voiceprints.delete().where(voiceprints.c.speaker_id.in_([old.id, new.id])))
    for owner in (old, new):
        update(connection, owner)
    return old, new


def delete(connection: Connection, *ids: str) -> None:
    """Their samples, voiceprints and appearances in recordings go with them."""
    connection.execute(speakers.delete().where(speakers.c.id.in_(ids)))


def batch_to_delete(
    connection: Connection, collection: str, inactive_since: datetime | None = None
) -> list[str]:
    """As many of a collection's speakers as one transaction can delete."""
    seconds = select(func.sum(samples.c.seconds)).where(samples.c.speaker_id == speakers.c.id)
    query = select(speakers.c.id, seconds.scalar_subquery()).filter_by(collection=collection)
    if inactive_since:  # a voice with no name goes with its last recording instead
        query = query.where(speakers.c.active_at < inactive_since, speakers.c.named)
    rows = connection.execute(query.limit(BATCH_SPEAKERS)).all()
    fitting = sum(total <= BATCH_SECONDS for total in accumulate(row[1] for row in rows))
    return [row.id for row in rows[: max(fitting, 1)]]
