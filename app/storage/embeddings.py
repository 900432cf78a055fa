"""Embeddings: plain arrays derived from one sample, one row a sample and engine fingerprint."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, func, select

from app.engines.neural.engine import NeuralEngine
from app.formats.entries import EmbeddingsEntry
from app.scoring.embeddings import Embeddings
from app.scoring.registry import fingerprint_of
from app.storage.encryption import sealed_row, unseal
from app.storage.tables import embeddings, samples

# Nothing can compute these again, so they outlast their engine's version.
IRREPLACEABLE = (
    select(samples.c.id)
    .where(samples.c.id == embeddings.c.sample_id, func.length(samples.c.flac) == 0)
    .exists()
)


def entry_of(engine: NeuralEngine, values: Embeddings) -> EmbeddingsEntry:
    return EmbeddingsEntry(
        engine=engine.name,
        network=engine.embedder.fingerprint,
        fingerprint=fingerprint_of(engine),
        narrowband=values.narrowband,
        seconds=values.seconds.astype("<f4").tobytes(),
        vectors=values.vectors.astype("<f4").tobytes(),
    )


def load(
    connection: Connection, engine: NeuralEngine, sample_ids: Sequence[str]
) -> dict[str, Embeddings]:
    found = _entries(
        connection,
        embeddings.c.sample_id.in_(sample_ids),
        embeddings.c.network == engine.embedder.fingerprint,
        (embeddings.c.fingerprint == fingerprint_of(engine)) | IRREPLACEABLE,
    )
    return {sample_id: entry.arrays() for sample_id, entry in found}


def of_sample(connection: Connection, sample_id: str) -> list[EmbeddingsEntry]:
    return [entry for _, entry in _entries(connection, embeddings.c.sample_id == sample_id)]


def _entries(
    connection: Connection, *conditions: ColumnElement[bool]
) -> list[tuple[str, EmbeddingsEntry]]:
    found = []
    for row in connection.execute(select(embeddings).where(*conditions)).all():
        key = row.sample_id, row.fingerprint
        vectors = unseal(connection, embeddings.c.vectors, key, row.vectors)
        found.append((row.sample_id, EmbeddingsEntry(**row._asdict() | {"vectors": vectors})))
    return found


def save(connection: Connection, sample_id: str, entry: EmbeddingsEntry) -> None:
    """Does nothing if the sample is gone."""
    if connection.scalar(select(samples.c.id).where(samples.c.id == sample_id)) is None:
        return
    key = {"sample_id": sample_id, "fingerprint": entry.fingerprint}
    connection.execute(embeddings.delete().filter_by(**key))
    connection.execute(embeddings.insert(), sealed_row(connection, embeddings, key | dict(entry)))


def irreplaceable_networks(connection: Connection) -> set[tuple[str, str]]:
    """The engines and networks that some speaker without audio depends on."""
    query = select(*embeddings.c["engine", "network"]).where(IRREPLACEABLE).distinct()
    return {(engine, network) for engine, network in connection.execute(query)}
