"""From segments of voices to labelled turns, on the clock of the caller's file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count

from app.audio.time_map import TimeMap
from app.diarization.resegmentation import Segment
from voiceid.answers import Candidate, Turn, Voice


def turns_of(
    segments: Sequence[Segment],
    speakers: Mapping[int, Candidate],
    time_map: TimeMap,
    *,
    each_channel: bool,
) -> list[Turn]:
    names = {speaker.name.casefold() for speaker in speakers.values()}
    unknown = (label for number in count(1) if (label := f"unknown-{number}") not in names)
    labels = {
        voice: speaker.name if (speaker := speakers.get(voice)) else next(unknown)
        for voice in dict.fromkeys(segment.voice for segment in segments)
    }
    turns = [
        Turn(
            start=start,
            end=end,
            label=labels[segment.voice],
            speaker=speakers.get(segment.voice),
            channel=segment.channel if each_channel else None,
        )
        for segment in segments
        for start, end in time_map.in_file(segment.start, segment.stop)
    ]
    return sorted(turns, key=lambda turn: turn.start)


def voices_of(turns: Sequence[Turn]) -> list[Voice]:
    seconds: dict[str, float] = defaultdict(float)
    for turn in turns:
        seconds[turn.label] += turn.end - turn.start
    return [
        Voice(label=label, speaker=speaker, seconds=round(seconds[label], 2))
        for label, speaker in {turn.label: turn.speaker for turn in turns}.items()
    ]
