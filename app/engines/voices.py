"""Tells when recordings plainly hold different voices. A doubtful case counts as one voice."""

from collections.abc import Sequence

import numpy as np

from app.audio.recording import Recording
from app.engines.registry import Recognizer
from app.engines.voiceprints import Band, evenly_spaced, in_band, speech_pieces

MIN_SECONDS = 2.0
PIECE_SECONDS = 1.5
MAX_PIECES = 16
MIN_PIECES_A_VOICE = 2
# In deviations of strangers' scores above their mean.
SAME_VOICE_FLOOR = 1.5
SAME_RECORDING_FLOOR = 2.0


def differ(judge: Recognizer, known: Sequence[Recording], other: Recording) -> bool:
    """Whether `other` scores against the known voice as a stranger would."""
    seconds = min(sum(recording.speech_seconds for recording in known), other.speech_seconds)
    if seconds < MIN_SECONDS:
        return False
    narrow = other.narrowband or any(recording.narrowband for recording in known)
    band = Band.NARROW if narrow else Band.WIDE
    first, second = (
        judge.engine.voiceprint([in_band(piece, band) for piece in _taste(side)])
        for side in (known, [other])
    )
    score = judge.engine.score(second, first[None])
    return bool(judge.calibration.scale.standardize(score, seconds, band)[0] < SAME_VOICE_FLOOR)


def holds_several(judge: Recognizer, recording: Recording) -> bool:
    """Whether the pieces of a recording fall into two groups that sound like strangers."""
    pieces = evenly_spaced(speech_pieces(recording, PIECE_SECONDS), MAX_PIECES)
    if len(pieces) < 2 * MIN_PIECES_A_VOICE:
        return False
    embeddings = np.stack([judge.engine.query(piece) for piece in pieces])
    centred = embeddings - embeddings.mean(axis=0)
    order = np.argsort(np.linalg.svd(centred, full_matrices=False)[0][:, 0])
    band = Band.NARROW if recording.narrowband else Band.WIDE
    for size in range(MIN_PIECES_A_VOICE, len(pieces) - MIN_PIECES_A_VOICE + 1):
        groups = [group.sum(axis=0) for group in np.split(embeddings[order], [size])]
        first, second = (group / np.linalg.norm(group) for group in groups)
        seconds = min(size, len(pieces) - size) * PIECE_SECONDS
        score = judge.engine.score(second, first[None])
        if judge.calibration.scale.standardize(score, seconds, band)[0] < SAME_RECORDING_FLOOR:
            return True
    return False


def _taste(recordings: Sequence[Recording]) -> list[Recording]:
    """Enough of the recordings to know the voice, however long they are."""
    return evenly_spaced([piece for one in recordings for piece in speech_pieces(one, 4)], 5)
