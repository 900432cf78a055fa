"""The export format: a zip of JSON and FLAC. docs/export.md describes it."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from io import SEEK_END, BytesIO
from typing import IO, Annotated, Any, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

import soundfile
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, ValidationError

from app.audio.flac import read_flac
from app.audio.recording import Recording
from app.audio.selection import AudioLimits
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE
from app.settings import MEGABYTE

VERSION = 1
MANIFEST = "manifest.json"
MAX_JSON_BYTES = 64 * MEGABYTE
MAX_EXPANSION = 10  # FLAC does not compress, so an honest archive stays near 1
MAX_FLAC_BYTES_PER_SECOND = 3 * SAMPLE_RATE
# zipfile reports damage in all these ways; RuntimeError stands for encryption and unknown methods.
DAMAGE = (BadZipFile, zlib.error, EOFError, OSError, OverflowError, RuntimeError, ValueError)

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]
Instant = Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]


class Header(BaseModel):
    """What the manifest of every version has."""

    format: Literal["voiceid"]
    version: int = Field(ge=1)


class CollectionEntry(BaseModel):
    name: str


class Manifest(Header):
    exported_at: Instant
    collections: list[CollectionEntry] = []
    speakers: list[Id]


class SampleEntry(BaseModel, allow_inf_nan=False):
    id: Id
    created_at: Instant
    seconds: float = Field(gt=0)
    speech_seconds: float = Field(ge=0.01, le=1e9)
    snr_db: float
    clipping: float = Field(ge=0, le=1)
    bandwidth_hz: int = Field(ge=0, le=SAMPLE_RATE)
    several_voices: bool
    filename: str | None = None


class SpeakerEntry(BaseModel):
    collection: str
    name: str
    metadata: dict[str, Any]
    created_at: Instant
    samples: list[SampleEntry] = Field(min_length=1)


def speaker_path(speaker_id: str) -> str:
    return f"speakers/{speaker_id}/speaker.json"


def _sample_path(speaker_id: str, sample_id: str) -> str:
    return f"speakers/{speaker_id}/{sample_id}.flac"


def write_archive(
    file: IO[bytes],
    collections: list[CollectionEntry],
    speakers: Iterable[tuple[str, SpeakerEntry, Iterable[bytes]]],
) -> list[str]:
    """Each speaker comes as an id, an entry and their samples' FLAC. Returns the ids."""
    ids = []
    with ZipFile(file, "w") as archive:
        for speaker_id, entry, flacs in speakers:
            archive.writestr(speaker_path(speaker_id), entry.model_dump_json(indent=1))
            for sample, flac in zip(entry.samples, flacs, strict=True):
                archive.writestr(_sample_path(speaker_id, sample.id), flac)
            ids.append(speaker_id)
        manifest = Manifest(
            format="voiceid",
            version=VERSION,
            exported_at=datetime.now(UTC),
            collections=collections,
            speakers=ids,
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return ids


class ArchiveReader:
    """Trusts nothing in the file, and holds its audio to the service's limits."""

    def __init__(self, file: IO[bytes], limits: AudioLimits) -> None:
        self._limits = limits
        with errors_in("the file"):
            size = file.seek(0, SEEK_END)
            self._zip = ZipFile(file)
            if sum(entry.file_size for entry in self._zip.infolist()) > MAX_EXPANSION * size:
                raise ValueError(f"it would unpack to over {MAX_EXPANSION} times its size")
        if (version := self._json(MANIFEST, Header).version) > VERSION:
            raise AppError(
                Problem.INVALID_ARCHIVE,
                f"The archive has format {version}, from a newer voiceid. Upgrade to import it.",
            )
        self.manifest = self._json(MANIFEST, Manifest)

    def speaker(self, speaker_id: str) -> SpeakerEntry:
        return self._json(speaker_path(speaker_id), SpeakerEntry)

    def flac(self, speaker_id: str, sample_id: str) -> bytes:
        limit = MEGABYTE + MAX_FLAC_BYTES_PER_SECOND * self._limits.max_seconds
        path = _sample_path(speaker_id, sample_id)
        return self._read(path, limit, "VOICEID_MAX_AUDIO_SECONDS allows")

    def recording(self, speaker_id: str, sample: SampleEntry) -> Recording:
        flac = self.flac(speaker_id, sample.id)
        with errors_in(_sample_path(speaker_id, sample.id)):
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
                return member.read(entry.file_size + 1)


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
