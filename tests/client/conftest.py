from uuid import uuid4

import pytest

import voiceid
from tests.fixtures.service import Server
from tests.support import EXAMPLES

KEY = "a-key-for-these-tests"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    server = Server(folder / "log", data_dir=folder / "data", api_key=KEY).wait_until_up()
    yield server
    server.stop()


@pytest.fixture
def client(server, monkeypatch):
    """Of a collection of its own, which knows both example speakers."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with voiceid.Client(server.url, KEY, collection=uuid4().hex) as client:
        for name in ("linda", "john"):
            client.enroll(name, EXAMPLES / f"{name}-1.opus")
        yield client
