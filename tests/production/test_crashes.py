"""Nothing that was acknowledged is lost: not to a kill, a full disk or a database restart."""

import random
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from uuid import uuid4

import httpx2
import psutil
import psycopg
import pytest

from app.audio.flac import read_flac
from app.services.container import Services
from app.settings import MEGABYTE, Settings
from app.storage import events, speakers, voiceprints
from tests.fixtures.databases import running_postgres
from tests.fixtures.disks import filled, small_disk
from tests.support import cut, enroll, identify, refusal, send

WORDS = [cut("linda-3", start, start + 0.75) for start in (0.2, 1, 2)]


def whole_speakers(**settings):
    """The ids in the database, each checked for all its samples, a voiceprint and its event."""
    with Services(Settings(**settings)) as services, services.database.read() as connection:
        ids = speakers.summaries(connection).keys()
        for id_ in ids:
            stored = speakers.get(connection, id_).samples
            audio = [read_flac(speakers.read_flac(connection, sample.id)) for sample in stored]
            assert [recording.seconds for recording in audio] == [0.75] * len(WORDS)
        assert voiceprints.lacking(connection, services.registry.get().fingerprint) == []
        last_actions = {event.speaker_id: event.action for event in events.trail(connection)}
        assert {id_ for id_, action in last_actions.items() if action != "deleted"} == ids
    return set(ids)


def enroll_until_cut_off(client, acknowledged, under_way):
    with suppress(httpx2.TransportError):
        while True:
            acknowledged.add(enroll(client, str(uuid4()), *WORDS)["id"])
            under_way.set()


def test_kills_during_concurrent_enrollment(start_server, database_url, tmp_path, scale, report):
    chance, acknowledged, kills = random.Random(0), set(), scale(2, 50)
    for _ in range(kills):
        server, under_way = start_server(database_url=database_url, threads=4), Event()
        with ThreadPoolExecutor(4) as pool:
            arguments = server.client, acknowledged, under_way
            clients = [pool.submit(enroll_until_cut_off, *arguments) for _ in range(4)]
            under_way.wait(20)
            time.sleep(chance.uniform(0, 0.3))
            server.process.kill()
        for client in clients:
            client.result()
    stored = whole_speakers(data_dir=tmp_path / "data", database_url=database_url)
    report(kills=kills, acknowledged=len(acknowledged), stored_whole=len(stored))
    assert len(acknowledged) >= kills and acknowledged <= stored


@contextmanager
def file_size_capped(server):
    process = psutil.Process(server.process.pid)
    process.rlimit(resource.RLIMIT_FSIZE, (400_000, resource.RLIM_INFINITY))
    yield
    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


@contextmanager
def postgres_out_of_space(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(
            "CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END'; "
            "CREATE TRIGGER fail BEFORE INSERT ON voiceprints EXECUTE FUNCTION fail()"
        )
        yield
        connection.execute("DROP FUNCTION fail CASCADE")


@pytest.fixture
def disk(database_url, tmp_path, scale):
    """Settings, and what fills their disk: a stand-in, or with --full a real small one."""
    settings = {"data_dir": tmp_path / "data", "database_url": database_url}
    if scale(quick=True, full=False):
        simulated = lambda _server: postgres_out_of_space(database_url)  # noqa: E731
        yield settings, simulated if database_url else file_size_capped
        return
    with ExitStack() as stack:
        # Outside tmp_path, which PostgreSQL's own user may not enter.
        folder = Path(stack.enter_context(TemporaryDirectory()))
        if not stack.enter_context(small_disk(folder)):
            pytest.skip("needs the right to mount a tmpfs")
        if database_url:
            settings["database_url"] = stack.enter_context(running_postgres(folder)).create_schema()
        yield settings | {"data_dir": folder / "data"}, lambda _server: filled(folder, 200_000)


def test_a_full_disk_gives_a_clear_error_and_loses_nothing(start_server, disk, scale):
    settings, full = disk
    server = start_server(**settings)
    client = server.client
    kept = {enroll(client, "first", *WORDS)["id"]}
    with full(server):
        while (reply := send(client, "/speakers", *WORDS, name=str(len(kept)))).is_success:
            kept.add(reply.json()["id"])
            assert len(kept) < 100
        assert refusal(reply) == (507, "storage_full")
        assert len(identify(client, WORDS[0], top_k=100)["candidates"]) == len(kept)
        if scale(quick=False, full=True) and not settings["database_url"]:
            assert client.delete(f"/speakers/{kept.pop()}").status_code == 204
    kept.add(enroll(client, "last", *WORDS)["id"])
    server.process.kill()
    assert whole_speakers(**settings) == kept
    assert "storage_full" in server.log.read_text()


def test_an_upload_that_cannot_be_spooled_says_that_the_disk_is_full(start_server):
    server = start_server()
    with file_size_capped(server):
        for reply in (
            send(server.client, "/identify", bytes(3 * MEGABYTE)),
            server.client.post("/identify", content=bytes(3 * MEGABYTE)),
        ):
            assert refusal(reply) == (507, "storage_full")


def test_a_database_restart_gives_503_and_then_the_same_answers(start_server, postgres):
    client = start_server(database_url=postgres.create_schema()).client
    enroll(client, "linda", *WORDS)
    before = identify(client, WORDS[0])
    postgres.stop()
    try:
        for reply in (
            client.get("/health"),
            send(client, "/identify", WORDS[0]),
            send(client, "/speakers", *WORDS, name="john"),
        ):
            assert refusal(reply) == (503, "database_unavailable")
            assert reply.headers["retry-after"]
    finally:
        postgres.start()
    assert identify(client, WORDS[0]) == before
    enroll(client, "john", *WORDS)
