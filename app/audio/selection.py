"""Which part of a file the caller wants, and how much audio the service accepts."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from app.errors import AppError, Problem

Encoding = Literal["s16le", "mulaw", "alaw"]
type Ranges = tuple[tuple[float, float], ...]

MIN_SAMPLE_RATE = 4_000
MAX_RANGES = 1_000
SECONDS = r"\s*(\d{1,9}(?:\.\d*)?|\.\d+)\s*"
RANGE = re.compile(f"{SECONDS}[-–—−]{SECONDS}")


@dataclass(frozen=True)
class Selection:
    """A channel (from 0) and ranges in seconds. The other two fields declare headerless audio."""

    channel: int | None = None
    ranges: Ranges = ()
    encoding: Encoding | None = None
    sample_rate: int | None = None


@dataclass(frozen=True)
class AudioLimits:
    max_seconds: float = 1200
    max_channels: int = 8
    max_sample_rate: int = 192_000
    seconds_setting: str = "VOICEID_MAX_AUDIO_SECONDS"

    def check_seconds(self, seconds: float) -> None:
        if seconds > self.max_seconds:
            raise self.too_long()

    def too_long(self) -> AppError:
        return AppError(
            Problem.AUDIO_TOO_LONG,
            f"The audio runs past the limit of {self.max_seconds:g} seconds. "
            f"Send a shorter recording, use a part of it, or raise {self.seconds_setting}.",
        )

    def reached_at(self, ranges: Ranges) -> float:
        """The time in a file after which sorted, disjoint ranges hold too much of it."""
        left = self.max_seconds
        for start, end in ranges:
            if round(end - start - left, 6) > 0:
                return start + left
            left -= end - start
        return math.inf

    def check_channels(self, num_channels: int) -> None:
        if num_channels > self.max_channels:
            raise AppError(
                Problem.TOO_MANY_CHANNELS,
                f"The audio has {num_channels} channels and the limit is {self.max_channels}. "
                "Send only the channel with the voice, or raise VOICEID_MAX_CHANNELS.",
            )

    def check_format(self, sample_rate: int, num_channels: int) -> None:
        self.check_channels(num_channels)
        if sample_rate > self.max_sample_rate:
            raise AppError(
                Problem.SAMPLE_RATE_TOO_HIGH,
                f"The sample rate is {sample_rate} Hz and the limit is {self.max_sample_rate} Hz. "
                "Resample to 16000 Hz, or raise VOICEID_MAX_SAMPLE_RATE.",
            )
        if sample_rate < MIN_SAMPLE_RATE:
            raise AppError(
                Problem.SAMPLE_RATE_TOO_LOW,
                f"The sample rate is {sample_rate} Hz, and under {MIN_SAMPLE_RATE} Hz no voice can "
                "be recognized. Record at 8000 Hz or more; 16000 Hz is best.",
            )


def merge_ranges(ranges: Iterable[tuple[float, float]]) -> Ranges:
    """In order, and with those that touch joined. No ranges at all stand for everything."""
    merged: list[tuple[float, float]] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return tuple(merged) or ((0, math.inf),)


def parse_ranges(text: str) -> Ranges:
    """Read `12.5-20,31-40` as pairs of seconds. Blank text selects everything."""
    parts = [part for part in text.split(",") if part.strip()]
    if len(parts) > MAX_RANGES:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"`ranges` holds {len(parts)} ranges. Send at most {MAX_RANGES}.",
        )
    return tuple(_parse_range(part.strip()) for part in parts)


def _parse_range(text: str) -> tuple[float, float]:
    match = RANGE.fullmatch(text)
    if not match:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"`ranges` cannot be read at {text[:40]!r}. "
            "Give start-end in seconds, separated by commas, such as 12.5-20,31-40.",
        )
    start, end = float(match[1]), float(match[2])
    if start >= end:
        raise AppError(
            Problem.INVALID_REQUEST,
            f"In `ranges`, {start:g}-{end:g} does not end after it starts. Give start-end.",
        )
    return start, end
