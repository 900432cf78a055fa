"""Fits a network's thresholds for telling whether two pieces of speech are by one person."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np

from app.engines.neural.engine import NeuralEngine
from app.scoring.bands import Band
from app.scoring.calibration import SimilarityThresholds
from app.scoring.cohort import mutual_scores
from app.scoring.embeddings import Embeddings
from app.scoring.normalization import ScoreNormalization
from app.scoring.same_speaker import FLOOR_SECONDS, MIN_SPEECH_SECONDS, measure, splits
from app.scoring.similarity import Similarity
from training.calibration.scores import Enrolled, Scores

# The shares of one person's speech that may be taken for another's: refused, and only flagged.
WRONGLY_REFUSED = 0.02  # the simulated rooms differ more than most real sessions
WRONGLY_FLAGGED = 0.01
WRONGLY_DUPLICATE = 0.01  # of pairs of different people, in the most alike population
BEST_REPEAT = 0.9  # on the scale of similarity: what the best of 100 people reach with themselves


def fit_similarity(
    engine: NeuralEngine, normalization: ScoreNormalization, speakers: list[Enrolled]
) -> SimilarityThresholds:
    halves = [_halves(speaker.embeddings) for speaker in speakers if len(speaker.embeddings) > 1]
    best = np.quantile([a.mean(Band.WIDE) @ b.mean(Band.WIDE) for a, b in halves], 0.99)
    ceiling = min(1, round(float(best) / BEST_REPEAT, 2))
    similarity = Similarity(engine, normalization, SimilarityThresholds(ceiling=ceiling))

    worst_splits = [
        min(values)
        for speaker in speakers
        if (values := [measure(similarity, *pair)[0] for pair in splits(speaker.embeddings)])
    ]
    values, seconds = np.transpose([measure(similarity, *p) for p in _other_sessions(speakers)])
    nearest = np.abs(np.log(seconds[:, None] / FLOOR_SECONDS)).argmin(axis=1)
    floors = [np.quantile(values[nearest == at], WRONGLY_REFUSED) for at in np.unique(nearest)]
    return SimilarityThresholds(
        ceiling=ceiling,
        floor_within_recording=np.quantile(worst_splits, WRONGLY_FLAGGED).round(3),
        floors_across_recordings=np.round(floors, 3).tolist(),
    )


def fit_duplicate_score(scores: Scores) -> float:
    """Among the voices of one population. A small collection cannot show that all are alike."""
    mutual = mutual_scores(scores.impostors[Band.WIDE], scores.impostor_owners)
    highest = []
    for population in np.unique(scores.populations):
        members = np.flatnonzero(scores.populations == population)
        pairs = mutual[np.ix_(members, members)][np.triu_indices(len(members), 1)]
        highest.append(np.quantile(pairs, 1 - WRONGLY_DUPLICATE))
    return round(float(max(highest)), 2)


def _halves(sample: Embeddings) -> list[Embeddings]:
    return [sample.take(half.tolist()) for half in np.array_split(np.arange(len(sample)), 2)]


def _other_sessions(speakers: list[Enrolled]) -> Iterator[tuple[Embeddings, Embeddings]]:
    """Few were recorded twice. So a reader meets their other words, heard in another room."""
    rooms: dict[str, list[Enrolled]] = {}
    for speaker in speakers:
        rooms.setdefault(speaker.name, []).append(speaker)
    for here, there in (pair for same in rooms.values() for pair in permutations(same, 2)):
        for query in there.queries:
            comparable = query.band is Band.NARROW or not here.embeddings.narrowband
            if comparable and query.seconds >= MIN_SPEECH_SECONDS:
                vectors = np.array([[query.array]] * len(Band))
                said = Embeddings(vectors, np.array([query.seconds]), query.band is Band.NARROW)
                yield here.embeddings, said
                yield here.embeddings.at_most(1), said
