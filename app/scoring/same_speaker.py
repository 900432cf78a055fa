"""Tells when recordings plainly hold different voices. A doubtful case counts as one voice."""

from collections.abc import Sequence

import numpy as np

from app.audio.recording import Recording
from app.engines.pieces import evenly_spaced, speech_pieces
from app.scoring.bands import Band, in_band
from app.scoring.similarity import Similarity

MIN_SECONDS = 2.0
TASTE_SECONDS, TASTE_PIECES = 4, 4  # enough to know a voice, however long its recordings are
TURN_SECONDS, MAX_TURNS, MIN_TURNS_A_VOICE = 1.5, 12, 2
# The least similarity of one voice: higher with more speech, and where the microphone is shared.
HEARD_SECONDS = (4, 8)
ACROSS_RECORDINGS = {"campplus": (0.15, 0.25), "compact": (0.05, 0.1)}
WITHIN_A_RECORDING = {"campplus": 0.4, "compact": 0.28}


def differ(judge: Similarity, known: Sequence[Recording], other: Recording) -> bool:
    seconds = min(sum(recording.speech_seconds for recording in known), other.speech_seconds)
    if seconds < MIN_SECONDS:
        return False
    band = Band.shared_by([*known, other])
    first, second = (
        judge.network.voiceprint([in_band(piece, band) for piece in _taste(side)])
        for side in (known, [other])
    )
    floor = np.interp(seconds, HEARD_SECONDS, ACROSS_RECORDINGS[judge.network.name])
    return bool(judge.between(first, second, seconds, band) < floor)


def holds_several(judge: Similarity, recording: Recording) -> bool:
    """Whether the recording's pieces fall into two groups that are unlike each other."""
    pieces = evenly_spaced(speech_pieces(recording, TURN_SECONDS), MAX_TURNS)
    sizes = range(MIN_TURNS_A_VOICE, len(pieces) - MIN_TURNS_A_VOICE + 1)
    if not sizes:
        return False
    band = Band.shared_by([recording])
    embeddings = np.stack([judge.network.query(in_band(piece, band)) for piece in pieces])
    main_axis = np.linalg.svd(embeddings - embeddings.mean(axis=0), full_matrices=False)[0][:, 0]
    ordered = embeddings[np.argsort(main_axis)]
    return any(
        judge.between(ordered[:size].sum(0), ordered[size:].sum(0), TURN_SECONDS, band)
        < WITHIN_A_RECORDING[judge.network.name]
        for size in sizes
    )


def _taste(recordings: Sequence[Recording]) -> list[Recording]:
    pieces = [piece for one in recordings for piece in speech_pieces(one, TASTE_SECONDS)]
    return evenly_spaced(pieces, TASTE_PIECES)
