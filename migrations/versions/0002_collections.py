"""Collections, the forms of a name that are compared and searched, and samples' file names."""

from itertools import batched

import sqlalchemy as sa
from alembic import op

from app.storage import names

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    add_collections()
    add_name_forms()
    # Not a column of `samples`, where SQLite would have to read past the audio to reach it.
    sample = sa.ForeignKey("samples.id", ondelete="CASCADE")
    spacer = sa.Column("spacer", sa.LargeBinary, server_default=sa.text("(zeroblob(1024))"))
    op.create_table(
        "filenames",
        sa.Column("sample_id", sa.Text, sample, primary_key=True),
        *([spacer] if op.get_bind().dialect.name == "sqlite" else []),  # see the first migration
        sa.Column("filename", sa.Text, nullable=False),
    )


def add_collections() -> None:
    collections = op.create_table(
        "collections",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("appearance_digest", sa.Text, nullable=False),
    )
    op.create_index("collections_by_appearance", "collections", ["appearance_digest"])
    connection = op.get_bind()
    used = sa.text("SELECT collection FROM speakers UNION SELECT collection FROM events")
    confined = sa.text("SELECT collections FROM keys").columns(collections=sa.JSON)
    mentioned = {"default"}.union(connection.scalars(used), *connection.scalars(confined))
    op.bulk_insert(
        collections,
        [{"name": name, "appearance_digest": names.appearance_digest(name)} for name in mentioned],
    )


def add_name_forms() -> None:
    by_code_point = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
    for column, kind in (("appearance_digest", sa.Text()), ("folded_name", by_code_point)):
        op.add_column("speakers", sa.Column(column, kind, nullable=False, server_default=""))
    connection = op.get_bind()
    fill = sa.text(
        "UPDATE speakers SET appearance_digest = :digest, folded_name = :folded WHERE id = :id"
    )
    speakers = connection.execute(sa.text("SELECT id, name FROM speakers")).all()
    for batch in batched(speakers, 1000, strict=False):
        forms = [
            {"id": id_, "digest": names.appearance_digest(name), "folded": names.fold(name)}
            for id_, name in batch
        ]
        connection.execute(fill, forms)
    # Not unique: names that look the same may be there already, or come from an archive.
    op.create_index("speakers_by_appearance", "speakers", ["collection", "appearance_digest"])
