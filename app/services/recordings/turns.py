"""From stretches of voices to labelled turns, on the clock of the caller's file."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count

from app.diarization.boundaries import Stretch
from app.services.recordings.clock import Clock
from voiceid.answers import Candidate
from voiceid.timelines import Turn, Voice

MAX_PAUSE_FRAMES = 150  # between stretches, whose margins make it a pause of 2 s


def turns_of(
    stretches: Sequence[Stretch],
    speakers: Mapping[int, Candidate | None],
    clock: Clock,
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
        for start, end in clock.in_file(stretch.start, stretch.stop)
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
