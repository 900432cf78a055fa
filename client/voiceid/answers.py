"""What the API answers. The service builds these very models, and the client returns them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, SkipValidation

Id = Annotated[str, Field(examples=["0b9f6c1e-5d0a-4c57-9a53-6f1d2f0c8e41"])]
Name = Annotated[str, Field(examples=["linda"])]
EngineName = Annotated[str, Field(description="The engine that answered.", examples=["campplus"])]
Score = Annotated[
    float, Field(description="The engine's own figure; higher is closer.", examples=[0.81])
]
FalseMatchRate = Annotated[
    float,
    Field(
        description="The estimated chance that a stranger scores this high against any of the "
        "speakers searched.",
        examples=[0.00002],
    ),
]
Threshold = Annotated[
    float, Field(description="The highest false match rate that was accepted.", examples=[0.01])
]
FocusedRanges = Annotated[
    list[Annotated[list[float], Field(min_length=2, max_length=2)]] | None,
    Field(description="With `focus`: the seconds in which the voice that matched speaks."),
]


class Answer(BaseModel, frozen=True, from_attributes=True):
    pass


class AudioQuality(Answer):
    """What was heard in a recording."""

    seconds: float = Field(examples=[4.2])
    speech_seconds: float = Field(examples=[3.6])
    snr_db: float = Field(description="Speech over background noise.", examples=[38.5])
    clipping: float = Field(description="The fraction of samples that are clipped.", examples=[0])
    bandwidth_hz: float = Field(description="4,000 or less by telephone.", examples=[8000])


class Sample(AudioQuality):
    id: Id
    created_at: datetime
    filename: str | None = Field(None, description="As it was uploaded.", examples=["linda.wav"])
    has_audio: bool = Field(True, description="False if only its embeddings are kept.")


class Advice(Answer):
    code: SkipValidation[  # a newer server may have more
        Literal["more_speech", "less_noise", "clipping", "several_voices", "already_enrolled"]
    ]
    message: str = Field(examples=["There are 4 s of speech. Add more, to reach 10 s at least."])
    sample_id: str | None = Field(None, description="The sample that this is about, if one.")
    speaker_id: str | None = Field(None, description="The other speaker with this voice, if one.")


class Consent(Answer):
    text: str = Field(examples=["Agreed by telephone to the terms of January 2027."])
    recorded_at: datetime


class Speaker(Answer):
    id: Id
    name: Name
    collection: str = Field(examples=["default"])
    metadata: dict[str, Any] = Field(examples=[{"team": "support"}])
    created_at: datetime
    speech_seconds: float = Field(examples=[3.6])
    consent: Consent | None = None
    samples: list[Sample]
    advice: list[Advice] = Field(description="What would make this speaker easier to recognise.")


class SpeakerPage(Answer):
    items: list[Speaker]
    total: int = Field(description="The number of speakers on all pages.", examples=[1])
    next_cursor: str | None = Field(description="Null on the last page.", examples=[None])


class Policies(Answer):
    max_false_match_rate: float | None = Field(
        None, gt=0, le=1, description="For requests that give none. If null, the service's."
    )
    keep_audio: bool = Field(
        True,
        description="False erases the audio that is there, and keeps only embeddings. "
        "People must then enroll again for any new engine.",
    )
    require_consent: bool = Field(False, description="Enrolling needs the field `consent`.")
    retention_days: float | None = Field(
        None,
        gt=0,
        le=36_500,
        description="Erase speakers who were not enrolled or matched for this long, "
        "and older recordings and calls.",
    )
    max_failed_verifications: int | None = Field(
        None, ge=1, le=1_000_000, description="For each speaker in an hour."
    )


class CollectionSummary(Policies):
    name: str = Field(examples=["default"])
    speakers: int = Field(examples=[2])


class Candidate(Answer):
    id: Id
    name: Name
    score: Score
    false_match_rate: FalseMatchRate


class Skipped(Answer):
    id: Id | None = Field(description="Null for a name in `among` that is not enrolled.")
    name: Name
    reason: str = Field(examples=["This name is not enrolled."])


class Identification(Answer):
    speaker: Candidate | None = Field(description="Null for a stranger or an empty collection.")
    candidates: list[Candidate] = Field(description="Best first.")
    skipped: list[Skipped] = Field(description="Speakers that could not be searched.")
    max_false_match_rate: Threshold
    engine: EngineName
    audio: AudioQuality
    ranges: FocusedRanges = None


class _PairVerdict(Answer):
    match: bool
    score: Score
    false_match_rate: FalseMatchRate
    max_false_match_rate: Threshold
    engine: EngineName
    audio: AudioQuality


class Verification(_PairVerdict):
    ranges: FocusedRanges = None


class Comparison(_PairVerdict):
    """`audio` describes the first recording, and `other_audio` the second."""

    other_audio: AudioQuality


class EngineSummary(Answer):
    name: str = Field(examples=["campplus"])
    installed: bool
    default: bool


class EngineList(Answer):
    default: str = Field(examples=["campplus"])
    items: list[EngineSummary]


class Access(Answer):
    role: Literal["identify", "enroll", "admin"]
    collections: list[str] = Field(description="Those that the key is confined to; none for all.")


class Health(Answer):
    status: Literal["ok"]


# Timelines

Label = Annotated[
    str, Field(description="The speaker's name, or `unknown-1` and so on.", examples=["linda"])
]
Named = Annotated[Candidate | None, Field(description="Null for a voice that is not enrolled.")]


class Turn(Answer):
    start: float = Field(description="Seconds from the start of the file.", examples=[0.4])
    end: float = Field(examples=[6.15])
    label: Label
    speaker: Named
    channel: int | None = Field(description="Null unless `channel` is `each`.", examples=[None])


class Voice(Answer):
    label: Label
    speaker: Named
    seconds: float = Field(description="Talk time: the length of its turns.", examples=[5.75])


class Timeline(Answer):
    turns: list[Turn] = Field(description="In order of their start. They may overlap.")
    voices: list[Voice] = Field(description="In order of their first turn.")
    overlap_detection: bool = Field(
        description="False if overlap was not looked for: the `segmentation` model is missing."
    )
    skipped: list[Skipped] = Field(description="Speakers that could not be searched.")
    max_false_match_rate: Threshold
    engine: EngineName
    audio: AudioQuality


class TimelineProgress(Answer):
    type: Literal["progress"] = "progress"
    stage: str
    done: float = Field(description="Of the whole job, from 0 to 1.")


# Recordings and voices


class Failure(Answer):
    code: str = Field(examples=["no_speech"])
    detail: str


class RecordingVoice(Voice):
    voice_id: Id | None = Field(
        description="The same for one person throughout the collection. Null once erased."
    )
    start: float = Field(description="Of its first turn.", examples=[0.4])


class RecordingSummary(Answer):
    id: Id
    status: Literal["queued", "running", "done", "failed"]
    progress: float = Field(description="From 0 to 1.", examples=[1])
    error: Failure | None = Field(description="Why it failed.", examples=[None])
    name: str = Field(examples=["monday.m4a"])
    collection: str = Field(examples=["default"])
    metadata: dict[str, Any]
    created_at: datetime
    sha256: str = Field(description="Of the file that was sent.")
    keep_audio: bool
    voices: list[RecordingVoice] = Field(description="In order of their first turn.")

    @property
    def is_pending(self) -> bool:
        return self.status in {"queued", "running"}


class Recording(RecordingSummary):
    """The fields of a timeline are empty until it is done."""

    has_transcript: bool
    turns: list[Turn] = []
    overlap_detection: bool | None = None
    skipped: list[Skipped] = []
    max_false_match_rate: float | None = None
    engine: str | None = None
    audio: AudioQuality | None = None


class RecordingPage(Answer):
    items: list[RecordingSummary] = Field(description="Newest first.")
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(description="Null on the last page.", examples=[None])


class Appearance(Answer):
    id: Id = Field(description="The recording's.")
    name: str = Field(examples=["monday.m4a"])
    seconds: float = Field(examples=[5.75])
    start: float = Field(examples=[0.4])


class UnnamedVoice(Answer):
    id: Id
    seconds: float = Field(description="Talk time in all recordings.", examples=[5.75])
    num_recordings: int = Field(examples=[1])
    recordings: list[Appearance] = Field(description="Up to five, where it speaks longest.")
    has_audio: bool = Field(description="Whether there is an excerpt to play.")


class VoicePage(Answer):
    items: list[UnnamedVoice] = Field(description="Most heard first.")
    total: int = Field(examples=[1])
    next_cursor: str | None = Field(description="Null on the last page.", examples=[None])


# Calls


Verdict = Literal["need_more_speech", "accept", "reject", "not_enrolled"]


class Call(Answer):
    verdict: Verdict
    speaker: Candidate | None = Field(description="The claimed speaker, while accepted.")
    watchlist: Candidate | None = Field(description="Whom the caller matches on the watchlist.")
    speech_seconds: float = Field(examples=[3.6])


# A stream's events. Times are seconds of audio since the stream began.


Outcome = Literal["named", "stranger", "need_more_speech"]


class Ready(Answer):
    type: Literal["ready"] = "ready"
    engine: str


class SpeechStart(Answer):
    type: Literal["speech_start"] = "speech_start"
    time: float


class SpeakerVerdict(Answer):
    type: Literal["speaker", "final"]
    time: float
    speaker: Candidate | None
    outcome: Outcome
    candidates: list[Candidate]
    skipped: list[Skipped]


class SpeechEnd(Answer):
    type: Literal["speech_end"] = "speech_end"
    time: float
    speaker: Candidate | None
    outcome: Outcome


class CallVerdict(Call):
    type: Literal["verdict"] = "verdict"
    time: float


Event = Ready | SpeechStart | SpeakerVerdict | SpeechEnd | CallVerdict
