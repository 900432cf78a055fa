from urllib.parse import quote

import pytest
from sqlalchemy import event

from app.errors import AppError
from app.services.keys.access import Role
from app.storage import events
from tests.fixtures.service import services_of
from tests.storage.speakers import add_speakers
from tests.support import enroll, identify, refusal, send

NOT_FOUND = 404, "collection_not_found"


def put(client, name, **options):
    return client.put(f"/collections/{quote(name, safe='')}", json={}, **options)


def sizes(client):
    return {one["name"]: one["speakers"] for one in client.get("/collections").json()}


def test_a_collection_exists_from_put_or_enrollment_until_delete(client):
    assert sizes(client) == {"default": 0}
    assert [put(client, "empty").status_code for _ in range(2)] == [201, 200]
    assert identify(client, "linda-3", collection="empty")["candidates"] == []
    linda = enroll(client, "linda", "linda-3", collection="home")
    assert put(client, "home").json().items() >= {"name": "home", "speakers": 1}.items()
    client.delete(f"/speakers/{linda['id']}")
    assert client.get("/collections/home").json().items() >= {"name": "home", "speakers": 0}.items()
    assert client.delete("/collections/home").status_code == 204
    assert sizes(client) == {"default": 0, "empty": 0}


def test_a_mistyped_collection_is_not_found_and_not_created(client):
    with client.websocket_connect("ws://127.0.0.1/stream") as stream:
        stream.send_json({"encoding": "s16le", "sample_rate": 16000, "collection": "defualt"})
        assert stream.receive_json()["code"] == "collection_not_found"
    for reply in (
        send(client, "/identify", "linda-3", collection="defualt"),
        send(client, "/timeline", "linda-3", collection="defualt"),
        client.get("/speakers?collection=defualt"),
        client.get("/collections/defualt"),
        client.delete("/collections/defualt"),
    ):
        assert refusal(reply) == NOT_FOUND
    assert send(client, "/speakers", b"not audio", name="a", collection="defualt").is_client_error
    assert client.put("/collections/defualt", json={"keep": 1}).status_code == 422
    assert sizes(client) == {"default": 0}


def test_any_name_works_in_the_path(client):
    names = ["a", "a/b", "a/", "/a", "a/../b", "v1.2", "訪客", "50% off?#", " .", " .."]
    assert [put(client, name).json()["name"] for name in names] == [n.strip() for n in names]
    for name in names:
        path = f"/collections/{quote(name, safe='')}"
        assert client.get(path).json()["name"] == name.strip()
        assert client.delete(path).status_code == 204
    assert sizes(client) == {"default": 0}


def test_no_slip_deletes_a_collection(open_client):
    client = open_client()
    add_speakers(client, ["linda"])
    add_speakers(client, ["john"], "home")
    assert refusal(client.delete("/collections/default")) == (409, "default_collection")
    for path in ("", "/", "/home/", "/home/john", "/ho\u200bme", "/Home"):
        assert client.delete(f"/collections{path}").is_client_error
    assert sizes(client) == {"default": 1, "home": 1}


def test_a_lookalike_or_blank_name_is_refused(client):
    put(client, "my home")
    taken, blank = (409, "collection_name_taken"), (422, "invalid_request")
    for name, expected in {"my  home": taken, "de\xadfault": taken, "\u3164": blank}.items():
        assert refusal(put(client, name)) == expected
        assert refusal(send(client, "/speakers", "linda-3", name="a", collection=name)) == expected
        with pytest.raises(AppError) as caught:
            services_of(client).keys.create("door", Role.ENROLL, [name])
        assert caught.value.problem.code == expected[1]
    assert sizes(client) == {"default": 0, "my home": 0}


def test_a_confined_key_cannot_tell_what_else_exists(open_client):
    client = open_client()
    put(client, "other")
    keys = services_of(client).keys
    confined = keys.create("tenant", Role.ADMIN, ["my  home"])[1]
    put(client, "my home", headers={"Authorization": f"Bearer {keys.create('a', Role.ADMIN)[1]}"})
    client.headers["Authorization"] = f"Bearer {confined}"
    for method, body in {"GET": None, "PUT": {}, "DELETE": None}.items():
        real, absent = (
            client.request(method, f"/collections/{name}", json=body) for name in ("other", "none")
        )
        assert (real.status_code, real.text) == (403, absent.text)
    assert put(client, "my  home").status_code == 201
    assert sizes(client) == {"my  home": 0}


def test_delete_erases_and_audits_everyone_and_replicas_follow(client, open_client, database_url):
    replica = open_client(database_url=database_url)
    kept = enroll(client, "linda", "linda-3")
    ids = [enroll(client, "linda", "linda-3", collection="home")["id"]]
    assert len(identify(replica, "linda-3", collection="home")["candidates"]) == 1
    ids += add_speakers(client, "abcde", "home", seconds=500)  # too much audio for one batch
    ids += add_speakers(client, "f", "home", seconds=5000)

    assert client.delete("/collections/home").status_code == 204
    assert refusal(send(replica, "/identify", "linda-3", collection="home")) == NOT_FOUND
    assert {client.get(f"/speakers/{id_}").status_code for id_ in ids} == {404}
    with services_of(client).database.read() as connection:
        deleted = [one.speaker_id for one in events.trail(connection) if one.action == "deleted"]
    assert sorted(deleted) == sorted(ids)
    put(client, "home")
    assert identify(replica, "linda-3", collection="home")["candidates"] == []
    assert client.get("/speakers").json()["items"] == [kept]


def test_a_search_makes_no_query_just_to_find_its_collection(open_client):
    client, statements = open_client(api_key="key"), []
    client.headers["Authorization"] = "Bearer key"
    enroll(client, "linda", "linda-3")
    identify(client, "linda-3")
    engine = services_of(client).database.engine
    event.listen(engine, "before_cursor_execute", lambda *call: statements.append(call[2]))
    identify(client, "linda-3")
    assert len(statements) == 1
