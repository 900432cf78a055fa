"""Limits on failed verifications, and on a key's requests."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from app.services.keys import rate_limits
from app.services.keys.access import Role
from app.storage import tables
from tests.fixtures.service import services_of
from tests.stream.test_stream import opened
from tests.support import PHRASE, enroll, named, phrase, put_policies, refusal, send

IMPOSTOR = phrase("john-2")


def test_failures_count_on_every_replica_and_expire(open_client, database_url, trail):
    first, second = (open_client(database_url=database_url) for _ in range(2))
    linda = enroll(first, "linda", "linda-1")
    put_policies(first, max_failed_verifications=2)
    verify = f"/speakers/{linda['id']}/verify"
    assert send(first, verify, "linda-3").json()["match"]
    assert not send(first, verify, IMPOSTOR).json()["match"]
    assert named(second, IMPOSTOR, among=["linda", "nobody"]) is None
    outcomes = [action.removeprefix("verification_") for _, action in trail(first, linda["id"])]
    assert outcomes == ["enrolled", "passed", "failed", "failed"]

    for reply in (
        send(second, verify, "linda-3"),
        send(first, "/identify", "linda-3", among="linda"),
        send(first, "/timeline", "linda-3", among="linda"),
    ):
        assert refusal(reply) == (429, "too_many_failures")
        assert 3500 < int(reply.headers["retry-after"]) <= 3600
    assert named(first, "linda-3") == "linda"

    with services_of(first).database.write() as connection:
        connection.execute(tables.events.update().values(at=datetime.now(UTC) - timedelta(hours=1)))
    assert send(second, verify, "linda-3").json()["match"]


def test_attempts_that_race_get_no_more_answers_than_the_limit(client):
    verify = f"/speakers/{enroll(client, 'linda', PHRASE)['id']}/verify"
    put_policies(client, max_failed_verifications=3)
    with ThreadPoolExecutor(8) as pool:
        statuses = Counter(pool.map(lambda _: send(client, verify, IMPOSTOR).status_code, range(8)))
    assert statuses == {200: 3, 429: 5}


def test_a_key_is_held_to_its_rate_and_no_other_is(open_client, monkeypatch):
    keys, now = services_of(client := open_client()).keys, [1000.0]
    monkeypatch.setattr(rate_limits, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    limited, free = (keys.create("app", Role.IDENTIFY, (), rate)[1] for rate in (3, None))

    def ask(token):
        return client.get("/engines", headers={"Authorization": f"Bearer {token}"})

    assert [ask(limited).status_code for _ in range(4)] == [200, 200, 200, 429]
    assert ask(limited).headers["retry-after"] == "20"
    with opened(client, key=limited) as socket:
        assert socket.receive_json()["code"] == "rate_limited"
    assert ask(free).status_code == 200
    now[0] += 20
    assert [ask(limited).status_code for _ in range(2)] == [200, 429]
