"""The latest speech of one voice."""

from collections import deque
from collections.abc import Iterable

from app.audio.recording import Recording
from app.services.streams.vad import Block

MAX_BLOCKS = 40


class SpeechBuffer:
    """Blocks that hold speech. The pauses between them are left out."""

    def __init__(self, blocks: Iterable[Block] = ()) -> None:
        self._blocks = deque(blocks, MAX_BLOCKS)
        self.frames = sum(
            block.speech_frames for block in self._blocks
        )  # also those since forgotten

    def add(self, block: Block) -> None:
        self._blocks.append(block)
        self.frames += block.speech_frames

    def latest(self, frames: int) -> SpeechBuffer:
        """The fewest blocks that hold this much speech."""
        kept: list[Block] = []
        for block in reversed(self._blocks):
            if frames > 0:
                kept.append(block)
                frames -= block.speech_frames
        return SpeechBuffer(reversed(kept))

    def recording(self) -> Recording:
        return Recording.joined([(block.samples, block.speech) for block in self._blocks])
