import pytest

from tests.support import mixed, wav


@pytest.fixture(scope="session")
def meetings():
    """Linda is in both. John is only in the first, and a stranger only in the second."""
    return wav(mixed(("linda-1", 0), ("john-2", 15))), wav(mixed(("stranger-1", 0), ("linda-2", 9)))
