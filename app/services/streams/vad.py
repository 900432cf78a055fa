"""Runs the speech detector on live audio, one block at a time."""

from dataclasses import dataclass

import numpy as np

from app.audio.recording import Recording
from app.audio.vad import CONTEXT_FRAMES, Mask
from app.features.frames import FRAME_LENGTH, FRAME_STEP, Floats

BLOCK_FRAMES = 25
# What a block waits to hear of the next.
LOOKAHEAD_SAMPLES = 15 * FRAME_STEP + FRAME_LENGTH - FRAME_STEP


@dataclass(frozen=True)
class Block:
    start: int  # in frames
    samples: Floats  # FRAME_STEP for each frame
    speech: Mask

    @property
    def stop(self) -> int:
        return self.start + len(self.speech)

    @property
    def speech_frames(self) -> int:
        """The number of frames that hold speech."""
        return int(np.count_nonzero(self.speech))


class StreamingVad:
    """Blocks lie on a fixed grid and see a fixed context, however the audio was cut."""

    def __init__(self, block_frames: int = BLOCK_FRAMES) -> None:
        self._block_frames = block_frames
        self._samples: Floats = np.empty(0, np.float32)
        self._past_frames = 0  # of context, at the start of the samples
        self._position = 0

    @property
    def has_block(self) -> bool:
        return len(self._samples) >= self._needed_samples

    @property
    def _needed_samples(self) -> int:
        return (self._past_frames + self._block_frames) * FRAME_STEP + LOOKAHEAD_SAMPLES

    def extend(self, samples: Floats) -> None:
        self._samples = np.concatenate([self._samples, samples])

    def next_block(self) -> Block:
        """Without `has_block`, this drains the end of the stream, and is empty after that."""
        past = self._past_frames
        heard = Recording(self._samples[: self._needed_samples])
        speech = heard.speech[past : past + self._block_frames]
        stop = past + len(speech)
        block = Block(
            self._position, heard.samples[past * FRAME_STEP : stop * FRAME_STEP].copy(), speech
        )
        self._position = block.stop
        self._past_frames = min(stop, CONTEXT_FRAMES)
        self._samples = self._samples[(stop - self._past_frames) * FRAME_STEP :]
        return block
