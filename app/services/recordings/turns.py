"""From the turns of numbered voices to labelled turns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from app.formats.entries import Span
from voiceid.answers import Candidate, Turn, Voice


def labels_of(spans: Sequence[Span], speakers: Mapping[int, Candidate]) -> dict[int, str]:
    names = {speaker.name.casefold() for speaker in speakers.values()}
    unknown = (label for number in count(1) if (label := f"unknown-{number}") not in names)
    return {
        voice: speaker.name if (speaker := speakers.get(voice)) else next(unknown)
        for voice in dict.fromkeys(span[0] for span in spans)
    }


def talk_time(spans: Sequence[Span]) -> float:
    return round(sum(end - start for _, start, end, _ in spans), 2)


def turns_of(spans: Sequence[Span], speakers: Mapping[int, Candidate]) -> list[Turn]:
    labels = labels_of(spans, speakers)
    return [
        Turn(
            start=start, end=end, label=labels[voice], speaker=speakers.get(voice), channel=channel
        )
        for voice, start, end, channel in spans
    ]


def voices_of(turns: Sequence[Turn]) -> list[Voice]:
    seconds: dict[str, float] = defaultdict(float)
    for turn in turns:
        seconds[turn.label] += turn.end - turn.start
    return [
        Voice(label=label, speaker=speaker, seconds=round(seconds[label], 2))
        for label, speaker in {turn.label: turn.speaker for turn in turns}.items()
    ]
