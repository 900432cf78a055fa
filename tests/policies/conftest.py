import subprocess

import pytest

from app.storage import events
from tests.fixtures.databases import postgres_programs
from tests.fixtures.service import services_of
from tests.storage.test_erasure import on_disk


@pytest.fixture
def stored_bytes(database_url, tmp_path):
    """All that the database holds, with PostgreSQL's blobs turned back into bytes."""

    def read():
        if not database_url:
            return on_disk(tmp_path / "data")
        schema = database_url.rpartition("%3D")[2]
        dump = subprocess.check_output(
            [postgres_programs() / "pg_dump", "-n", schema, database_url]
        )
        blobs = (field[3:] for field in dump.split() if field.startswith(b"\\\\x"))
        return dump + b"".join(bytes.fromhex(blob.decode()) for blob in blobs)

    return read


@pytest.fixture
def trail():
    def read(client, speaker_id=None):
        with services_of(client).database.read() as connection:
            return [(event.actor, event.action) for event in events.trail(connection, speaker_id)]

    return read
