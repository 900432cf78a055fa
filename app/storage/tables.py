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


def _sealed(name: str, kind: Any = LargeBinary, *, nullable: bool = False) -> Column[Any]:
    """Encrypted if the database is. JSON is then stored as one string."""
    kind = JSON(none_as_null=True) if kind is JSON else kind
    return Column(name, kind, nullable=nullable, info={"sealed": True})


def _owner(name: str, parent: str) -> Column[Any]:
    return _required(name, Text, ForeignKey(parent, ondelete="CASCADE"))


schema = MetaData()

collections = Table(
    "collections",
    schema,
    Column("name", Text, primary_key=True),
    _required("appearance_digest", Text),
    _required("policies", JSON),
    Index("collections_by_appearance", "appearance_digest"),
)

# Also the voices of recordings that have no name yet.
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
    _sealed("metadata", JSON),
    _required("appearance_digest", Text),
    _required("folded_name", Text().with_variant(Text(collation="C"), "postgresql")),
    _sealed("consent", JSON, nullable=True),
    _required("active_at", Instant),  # when last enrolled or matched
    _required("named", Boolean),
    UniqueConstraint("collection", "name_digest", name="speakers_by_name"),
    Index("speakers_by_age", "collection", "named", "created_at", "id"),
    Index("speakers_by_activity", "collection", "active_at"),
    Index("speakers_by_appearance", "collection", "appearance_digest"),
)

samples = Table(
    "samples",
    schema,
    Column("id", Text, primary_key=True),
    _owner("speaker_id", "speakers.id"),
    _required("created_at", Instant),
    _required("digest", Text),
    *(
        _required(measure, Double)
        for measure in ("seconds", "speech_seconds", "snr_db", "clipping", "bandwidth_hz")
    ),
    _required("several_voices", Boolean),
    _sealed("flac"),  # empty if the audio is not kept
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
    _owner("sample_id", "samples.id"),
    *(_required(name, Text) for name in ("fingerprint", "engine", "network")),
    _required("narrowband", Boolean),
    _required("seconds", LargeBinary),
    _sealed("vectors"),
    PrimaryKeyConstraint("sample_id", "fingerprint"),
)

voiceprints = Table(
    "voiceprints",
    schema,
    _owner("speaker_id", "speakers.id"),
    _required("fingerprint", Text),
    _required("engine", Text),
    _required("audio_digest", Text),
    _required("narrowband", Boolean),
    Column("unusable", Text),
    _sealed("vectors"),
    _sealed("impostor_queries"),
    PrimaryKeyConstraint("speaker_id", "fingerprint"),
)

events = Table(
    "events",
    schema,
    Column("revision", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _required("at", Instant),
    *(_required(name, Text) for name in ("actor", "action", "collection", "speaker_id")),
    Index("events_by_collection", "collection", "revision"),
    Index("events_by_speaker", "speaker_id", "at"),
)

keys = Table(
    "keys",
    schema,
    Column("id", Text, primary_key=True),
    *(_required(name, Text) for name in ("name", "digest", "role")),
    _required("collections", JSON),
    _required("created_at", Instant),
    Column("revoked_at", Instant),
    Column("requests_per_minute", Integer),
)

data_keys = Table(
    "data_keys",
    schema,
    Column("number", Integer, primary_key=True, autoincrement=False),
    _required("wrapped", LargeBinary),
)

opt_out_keys = Table(
    "opt_out_keys",
    schema,
    Column("id", Text, primary_key=True),
    _owner("collection", "collections.name"),
    _sealed("secret"),
)

opt_outs = Table(
    "opt_outs",
    schema,
    Column("digest", Text, primary_key=True),
    _owner("key_id", "opt_out_keys.id"),
)

recordings = Table(
    "recordings",
    schema,
    Column("id", Text, primary_key=True),
    _owner("collection", "collections.name"),
    _required("created_at", Instant),
    _required("sha256", Text),
    _required("status", Text),
    _required("progress", Double),
    _required("attempts", Integer),
    _required("heartbeat_at", Instant),
    _required("keep_audio", Boolean),
    _required("audio_bytes", BigInteger),
    _sealed("request", JSON),
    *(_sealed(name, JSON, nullable=True) for name in ("error", "analysis", "transcript")),
    Index("recordings_by_age", "collection", "created_at", "id"),
    Index("recordings_by_content", "collection", "sha256"),
    Index("recordings_by_status", "status", "keep_audio", "audio_bytes"),
)

recording_chunks = Table(
    "recording_chunks",
    schema,
    _owner("recording_id", "recordings.id"),
    _required("number", Integer),
    _sealed("data"),
    PrimaryKeyConstraint("recording_id", "number"),
)

appearances = Table(
    "appearances",
    schema,
    Column("id", Text, primary_key=True),  # that of its sample
    _owner("recording_id", "recordings.id"),
    _required("number", Integer),
    _owner("voice_id", "speakers.id"),
    *(_required(name, Double) for name in ("seconds", "start", "score", "false_match_rate")),
    _sealed("sample", JSON),
    Index("appearances_by_recording", "recording_id"),
    Index("appearances_by_voice", "voice_id", "seconds", "recording_id"),
)

calls = Table(
    "calls",
    schema,
    _required("id", Text),
    _owner("collection", "collections.name"),
    _required("updated_at", Instant),
    _required("verdict", JSON),
    PrimaryKeyConstraint("id", "collection"),
    Index("calls_by_age", "collection", "updated_at"),
)
