import pytest

from tests.support import RATE, mixed, samples, wav


@pytest.fixture(scope="session")
def meetings():
    """Linda is in both. John is only in the first, and a stranger only in the second."""
    first = mixed(("linda-1", 0), ("john-2", 15))
    return wav(first), wav(mixed((samples("stranger-1")[: 8 * RATE], 0), ("linda-2", 9)))
