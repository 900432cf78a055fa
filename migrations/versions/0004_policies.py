"""Collections' policies, consent, opt-outs, encryption, and keys' rate limits."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column(
        "collections", sa.Column("policies", sa.JSON, nullable=False, server_default="{}")
    )
    op.add_column("keys", sa.Column("requests_per_minute", sa.Integer))
    op.add_column("speakers", sa.Column("consent", sa.JSON))
    # Matches were not noted before, so nobody may count as unused since their enrollment.
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}"
    op.add_column(
        "speakers", sa.Column("active_at", sa.DateTime, nullable=False, server_default=now)
    )
    op.create_index("speakers_by_activity", "speakers", ["collection", "active_at"])
    op.create_index("events_by_speaker", "events", ["speaker_id", "at"])
    op.create_table(
        "data_keys",
        sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("wrapped", sa.LargeBinary, nullable=False),
    )
    collection = sa.ForeignKey("collections.name", ondelete="CASCADE")
    op.create_table(
        "opt_out_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("collection", sa.Text, collection, nullable=False),
        sa.Column("secret", sa.LargeBinary, nullable=False),
    )
    key = sa.ForeignKey("opt_out_keys.id", ondelete="CASCADE")
    op.create_table(
        "opt_outs",
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("key_id", sa.Text, key, nullable=False),
    )
