"""What every engine provides."""

from collections.abc import Sequence
from typing import Protocol

from app.audio.recording import Recording
from app.features.frames import Floats


class Engine(Protocol):
    """Turns speech into plain arrays and compares them. Threads may share one engine."""

    @property
    def name(self) -> str: ...

    @property
    def fingerprint(self) -> str:
        """Changes with the code version, settings and source weights that shape a voiceprint."""

    def voiceprint(self, recordings: Sequence[Recording]) -> Floats:
        """Describe one speaker as a flat vector, of the same size for every speaker."""

    def query(self, recording: Recording) -> Floats:
        """Prepare a recording for scoring: an embedding, or feature frames."""

    def score(self, query: Floats, voiceprints: Floats) -> Floats:
        """Higher is closer. Shapes: query, (num_speakers, size) -> (num_speakers,)."""
