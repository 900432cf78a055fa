"""Voiceprints: plain arrays derived from the samples, one row a speaker and engine fingerprint."""

import io
import json
import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, Select, and_, bindparam, select

from app.features.frames import Floats
from app.scoring.registry import Recognizer
from app.scoring.voiceprints import ImpostorQuery, Template, Unusable, Voiceprint
from app.storage.speakers import StoredSpeaker
from app.storage.tables import embeddings, speakers, voiceprints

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
_MEMBERS = _fresh(
    speakers.c["id", "collection", "name"], voiceprints.c["unusable", "narrowband", "vectors"]
).where(_LISTED)
_IMPOSTOR_QUERIES = _fresh(speakers.c.id, voiceprints.c.impostor_queries).where(_LISTED)


def members(
    connection: Connection, collection: str, fingerprint: str, ids: Sequence[str]
) -> list[Member]:
    """Those of the speakers that the collection still has, in the order given.

    A matrix product rounds by the row, so a restart should fill a gallery in the same order.
    """
    rows = connection.execute(_MEMBERS, {"fingerprint": fingerprint, "ids": ids}).all()
    found = {
        id_: (id_, name, _voiceprint(unusable, narrowband, vectors))
        for id_, home, name, unusable, narrowband, vectors in rows
        if home == collection
    }
    return [found[id_] for id_ in ids if id_ in found]


def _voiceprint(
    unusable: str | None, narrowband: bool, vectors: bytes | None
) -> Voiceprint | Unusable | None:
    if unusable is not None:
        return Unusable(unusable)
    if vectors is None:
        return None
    return Voiceprint(np.ndarray((2, len(vectors) // 8), "<f4", vectors), narrowband)


def lacking(
    connection: Connection, fingerprint: str, ids: Collection[str] | None = None
) -> list[str]:
    """The speakers, of any collection, whose voiceprint is missing or stale."""
    query = _fresh(speakers.c.id).where(voiceprints.c.speaker_id.is_(None))
    if ids is not None:
        query = query.where(speakers.c.id.in_(ids))
    return list(connection.scalars(query, {"fingerprint": fingerprint}))


def impostor_queries(
    connection: Connection, fingerprint: str, ids: Collection[str]
) -> dict[str, list[ImpostorQuery]]:
    rows = connection.execute(
        _IMPOSTOR_QUERIES, {"fingerprint": fingerprint, "ids": list(ids)}
    ).all()
    return {id_: _unpack_impostor_queries(packed) for id_, packed in rows if packed}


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
            "vectors": template.voiceprint.bands.astype("<f4").tobytes(),
            "impostor_queries": pack_impostor_queries(template.impostor_queries),
        }
    connection.execute(voiceprints.delete().filter_by(**key))
    connection.execute(voiceprints.insert(), row)


def delete_outdated(connection: Connection, recognizer: Recognizer) -> None:
    """Those of this engine's earlier versions, and the embeddings that they were made from."""
    for table in (voiceprints, embeddings):
        outdated = table.c.fingerprint != recognizer.fingerprint
        connection.execute(table.delete().where(table.c.engine == recognizer.engine.name, outdated))


def pack_impostor_queries(queries: list[ImpostorQuery]) -> bytes:
    """A line of JSON with each query's seconds and shapes, and then all the numbers."""
    header = [(query.seconds, [array.shape for array in query.bands]) for query in queries]
    numbers = (array.astype("<f4").tobytes() for query in queries for array in query.bands)
    return b"".join([json.dumps(header).encode(), b"\n", *numbers])


def _unpack_impostor_queries(packed: bytes) -> list[ImpostorQuery]:
    file = io.BytesIO(packed)

    def read(shape: list[int]) -> Floats:
        return np.frombuffer(file.read(4 * math.prod(shape)), "<f4").reshape(shape)

    header = json.loads(file.readline())
    return [
        ImpostorQuery(seconds, (read(wide), read(narrow))) for seconds, (wide, narrow) in header
    ]
