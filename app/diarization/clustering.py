"""Finds the voices among the subsegments, and gives each subsegment to one of them.

They are clustered a few minutes at a time, into groups that are small enough to be pure. Groups
then merge while they sound like one person. Thresholds are in the units of `Similarity`, and were
chosen on conversations of other speakers than those that the manual reports on.
"""

import math
from dataclasses import dataclass

import numpy as np
import scipy  # loads each part when it is first used

from app.diarization.embedding import WINDOW_SECONDS, Subsegments
from app.diarization.progress import Resumable, progress
from app.diarization.segmentation import Indices
from app.features.frames import Floats
from app.models.segmenter import LOCAL_SPEAKERS
from app.scoring.bands import Band
from app.scoring.similarity import Similarity

MAX_VOICES = 64
MAX_GROUPS = 4 * MAX_VOICES
PIECE_SUBSEGMENTS = 400
VOICE_SECONDS = 8.0

SAME_GROUP = 0.4
# The less that was heard of a group, the less it resembles even its own speaker.
GROUP_SECONDS = (0.6, 1.2, 3.0, 10.0, 30.0)
SAME_VOICE = (-0.5, 0.1, 0.3, 0.46, 0.5)
TOLD_APART_CAUTION = 0.2  # asked on top, of groups that the segmentation keeps telling apart
PRIOR_CHUNKS = 2  # since someone who moves is told from themselves once or twice
EARLY_CAUTION = 0.15  # asked on top, while a group's own voice may be still to come


@dataclass(frozen=True)
class AgglomerativeClustering:
    subsegments: Subsegments
    similarity: Similarity
    band: Band

    def cluster(self, count: int | None) -> Resumable[Indices]:
        """Each subsegment's voice, numbered from 0. No voice is on two channels."""
        fewest = count or 1
        labels = np.empty(0, np.intp)
        for piece in self._pieces():
            groups = labels.max(initial=-1) + 1 + self._groups(piece, fewest)
            labels = np.concatenate([labels, groups])
            labels = self._merged(labels, 2 * fewest, MAX_GROUPS, caution=EARLY_CAUTION)
            yield progress("grouping", 0.1 * len(labels) / len(self.subsegments))
        return self.merge(labels, count)

    def merge(self, labels: Indices, count: int | None) -> Indices:
        """Join the voices that sound like one person."""
        return self._merged(labels, count or 1, count or MAX_VOICES)

    def _pieces(self) -> list[Indices]:
        channels = self.subsegments.channels
        members = [np.flatnonzero(channels == channel) for channel in np.unique(channels)]
        return [
            piece
            for own in members
            for piece in np.array_split(own, math.ceil(len(own) / PIECE_SUBSEGMENTS))
        ]

    def _groups(self, piece: Indices, fewest: int) -> Indices:
        if len(piece) <= fewest:
            return np.arange(len(piece))
        embeddings = self.subsegments.embeddings[piece]
        alike = self.similarity.between(embeddings, embeddings, WINDOW_SECONDS, self.band)
        hierarchy = scipy.cluster.hierarchy
        tree = hierarchy.linkage((1 - alike[np.triu_indices(len(piece), 1)]).clip(0), "average")
        count = max(1 + int(np.count_nonzero(tree[:, 2] > 1 - SAME_GROUP)), fewest)
        return _renumbered(hierarchy.fcluster(tree, count, "maxclust"))

    def _merged(self, labels: Indices, fewest: int, most: int, *, caution: float = 0) -> Indices:
        """Join the most alike pair, again and again. `labels` may cover only the start."""
        sums, seconds = self.subsegments.totals(labels)
        local = self.subsegments.local_seconds(labels).reshape(len(sums), -1, LOCAL_SPEAKERS)
        channels = self._channels(labels)
        groups = np.arange(len(sums))
        owners = groups.copy()

        def margins(group: int) -> Floats:
            shorter = np.minimum(seconds, seconds[group])
            needed = caution + np.interp(np.log(shorter), np.log(GROUP_SECONDS), SAME_VOICE)
            needed += TOLD_APART_CAUTION * _told_apart(local, group)
            if caution:
                needed = np.maximum(needed, SAME_GROUP)
            alike = self.similarity.between(sums, sums[group], VOICE_SECONDS, self.band)
            free = (owners == groups) & (groups != group) & (channels == channels[group])
            return np.asarray(np.where(free, alike - needed, -np.inf), np.float32)

        table = np.stack([margins(group) for group in range(len(sums))])
        for remaining in range(len(sums), fewest, -1):
            kept, gone = divmod(int(table.argmax()), len(table))
            if table[kept, gone] == -np.inf or (table[kept, gone] < 0 and remaining <= most):
                break
            sums[kept] += sums[gone]
            local[kept] += local[gone]
            seconds[kept] += seconds[gone]
            owners[owners == gone] = kept
            table[gone] = table[:, gone] = -np.inf
            table[kept] = table[:, kept] = margins(kept)
        return _renumbered(owners[labels])

    def _channels(self, labels: Indices) -> Indices:
        """The channel of each label."""
        return self.subsegments.channels[np.unique(labels, return_index=True)[1]]


def _told_apart(local: Floats, group: int) -> Floats:
    """From 0 to 1: how steadily the chunks that hold two groups take them for two speakers.

    Shapes: (groups, chunks, local speakers) -> (groups,).
    """
    met = local[:, local[group].any(axis=1)]
    shares = met / met.sum(axis=2, keepdims=True).clip(1)
    together = np.einsum("gcl,cl->g", shares, shares[group])
    both = shares.sum(axis=2) @ shares[group].sum(axis=1)
    return np.asarray((both - 2 * together) / (both + PRIOR_CHUNKS)).clip(0)


def _renumbered(labels: np.ndarray) -> Indices:
    return np.unique(labels, return_inverse=True)[1]
