"""Each sample's embeddings. They are computed from the audio when voiceprints are next built."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    spacer = sa.Column("spacer", sa.LargeBinary, server_default=sa.text("(zeroblob(1024))"))
    op.create_table(
        "embeddings",
        sa.Column("sample_id", sa.Text, sa.ForeignKey("samples.id", ondelete="CASCADE")),
        sa.Column("fingerprint", sa.Text),
        sa.Column("engine", sa.Text, nullable=False),
        sa.Column("network", sa.Text, nullable=False),
        sa.Column("narrowband", sa.Boolean, nullable=False),
        *([spacer] if op.get_bind().dialect.name == "sqlite" else []),  # see the first migration
        sa.Column("seconds", sa.LargeBinary, nullable=False),
        sa.Column("vectors", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("sample_id", "fingerprint"),
    )
    op.alter_column("voiceprints", "probes", new_column_name="impostor_queries")
