"""What a network keeps of a sample: an embedding of every two seconds or so, in both bands."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from app.audio.recording import Recording
from app.cores import parallel_map
from app.engines.neural.engine import MAX_PIECES, NeuralEngine, enrollment_pieces
from app.engines.pieces import evenly_spaced
from app.features.frames import Floats
from app.features.vectors import unit
from app.scoring.bands import Band, in_band
from app.scoring.query import Query


@dataclass(frozen=True, eq=False)
class Embeddings:
    vectors: Floats  # (Band, num_pieces, size)
    seconds: Floats  # of speech in each piece
    narrowband: bool

    @classmethod
    def of(cls, engine: NeuralEngine, recording: Recording, most: int = MAX_PIECES) -> Embeddings:
        """The recording must hold speech. A narrow one has the same embeddings in both bands."""
        pieces = enrollment_pieces(recording, most)
        bands = [Band.NARROW] if recording.narrowband else [Band.NARROW, Band.WIDE]
        vectors = parallel_map(
            lambda pair: engine.query(in_band(*pair)), ((p, band) for band in bands for p in pieces)
        )
        narrow, wide = vectors[: len(pieces)], vectors[-len(pieces) :]
        seconds = np.array([piece.speech_seconds for piece in pieces], np.float32)
        return cls(np.array([wide, narrow]), seconds, recording.narrowband)

    @classmethod
    def joined(cls, parts: Collection[Embeddings]) -> Embeddings:
        return cls(
            np.concatenate([part.vectors for part in parts], axis=1),
            np.concatenate([part.seconds for part in parts]),
            Band.shared_by(parts) is Band.NARROW,
        )

    def __len__(self) -> int:
        return len(self.seconds)

    @property
    def speech_seconds(self) -> float:
        return float(self.seconds.sum())

    def mean(self, band: Band) -> Floats:
        """A unit vector, in which each piece counts by its length."""
        return unit(self.seconds @ self.vectors[band])

    def averaged(self) -> Embeddings:
        """As one piece, which makes the same voiceprint."""
        means = np.array([[self.mean(band)] for band in Band])
        return Embeddings(means, self.seconds.sum(keepdims=True), self.narrowband)

    def take(self, pieces: Sequence[int]) -> Embeddings:
        return Embeddings(self.vectors[:, pieces], self.seconds[pieces], self.narrowband)

    def at_most(self, count: int) -> Embeddings:
        return self.take(evenly_spaced(range(len(self)), count))

    def query(self) -> Query:
        return Query(self.speech_seconds, Band.shared_by([self]), self.mean)
