"""Which voice or speaker is heard in which recording."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, false, func, select

from app.formats.entries import AppearanceEntry
from app.storage.encryption import sealed_row, unseal
from app.storage.recordings import request_of
from app.storage.tables import appearances, recordings, samples, speakers
from voiceid.answers import Appearance, Candidate, UnnamedVoice

LISTED_RECORDINGS = 5


class Link(NamedTuple):
    voice_id: str
    speaker: Candidate | None  # if the voice has a name


def links(connection: Connection, recording_ids: Sequence[str]) -> dict[str, dict[int, Link]]:
    """By recording, and then by the voice's number in it."""
    query = select(
        *appearances.c["recording_id", "number", "score", "false_match_rate"],
        *speakers.c["id", "name", "named"],
    ).join_from(appearances, speakers)
    found: dict[str, dict[int, Link]] = defaultdict(dict)
    for row in connection.execute(query.where(appearances.c.recording_id.in_(recording_ids))):
        speaker = Candidate.model_validate(row) if row.named else None
        found[row.recording_id][row.number] = Link(row.id, speaker)
    return found


def in_recording(connection: Connection, recording_id: str) -> list[AppearanceEntry]:
    return _entries(connection, appearances.c.recording_id == recording_id)


def longest_of(connection: Connection, voice_id: str) -> AppearanceEntry | None:
    return next(iter(_entries(connection, appearances.c.voice_id == voice_id, limit=1)), None)


def _entries(
    connection: Connection, condition: ColumnElement[bool], limit: int | None = None
) -> list[AppearanceEntry]:
    query = select(appearances).where(condition).order_by(appearances.c.seconds.desc())
    return [
        AppearanceEntry(
            **row._asdict()
            | {"sample": unseal(connection, appearances.c.sample, [row.id], row.sample)}
        )
        for row in connection.execute(query.limit(limit)).all()
    ]


def voice_of(connection: Connection, appearance_id: str) -> str | None:
    voice_id: str | None = connection.scalar(
        select(appearances.c.voice_id).filter_by(id=appearance_id)
    )
    return voice_id


def recording_ids(connection: Connection, voice_id: str) -> set[str]:
    return set(connection.scalars(select(appearances.c.recording_id).filter_by(voice_id=voice_id)))


def where_heard(
    connection: Connection, voice_ids: Sequence[str], most: int | None = None
) -> dict[str, list[Appearance]]:
    """For each voice, the recordings in which it speaks longest."""
    longest_first = appearances.c.seconds.desc()
    rank = (
        func.row_number()
        .over(partition_by=appearances.c.voice_id, order_by=longest_first)
        .label("rank")
    )
    columns = appearances.c["voice_id", "recording_id", "seconds", "start"]
    ranked = select(*columns, rank).where(appearances.c.voice_id.in_(voice_ids)).subquery()
    query = select(ranked, recordings.c.request).join_from(
        ranked, recordings, ranked.c.recording_id == recordings.c.id
    )
    query = query.where(ranked.c.rank <= most) if most else query
    found = defaultdict(list)
    for voice_id, id_, seconds, start, _, request in connection.execute(query.order_by("rank")):
        name = request_of(connection, id_, request).name
        found[voice_id].append(Appearance(id=id_, name=name, seconds=seconds, start=start))
    return found


def unnamed_voices(
    connection: Connection, collection: str, limit: int, offset: int
) -> tuple[list[UnnamedVoice], int]:
    """Most heard first, and the number on all pages."""
    unnamed = speakers.c.collection == collection, speakers.c.named == false()
    total = connection.execute(select(func.count()).where(*unnamed)).scalar_one()
    seconds = func.sum(appearances.c.seconds).label("seconds")
    query = select(speakers.c.id, seconds, func.count()).join(appearances).where(*unnamed)
    query = query.group_by(speakers.c.id).order_by(seconds.desc(), speakers.c.id)
    rows = connection.execute(query.limit(limit).offset(offset)).all()
    ids = [row.id for row in rows]
    heard = where_heard(connection, ids, LISTED_RECORDINGS)
    kept = samples.c.speaker_id.in_(ids), func.length(samples.c.flac) > 0
    playable = set(connection.scalars(select(samples.c.speaker_id).where(*kept)))
    return [
        UnnamedVoice(
            id=id_,
            seconds=round(talk_time, 2),
            num_recordings=count,
            recordings=heard[id_],
            has_audio=id_ in playable,
        )
        for id_, talk_time, count in rows
    ], total


def save(connection: Connection, recording_id: str, entry: AppearanceEntry) -> None:
    row = entry.model_dump(mode="json") | {"id": entry.sample.id, "recording_id": recording_id}
    connection.execute(appearances.delete().filter_by(id=entry.sample.id))
    connection.execute(appearances.insert(), sealed_row(connection, appearances, row))


def reassign(connection: Connection, voice_id: str, speaker_id: str, **match: Any) -> None:
    theirs = appearances.update().filter_by(voice_id=voice_id)
    connection.execute(theirs.values(voice_id=speaker_id, **match))


def delete_in(connection: Connection, recording_id: str) -> set[str]:
    """Returns the voices that were heard in it."""
    theirs = appearances.delete().filter_by(recording_id=recording_id)
    return set(connection.scalars(theirs.returning(appearances.c.voice_id)))
