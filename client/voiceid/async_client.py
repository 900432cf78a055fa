"""Every call of the API. `Client` offers the same calls without `await`."""

import asyncio
import os
import re
from collections.abc import AsyncGenerator, AsyncIterable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, Literal, Self, Unpack
from urllib.parse import quote

from pydantic import BaseModel, RootModel

from voiceid.answers import (
    Access,
    Call,
    Candidate,
    CollectionSummary,
    Comparison,
    EngineList,
    Event,
    Health,
    Identification,
    Recording,
    RecordingPage,
    RecordingSummary,
    Sample,
    Speaker,
    SpeakerPage,
    Timeline,
    UnnamedVoice,
    Verification,
    VoicePage,
)
from voiceid.connection import Connection
from voiceid.errors import VoiceIdError
from voiceid.options import (
    ClientOptions,
    CompareOptions,
    ConnectionOptions,
    EnrollOptions,
    IdentifyOptions,
    PolicyChanges,
    RecordingOptions,
    SampleOptions,
    StreamOptions,
    TimelineOptions,
    VerifyOptions,
    as_fields,
)
from voiceid.samples import Samples
from voiceid.uploads import Audio, Part, Transcript, audio_part, transcript_part

type SpeakerLike = str | Speaker | Candidate  # a name, an id, or an answer that holds one

DEFAULT_URL = "http://localhost:8000"
POLL_SECONDS = 0.3
ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class AsyncClient:
    """A voiceid service, seen from one collection. Use it in an `async with` block, or close it.

    Audio is a path, bytes, a binary file, or `(samples, rate)`. A speaker is a name, an id, or an
    answer that holds one. A call that fails raises `VoiceIdError`.

    Options:
        collection: The set of speakers to enroll in and search; "default" by default.
        timeout: The seconds for which the server may be silent; unlimited by default.
        retry_seconds: For how long a 503 is tried again; 60 by default.
        on_retry: Called with each error that is about to be waited out.
        transport: An httpx2 transport, as for a private certificate authority.
    """

    def __init__(
        self, url: str = DEFAULT_URL, key: str | None = None, **options: Unpack[ConnectionOptions]
    ) -> None:
        self.collection = options.pop("collection", "default")
        self._connection = Connection(url, key, **options)  # type: ignore[misc]

    @classmethod
    def local(
        cls, data_dir: str | os.PathLike[str] | None = None, **options: Unpack[ClientOptions]
    ) -> Self:
        """Start a private service on this machine's data, which lasts as long as the client."""
        from voiceid.local import LocalService

        service = LocalService(data_dir)
        return cls(service.url, service.key, transport=service, **options)

    async def close(self) -> None:
        await self._connection.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.close()

    # Recognition

    async def identify(self, audio: Audio, **options: Unpack[IdentifyOptions]) -> Identification:
        """Name the person in a recording. The answer's `speaker` is None for a stranger."""
        return await self._upload(Identification, "/identify", [audio], self._scoped(options))

    async def verify(
        self, speaker: SpeakerLike, audio: Audio, **options: Unpack[VerifyOptions]
    ) -> Verification:
        """Check whether a recording is of this speaker. A replayed or cloned voice will match."""
        path = await self._speaker_path(speaker, "verify")
        return await self._upload(Verification, path, [audio], options)

    async def compare(
        self, audio: Audio, other_audio: Audio, **options: Unpack[CompareOptions]
    ) -> Comparison:
        """Check whether two recordings are of one person. Nothing is stored."""
        return await self._upload(Comparison, "/compare", [audio, other_audio], options)

    async def timeline(self, audio: Audio, **options: Unpack[TimelineOptions]) -> Timeline:
        """Say who spoke when."""
        return self._connection.parse(Timeline, await self._timeline(audio, options))

    async def rttm(self, audio: Audio, **options: Unpack[TimelineOptions]) -> str:
        """Say who spoke when, as the text of an RTTM file."""
        return await self._timeline(audio, {**options, "format": "rttm"})

    async def label_transcript(
        self,
        audio: Audio,
        transcript: Transcript,
        *,
        split: bool = False,
        **options: Unpack[TimelineOptions],
    ) -> str:
        """Return the text of a Whisper JSON, SRT or WebVTT transcript, with the speakers' names.

        With `split`, a segment is cut where the speaker changes.
        """
        return await self._timeline(audio, {**options, "split": split or None}, transcript)

    def stream(
        self,
        chunks: Iterable[Samples] | AsyncIterable[Samples],
        sample_rate: int,
        **options: Unpack[StreamOptions],
    ) -> AsyncGenerator[Event]:
        """Send audio as it comes, as arrays or mono bytes, and yield who is speaking.

        The first event is `ready`. The last is `final`, once the chunks have run out.
        """
        from voiceid.streams import Stream  # WebSockets are slow to import

        opening = as_fields(self._scoped({**options, "sample_rate": int(sample_rate)}))
        return Stream(self._connection, chunks, opening).events()

    async def get_call(self, call_sid: str) -> Call:
        """The latest verdict on a call that Twilio streams to the service."""
        return await self._connection.fetch(Call, "GET", _path("calls", call_sid))

    # Speakers

    async def enroll(self, name: str, *audio: Audio, **options: Unpack[EnrollOptions]) -> Speaker:
        """Enroll a person from one or more recordings. Ten seconds of speech or more work best."""
        fields = self._scoped({**options, "name": name})
        return await self._upload(Speaker, "/speakers", audio, fields)

    async def speakers(
        self, *, search: str | None = None, order: Literal["oldest", "newest", "name"] | None = None
    ) -> list[Speaker]:
        """List all the speakers, or those whose names hold `search`; by default oldest first."""
        return await self._all(SpeakerPage, "/speakers", search=search, order=order)

    async def find_speaker(self, name: str) -> Speaker | None:
        """The speaker of this name, or None."""
        if not name:  # the API would list everyone
            raise VoiceIdError("invalid_request", 422, "name: must not be blank.", field="name")
        return next(iter(await self._all(SpeakerPage, "/speakers", name=name)), None)

    async def get_speaker(self, speaker: SpeakerLike) -> Speaker:
        """Get a speaker with their samples and advice."""
        return await self._connection.fetch(Speaker, "GET", await self._speaker_path(speaker))

    async def update_speaker(
        self,
        speaker: SpeakerLike,
        *,
        name: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        consent: str | None = None,
    ) -> Speaker:
        """Rename a speaker, replace their metadata, or record their consent."""
        change = as_fields({"name": name, "consent": consent})
        if metadata is not None:
            change["metadata"] = dict(metadata)
        path = await self._speaker_path(speaker)
        return await self._connection.fetch(Speaker, "PATCH", path, json=change)

    async def delete_speaker(self, speaker: SpeakerLike) -> None:
        """Erase a speaker, with their audio and every voiceprint."""
        await self._connection.request("DELETE", await self._speaker_path(speaker))

    async def add_samples(
        self, speaker: SpeakerLike, *audio: Audio, **options: Unpack[SampleOptions]
    ) -> Speaker:
        """Add recordings to a speaker. Audio that they already have is ignored."""
        path = await self._speaker_path(speaker, "samples")
        return await self._upload(Speaker, path, audio, options)

    async def replace_samples(
        self, speaker: SpeakerLike, *audio: Audio, **options: Unpack[SampleOptions]
    ) -> Speaker:
        """Replace all of a speaker's recordings at once."""
        path = await self._speaker_path(speaker, "samples")
        return await self._upload(Speaker, path, audio, options, method="PUT")

    async def delete_sample(self, speaker: SpeakerLike, sample: str | Sample) -> None:
        """Erase one recording. A speaker keeps at least one."""
        sample_id = sample if isinstance(sample, str) else sample.id
        path = await self._speaker_path(speaker, "samples", sample_id)
        await self._connection.request("DELETE", path)

    async def merge_speakers(self, speaker: SpeakerLike, other: SpeakerLike) -> Speaker:
        """Give a speaker the other's samples and turns, and erase the other's name."""
        path, other_id = await self._speaker_path(speaker, "merge"), await self._id_of(other)
        return await self._connection.fetch(Speaker, "POST", path, json={"other": other_id})

    async def opt_out(self, name: str) -> None:
        """Erase the speaker of this name, and refuse to enroll the name again."""
        await self._connection.request("POST", "/opt-outs", json=self._scoped({"name": name}))

    async def lift_opt_out(self, name: str) -> None:
        """Allow a name to be enrolled again."""
        await self._connection.request("DELETE", "/opt-outs", params=self._scoped({"name": name}))

    # Recordings and their voices

    async def add_recording(
        self,
        audio: Audio,
        *,
        transcript: Transcript | None = None,
        **options: Unpack[RecordingOptions],
    ) -> Recording:
        """Store a recording. It is worked on in the background: see `wait_for_recording`."""
        fields = as_fields(self._scoped(options))
        with ExitStack() as opened:
            content = {"data": fields, "files": _with_transcript(audio, transcript, opened)}
            return await self._connection.fetch(Recording, "POST", "/recordings", **content)

    async def get_recording(self, recording_id: str) -> Recording:
        """Its status and timeline, with the names that its voices have now."""
        return await self._connection.fetch(Recording, "GET", _path("recordings", recording_id))

    async def wait_for_recording(self, recording_id: str) -> Recording:
        """Get it once its status is `done` or `failed`."""
        while (recording := await self.get_recording(recording_id)).is_pending:
            await asyncio.sleep(POLL_SECONDS)
        return recording

    async def recording_text(self, recording_id: str, format: Literal["rttm", "transcript"]) -> str:
        """Its timeline as RTTM, or the transcript that it was sent with, with names."""
        path = _path("recordings", recording_id)
        return (await self._connection.request("GET", path, params={"format": format})).text

    async def recording_audio(self, recording_id: str) -> bytes:
        """The file, if it was sent with `keep_audio`."""
        path = _path("recordings", recording_id, "audio")
        return (await self._connection.request("GET", path)).content

    async def recordings(
        self, *, speaker: str | None = None, voice: str | None = None, sha256: str | None = None
    ) -> list[RecordingSummary]:
        """Newest first: all, those in which a speaker or voice is heard, or copies of a file."""
        query = {"speaker": speaker, "voice": voice, "sha256": sha256}
        return await self._all(RecordingPage, "/recordings", **query)

    async def delete_recording(self, recording_id: str) -> None:
        """Erase a recording, and the voices with no name that are heard nowhere else."""
        await self._connection.request("DELETE", _path("recordings", recording_id))

    async def voices(self) -> list[UnnamedVoice]:
        """List the voices that have no name yet, most heard first."""
        return await self._all(VoicePage, "/voices")

    async def voice_audio(self, voice_id: str) -> bytes:
        """Up to 30 s of a voice, as FLAC."""
        return (await self._connection.request("GET", _path("voices", voice_id, "audio"))).content

    async def name_voice(self, voice_id: str, name: str, *, consent: str | None = None) -> Speaker:
        """Enroll a voice, or add it to the speaker of that name."""
        path, given = _path("voices", voice_id, "name"), {"name": name, "consent": consent}
        return await self._connection.fetch(Speaker, "POST", path, json=given)

    async def unlink_voice(self, recording_id: str, voice_id: str) -> Recording:
        """Undo a wrong link: in this recording, that voice or speaker becomes a new voice."""
        path = _path("recordings", recording_id, "unlink")
        return await self._connection.fetch(Recording, "POST", path, json={"voice_id": voice_id})

    async def delete_voice(self, voice_id: str) -> None:
        """Erase a voice that has no name."""
        await self._connection.request("DELETE", _path("voices", voice_id))

    # Collections

    async def collections(self) -> list[CollectionSummary]:
        """List the collections that the key can see."""
        listing = RootModel[list[CollectionSummary]]
        return (await self._connection.fetch(listing, "GET", "/collections")).root

    async def get_collection(self, name: str) -> CollectionSummary:
        """Get a collection's size and policies."""
        return await self._connection.fetch(CollectionSummary, "GET", _path("collections", name))

    async def create_collection(self, name: str) -> CollectionSummary:
        """Create an empty collection, unless it exists. Enrolling into one creates it too."""
        return await self.set_policies(name)

    async def set_policies(self, name: str, **changes: Unpack[PolicyChanges]) -> CollectionSummary:
        """Change these policies of a collection, and create it if need be.

        `keep_audio=False` erases its audio: people must then enroll again for any new engine.
        """
        path = _path("collections", name)
        return await self._connection.fetch(CollectionSummary, "PUT", path, json=changes)

    async def delete_collection(self, name: str) -> None:
        """Erase a collection, with all its speakers."""
        await self._connection.request("DELETE", _path("collections", name))

    # The service

    async def engines(self) -> EngineList:
        """List the engines, and say which is the default."""
        return await self._connection.fetch(EngineList, "GET", "/engines")

    async def access(self) -> Access:
        """Say what the key may do."""
        return await self._connection.fetch(Access, "GET", "/access")

    async def health(self) -> Health:
        """Check that the service and its database are up."""
        return await self._connection.fetch(Health, "GET", "/health")

    async def metrics(self) -> str:
        """The service's metrics, in Prometheus's text format."""
        return (await self._connection.request("GET", "/metrics")).text

    def _scoped(self, options: Mapping[str, Any]) -> dict[str, Any]:
        return {"collection": self.collection, **options}

    async def _all(
        self, kind: type[SpeakerPage | RecordingPage | VoicePage], path: str, **query: str | None
    ) -> list[Any]:
        items: list[Any] = []
        while True:
            params = as_fields(self._scoped(query))
            page: Any = await self._connection.fetch(kind, "GET", path, params=params)
            items += page.items
            if not page.next_cursor:
                return items
            query["cursor"] = page.next_cursor

    async def _upload[T: BaseModel](
        self,
        answer: type[T],
        path: str,
        audio: Iterable[Audio],
        options: Mapping[str, Any],
        method: str = "POST",
    ) -> T:
        with ExitStack() as opened:
            files = [audio_part(one, opened) for one in audio]
            if not files:
                raise TypeError("Give at least one recording.")
            fields = as_fields(options)
            return await self._connection.fetch(answer, method, path, data=fields, files=files)

    async def _timeline(
        self, audio: Audio, options: Mapping[str, Any], transcript: Transcript | None = None
    ) -> str:
        fields = as_fields(self._scoped(options))
        on_progress = fields.pop("on_progress", None)
        with ExitStack() as opened:
            files = _with_transcript(audio, transcript, opened)
            return await self._connection.follow("/timeline", on_progress, data=fields, files=files)

    async def _speaker_path(self, speaker: SpeakerLike, *rest: str) -> str:
        return _path("speakers", await self._id_of(speaker), *rest)

    async def _id_of(self, name_or_id: SpeakerLike) -> str:
        """A name comes first, since it too can look like an id."""
        if not isinstance(name_or_id, str):
            return name_or_id.id
        is_id = ID.fullmatch(name_or_id)
        try:
            if speaker := await self.find_speaker(name_or_id):
                return speaker.id
        except VoiceIdError as error:
            if error.code == "forbidden" and not is_id:
                error.detail += " Or give the speaker's id."
            if not is_id or error.code not in {"forbidden", "collection_not_found"}:
                raise
        if not is_id:
            raise VoiceIdError("speaker_not_found", 404, f"Nobody is enrolled as {name_or_id}.")
        return name_or_id


def _with_transcript(audio: Audio, transcript: Transcript | None, opened: ExitStack) -> list[Part]:
    extra = [] if transcript is None else [transcript_part(transcript, opened)]
    return [audio_part(audio, opened), *extra]


def _path(*parts: str) -> str:
    """Dots are escaped too, or deleting the sample ".." would delete its speaker."""
    escaped = (quote(part, safe="", errors="surrogatepass").replace(".", "%2E") for part in parts)
    return "/" + "/".join(escaped)
