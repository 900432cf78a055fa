"""The tables, as the newest migration leaves them."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)


class Instant(TypeDecorator[datetime]):
    """A time stored in UTC without a zone, which both databases can do."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _required(name: str, kind: Any, *constraints: ForeignKey) -> Column[Any]:
    return Column(name, kind, *constraints, nullable=False)


schema = MetaData()

collections = Table(
    "collections",
    schema,
    Column("name", Text, primary_key=True),
    _required("appearance_digest", Text),
    Index("collections_by_appearance", "appearance_digest"),
)

speakers = Table(
    "speakers",
    schema,
    Column("id", Text, primary_key=True),
    _required("collection", Text),
    _required("created_at", Instant),
    # Indexed in place of the name, because erased index entries can linger in SQLite's pages.
    _required("name_digest", Text),
    _required("audio_digest", Text),
    _required("name", Text),
    _required("metadata", JSON),
    _required("appearance_digest", Text),
    _required("folded_name", Text().with_variant(Text(collation="C"), "postgresql")),
    UniqueConstraint("collection", "name_digest", name="speakers_by_name"),
    Index("speakers_by_age", "collection", "created_at", "id"),
    Index("speakers_by_appearance", "collection", "appearance_digest"),
)

samples = Table(
    "samples",
    schema,
    Column("id", Text, primary_key=True),
    _required("speaker_id", Text, ForeignKey("speakers.id", ondelete="CASCADE")),
    _required("created_at", Instant),
    _required("digest", Text),
    *(
        _required(measure, Double)
        for measure in ("seconds", "speech_seconds", "snr_db", "clipping", "bandwidth_hz")
    ),
    _required("several_voices", Boolean),
    _required("flac", LargeBinary),
    UniqueConstraint("speaker_id", "digest", name="samples_by_speaker"),
)

filenames = Table(
    "filenames",
    schema,
    Column("sample_id", Text, ForeignKey("samples.id", ondelete="CASCADE"), primary_key=True),
    _required("filename", Text),
)

embeddings = Table(
    "embeddings",
    schema,
    _required("sample_id", Text, ForeignKey("samples.id", ondelete="CASCADE")),
    *(_required(name, Text) for name in ("fingerprint", "engine")),
    _required("narrowband", Boolean),
    *(_required(name, LargeBinary) for name in ("seconds", "vectors")),
    PrimaryKeyConstraint("sample_id", "fingerprint"),
)

voiceprints = Table(
    "voiceprints",
    schema,
    _required("speaker_id", Text, ForeignKey("speakers.id", ondelete="CASCADE")),
    _required("fingerprint", Text),
    _required("engine", Text),
    _required("audio_digest", Text),
    _required("narrowband", Boolean),
    Column("unusable", Text),
    _required("vectors", LargeBinary),
    _required("impostor_queries", LargeBinary),
    PrimaryKeyConstraint("speaker_id", "fingerprint"),
)

events = Table(
    "events",
    schema,
    Column("revision", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("at", Instant),
    *(_required(name, Text) for name in ("actor", "action", "collection", "speaker_id")),
    Index("events_by_collection", "collection", "revision"),
)

keys = Table(
    "keys",
    schema,
    Column("id", Text, primary_key=True),
    *(_required(name, Text) for name in ("name", "digest", "role")),
    _required("collections", JSON),
    _required("created_at", Instant),
    Column("revoked_at", Instant),
)
