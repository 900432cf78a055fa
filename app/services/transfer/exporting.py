"""Writing an archive: of collections, or of all that is held about one person."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO
from zipfile import ZipFile

from pydantic_core import to_json

from app.errors import AppError, Problem
from app.files import atomic_write, file_errors
from app.formats.archive import ArchiveWriter, recording_path, sample_path, speaker_path
from app.formats.entries import CollectionEntry, Manifest, RecordingEntry, SampleEntry, SpeakerEntry
from app.services.collections.lookup import find_collection
from app.services.keys.access import Caller
from app.services.progress import ProgressCallback
from app.services.recordings.files import read_file
from app.services.speakers.entries import entry_of
from app.services.validation import TextValidator
from app.settings import MEGABYTE
from app.storage import appearances, collections, embeddings, events, opt_outs, recordings, speakers
from app.storage.database import Database
from app.storage.speakers import SpeakerSummary, StoredSpeaker


@dataclass(frozen=True)
class Exporter:
    """It reads in many short steps, since a long one would hold up erasure."""

    database: Database
    validator: TextValidator

    def export(
        self,
        caller: Caller,
        target: Path,
        collection: str | None,
        on_progress: ProgressCallback,
        *,
        plain: bool = False,
    ) -> int:
        """Write one collection or all, and return the number of speakers."""
        only = None if collection is None else self.validator.collection(collection)
        with self.database.read() as connection:
            found = (
                [find_collection(connection, only)] if only else collections.list_all(connection)
            )
            entries = [
                CollectionEntry(**vars(one), opt_outs=opt_outs.dump(connection, one.name))
                for one in found
            ]
            homes = {id_: c.name for c in found for id_ in recordings.ids_in(connection, c.name)}
        with self._archive(target, plain) as archive:
            # Recordings come first, so that every voice in them is among the speakers.
            kept = {id_: homes[id_] for id_ in homes if self._write_recording(archive, id_)}
            with self.database.read() as connection:
                listed = speakers.summaries(connection, only)
            written = {}
            for done, summary in enumerate(listed.values(), 1):
                if self._write_speaker(archive, summary):
                    written[summary.id] = summary.collection
                on_progress(done, len(listed))
            if not (written or kept) and target.exists():
                raise AppError(
                    Problem.INVALID_REQUEST,
                    f"There is nobody to export in {self.database.location}, so {target} was "
                    "left as it is. Check VOICEID_DATA_DIR and VOICEID_DATABASE_URL.",
                )
            self._finish(archive, caller, entries, written, kept)
        return sum(listed[id_].named for id_ in written)

    def export_person(self, caller: Caller, target: Path, collection: str, given: str) -> None:
        """By name or id. It is never encrypted, since it is for them to read."""
        collection, given = self.validator.collection(collection), self.validator.name(given)
        with self.database.read() as connection:
            find_collection(connection, collection)
            id_ = speakers.ids_named(connection, collection, [given]).get(given, given)
            speaker = speakers.get(connection, id_)
            trail = [asdict(event) for event in events.trail(connection, id_)]
            heard = appearances.where_heard(connection, [id_])[id_]
        with self._archive(target, plain=True) as archive:
            if not speaker or not self._write_speaker(
                archive, SpeakerSummary(id_, speaker.collection, speaker.name, speaker.named)
            ):
                raise AppError(Problem.SPEAKER_NOT_FOUND, f"Nobody is enrolled as {given}.")
            archive.write(speaker_path(id_, "audit.json"), to_json(trail, indent=1))
            archive.write(speaker_path(id_, "recordings.json"), to_json(heard, indent=1))
            self._finish(archive, caller, [], {id_: speaker.collection}, {})

    @contextmanager
    def _archive(self, target: Path, plain: bool) -> Iterator[ArchiveWriter]:
        with file_errors("write", target):
            self._require_replaceable(target)
            with atomic_write(target) as file, ZipFile(file, "w") as archive:
                yield ArchiveWriter(archive, None if plain else self.database.keyring.master)

    def _finish(
        self,
        archive: ArchiveWriter,
        caller: Caller,
        entries: list[CollectionEntry],
        speaker_homes: Mapping[str, str],
        recording_homes: Mapping[str, str],
    ) -> None:
        manifest = Manifest(
            **dict(archive.header),
            exported_at=datetime.now(UTC),
            collections=entries,
            speakers=list(speaker_homes),
            recordings=list(recording_homes),
        )
        archive.finish(manifest)
        with self.database.write(use_reserve=True) as connection:
            exported = {**speaker_homes, **recording_homes}
            events.record_each(connection, caller.actor, "exported", exported)

    def _require_replaceable(self, target: Path) -> None:
        if target.exists() and not target.is_file():
            raise AppError(
                Problem.INVALID_REQUEST, f"{target} is not a file. Name one, such as backup.zip."
            )
        own = {Path(self.database.location + end).resolve() for end in ("", "-wal", "-shm")}
        if target.resolve() in own:
            raise AppError(
                Problem.INVALID_REQUEST, f"{target} is the database. Name a new file to write."
            )

    def _write_speaker(self, archive: ArchiveWriter, summary: SpeakerSummary) -> bool:
        with SpooledTemporaryFile(16 * MEGABYTE) as spool:
            speaker, samples, sizes = self._read_speaker(summary.id, spool)
            if not speaker:
                return False
            # The listed names are of one moment, so renames cannot make two clash.
            fields = {"name": summary.name if summary.named else None, "samples": samples}
            archive.write(speaker_path(speaker.id), SpeakerEntry(**vars(speaker) | fields))
            spool.seek(0)
            for sample_id, size in sizes.items():
                archive.write(sample_path(speaker.id, sample_id), spool.read(size))
        return True

    def _read_speaker(
        self, speaker_id: str, spool: IO[bytes]
    ) -> tuple[StoredSpeaker | None, list[SampleEntry], dict[str, int]]:
        """Their audio goes into the spool. It starts again if their samples change meanwhile."""
        while True:
            spool.seek(0)
            with self.database.read() as connection:
                if not (speaker := speakers.get(connection, speaker_id)):
                    return None, [], {}
                entries = [
                    entry_of(one, [] if one.has_audio else embeddings.of_sample(connection, one.id))
                    for one in speaker.samples
                ]
                sizes = {
                    one.id: spool.write(speakers.read_flac(connection, one.id) or b"")
                    for one in speaker.samples
                    if one.has_audio
                }
                again = speakers.get(connection, speaker_id)
            if again and set(speaker.samples) <= set(again.samples):
                return speaker, entries, sizes

    def _write_recording(self, archive: ArchiveWriter, recording_id: str) -> bool:
        with self.database.read() as connection:
            recording = recordings.get(connection, recording_id)
            transcript = recordings.transcript_of(connection, recording_id)
            heard = appearances.in_recording(connection, recording_id)
        if not recording:
            return False
        chunks = 0
        try:
            if recording.keep_audio or recording.status in recordings.PENDING:
                for chunks, data in enumerate(read_file(self.database, recording), 1):
                    archive.write(recording_path(recording_id, chunks - 1), data)
        except AppError as error:
            if error.problem is not Problem.AUDIO_NOT_KEPT:
                raise
            return self._write_recording(archive, recording_id)  # it ended just now
        entry = RecordingEntry(
            **vars(recording),
            chunks=chunks,
            transcript=transcript,
            appearances=heard if recording.analysis else [],
        )
        archive.write(recording_path(recording_id), entry)
        return True
