"""Every later version must open the files in tests/data. Add to them; never change them."""

import shutil

import pytest

from app.services.keys.access import COMMAND_LINE
from tests.fixtures.service import services_of
from tests.support import ROOT, enroll, identify

DATA = ROOT / "tests/data/version-1"
FIXTURE_KEY = "vid_0675106499ec_b4753a603e6fca72117b2c56951da61dd88626c4fbc86068"


@pytest.fixture
def old_database(open_client, tmp_path):
    (tmp_path / "old").mkdir()
    shutil.copy(DATA / "voiceid.db", tmp_path / "old")
    return open_client(data_dir=tmp_path / "old")


def check_speakers(client):
    (linda,) = client.get("/speakers").json()["items"]
    assert linda["id"] == "72283d0a-ef32-4f62-bd0a-42ddb4dc60f3"
    assert (linda["name"], linda["metadata"]) == ("linda", {"team": "support"})
    assert [sample["seconds"] for sample in linda["samples"]] == [2.5, 2.5]
    enroll(client, "john", "john-3")
    assert identify(client, "linda-3")["candidates"][0]["id"] == linda["id"]
    assert identify(client, "john-3", collection="guests")["candidates"][0]["name"] == "Иван"


def test_the_first_database_opens_with_its_speakers_and_its_key(old_database):
    assert old_database.get("/speakers").status_code == 401
    old_database.headers["Authorization"] = f"Bearer {FIXTURE_KEY}"
    check_speakers(old_database)


def test_the_first_archive_imports(client):
    services_of(client).transfer.import_(COMMAND_LINE, DATA / "export.zip", lambda *_: None)
    check_speakers(client)
