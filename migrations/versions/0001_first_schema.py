"""Speakers with their samples and voiceprints, keys, and the audit trail."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def spacer() -> list[sa.Column[Any]]:
    """On SQLite, one page of zeros that pushes the later columns into overflow pages.

    Deleting zeroes those. A row's first bytes are not so safe: rebalancing the tree can leave
    stray copies of them, which even secure_delete misses.
    """
    if op.get_bind().dialect.name != "sqlite":
        return []
    return [sa.Column("spacer", sa.LargeBinary, server_default=sa.text("(zeroblob(1024))"))]


def required(name: str, kind: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def owner() -> sa.Column[Any]:
    speaker = sa.ForeignKey("speakers.id", ondelete="CASCADE")
    return sa.Column("speaker_id", sa.Text, speaker, nullable=False)


def upgrade() -> None:
    op.create_table(
        "speakers",
        sa.Column("id", sa.Text, primary_key=True),
        required("collection", sa.Text),
        required("created_at", sa.DateTime),
        required("name_digest", sa.Text),
        required("audio_digest", sa.Text),
        *spacer(),
        required("name", sa.Text),
        required("metadata", sa.JSON),
        sa.UniqueConstraint("collection", "name_digest", name="speakers_by_name"),
    )
    op.create_index("speakers_by_age", "speakers", ["collection", "created_at", "id"])
    op.create_table(
        "samples",
        sa.Column("id", sa.Text, primary_key=True),
        owner(),
        required("created_at", sa.DateTime),
        required("digest", sa.Text),
        required("seconds", sa.Double),
        required("speech_seconds", sa.Double),
        required("snr_db", sa.Double),
        required("clipping", sa.Double),
        required("bandwidth_hz", sa.Double),
        required("several_voices", sa.Boolean),
        *spacer(),
        required("flac", sa.LargeBinary),
        sa.UniqueConstraint("speaker_id", "digest", name="samples_by_speaker"),
    )
    op.create_table(
        "voiceprints",
        owner(),
        required("fingerprint", sa.Text),
        required("engine", sa.Text),
        required("audio_digest", sa.Text),
        required("narrowband", sa.Boolean),
        sa.Column("unusable", sa.Text),
        *spacer(),
        required("vectors", sa.LargeBinary),
        required("probes", sa.LargeBinary),
        sa.PrimaryKeyConstraint("speaker_id", "fingerprint"),
    )
    op.create_table(
        "events",
        sa.Column("revision", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        required("at", sa.DateTime),
        required("actor", sa.Text),
        required("action", sa.Text),
        required("collection", sa.Text),
        required("speaker_id", sa.Text),
    )
    op.create_index("events_by_collection", "events", ["collection", "revision"])
    op.create_table(
        "keys",
        sa.Column("id", sa.Text, primary_key=True),
        required("name", sa.Text),
        required("digest", sa.Text),
        required("role", sa.Text),
        required("collections", sa.JSON),
        required("created_at", sa.DateTime),
        sa.Column("revoked_at", sa.DateTime),
    )
