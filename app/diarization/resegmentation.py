"""Joins subsegments into segments of one voice, and places each change of voice exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.cores import parallel_map
from app.diarization.activity import Activity, Channel
from app.diarization.embedding import Subsegments
from app.diarization.progress import Resumable, progress
from app.diarization.segmentation import Indices
from app.features.frames import FRAMES_PER_SECOND, Floats
from app.features.vectors import unit
from app.scoring.similarity import Similarity

REACH_FRAMES = 70
NUM_PROBES = 5
PROBE_FRAMES = 60
PAUSE_BONUS = 1.0  # in the same units as a frame of evidence
CHANGES_A_STEP = 4


@dataclass
class Segment:
    """Frames of one voice. Someone else speaks in them too if they are `overlapped`."""

    voice: int
    channel: int
    start: int
    stop: int
    overlapped: bool = False

    @property
    def seconds(self) -> float:
        return (self.stop - self.start) / FRAMES_PER_SECOND


def resegment(
    subsegments: Subsegments,
    voices: Indices,
    channels: Sequence[Channel],
    activity: Activity,
    similarity: Similarity,
) -> Resumable[list[Segment]]:
    opens_region = subsegments.opens_region
    firsts = np.flatnonzero(opens_region | (np.diff(voices, prepend=-1) != 0))
    lasts = np.concatenate([firsts[1:], [len(subsegments)]]) - 1
    columns = (
        voices[firsts],
        subsegments.channels[firsts],
        subsegments.starts[firsts],
        subsegments.stops[lasts],
    )
    found = [Segment(*row) for row in np.column_stack(columns).tolist()]

    centres = unit(subsegments.totals(voices)[0])
    for count, index in enumerate(np.flatnonzero(~opens_region[firsts])):
        before, after = found[index - 1], found[index]
        contrast = unit(centres[before.voice] - centres[after.voice])
        before.stop = after.start = _change(
            before, after, contrast, channels[after.channel], activity, similarity
        )
        if count % CHANGES_A_STEP == 0:
            yield progress("grouping", 0.1 + 0.9 * float(index) / len(found))
    return found


def _change(
    before: Segment,
    after: Segment,
    contrast: Floats,
    channel: Channel,
    activity: Activity,
    similarity: Similarity,
) -> int:
    """The frame near the border that best parts the two voices, by preference in a pause."""
    first = max(after.start - REACH_FRAMES, before.start + 1)
    last = min(after.start + REACH_FRAMES, after.stop - 1)
    middles = np.linspace(first, last, NUM_PROBES).astype(int)
    probes = [
        channel.excerpt(max(middle - PROBE_FRAMES // 2, before.start), middle + PROBE_FRAMES // 2)
        for middle in middles
    ]
    leanings = parallel_map(lambda probe: similarity.embed(probe, activity.band) @ contrast, probes)
    spoken = activity.speech[after.channel, first:last]
    evidence = np.cumsum(np.interp(np.arange(first, last), middles, leanings) * spoken)
    merits = evidence + PAUSE_BONUS * ~spoken
    return first + int(np.median(np.flatnonzero(merits == merits.max())))  # a pause's frames tie
