"""Follows the voices of a stream by their embeddings, without naming them: online clustering."""

from collections import Counter, deque
from dataclasses import dataclass, field

import numpy as np

from app.features.frames import Floats
from app.scoring.bands import BandTally
from app.scoring.similarity import Similarity
from app.services.streams.buffer import SpeechBuffer, Window

MAX_VOICES = 32
FIRST_WINDOW_FRAMES, WINDOW_FRAMES = 90, 150
KEPT_AT_CHANGE_FRAMES = 75
OVERLAPPING_WINDOWS = 2
# The better a voice is known, the more its own windows resemble it. In the units of `Similarity`.
WINDOW_COUNTS = (1, 4, 10)
SAME_VOICE = (0.05, 0.14, 0.2)


@dataclass(eq=False)
class TrackedVoice:
    centroid: Floats  # the sum of its windows' embeddings
    windows: int = 1
    looks: Counter[object] = field(default_factory=Counter)  # by each test, since it last passed


class VoiceTracker:
    def __init__(self, similarity: Similarity) -> None:
        self._similarity = similarity
        self._known: deque[TrackedVoice] = deque(maxlen=MAX_VOICES)  # the current one is last
        self._unsettled: deque[Floats] = deque()
        self._bands = BandTally()
        self._first_looks: Counter[object] = Counter()
        self.speech = SpeechBuffer()  # of the current voice, across its pauses
        self._phrase_start = self._tracked_until = 0  # in the frames of that speech

    @property
    def looks(self) -> Counter[object]:
        """Those at the current voice. A stranger who returns gets no fresh allowance."""
        return self._known[-1].looks if self._known else self._first_looks

    @property
    def phrase_frames(self) -> int:
        """Of speech, since the last pause or change of voice."""
        return self.speech.frames - self._phrase_start

    def is_due(self, step_frames: int) -> bool:
        fresh = self.speech.frames - self._tracked_until
        return self.phrase_frames >= FIRST_WINDOW_FRAMES and fresh >= step_frames

    def pause(self) -> None:
        self._phrase_start = self.speech.frames

    def track(self) -> bool:
        """Embed the latest speech, and say whether it is another voice than before."""
        latest = self.speech.latest(min(self.phrase_frames, WINDOW_FRAMES))
        recording = latest.recording()
        self._bands.add(recording)
        band = self._bands.band
        window = Window(
            latest.start, self._similarity.embed(recording, band), band, recording.snr_db
        )
        self.speech.windows.append(window)
        if changed := self._changes_at(window, recording.speech_seconds):
            after_pause = self._tracked_until <= self._phrase_start
            self.speech = self.speech.latest(
                latest.frames if after_pause else KEPT_AT_CHANGE_FRAMES
            )
            self._phrase_start = 0
        self._tracked_until = self.speech.frames
        return changed

    def _changes_at(self, window: Window, seconds: float) -> bool:
        embedding = window.embedding
        if not self._known:
            self._known.append(TrackedVoice(embedding, looks=self._first_looks))
            return False
        centroids = np.stack([voice.centroid for voice in self._known])
        needed = np.interp([voice.windows for voice in self._known], WINDOW_COUNTS, SAME_VOICE)
        scores = self._similarity.between(centroids, embedding, seconds, window.band)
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
            self._known[-1].centroid = self._known[-1].centroid + self._unsettled.popleft()
            self._known[-1].windows += 1

    def _switch(self, voice: TrackedVoice) -> None:
        self._unsettled.clear()
        if voice in self._known:
            self._known.remove(voice)
        self._known.append(voice)
