import pytest

from app.engines.neural.engine import NeuralEngine
from app.models.store import ModelStore


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "models")


@pytest.fixture
def install(store):
    def publish(name, source, front_end=None):
        with store.install(name, source, front_end):
            pass
        return NeuralEngine(store.load(name))

    return publish
