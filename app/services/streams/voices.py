"""Follows the voices of a stream by their sound, without naming them."""

from collections import Counter, deque
from dataclasses import dataclass

import numpy as np

from app.audio.recording import Recording
from app.features.frames import Floats
from app.scoring.bands import Band
from app.scoring.similarity import Similarity

MAX_VOICES = 32
WINDOW_FRAMES = 150
STEP_FRAMES = 50
OVERLAPPING_WINDOWS = 2
# The better a voice is known, the more its own windows resemble it. In the units of `Similarity`.
HEARD_WINDOWS = (1, 4, 10)
SAME_VOICE = (0.05, 0.14, 0.2)


@dataclass(eq=False)
class Voice:
    sound: Floats  # the sum of its windows' embeddings
    windows: int = 1
    looks: int = 0


class Voices:
    def __init__(self, similarity: Similarity) -> None:
        self._similarity = similarity
        self._known: deque[Voice] = deque(maxlen=MAX_VOICES)  # the current one is last
        self._unsettled: deque[Floats] = deque()
        self._bands: Counter[Band] = Counter()
        self.looks = 0  # at the current voice, since it was last named

    def changes_at(self, window: Recording) -> bool:
        """Hear the latest speech, and say whether it is another voice than before."""
        self._bands[Band.shared_by([window])] += 1
        ((band, _),) = self._bands.most_common(1)
        embedding = self._similarity.embed(window, band)
        if not self._known:
            self._known.append(Voice(embedding))
            return False
        sounds = np.stack([voice.sound for voice in self._known])
        needed = np.interp([voice.windows for voice in self._known], HEARD_WINDOWS, SAME_VOICE)
        margins = self._similarity.between(sounds, embedding, window.speech_seconds, band) - needed
        if margins[-1] >= 0:
            self._add(embedding)
            return False
        self._switch(self._known[int(margins.argmax())] if margins.max() >= 0 else Voice(embedding))
        return True

    def _add(self, embedding: Floats) -> None:
        """Windows wait until none overlaps them, or any newcomer would sound familiar."""
        self._unsettled.append(embedding)
        if len(self._unsettled) > OVERLAPPING_WINDOWS:
            self._known[-1].sound += self._unsettled.popleft()
            self._known[-1].windows += 1

    def _switch(self, voice: Voice) -> None:
        self._unsettled.clear()
        self._known[-1].looks, self.looks = self.looks, voice.looks
        if voice in self._known:
            self._known.remove(voice)
        self._known.append(voice)
