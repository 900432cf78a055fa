"""The one test of whether speech is by one person. A doubtful case counts as one."""

from collections.abc import Iterator, Mapping

import numpy as np

from app.scoring.bands import Band
from app.scoring.embeddings import Embeddings
from app.scoring.similarity import Similarity

MIN_SPEECH_SECONDS = 2  # with less, a voice can be neither recognized nor told from another
FLOOR_SECONDS = (1, 2.5)  # beyond that, the microphone and the room decide, and not the length
MAX_SPLIT_PIECES = 12  # among more, any recording has a few odd ones
MIN_PIECES_A_VOICE = 2


def same_speaker(
    similarity: Similarity, these: Embeddings, those: Embeddings, *, one_recording: bool = False
) -> bool:
    """One voice is more alike with more speech, and within one recording."""
    if min(these.speech_seconds, those.speech_seconds) < MIN_SPEECH_SECONDS:
        return True
    value, seconds = measure(similarity, these, those)
    if one_recording:
        return value >= similarity.thresholds.floor_within_recording
    floor = np.interp(seconds, FLOOR_SECONDS, similarity.thresholds.floors_across_recordings)
    return bool(value >= floor)


def measure(similarity: Similarity, these: Embeddings, those: Embeddings) -> tuple[float, float]:
    """Their similarity, and its worth in seconds: the errors of the two sides add up."""
    seconds = 1 / (1 / these.speech_seconds + 1 / those.speech_seconds)
    band = Band.shared_by([these, those])
    return float(similarity.between(these.mean(band), those.mean(band), seconds, band)), seconds


def holds_several(similarity: Similarity, sample: Embeddings) -> bool:
    return not all(same_speaker(similarity, *pair, one_recording=True) for pair in splits(sample))


def splits(sample: Embeddings) -> Iterator[tuple[Embeddings, Embeddings]]:
    """The ways to part its pieces in two, along the direction in which they differ most."""
    pieces = sample.at_most(MAX_SPLIT_PIECES)
    vectors = pieces.vectors[Band.shared_by([sample])]
    main_axis = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0][:, 0]
    order = np.argsort(main_axis).tolist()
    for size in range(MIN_PIECES_A_VOICE, len(order) - MIN_PIECES_A_VOICE + 1):
        yield pieces.take(order[:size]), pieces.take(order[size:])


def in_minority(similarity: Similarity, samples: Mapping[str, Embeddings]) -> set[str]:
    """Those unlike the sample that is closest to all the others. Of two, that is the longer."""
    parts = list(samples.values())
    band = Band.shared_by(parts)
    means = np.stack([part.mean(band) for part in parts])
    support = means @ means.sum(axis=0) if len(parts) > 2 else [p.speech_seconds for p in parts]
    medoid = parts[np.argmax(support)]
    return {key for key, part in samples.items() if not same_speaker(similarity, medoid, part)}
