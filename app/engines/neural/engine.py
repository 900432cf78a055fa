"""An engine that describes a voice by a network's embedding, and compares by cosine."""

from collections.abc import Sequence

import numpy as np

from app.audio.recording import Recording
from app.audio.vad import dilate
from app.features.frames import Floats
from app.features.vectors import unit
from app.models.embedder import Embedder

MARGIN_FRAMES = 50
NARROW_WEIGHT = 0.3


class NeuralEngine:
    """Queries and voiceprints are unit vectors. Threads may share one engine."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.name = embedder.name
        self.fingerprint = embedder.fingerprint

    def voiceprint(self, recordings: Sequence[Recording]) -> Floats:
        return self.embedder.embed(*map(self._spoken_frames, recordings))

    def full_band(self, wide: Floats, narrow: Floats) -> Floats:
        # Noise drowns the faint ends of the spectrum first, so lean on the middle a little more.
        return unit(wide + NARROW_WEIGHT * narrow)

    def query(self, recording: Recording) -> Floats:
        return self.embed(self._spoken_frames(recording))

    def score(self, query: Floats, voiceprints: Floats) -> Floats:
        # Unlike a matrix product's, these sums do not depend on the order of the rows.
        scores: Floats = np.vecdot(voiceprints, query)
        return scores

    def frames(self, recording: Recording) -> Floats:
        """The filter banks that `embed` takes: `recording.filterbank` for the built-in engines."""
        return self.embedder.frames(recording)

    def embed(self, frames: Floats) -> Floats:
        """Embed all the given frames. Shapes: (num_frames, bands) -> (size,)."""
        return self.embedder.embed(frames)

    def _spoken_frames(self, recording: Recording) -> Floats:
        """Drop long pauses. Short ones stay, as they did when the networks were trained."""
        frames = self.frames(recording)
        return frames[dilate(recording.speech, MARGIN_FRAMES)] if recording.speech.any() else frames
