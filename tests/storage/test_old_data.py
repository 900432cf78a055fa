"""Every later version must open the files in tests/data. Add to them; never change them.

Each `odd-names` folder was made by that version's own service. Its JSON files record what the
service then held: a key, the collections, the size of the audit trail and the speakers.
"""

import json
import shutil
import subprocess

import pytest

from app.services.keys.access import COMMAND_LINE
from app.storage import events
from tests.fixtures.databases import postgres_programs
from tests.fixtures.service import services_of
from tests.support import ROOT, enroll, identify, named, refusal, send

FIRST = ROOT / "tests/data/version-1"
FIRST_KEY = "vid_0675106499ec_b4753a603e6fca72117b2c56951da61dd88626c4fbc86068"


@pytest.fixture(
    params=sorted(ROOT.glob("tests/data/version-*/odd-names")), ids=lambda path: path.parent.name
)
def folder(request):
    return request.param


@pytest.fixture
def open_copy(open_client, tmp_path):
    def opened(folder):
        (tmp_path / "old").mkdir()
        shutil.copy(folder / "voiceid.db", tmp_path / "old")
        return open_client(data_dir=tmp_path / "old")

    return opened


def import_archive(client, folder):
    services_of(client).importer.import_(COMMAND_LINE, folder / "export.zip", lambda *_: None)


def check_first_speakers(client):
    (linda,) = client.get("/speakers").json()["items"]
    assert linda["id"] == "72283d0a-ef32-4f62-bd0a-42ddb4dc60f3"
    assert (linda["name"], linda["metadata"]) == ("linda", {"team": "support"})
    assert [sample["seconds"] for sample in linda["samples"]] == [2.5, 2.5]
    enroll(client, "john", "john-3")
    assert identify(client, "linda-3")["candidates"][0]["id"] == linda["id"]
    assert identify(client, "john-3", collection="guests")["candidates"][0]["name"] == "Иван"


def test_the_first_database_opens_with_its_speakers_and_its_key(open_copy):
    client = open_copy(FIRST)
    assert client.get("/speakers").status_code == 401
    client.headers["Authorization"] = f"Bearer {FIRST_KEY}"
    check_first_speakers(client)


def test_the_first_archive_imports(client):
    import_archive(client, FIRST)
    check_first_speakers(client)


def check_speakers(client, recorded):
    """Each is as they were, is reached by their exact name, and can be searched and changed."""
    for old in recorded:
        where = {"collection": old["collection"]}
        (new,) = client.get("/speakers", params=where | {"name": old["name"]}).json()["items"]
        for sample, old_sample in zip(new["samples"], old["samples"], strict=True):
            assert old_sample.items() <= sample.items()
        assert (old | {"samples": new["samples"]}).items() <= new.items()
        answer = identify(client, "linda-3", among=old["name"], **where)
        assert [candidate["id"] for candidate in answer["candidates"]] == [old["id"]]
        change = {"name": old["name"], "metadata": {}}
        assert client.patch(f"/speakers/{old['id']}", json=change).status_code == 200
    assert sum(one["speakers"] for one in client.get("/collections").json()) == len(recorded)
    assert client.get("/speakers?collection=a/b&search=emile zola").json()["total"] == 2
    assert named(client, "john-3").startswith("john")


def check_later_features(client, record):
    """From version 2 on: policies, opt-outs, recordings, and a speaker with no audio above."""
    for path, old in record.get("pages", {}).items():
        assert old.items() <= client.get(path).json().items()
    for name in record.get("opted_out", []):
        assert refusal(send(client, "/speakers", "john-3", name=name)) == (409, "opted_out")


def check_database(client, record_file):
    record = json.loads(record_file.read_text())
    client.headers["Authorization"] = f"Bearer {record['key']}"
    assert [one["name"] for one in client.get("/collections").json()] == record["collections"]
    with services_of(client).database.read() as connection:
        assert len(list(events.trail(connection))) == record["events"]
    check_speakers(client, record["speakers"])
    check_later_features(client, record)

    for collection in ("a/\u200bb", "\u3164"):
        enroll(client, "newcomer", "john-3", collection=collection)
        assert client.delete(f"/collections/{collection}").status_code == 204
    assert client.get("/collections/a/b").json()["speakers"] == 2


def test_an_old_data_folder_opens_whole(open_copy, folder):
    check_database(open_copy(folder), folder / "sqlite.json")


def test_an_old_postgresql_database_opens_whole(open_client, postgres, folder):
    url = postgres.create_database()
    restore = [
        postgres_programs() / "psql",
        "-Xq",
        "-vON_ERROR_STOP=1",
        "-f",
        "postgresql.sql",
        url,
    ]
    subprocess.run(restore, check=True, cwd=folder, stdout=subprocess.DEVNULL)
    check_database(open_client(database_url=url), folder / "postgresql.json")


def test_an_old_archive_imports_whole(client, folder):
    import_archive(client, folder)
    record = json.loads((folder / "sqlite.json").read_text())
    check_speakers(client, record["speakers"])
    check_later_features(client, record)


def test_an_old_encrypted_database_and_archive_open(open_client, tmp_path):
    folder, key = ROOT / "tests/data/version-2/encrypted", "A" * 43
    (tmp_path / "old").mkdir()
    shutil.copy(folder / "voiceid.db", tmp_path / "old")
    old, new = (
        open_client(data_dir=tmp_path / name, encryption_key=key) for name in ("old", "new")
    )
    import_archive(new, folder)
    for client in (old, new):
        assert client.get("/speakers").json()["items"][0]["metadata"] == {"team": "support"}
        assert identify(client, "linda-3")["candidates"][0]["name"] == "linda"
