"""Follows the voices of a stream by their sound, without naming them."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from app.audio.recording import Recording
from app.engines.voiceprints import Band
from app.features.frames import Floats
from app.services.likeness import Likeness

MAX_VOICES = 32
WINDOW_SECONDS = 1.5
STEP_SECONDS = 0.5
OVERLAPPING_WINDOWS = 2
# In the units of `Likeness`.
CHANGE_BELOW = 1.2
RETURN_ABOVE = 1.2


@dataclass(eq=False)
class Voice:
    sound: Floats  # the sum of its windows' embeddings
    looks: int = 0


class Voices:
    def __init__(self, likeness: Likeness) -> None:
        self._likeness = likeness
        self._known: deque[Voice] = deque(maxlen=MAX_VOICES)  # the current one is last
        self._unsettled: deque[Floats] = deque()
        self.looks = 0  # at the current voice, since it was last named

    def changes_at(self, window: Recording) -> bool:
        """Hear the latest speech, and say whether it is another voice than before."""
        embedding = self._likeness.embed(window)
        if not self._known:
            self._known.append(Voice(embedding))
            return False
        band = Band.NARROW if window.narrowband else Band.WIDE
        sounds = np.stack([voice.sound for voice in self._known])
        alike = self._likeness.between(sounds, embedding, window.speech_seconds, band)
        if alike[-1] >= CHANGE_BELOW:
            # Windows that overlap the next one would make any newcomer sound familiar.
            self._unsettled.append(embedding)
            if len(self._unsettled) > OVERLAPPING_WINDOWS:
                self._known[-1].sound += self._unsettled.popleft()
            return False
        self._unsettled.clear()
        voice = Voice(embedding)
        if alike[:-1].max(initial=-np.inf) >= RETURN_ABOVE:
            voice = self._known[int(alike.argmax())]
            self._known.remove(voice)
        self._known[-1].looks, self.looks = self.looks, voice.looks
        self._known.append(voice)
        return True
