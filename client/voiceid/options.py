"""The keyword options of the client and its calls. None leaves an option to the service."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict

import httpx2

from voiceid.answers import TimelineProgress
from voiceid.errors import VoiceIdError

type Encoding = Literal["s16le", "mulaw", "alaw"]


class ClientOptions(TypedDict, total=False):
    collection: str
    timeout: float | None
    retry_seconds: float
    on_retry: Callable[[VoiceIdError], object] | None


class ConnectionOptions(ClientOptions, total=False):
    transport: httpx2.AsyncBaseTransport | None


class _Engine(TypedDict, total=False):
    engine: str | None


class _File(_Engine, total=False):
    ranges: str | Iterable[tuple[float, float]] | None
    """Use only these seconds: `[(12.5, 20), (31, 40)]` or `"12.5-20,31-40"`."""
    encoding: Encoding | None
    """With `sample_rate`, declares mono bytes that have no header."""
    sample_rate: int | None


class _Clip(_File, total=False):
    channel: int | None
    """Use only this channel, counted from 0."""


class _Decision(_Engine, total=False):
    max_false_match_rate: float | None
    """The chance that you accept of naming a stranger."""


class _Search(_Decision, total=False):
    among: str | Iterable[str] | None
    """Search only these names."""


class SampleOptions(_Clip, total=False):
    force: bool
    """Keep audio that seems to be of another person, or too short."""
    consent: str | None
    """How the person agreed to be enrolled."""
    watchlist: str | None
    """Refuse a voice that is in this collection."""


class EnrollOptions(SampleOptions, total=False):
    metadata: Mapping[str, Any] | str | None
    """A JSON object of your own, or its text."""


class CompareOptions(_Clip, _Decision, total=False):
    pass


class VerifyOptions(CompareOptions, total=False):
    focus: bool | None
    """Search each voice of the clip by itself, as with a television behind."""


class IdentifyOptions(VerifyOptions, _Search, total=False):
    top_k: int | None
    """How many candidates to return."""


class _Diarization(_File, _Search, total=False):
    channel: int | str | None
    """Use only this channel, counted from 0, or "each" one apart."""
    voices: int | None
    """How many people speak, if you know."""
    exclusive: bool | None
    """One voice at a time, as for subtitles."""


class TimelineOptions(_Diarization, total=False):
    on_progress: Callable[[TimelineProgress], object] | None


class RecordingOptions(_Diarization, total=False):
    name: str | None
    metadata: Mapping[str, Any] | str | None
    keep_audio: bool | None
    """Keep the file once the work is done."""
    split: bool | None
    """Cut the transcript's segments where the speaker changes."""


class PolicyChanges(TypedDict, total=False):
    """Here, None removes a policy."""

    max_false_match_rate: float | None
    keep_audio: bool
    require_consent: bool
    retention_days: float | None
    max_failed_verifications: int | None


class StreamOptions(_Search, total=False):
    encoding: Encoding | None
    """Of chunks that are bytes."""
    top_k: int | None
    claim: str | None
    """Send `verdict` events on whether this is the speaker of that name."""
    watchlist: str | None
    """A collection to check the voice against, in the same events."""


def as_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as the API spells them."""
    fields = {name: value for name, value in options.items() if value is not None}
    if not isinstance(metadata := fields.get("metadata", ""), str):
        fields["metadata"] = json.dumps(dict(metadata), ensure_ascii=False)
    if not isinstance(ranges := fields.get("ranges", ""), str):
        fields["ranges"] = ",".join(f"{start:f}-{end:f}" for start, end in ranges)
        _require_some(fields["ranges"], "ranges")
    if (among := fields.get("among")) is not None:
        fields["among"] = [among] if isinstance(among, str) else list(among)
        _require_some(any(fields["among"]), "among")
    return fields


def _require_some(given: object, field: str) -> None:
    """To the API an empty field is an absent one, so "none of them" would mean "all of them"."""
    if not given:
        detail = f"`{field}` is empty. Give at least one, or None for no restriction."
        raise VoiceIdError("invalid_request", 422, detail, field=field)
