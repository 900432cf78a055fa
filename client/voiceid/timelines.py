"""What a timeline answers."""

from typing import Annotated

from pydantic import Field

from voiceid.answers import Answer, AudioQuality, Candidate, EngineName, Skipped, Threshold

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
    turns: list[Turn] = Field(description="In order of their start.")
    voices: list[Voice] = Field(description="In order of their first turn.")
    skipped: list[Skipped] = Field(description="Speakers that could not be searched.")
    max_false_match_rate: Threshold
    engine: EngineName
    audio: AudioQuality
