"""Exporting speakers to an archive, and importing them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from sqlalchemy import Connection, exc

from app.audio.quality import Quality
from app.audio.selection import AudioLimits
from app.errors import OUT_OF_SPACE, AppError, Problem
from app.files import atomic_write
from app.formats.archive import (
    MANIFEST,
    ArchiveReader,
    CollectionEntry,
    SampleEntry,
    SpeakerEntry,
    errors_in,
    speaker_path,
    write_archive,
)
from app.services.collections.service import find_collection
from app.services.keys.access import Caller
from app.services.progress import ProgressCallback
from app.services.speakers.samples import sample_digest
from app.services.validation import TextValidator, clean_filename
from app.settings import MEGABYTE
from app.storage import collections, events, speakers
from app.storage.collections import StoredCollection
from app.storage.database import Database
from app.storage.speakers import SpeakerSummary, StoredSample, StoredSpeaker, in_order


@dataclass(frozen=True)
class Imported:
    added: int
    present: int  # already here under the same id, and left as they are


@dataclass(frozen=True)
class TransferService:
    database: Database
    validator: TextValidator
    limits: AudioLimits

    def export(
        self, caller: Caller, target: Path, collection: str | None, on_progress: ProgressCallback
    ) -> int:
        """Write one collection or all, and return the number of speakers."""
        only = None if collection is None else self.validator.collection(collection)
        with self.database.read() as connection:
            listed = speakers.summaries(connection, only)
            found = (
                [find_collection(connection, only)] if only else collections.list_all(connection)
            )
        entries = [CollectionEntry(**asdict(one)) for one in found]
        with _file_errors("write", target):
            self._require_replaceable(target)
            with atomic_write(target) as file:
                ids = write_archive(file, entries, self._speaker_entries(listed, on_progress))
                if not ids and target.exists():
                    raise AppError(
                        Problem.INVALID_REQUEST,
                        f"There is nobody to export in {self.database.location}, so {target} was "
                        "left as it is. Check VOICEID_DATA_DIR and VOICEID_DATABASE_URL.",
                    )
                with self.database.write(use_reserve=True) as connection:
                    exported = {id_: listed[id_].collection for id_ in ids}
                    events.record_each(connection, caller.actor, "exported", exported)
        return len(ids)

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

    def _speaker_entries(
        self, listed: Mapping[str, SpeakerSummary], on_progress: ProgressCallback
    ) -> Iterator[tuple[str, SpeakerEntry, Iterator[bytes]]]:
        for done, summary in enumerate(listed.values(), 1):
            with SpooledTemporaryFile(16 * MEGABYTE) as spool:
                speaker, sizes = self._copy_audio(summary.id, spool)
                spool.seek(0)
                if speaker:
                    samples = [vars(sample) | asdict(sample.quality) for sample in speaker.samples]
                    # The listed names are of one moment, so renames cannot make two clash.
                    entry = vars(speaker) | {"name": summary.name, "samples": samples}
                    yield speaker.id, SpeakerEntry.model_validate(entry), map(spool.read, sizes)
            on_progress(done, len(listed))

    def _copy_audio(
        self, speaker_id: str, spool: IO[bytes]
    ) -> tuple[StoredSpeaker | None, list[int]]:
        """Many short reads, repeated if a sample goes: a long one would hold up erasure."""
        while True:
            spool.seek(0)
            with self.database.read() as connection:
                speaker = speakers.get(connection, speaker_id)
                sizes = [
                    spool.write(speakers.read_flac(connection, sample.id) or b"")
                    for sample in (speaker.samples if speaker else ())
                ]
            if all(sizes):
                return speaker, sizes

    def import_(self, caller: Caller, source: Path, on_progress: ProgressCallback) -> Imported:
        """Check the whole archive, then add its collections and speakers in one transaction.

        Its names were in use once, so they may show nothing, or look like each other.
        """
        with _file_errors("read", source), source.open("rb") as file:
            archive = ArchiveReader(file, self.limits)
            with errors_in(MANIFEST):
                names = {
                    self.validator.collection(one.name) for one in archive.manifest.collections
                }
            ids, found = dict.fromkeys(archive.manifest.speakers), []
            for speaker_id in ids:
                found.append(self._read_speaker(archive, speaker_id))
                on_progress(len(found), len(ids))
            with self.database.write() as connection:
                for name in names | {speaker.collection for speaker in found}:
                    if not collections.get(connection, name):
                        collections.insert(connection, StoredCollection(name))
                added = _add_speakers(connection, caller, archive, found)
        return Imported(added, len(found) - added)

    def _read_speaker(self, archive: ArchiveReader, speaker_id: str) -> StoredSpeaker:
        """Decodes all their audio."""
        entry = archive.speaker(speaker_id)
        distinct = {sample.id: sample for sample in entry.samples}  # no file is decoded twice
        samples = in_order(_read_sample(archive, speaker_id, one) for one in distinct.values())
        with errors_in(speaker_path(speaker_id)):
            if len({sample.digest for sample in samples}) < len(entry.samples):
                raise ValueError("two samples hold the same audio")
            return StoredSpeaker(
                id=speaker_id,
                collection=self.validator.collection(entry.collection),
                name=self.validator.name(entry.name),
                metadata=self.validator.metadata(entry.metadata),
                created_at=entry.created_at,
                samples=samples,
            )


def _read_sample(archive: ArchiveReader, speaker_id: str, entry: SampleEntry) -> StoredSample:
    return StoredSample(
        id=entry.id,
        created_at=entry.created_at,
        digest=sample_digest(archive.recording(speaker_id, entry)),
        quality=Quality(**entry.model_dump(include={field.name for field in fields(Quality)})),
        several_voices=entry.several_voices,
        filename=clean_filename(entry.filename),
    )


def _add_speakers(
    connection: Connection, caller: Caller, archive: ArchiveReader, found: Sequence[StoredSpeaker]
) -> int:
    present, archived = speakers.summaries(connection), {speaker.id for speaker in found}
    new = [speaker for speaker in found if speaker.id not in present]
    for speaker in new:
        lookalikes = speakers.lookalikes(connection, speaker.collection, speaker.name)
        if lookalikes and (
            not archived.issuperset(lookalikes)
            or speakers.ids_named(connection, speaker.collection, [speaker.name])
        ):
            raise AppError(
                Problem.NAME_TAKEN,
                f"Nothing was imported: the collection {speaker.collection!r} already has another "
                f"speaker whose name looks like {speaker.name!r}. Rename or delete that one first.",
            )
        try:
            speakers.insert(connection, speaker, partial(archive.flac, speaker.id))
        except exc.IntegrityError:
            raise AppError(
                Problem.INVALID_ARCHIVE,
                f"Nothing was imported: a sample of the speaker {speaker.id} has the id of "
                "another sample. Export the archive again.",
            ) from None
        events.record(connection, caller.actor, "imported", speaker.collection, speaker.id)
    return len(new)


@contextmanager
def _file_errors(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = Problem.STORAGE_FULL if error.errno in OUT_OF_SPACE else Problem.INVALID_REQUEST
        raise AppError(problem, f"Cannot {action} {path}: {error.strerror}.") from None
