"""Addresses as psql takes them, PgBouncer, and a server that stops answering."""

import os
import shutil
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from urllib.parse import quote

import psutil
import pytest
from sqlalchemy import text

from app.errors import AppError, Problem
from app.settings import Settings
from app.storage import postgresql
from app.storage.schema import open_database
from tests.support import enroll, free_port, identify, refusal, send


def opened(url):
    return closing(open_database(Settings(database_url=url)))


def connected_with(url):
    with opened(url) as database, database.read() as connection:
        info = connection.connection.driver_connection.info
        return info.get_parameters() | {"password": info.password}


def test_addresses_are_read_as_psql_reads_them(postgres, monkeypatch):
    name, port = postgres.create_database().rpartition("/")[2], postgres.port
    here, folder = f"127.0.0.1:{port}", quote(str(postgres.folder), safe="")
    for url, expected in {
        f"postgresql://voiceid@127.0.0.1:{free_port()},{here}/{name}": {"port": str(port)},
        f"postgresql://voiceid@{folder}:{port}/{name}": {"host": str(postgres.folder)},
        f"postgres://voiceid@{here}/{name}": {"connect_timeout": "3"},
        f"postgresql://voiceid@{here}/{name}?connect_timeout=17": {"connect_timeout": "17"},
        f"postgresql://{here}/{name}?user=voiceid&application_name=a@b": {
            "application_name": "a@b"
        },
        f"host=127.0.0.1 port={port} user=voiceid dbname={name}": {"dbname": name},
        # These two worked before libpq read the address.
        f"postgresql+psycopg://voiceid:a%40b@{here}/{name}": {"password": "a@b"},
        f"postgresql://voiceid:a/b+5%=@{here}/{name}": {"password": "a/b+5%="},
    }.items():
        assert expected.items() <= connected_with(url).items()
    monkeypatch.setenv("PGCONNECT_TIMEOUT", "9")
    assert connected_with(postgres.url(name))["connect_timeout"] == "9"


def test_sqlite_needs_no_psycopg_and_postgresql_says_that_it_does(tmp_path):
    def run(**variables):
        program = "import sys; sys.modules['psycopg'] = None; from app.cli import main; main()"
        variables |= {"VOICEID_DATA_DIR": str(tmp_path)}
        command = [sys.executable, "-c", program, "keys", "create", "door"]
        return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)

    assert run().returncode == 0
    refused = run(VOICEID_DATABASE_URL=f"postgresql://127.0.0.1:{free_port()}/voices")
    assert "pip install psycopg" in refused.stderr and "Traceback" not in refused.stderr


@pytest.fixture
def pgbouncer(postgres):
    """The URL of an empty database behind two pooled connections, in transaction mode."""
    if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")):
        pytest.skip("needs PgBouncer")
    name, port = postgres.create_database().rpartition("/")[2], free_port()
    (config := postgres.folder / f"{name}.ini").write_text(
        f"[databases]\nvoices = host=127.0.0.1 port={postgres.port} dbname={name} user=voiceid\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
    )
    with subprocess.Popen([program, "-q", config], user=postgres.user) as process:
        try:
            while process.poll() is None and not listens(port):
                time.sleep(0.02)
            yield f"postgresql://voiceid@127.0.0.1:{port}/voices"
        finally:
            process.kill()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_pgbouncer_in_transaction_mode(open_client, pgbouncer):
    client = open_client(database_url=pgbouncer)
    path = f"/speakers/{enroll(client, 'linda', 'linda-3')['id']}"

    def work(number):
        return {
            client.patch(path, json={"name": str(number)}).status_code,
            client.get(path).status_code,
        }

    with ThreadPoolExecutor(4) as pool:
        assert set().union(*pool.map(work, range(40))) == {200}
    assert len(identify(client, "linda-3", engine="vq:mfcc")["candidates"]) == 1
    assert client.delete(path).status_code == 204


@contextmanager
def frozen(postgres):
    server = psutil.Process(int((postgres.folder / "data/postmaster.pid").read_text().split()[0]))
    server.suspend()
    processes = [server, *server.children()]
    try:
        for process in processes:
            process.suspend()
        yield
    finally:
        for process in processes:
            process.resume()


def test_a_frozen_server_gives_503_and_then_the_same_answers(open_client, postgres):
    client = open_client(database_url=postgres.create_schema())
    enroll(client, "linda", "linda-3")
    before = identify(client, "linda-3")
    with ThreadPoolExecutor() as pool, frozen(postgres):
        calls = (
            pool.submit(client.get, "/health"),
            pool.submit(send, client, "/identify", "linda-3"),
        )
        assert {refusal(call.result(30)) for call in calls} == {(503, "database_unavailable")}
    assert identify(client, "linda-3") == before


def test_a_query_that_is_never_answered_is_given_up(postgres, monkeypatch):
    with opened(postgres.create_schema()) as database:
        with monkeypatch.context() as patch, pytest.raises(AppError) as caught:
            patch.setattr(postgresql, "READ_TIMEOUT_SECONDS", 0.1)
            with database.read() as connection:
                connection.execute(text("SELECT 'late', pg_sleep(1)"))
        assert caught.value.problem is Problem.DATABASE_UNAVAILABLE
        with database.read() as connection:
            assert connection.scalar(text("SELECT 'fresh'")) == "fresh"
