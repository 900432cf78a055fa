"""What every transcript format provides."""

from typing import Protocol

from app.errors import AppError, Problem
from app.formats.transcripts.attribution import Attribution

MAX_SEGMENTS = 100_000


class Transcript(Protocol):
    """Reads and checks its text when it is made, so that a fault is told before the long work."""

    media_type: str

    def named(self, speakers: Attribution, *, split: bool) -> str:
        """The file with names. With `split`, a segment is cut where the speaker changes."""


def require_room(num_segments: int) -> None:
    if num_segments > MAX_SEGMENTS:
        raise refusal(f"it has more than {MAX_SEGMENTS} segments. Send it in parts.")


def refusal(fault: str) -> AppError:
    return AppError(Problem.INVALID_TRANSCRIPT, f"transcript: {fault}", field="transcript")
