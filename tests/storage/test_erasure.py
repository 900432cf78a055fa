"""What SQLite's files hold after a delete."""

import os
import random
import re
import shutil
import sqlite3
import subprocess
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from app.audio.quality import Quality
from app.services.keys.access import COMMAND_LINE
from app.settings import MEGABYTE
from app.storage import speakers
from app.storage.speakers import StoredSample, StoredSpeaker
from tests.fixtures.disks import filled, small_disk
from tests.fixtures.service import services_of
from tests.storage.speakers import add_speakers
from tests.support import cut, enroll, identify, send


def on_disk(folder):
    # In another process: closing a file would drop this one's SQLite locks on it.
    return subprocess.check_output(["cat", *folder.glob("voiceid.db*")])


def stored(folder, query):
    with closing(sqlite3.connect(folder / "voiceid.db")) as database:
        return [blob for row in database.execute(query) for blob in row]


def traces(blobs, content):
    pieces = (blob[start : start + 48] for blob in blobs for start in range(200, len(blob), 1500))
    return sum(piece in content for piece in pieces if len(set(piece)) > 20)


def test_a_deleted_speaker_leaves_no_name_metadata_audio_or_voiceprint(open_client, tmp_path):
    client, folder = open_client(), tmp_path / "data"
    speaker = enroll(client, "Maiden Name", "linda-3", metadata='{"phone": "555-0100"}')
    client.patch(f"/speakers/{speaker['id']}", json={"name": "Married Name"})
    identify(client, "linda-3", engine="vq:mfcc")
    blobs = stored(folder, "SELECT flac FROM samples UNION SELECT vectors FROM voiceprints")
    enroll(client, "john", "john-3")
    texts = [b"Maiden Name", b"Married Name", b"555-0100"]
    assert all(text in on_disk(folder) for text in texts)
    assert len(blobs) == 3 and all(traces([blob], on_disk(folder)) for blob in blobs)

    assert client.delete(f"/speakers/{speaker['id']}").status_code == 204
    assert not any(text in on_disk(folder) for text in texts)
    assert not traces(blobs, on_disk(folder))


def test_deleted_and_replaced_samples_leave_no_audio(open_client, tmp_path):
    client, folder = open_client(), tmp_path / "data"
    speaker = enroll(client, "linda", cut("linda-2", 0, 1.5), cut("linda-2", 2, 3.5))
    first, second = stored(folder, "SELECT flac FROM samples ORDER BY created_at")
    path = f"/speakers/{speaker['id']}/samples"
    client.delete(f"{path}/{speaker['samples'][0]['id']}")
    assert not traces([first], on_disk(folder))
    assert traces([second], on_disk(folder))
    send(client, path, cut("linda-2", 4, 7), method="PUT")
    assert not traces([second], on_disk(folder))


def test_a_deleted_collection_leaves_no_name_in_any_form(open_client, tmp_path):
    client, folder = open_client(), tmp_path / "data"
    add_speakers(client, ["Émile Zola"], "home", audio=b"his audio")
    texts = ["Émile Zola.wav".encode(), b"emile zola", b"his audio"]
    assert all(text in on_disk(folder) for text in texts)
    assert client.delete("/collections/home").status_code == 204
    assert not any(text in on_disk(folder) for text in [b"Zola", *texts])


@pytest.fixture
def disk(tmp_path):
    """A folder, and whether it is a small disk of its own, which needs the right to mount one."""
    (folder := tmp_path / "disk").mkdir()
    with small_disk(folder) as mounted:
        yield folder, mounted


@pytest.mark.parametrize("restarted", [False, True])
def test_a_full_disk_prevents_no_erasure(disk, open_client, monkeypatch, restarted):
    folder, mounted = disk
    data = folder / "data"
    client = open_client(data_dir=data)
    ids = add_speakers(client, ["Zola", "Hugo"], audio=os.urandom(3 * MEGABYTE))
    add_speakers(client, ["Sand", "Verne"], "home", audio=os.urandom(MEGABYTE))
    assert (data / "voiceid.db.reserve").stat().st_size > 8 * MEGABYTE
    if restarted:
        services_of(client).database.close()
    with ExitStack() as stack:
        if not mounted:
            usage = shutil.disk_usage(folder)._replace(free=0)
            monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        for path in (*(f"/speakers/{id_}" for id_ in ids), "/collections/home"):
            if mounted:
                stack.enter_context(filled(folder, leaving=0))
            if restarted:
                client, restarted = open_client(data_dir=data), False
            assert client.delete(path).status_code == 204
        assert not re.search(b"Zola|Hugo|Sand|Verne", on_disk(data))


def test_heavy_churn_leaves_no_stray_copies(open_client, tmp_path):
    """Rows that move as the trees rebalance leave copies, which secure_delete alone misses."""
    services, chance = services_of(open_client()), random.Random(0)
    alive, now = {}, datetime.now(UTC)

    def marked(number, most):
        return f"<mark{number:05}>" * chance.randint(1, most)

    for round_ in range(6):
        with services.database.write() as connection:
            for number in range(500 * round_, 500 * (round_ + 1)):
                quality, filename = Quality(1, 1, 30, 0, 8000), marked(number, 20)
                sample = StoredSample(f"s{number}", now, "", quality, False, filename)
                metadata = {"note": marked(number, 20)}
                alive[number] = StoredSpeaker(
                    f"{chance.random()}", "default", marked(number, 4), metadata, now, (sample,)
                )
                flac = marked(number, 150).encode()
                speakers.insert(connection, alive[number], {sample.id: flac}.get)
            for number in chance.sample(sorted(alive), 300):
                speakers.update(connection, replace(alive[number], name=marked(number, 15)))
            for number in chance.sample(sorted(alive), 350):
                speakers.delete(connection, alive.pop(number).id)
    services.speakers.delete(COMMAND_LINE, alive.popitem()[1].id)

    found = re.findall(rb"<mark(\d{5})>", on_disk(tmp_path / "data"))
    assert set(map(int, found)) == set(alive)
