"""Stored recordings, the voices that are heard in them, and the verdicts on calls."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def spacer() -> list[sa.Column[Any]]:
    """See the first migration."""
    column = sa.Column("spacer", sa.LargeBinary, server_default=sa.text("(zeroblob(1024))"))
    return [column] if op.get_bind().dialect.name == "sqlite" else []


def required(name: str, kind: Any, parent: str | None = None) -> sa.Column[Any]:
    keys = [sa.ForeignKey(parent, ondelete="CASCADE")] if parent else []
    return sa.Column(name, kind, *keys, nullable=False)


def upgrade() -> None:
    op.add_column(
        "speakers", sa.Column("named", sa.Boolean, nullable=False, server_default=sa.true())
    )
    op.drop_index("speakers_by_age")
    op.create_index("speakers_by_age", "speakers", ["collection", "named", "created_at", "id"])
    op.create_table(
        "recordings",
        sa.Column("id", sa.Text, primary_key=True),
        required("collection", sa.Text, "collections.name"),
        required("created_at", sa.DateTime),
        required("sha256", sa.Text),
        required("status", sa.Text),
        required("progress", sa.Double),
        required("attempts", sa.Integer),
        required("heartbeat_at", sa.DateTime),
        required("keep_audio", sa.Boolean),
        required("audio_bytes", sa.BigInteger),
        *spacer(),
        required("request", sa.JSON),
        sa.Column("error", sa.JSON),
        sa.Column("analysis", sa.JSON),
        sa.Column("transcript", sa.JSON),
    )
    op.create_index("recordings_by_age", "recordings", ["collection", "created_at", "id"])
    op.create_index("recordings_by_content", "recordings", ["collection", "sha256"])
    op.create_index("recordings_by_status", "recordings", ["status", "keep_audio", "audio_bytes"])
    op.create_table(
        "recording_chunks",
        required("recording_id", sa.Text, "recordings.id"),
        required("number", sa.Integer),
        *spacer(),
        required("data", sa.LargeBinary),
        sa.PrimaryKeyConstraint("recording_id", "number"),
    )
    op.create_table(
        "appearances",
        sa.Column("id", sa.Text, primary_key=True),
        required("recording_id", sa.Text, "recordings.id"),
        required("number", sa.Integer),
        required("voice_id", sa.Text, "speakers.id"),
        *(required(name, sa.Double) for name in ("seconds", "start", "score", "false_match_rate")),
        *spacer(),
        required("sample", sa.JSON),
    )
    op.create_index("appearances_by_recording", "appearances", ["recording_id"])
    op.create_index("appearances_by_voice", "appearances", ["voice_id", "seconds", "recording_id"])
    op.create_table(
        "calls",
        required("id", sa.Text),
        required("collection", sa.Text, "collections.name"),
        required("updated_at", sa.DateTime),
        required("verdict", sa.JSON),
        sa.PrimaryKeyConstraint("id", "collection"),
    )
    op.create_index("calls_by_age", "calls", ["collection", "updated_at"])
