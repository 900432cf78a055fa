"""From stretches of voices to labelled turns, on the clock of the caller's file."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count

from app.audio.selection import Ranges
from app.features.frames import FRAMES_PER_SECOND
from app.services.answers import Candidate
from app.services.timeline.answers import Turn, Voice
from app.services.timeline.boundaries import Stretch

MAX_PAUSE_FRAMES = 120


def turns_of(
    stretches: Sequence[Stretch],
    speakers: Mapping[int, Candidate | None],
    ranges: Ranges,
    *,
    each_channel: bool,
) -> list[Turn]:
    joined = sorted(_joined(stretches), key=lambda stretch: (stretch.start, stretch.channel))
    names = {speaker.name.casefold() for speaker in speakers.values() if speaker}
    unknown = (label for number in count(1) if (label := f"unknown-{number}") not in names)
    labels = {
        voice: speaker.name if (speaker := speakers[voice]) else next(unknown)
        for voice in dict.fromkeys(stretch.voice for stretch in joined)
    }
    turns = [
        Turn(
            start=start,
            end=end,
            label=labels[stretch.voice],
            speaker=speakers[stretch.voice],
            channel=stretch.channel if each_channel else None,
        )
        for stretch in joined
        for start, end in _in_file(stretch, ranges)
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


def _joined(stretches: Sequence[Stretch]) -> list[Stretch]:
    """A turn goes on through a short pause."""
    joined = [replace(stretches[0])]
    for stretch in stretches[1:]:
        last = joined[-1]
        same = (last.voice, last.channel) == (stretch.voice, stretch.channel)
        if same and stretch.start - last.stop <= MAX_PAUSE_FRAMES:
            last.stop = stretch.stop
        else:
            joined.append(replace(stretch))
    return joined


def _in_file(stretch: Stretch, ranges: Ranges) -> Iterator[tuple[float, float]]:
    """The ranges were decoded end to end, so a stretch may lie in several."""
    start, stop = stretch.start / FRAMES_PER_SECOND, stretch.stop / FRAMES_PER_SECOND
    left_out = reached = 0.0
    for first, last in _disjoint(ranges) or [(0, stop)]:
        left_out += first - reached
        reached = last
        part = round(max(start + left_out, first), 2), round(min(stop + left_out, last), 2)
        if part[0] < part[1]:
            yield part


def _disjoint(ranges: Ranges) -> list[tuple[float, float]]:
    merged: list[tuple[float, float]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
