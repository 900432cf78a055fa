"""From segments, in any order, to turns."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from app.audio.recording import Recording
from app.audio.vad import Mask
from app.diarization.activity import Channel
from app.diarization.resegmentation import Segment
from app.diarization.segmentation import MAX_PAUSE_FRAMES
from app.engines.neural.engine import MARGIN_FRAMES
from app.engines.pieces import evenly_spaced
from app.features.frames import FRAMES_PER_SECOND

MIN_REMAINDER_FRAMES = 20  # of a turn that another has cut short
PIECE_FRAMES = 3 * FRAMES_PER_SECOND
MAX_GATHERED_FRAMES = 60 * FRAMES_PER_SECOND  # more would not change a score


def joined(segments: Iterable[Segment]) -> list[Segment]:
    """In order of their start. A turn goes on through a short pause, unless another fills it."""
    turns: list[Segment] = []
    latest: dict[tuple[int, int], Segment] = {}
    last_start: dict[int, int] = {}
    for segment in sorted(segments, key=lambda one: (one.start, one.channel)):
        last = latest.get((segment.voice, segment.channel))
        answered = last and last.stop <= last_start[segment.channel] < segment.start
        if last and segment.start - last.stop <= MAX_PAUSE_FRAMES and not answered:
            last.stop = max(last.stop, segment.stop)
        else:
            turns.append(replace(segment))
            latest[segment.voice, segment.channel] = turns[-1]
            last_start[segment.channel] = segment.start
    return turns


def one_at_a_time(turns: Iterable[Segment]) -> list[Segment]:
    """Whoever began first keeps the floor until their turn ends."""
    kept: list[Segment] = []
    for turn in turns:
        start = max(turn.start, kept[-1].stop) if kept else turn.start
        if start == turn.start or turn.stop - start >= MIN_REMAINDER_FRAMES:
            kept.append(replace(turn, start=start))
    return kept


def gathered(segments: Sequence[Segment], channels: Sequence[Channel], speech: Mask) -> Recording:
    """The audio of the segments, or pieces from all over it if that is much."""
    turns = [_with_pause(turn, speech) for turn in joined(segments)]
    pieces = [
        (turn.channel, start, min(start + PIECE_FRAMES, turn.stop))
        for turn in turns
        for start in range(turn.start, turn.stop, PIECE_FRAMES)
    ]
    share = min(1, MAX_GATHERED_FRAMES / sum(stop - start for _, start, stop in pieces))
    return Recording.joined(
        [
            (channels[c].excerpt(start, stop).samples, speech[c, start:stop])
            for c, start, stop in evenly_spaced(pieces, round(share * len(pieces)))
        ]
    )


def _with_pause(turn: Segment, speech: Mask) -> Segment:
    """The networks were trained on speech with its pauses, and score lower without them."""
    after = speech[turn.channel, turn.stop : turn.stop + MARGIN_FRAMES]
    return replace(turn, stop=turn.stop + int(after.argmax() if after.any() else len(after)))
