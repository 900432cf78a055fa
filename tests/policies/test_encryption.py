import zipfile
from base64 import urlsafe_b64encode
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from app.errors import AppError
from app.services.keys.access import COMMAND_LINE
from app.settings import Settings
from app.storage import embeddings, rekeying, tables
from app.storage.encryption import Cipher
from app.storage.schema import open_database
from tests.fixtures.service import services_of
from tests.support import PHRASE, add_recording, enroll, identify, named, phrase, refusal, send

KEYS = bytes(range(32)), bytes(range(32, 64))
KEY, OTHER = (urlsafe_b64encode(key).decode() for key in KEYS)
SECRETS = [b"fLaC", b"OpusHead", b"555-0100", b"by telephone", b"the merger", b"board meeting"]


class KilledError(Exception):
    pass


@pytest.fixture
def start(open_client, database_url):
    return lambda key=None: open_client(database_url=database_url, encryption_key=key)


@pytest.fixture
def encrypt(database_url, tmp_path):
    def run(key, old_key=None, on_progress=lambda *_: None):
        settings = Settings(data_dir=tmp_path / "data", database_url=database_url)
        with closing(open_database(settings, locked=True)) as database:
            rekeying.encrypt(database, key, old_key, on_progress)

    return run


def fill(client):
    """Returns texts and arrays that the database now holds."""
    linda = enroll(
        client, "linda", "linda-3", metadata='{"tel": "555-0100"}', consent="by telephone"
    )
    subtitles = "1\n00:00:00,000 --> 00:00:02,000\nthe merger\n"
    add_recording(client, "john-3", name="board meeting", transcript=subtitles, keep_audio=True)
    services = services_of(client)
    with services.database.read() as connection:
        (entry,) = embeddings.of_sample(connection, linda["samples"][0]["id"])
    voiceprint = services.galleries.live("default", services.registry.get()).gallery._matrix
    return [*SECRETS, entry.vectors[200:216], voiceprint.bands[0, 0].tobytes()[200:216]]


def test_nothing_sealed_can_be_read_in_the_bytes(start, stored_bytes):
    secrets = fill(client := start(KEY))
    assert not [secret for secret in secrets if secret in stored_bytes()]
    assert named(start(KEY), "linda-2") == "linda"
    assert client.get("/speakers").json()["items"][0]["metadata"] == {"tel": "555-0100"}


def test_an_existing_database_is_encrypted_and_its_key_changed(start, encrypt, stored_bytes):
    secrets = fill(stale := start())
    assert not [secret for secret in secrets if secret not in stored_bytes()]
    expected = identify(stale, "linda-2"), stale.get("/recordings").json()
    with pytest.raises(AppError, match="voiceid encrypt"):
        start(KEY)

    encrypt(KEYS[0])
    assert not [secret for secret in secrets if secret in stored_bytes()]
    assert refusal(send(stale, "/speakers", PHRASE, name="x")) == (503, "wrong_encryption_key")
    with pytest.raises(AppError, match="OLD_ENCRYPTION_KEY"):
        encrypt(KEYS[1])
    encrypt(KEYS[1], KEYS[0])
    for key, cause in ((None, "is not set"), (KEY, "is not its key")):
        with pytest.raises(AppError, match=cause):
            start(key)
    client = start(OTHER)
    assert (identify(client, "linda-2"), client.get("/recordings").json()) == expected


def test_a_change_of_key_that_is_cut_short_loses_nothing(start, encrypt):
    enroll(client := start(KEY), "linda", PHRASE, consent="yes")
    expected = identify(client, PHRASE), client.get("/speakers").json()

    for rows in (1, 3, 5):

        def kill(done, _total, rows=rows):
            if done >= rows:
                raise KilledError

        with pytest.raises(KilledError):
            encrypt(KEYS[1], KEYS[0], kill)
        client = start(OTHER)
        assert (identify(client, PHRASE), client.get("/speakers").json()) == expected
    encrypt(KEYS[1], KEYS[0])
    with services_of(client).database.read() as connection:
        assert connection.scalars(select(tables.data_keys.c.number)).all() == [2]


def test_a_value_copied_onto_another_row_does_not_open(start):
    client = start(KEY)
    linda, john = (enroll(client, name, phrase(f"{name}-2")) for name in ("linda", "john"))
    copied = (tables.voiceprints.c.vectors, "speaker_id"), (tables.speakers.c["metadata"], "id")
    with services_of(client).database.write() as connection:
        for column, key in copied:
            value = connection.scalar(select(column).filter_by(**{key: john["id"]}))
            hers = column.table.update().filter_by(**{key: linda["id"]})
            connection.execute(hers.values({column: value}))
    answer = identify(restarted := start(KEY), "john-3")
    assert [one["name"] for one in answer["candidates"]] == ["john"]
    assert "cannot be decrypted" in answer["skipped"][0]["reason"]
    assert refusal(restarted.get(f"/speakers/{linda['id']}")) == (500, "damaged_data")
    assert restarted.delete(f"/speakers/{linda['id']}").status_code == 204
    assert [one["name"] for one in restarted.get("/speakers").json()["items"]] == ["john"]


def test_a_plain_value_is_not_taken_for_a_sealed_one(start):
    linda = enroll(client := start(KEY), "linda", PHRASE)
    with services_of(client).database.write() as connection:
        connection.execute(tables.speakers.update().values(metadata={"admin": True}))
    assert refusal(client.get(f"/speakers/{linda['id']}")) == (500, "damaged_data")


def test_an_export_is_encrypted_unless_asked_otherwise(open_client, tmp_path):
    fill(source := open_client(encryption_key=KEY))
    sealed, plain = tmp_path / "sealed.zip", tmp_path / "plain.zip"
    for file in (sealed, plain):
        export = services_of(source).exporter.export
        export(COMMAND_LINE, file, None, lambda *_: None, plain=file is plain)
    assert all(secret in plain.read_bytes() for secret in SECRETS)
    assert not any(secret in sealed.read_bytes() for secret in [*SECRETS, b"linda"])
    assert zipfile.is_zipfile(sealed)

    def imported(folder, **keys):
        client = open_client(data_dir=tmp_path / folder, **keys)
        services_of(client).importer.import_(COMMAND_LINE, sealed, lambda *_: None)
        return client

    with pytest.raises(AppError, match="another key"):
        imported("wrong", encryption_key=OTHER)
    assert named(imported("new", encryption_key=OTHER, old_encryption_key=KEY), PHRASE) == "linda"


def test_the_command_and_its_refusals(voiceid, open_client, monkeypatch):
    enroll(open_client(), "linda", PHRASE)
    assert "openssl rand" in voiceid("encrypt", code=2).err
    monkeypatch.setenv("VOICEID_ENCRYPTION_KEY", "hunter2")
    assert "hunter2" not in voiceid("encrypt", code=2).err
    monkeypatch.setenv("VOICEID_ENCRYPTION_KEY", KEY)
    voiceid("encrypt")
    assert "linda" in voiceid("speakers", "list").out
    monkeypatch.delenv("VOICEID_ENCRYPTION_KEY")
    assert "VOICEID_ENCRYPTION_KEY is not set" in voiceid("speakers", "list", code=5).err


@given(st.binary(), st.text(), st.text(), st.integers(0))
def test_only_the_same_bytes_open_and_only_in_their_place(data, place, elsewhere, position):
    cipher = Cipher(KEYS[0])
    sealed = bytearray(cipher.seal(data, place))
    assert cipher.open(bytes(sealed), elsewhere) == (data if place == elsewhere else None)
    assert cipher.open(bytes(sealed), place) == data
    sealed[position % len(sealed)] ^= 1
    assert cipher.open(bytes(sealed), place) is None
