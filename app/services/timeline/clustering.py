"""Finds the voices among the cells, and gives each cell to one of them.

Cells are clustered a few minutes at a time, into groups that are small enough to be pure. Groups
then merge while they sound like one person. Thresholds are in the units of `Likeness`.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy

from app.engines.voiceprints import Band
from app.features.frames import FRAMES_PER_SECOND, Floats
from app.services.likeness import Likeness
from app.services.timeline.cells import WINDOW_FRAMES, Cells, Indices
from app.services.timeline.steps import Steps, progress

MAX_VOICES = 64
PIECE_CELLS = 400
MAX_GROUPS = 2 * MAX_VOICES
WINDOW_SECONDS = WINDOW_FRAMES / FRAMES_PER_SECOND
VOICE_SECONDS = 8.0

SAME_GROUP = 2.5
# The less that was heard of a group, the less it resembles even its own speaker.
HEARD_SECONDS = (1.0, 3.0, 10.0, 30.0)
SAME_VOICE = (0.5, 2.2, 3.3, 3.8)
MIN_VOICE_SECONDS = 0.8
CHANGE_COST = 1.0  # in deviations times seconds
CHANGE_COST_AT_PAUSE = 0.3
ROUNDS = 2


@dataclass(frozen=True)
class Clusterer:
    cells: Cells
    likeness: Likeness
    band: Band

    def voices(self, count: int | None) -> Steps[Indices]:
        """Each cell's voice, numbered from 0. No voice is on two channels."""
        cells = self.cells
        labels = np.empty(0, np.intp)
        for piece in self._pieces():
            labels = np.append(labels, labels.max(initial=-1) + 1 + self._groups(piece))
            labels = self._merged(labels, fewest=4 * (count or 0), most=MAX_GROUPS, strict=True)
            yield progress("grouping", 0.1 * len(labels) / len(cells))
        for _ in range(ROUNDS):
            labels = self._merged(labels, fewest=count or 1, most=count or MAX_VOICES)
            smoothed = self._smoothed(labels)
            if smoothed.max() + 1 >= (count or 1):
                labels = smoothed
            yield progress("grouping", 0.1)
        return labels

    def _pieces(self) -> list[Indices]:
        channels = self.cells.channels
        members = [np.flatnonzero(channels == channel) for channel in np.unique(channels)]
        return [
            piece for own in members for piece in np.array_split(own, -(-len(own) // PIECE_CELLS))
        ]

    def _groups(self, piece: Indices) -> Indices:
        if len(piece) == 1:
            return np.zeros(1, np.intp)
        embeddings = self.cells.embeddings[piece]
        alike = self.likeness.between(embeddings, embeddings, WINDOW_SECONDS, self.band)
        top = alike.max()
        tree = hierarchy.linkage(top - alike[np.triu_indices(len(piece), 1)], "average")
        return _renumbered(hierarchy.fcluster(tree, top - SAME_GROUP, "distance"))

    def _merged(self, labels: Indices, *, fewest: int, most: int, strict: bool = False) -> Indices:
        """Join the most alike pair, again and again. `labels` may cover only the first cells."""
        sums, seconds = self.cells.totals(labels)
        channels = np.zeros(len(sums), np.intp)
        channels[labels] = self.cells.channels[: len(labels)]
        owners = np.arange(len(sums))

        def margins(group: int) -> Floats:
            heard = np.minimum(seconds, seconds[group])
            needed = np.interp(np.log(heard), np.log(HEARD_SECONDS), SAME_VOICE)
            alike = self.likeness.between(sums, sums[group], VOICE_SECONDS, self.band)
            margin = alike - (SAME_VOICE[-1] if strict else needed)
            if not strict:
                margin = np.where(
                    heard < MIN_VOICE_SECONDS, np.maximum(margin, 1e-3 * np.exp(alike)), margin
                )
            free = (owners == np.arange(len(owners))) & (channels == channels[group])
            free[group] = False
            return np.where(free, margin, -np.inf).astype(np.float32)

        table = np.stack([margins(group) for group in range(len(sums))])
        for remaining in range(len(sums), max(fewest, 1), -1):
            kept, gone = divmod(int(table.argmax()), len(table))
            if table[kept, gone] == -np.inf or (table[kept, gone] < 0 and remaining <= most):
                break
            sums[kept] += sums[gone]
            seconds[kept] += seconds[gone]
            owners[owners == gone] = kept
            table[gone] = table[:, gone] = -np.inf
            table[kept] = table[:, kept] = margins(kept)
        return _renumbered(owners[labels])

    def _smoothed(self, labels: Indices) -> Indices:
        """The best path through the voices (Viterbi), when each change of voice has a cost."""
        cells = self.cells
        sums, _ = cells.totals(labels)
        gains = self.likeness.between(cells.embeddings, sums, WINDOW_SECONDS, self.band)
        gains *= cells.seconds[:, None]
        channels = np.zeros(len(sums), np.intp)
        channels[labels] = cells.channels
        gains[cells.channels[:, None] != channels] = -np.inf
        costs = np.where(cells.after_pause, CHANGE_COST_AT_PAUSE, CHANGE_COST)

        best = np.zeros(len(sums))
        leaders, stays = np.empty(len(cells), np.intp), np.empty(gains.shape, bool)
        for index, (gain, cost) in enumerate(zip(gains, costs, strict=True)):
            leaders[index] = best.argmax()
            changed = best[leaders[index]] - cost
            stays[index] = best >= changed
            best = np.maximum(best, changed) + gain
        path, voice = np.empty(len(cells), np.intp), best.argmax()
        for index in reversed(range(len(cells))):
            path[index] = voice
            voice = voice if stays[index, voice] else leaders[index]
        return _renumbered(path)


def _renumbered(labels: np.ndarray) -> Indices:
    return np.unique(labels, return_inverse=True)[1]
