"""Voiceprints: plain arrays derived from the samples, one row a speaker and engine fingerprint."""

import io
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Select, and_, select

from app.engines.registry import Recognizer
from app.engines.voiceprints import Probe, Profile, Unusable, Voiceprint
from app.storage.speakers import StoredSpeaker
from app.storage.tables import speakers, voiceprints

BATCH_SIZE = 2000


class Member(NamedTuple):
    """A speaker, with no voiceprint if that is missing or stale."""

    id: str
    name: str
    voiceprint: Voiceprint | Unusable | None


def _fresh(fingerprint: str, *columns: Any) -> Select[*tuple[Any, ...]]:
    return select(*columns).outerjoin_from(
        speakers,
        voiceprints,
        and_(
            voiceprints.c.speaker_id == speakers.c.id,
            voiceprints.c.fingerprint == fingerprint,
            voiceprints.c.audio_digest == speakers.c.audio_digest,
        ),
    )


def members(
    connection: Connection, collection: str, fingerprint: str, ids: Collection[str]
) -> Iterator[Member]:
    """Those of the speakers that the collection still has, in the order given.

    A matrix product rounds by the row, so a restart should fill a gallery in the same order.
    """
    query = _fresh(
        fingerprint,
        speakers.c["id", "collection", "name"],
        voiceprints.c["unusable", "narrowband", "vectors"],
    )
    wanted = list(ids)
    for start in range(0, len(wanted), BATCH_SIZE):
        places = {id_: place for place, id_ in enumerate(wanted[start : start + BATCH_SIZE])}
        rows = connection.execute(query.where(speakers.c.id.in_(places)))
        for id_, home, name, unusable, narrowband, vectors in sorted(
            rows, key=lambda row: places[row.id]
        ):
            if home != collection:
                continue
            if unusable is not None:
                yield Member(id_, name, Unusable(unusable))
            elif vectors is None:
                yield Member(id_, name, None)
            else:
                bands = np.frombuffer(vectors, "<f4").reshape(2, -1)
                yield Member(id_, name, Voiceprint(bands, narrowband))


def lacking(
    connection: Connection, fingerprint: str, ids: Collection[str] | None = None
) -> list[str]:
    """The speakers, of any collection, whose voiceprint is missing or stale."""
    query = _fresh(fingerprint, speakers.c.id).where(voiceprints.c.speaker_id.is_(None))
    if ids is not None:
        query = query.where(speakers.c.id.in_(ids))
    return list(connection.scalars(query))


def probes(
    connection: Connection, fingerprint: str, ids: Collection[str]
) -> dict[str, list[Probe]]:
    query = _fresh(fingerprint, speakers.c.id, voiceprints.c.probes).where(speakers.c.id.in_(ids))
    return {id_: _unpack_probes(packed) for id_, packed in connection.execute(query).all() if packed}


def save(
    connection: Connection,
    speaker: StoredSpeaker,
    recognizer: Recognizer,
    profile: Profile | Unusable,
) -> None:
    """Does nothing if the speaker's samples are no longer those that the profile came from."""
    digest = connection.scalar(select(speakers.c.audio_digest).where(speakers.c.id == speaker.id))
    if digest != speaker.audio_digest:
        return
    key = {"speaker_id": speaker.id, "fingerprint": recognizer.fingerprint}
    row: dict[str, object] = {**key, "engine": recognizer.engine.name, "audio_digest": digest}
    if isinstance(profile, Unusable):
        row |= {"unusable": profile.reason, "narrowband": False, "vectors": b"", "probes": b""}
    else:
        row |= {
            "narrowband": profile.voiceprint.narrowband,
            "vectors": profile.voiceprint.bands.astype("<f4").tobytes(),
            "probes": pack_probes(profile.probes),
        }
    connection.execute(voiceprints.delete().filter_by(**key))
    connection.execute(voiceprints.insert(), row)


def delete_outdated(connection: Connection, recognizer: Recognizer) -> None:
    connection.execute(
        voiceprints.delete().where(
            voiceprints.c.engine == recognizer.engine.name,
            voiceprints.c.fingerprint != recognizer.fingerprint,
        )
    )


def pack_probes(probes: list[Probe]) -> bytes:
    file = io.BytesIO()
    np.save(file, [probe.seconds for probe in probes], allow_pickle=False)
    for probe in probes:
        for query in probe.bands:
            np.save(file, query, allow_pickle=False)
    return file.getvalue()


def _unpack_probes(packed: bytes) -> list[Probe]:
    file = io.BytesIO(packed)
    return [Probe(float(seconds), (np.load(file), np.load(file))) for seconds in np.load(file)]
