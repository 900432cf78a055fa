"""What a stream tells its client. Times are seconds of audio since the stream began."""

from typing import Literal

from voiceid.answers import Answer, Candidate, Skipped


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
    candidates: list[Candidate]
    skipped: list[Skipped]


class SpeechEnd(Answer):
    type: Literal["speech_end"] = "speech_end"
    time: float
    speaker: Candidate | None


Event = Ready | SpeechStart | SpeakerVerdict | SpeechEnd
