"""Embeddings: plain arrays derived from one sample, one row a sample and engine fingerprint."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import Connection, select

from app.engines.neural.engine import NeuralEngine
from app.scoring.bands import Band
from app.scoring.embeddings import Embeddings
from app.scoring.registry import fingerprint_of
from app.storage.tables import embeddings, samples


def load(
    connection: Connection, engine: NeuralEngine, sample_ids: Sequence[str]
) -> dict[str, Embeddings]:
    query = select(*embeddings.c["sample_id", "narrowband", "seconds", "vectors"]).where(
        embeddings.c.fingerprint == fingerprint_of(engine), embeddings.c.sample_id.in_(sample_ids)
    )
    found = {}
    for sample_id, narrowband, packed_seconds, packed_vectors in connection.execute(query):
        seconds = np.frombuffer(packed_seconds, "<f4")
        vectors = np.frombuffer(packed_vectors, "<f4").reshape(len(Band), len(seconds), -1)
        found[sample_id] = Embeddings(vectors, seconds, narrowband)
    return found


def save(connection: Connection, engine: NeuralEngine, sample_id: str, values: Embeddings) -> None:
    """Does nothing if the sample is gone."""
    if connection.scalar(select(samples.c.id).where(samples.c.id == sample_id)) is None:
        return
    key = {"sample_id": sample_id, "fingerprint": fingerprint_of(engine)}
    row = {
        "engine": engine.name,
        "narrowband": values.narrowband,
        "seconds": values.seconds.astype("<f4").tobytes(),
        "vectors": values.vectors.astype("<f4").tobytes(),
    }
    connection.execute(embeddings.delete().filter_by(**key))
    connection.execute(embeddings.insert(), key | row)
