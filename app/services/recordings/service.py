"""Accepting, reading, listing and deleting stored recordings."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from os import SEEK_END
from typing import Any, Literal
from uuid import uuid4

from sqlalchemy import Connection

from app.audio.decoding import decode_blocks
from app.audio.selection import AudioLimits
from app.errors import AppError, Problem
from app.formats.entries import RecordingRequest
from app.formats.transcripts import read_transcript
from app.formats.transcripts.encoding import decode_text
from app.services.collections.lookup import ensure_collection, find_collection
from app.services.intake import Upload
from app.services.jobs import JobQueue
from app.services.keys.access import Caller
from app.services.paging import cursor_at, page_size, read_cursor
from app.services.recognition.service import RecognitionService
from app.services.recordings.descriptions import describe, summarize
from app.services.recordings.erasure import erase_file, erase_recording
from app.services.recordings.files import read_file, write_file
from app.services.recordings.timelines import Document, render
from app.services.validation import TextValidator, clean_filename
from app.settings import Settings
from app.storage import appearances, collections, events, recordings, speakers
from app.storage.database import Database
from app.storage.recordings import StoredRecording
from voiceid.answers import Recording, RecordingPage


def find_recording(connection: Connection, caller: Caller, recording_id: str) -> StoredRecording:
    recording = recordings.get(connection, recording_id) if recording_id.isprintable() else None
    if recording is None or not caller.sees(recording.collection):
        raise AppError(
            Problem.RECORDING_NOT_FOUND, "No recording has this id. `GET /recordings` lists them."
        )
    return recording


@dataclass(frozen=True)
class RecordingService:
    database: Database
    recognition: RecognitionService
    validator: TextValidator
    limits: AudioLimits
    jobs: JobQueue
    settings: Settings

    def add(
        self,
        caller: Caller,
        upload: Upload,
        *,
        collection: str,
        name: str | None,
        metadata: dict[str, Any],
        keep_audio: bool,
        transcript: bytes | None,
        **options: Any,
    ) -> Recording:
        """What can be told to be wrong without hearing it all is refused at once."""
        scope = self.recognition.scope(
            caller, collection=collection, among=options["among"], engine=options["engine"]
        )
        if transcript:
            read_transcript(transcript)
        with upload.in_errors():
            next(decode_blocks(upload.file, upload.selection, self.limits), None)
        upload.file.seek(0)
        request = RecordingRequest(
            name=self.validator.name(name) if name else clean_filename(upload.filename) or "audio",
            metadata=self.validator.metadata(metadata),
            **options | vars(upload.selection),
        )
        recording = StoredRecording(
            id=str(uuid4()),
            collection=scope.collection,
            created_at=datetime.now(UTC),
            sha256=hashlib.file_digest(upload.file, "sha256").hexdigest(),  # type: ignore[call-overload]
            keep_audio=keep_audio,
            audio_bytes=upload.file.seek(0, SEEK_END),
            request=request,
        )
        self._store(caller, recording, upload, decode_text(transcript) if transcript else None)
        self.jobs.submit(("recording", recording.id))
        return self.get(caller, recording.id)

    def _store(
        self, caller: Caller, recording: StoredRecording, upload: Upload, transcript: str | None
    ) -> None:
        collection = recording.collection
        with self.database.write() as connection:
            ensure_collection(connection, caller, collection)
            if recording.keep_audio > collections.policies_of(connection, collection).keep_audio:
                detail = "keep_audio: this collection keeps no audio. Leave the field out."
                raise AppError(Problem.INVALID_REQUEST, detail, field="keep_audio")
            self._require_room(connection, recording.audio_bytes)
            recordings.insert(connection, recording, transcript)
        try:
            write_file(self.database, recording.id, upload.file)
            with self.database.write() as connection:
                recordings.update(connection, recording.id, {}, status="queued")
                events.record(connection, caller.actor, "recording_added", collection, recording.id)
        except AppError:
            with suppress(AppError):  # or else the upkeep will
                erase_file(self.database, recording.id, with_record=True)
            raise

    def _require_room(self, connection: Connection, size: int) -> None:
        pending, stored = recordings.usage(connection)
        if stored + size > self.settings.max_stored_audio_bytes:
            raise AppError(
                Problem.OVERLOADED if pending else Problem.STORAGE_FULL,
                "The recordings' files would pass VOICEID_MAX_STORED_AUDIO_BYTES. "
                "Wait for those in the queue, or delete some that keep their audio.",
                retry_after=5,
            )
        if pending >= self.settings.max_queued_recordings:
            detail = "As many recordings wait as VOICEID_MAX_QUEUED_RECORDINGS allows. Try later."
            raise AppError(Problem.OVERLOADED, detail, retry_after=5)

    def get(self, caller: Caller, recording_id: str) -> Recording:
        with self.database.read() as connection:
            return describe(connection, find_recording(connection, caller, recording_id))

    def document(
        self, caller: Caller, recording_id: str, format: Literal["json", "rttm", "transcript"]
    ) -> Document:
        with self.database.read() as connection:
            stored = find_recording(connection, caller, recording_id)
            recording = describe(connection, stored)
            wanted = format == "transcript"
            text = recordings.transcript_of(connection, recording_id) if wanted else None
        if format == "json":
            return Document("application/json", recording.model_dump_json())
        if recording.status != "done":
            raise AppError(Problem.RECORDING_NOT_DONE, f"Its status is {recording.status}.")
        if wanted and not text:
            detail = "format: this recording was sent with no transcript."
            raise AppError(Problem.INVALID_REQUEST, detail, field="format")
        transcript = read_transcript(text.encode()) if text else None
        return render(recording.turns, recording.name, transcript, split=stored.request.split)

    def audio(self, caller: Caller, recording_id: str) -> Iterator[bytes]:
        with self.database.write(use_reserve=True) as connection:
            recording = find_recording(connection, caller, recording_id)
            if not recording.keep_audio:
                raise AppError(Problem.AUDIO_NOT_KEPT, "It was sent without `keep_audio`.")
            events.record(connection, caller.actor, "exported", recording.collection, recording.id)
        return read_file(self.database, recording)

    def page(
        self,
        caller: Caller,
        collection: str,
        *,
        speaker: str | None = None,
        voice: str | None = None,
        sha256: str | None = None,
        limit: int | None = None,
        cursor: str | None = None,
    ) -> RecordingPage:
        """`speaker` is a name or an id."""
        collection = self.validator.collection(collection)
        caller.require_collection(collection)
        limit = page_size(limit, self.settings.max_page_size)
        with self.database.read() as connection:
            find_collection(connection, collection)
            wanted = [self.validator.name(one) for one in (speaker, voice) if one]
            ids = speakers.ids_named(connection, collection, wanted)
            found, total = recordings.page(
                connection,
                collection,
                limit=limit + 1,
                before=read_cursor(cursor, "newest") if cursor else None,
                voice_ids=[ids.get(one, one) for one in wanted],
                sha256=sha256,
            )
            links = appearances.links(connection, [one.id for one in found])
        last = found[limit - 1] if len(found) > limit else None
        return RecordingPage(
            items=[summarize(one, links[one.id]) for one in found[:limit]],
            total=total,
            next_cursor=cursor_at("newest", last.created_at, last.id) if last else None,
        )

    def delete(self, caller: Caller, recording_id: str) -> None:
        with self.database.read() as connection:
            find_recording(connection, caller, recording_id)
        erase_recording(self.database, caller.actor, recording_id)
