import numpy as np
import pytest

from tests.support import RATE, samples, wav

CAST = [("linda", "linda-2"), ("john", "john-2"), ("unknown-1", "stranger-1"), ("linda", "linda-3")]


@pytest.fixture(scope="session")
def talk():
    """A conversation with no pause between turns, and each turn's label, start and end."""
    parts = [samples(clip)[RATE // 2 : -RATE // 2][: 5 * RATE] for _, clip in CAST]
    # From half a second in, his turn would end on a scrap of a word that no window can place.
    parts[1] = samples("john-2")[RATE : 6 * RATE]
    ends = np.cumsum([len(part) / RATE for part in parts]).tolist()
    turns = zip([label for label, _ in CAST], [0, *ends[:-1]], ends, strict=True)
    return np.concatenate(parts), list(turns)


@pytest.fixture
def meeting(talk):
    return wav(talk[0])
