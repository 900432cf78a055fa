"""The fields that each call takes."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt
from pydantic_core import from_json

from app.audio.selection import Encoding, Selection, parse_ranges
from app.services.validation import DEFAULT_COLLECTION

MAX_TOP_K = 10_000
MAX_AMONG = 1_000


def _parse_json(value: object) -> object:
    try:
        return from_json(value) if isinstance(value, str | bytes) else value
    except ValueError as error:
        raise ValueError(f'must be a JSON object, such as {{"team": "a"}} ({error})') from None


Collection = Annotated[str, Field(description="A search never crosses collections.")]
PageSize = Annotated[PositiveInt | None, BeforeValidator(lambda text: text or None)]
Metadata = Annotated[dict[str, Any], BeforeValidator(_parse_json)]


class AudioForm(BaseModel):
    """What every call that takes audio takes."""

    min_files: ClassVar[int] = 1
    max_files: ClassVar[int | None] = 1  # None leaves it to the settings
    takes_bare_body: ClassVar[bool] = False

    engine: str | None = Field(None, description="One of `GET /engines`; the default if empty.")
    channel: int | None = Field(None, ge=0, description="Use only this channel, counted from 0.")
    ranges: str | None = Field(None, description="Use only these seconds: `12.5-20,31-40`.")
    encoding: Encoding | None = Field(None, description="Declares headerless mono audio.")
    sample_rate: int | None = Field(None, gt=0, description="Of headerless audio, in Hz.")

    def selection(self) -> Selection:
        ranges = parse_ranges(self.ranges or "")
        return Selection(self.channel, ranges, self.encoding, self.sample_rate)


class SamplesForm(AudioForm):
    max_files = None

    force: bool = Field(False, description="Keep audio that seems to be of another person.")


class EnrollForm(SamplesForm):
    name: str = Field(description="Unique in the collection.", examples=["linda"])
    collection: Collection = DEFAULT_COLLECTION
    metadata: Metadata = Field({}, description="A JSON object of your own.")


class VerifyForm(AudioForm):
    takes_bare_body = True

    max_false_match_rate: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The chance that you accept of naming a stranger; 0.01 unless the service "
        "sets another. With 1, the best candidate is always named.",
    )


class CompareForm(VerifyForm):
    min_files = max_files = 2
    takes_bare_body = False


class SearchForm(VerifyForm):
    collection: Collection = DEFAULT_COLLECTION
    among: list[str] | None = Field(
        None, max_length=MAX_AMONG, description="Search only these names; repeat the field."
    )

    def scope_options(self) -> dict[str, Any]:
        return self.model_dump(include={"collection", "among", "engine", "max_false_match_rate"})


class IdentifyForm(SearchForm):
    top_k: int = Field(5, ge=1, le=MAX_TOP_K, description="How many candidates to return.")


class SpeakerChange(BaseModel, extra="forbid"):
    name: str | None = Field(None, examples=["Linda"])
    metadata: dict[str, Any] | None = Field(
        None, description="Replaces the old metadata.", examples=[{"team": "sales"}]
    )


# Clients often send one set of options to several calls. Any other name is a mistake.
KNOWN_FIELDS: Sequence[str] = (*EnrollForm.model_fields, *IdentifyForm.model_fields)
