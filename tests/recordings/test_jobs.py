"""Accepting recordings, and working on them in the background."""

import shutil
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.services.recordings import worker
from app.storage import recordings, tables
from tests.fixtures.service import services_of
from tests.storage.test_erasure import on_disk
from tests.support import (
    EXAMPLES,
    PHRASE,
    RATE,
    add_recording,
    clip,
    enroll,
    put_policies,
    refusal,
    samples,
    send,
    wav,
    when_ended,
)

SUBTITLES = "1\n00:00:00,500 --> 00:00:03,000\nHello.\n"


def work_on(client, recording):
    services_of(client).recording_jobs.handlers["recording"](recording["id"])


def test_it_is_accepted_first_and_read_in_each_format(service):
    reply = send(service, "/recordings", "linda-2", transcript=SUBTITLES, name="a b.wav")
    path = reply.headers["location"]
    assert reply.status_code == 202
    recording = when_ended(service, reply.json())
    direct = send(service, "/timeline", "linda-2", exclusive=True).json()
    times = [[(t["start"], t["end"], t["label"]) for t in r["turns"]] for r in (recording, direct)]
    assert times[0] == times[1]
    assert service.get(f"{path}?format=rttm").text.startswith("SPEAKER a_b 1 0.0")
    assert "linda: Hello." in service.get(f"{path}?format=transcript").text


def test_the_file_is_erased_when_done_unless_it_is_kept(open_client, tmp_path):
    client = open_client(recording_threads=0)
    work_on(client, send(client, "/recordings", "john-3").json())
    assert b"OpusHead" not in on_disk(tmp_path / "data")

    large = wav(np.pad(samples("john-3"), (0, 80 * RATE)))
    work_on(client, kept := send(client, "/recordings", large, keep_audio=True).json())
    assert client.get(f"/recordings/{kept['id']}/audio").content == large
    put_policies(client, keep_audio=False)
    assert refusal(client.get(f"/recordings/{kept['id']}/audio")) == (404, "audio_not_kept")
    assert not any(mark in on_disk(tmp_path / "data") for mark in (b"WAVEfmt", b"fLaC"))
    assert refusal(send(client, "/recordings", "john-3", keep_audio=True))[0] == 422


@pytest.mark.parametrize("status", ["done", "failed"])
def test_a_name_in_among_does_not_outlast_its_speaker(open_client, tmp_path, status):
    client = open_client(recording_threads=0)
    speaker = enroll(client, "Wilhelmina", PHRASE)
    audio = "linda-2" if status == "done" else wav(np.sin(np.arange(3 * RATE) / 4) / 2)
    work_on(client, recording := send(client, "/recordings", audio, among="Wilhelmina").json())
    assert when_ended(client, recording)["status"] == status
    client.delete(f"/speakers/{speaker['id']}").raise_for_status()
    assert b"Wilhelmina" not in on_disk(tmp_path / "data")


def test_bad_input_is_refused_at_once_or_fails_with_its_cause(open_client):
    client = open_client()
    assert refusal(send(client, "/recordings", b"not audio")) == (422, "unreadable_audio")
    assert refusal(send(client, "/recordings", "john-3", transcript="words"))[0] == 422
    assert client.get("/recordings").json()["total"] == 0
    hiss = wav(np.random.default_rng(0).normal(0, 0.05, 3 * RATE))
    failed = when_ended(client, send(client, "/recordings", hiss).json())
    assert (failed["status"], failed["error"]["code"]) == ("failed", "no_speech")
    assert refusal(client.get(f"/recordings/{failed['id']}?format=rttm"))[0] == 409


def test_the_queue_and_the_stored_files_have_limits(open_client):
    size = len(clip("john-3"))
    client = open_client(
        recording_threads=0, max_queued_recordings=1, max_stored_audio_bytes=2 * size
    )
    for _ in range(2):
        waiting = send(client, "/recordings", "john-3", keep_audio=True).json()
        assert refusal(send(client, "/recordings", "john-3")) == (503, "overloaded")
        work_on(client, waiting)
    assert refusal(send(client, "/recordings", "john-3")) == (507, "storage_full")


def test_deleting_cancels_the_work(open_client, database_url, monkeypatch):
    client = open_client(database_url=database_url, recording_threads=0)
    recording, prepare = send(client, "/recordings", "john-3").json(), worker.prepare_excerpt

    def delete_first(*arguments, **options):
        assert client.delete(f"/recordings/{recording['id']}").status_code == 204
        return prepare(*arguments, **options)

    monkeypatch.setattr(worker, "prepare_excerpt", delete_first)
    work_on(client, recording)
    assert client.get("/recordings").json()["total"] == client.get("/voices").json()["total"] == 0


def test_a_dead_workers_recording_is_done_by_another_once(open_client, database_url):
    idle = open_client(database_url=database_url, recording_threads=0)
    recording, services = send(idle, "/recordings", "john-3").json(), services_of(idle)
    with services.database.write() as connection:
        recordings.update(connection, recording["id"], {}, status="running", attempts=1)
    work_on(idle, recording)
    assert idle.get(f"/recordings/{recording['id']}").json()["status"] == "running"
    with services.database.write() as connection:
        stopped = datetime.now(UTC) - worker.LEASE - timedelta(seconds=1)
        connection.execute(tables.recordings.update().values(heartbeat_at=stopped))
    services.recording_jobs._open().huey.flush()

    assert when_ended(open_client(database_url=database_url), recording)["status"] == "done"
    work_on(idle, recording)
    assert [voice["num_recordings"] for voice in idle.get("/voices").json()["items"]] == [1]


@pytest.mark.parametrize("path", ["/recordings", "/voices"])
def test_pages_follow_each_other(client, path):
    for name in ("linda-3", "john-3", "stranger-2"):
        add_recording(client, name)
    first = client.get(path, params={"limit": 2}).json()
    last = client.get(path, params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert first["items"] + last["items"] == client.get(path).json()["items"]
    assert (len(last["items"]), last["total"], last["next_cursor"]) == (1, 3, None)


def test_a_folder_is_added_once_and_searched_by_name(voiceid, tmp_path):
    (folder := tmp_path / "talks").mkdir()
    for name in ("linda-1", "linda-2", "john-2"):
        shutil.copy(EXAMPLES / f"{name}.opus", folder)
    (folder / "linda-2.srt").write_text(SUBTITLES)
    voiceid("recordings", "add", folder / "john-2.opus", "--no-wait")
    assert "Added 2 recordings, and skipped 1" in voiceid("recordings", "add", folder).out
    (folder / "broken.wav").write_text("not audio")
    assert "broken.wav" in voiceid("recordings", "add", folder, code=3).err

    most_heard, _ = voiceid("voices", "list", "--json").json()
    voiceid("voices", "name", most_heard["id"], "linda")
    _, *rows = map(str.split, voiceid("recordings", "list", "--speaker", "linda").out.splitlines())
    assert [(row[0], row[2][:6]) for row in rows] == [
        ("linda-2.opus", "0:00:0"),
        ("linda-1.opus", "0:00:1"),
    ]
    assert "linda: Hello." in voiceid("recordings", "show", rows[0][-1], "--transcript").out
