"""The JSON entries of the export archive. The database keeps some in the same form."""

from datetime import UTC
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, model_validator

from app.audio.selection import Encoding
from app.diarization.clustering import MAX_VOICES
from app.features.frames import SAMPLE_RATE
from app.scoring.bands import Band
from app.scoring.embeddings import Embeddings
from voiceid.answers import AudioQuality, Consent, Failure, Policies, Skipped

Id = Annotated[str, Field(pattern=r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")]
Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
Instant = Annotated[AwareDatetime, AfterValidator(lambda time: time.astimezone(UTC))]

type Span = tuple[int, float, float, int | None]  # a voice, its start and end, and its channel


class Entry(
    BaseModel,
    defer_build=True,
    allow_inf_nan=False,
    ser_json_bytes="base64",
    val_json_bytes="base64",
):
    pass


class Header(Entry):
    """What the manifest of every version has."""

    format: Literal["voiceid"]
    version: int = Field(ge=1)
    encrypted: Id | None = None  # an id, to which every entry is bound


class OptOutsEntry(Entry):
    id: Id
    key: Hash
    digests: list[Hash]


class CollectionEntry(Entry):
    name: str
    policies: Policies = Policies()
    opt_outs: list[OptOutsEntry] = []


class Manifest(Header):
    exported_at: Instant
    collections: list[CollectionEntry] = []
    speakers: list[Id]
    recordings: list[Id] = []


class EmbeddingsEntry(Entry):
    """The arrays are of little-endian floats of 32 bits."""

    engine: str
    network: str  # the weights and front end: its embeddings compare, whatever else has changed
    fingerprint: str
    narrowband: bool
    seconds: bytes
    vectors: bytes

    @model_validator(mode="after")
    def _holds_arrays(self) -> Self:
        arrays = self.arrays()
        if not (np.isfinite(arrays.vectors).all() and (arrays.seconds > 0).all()):
            raise ValueError("the embeddings hold values that are not numbers")
        return self

    def arrays(self) -> Embeddings:
        seconds = np.frombuffer(self.seconds, "<f4")
        vectors = np.frombuffer(self.vectors, "<f4").reshape(len(Band), len(seconds), -1)
        return Embeddings(vectors, seconds, self.narrowband)


class SampleEntry(Entry):
    id: Id
    created_at: Instant
    seconds: float = Field(gt=0)
    speech_seconds: float = Field(ge=0.01, le=1e9)
    snr_db: float
    clipping: float = Field(ge=0, le=1)
    bandwidth_hz: int = Field(ge=0, le=SAMPLE_RATE)
    several_voices: bool
    filename: str | None = None
    has_audio: bool = True
    digest: Hash | None = None
    embeddings: list[EmbeddingsEntry] = []  # only in place of audio


class SpeakerEntry(Entry):
    collection: str
    name: str | None  # none for a voice that has no name yet
    metadata: dict[str, Any]
    created_at: Instant
    active_at: Instant | None = None
    consent: Consent | None = None
    samples: list[SampleEntry] = Field(min_length=1)


class RecordingRequest(Entry):
    """The fields that a recording was sent with."""

    name: str
    metadata: dict[str, Any] = {}
    among: list[str] | None = None
    engine: str | None = None
    max_false_match_rate: float | None = Field(None, gt=0, le=1)
    voices: int | None = Field(None, ge=1, le=MAX_VOICES)
    each_channel: bool = False
    exclusive: bool = False
    split: bool = False
    channel: int | None = Field(None, ge=0)
    ranges: tuple[tuple[float, float], ...] = ()
    encoding: Encoding | None = None
    sample_rate: int | None = Field(None, gt=0)


class Analysis(Entry):
    """A timeline with no names."""

    turns: list[Span]
    overlap_detection: bool
    skipped: list[Skipped] = []
    max_false_match_rate: float
    engine: str
    audio: AudioQuality


class AppearanceEntry(Entry):
    """One voice in one recording. `sample` describes its speech there, and has no audio."""

    number: int = Field(ge=0, lt=2**31)
    voice_id: Id
    seconds: float
    start: float
    score: float = 1
    false_match_rate: float = 0
    sample: SampleEntry


class RecordingEntry(Entry):
    collection: str
    created_at: Instant
    sha256: Hash
    keep_audio: bool
    chunks: int = Field(ge=0)
    request: RecordingRequest
    transcript: str | None = None
    error: Failure | None = None
    analysis: Analysis | None = None
    appearances: list[AppearanceEntry] = []
