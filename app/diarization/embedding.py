"""Cuts speech into subsegments that should each hold one voice, and embeds a window of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import pairwise

import numpy as np
import scipy  # loads each part when it is first used
from numpy.typing import NDArray

from app.audio.vad import Mask
from app.diarization.activity import Channel
from app.diarization.progress import Resumable, in_steps
from app.diarization.segmentation import Indices, Segmentation
from app.features.frames import FRAMES_PER_SECOND, Floats
from app.scoring.bands import Band
from app.scoring.similarity import Similarity

WINDOW_FRAMES = 150
WINDOW_SECONDS = WINDOW_FRAMES / FRAMES_PER_SECOND
DENSE_STEP_FRAMES = 50  # where no network has said when the speaker changes
# Scraps of speech resemble each other more than they do their speaker, so they count for less.
WEIGHT_BY_LENGTH = (0.25, WINDOW_SECONDS), (0.01, 1)
CHANGE_THRESHOLD = 0.3
MIN_REGION_FRAMES = 15  # on each side of a change
SUBSEGMENTS_A_STEP = 8

type Sparse = scipy.sparse.csr_array  # an alias is lazy, so that a start does not load it


@dataclass(frozen=True)
class Subsegments:
    """In order of channel, then of time. A region has no pause or known change of speakers."""

    channels: Indices
    starts: Indices
    stops: Indices
    regions: Indices
    overlapped: Mask
    embeddings: Floats
    activations: Sparse  # of each chunk's local speakers, chunk after chunk

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Mask | Indices) -> Subsegments:
        return Subsegments(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def seconds(self) -> Floats:
        return ((self.stops - self.starts) / FRAMES_PER_SECOND).astype(np.float32)

    @property
    def opens_region(self) -> Mask:
        return np.asarray(np.diff(self.regions, prepend=-1) != 0)

    def totals(self, labels: Indices) -> tuple[Floats, Floats]:
        """The weighted sum of the embeddings, and the weighted seconds, under each label.

        The labels may cover only the first subsegments.
        """
        lengths = np.bincount(self.regions, self.seconds)[self.regions]
        weights = np.interp(lengths, *WEIGHT_BY_LENGTH).astype(np.float32)
        seconds = (self.seconds * weights)[: len(labels)]
        sums = np.zeros((labels.max() + 1, self.embeddings.shape[1]), np.float32)
        np.add.at(sums, labels, self.embeddings[: len(labels)] * seconds[:, None])
        return sums, np.bincount(labels, seconds).astype(np.float32)

    def local_seconds(self, labels: Indices) -> Floats:
        """The time that each label shares with each local speaker. Shape: (labels, speakers)."""
        rows = np.arange(len(labels))
        members = scipy.sparse.csr_array((self.seconds[rows], (labels, rows)))
        return np.asarray((members @ self.activations[rows]).toarray(), np.float32)


def embed_subsegments(
    channels: Sequence[Channel],
    segmentation: Segmentation,
    joins: Sequence[int],
    similarity: Similarity,
    band: Band,
) -> Resumable[Subsegments]:
    step = WINDOW_FRAMES if segmentation.chunks else DENSE_STEP_FRAMES
    regions = [
        (channel, *region)
        for channel, counts in enumerate(segmentation.counts)
        for region in speech_regions(counts, segmentation.changes[channel], joins)
    ]
    plan = [
        (channel, *subsegment, number, *window)
        for number, (channel, start, stop) in enumerate(regions)
        for subsegment, window in _subsegments_of(start, stop, step)
    ]

    def embed(entry: tuple[int, ...]) -> Floats:
        channel, *_, first, last = entry
        return similarity.embed(channels[channel].excerpt(first, last), band)

    embeddings = yield from in_steps("listening", embed, plan, SUBSEGMENTS_A_STEP)
    indices, starts, stops, numbers, *_ = np.array(plan).T
    overlapped = segmentation.counts[indices, starts] > 1
    activations = scipy.sparse.hstack(
        [chunk.mean_activations(indices, starts, stops) for chunk in segmentation.chunks]
        or [scipy.sparse.csc_array((len(plan), 0))]
    ).tocsr()
    return Subsegments(
        indices, starts, stops, numbers, overlapped, np.stack(embeddings), activations
    )


def speech_regions(
    counts: NDArray[np.int8], changes: Floats, joins: Sequence[int]
) -> Iterator[tuple[int, int]]:
    """Speech with a steady number of speakers, cut at each change, and where the audio was cut."""
    edges = sorted({*np.flatnonzero(np.diff(counts, prepend=0, append=0)).tolist(), *joins})
    for start, stop in pairwise(edge for edge in edges if edge <= len(counts)):
        if counts[start]:
            for change in start + np.flatnonzero(changes[start:stop] > CHANGE_THRESHOLD):
                if min(change - start, stop - change) >= MIN_REGION_FRAMES:
                    yield start, (start := int(change))
            yield start, stop


def _subsegments_of(start: int, stop: int, step: int) -> list[tuple[tuple[int, int], ...]]:
    """A region's subsegments, each with its window. One that fits a window is not cut."""
    count = 1 if stop - start <= WINDOW_FRAMES else round((stop - start) / step)
    edges = np.linspace(start, stop, count + 1).astype(int).tolist()
    reach = (WINDOW_FRAMES - step) // 2
    return [
        ((first, last), (max(first - reach, start), min(last + reach, stop)))
        for first, last in pairwise(edges)
    ]
