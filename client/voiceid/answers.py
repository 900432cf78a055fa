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


class Advice(Answer):
    code: SkipValidation[  # a newer server may have more
        Literal["more_speech", "less_noise", "clipping", "several_voices", "already_enrolled"]
    ]
    message: str = Field(examples=["There are 4 s of speech. Add more, to reach 10 s at least."])
    sample_id: str | None = Field(None, description="The sample that this is about, if one.")
    speaker_id: str | None = Field(None, description="The other speaker with this voice, if one.")


class Speaker(Answer):
    id: Id
    name: Name
    collection: str = Field(examples=["default"])
    metadata: dict[str, Any] = Field(examples=[{"team": "support"}])
    created_at: datetime
    speech_seconds: float = Field(examples=[3.6])
    samples: list[Sample]
    advice: list[Advice] = Field(description="What would make this speaker easier to recognise.")


class SpeakerPage(Answer):
    items: list[Speaker]
    total: int = Field(description="The number of speakers on all pages.", examples=[1])
    next_cursor: str | None = Field(description="Null on the last page.", examples=[None])


class CollectionSummary(Answer):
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


Event = Ready | SpeechStart | SpeakerVerdict | SpeechEnd
