"""Stored recordings: their state as jobs, their results, and their files in chunks."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, func, select, tuple_

from app.formats.entries import Analysis, RecordingRequest
from app.settings import MEGABYTE
from app.storage.encryption import sealed_row, unseal
from app.storage.tables import appearances, recording_chunks, recordings
from voiceid.answers import Failure

type Status = Literal["hidden", "queued", "running", "done", "failed"]

CHUNK_BYTES = MEGABYTE
CHUNKS_A_TRANSACTION = 16  # so that a large file holds up no other writer
PENDING, ENDED = ("queued", "running"), ("done", "failed")


@dataclass(frozen=True)
class StoredRecording:
    """It is `hidden` while its file is being written or erased."""

    id: str
    collection: str
    created_at: datetime
    sha256: str
    keep_audio: bool
    audio_bytes: int
    request: RecordingRequest
    status: Status = "hidden"
    progress: float = 0
    attempts: int = 0
    heartbeat_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    error: Failure | None = None
    analysis: Analysis | None = None


_MODELS: dict[str, type[BaseModel]] = {
    "request": RecordingRequest,
    "error": Failure,
    "analysis": Analysis,
}
_RECORDINGS = select(*(column for column in recordings.c if column.name != "transcript"))
_SHOWN = recordings.c.status != "hidden"


def _from_row(connection: Connection, row: Any) -> StoredRecording:
    values = row._asdict()
    for name, model in _MODELS.items():
        stored = unseal(connection, recordings.c[name], [row.id], values[name])
        values[name] = stored and model.model_validate(stored)
    return StoredRecording(**values)


def _to_row(connection: Connection, values: dict[str, Any]) -> dict[str, Any]:
    models = {name: values[name].model_dump(mode="json") for name in _MODELS if values.get(name)}
    return sealed_row(connection, recordings, values | models)


def get(connection: Connection, recording_id: str) -> StoredRecording | None:
    row = connection.execute(_RECORDINGS.filter_by(id=recording_id).where(_SHOWN)).first()
    return _from_row(connection, row) if row else None


def request_of(connection: Connection, recording_id: str, stored: object) -> RecordingRequest:
    return RecordingRequest(**unseal(connection, recordings.c.request, [recording_id], stored))


def transcript_of(connection: Connection, recording_id: str) -> str | None:
    stored = connection.scalar(select(recordings.c.transcript).filter_by(id=recording_id))
    transcript = unseal(connection, recordings.c.transcript, [recording_id], stored)
    return str(transcript["text"]) if transcript else None


def has_transcript(connection: Connection, recording_id: str) -> bool:
    query = select(recordings.c.transcript.is_not(None)).where(recordings.c.id == recording_id)
    return bool(connection.scalar(query))


def page(
    connection: Connection,
    collection: str,
    *,
    limit: int,
    before: tuple[object, str] | None,
    voice_ids: Sequence[str],
    sha256: str | None,
) -> tuple[list[StoredRecording], int]:
    """The newest in which all these voices speak, and the number on all pages."""
    conditions = [recordings.c.collection == collection, _SHOWN]
    for voice_id in voice_ids:
        heard_in = select(appearances.c.recording_id).filter_by(voice_id=voice_id)
        conditions.append(recordings.c.id.in_(heard_in))
    if sha256:
        conditions.append(recordings.c.sha256 == sha256)
    total = connection.execute(select(func.count()).where(*conditions)).scalar_one()
    key = recordings.c["created_at", "id"]
    if before:
        conditions.append(tuple_(*key) < before)
    query = _RECORDINGS.where(*conditions).order_by(*(column.desc() for column in key))
    return [_from_row(connection, r) for r in connection.execute(query.limit(limit)).all()], total


def _ids(connection: Connection, *conditions: ColumnElement[bool]) -> list[str]:
    query = select(recordings.c.id).where(*conditions).order_by(recordings.c.created_at)
    return list(connection.scalars(query))


def ids_in(connection: Connection, collection: str, before: datetime | None = None) -> list[str]:
    age = [recordings.c.created_at < before] if before else []
    return _ids(connection, recordings.c.collection == collection, _SHOWN, *age)


def any_in(connection: Connection, collection: str) -> bool:
    query = select(recordings.c.id).filter_by(collection=collection)
    return connection.scalar(query.limit(1)) is not None


def untouched_since(connection: Connection, status: Status, time: datetime) -> list[str]:
    return _ids(connection, recordings.c.status == status, recordings.c.heartbeat_at < time)


def with_spent_audio(connection: Connection) -> list[str]:
    ended = recordings.c.status.in_(ENDED)
    return _ids(connection, ended, ~recordings.c.keep_audio, recordings.c.audio_bytes > 0)


def usage(connection: Connection) -> tuple[int, int]:
    """The number of recordings that wait or run, and the bytes of all stored files."""
    pending = func.count().filter(recordings.c.status.in_(PENDING))
    count, size = connection.execute(select(pending, func.sum(recordings.c.audio_bytes))).one()
    return count, int(size or 0)


def insert(connection: Connection, recording: StoredRecording, transcript: str | None) -> None:
    values = vars(recording) | {"transcript": {"text": transcript} if transcript else None}
    connection.execute(recordings.insert(), _to_row(connection, values))


def update(
    connection: Connection, recording_id: str, only_if: dict[str, object], **values: object
) -> bool:
    """Also a heartbeat. Says whether the recording was there, in that state."""
    row = _to_row(connection, {"id": recording_id, "heartbeat_at": datetime.now(UTC), **values})
    change = recordings.update().filter_by(id=row.pop("id"), **only_if).values(row)
    return connection.execute(change).rowcount > 0


def stop_keeping_audio(connection: Connection, collection: str) -> None:
    keeping = recordings.update().filter_by(collection=collection, keep_audio=True)
    connection.execute(keeping.values(keep_audio=False))


def delete(connection: Connection, recording_id: str) -> None:
    connection.execute(recordings.delete().filter_by(id=recording_id))


def write_chunk(connection: Connection, recording_id: str, number: int, data: bytes) -> None:
    # The first byte keeps a user's file from passing for a sealed value.
    row = {"recording_id": recording_id, "number": number, "data": b"\0" + data}
    connection.execute(recording_chunks.insert(), sealed_row(connection, recording_chunks, row))


def read_chunk(connection: Connection, recording_id: str, number: int) -> bytes | None:
    column = recording_chunks.c.data
    stored = connection.scalar(select(column).filter_by(recording_id=recording_id, number=number))
    return unseal(connection, column, (recording_id, number), stored)[1:] if stored else None


def delete_some_chunks(connection: Connection, recording_id: str) -> bool:
    """Says whether there were any."""
    numbers = select(recording_chunks.c.number).filter_by(recording_id=recording_id)
    some = list(connection.scalars(numbers.limit(CHUNKS_A_TRANSACTION)))
    theirs = recording_chunks.delete().filter_by(recording_id=recording_id)
    connection.execute(theirs.where(recording_chunks.c.number.in_(some)))
    return bool(some)
