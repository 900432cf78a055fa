"""The latest speech of one voice."""

from collections import deque
from collections.abc import Iterable

from app.audio.recording import Recording
from app.services.streams.activity import Tick

MAX_TICKS = 40


class Speech:
    """Ticks that hold speech. The pauses between them are left out."""

    def __init__(self, ticks: Iterable[Tick] = ()) -> None:
        self._ticks = deque(ticks, MAX_TICKS)
        self.frames = sum(tick.spoken for tick in self._ticks)  # also those since forgotten

    def add(self, tick: Tick) -> None:
        self._ticks.append(tick)
        self.frames += tick.spoken

    def latest(self, frames: int) -> Speech:
        """The fewest ticks that hold this much speech."""
        kept: list[Tick] = []
        for tick in reversed(self._ticks):
            if frames > 0:
                kept.append(tick)
                frames -= tick.spoken
        return Speech(reversed(kept))

    def recording(self) -> Recording:
        return Recording.joined([(tick.samples, tick.speech) for tick in self._ticks])
