"""Verdicts on calls, over `/stream` and in Twilio's framing."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from starlette.websockets import WebSocketDisconnect
from twilio.request_validator import RequestValidator
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from app.services.keys.access import Role
from app.storage import tables
from tests.adapters.framing import SID, media, mulaw, opening
from tests.fixtures.service import services_of
from tests.stream.test_stream import stream
from tests.support import RATE, enroll, eventually, pcm, put_policies, refusal, send


@contextmanager
def connected(client, headers=None, **parameters):
    with client.websocket_connect("ws://127.0.0.1:8000/twilio", headers=headers or {}) as socket:
        for message in opening(**parameters):
            socket.send_json(message)
        yield socket


def call(client, *messages, **parameters):
    """The code that the socket closes with."""
    with connected(client, **parameters) as socket:
        for message in [*messages, {"event": "stop"}]:
            socket.send_json(message)
        return socket.receive()["code"]


def verdict(client, **headers):
    answer = client.get(f"/calls/{SID}", headers=headers).json()
    return answer["verdict"], *((answer[key] or {}).get("name") for key in ("speaker", "watchlist"))


def story(events):
    verdicts = [event["verdict"] for event in events if event["type"] == "verdict"]
    return [now for before, now in zip([None, *verdicts], verdicts, strict=False) if now != before]


def test_a_true_caller_is_accepted_and_only_their_track_is_judged(with_models):
    both = zip(media(mulaw("linda-2")), media(mulaw("john-2"), "outbound"), strict=False)
    others = [{"event": "dtmf", "dtmf": {"digit": "1"}}, {"event": "mark", "mark": {"name": "a"}}]
    assert (
        call(with_models, *others, *(one for pair in both for one in pair), claim="linda") == 1000
    )
    assert verdict(with_models) == ("accept", "linda", None)
    assert with_models.get(f"/calls/{SID}").json()["speech_seconds"] == pytest.approx(6.5, abs=1)


def test_an_impostor_is_rejected_caught_and_counted(with_models):
    client = with_models
    known = enroll(client, "fraud", "john-1", collection="watchlist")
    put_policies(client, max_failed_verifications=1)
    call(client, *media(mulaw("john-2")), claim="linda", watchlist="watchlist")
    assert verdict(client) == ("reject", None, "fraud")
    client.delete(f"/speakers/{known['id']}")
    assert verdict(client) == ("reject", None, None)
    call(client, *media(mulaw("linda-2")), claim="linda")
    assert verdict(client) == ("reject", None, None)


def test_a_change_of_speaker_withdraws_an_accept(with_models):
    events = stream(with_models, pcm("linda-2", "john-2"), claim="linda")
    assert story(events) == ["need_more_speech", "accept", "need_more_speech", "reject"]
    withdrawn = next(e for e in events if e.get("verdict") == "need_more_speech" and e["time"])
    assert 7.2 < withdrawn["time"] < 10
    assert events[-1]["type"] == "final"


def test_music_tones_and_silence_need_more_speech(service):
    time = np.arange(4 * RATE) / RATE
    tones = np.sin(2 * np.pi * np.outer([697, 1209], time)).sum(axis=0) * (time % 0.4 < 0.2)
    notes = 220 * 2 ** (np.array([0, 4, 7, 12, 7, 4, 2, 5]).repeat(RATE // 2) / 12)
    music = sum(np.sin(2 * np.pi * k * notes * time) / k for k in range(1, 9)) * np.exp(
        -3 * (time % 0.5)
    )
    hold = 0.2 * np.concatenate([music, tones, 0 * time, music])
    assert call(service, *media(mulaw(hold)), claim="linda") == 1000
    assert verdict(service)[0] == "need_more_speech"


def test_any_replica_answers_until_the_verdict_expires(open_client, database_url):
    first, second = (open_client(database_url=database_url) for _ in range(2))
    call(first, claim="nobody")
    assert verdict(second) == ("not_enrolled", None, None)
    with services_of(first).database.write() as connection:
        connection.execute(
            tables.calls.update().values(updated_at=datetime.now(UTC) - timedelta(1))
        )
    assert refusal(second.get(f"/calls/{SID}")) == (404, "call_not_found")
    services_of(second).upkeep()
    with services_of(first).database.read() as connection:
        assert not connection.execute(tables.calls.select()).all()


def test_an_identify_key_is_enough_and_reads_only_its_own_collections(service):
    keys = services_of(service).keys
    own, other = (keys.create("phone", Role.IDENTIFY, [name])[1] for name in ("default", "b"))
    assert [call(service, claim="linda", key=key) for key in ("", other, own)] == [1008, 1008, 1000]
    assert call(service, key=own, watchlist="b") == 1008
    assert verdict(service, Authorization=f"Bearer {own}")[0] == "need_more_speech"
    assert (
        service.get(f"/calls/{SID}", headers={"Authorization": f"Bearer {other}"}).status_code
        == 404
    )


@pytest.mark.parametrize(
    ("signed", "token", "public_url", "is_taken"),
    [
        ("wss://127.0.0.1:8000/twilio", "token", None, True),
        ("wss://calls.example/voice/twilio/", "token", "https://calls.example/voice/", True),
        ("wss://calls.example:443/twilio", "token", "wss://calls.example", True),
        ("wss://other.example/twilio", "token", None, False),
        ("wss://127.0.0.1:8000/twilio", "another token", None, False),
        (None, "token", None, False),
    ],
)
def test_signatures_are_twilios_own(open_client, signed, token, public_url, is_taken):
    client = open_client(twilio_auth_token="token", public_url=public_url)
    headers = signed and {
        "X-Twilio-Signature": RequestValidator(token).compute_signature(signed, {})
    }
    try:
        assert call(client, headers=headers) == 1000
    except WebSocketDisconnect:
        assert not is_taken
    assert client.get(f"/calls/{SID}").is_success == is_taken


@pytest.mark.parametrize(
    "message", [[], {"media": {}}, {"event": "media", "media": {"payload": "A"}}]
)
def test_a_malformed_message_ends_the_call_and_frees_its_place(open_client, message):
    client = open_client(max_streams=1)
    assert [call(client, message), call(client, clam="linda"), call(client)] == [1008, 1008, 1000]


def test_calls_count_against_the_stream_limit_until_they_hang_up(start_server):
    server = start_server(max_streams=1)
    enroll(server.client, "linda", "linda-1")
    url = f"{server.url.replace('http', 'ws')}/twilio"
    with connect(url, proxy=None) as first:
        for message in [
            *opening(claim="linda", max_false_match_rate="0.5"),
            *media(mulaw("linda-3")),
        ]:
            first.send(json.dumps(message))
        with connect(url, proxy=None) as second, pytest.raises(ConnectionClosed, match="1013"):
            second.recv()
    eventually(lambda: server.client.get(f"/calls/{SID}").json().get("speech_seconds", 0) > 3)
    assert verdict(server.client)[0] == "accept"
    assert '"error"' not in server.log.read_text()


def test_enrolling_is_refused_for_a_voice_on_the_watchlist(service):
    fields = {"name": "new", "collection": "customers"}
    refused = send(service, "/speakers", "john-2", watchlist="default", **fields)
    assert refusal(refused) == (409, "on_watchlist")
    assert refusal(send(service, "/speakers", "john-2", watchlist="mistyped", **fields))[0] == 404
    enroll(service, "new", "stranger-1", watchlist="default", collection="customers")
