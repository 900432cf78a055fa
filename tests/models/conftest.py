import pytest

from app.models.store import ModelStore


@pytest.fixture
def store(tmp_path):
    return ModelStore(tmp_path / "models")


@pytest.fixture
def install(store):
    def publish(name, source, **options):
        with store.install(name, source, options):
            pass
        return store.load(name)

    return publish
