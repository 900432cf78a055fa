"""What SQLite's files hold after a delete."""

import random
import re
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from app.audio.quality import Quality
from app.services.keys.access import COMMAND_LINE
from app.storage import speakers
from app.storage.speakers import StoredSample, StoredSpeaker
from tests.fixtures.service import services_of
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
    send(client, path, cut("linda-2", 4, 5.5), method="PUT")
    assert not traces([second], on_disk(folder))


def test_heavy_churn_leaves_no_stray_copies(open_client, tmp_path):
    """Rows that move as the trees rebalance leave copies, which secure_delete alone misses."""
    services, chance = services_of(open_client()), random.Random(0)
    alive, now = {}, datetime.now(UTC)

    def marked(number, most):
        return f"<mark{number:05}>" * chance.randint(1, most)

    for round_ in range(6):
        with services.database.write() as connection:
            for number in range(500 * round_, 500 * (round_ + 1)):
                sample = StoredSample(f"s{number}", now, "", Quality(1, 1, 30, 0, 8000), False)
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
