"""Gives each subsegment its voice, or its two voices, from the embeddings and the segmentation."""

from dataclasses import dataclass

import numpy as np

from app.diarization.embedding import WINDOW_SECONDS, Subsegments
from app.diarization.segmentation import Indices
from app.features.frames import Floats
from app.scoring.bands import Band
from app.scoring.similarity import Similarity

# These are in the units of `Similarity`, times seconds.
CHANGE_COST = 0.08
CHANGE_COST_BETWEEN_REGIONS = 0.02
VOTE_WEIGHT = 0.05
# These are in the units of `Similarity`.
OVERLAP_VOTE_WEIGHT = 1
NEIGHBOUR_BONUS = 0.3  # for the voices that speak just before and after an overlap
PRIOR_SECONDS = 0.3  # of a local speaker, at which their vote counts for half


@dataclass(frozen=True)
class Assignment:
    """`clean` are the subsegments in which one person speaks."""

    clean: Subsegments
    similarity: Similarity
    band: Band

    def relabel(self, labels: Indices) -> Indices:
        """Give the clean subsegments out afresh, now that each change of voice has a cost."""
        gains = self._similarities(self.clean, labels) * self.clean.seconds[:, None]
        gains += VOTE_WEIGHT * self._votes(self.clean, labels)
        costs = np.where(self.clean.opens_region, CHANGE_COST_BETWEEN_REGIONS, CHANGE_COST)
        return np.unique(_best_path(gains, costs), return_inverse=True)[1]

    def pairs(self, overlapped: Subsegments, labels: Indices) -> list[list[int]]:
        """The two likeliest voices in each. Where a channel has only one, the other is new."""
        scores = self._similarities(overlapped, labels)
        scores += OVERLAP_VOTE_WEIGHT * self._votes(overlapped, labels)
        after = np.searchsorted(self.clean.regions, overlapped.regions)
        for neighbours in (after - 1, after):
            voices = labels[neighbours.clip(0, len(labels) - 1)]
            scores[np.arange(len(scores)), voices] += NEIGHBOUR_BONUS
        pairs = []
        for row, channel in zip(scores, overlapped.channels.tolist(), strict=True):
            known = [voice for voice in np.argsort(-row).tolist() if row[voice] > -np.inf]
            pairs.append([*known, len(row) + channel][:2])
        return pairs

    def _similarities(self, subsegments: Subsegments, labels: Indices) -> Floats:
        """No voice is on two channels. Shape: (num_subsegments, num_voices)."""
        sums, _ = self.clean.totals(labels)
        scores = self.similarity.between(subsegments.embeddings, sums, WINDOW_SECONDS, self.band)
        homes = self.clean.channels[np.unique(labels, return_index=True)[1]]
        scores[subsegments.channels[:, None] != homes] = -np.inf
        return scores

    def _votes(self, subsegments: Subsegments, labels: Indices) -> Floats:
        """Each local speaker votes for the voices that it shares its time with."""
        shared = self.clean.local_seconds(labels).T
        shares = shared / (shared.sum(axis=1, keepdims=True) + PRIOR_SECONDS)
        return np.asarray(subsegments.activations @ shares, np.float32)


def _best_path(gains: Floats, change_costs: np.ndarray) -> Indices:
    """Viterbi's algorithm. Shapes: (steps, voices), (steps,) -> (steps,)."""
    best = np.zeros(gains.shape[1])
    leaders, stays = np.empty(len(gains), np.intp), np.empty(gains.shape, bool)
    for index, (gain, cost) in enumerate(zip(gains, change_costs, strict=True)):
        leaders[index] = best.argmax()
        changed = best[leaders[index]] - cost
        stays[index] = best >= changed
        best = np.maximum(best, changed) + gain
    path, voice = np.empty(len(gains), np.intp), best.argmax()
    for index in reversed(range(len(gains))):
        path[index] = voice
        voice = voice if stays[index, voice] else leaders[index]
    return path
