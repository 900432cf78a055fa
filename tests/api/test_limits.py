"""Each limit lets its own size through, and refuses more by its setting's name."""

import asyncio
import json
from threading import Event

import httpx2
import numpy as np
import pytest

from app.api import request
from tests.fixtures.service import services_of
from tests.support import PHRASE, RATE, cut, enroll, identify, refusal, samples, send, wav

SPEECH = samples("linda-3")[:RATE]


def refused_by(reply, setting):
    assert f"VOICEID_{setting.upper()}" in reply.json()["detail"]
    return refusal(reply)


@pytest.mark.parametrize("chunked", [False, True])
def test_upload_bytes(open_client, chunked):
    client = open_client(max_upload_bytes=len(PHRASE))

    def post(body, **headers):
        return client.post("/identify", content=iter([body]) if chunked else body, headers=headers)

    assert post(PHRASE).status_code == 200
    form = (
        b"--x\r\nContent-Disposition: form-data; name=audio; filename=a\r\n\r\n%s\r\n--x--" % PHRASE
    )
    for reply in (
        post(PHRASE + b"\0"),
        post(form, **{"Content-Type": "multipart/form-data; boundary=x"}),
    ):
        assert ("content-length" in reply.request.headers) != chunked
        assert refused_by(reply, "max_upload_bytes") == (413, "upload_too_large")


def test_audio_seconds_of_one_file_and_of_all_together(open_client):
    client = open_client(max_audio_seconds=2)
    word = cut("linda-3", 0, 1)
    enroll(client, "linda", word, cut("linda-3", 1, 2), force=True)
    identify(client, "linda-1", ranges="0-2")
    for reply in (
        send(client, "/identify", cut("linda-3", 0, 2.01)),
        send(client, "/identify", "linda-3"),
        client.post("/identify?encoding=mulaw&sample_rate=8000", content=PHRASE),
        send(client, "/speakers", word, cut("linda-3", 1, 2.5), name="long"),
    ):
        assert refused_by(reply, "max_audio_seconds") == (413, "audio_too_long")


def test_channels_and_sample_rate(open_client):
    client = open_client(max_channels=2, max_sample_rate=RATE)
    identify(client, wav(np.stack([SPEECH] * 2, axis=1)))
    reply = send(client, "/identify", wav(np.stack([SPEECH] * 3, axis=1)))
    assert refused_by(reply, "max_channels") == (413, "too_many_channels")
    for reply in (
        send(client, "/identify", wav(SPEECH, RATE + 1)),
        send(client, "/identify", PHRASE, encoding="s16le", sample_rate=10**30),
    ):
        assert refused_by(reply, "max_sample_rate") == (413, "sample_rate_too_high")
    assert refusal(send(client, "/identify", wav(SPEECH, 100))) == (422, "sample_rate_too_low")


def test_files_a_request(open_client):
    enroll(client := open_client(max_files=2), "linda", PHRASE, PHRASE)
    reply = send(client, "/speakers", PHRASE, PHRASE, PHRASE, name="more")
    assert refused_by(reply, "max_files") == (413, "too_many_files")


def test_samples_a_speaker(open_client, database_url):
    client = open_client(database_url=database_url, max_samples_per_speaker=2)
    words = [cut("linda-3", start, start + 1.4) for start in range(3)]
    path = f"/speakers/{enroll(client, 'linda', *words[:2])['id']}/samples"
    for reply in (
        send(client, "/speakers", *words, name="more"),
        send(client, path, words[2]),
        send(client, path, *words, method="PUT"),
    ):
        assert refused_by(reply, "max_samples_per_speaker") == (413, "too_many_samples")
    assert send(client, path, words[0]).status_code == 200
    assert send(client, path, *words[1:], method="PUT").status_code == 200


def test_name_length_and_metadata_bytes(open_client):
    client = open_client(max_name_length=3, max_metadata_bytes=10)
    path = f"/speakers/{enroll(client, '李小龍', PHRASE, metadata=json.dumps({'a': 'é'}))['id']}"
    for reply in (
        send(client, "/speakers", PHRASE, name="four"),
        send(client, "/identify", PHRASE, among="four"),
        client.patch(path, json={"name": "four"}),
        client.get("/speakers?name=four"),
    ):
        assert refused_by(reply, "max_name_length") == (413, "name_too_long")
    for reply in (
        send(client, "/speakers", PHRASE, name="b", metadata='{"a": "éa"}'),
        client.patch(path, json={"metadata": {"a": "éa"}}),
    ):
        assert refused_by(reply, "max_metadata_bytes") == (413, "metadata_too_large")


def test_the_longest_names_fit_the_indexes(client):
    name = "".join(chr(0x20000 + 97 * index) for index in range(200))
    enroll(client, name, PHRASE, collection=name)
    # Normalizing makes three characters of this one.
    for collection in (f"{name}x", "\U0001d160" * 100):
        reply = send(client, "/speakers", PHRASE, name="a", collection=collection)
        assert refusal(reply) == (413, "name_too_long")


def test_text_is_bounded_however_it_is_sent(open_client):
    client = open_client()
    for reply in (
        send(client, "/identify", PHRASE, ranges="1" * 2_000_000),
        send(client, "/identify", PHRASE, among=["x" * 500_000] * 4),
        client.post("/identify", files={"audio": PHRASE, "ranges": bytes(17_000_000)}),
        client.patch("/speakers/x", content=iter([bytes(2_000_000)])),
    ):
        assert refusal(reply) == (413, "upload_too_large")
    assert refusal(send(client, "/identify", PHRASE, among=["x"] * 1001))[0] == 422
    assert refusal(send(client, "/identify", PHRASE, among=["x"] * 3000))[0] == 400


def test_a_stalled_upload_gives_up_its_place(open_client, monkeypatch):
    monkeypatch.setattr(request, "STALL_SECONDS", 0.01)
    client = open_client(max_timelines=1)

    async def stalling():
        yield PHRASE[:100]
        await asyncio.Event().wait()

    async def post():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(client.app)) as slow:
            return await slow.post("http://127.0.0.1/timeline", content=stalling())

    assert refusal(client.portal.call(post)) == (408, "upload_stalled")
    monkeypatch.undo()
    assert send(client, "/timeline", PHRASE).status_code == 200


def test_page_size(open_client):
    client = open_client(max_page_size=1)
    for name in "ab":
        enroll(client, name, PHRASE)
    assert len(client.get("/speakers").json()["items"]) == 1
    assert refused_by(client.get("/speakers?limit=2"), "max_page_size") == (422, "invalid_request")


def test_a_full_queue_turns_work_away_while_health_answers(open_client):
    client, release = open_client(threads=1, max_queue=1), Event()
    path = f"/speakers/{enroll(client, 'linda', PHRASE)['id']}"
    queues = services_of(client).search_queue, services_of(client).write_queue
    held = [client.portal.start_task_soon(queue.run, release.wait) for queue in queues * 2]
    try:
        for reply in (
            send(client, "/identify", PHRASE),
            send(client, "/speakers", PHRASE, name="late"),
            client.patch(path, json={}),
            client.delete(path),
        ):
            assert refused_by(reply, "max_queue") == (503, "overloaded")
            assert int(reply.headers["retry-after"]) >= 1
        assert client.get("/health").json() == {"status": "ok"}
    finally:
        release.set()
    assert all(job.result() for job in held)
    identify(client, PHRASE)
