import json
import re
import socket
import sqlite3
from contextlib import closing

import httpx2
import psutil
import pytest
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from app.settings import MEGABYTE
from tests.support import clip, enroll, named


def log_entries(server):
    return [json.loads(line) for line in server.log.read_text().splitlines()]


def fault(server):
    assert server.process.wait(60) in {2, 5}
    (line,) = server.log.read_text().splitlines()
    return line


def test_serves_logs_and_finishes_its_work_before_it_stops(start_server):
    server = start_server()
    enroll(server.client, "linda")
    assert named(server.client, "linda-3") == "linda"

    with connect(f"ws{server.url[4:]}/stream", proxy=None) as stream:
        stream.send(json.dumps({"sample_rate": 16000}))
        assert json.loads(stream.recv())["type"] == "ready"
        with pytest.raises(ConnectionClosedError):
            stream.send(bytes(4 * MEGABYTE + 2))
            stream.send(json.dumps({"type": "end"}))
            stream.recv()

    def interrupted_body():
        yield clip("linda-3")[:1000]
        server.client.get("/health")  # by its answer, the server has begun on this request
        server.process.terminate()
        yield clip("linda-3")[1000:]

    reply = server.client.post("/identify", content=interrupted_body())
    assert reply.json()["speaker"]["name"] == "linda"
    assert server.process.wait(60) == 0

    messages = [entry["message"] for entry in log_entries(server)]
    assert messages[0] == f"Serving on {server.url}"
    assert sum("voiceid models pull campplus" in message for message in messages) == 1
    assert "linda" not in server.log.read_text()


def test_metrics_cover_all_workers(start_server, postgres):
    server = start_server("--workers", "2", database_url=postgres.create_database())
    children = psutil.Process(server.process.pid).children()
    workers = [child for child in children if "spawn_main" in " ".join(child.cmdline())]
    assert len(workers) == 2
    for paused in workers:  # so that each of the two answers once
        paused.suspend()
        try:
            assert httpx2.get(f"{server.url}/engines", timeout=60, trust_env=False).is_success
        finally:
            paused.resume()
    assert re.search(r'_count\{.*route="/engines".*\} 2\.0', server.client.get("/metrics").text)
    server.stop()
    assert server.process.returncode == 0
    assert not any(worker.is_running() for worker in workers)
    assert [entry["workers"] for entry in log_entries(server) if "workers" in entry] == [2]


def test_a_port_that_is_taken(start_server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        line = fault(start_server(port=port, wait=False))
    assert f"port {port}: Address already in use" in line


def test_a_database_that_is_down(start_server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://me:secret@127.0.0.1:{closed.getsockname()[1]}/voiceid"
        line = fault(start_server(database_url=url, wait=False))
    assert "Cannot use the database" in line
    assert "secret" not in line


def test_a_newer_database(voiceid, start_server, tmp_path):
    voiceid("keys", "list")
    with closing(sqlite3.connect(tmp_path / "data/voiceid.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer version" in fault(start_server("--workers", "2", wait=False))


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_missing_engine_is_not_replaced(start_server, workers):
    line = fault(start_server("--workers", workers, engine="campplus", wait=False))
    assert "VOICEID_ENGINE" in line
    assert "voiceid models pull campplus" in line


def test_a_bad_setting(start_server):
    assert "VOICEID_MAX_FILES" in fault(start_server(max_files="many", wait=False))
