"""Follows the voices of a stream by their embeddings, without naming them: online clustering."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from app.audio.recording import Recording
from app.features.frames import Floats
from app.scoring.bands import BandTally
from app.scoring.similarity import Similarity

MAX_VOICES = 32
WINDOW_FRAMES = 150
STEP_FRAMES = 50
OVERLAPPING_WINDOWS = 2
# The better a voice is known, the more its own windows resemble it. In the units of `Similarity`.
WINDOW_COUNTS = (1, 4, 10)
SAME_VOICE = (0.05, 0.14, 0.2)


@dataclass(eq=False)
class TrackedVoice:
    centroid: Floats  # the sum of its windows' embeddings
    windows: int = 1
    searches: int = 0


class VoiceTracker:
    def __init__(self, similarity: Similarity) -> None:
        self._similarity = similarity
        self._known: deque[TrackedVoice] = deque(maxlen=MAX_VOICES)  # the current one is last
        self._unsettled: deque[Floats] = deque()
        self._bands = BandTally()
        self.searches = 0  # for the current voice, since it was last named

    def changes_at(self, window: Recording) -> bool:
        """Take the latest speech, and say whether it is another voice than before."""
        self._bands.add(window)
        band = self._bands.band
        embedding = self._similarity.embed(window, band)
        if not self._known:
            self._known.append(TrackedVoice(embedding))
            return False
        centroids = np.stack([voice.centroid for voice in self._known])
        needed = np.interp([voice.windows for voice in self._known], WINDOW_COUNTS, SAME_VOICE)
        scores = self._similarity.between(centroids, embedding, window.speech_seconds, band)
        margins = scores - needed
        if margins[-1] >= 0:
            self._add(embedding)
            return False
        closest = self._known[int(margins.argmax())]
        self._switch(closest if margins.max() >= 0 else TrackedVoice(embedding))
        return True

    def _add(self, embedding: Floats) -> None:
        """Windows wait until none overlaps them, or any newcomer would sound familiar."""
        self._unsettled.append(embedding)
        if len(self._unsettled) > OVERLAPPING_WINDOWS:
            self._known[-1].centroid += self._unsettled.popleft()
            self._known[-1].windows += 1

    def _switch(self, voice: TrackedVoice) -> None:
        self._unsettled.clear()
        self._known[-1].searches, self.searches = self.searches, voice.searches
        if voice in self._known:
            self._known.remove(voice)
        self._known.append(voice)
