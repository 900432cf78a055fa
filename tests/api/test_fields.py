"""A field that a call would not use is refused, on every route."""

import re

import pytest

from tests.support import PHRASE, enroll, refusal, send

INVALID = (422, "invalid_request")


def test_every_route_refuses_an_unknown_field_and_changes_nothing(open_client, specification):
    speaker = enroll(client := open_client(), "linda", PHRASE, "linda-2")
    ids = {"id": speaker["id"], "sample_id": speaker["samples"][0]["id"], "name": "default"}
    for pattern, operations in specification["paths"].items():
        path = re.sub(r"{(\w+)}", lambda found: ids.get(found[1], "x"), pattern)
        for method, operation in operations.items():
            content = operation.get("requestBody", {}).get("content", {})
            if "multipart/form-data" in content:
                replies = [
                    send(client, path, PHRASE, method=method, nmae="john"),
                    send(client, f"{path}?nmae=john", PHRASE, method=method),
                ]
            else:
                replies = [
                    client.request(method, f"{path}?nmae=john", json={}),
                    client.request(method, path, json={"nmae": "john"}),
                ]
            assert set(map(refusal, replies)) == {INVALID}, (method, pattern)
    assert client.get("/speakers").json()["items"] == [speaker]


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/speakers/ID/verify", "collection"),
        ("/speakers/ID/verify", "name"),
        ("/speakers/ID/samples", "name"),
        ("/speakers/ID/samples", "metadata"),
        ("/identify", "name"),
    ],
)
def test_a_field_of_another_call_is_refused_by_name(open_client, path, field):
    speaker = enroll(client := open_client(), "linda", PHRASE)
    reply = send(client, path.replace("ID", speaker["id"]), PHRASE, **{field: "{}"})
    assert (refusal(reply), reply.json()["field"]) == (INVALID, field)


def test_a_field_that_takes_one_value_is_refused_two(open_client):
    speaker = enroll(client := open_client(), "linda", PHRASE)
    for reply in (
        client.post("/identify?collection=watch&collection=default", content=PHRASE),
        send(client, "/identify?collection=watch", PHRASE, collection="default"),
        client.get("/speakers?name=john&name=linda"),
        client.patch(f"/speakers/{speaker['id']}", content='{"name": "a", "name": "b"}'),
    ):
        assert refusal(reply) == INVALID
        assert "takes one, not 2" in reply.json()["detail"]
    assert client.post("/identify?among=linda&among=john", content=PHRASE).is_success


def test_the_limit_on_length_is_on_what_the_ranges_keep(open_client):
    enroll(open_client(max_audio_seconds=5), "linda", "linda-1", ranges="9-13")
