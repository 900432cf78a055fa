"""Speaker segmentation: how many people speak in each frame, and where the speaker changes.

The network takes a chunk at a time, and tells up to three local speakers apart within it. It
cannot say which of them return in another chunk. That is left to the embeddings.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched, chain

import numpy as np
import scipy
from numpy.typing import NDArray

from app.audio.vad import Mask
from app.diarization.activity import Activity, Channel
from app.diarization.masks import bridged, runs, without_blips
from app.diarization.progress import Resumable, in_steps
from app.features.frames import Floats
from app.models.segmenter import POWERSET, Segmenter

Indices = NDArray[np.intp]
type ChunkSpan = tuple[int, int, int]  # a channel, and the frames from a start up to a stop

CHUNK_FRAMES = 1000
HOP_FRAMES = 800
BATCH_CHUNKS = 2  # a fifth faster than one; more would gain little, and cost 25 MB each
BATCHES_A_STEP = 2
DETECTOR_WEIGHT = 0.65  # of our own voice activity detector, beside the network's probability
SPEECH_THRESHOLD = 0.5
OVERLAP_THRESHOLD = 0.5
PAUSE_FRAMES = 24  # a shorter gap is part of the speech
MAX_PAUSE_FRAMES = 40  # within a turn
OVERLAP_PAUSE_FRAMES = 20
CHANGE_PAUSE_FRAMES = 10
BLIP_FRAMES = 6
SPEAKER_COUNTS = POWERSET.sum(axis=1)[:, None] == np.arange(3)


@dataclass(frozen=True)
class Chunk:
    channel: int
    start: int
    activations: Floats  # (num_frames, local speakers), fading toward the chunk's edges

    def mean_activations(
        self, channels: Indices, starts: Indices, stops: Indices
    ) -> scipy.sparse.csc_array:
        """In each of these spans. Shape: (num_spans, local speakers)."""
        totals = np.cumulative_sum(self.activations, axis=0, include_initial=True)
        first, last = (np.clip(at - self.start, 0, len(totals) - 1) for at in (starts, stops))
        weights = (channels == self.channel) / (stops - starts)
        return scipy.sparse.csc_array((totals[last] - totals[first]) * weights[:, None])


@dataclass(frozen=True)
class Segmentation:
    counts: NDArray[np.int8]  # of people who speak: (num_channels, num_frames)
    changes: Floats  # the probability that another speaker takes over at each frame
    chunks: list[Chunk]


def segment(
    channels: Sequence[Channel], activity: Activity, segmenter: Segmenter | None
) -> Resumable[Segmentation]:
    """Without a network, all speech is taken for one person's at a time."""
    counts = np.stack([bridged(one, MAX_PAUSE_FRAMES) for one in activity.speech]).astype(np.int8)
    found = Segmentation(counts, np.zeros(counts.shape, np.float32), [])
    if segmenter is None:
        return found

    def listen(batch: Sequence[ChunkSpan]) -> Floats:
        chunks = [channels[index].excerpt(start, stop).samples for index, start, stop in batch]
        return segmenter.probabilities(np.stack(chunks))

    spans = _chunk_spans(activity.speech)
    batches = list(batched(spans, BATCH_CHUNKS, strict=False))
    outputs = yield from in_steps("segmenting", listen, batches, BATCHES_A_STEP)
    all_chances = np.zeros((*counts.shape, 3), np.float32)  # of no, one and two speakers
    for (index, start, stop), classes in zip(spans, chain(*outputs), strict=True):
        taper = np.sin(np.linspace(0, np.pi, stop - start + 2, dtype=np.float32)[1:-1, None])
        all_chances[index, start:stop] += taper * (classes @ SPEAKER_COUNTS)
        found.changes[index, start:stop] += taper[:, 0] * _changes(classes)
        found.chunks.append(Chunk(index, start, taper * (classes @ POWERSET)))
    for index, (chances, speech) in enumerate(zip(all_chances, activity.speech, strict=True)):
        weights = chances.sum(axis=1).clip(1e-9)
        found.changes[index] /= weights
        for start, stop in runs(~speech):  # the network often misses a short answer
            if stop - start >= CHANGE_PAUSE_FRAMES:
                found.changes[index, (start + stop) // 2] = 1
        counted = _counts(chances / weights[:, None], speech) * ~activity.crosstalk[index]
        if counted.any():  # or else the detector alone heard something, such as a faint word
            counts[index] = counted
    return found


def _chunk_spans(speech: Mask) -> list[ChunkSpan]:
    """All of one length, and only those that hold speech."""
    length = min(CHUNK_FRAMES, speech.shape[1])
    last = speech.shape[1] - length
    starts = np.linspace(0, last, 1 + math.ceil(last / HOP_FRAMES)).astype(int).tolist()
    spans = [(index, start, start + length) for index in range(len(speech)) for start in starts]
    return [(index, start, stop) for index, start, stop in spans if speech[index, start:stop].any()]


def _changes(classes: Floats) -> Mask:
    """Where one speaker alone follows another, with or without a pause."""
    likeliest = classes.argmax(axis=1)
    spoken = np.flatnonzero(likeliest)
    alone = POWERSET.sum(axis=1)[likeliest[spoken]] == 1
    changes = np.zeros(len(classes), bool)
    changes[spoken[1:]] = (np.diff(likeliest[spoken]) != 0) & alone[1:] & alone[:-1]
    return changes


def _counts(chances: Floats, speech: Mask) -> NDArray[np.int8]:
    evidence = chances[:, 1:].sum(axis=1) + DETECTOR_WEIGHT * (speech - 0.5)
    spoken = without_blips(bridged(evidence > SPEECH_THRESHOLD, PAUSE_FRAMES), BLIP_FRAMES)
    overlapped = bridged(chances[:, 2] > OVERLAP_THRESHOLD, OVERLAP_PAUSE_FRAMES)
    return spoken.astype(np.int8) + (without_blips(overlapped, BLIP_FRAMES) & spoken)
