"""A recording's file, which is kept in the database so that a worker anywhere can read it."""

from collections.abc import Iterator
from functools import partial
from itertools import batched
from typing import IO

from app.errors import AppError, Problem
from app.storage import recordings
from app.storage.database import Database
from app.storage.recordings import CHUNK_BYTES, CHUNKS_A_TRANSACTION, StoredRecording


def write_file(database: Database, recording_id: str, file: IO[bytes]) -> None:
    file.seek(0)
    chunks = enumerate(iter(partial(file.read, CHUNK_BYTES), b""))
    for batch in batched(chunks, CHUNKS_A_TRANSACTION, strict=False):
        with database.write() as connection:
            if not recordings.update(connection, recording_id, {}):
                raise AppError(Problem.COLLECTION_NOT_FOUND, "The collection was just deleted.")
            for number, data in batch:
                recordings.write_chunk(connection, recording_id, number, data)


def read_file(database: Database, recording: StoredRecording) -> Iterator[bytes]:
    number, size = 0, 0
    while size < recording.audio_bytes:
        with database.read() as connection:
            chunk = recordings.read_chunk(connection, recording.id, number)
        if chunk is None:
            raise AppError(Problem.AUDIO_NOT_KEPT, "The recording's audio has been erased.")
        number, size = number + 1, size + len(chunk)
        yield chunk
