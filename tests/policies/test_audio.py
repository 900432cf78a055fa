"""Collections that keep no audio."""

import zipfile

import pytest

from app.errors import AppError
from app.scoring import registry
from app.services.keys.access import COMMAND_LINE
from app.services.speakers.erasure import finish_erasing_audio
from app.storage import collections
from tests.fixtures.service import services_of
from tests.support import PHRASE, enroll, identify, named, phrase, put_policies, refusal, send
from voiceid.answers import Policies


def quiet(*_progress):
    pass


def test_no_audio_is_stored_and_the_scores_are_the_same(client, stored_bytes):
    put_policies(client, keep_audio=False)
    speaker = enroll(client, "linda", PHRASE)
    assert send(client, f"/speakers/{speaker['id']}/samples", phrase("linda-2")).is_success
    assert b"fLaC" not in stored_bytes()
    assert not speaker["samples"][0]["has_audio"]

    enroll(client, "linda", PHRASE, phrase("linda-2"), collection="kept")
    assert b"fLaC" in stored_bytes()
    without, kept = (identify(client, "linda-1", collection=c) for c in ("default", "kept"))
    assert without["candidates"][0]["score"] == kept["candidates"][0]["score"]


def test_turning_it_off_erases_the_audio_and_what_classic_engines_made_of_it(client, stored_bytes):
    linda = enroll(client, "linda", "linda-3")
    before = identify(client, "linda-2")
    assert identify(client, "linda-2", engine="vq:mfcc")["candidates"]
    put_policies(client, keep_audio=False)
    assert b"fLaC" not in stored_bytes()
    assert identify(client, "linda-2") == before
    classic = identify(client, "linda-2", engine="vq:mfcc")
    assert (classic["candidates"], [s["id"] for s in classic["skipped"]]) == ([], [linda["id"]])
    assert refusal(send(client, "/speakers", PHRASE, name="x", engine="vq:mfcc"))[0] == 422


def test_an_erasure_that_was_cut_short_is_finished(client, stored_bytes):
    enroll(client, "linda", PHRASE)
    services = services_of(client)
    with services.database.write() as connection:
        collections.set_policies(connection, "default", Policies(keep_audio=False))
    finish_erasing_audio(services.database, services.registry)
    assert b"fLaC" not in stored_bytes()


def test_every_installed_network_can_search_and_none_can_be_replaced(open_client, tiny_model):
    models = services_of(client := open_client()).models
    models.install("mine", first := tiny_model(), quiet)
    put_policies(client, keep_audio=False)
    speaker = enroll(client, "linda", PHRASE)
    assert identify(client, PHRASE, engine="mine")["candidates"][0]["name"] == "linda"
    with pytest.raises(AppError, match="another name"):
        models.install("mine", tiny_model(seed=1), quiet)
    models.install("mine", first, quiet)

    models.install("later", tiny_model(seed=1), quiet)
    assert identify(client, PHRASE, engine="later")["skipped"][0]["name"] == "linda"
    again = send(client, f"/speakers/{speaker['id']}/samples", PHRASE).json()
    assert len(again["samples"]) == 1
    assert identify(client, PHRASE, engine="later")["candidates"][0]["name"] == "linda"


def test_an_upgrade_strands_nobody(open_client, monkeypatch):
    put_policies(client := open_client(), keep_audio=False)
    enroll(client, "linda", "linda-1")
    before = identify(client, "linda-3")
    for version in ("next", "the one after"):
        monkeypatch.setattr(registry, "TEMPLATE_VERSION", version)
        client = open_client()
        assert services_of(client).models.rebuild(None, quiet) == 1
        assert identify(client, "linda-3") == before


@pytest.mark.parametrize("kept_at_first", [False, True])
def test_they_move_between_databases(
    open_client, database_url, stored_bytes, tmp_path, kept_at_first
):
    source, target = open_client(data_dir=tmp_path / "old"), open_client(database_url=database_url)
    file = tmp_path / "a.zip"
    put_policies(target if kept_at_first else source, keep_audio=False)
    enroll(source, "linda", "linda-1")
    services_of(source).exporter.export(COMMAND_LINE, file, None, quiet)
    with zipfile.ZipFile(file) as archive:
        assert any(name.endswith(".flac") for name in archive.namelist()) == kept_at_first
    services_of(target).importer.import_(COMMAND_LINE, file, quiet)
    assert named(target, "linda-3") == "linda"
    assert b"fLaC" not in stored_bytes()
    assert target.get("/collections/default").json()["keep_audio"] is False


def test_an_archives_policies_erase_nothing_that_is_here(open_client, tmp_path):
    source, target = open_client(data_dir=tmp_path / "old"), open_client()
    put_policies(source, keep_audio=False, retention_days=1)
    enroll(source, "linda", PHRASE)
    enroll(target, "john", phrase("john-2"))
    before = target.get("/collections/default").json()
    services_of(source).exporter.export(COMMAND_LINE, tmp_path / "a.zip", None, quiet)
    services_of(target).importer.import_(COMMAND_LINE, tmp_path / "a.zip", quiet)
    assert target.get("/collections/default").json() == before | {"speakers": 2}
