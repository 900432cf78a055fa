"""The latest speech of one voice."""

from collections import deque

import numpy as np

from app.audio.recording import Recording
from app.features.frames import FRAMES_PER_SECOND
from app.services.stream.activity import Tick

MAX_TICKS = 40


class Speech:
    """Ticks that hold speech. The pauses between them are left out."""

    def __init__(self) -> None:
        self._ticks: deque[Tick] = deque(maxlen=MAX_TICKS)
        self.seconds = 0.0  # all that was ever added

    def add(self, tick: Tick) -> None:
        self._ticks.append(tick)
        self.seconds += _seconds(tick)

    def latest(self, seconds: float) -> "Speech":
        """The fewest ticks that hold this much speech."""
        count, total = 0, 0.0
        for tick in reversed(self._ticks):
            if total >= seconds - 1e-6:
                break
            count, total = count + 1, total + _seconds(tick)
        part = Speech()
        for tick in list(self._ticks)[len(self._ticks) - count :]:
            part.add(tick)
        return part

    def recording(self) -> Recording:
        return Recording.joined([(tick.samples, tick.speech) for tick in self._ticks])


def _seconds(tick: Tick) -> float:
    return int(np.count_nonzero(tick.speech)) / FRAMES_PER_SECOND
