"""`kill -9` at random moments of enrolling, deleting, changing the key, retention and jobs."""

import multiprocessing
import os
import random
import signal
import subprocess
import time
from base64 import urlsafe_b64encode
from collections import Counter
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from io import BytesIO
from uuid import uuid4

from app.audio.flac import read_flac
from app.audio.selection import Selection
from app.errors import AppError
from app.services.container import Services
from app.services.intake import Upload
from app.services.keys.access import COMMAND_LINE
from app.services.recordings.worker import LEASE
from app.settings import Settings
from app.storage import events, rekeying, speakers, tables, voiceprints
from app.storage.schema import open_database
from tests.fixtures.service import PROGRAM, environment
from tests.support import cut, eventually, mixed, send, wav, when_ended

WORD = cut("linda-3", 0.2, 0.95)
KEYS = [bytes([number]) * 32 for number in (1, 2)]
MOST_SPEAKERS = 6


def opened(settings):
    """With whichever key is the database's now."""
    for key in KEYS:
        try:
            text = urlsafe_b64encode(key).decode()
            return Services(Settings(**settings, encryption_key=text)), key
        except AppError:
            continue
    raise AssertionError("neither key opens the database")


def work(settings, journal, seed):
    """Says what it is about to erase, and what it has been told is done."""
    chance, (services, key) = random.Random(seed), opened(settings)
    services.collections.put(COMMAND_LINE, "default", {"retention_days": 1})
    services.registry.get()
    journal.send(("ready", None))
    while True:
        with services.database.read() as connection:
            ids = list(speakers.summaries(connection, "default"))
        kinds = ["enroll"] * 3 * (len(ids) < MOST_SPEAKERS) + ["delete", "retention", "key"] * bool(
            ids
        )
        journal.send(("doing", kind := chance.choice(kinds)))
        if kind == "enroll":
            fields = {"name": str(uuid4()), "collection": "default", "metadata": {}, "force": True}
            uploads = [Upload(BytesIO(WORD), Selection())]
            journal.send(("kept", services.enrollment.enroll(COMMAND_LINE, uploads, **fields).id))
        elif kind == "key":
            old, key = key, KEYS[key == KEYS[0]]
            rekeying.encrypt(services.database, key, old, lambda *_: None)
        else:
            journal.send(("doomed", id_ := chance.choice(ids)))
            if kind == "delete":
                services.speakers.delete(COMMAND_LINE, id_)
            else:
                with services.database.write() as connection:
                    unused = tables.speakers.update().filter_by(id=id_)
                    connection.execute(unused.values(active_at=datetime.now(UTC) - timedelta(2)))
                services.upkeep()
            journal.send(("erased", id_))


def whole_speakers(settings):
    with opened(settings)[0] as services, services.database.read() as connection:
        ids = list(speakers.summaries(connection, "default"))
        for id_ in ids:
            (sample,) = speakers.get(connection, id_).samples
            assert read_flac(speakers.read_flac(connection, sample.id)).seconds == 0.75
        stored = select_fingerprints(connection)
        for fingerprint in stored:
            members = voiceprints.members(connection, "default", True, fingerprint, ids)
            assert all(hasattr(voiceprint, "bands") for *_, voiceprint in members)
        assert len(stored) == bool(ids)
    return set(ids)


def select_fingerprints(connection):
    return {row.fingerprint for row in connection.execute(tables.voiceprints.select())}


def test_nothing_acknowledged_is_lost_and_nothing_erased_revives(
    database_url, tmp_path, scale, report
):
    settings = {"data_dir": tmp_path / "data", "database_url": database_url}
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload([__name__])
    chance, killed_in = random.Random(0), Counter()
    said = {kind: set() for kind in ("kept", "doomed", "erased")}
    for seed in range(scale(4, 500)):
        reader, writer = processes.Pipe(duplex=False)
        (child := processes.Process(target=work, args=(settings, writer, seed))).start()
        writer.close()
        assert reader.recv() == ("ready", None)
        time.sleep(chance.uniform(0, 0.15))
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        doing = None
        with closing(reader), suppress(EOFError, OSError):
            while message := reader.recv():
                kind, value = message
                doing = value if kind == "doing" else doing
                said.get(kind, set()).add(value)
        killed_in[doing] += 1
        stored = whole_speakers(settings)
        assert said["kept"] - said["doomed"] <= stored
        assert not stored & said["erased"]

    with opened(settings)[0] as services, services.database.read() as connection:
        erasures = Counter(e.speaker_id for e in events.trail(connection) if e.action == "deleted")
    assert all(erasures[id_] == 1 for id_ in said["erased"])
    report(kills=killed_in.total(), during=dict(killed_in), **{k: len(v) for k, v in said.items()})


def test_recordings_outlive_their_service_and_their_worker(
    start_server, database_url, tmp_path, scale
):
    """On SQLite the service itself is killed, and on PostgreSQL one of two workers."""
    settings = {"data_dir": tmp_path / "data", "database_url": database_url}
    server = start_server(**settings, recording_threads=0 if database_url else 1)
    command, variables = [*PROGRAM, "worker", "--threads", "1"], environment(**settings)
    workers = [subprocess.Popen(command, env=variables) for _ in range(2 * bool(database_url))]
    try:
        audio = wav(mixed(("linda-1", 0), ("john-1", 15), ("linda-2", 30)))
        accepted = [send(server.client, "/recordings", audio).json() for _ in range(scale(3, 12))]

        def running():
            return [
                r
                for r in server.client.get("/recordings").json()["items"]
                if r["status"] == "running"
            ]

        eventually(lambda: len(running()) == (len(workers) or 1))
        victim = workers[0] if workers else server.process
        os.kill(victim.pid, signal.SIGKILL)
        victim.wait()
        if scale(quick=True, full=False):  # instead of waiting for the lease to run out
            with (
                closing(open_database(Settings(**settings))) as database,
                database.write() as connection,
            ):
                connection.execute(
                    tables.recordings.update().values(heartbeat_at=datetime.now(UTC) - LEASE)
                )
        client = (server if workers else start_server(**settings)).client
        assert {when_ended(client, recording)["status"] for recording in accepted} == {"done"}
        assert [v["num_recordings"] for v in client.get("/voices").json()["items"]] == [
            len(accepted)
        ] * 2
    finally:
        for worker in workers:
            worker.terminate()
            worker.wait()
