"""The latest speech of one voice."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from app.audio.recording import Recording
from app.engines.base import Engine
from app.engines.neural.engine import NeuralEngine
from app.features.frames import FRAMES_PER_SECOND, Floats
from app.features.vectors import unit
from app.scoring.bands import Band
from app.scoring.query import Query
from app.services.streams.vad import Block

MAX_BLOCKS = 40


class Window(NamedTuple):
    """What following the voices has found out about some blocks."""

    start: int  # that of the first block
    embedding: Floats
    band: Band
    snr_db: float


class SpeechBuffer:
    """Blocks that hold speech. The pauses between them are left out."""

    def __init__(self, blocks: Iterable[Block] = (), windows: Iterable[Window] = ()) -> None:
        self._blocks = deque(blocks, MAX_BLOCKS)
        self.windows = deque(windows, MAX_BLOCKS)
        self.frames = sum(block.speech_frames for block in self._blocks)  # also those forgotten

    @property
    def start(self) -> int:
        return self._blocks[0].start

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
        return SpeechBuffer(reversed(kept), (w for w in self.windows if w.start >= kept[-1].start))

    def recording(self) -> Recording:
        return Recording.joined([(block.samples, block.speech) for block in self._blocks])

    def query(self, engine: Engine) -> Query:
        """From the windows' embeddings where they serve, so that no speech is embedded again."""
        if not self.windows or not isinstance(engine, NeuralEngine):
            return Query.of(engine, self.recording())
        last = self.windows[-1]

        def prepare(band: Band) -> Floats:
            if band is not last.band:
                return Query.of(engine, self.recording()).in_band(band)
            return unit(np.sum([w.embedding for w in self.windows if w.band is band], axis=0))

        return Query(self.frames / FRAMES_PER_SECOND, last.band, prepare, last.snr_db)
