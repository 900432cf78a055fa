"""Voiceprints: plain arrays derived from the samples, one row a speaker and engine fingerprint."""

import io
import json
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, and_, bindparam, select, tuple_, type_coerce
from sqlalchemy.types import NullType

from app.engines import classic
from app.errors import AppError, Problem
from app.features.frames import Floats
from app.scoring.registry import Recognizer
from app.scoring.voiceprints import ImpostorQuery, Template, Unusable, Voiceprint
from app.storage.embeddings import IRREPLACEABLE
from app.storage.encryption import RowKey, sealed_row, unseal
from app.storage.speakers import StoredSpeaker
from app.storage.tables import embeddings, speakers, voiceprints

BATCH_SIZE = 1000
FLOAT = np.dtype("<f4")

# A speaker's id and name, with no voiceprint if that is missing or stale.
Member = tuple[str, str, Voiceprint | Unusable | None]


def _fresh(*columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).outerjoin_from(
        speakers,
        voiceprints,
        and_(
            voiceprints.c.speaker_id == speakers.c.id,
            voiceprints.c.fingerprint == bindparam("fingerprint"),
            voiceprints.c.audio_digest == speakers.c.audio_digest,
        ),
    )


_LISTED = speakers.c.id.in_(bindparam("ids", expanding=True))
_MEMBER = *speakers.c["id", "name"], *voiceprints.c["unusable", "narrowband", "vectors"]
# Left to the caller, since as conditions they would tempt SQLite to scan the collection.
_MEMBERS = _fresh(*speakers.c["collection", "named"], *_MEMBER).where(_LISTED)
_AGE = type_coerce(speakers.c.created_at, NullType), speakers.c.id  # not parsed, only sent back
_IMPOSTOR_QUERIES = _fresh(speakers.c.id, voiceprints.c.impostor_queries).where(_LISTED)


def members(
    connection: Connection, collection: str, named: bool, fingerprint: str, ids: Sequence[str]
) -> list[Member]:
    """Those of the speakers, or of the voices, that the collection still has."""
    rows = connection.execute(_MEMBERS, {"fingerprint": fingerprint, "ids": ids}).all()
    return [
        (id_, name, _voiceprint(connection, (id_, fingerprint), *stored))
        for home, has_name, id_, name, *stored in rows
        if home == collection and has_name == named
    ]


def all_members(
    connection: Connection, collection: str, named: bool, fingerprint: str
) -> Iterator[list[Member]]:
    """In batches, oldest first, which is the order of the rows on disk."""
    query = first = (
        _fresh(_AGE[0], *_MEMBER)
        .where(speakers.c.collection == collection, speakers.c.named == named)
        .order_by(*_AGE)
        .limit(BATCH_SIZE)
    )
    while rows := connection.execute(query, {"fingerprint": fingerprint}).all():
        yield [
            (id_, name, _voiceprint(connection, (id_, fingerprint), unusable, narrowband, stored))
            for _, id_, name, unusable, narrowband, stored in rows
        ]
        query = first.where(tuple_(*_AGE) > tuple(rows[-1][:2]))


def _voiceprint(
    connection: Connection,
    key: RowKey,
    unusable: str | None,
    narrowband: bool,
    stored: bytes | None,
) -> Voiceprint | Unusable | None:
    if unusable is not None:
        return Unusable(unusable)
    if stored is None:
        return None
    try:
        vectors = unseal(connection, voiceprints.c.vectors, key, stored)
    except AppError as error:
        if error.problem is not Problem.DAMAGED_DATA:
            raise
        return Unusable(error.detail)  # one row must not stop a whole collection's searches
    return Voiceprint(np.ndarray((2, len(vectors) // 8), FLOAT, vectors), narrowband)


def lacking(
    connection: Connection,
    fingerprint: str,
    ids: Collection[str] | None = None,
    collection: str | None = None,
) -> list[str]:
    """The speakers and voices whose voiceprint is missing or stale."""
    query = _fresh(speakers.c.id).where(voiceprints.c.speaker_id.is_(None))
    if collection is not None:
        query = query.where(speakers.c.collection == collection)
    if ids is not None:
        query = query.where(speakers.c.id.in_(ids))
    return list(connection.scalars(query, {"fingerprint": fingerprint}))


def impostor_queries(
    connection: Connection, fingerprint: str, ids: Collection[str]
) -> dict[str, list[ImpostorQuery]]:
    rows = connection.execute(
        _IMPOSTOR_QUERIES, {"fingerprint": fingerprint, "ids": list(ids)}
    ).all()
    column = voiceprints.c.impostor_queries
    return {
        id_: _unpack_impostor_queries(unseal(connection, column, (id_, fingerprint), packed))
        for id_, packed in rows
        if packed
    }


def save(
    connection: Connection,
    speaker: StoredSpeaker,
    recognizer: Recognizer,
    template: Template | Unusable,
) -> None:
    """Does nothing if the speaker's samples are no longer those that the template came from."""
    digest = connection.scalar(select(speakers.c.audio_digest).where(speakers.c.id == speaker.id))
    if digest != speaker.audio_digest:
        return
    key = {"speaker_id": speaker.id, "fingerprint": recognizer.fingerprint}
    row: dict[str, object] = {**key, "engine": recognizer.engine.name, "audio_digest": digest}
    if isinstance(template, Unusable):
        row |= {
            "unusable": template.reason,
            "narrowband": False,
            "vectors": b"",
            "impostor_queries": b"",
        }
    else:
        row |= {
            "narrowband": template.voiceprint.narrowband,
            "vectors": template.voiceprint.bands.astype(FLOAT).tobytes(),
            "impostor_queries": pack_impostor_queries(template.impostor_queries),
        }
    connection.execute(voiceprints.delete().filter_by(**key))
    connection.execute(voiceprints.insert(), sealed_row(connection, voiceprints, row))


def delete_outdated(connection: Connection, recognizer: Recognizer) -> None:
    """Those of this engine's earlier versions, and the embeddings that they were made from."""
    for table, *only in ((voiceprints,), (embeddings, ~IRREPLACEABLE)):
        own = table.delete().filter_by(engine=recognizer.engine.name)
        connection.execute(own.where(table.c.fingerprint != recognizer.fingerprint, *only))


def delete_classic(connection: Connection, speaker_id: str) -> None:
    """They hold frames of features, from which speech can be roughly rebuilt."""
    theirs = voiceprints.delete().filter_by(speaker_id=speaker_id)
    connection.execute(theirs.where(voiceprints.c.engine.in_(classic.NAMES)))


def pack_impostor_queries(queries: list[ImpostorQuery]) -> bytes:
    """A line of JSON with each query's seconds and shapes, and then all the numbers."""
    header = [(query.seconds, [array.shape for array in query.bands]) for query in queries]
    numbers = (array.astype(FLOAT).tobytes() for query in queries for array in query.bands)
    return b"".join([json.dumps(header).encode(), b"\n", *numbers])


def _unpack_impostor_queries(packed: bytes) -> list[ImpostorQuery]:
    file = io.BytesIO(packed)

    def read(shape: list[int]) -> Floats:
        return np.frombuffer(file.read(4 * math.prod(shape)), FLOAT).reshape(shape)

    header = json.loads(file.readline())
    return [
        ImpostorQuery(seconds, (read(wide), read(narrow))) for seconds, (wide, narrow) in header
    ]
