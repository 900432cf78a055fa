"""Relates the decoded audio, whose `ranges` lie end to end, to the caller's file."""

from collections.abc import Iterator
from itertools import accumulate

from app.audio.selection import Ranges, merge_ranges
from app.features.frames import FRAMES_PER_SECOND


class TimeMap:
    def __init__(self, ranges: Ranges) -> None:
        self._ranges = merge_ranges(ranges)

    @property
    def joins(self) -> list[int]:
        """The frames in which one range ends and the next begins."""
        lengths = (end - start for start, end in self._ranges[:-1])
        return [int(seconds * FRAMES_PER_SECOND) for seconds in accumulate(lengths)]

    def in_file(self, start_frame: int, stop_frame: int) -> Iterator[tuple[float, float]]:
        """The seconds of the file that these frames came from, range by range."""
        start, stop = start_frame / FRAMES_PER_SECOND, stop_frame / FRAMES_PER_SECOND
        left_out = reached = 0.0
        for first, last in self._ranges:
            left_out += first - reached
            reached = last
            part = round(max(start + left_out, first), 2), round(min(stop + left_out, last), 2)
            if part[0] < part[1]:
                yield part
