"""Consent, opt-outs, retention, and a person's copy of their data."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event

from app.services.keys.access import COMMAND_LINE, Role
from app.storage import tables
from tests.fixtures.service import services_of
from tests.support import PHRASE, add_recording, enroll, named, phrase, put_policies, refusal, send


def move(source, target, file):
    services_of(source).exporter.export(COMMAND_LINE, file, None, lambda *_: None)
    return services_of(target).importer.import_(COMMAND_LINE, file, lambda *_: None)


def test_policies_change_one_at_a_time_and_only_by_an_admin(client):
    put_policies(client, retention_days=30, require_consent=True)
    after = put_policies(client, retention_days=None, max_false_match_rate=0.2)
    assert (after["require_consent"], after["retention_days"]) == (True, None)
    assert send(client, "/identify", PHRASE).json()["max_false_match_rate"] == 0.2

    token = services_of(client).keys.create("app", Role.ENROLL)[1]
    client.headers["Authorization"] = f"Bearer {token}"
    assert client.put("/collections/default", json={}).json() == after
    for name in ("default", "new"):
        assert client.put(f"/collections/{name}", json={"keep_audio": False}).status_code == 403
    assert client.get("/collections").json() == [after]


@pytest.mark.parametrize(
    "wrong", [{"keep_audio": None}, {"keep_audio": "no"}, {"retention_days": 0}, {"keep": False}]
)
def test_a_wrong_policy_is_refused(open_client, wrong):
    assert refusal(open_client().put("/collections/a", json=wrong)) == (422, "invalid_request")


def test_consent_is_required_stored_and_exported(client, open_client, tmp_path):
    earlier = enroll(client, "john", phrase("john-2"))
    put_policies(client, require_consent=True)
    for reply in (
        send(client, "/speakers", PHRASE, name="linda"),
        send(client, "/speakers", PHRASE, name="linda", consent="  "),
        send(client, f"/speakers/{earlier['id']}/samples", "john-3"),
    ):
        assert refusal(reply) == (422, "consent_required")
    linda = enroll(client, "linda", PHRASE, consent="Form 7, signed")
    age = datetime.now(UTC) - datetime.fromisoformat(linda["consent"]["recorded_at"])
    assert (linda["consent"]["text"], age.seconds) == ("Form 7, signed", 0)
    more = send(client, f"/speakers/{linda['id']}/samples", phrase("linda-2")).json()
    assert more["consent"] == linda["consent"]
    assert client.patch(f"/speakers/{earlier['id']}", json={"consent": "Aloud"}).json()["consent"]

    move(client, other := open_client(data_dir=tmp_path / "other"), tmp_path / "a.zip")
    assert other.get("/speakers").json() == client.get("/speakers").json()


def test_an_opt_out_erases_keeps_out_and_can_be_lifted(client, stored_bytes, trail):
    linda, john = enroll(client, "Lindá Ø", PHRASE), enroll(client, "john", phrase("john-2"))
    assert client.post("/opt-outs", json={"name": "Lindá Ø"}).status_code == 204
    assert "Lindá Ø".encode() not in stored_bytes()
    assert [action for _, action in trail(client, linda["id"])][1:] == ["opted_out", "deleted"]
    for name in ("Lindá Ø", "Linda\u0301  Ø\u200b"):
        assert refusal(send(client, "/speakers", PHRASE, name=name)) == (409, "opted_out")
        assert refusal(client.patch(f"/speakers/{john['id']}", json={"name": name}))[0] == 409
    enroll(client, "Lindá Ø", PHRASE, collection="elsewhere")

    assert client.delete("/opt-outs", params={"name": "Lindá Ø"}).status_code == 204
    assert refusal(client.delete("/opt-outs?name=Lindá Ø")) == (404, "opt_out_not_found")
    enroll(client, "Lindá Ø", PHRASE)


def test_opt_outs_travel_and_an_old_archive_does_not_undo_them(client, open_client, tmp_path):
    enroll(other := open_client(data_dir=tmp_path / "other"), "linda", PHRASE)
    other.post("/opt-outs", json={"name": "john"})
    client.post("/opt-outs", json={"name": "linda"})
    assert move(other, client, tmp_path / "a.zip") == (0, 0, 1)
    for name in ("linda", "john"):
        assert refusal(send(client, "/speakers", PHRASE, name=name)) == (409, "opted_out")


def test_retention_erases_the_unused_once_across_replicas(open_client, database_url, trail):
    first, second = (open_client(database_url=database_url) for _ in range(2))
    _, john = enroll(first, "linda", "linda-1"), enroll(first, "john", "john-3")
    enroll(first, "john", "john-3", collection="forever")
    add_recording(first, "stranger-2")
    long_ago = datetime.now(UTC) - timedelta(days=31)
    with services_of(first).database.write() as connection:
        connection.execute(tables.speakers.update().values(active_at=long_ago))
        connection.execute(tables.recordings.update().values(created_at=long_ago))
    assert named(second, "linda-3") == "linda"
    services_of(second).matches.flush()
    put_policies(first, retention_days=30)

    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda client: services_of(client).upkeep(), [first, second] * 2))
    assert [one["name"] for one in second.get("/speakers").json()["items"]] == ["linda"]
    assert trail(first, john["id"])[1:] == [("retention", "deleted")]
    assert first.get("/recordings").json()["total"] == first.get("/voices").json()["total"] == 0
    assert first.get("/collections/forever").json()["speakers"] == 1


def test_searches_do_not_each_write(service):
    writes = []

    @event.listens_for(services_of(service).database.engine, "before_cursor_execute")
    def count(_connection, _cursor, statement, *_):
        writes.extend(["write"] * statement.startswith("UPDATE speakers"))

    assert [named(service, "linda-3") for _ in range(10)] == ["linda"] * 10
    services_of(service).matches.flush()
    assert 1 <= len(writes) <= 2


def test_one_command_gives_a_person_their_data(voiceid, open_client, tmp_path):
    linda = enroll(client := open_client(), "linda", "linda-1", consent="Aloud")
    enroll(client, "john", "john-3")
    send(client, f"/speakers/{linda['id']}/verify", "linda-3")
    add_recording(client, "linda-2", name="Monday")
    voiceid("speakers", "export", "linda", tmp_path / "linda.zip")
    with zipfile.ZipFile(tmp_path / "linda.zip") as archive:
        files = {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist()}
    assert files[f"{linda['samples'][0]['id']}.flac"].startswith(b"fLaC")
    assert json.loads(files["speaker.json"])["consent"]["text"] == "Aloud"
    actions = [entry["action"] for entry in json.loads(files["audit.json"])]
    assert actions == ["enrolled", "verification_passed"]
    assert json.loads(files["recordings.json"])[0]["name"] == "Monday"
    assert len(files) == 5
    voiceid("speakers", "export", "nobody", tmp_path / "nobody.zip", code=3)
    assert not (tmp_path / "nobody.zip").exists()


def test_policies_and_opt_outs_on_the_command_line(voiceid, tmp_path):
    (clip := tmp_path / "linda.wav").write_bytes(PHRASE)
    voiceid("collections", "set", "mistyped", "--require-consent", code=3)
    done = voiceid("collections", "set", "default", "--require-consent", "--no-keep-audio")
    assert "enroll again" in done.err
    assert "consent" in voiceid("enroll", "linda", clip, code=3).err
    voiceid("opt-outs", "add", "linda")
    assert "opted out" in voiceid("enroll", "linda", clip, "--consent", "Aloud", code=3).err
    voiceid("opt-outs", "lift", "linda")
    voiceid("enroll", "linda", clip, "--consent", "Aloud")
    for days, stored in (("1.5", 1.5), ("none", None)):
        voiceid("collections", "set", "default", "--retention-days", days)
        assert voiceid("collections", "list", "--json").json()[0]["retention_days"] == stored
