"""Cuts speech into subsegments of about half a second, and embeds a window around each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from app.audio.vad import Mask, dilate
from app.diarization.activity import Activity, Channel
from app.diarization.progress import Resumable, progress
from app.features.frames import FRAMES_PER_SECOND, Floats
from app.scoring.similarity import Similarity

Indices = NDArray[np.intp]

SUBSEGMENT_FRAMES = 50
WINDOW_FRAMES = 150
PAUSE_FRAMES = 30  # ends a region
MARGIN_FRAMES = 25  # around a region, as far as the middle of the pause
SUBSEGMENTS_A_STEP = 16


@dataclass(frozen=True)
class Subsegments:
    """In order of channel, then of time. Those of a region touch, and no window leaves it."""

    channels: Indices
    starts: Indices
    stops: Indices
    seconds: Floats  # of speech
    embeddings: Floats

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def after_pause(self) -> Mask:
        apart = (self.starts[1:] != self.stops[:-1]) | (self.channels[1:] != self.channels[:-1])
        return np.concatenate([[True], apart])

    def totals(self, labels: Indices) -> tuple[Floats, Floats]:
        """The weighted sum of the embeddings, and the seconds of speech, under each label.

        The labels may cover only the first subsegments.
        """
        seconds = self.seconds[: len(labels)]
        sums = np.zeros((labels.max() + 1, self.embeddings.shape[1]), np.float32)
        np.add.at(sums, labels, self.embeddings[: len(labels)] * seconds[:, None])
        return sums, np.bincount(labels, seconds).astype(np.float32)


def embed_subsegments(
    channels: Sequence[Channel], activity: Activity, joins: Sequence[int], similarity: Similarity
) -> Resumable[Subsegments]:
    plan = [
        (channel, *subsegment, *window)
        for channel, mask in enumerate(activity.speech)
        for region in speech_regions(mask, joins)
        for subsegment, window in _subsegments_of(*region)
    ]
    embeddings, frames = [], []
    for index, (channel, start, stop, first, last) in enumerate(plan):
        embeddings.append(similarity.embed(channels[channel].excerpt(first, last), activity.band))
        frames.append(max(1, np.count_nonzero(activity.speech[channel, start:stop])))
        if index % SUBSEGMENTS_A_STEP == 0:
            yield progress("listening", index / len(plan))
    indices, starts, stops, *_ = np.array(plan).T
    seconds = np.array(frames, np.float32) / np.float32(FRAMES_PER_SECOND)
    return Subsegments(indices, starts, stops, seconds, np.stack(embeddings))


def runs(mask: Mask) -> list[tuple[int, int]]:
    """The start and the stop of each run of marked frames."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def speech_regions(speech: Mask, joins: Sequence[int]) -> list[tuple[int, int]]:
    """Speech with its margins. A region also ends at each of `joins`, where the audio was cut."""
    cores = runs(dilate(speech, PAUSE_FRAMES // 2))
    middles = [(stop + start) // 2 for (_, stop), (start, _) in pairwise(cores)]
    unbroken = ~np.isin(np.arange(len(speech)), [*joins, *middles])
    padded = runs(dilate(speech, MARGIN_FRAMES) & unbroken)
    return [(start, stop) for start, stop in padded if speech[start:stop].any()]


def _subsegments_of(start: int, stop: int) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """A region's subsegments, each with its window. One that fits a window is not cut."""
    count = 1 if stop - start <= WINDOW_FRAMES else round((stop - start) / SUBSEGMENT_FRAMES)
    edges = np.linspace(start, stop, count + 1).astype(int).tolist()
    reach = (WINDOW_FRAMES - SUBSEGMENT_FRAMES) // 2
    return [
        ((first, last), (max(first - reach, start), min(last + reach, stop)))
        for first, last in pairwise(edges)
    ]
