"""Adding what an archive holds, all or nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, exc

from app.audio.selection import AudioLimits
from app.errors import AppError, Problem
from app.files import file_errors
from app.formats.archive import MANIFEST, ArchiveReader, errors_in, recording_path, speaker_path
from app.formats.entries import CollectionEntry, EmbeddingsEntry, SampleEntry
from app.scoring.embeddings import Embeddings
from app.scoring.registry import Registry
from app.services.keys.access import Caller
from app.services.progress import ProgressCallback
from app.services.recordings.erasure import settle_voice
from app.services.speakers.entries import sample_of
from app.services.speakers.samples import sample_digest
from app.services.validation import TextValidator
from app.settings import Settings
from app.storage import appearances, collections, embeddings, events, opt_outs, recordings, speakers
from app.storage.database import Database
from app.storage.encryption import Cipher
from app.storage.recordings import StoredRecording
from app.storage.speakers import StoredSample, StoredSpeaker, in_order
from voiceid.answers import Policies


class Imported(NamedTuple):
    added: int
    present: int  # already here under the same id, and left as they are
    opted_out: int


class _Checked(NamedTuple):
    speaker: StoredSpeaker
    embeddings: dict[str, list[EmbeddingsEntry]]  # of the samples that will have no audio


@dataclass(frozen=True)
class Importer:
    database: Database
    registry: Registry
    validator: TextValidator
    limits: AudioLimits
    settings: Settings

    def import_(self, caller: Caller, source: Path, on_progress: ProgressCallback) -> Imported:
        """Check the archive's speakers, then add everything in one transaction.

        Its names were in use once, so they may show nothing, or look like each other.
        """
        keys = self.settings.encryption_key, self.settings.old_encryption_key
        ciphers = [Cipher(key.get_secret_value()) for key in keys if key]
        with file_errors("read", source), source.open("rb") as file:
            archive = ArchiveReader(file, self.limits, ciphers)
            with errors_in(MANIFEST):
                entries = {
                    self.validator.collection(one.name): one for one in archive.manifest.collections
                }
            ids, found = dict.fromkeys(archive.manifest.speakers), []
            for speaker_id in ids:
                found.append(self._read_speaker(archive, speaker_id, entries))
                on_progress(len(found), len(ids))
            try:
                with self.database.write() as connection:
                    return self._add(connection, caller, archive, entries, found)
            except exc.IntegrityError:
                raise AppError(
                    Problem.INVALID_ARCHIVE,
                    "Nothing was imported: a sample has the id of another sample. If speakers were "
                    "merged since the export, import into an empty database.",
                ) from None

    def _add(
        self,
        connection: Connection,
        caller: Caller,
        archive: ArchiveReader,
        entries: Mapping[str, CollectionEntry],
        found: Sequence[_Checked],
    ) -> Imported:
        for name in entries.keys() | {one.speaker.collection for one in found}:
            _add_collection(connection, name, entries.get(name) or CollectionEntry(name=name))
        present, archived = speakers.summaries(connection), {one.speaker.id for one in found}
        absent = [one for one in found if one.speaker.id not in present]
        new = [
            one
            for one in absent
            if not opt_outs.holds(connection, one.speaker.collection, one.speaker.name)
            # A voice that was named or linked since the export lives on under another id.
            and (
                one.speaker.named or not appearances.voice_of(connection, one.speaker.samples[0].id)
            )
        ]
        for one in new:
            _add_speaker(connection, archive, one, archived)
        homes = {one.speaker.id: one.speaker.collection for one in new}
        events.record_each(connection, caller.actor, "imported", homes)
        for recording_id in dict.fromkeys(archive.manifest.recordings):
            self._add_recording(connection, caller, archive, recording_id)
        for one in new:
            settle_voice(connection, caller.actor, one.speaker)
        total, missing, added = (
            sum(o.speaker.named for o in some) for some in (found, absent, new)
        )
        return Imported(added, total - missing, missing - added)

    def _read_speaker(
        self, archive: ArchiveReader, speaker_id: str, entries: Mapping[str, CollectionEntry]
    ) -> _Checked:
        """Decodes all their audio."""
        entry = archive.speaker(speaker_id)
        with errors_in(speaker_path(speaker_id)):
            collection = self.validator.collection(entry.collection)
            name = "" if entry.name is None else self.validator.name(entry.name)
            metadata = self.validator.metadata(entry.metadata)
        with self.database.read() as connection:
            keep_audio = _policies(connection, collection, entries.get(collection)).keep_audio
        distinct = {sample.id: sample for sample in entry.samples}  # no file is decoded twice
        read = [self._read_sample(archive, speaker_id, s, keep_audio) for s in distinct.values()]
        samples = in_order(sample for sample, _ in read)
        if len({sample.digest for sample in samples}) < len(entry.samples):
            with errors_in(speaker_path(speaker_id)):
                raise ValueError("two samples hold the same audio")
        speaker = StoredSpeaker(speaker_id, collection, name, metadata, entry.created_at, samples)
        active_at = entry.active_at or speaker.active_at
        speaker = replace(speaker, active_at=active_at, consent=entry.consent, named=bool(name))
        return _Checked(speaker, {sample.id: values for sample, values in read})

    def _read_sample(
        self, archive: ArchiveReader, speaker_id: str, entry: SampleEntry, keep_audio: bool
    ) -> tuple[StoredSample, list[EmbeddingsEntry]]:
        if not entry.has_audio:
            return sample_of(entry), entry.embeddings
        recording = archive.recording(speaker_id, entry)
        sample = replace(sample_of(entry), digest=sample_digest(recording), has_audio=keep_audio)
        if keep_audio or not recording.speech.any():
            return sample, []
        networks = self.registry.installed_networks()
        return sample, [embeddings.entry_of(n, Embeddings.of(n, recording)) for n in networks]

    def _add_recording(
        self, connection: Connection, caller: Caller, archive: ArchiveReader, recording_id: str
    ) -> None:
        if recordings.get(connection, recording_id):
            return
        entry = archive.recording_entry(recording_id)
        with errors_in(recording_path(recording_id)):
            if not (home := collections.get(connection, entry.collection)):
                raise ValueError("its collection is not in the manifest")
        keep_audio = entry.keep_audio and home.policies.keep_audio
        status: recordings.Status = (
            "done" if entry.analysis else "failed" if entry.error else "queued"
        )
        recording = StoredRecording(
            recording_id,
            home.name,
            entry.created_at,
            entry.sha256,
            keep_audio,
            audio_bytes=0,
            request=entry.request,
            status=status,
            progress=float(status == "done"),
            error=entry.error,
            analysis=entry.analysis,
        )
        recordings.insert(connection, recording, entry.transcript)
        size = 0
        for number in range(entry.chunks if keep_audio or status == "queued" else 0):
            data = archive.chunk(recording_id, number)
            recordings.write_chunk(connection, recording_id, number, data)
            size += len(data)
        recordings.update(connection, recording_id, {}, audio_bytes=size)
        for appearance in entry.appearances:
            voice = speakers.get(connection, appearance.voice_id)
            if voice and voice.collection == home.name:
                appearances.save(connection, recording_id, appearance)
        events.record(connection, caller.actor, "recording_added", home.name, recording_id)


def _policies(connection: Connection, name: str, entry: CollectionEntry | None) -> Policies:
    """The archive's hold only where nothing is set or stored, since they could erase it."""
    own = collections.policies_of(connection, name)
    is_used = speakers.count_by_collection(connection, name) or recordings.any_in(connection, name)
    return entry.policies if entry and own == Policies() and not is_used else own


def _add_collection(connection: Connection, name: str, entry: CollectionEntry) -> None:
    if not collections.get(connection, name):
        collections.insert(connection, name)
    collections.set_policies(connection, name, _policies(connection, name, entry))
    for some in entry.opt_outs:
        opt_outs.restore(connection, name, some)


def _add_speaker(
    connection: Connection, archive: ArchiveReader, checked: _Checked, archived: set[str]
) -> None:
    speaker = checked.speaker
    lookalikes = speakers.lookalikes(connection, speaker.collection, speaker.name)
    if (
        speaker.named
        and lookalikes
        and (
            not archived.issuperset(lookalikes)
            or speakers.ids_named(connection, speaker.collection, [speaker.name])
        )
    ):
        raise AppError(
            Problem.NAME_TAKEN,
            f"Nothing was imported: the collection {speaker.collection!r} already has another "
            f"speaker whose name looks like {speaker.name!r}. Rename or delete that one first.",
        )
    if not collections.policies_of(connection, speaker.collection).keep_audio:
        speaker = replace(
            speaker, samples=tuple(replace(s, has_audio=False) for s in speaker.samples)
        )
    speakers.insert(connection, speaker, partial(archive.flac, speaker.id))
    for sample_id, entries in checked.embeddings.items():
        for entry in entries:
            embeddings.save(connection, sample_id, entry)
