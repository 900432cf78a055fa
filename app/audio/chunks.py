"""Audio as it comes out of a file: at its own sample rate, and at its place in time."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from app.audio.selection import AudioLimits, Ranges
from app.errors import AppError, Problem
from app.features.frames import Floats

CHUNK_SAMPLES = 1 << 18
RANGE_SLACK_SECONDS = 0.5  # players round the length that they show


class Chunk(NamedTuple):
    channels: Floats  # (num_channels, at most CHUNK_SAMPLES)
    sample_rate: int
    start: float  # in seconds, as a player counts them
    high_resolution: bool = False  # lossless, with more than 16 bits

    @property
    def end(self) -> float:
        return self.start + int(self.channels.shape[1]) / self.sample_rate


class Cutter:
    """Cuts a file's tracks down to sorted, disjoint ranges, within the limit on length."""

    def __init__(self, ranges: Ranges, limits: AudioLimits) -> None:
        self._ranges = ranges
        self._limits = limits
        self._reached = 0.0

    def cut(self, track: Iterable[Chunk]) -> Iterator[Chunk]:
        """What lies in the ranges, end to end. Gaps between the chunks become silence."""
        ranges, position, kept = deque(self._ranges), 0.0, 0.0
        for chunk in track:
            self._reached = max(self._reached, chunk.end)
            while ranges and ranges[0][0] < chunk.end:
                start, end = max(ranges[0][0], position), min(ranges[0][1], chunk.end)
                kept += end - start
                self._limits.check_seconds(round(kept, 6))
                yield from _excerpt(chunk, start, end)
                if end < ranges[0][1]:
                    break
                ranges.popleft()
            if not ranges:
                return
            position = chunk.end

    def require_ranges_reached(self, ranges: Ranges) -> None:
        """Call this once the tracks have been read."""
        if not self._reached:
            raise AppError(
                Problem.EMPTY_AUDIO,
                "The file has no samples. Check that the recording was finished and sent whole.",
            )
        for start, end in ranges:
            if start >= self._reached or end > self._reached + RANGE_SLACK_SECONDS:
                raise AppError(
                    Problem.INVALID_REQUEST,
                    f"In `ranges`, {start:g}-{end:g} runs past the end of the audio. "
                    f"Give seconds between 0 and {self._reached:.2f}.",
                )


def _excerpt(chunk: Chunk, start: float, end: float) -> Iterator[Chunk]:
    first, last = (round((time - chunk.start) * chunk.sample_rate) for time in (start, end))
    for index in range(first, min(last, 0), CHUNK_SAMPLES):
        length = min(min(last, 0) - index, CHUNK_SAMPLES)
        yield chunk._replace(channels=np.zeros((len(chunk.channels), length), np.float32))
    if last > max(first, 0):
        yield chunk._replace(channels=chunk.channels[:, max(first, 0) : last])
