"""The fields that each call takes."""

from typing import Annotated, Any, ClassVar, Literal

from fastapi import Query, UploadFile
from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    field_validator,
)
from pydantic_core import from_json

from app.audio.selection import Encoding, Selection, parse_ranges
from app.diarization.clustering import MAX_VOICES
from app.services.intake import Upload
from app.services.validation import DEFAULT_COLLECTION
from app.settings import MEGABYTE
from voiceid.answers import Policies

MAX_TOP_K = 10_000
MAX_AMONG = 1_000
MAX_CONSENT_LENGTH = 4_000
MAX_TRANSCRIPT_BYTES = 15 * MEGABYTE


def _parse_json(value: str | bytes) -> object:
    try:
        return from_json(value)
    except ValueError as error:
        raise ValueError(f'must be a JSON object, such as {{"team": "a"}} ({error})') from None


def _as_form_schema(schema: dict[str, Any], form: type[AudioForm]) -> None:
    """A form has no null, and Swagger UI would send a made-up value for a field with no example."""
    for name in form.unlisted_fields:
        del schema["properties"][name]
    for name, field in schema["properties"].items():
        field |= field.pop("anyOf", [{}])[0]
        if name != "audio" and field.get("default") is None:
            field.pop("default", None)
            field["example"] = field.pop("examples", [[] if field["type"] == "array" else ""])[0]


# Swagger UI's file picker and client generators know this form, and not FastAPI's newer one.
BINARY = WithJsonSchema({"type": "string", "format": "binary"})
AudioFile = Annotated[UploadFile, BINARY]
Collection = Annotated[str, Field(description="A search never crosses collections.")]
Focus = Annotated[
    bool, Field(description="Search each voice of the clip by itself, as with a television behind.")
]
PageSize = Annotated[PositiveInt | None, BeforeValidator(lambda text: text or None)]
Limit = Annotated[PageSize, Query(description="The page size; 100 if empty.")]
Cursor = Annotated[str | None, Query(description="The last page's `next_cursor`.")]
ConsentText = Annotated[
    str | None,
    Field(max_length=MAX_CONSENT_LENGTH, description="How the person agreed. Its time is noted."),
]
JsonText = Annotated[
    dict[str, Any], BeforeValidator(_parse_json), WithJsonSchema({"type": "string"})
]


class EngineOptions(BaseModel, extra="forbid"):
    engine: str | None = Field(None, description="One of `GET /engines`; the default if empty.")


class MatchOptions(EngineOptions):
    max_false_match_rate: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The chance that you accept of naming a stranger; 0.01 unless the service "
        "sets another. With 1, the best candidate is always named.",
    )


class SearchOptions(MatchOptions):
    collection: Collection = DEFAULT_COLLECTION
    among: list[str] | None = Field(
        None, max_length=MAX_AMONG, description="Search only these names; repeat the field."
    )


class IdentifyOptions(SearchOptions):
    top_k: int = Field(5, ge=1, le=MAX_TOP_K, description="How many candidates to return.")


class AudioForm(BaseModel, extra="forbid", json_schema_extra=_as_form_schema):
    """The fields that say which audio to use."""

    takes_bare_body: ClassVar[bool] = False
    unlisted_fields: ClassVar[tuple[str, ...]] = ()

    audio: Any
    channel: int | None = Field(None, ge=0, description="Use only this channel, counted from 0.")
    ranges: str | None = Field(None, description="Use only these seconds: `12.5-20,31-40`.")
    encoding: Encoding | None = Field(None, description="Declares headerless mono audio.")
    sample_rate: int | None = Field(None, gt=0, description="Of headerless audio, in Hz.")

    def uploads(self) -> list[Upload]:
        files = self.audio if isinstance(self.audio, list) else [self.audio]
        channel = self.channel if isinstance(self.channel, int) else None
        ranges = parse_ranges(self.ranges or "")
        selection = Selection(channel, ranges, self.encoding, self.sample_rate)
        return [
            Upload(file.file, selection, file.filename or "", index, among_several=len(files) > 1)
            for index, file in enumerate(files)
        ]

    def options(self) -> dict[str, Any]:
        """All the other fields, as keyword arguments for the service."""
        return {name: value for name, value in self if name not in AudioForm.model_fields}


class SamplesForm(EngineOptions, AudioForm):
    audio: list[AudioFile] = Field(min_length=1)
    force: bool = Field(False, description="Keep audio that would be refused as doubtful.")
    consent: ConsentText = None
    watchlist: str | None = Field(None, description="Refuse a voice that is in this collection.")


class EnrollForm(SamplesForm):
    name: str = Field(description="Unique in the collection.", examples=["linda"])
    collection: Collection = DEFAULT_COLLECTION
    metadata: JsonText = Field(default_factory=dict, description="A JSON object of your own.")


class VerifyForm(MatchOptions, AudioForm):
    takes_bare_body = True

    audio: AudioFile
    focus: Focus = False


class CompareForm(MatchOptions, AudioForm):
    audio: list[AudioFile] = Field(json_schema_extra={"minItems": 2, "maxItems": 2})

    @field_validator("audio")
    @classmethod
    def _two_files(cls, files: list[UploadFile]) -> list[UploadFile]:
        if len(files) != 2:
            raise ValueError(f"this call takes two, not {len(files)}")
        return files


class IdentifyForm(IdentifyOptions, AudioForm):
    takes_bare_body = True

    audio: AudioFile
    focus: Focus = False


class TimelineTextForm(SearchOptions, AudioForm):
    takes_bare_body = True

    audio: AudioFile
    channel: Annotated[
        NonNegativeInt | Literal["each"] | None,
        WithJsonSchema({"type": "string", "pattern": r"^(\d*|each)$"}),
    ] = Field(None, description="Use only this channel, counted from 0, or `each` one apart.")  # type: ignore[assignment]
    voices: int | None = Field(
        None, ge=1, le=MAX_VOICES, description="How many people speak, if you know."
    )
    exclusive: bool = Field(False, description="One voice at a time, as for subtitles.")
    transcript: Annotated[bytes | None, BINARY] = Field(
        None,
        max_length=MAX_TRANSCRIPT_BYTES,
        description="Whisper's JSON, SRT or WebVTT. The answer is then this file, with names.",
    )
    split: bool = Field(False, description="Cut the transcript's segments where speakers change.")
    format: Literal["json", "rttm"] = Field("json", description="Of the answer.")

    @field_validator("channel", mode="wrap")
    @classmethod
    def _number_or_each(cls, value: object, read: ValidatorFunctionWrapHandler) -> object:
        """Left alone, the refusal would name only one of the two."""
        try:
            return read(value)
        except ValueError:
            raise ValueError("must be a number, counted from 0, or `each`") from None

    @field_validator("format")
    @classmethod
    def _one_format(cls, format: str, others: ValidationInfo) -> str:
        if format == "rttm" and others.data.get("transcript"):
            raise ValueError("a `transcript` comes back in its own format, so leave out `format`")
        return format

    @field_validator("split")
    @classmethod
    def _with_a_transcript(cls, split: bool, others: ValidationInfo) -> bool:
        if split and not others.data.get("transcript"):
            raise ValueError("it cuts a `transcript`, so send one, or leave out `split`")
        return split

    def options(self) -> dict[str, Any]:
        return super().options() | {"each_channel": self.channel == "each"}


class TimelineForm(TimelineTextForm):
    # A generated client reads every answer of a call in one way, so these are listed apart.
    unlisted_fields = ("format", "transcript", "split")


class RecordingForm(TimelineTextForm):
    unlisted_fields = ("format",)

    format: Literal["json"] = Field("json", description="Ask for another when you read it.")
    name: str | None = Field(None, description="The file's name if empty.")
    metadata: JsonText = Field(default_factory=dict, description="A JSON object of your own.")
    keep_audio: bool = Field(False, description="Keep the file once the work is done.")

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in super().options().items() if name != "format"}


class VoiceName(BaseModel, extra="forbid"):
    name: str = Field(description="A new name, or that of a speaker.", examples=["linda"])
    consent: ConsentText = None


class Unlinking(BaseModel, extra="forbid"):
    voice_id: str = Field(description="The voice or speaker that is someone else here.")


class Merging(BaseModel, extra="forbid"):
    other: str = Field(description="The id of a speaker who is the same person.")


class OptOut(BaseModel, extra="forbid"):
    name: str = Field(examples=["linda"])
    collection: Collection = DEFAULT_COLLECTION


class PolicyChange(Policies, extra="forbid", strict=True):
    """Those that are left out stay as they are. Giving any takes the admin role."""


class SpeakerChange(BaseModel, extra="forbid"):
    name: str | None = Field(None, examples=["Linda"])
    metadata: dict[str, Any] | None = Field(
        None, description="Replaces the old metadata.", examples=[{"team": "sales"}]
    )
    consent: ConsentText = None
