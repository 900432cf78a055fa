"""The export format: a zip of JSON and FLAC. docs/export.md describes it."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import SEEK_END, BytesIO
from typing import IO, Protocol
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import soundfile
from pydantic import BaseModel, ValidationError

from app.audio.flac import read_flac
from app.audio.recording import Recording
from app.audio.selection import AudioLimits
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE
from app.formats.entries import Header, Manifest, RecordingEntry, SampleEntry, SpeakerEntry
from app.settings import MEGABYTE

VERSION = 2
MANIFEST, SEALED_MANIFEST = "manifest.json", "manifest.sealed"
MAX_JSON_BYTES = 64 * MEGABYTE
MAX_EXPANSION = 10  # FLAC does not compress, so an honest archive stays near 1
MAX_FLAC_BYTES_PER_SECOND = 3 * SAMPLE_RATE
# zipfile reports damage in all these ways; RuntimeError stands for encryption and unknown methods.
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)


class Cipher(Protocol):
    def seal(self, data: bytes, place: str) -> bytes: ...

    def open(self, data: bytes, place: str) -> bytes | None: ...


def speaker_path(speaker_id: str, file: str = "speaker.json") -> str:
    return f"speakers/{speaker_id}/{file}"


def sample_path(speaker_id: str, sample_id: str) -> str:
    return speaker_path(speaker_id, f"{sample_id}.flac")


def recording_path(recording_id: str, chunk: int | None = None) -> str:
    return f"recordings/{recording_id}/{'recording.json' if chunk is None else f'audio.{chunk:05}'}"


class ArchiveWriter:
    def __init__(self, archive: ZipFile, cipher: Cipher | None) -> None:
        self._zip = archive
        self._cipher = cipher
        self.header = Header(format="voiceid", version=VERSION, encrypted=cipher and str(uuid4()))

    def write(self, path: str, content: bytes | BaseModel) -> None:
        data = content if isinstance(content, bytes) else content.model_dump_json(indent=1).encode()
        if self._cipher:
            data = self._cipher.seal(data, f"{self.header.encrypted} {path}")
        self._zip.writestr(path, data)

    def finish(self, manifest: Manifest) -> None:
        self.write(SEALED_MANIFEST if self._cipher else MANIFEST, manifest)
        if self._cipher:
            self._zip.writestr(MANIFEST, self.header.model_dump_json(indent=1))


class ArchiveReader:
    """Trusts nothing in the file, and holds its audio to the service's limits."""

    def __init__(
        self, file: IO[bytes], limits: AudioLimits, ciphers: Sequence[Cipher] = ()
    ) -> None:
        self._limits = limits
        self._ciphers = ciphers
        self._encrypted: str | None = None
        with errors_in("the file"):
            size = file.seek(0, SEEK_END)
            self._zip = ZipFile(file)
            if sum(entry.file_size for entry in self._zip.infolist()) > MAX_EXPANSION * size:
                raise ValueError(f"it would unpack to over {MAX_EXPANSION} times its size")
        header = self._json(MANIFEST, Header)
        if header.version > VERSION:
            raise AppError(
                Problem.INVALID_ARCHIVE,
                f"The archive has format {header.version}, from a newer voiceid. "
                "Upgrade to import it.",
            )
        self._encrypted = header.encrypted
        self.manifest = self._json(SEALED_MANIFEST if header.encrypted else MANIFEST, Manifest)

    def speaker(self, speaker_id: str) -> SpeakerEntry:
        return self._json(speaker_path(speaker_id), SpeakerEntry)

    def recording_entry(self, recording_id: str) -> RecordingEntry:
        return self._json(recording_path(recording_id), RecordingEntry)

    def chunk(self, recording_id: str, number: int) -> bytes:
        return self._read(recording_path(recording_id, number), 2 * MEGABYTE, "the format allows")

    def flac(self, speaker_id: str, sample_id: str) -> bytes:
        limit = MEGABYTE + MAX_FLAC_BYTES_PER_SECOND * self._limits.max_seconds
        path = sample_path(speaker_id, sample_id)
        return self._read(path, limit, "VOICEID_MAX_AUDIO_SECONDS allows")

    def recording(self, speaker_id: str, sample: SampleEntry) -> Recording:
        flac = self.flac(speaker_id, sample.id)
        with errors_in(sample_path(speaker_id, sample.id)):
            info = soundfile.info(BytesIO(flac))
            layout = info.format, info.subtype, info.channels, info.samplerate
            if layout != ("FLAC", "PCM_16", 1, SAMPLE_RATE):
                raise ValueError("it is not 16-bit mono FLAC at 16 kHz")
            self._limits.check_seconds(round(info.duration, 2))
            recording = read_flac(flac)
            if abs(recording.seconds - sample.seconds) > 0.01:
                raise ValueError(f"it lasts {recording.seconds:g} s, not {sample.seconds:g} s")
        return recording

    def _json[Model: BaseModel](self, path: str, model: type[Model]) -> Model:
        data = self._read(path, MAX_JSON_BYTES, "the format allows")
        with errors_in(path):
            return model.model_validate_json(data)

    def _read(self, path: str, limit: float, authority: str) -> bytes:
        with errors_in(path):
            try:
                entry = self._zip.getinfo(path)
            except KeyError:
                raise ValueError("it is missing") from None
            # zipfile bounds what it unpacks only for these methods, and only in a sized read.
            if entry.compress_type not in {ZIP_STORED, ZIP_DEFLATED}:
                raise ValueError("it is neither stored nor deflated")
            if entry.file_size > limit:
                raise ValueError(f"it is larger than {authority}")
            with self._zip.open(entry) as member:
                data = member.read(entry.file_size + 1)
        return self._decrypted(path, data) if self._encrypted else data

    def _decrypted(self, path: str, data: bytes) -> bytes:
        for cipher in self._ciphers:
            if (plain := cipher.open(data, f"{self._encrypted} {path}")) is not None:
                return plain
        raise AppError(
            Problem.INVALID_ARCHIVE,
            f"Nothing was imported: {path} is encrypted with another key, or was altered. Give "
            "the archive's key in VOICEID_ENCRYPTION_KEY or VOICEID_OLD_ENCRYPTION_KEY.",
        )


@contextmanager
def errors_in(part: str) -> Iterator[None]:
    """Make any failure name this part of the archive."""
    try:
        yield
    except AppError as error:
        raise AppError(error.problem, f"Nothing was imported. In {part}: {error.detail}") from None
    except DAMAGE as error:
        raise AppError(
            Problem.INVALID_ARCHIVE,
            f"Nothing was imported: {part} is damaged or was not made by `voiceid export` "
            f"({_reason(error)}). Copy or export the archive again.",
        ) from None


def _reason(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return f"{'.'.join(map(str, fault['loc'])) or 'JSON'}: {fault['msg']}"
    if isinstance(error, soundfile.LibsndfileError):
        return "its audio cannot be decoded"
    return str(error)[:200] or "it ends early"
