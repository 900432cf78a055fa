"""Docs, request ids, logs, metrics and the audit trail."""

import json
import logging
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from app.api.logs import JsonFormatter
from app.services.keys.access import Role
from app.storage import events, speakers
from tests.fixtures.service import services_of
from tests.support import PHRASE, cut, enroll, identify, refusal, send


def test_unknown_paths_and_methods_get_problem_documents(open_client):
    client = open_client()
    assert refusal(client.get("/nowhere")) == (404, "not_found")
    assert refusal(client.get("/identify")) == (405, "method_not_allowed")
    assert client.get("/identify").headers["allow"] == "POST"


def test_docs_work_offline_and_have_file_pickers(open_client, specification):
    client = open_client()
    links = re.findall(r'(?:src|href)="([^"]+)"', client.get("/docs").text)
    assert links and all(
        link.startswith("/docs/") and client.get(link).is_success for link in links
    )
    for path in ("/speakers", "/identify", "/compare", "/speakers/{id}/samples"):
        form = specification["paths"][path]["post"]["requestBody"]["content"]["multipart/form-data"]
        schema = specification["components"]["schemas"][form["schema"]["$ref"].split("/")[-1]]
        audio = schema["properties"]["audio"]
        assert audio.get("items", audio).items() >= {"type": "string", "format": "binary"}.items()


@pytest.mark.parametrize(("given", "kept"), [("job-7.a", True), ("a b", False), ("x" * 65, False)])
def test_a_callers_request_id_is_kept_if_it_is_plain(open_client, given, kept):
    reply = open_client().get("/nowhere", headers={"X-Request-ID": given})
    assert reply.headers["x-request-id"] and (reply.headers["x-request-id"] == given) == kept


def test_a_fault_is_logged_under_its_request_id_without_its_text(open_client, caplog, monkeypatch):
    def fail(*_arguments, name, **_options):
        raise RuntimeError(name)

    monkeypatch.setattr(speakers, "page", fail)
    caplog.set_level(logging.INFO, "app")
    client = open_client()
    with monkeypatch.context() as patch:
        patch.setattr(caplog.handler, "formatter", JsonFormatter())
        reply = client.get("/speakers?name=Rumpelstiltskin")
    assert refusal(reply) == (500, "internal_error")
    fault, request = map(json.loads, caplog.text.splitlines()[-2:])
    assert (fault["error"], request["route"], request["status"]) == (
        "RuntimeError",
        "/speakers",
        500,
    )
    assert fault["request_id"] == request["request_id"] == reply.headers["x-request-id"]
    assert "Rumpel" not in caplog.text + reply.text


def test_metrics_time_each_stage_and_count_requests_by_pattern(open_client):
    client = open_client()
    client.get(f"/speakers/{enroll(client, 'linda', PHRASE)['id']}")
    identify(client, PHRASE, max_false_match_rate=1)
    for number in range(3):
        client.request(f"ODD{number}", f"/made-up-{number}")
    families = text_string_to_metric_families(client.get("/metrics").text)
    values = {
        (sample.name, *(label for _, label in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }
    for stage in ("queue", "decode", "detect", "embed", "search", "store"):
        assert values["voiceid_stage_seconds_sum", stage] > 0
    assert values["voiceid_request_seconds_count", "GET", "/speakers/{id}", "200"] == 1
    assert values["voiceid_request_seconds_count", "other", "other", "404"] == 3
    assert values["voiceid_decisions_total", "compact", "named"] == 1


def test_the_audit_trail_says_which_key_changed_which_id(client):
    first = enroll(client, "local", PHRASE)["id"]
    key, token = services_of(client).keys.create("app", Role.ADMIN)
    client.headers["Authorization"] = f"Bearer {token}"
    second = enroll(client, "linda", PHRASE, collection="b")
    path = f"/speakers/{second['id']}"
    client.patch(path, json={"name": "Lin"})
    send(client, f"{path}/samples", cut("linda-3", 1, 2))
    client.delete(f"{path}/samples/{second['samples'][0]['id']}")
    assert send(client, "/speakers", PHRASE, name="local").status_code == 409
    identify(client, PHRASE)
    client.delete(path)

    with services_of(client).database.read() as connection:
        trail = [(e.actor, e.action, e.collection, e.speaker_id) for e in events.trail(connection)]
    actions = ["enrolled", "changed", "changed", "changed", "deleted"]
    assert trail == [
        ("this machine", "enrolled", "default", first),
        *[(f"key {key.id}", action, "b", second["id"]) for action in actions],
    ]
