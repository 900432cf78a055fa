import json
import sqlite3
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from errno import ENOSPC
from io import BytesIO

import numpy as np
import pytest
import soundfile
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from app.audio.flac import encode_flac
from app.cli.commands import command_table
from app.errors import AppError, Problem
from app.services.keys.access import COMMAND_LINE
from app.services.transfer.importing import Imported
from app.storage import events, speakers
from tests.fixtures.service import services_of
from tests.support import RATE, ROOT, cut, enroll, identify, phrase, send, wav

ARCHIVE = ROOT / "tests/data/version-1/export.zip"


def export(client, path, collection=None, on_progress=lambda *_: None):
    return services_of(client).exporter.export(COMMAND_LINE, path, collection, on_progress)


def load(client, path=ARCHIVE, on_progress=lambda *_: None):
    return services_of(client).importer.import_(COMMAND_LINE, path, on_progress)


def everyone(client):
    names = [collection["name"] for collection in client.get("/collections").json()]
    pages = [client.get("/speakers", params={"collection": name}).json() for name in names]
    return [speaker for page in pages for speaker in page["items"]]


def trail(client):
    with services_of(client).database.read() as connection:
        return [(e.actor, e.action, e.speaker_id) for e in events.trail(connection)]


def members(path=ARCHIVE):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(path, files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def refused(client, path):
    before = everyone(client), trail(client)
    with pytest.raises(AppError) as caught:
        load(client, path)
    assert (everyone(client), trail(client)) == before
    return caught.value


def test_sqlite_to_postgresql_and_back_keeps_ids_audio_and_scores(open_client, postgres, tmp_path):
    first = open_client()
    metadata = {"big": 2**70, "fraction": 0.1, "nul": "\0", "text": "é𝄞", "deep": [{"a": [None]}]}
    enroll(first, "linda", "linda-3", cut("linda-2", 0, 3), metadata=json.dumps(metadata))
    enroll(first, "جون", "john-3")
    enroll(first, "guest", "stranger-2", collection="訪客")
    second = open_client(data_dir=tmp_path / "second", database_url=postgres.create_database())
    third = open_client(data_dir=tmp_path / "third")

    assert export(first, tmp_path / "1.zip") == 3
    assert load(second, tmp_path / "1.zip") == Imported(added=3, present=0, opted_out=0)
    export(second, tmp_path / "2.zip")
    load(third, tmp_path / "2.zip")

    assert everyone(first) == everyone(second) == everyone(third)
    assert everyone(third)[0]["metadata"] == metadata
    assert everyone(third)[0]["samples"][0]["filename"]
    for engine in ("compact", "vq:mfcc"):
        expected = identify(first, cut("john-2", 0, 3), engine=engine)
        assert identify(second, cut("john-2", 0, 3), engine=engine) == expected
        assert identify(third, cut("john-2", 0, 3), engine=engine) == expected
    sent, returned = members(tmp_path / "1.zip"), members(tmp_path / "2.zip")
    assert sent | {"manifest.json": b""} == returned | {"manifest.json": b""}


def test_importing_twice_changes_nothing_and_never_overwrites(client):
    load(client)
    client.patch(f"/speakers/{everyone(client)[0]['id']}", json={"name": "renamed"})
    before = everyone(client), trail(client)
    assert load(client) == Imported(added=0, present=2, opted_out=0)
    assert (everyone(client), trail(client)) == before


def test_a_running_service_searches_what_was_imported(client):
    enroll(client, "john", "john-3")
    assert len(identify(client, "linda-3")["candidates"]) == 1
    load(client)
    assert identify(client, "linda-3")["candidates"][0]["name"] == "linda"


def test_one_collection_is_exported_privately_and_audited(client, tmp_path):
    load(client)
    linda, ivan = (speaker["id"] for speaker in everyone(client))
    target = tmp_path / "out" / "guests.zip"
    target.parent.mkdir()
    target.write_text("an older export")

    assert export(client, target, "guests") == 1
    assert json.loads(members(target)["manifest.json"])["speakers"] == [ivan]
    assert not any(linda in name for name in members(target))
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    assert list(target.parent.iterdir()) == [target]
    assert trail(client) == [
        ("command line", "imported", linda),
        ("command line", "imported", ivan),
        ("command line", "exported", ivan),
    ]


def test_an_empty_database_round_trips(client, tmp_path):
    assert export(client, tmp_path / "none.zip") == 0
    assert load(client, tmp_path / "none.zip") == Imported(added=0, present=0, opted_out=0)


def test_empty_collections_travel_too(client, open_client, tmp_path):
    client.put("/collections/spare", json={})
    export(client, tmp_path / "a.zip")
    load(other := open_client(data_dir=tmp_path / "other"), tmp_path / "a.zip")
    assert (
        other.get("/collections/spare").json().items() >= {"name": "spare", "speakers": 0}.items()
    )


def test_an_export_of_nobody_replaces_no_file(client, tmp_path):
    (backup := tmp_path / "backup.zip").write_text("old")
    with pytest.raises(AppError, match="nobody to export"):
        export(client, backup)
    assert [path.read_text() for path in tmp_path.glob("backup*")] == ["old"]


def test_a_mistyped_location_is_refused_and_nothing_is_created(
    voiceid, database_url, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VOICEID_DATABASE_URL", database_url or "")
    (backup := tmp_path / "backup.zip").write_text("old")
    for _ in range(2):
        assert "Check VOICEID_DATA_DIR" in voiceid("export", "backup.zip", code=5).err
    assert list(tmp_path.iterdir()) == [backup] and backup.read_text() == "old"


def test_a_failed_export_leaves_the_old_file_and_no_other(open_client, tmp_path):
    client = open_client()
    load(client)
    (folder := tmp_path / "out").mkdir()
    (folder / "backup.zip").write_text("old")

    def run_out_of_space(*_):
        raise OSError(ENOSPC, "No space left on device")

    with pytest.raises(AppError, match="No space left") as caught:
        export(client, folder / "backup.zip", on_progress=run_out_of_space)
    assert caught.value.problem is Problem.STORAGE_FULL
    assert "exported" not in {action for _, action, _ in trail(client)}
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"backup.zip": "old"}


@pytest.mark.parametrize(
    ("target", "collection", "words"),
    [
        ("a.zip", "gusets", "no collection named"),
        ("absent/a.zip", None, "No such file"),
        (".", None, "is not a file"),
        ("data/voiceid.db", None, "is the database"),
    ],
)
def test_export_says_what_is_wrong(open_client, tmp_path, target, collection, words):
    with pytest.raises(AppError, match=words):
        export(open_client(), tmp_path / target, collection)


def test_an_export_holds_up_no_erasure_and_omits_who_was_erased(client, tmp_path):
    load(client)
    ids = {speaker["id"] for speaker in everyone(client)}

    def erase_all(done, _total):
        if done == 1:
            assert {client.delete(f"/speakers/{id_}").status_code for id_ in ids} == {204}

    assert export(client, tmp_path / "a.zip", on_progress=erase_all) == 1
    assert sum(any(id_ in name for name in members(tmp_path / "a.zip")) for id_ in ids) == 1


def test_samples_replaced_during_an_export_come_out_whole(client, tmp_path, monkeypatch):
    speaker = enroll(client, "linda", cut("linda-2", 0, 1), cut("linda-2", 1, 2.2))
    read_flac, reads = speakers.read_flac, []

    def replace_after_first_read(connection, sample_id):
        reads.append(read_flac(connection, sample_id))
        if len(reads) == 1:
            path = f"/speakers/{speaker['id']}/samples"
            send(client, path, "linda-3", method="PUT", force=True).raise_for_status()
        return reads[-1]

    monkeypatch.setattr(speakers, "read_flac", replace_after_first_read)
    export(client, tmp_path / "a.zip")
    monkeypatch.undo()

    (expected,) = everyone(client)
    assert sum(name.endswith(".flac") for name in members(tmp_path / "a.zip")) == 1
    client.delete(f"/speakers/{speaker['id']}")
    load(client, tmp_path / "a.zip")
    assert everyone(client) == [expected]


def test_a_name_passed_on_during_an_export_does_not_spoil_it(open_client, tmp_path):
    client = open_client()
    first, second = (enroll(client, name, phrase("linda-2"))["id"] for name in "ab")

    def rename(done, _total):
        if done == 1:
            for id_, name in ((first, "c"), (second, "a")):
                client.patch(f"/speakers/{id_}", json={"name": name}).raise_for_status()

    export(client, tmp_path / "a.zip", on_progress=rename)
    assert load(open_client(data_dir=tmp_path / "other"), tmp_path / "a.zip").added == 2


def test_others_write_while_an_import_decodes(client):
    def enroll_one(done, _total):
        with ThreadPoolExecutor() as pool:
            pool.submit(enroll, client, f"meanwhile {done}", phrase("john-2")).result()

    load(client, on_progress=enroll_one)
    assert len(everyone(client)) == 4


@pytest.mark.parametrize("name", ["Иван", "Ив\u200bан"], ids=ascii)
def test_a_name_clash_in_the_last_speaker_imports_nobody(client, name):
    enroll(client, name, phrase("john-2"), collection="guests")
    error = refused(client, ARCHIVE)
    assert error.problem is Problem.NAME_TAKEN
    assert "'Иван'" in error.detail


def test_a_sample_id_that_is_taken_imports_nobody(client, tmp_path):
    files = members()
    first, *_, last = (name[-41:-5] for name in files if name.endswith(".flac"))
    files = {
        name.replace(last, first): data.replace(last.encode(), first.encode())
        for name, data in files.items()
    }
    assert "id of another sample" in refused(client, zipped(tmp_path / "a.zip", files)).detail


def last(files, ending):
    return [name for name in files if name.endswith(ending)][-1]


def edit(ending, **fields):
    def change(files):
        name = last(files, ending)
        files[name] = json.dumps(json.loads(files[name]) | fields)

    return change


def put(ending, make):
    return lambda files: files.update({last(files, ending): make(files[last(files, ending)])})


def stereo_flac(_old):
    soundfile.write(file := BytesIO(), np.zeros((3 * RATE, 2)), RATE, format="FLAC")
    return file.getvalue()


def repeat_sample(text):
    entry = json.loads(text)
    return json.dumps(entry | {"samples": 2 * entry["samples"]})


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (edit("manifest.json", version=3, speakers="moved"), "newer voiceid"),
        (edit("manifest.json", format="other"), "format"),
        (edit("manifest.json", speakers=["../../outside"]), "speakers.0"),
        (edit("manifest.json", collections=[{"name": "a\0"}]), "control characters"),
        (edit("speaker.json", samples=[]), "samples"),
        (edit("speaker.json", name="a\nb"), "control characters"),
        (edit("speaker.json", name="x" * 2000), "VOICEID_MAX_NAME_LENGTH"),
        (edit("speaker.json", metadata={"a": "x" * 20_000}), "VOICEID_MAX_METADATA_BYTES"),
        (edit("speaker.json", metadata={"a": float("nan")}), "finite"),
        (edit("speaker.json", created_at="0001-01-01T00:00:00+12:00"), "speaker.json"),
        (put("speaker.json", lambda old: old[:-9]), "Invalid JSON"),
        (put("speaker.json", repeat_sample), "same audio"),
        (put(".flac", lambda old: old[: len(old) // 2]), ".flac"),
        (put(".flac", lambda _: b"text"), "cannot be decoded"),
        (put(".flac", lambda _: wav(np.zeros(3 * RATE))), "mono FLAC"),
        (put(".flac", stereo_flac), "mono FLAC"),
        (put(".flac", lambda _: encode_flac(np.ones(RATE) / 2)), "lasts 1 s, not 3 s"),
        # The header claims 2**36 samples.
        (put(".flac", lambda old: old[:21] + b"\xff" * 5 + old[26:]), "MAX_AUDIO_SECONDS"),
        (lambda files: files.pop(last(files, ".flac")), "missing"),
        (lambda files: files.pop("manifest.json"), "missing"),
    ],
)
def test_a_faulty_archive_changes_nothing_and_says_why(open_client, tmp_path, change, words):
    change(files := members())
    assert words in refused(open_client(), zipped(tmp_path / "a.zip", files)).detail


def test_samples_may_be_listed_in_any_order_and_deflated(open_client, tmp_path):
    files = members()
    name = next(iter(files))
    entry = json.loads(files[name])
    files[name] = json.dumps(entry | {"samples": entry["samples"][::-1]})
    load(client := open_client(), zipped(tmp_path / "a.zip", files, zipfile.ZIP_DEFLATED))
    assert identify(client, "linda-3")["candidates"][0]["name"] == "linda"


def test_a_zip_bomb_is_not_unpacked(open_client, tmp_path):
    client, files = open_client(), members()
    files[last(files, ".flac")] = bytes(20_000_000)
    honest = zipped(tmp_path / "a.zip", files, zipfile.ZIP_DEFLATED)
    assert "times its size" in refused(client, honest).detail

    lying = tmp_path / "b.zip"
    size, claimed = (number.to_bytes(4, "little") for number in (20_000_000, 1000))
    lying.write_bytes(honest.read_bytes().replace(size, claimed))
    assert "CRC" in refused(client, lying).detail

    unbounded = zipped(tmp_path / "c.zip", members(), zipfile.ZIP_BZIP2)
    assert "neither stored nor deflated" in refused(client, unbounded).detail


def test_a_missing_file_is_named(open_client, tmp_path):
    assert "absent.zip: No such file" in refused(open_client(), tmp_path / "absent.zip").detail


def test_random_damage_is_refused_or_harmless(open_client, tmp_path):
    load(whole := open_client(data_dir=tmp_path / "whole"))
    client, data = open_client(), ARCHIVE.read_bytes()
    # The start and the end hold the zip's own structures.
    places = st.integers(-len(data), -1) | st.integers(-900, 200)

    @settings(max_examples=80, suppress_health_check=list(HealthCheck))
    @given(places, st.none() | st.integers(1, 255))
    def check(place, flip):
        damaged = bytearray(data)
        if flip:
            damaged[place] ^= flip
        (tmp_path / "a.zip").write_bytes(damaged if flip else damaged[:place])
        try:
            load(client, tmp_path / "a.zip")
        except AppError as error:
            assert error.problem is Problem.INVALID_ARCHIVE
            assert everyone(client) == []
        else:
            assert everyone(client) == everyone(whole)
            for speaker in everyone(client):
                client.delete(f"/speakers/{speaker['id']}")

    check()


def test_the_commands_move_speakers_and_build_their_voiceprints(tmp_path):
    def run_command(*arguments):
        variables = {"VOICEID_DATA_DIR": str(tmp_path / "data")}
        return CliRunner().invoke(command_table(), list(map(str, arguments)), env=variables)

    assert run_command("import", ARCHIVE).stdout == "Imported 2 speakers.\n"
    database = sqlite3.connect(tmp_path / "data/voiceid.db")
    assert database.execute("SELECT engine FROM voiceprints").fetchall() == [("compact",)] * 2
    database.close()
    done = run_command("export", tmp_path / "a.zip", "--collection", "guests")
    assert done.stdout.startswith("Exported 1 speaker to")
    assert sum(name.endswith(".flac") for name in members(tmp_path / "a.zip")) == 1
