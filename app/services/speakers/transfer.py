"""Exporting speakers to an archive, and importing them."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile, mkstemp
from typing import IO

from sqlalchemy import Connection, exc

from app.audio.selection import AudioLimits
from app.errors import OUT_OF_SPACE, AppError, Problem
from app.formats.archive import ArchiveReader, write_archive
from app.services.keys.access import Caller
from app.services.progress import ProgressCallback
from app.services.validation import TextValidator
from app.settings import MEGABYTE
from app.storage import events, speakers
from app.storage.database import Database
from app.storage.speakers import Listed, StoredSpeaker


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
        if target.resolve() == Path(self.database.engine.url.database or "").resolve():
            raise AppError(
                Problem.INVALID_REQUEST, f"{target} is the database. Name a new file to write."
            )
        wanted = None if collection is None else self.validator.collection(collection)
        with self.database.read() as connection:
            roster = speakers.roster(connection, wanted)
        if wanted and not roster:
            raise AppError(
                Problem.INVALID_REQUEST,
                f"The collection {wanted!r} has no speakers. Check its name, or export them all.",
            )
        with _replacing(target) as file:
            ids = write_archive(file, self._contents(roster, on_progress))
            collections = {id_: roster[id_].collection for id_ in ids}
            with self.database.write() as connection:
                events.record_each(connection, caller.actor, "exported", collections)
        return len(ids)

    def _contents(
        self, roster: Mapping[str, Listed], on_progress: ProgressCallback
    ) -> Iterator[tuple[StoredSpeaker, Iterator[bytes]]]:
        for done, listed in enumerate(roster.values(), 1):
            with SpooledTemporaryFile(16 * MEGABYTE) as spool:
                speaker, sizes = self._copy_whole(listed.id, spool)
                spool.seek(0)
                if speaker:
                    # The roster's names are of one moment, so renames cannot make two clash.
                    yield replace(speaker, name=listed.name), map(spool.read, sizes)
            on_progress(done, len(roster))

    def _copy_whole(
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
        """Check the whole archive, then add its speakers in one transaction."""
        with _explaining("read", source), source.open("rb") as file:
            archive = ArchiveReader(file, self.validator, self.limits)
            found = []
            for speaker_id in archive.ids:
                found.append(archive.speaker(speaker_id))
                on_progress(len(found), len(archive.ids))
            with self.database.write() as connection:
                added = _add(connection, caller, archive, found)
        return Imported(added, len(found) - added)


def _add(
    connection: Connection, caller: Caller, archive: ArchiveReader, found: Sequence[StoredSpeaker]
) -> int:
    present = speakers.roster(connection)
    new = [speaker for speaker in found if speaker.id not in present]
    for speaker in new:
        if speakers.ids_named(connection, speaker.collection, [speaker.name]):
            raise AppError(
                Problem.NAME_TAKEN,
                f"Nothing was imported: the collection {speaker.collection!r} already has another "
                f"speaker named {speaker.name!r}. Rename or delete that one first.",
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
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, which takes the target's place once it is whole."""
    with _explaining("write", target):
        if target.exists() and not target.is_file():
            raise AppError(
                Problem.INVALID_REQUEST, f"{target} is not a file. Name one, such as backup.zip."
            )
        target = target.resolve()
        descriptor, name = mkstemp(".partial", f"{target.name}.", target.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                yield file
                file.flush()
                os.fsync(descriptor)
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)


@contextmanager
def _explaining(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = Problem.STORAGE_FULL if error.errno in OUT_OF_SPACE else Problem.INVALID_REQUEST
        raise AppError(problem, f"Cannot {action} {path}: {error.strerror}.") from None
