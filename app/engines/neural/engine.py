"""An engine that describes a voice by a network's embeddings, and compares by cosine."""

from collections.abc import Sequence

import numpy as np

from app.audio.recording import Recording
from app.audio.vad import dilate
from app.cores import parallel_map
from app.engines.pieces import evenly_spaced, speech_pieces
from app.features.frames import Floats
from app.features.vectors import unit
from app.models.embedder import Embedder

VERSION = 2  # raise it whenever the same audio would give another voiceprint
MARGIN_FRAMES = 50
PIECE_SECONDS = 2.0
MAX_PIECES = 45  # of one recording: more would cost time and change little


class NeuralEngine:
    """Queries and voiceprints are unit vectors. Threads may share one engine."""

    def __init__(self, embedder: Embedder) -> None:
        self.embedder = embedder
        self.name = embedder.name
        self.fingerprint = f"{VERSION} {embedder.fingerprint}"

    def voiceprint(self, recordings: Sequence[Recording]) -> Floats:
        pieces = [piece for recording in recordings for piece in enrollment_pieces(recording)]
        weighted = parallel_map(lambda piece: piece.speech_seconds * self.query(piece), pieces)
        return unit(np.sum(weighted, axis=0))

    def query(self, recording: Recording) -> Floats:
        """Long pauses are dropped. Short ones stay, as they did when the networks were trained."""
        frames = self.embedder.frames(recording)
        if recording.speech.any():
            frames = frames[dilate(recording.speech, MARGIN_FRAMES)]
        return self.embedder.embed(frames)

    def score(self, query: Floats, voiceprints: Floats) -> Floats:
        # Unlike a matrix product's, these sums do not depend on the order of the rows.
        scores: Floats = np.vecdot(voiceprints, query)
        return scores


def enrollment_pieces(recording: Recording, most: int = MAX_PIECES) -> list[Recording]:
    return evenly_spaced(speech_pieces(recording, PIECE_SECONDS), most)
