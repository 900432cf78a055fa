"""From segments of voices to labelled turns, on the clock of the caller's file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from app.diarization.resegmentation import Segment
from app.services.recordings.ranges import TimeMap
from voiceid.answers import Candidate, Turn, Voice

MAX_PAUSE_FRAMES = 150  # between segments, whose margins make it a pause of 2 s


def turns_of(
    segments: Sequence[Segment],
    speakers: Mapping[int, Candidate | None],
    time_map: TimeMap,
    *,
    each_channel: bool,
) -> list[Turn]:
    joined = sorted(_joined(segments), key=lambda segment: (segment.start, segment.channel))
    names = {speaker.name.casefold() for speaker in speakers.values() if speaker}
    unknown = (label for number in count(1) if (label := f"unknown-{number}") not in names)
    labels = {
        voice: speaker.name if (speaker := speakers[voice]) else next(unknown)
        for voice in dict.fromkeys(segment.voice for segment in joined)
    }
    turns = [
        Turn(
            start=start,
            end=end,
            label=labels[segment.voice],
            speaker=speakers[segment.voice],
            channel=segment.channel if each_channel else None,
        )
        for segment in joined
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


def _joined(segments: Sequence[Segment]) -> list[Segment]:
    """A turn goes on through a short pause."""
    joined = [replace(segments[0])]
    for segment in segments[1:]:
        last = joined[-1]
        same = (last.voice, last.channel) == (segment.voice, segment.channel)
        if same and segment.start - last.stop <= MAX_PAUSE_FRAMES:
            last.stop = segment.stop
        else:
            joined.append(replace(segment))
    return joined
