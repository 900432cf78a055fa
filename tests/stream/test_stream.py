import subprocess
import sys
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import signal

from app.services.keys.access import Role
from app.services.recognition.service import RecognitionService
from app.services.streams.sequential import share_of_final, share_of_look
from tests.fixtures.service import environment, services_of
from tests.support import EXAMPLES, RATE, enroll, identify, pcm, samples, wav

PAUSE = np.zeros(int(1.5 * RATE), np.float32)
ALWAYS_NAME = {"max_false_match_rate": 1}  # so that a test does not hang on the calibration


@contextmanager
def opened(client, headers=None, **options):
    with client.websocket_connect("ws://127.0.0.1:8000/stream", headers=headers or {}) as socket:
        socket.send_json({"encoding": "s16le", "sample_rate": RATE} | options)
        yield socket


def until(socket, *kinds):
    events = [socket.receive_json()]
    while events[-1]["type"] not in (*kinds, "error"):
        events.append(socket.receive_json())
    return events


def stream(client, *messages, **options):
    with opened(client, **options) as socket:
        for message in messages:
            socket.send_bytes(message)
        socket.send_json({"type": "end"})
        events = until(socket, "final")
        assert socket.receive()["code"] == (1000 if events[-1]["type"] == "final" else 1008)
        return events


def story(events):
    return [(event["type"], (event.get("speaker") or {}).get("name")) for event in events]


def test_a_stranger_does_not_inherit_a_name(with_models):
    events = stream(with_models, pcm("linda-3", PAUSE, "stranger-2"))
    assert story(events)[1:] == [
        *[("speech_start", None), ("speaker", "linda"), ("speech_end", "linda")],
        *[("speech_start", None), ("speaker", None), ("speech_end", None)],
        ("final", None),
    ]


def test_each_utterance_starts_is_named_and_ends(service):
    events = stream(service, pcm(PAUSE, "linda-3", PAUSE, "john-3"), **ALWAYS_NAME)
    assert story(events) == [
        ("ready", None),
        *[("speech_start", None), ("speaker", "linda"), ("speech_end", "linda")],
        *[("speech_start", None), ("speaker", "john"), ("speech_end", "john")],
        ("final", "john"),
    ]
    start, named, end = (event["time"] for event in events[1:4])
    assert start == pytest.approx(1.5, abs=0.3)
    assert start < named <= start + 2
    assert end == pytest.approx(1.5 + len(samples("linda-3")) / RATE, abs=0.4)
    assert [candidate["name"] for candidate in events[-1]["candidates"]] == ["john", "linda"]


def test_a_change_with_no_pause_is_told(service):
    linda, john = samples("linda-2")[: 4 * RATE], samples("john-2")[RATE // 2 : 5 * RATE]
    events = stream(service, pcm(linda, john), **ALWAYS_NAME)
    told = [event for event in events if event["type"] == "speaker"]
    assert story(told) == [("speaker", "linda"), ("speaker", "john")]
    assert 4 < told[1]["time"] <= 8


@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_the_cuts_change_nothing(service, rate):
    speech = np.concatenate([samples("linda-3"), samples("john-3")[: 2 * RATE]])
    data = pcm(signal.resample_poly(speech, rate, RATE))
    whole = stream(service, data, sample_rate=rate, **ALWAYS_NAME)
    assert ("speaker", "linda") in story(whole)

    @settings(max_examples=5, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.integers(0, len(data)), min_size=1, max_size=40))
    def check(cuts):
        messages = [data[start:stop] for start, stop in pairwise([0, *sorted(cuts), len(data)])]
        assert stream(service, *messages, sample_rate=rate, **ALWAYS_NAME) == whole

    check()


@pytest.mark.parametrize("engine", ["compact", "campplus"])
def test_a_telephone_stream_is_named(with_models, engine):
    mulaw = wav(signal.resample_poly(samples("john-2"), 1, 2), 8000, "ULAW")[100:]
    events = stream(with_models, mulaw, encoding="mulaw", sample_rate=8000, engine=engine)
    assert story(events)[-1] == ("final", "john")


def test_identifys_options_apply(service):
    options = {"among": ["john", "nobody"], "max_false_match_rate": 1, "engine": "vq:mfcc"}
    events = stream(service, pcm("linda-3"), top_k=1, **options)
    assert events[0] == {"type": "ready", "engine": "vq:mfcc"}
    assert story(events)[-1] == ("final", "john")
    assert [skipped["name"] for skipped in events[-1]["skipped"]] == ["nobody"]
    assert stream(service, collection="empty")[-1]["code"] == "collection_not_found"
    service.put("/collections/empty")
    assert stream(service, pcm("linda-3"), collection="empty")[-1]["candidates"] == []


def test_the_shares_are_bounded_however_long_a_stranger_speaks():
    assert sum(map(share_of_look, range(100_000))) < 1.01 * sum(map(share_of_look, range(1000)))
    assert share_of_final(3) > 0.9 > share_of_final(30) >= 0.5


def test_too_little_speech_is_told_from_a_stranger(with_models):
    def outcome(name, seconds):
        return stream(with_models, pcm(samples(name)[: int(seconds * RATE)]))[-1]["outcome"]

    assert outcome("stranger-1", 1) == "need_more_speech"
    assert outcome("stranger-1", 10) == "stranger"
    assert outcome("linda-3", 2) == "named"


def test_a_short_commands_final_verdict_is_that_of_identify(service):
    command = samples("john-3")[: 2 * RATE]
    final, whole = stream(service, pcm(command))[-1], identify(service, wav(command))
    assert final["candidates"][0]["score"] == pytest.approx(
        whole["candidates"][0]["score"], abs=0.02
    )


def test_a_stranger_faces_a_stricter_test_at_every_look(service, monkeypatch):
    """After the first looks, every search puts the stranger just inside a first look's share."""
    search, searches = RecognitionService.search, []

    def borderline(self, *arguments):
        verdict = search(self, *arguments)
        searches.append(verdict)
        rate = 0.01 * share_of_look(0) * 0.99 if len(searches) > 2 else 0.5
        best = verdict.candidates[0].model_copy(update={"false_match_rate": rate})
        return type(verdict)(best if rate <= 0.01 else None, [best], [])

    monkeypatch.setattr(RecognitionService, "search", borderline)
    *looks, final = stream(service, pcm("stranger-2", PAUSE, "stranger-1", PAUSE, "stranger-2"))
    assert len(searches) > 10
    assert not any(event.get("speaker") for event in looks)
    assert final["speaker"]  # it has a share of its own


def test_a_deleted_speaker_is_not_named_again(service):
    with opened(service, **ALWAYS_NAME) as socket:
        socket.send_bytes(pcm("linda-2", PAUSE))
        linda = until(socket, "speech_end")[-1]["speaker"]
        assert linda["name"] == "linda"
        assert service.delete(f"/speakers/{linda['id']}").status_code == 204
        socket.send_bytes(pcm("linda-2"))
        socket.send_json({"type": "end"})
        assert "linda" not in str(until(socket, "final"))


def test_keys_apply_and_revoking_ends_an_open_stream(open_client):
    client = open_client()
    client.put("/collections/office")
    keys = services_of(client).keys
    key, token = keys.create("door", Role.IDENTIFY, ["office"])
    assert stream(client)[-1]["code"] == "key_required"
    assert stream(client, key="wrong")[-1]["code"] == "key_invalid"
    assert stream(client, key=token)[-1]["code"] == "forbidden"
    header = {"Authorization": f"Bearer {token}"}
    assert stream(client, headers=header, collection="office")[0]["type"] == "ready"
    with opened(client, key=token, collection="office") as socket:
        assert socket.receive_json()["type"] == "ready"
        keys.revoke(key.id)
        socket.send_bytes(pcm("linda-3"))
        assert socket.receive_json()["code"] == "key_invalid"


def test_a_foreign_page_is_refused(open_client):
    (event,) = stream(open_client(), headers={"Origin": "https://elsewhere.example"})
    assert (event["type"], event["status"], event["code"]) == ("error", 401, "key_required")


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"sample_rate": None}, "invalid_request"),
        ({"encoding": "mp3"}, "invalid_request"),
        ({"colection": "a"}, "invalid_request"),
        ({"ranges": "1-2"}, "invalid_request"),
        ({"sample_rate": 10**9}, "sample_rate_too_high"),
        ({"sample_rate": 16}, "sample_rate_too_low"),
        ({"engine": "nonesuch"}, "unknown_engine"),
    ],
)
def test_bad_options_are_refused(open_client, options, code):
    assert [event["code"] for event in stream(open_client(), **options)] == [code]


def test_messages_out_of_turn_are_refused(open_client):
    client = open_client()
    with client.websocket_connect("ws://127.0.0.1:8000/stream") as socket:
        socket.send_bytes(b"audio first")
        assert socket.receive_json()["code"] == "invalid_request"
    with opened(client) as socket:
        socket.send_text("stop")
        assert until(socket)[-1]["code"] == "invalid_request"


@pytest.mark.parametrize("data", [b"", b"\x01", pcm(PAUSE)], ids=len)
def test_no_speech_is_not_reported_as_a_stranger(open_client, data):
    assert stream(open_client(), data)[-1]["code"] == "no_speech"


def test_a_stream_has_a_longest_length(open_client):
    events = stream(open_client(max_stream_seconds=2), pcm("john-3"))
    assert events[1]["type"] == "speech_start"
    assert events[-1]["code"] == "audio_too_long"
    assert "VOICEID_MAX_STREAM_SECONDS" in events[-1]["detail"]


def test_an_idle_stream_is_closed(open_client):
    with opened(open_client(stream_idle_seconds=0.2)) as socket:
        assert until(socket)[-1]["code"] == "stream_idle"


def test_open_streams_are_bounded_and_places_come_back(open_client):
    client = open_client(max_streams=1)
    with opened(client) as first:
        assert first.receive_json()["type"] == "ready"
        with opened(client) as second:
            assert second.receive_json()["code"] == "overloaded"
            assert second.receive()["code"] == 1013
    assert stream(client)[0]["type"] == "ready"


def test_the_example_client(start_server):
    server = start_server(api_key="a-key-for-this-test")
    enroll(server.client, "linda", headers={"Authorization": "Bearer a-key-for-this-test"})
    url = server.url.replace("http", "ws") + "/stream"
    command = [sys.executable, EXAMPLES / "stream_client.py", EXAMPLES / "linda-3.opus", url]
    printed = subprocess.check_output(command, env=environment(api_key="a-key-for-this-test"))
    assert printed.split()[-2:] == [b"final", b"linda"]
