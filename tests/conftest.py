import pytest
from hypothesis import settings

from tests.support import ROOT

pytest_plugins = ["tests.fixtures.databases", "tests.fixtures.models", "tests.fixtures.service"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of public speech, format samples and checkpoints beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "speech").is_dir():
        pytest.skip("needs the public test data in ../shared")
    return folder
