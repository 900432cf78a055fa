import re

import pytest

from app.main import create_app
from app.settings import Settings


@pytest.fixture(scope="session")
def specification(tmp_path_factory):
    app = create_app(Settings(data_dir=tmp_path_factory.mktemp("docs"), database_url=None))
    with app.state.services:
        return app.openapi()


@pytest.fixture
def open_client(open_client, specification):
    """Every error that a test in this folder meets must be one that /docs lists for its route."""

    def require_documented(reply):
        for pattern, operations in specification["paths"].items():
            operation = operations.get(reply.request.method.lower())
            matches = re.fullmatch(re.sub(r"{\w+}", "[^/]+", pattern), reply.request.url.path)
            if reply.is_error and operation and matches:
                listed = operation["responses"].get(str(reply.status_code), {})
                assert f"`{reply.json()['code']}`" in listed.get("description", ""), pattern

    def start(**settings):
        client = open_client(**settings)
        client.event_hooks["response"] = [lambda reply: reply.read(), require_documented]
        return client

    return start
