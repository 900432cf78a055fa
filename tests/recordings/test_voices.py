"""Linking voices across recordings, naming them, and undoing a link."""

import io

import numpy as np
import pytest
import soundfile

from app.services.keys.access import COMMAND_LINE
from tests.fixtures.service import services_of
from tests.support import (
    PHRASE,
    add_recording,
    enroll,
    identify,
    mixed,
    named,
    put_policies,
    refusal,
    samples,
    send,
    wav,
    when_ended,
)


def voice_ids(recording):
    return [voice["voice_id"] for voice in recording["voices"]]


def labels(client, recording):
    return [v["label"] for v in client.get(f"/recordings/{recording['id']}").json()["voices"]]


def unnamed(client):
    return client.get("/voices").json()["items"]


@pytest.fixture
def archive(open_client, meetings):
    client = open_client()
    first, second = (add_recording(client, audio) for audio in meetings)
    return client, first, second, voice_ids(first)[0]


def test_a_voice_is_named_once_and_found_everywhere(client, meetings):
    first, second = (
        add_recording(client, audio, name=n) for audio, n in zip(meetings, "ab", strict=True)
    )
    (linda, john), (stranger, again) = voice_ids(first), voice_ids(second)
    assert again == linda and len({linda, john, stranger}) == 3
    top = unnamed(client)[0]
    assert (top["id"], [one["name"] for one in top["recordings"]]) == (linda, ["a", "b"])
    assert top["seconds"] == pytest.approx(21, abs=1.5)
    assert (
        identify(client, "linda-3")["candidates"] == client.get("/speakers").json()["items"] == []
    )
    assert client.get(f"/speakers/{linda}").status_code == 404
    assert client.get("/collections/default").json()["speakers"] == 0

    assert client.post(f"/voices/{linda}/name", json={"name": "linda"}).json()["id"] == linda
    assert labels(client, first) == ["linda", "unknown-1"]
    assert labels(client, second) == ["unknown-1", "linda"]
    assert named(client, "linda-3") == "linda"
    assert client.get("/recordings?speaker=linda").json()["total"] == 2
    assert [r["id"] for r in client.get(f"/recordings?voice={john}").json()["items"]] == [
        first["id"]
    ]
    assert refusal(client.get(f"/voices/{linda}/audio")) == (404, "voice_not_found")

    assert client.delete(f"/speakers/{linda}").status_code == 204
    assert voice_ids(client.get(f"/recordings/{first['id']}").json()) == [None, john]


def test_enrolling_claims_a_voice_and_naming_adds_to_a_speaker(archive):
    client, first, second, _ = archive
    linda = enroll(client, "linda", "linda-1")
    assert (labels(client, first)[0], labels(client, second)[1]) == ("linda", "linda")
    assert len(unnamed(client)) == 2
    joined = client.post(f"/voices/{voice_ids(first)[1]}/name", json={"name": "linda"}).json()
    assert (joined["id"], len(joined["samples"])) == (linda["id"], 2)
    assert labels(client, first) == ["linda"]


def test_merging_moves_samples_and_turns(archive):
    client, first, _, linda = archive
    client.post(f"/voices/{linda}/name", json={"name": "L."})
    other = enroll(client, "linda", "linda-3")
    assert refusal(client.post(f"/speakers/{linda}/merge", json={"other": linda}))[0] == 422
    merged = client.post(f"/speakers/{other['id']}/merge", json={"other": linda}).json()
    assert (merged["name"], len(merged["samples"])) == ("linda", 2)
    assert labels(client, first)[0] == named(client, "linda-2") == "linda"
    assert client.get(f"/speakers/{linda}").status_code == 404


@pytest.mark.parametrize("which", [1, 2], ids=["the excerpt's recording", "another"])
def test_a_link_can_be_undone_and_made_again(archive, which):
    client, recording, linda = archive[0], archive[which], archive[3]
    after = client.post(f"/recordings/{recording['id']}/unlink", json={"voice_id": linda}).json()
    (new,) = set(voice_ids(after)) - set(voice_ids(recording))
    voices = {voice["id"]: voice for voice in unnamed(client)}
    assert [voices[id_]["num_recordings"] for id_ in (linda, new)] == [1, 1]
    assert [voices[id_]["has_audio"] for id_ in (linda, new)] == [which == 2, which == 1]
    for voice in (new, linda):
        assert client.post(f"/voices/{voice}/name", json={"name": "linda"}).is_success
    assert client.get("/recordings?speaker=linda").json()["total"] == 2
    assert named(client, "linda-3") == "linda"


def test_a_voice_goes_with_its_last_recording_and_its_excerpt_with_its_own(archive):
    client, first, second, linda = archive
    client.delete(f"/recordings/{first['id']}")
    assert {voice["id"] for voice in unnamed(client)} == set(voice_ids(second))
    assert refusal(client.get(f"/voices/{linda}/audio")) == (404, "audio_not_kept")
    third = add_recording(client, "linda-1")
    assert voice_ids(third) == [linda] and client.get(f"/voices/{linda}/audio").is_success
    for recording in (second, third):
        client.delete(f"/recordings/{recording['id']}")
    assert unnamed(client) == []


def test_two_voices_of_one_recording_are_never_linked(open_client, meetings):
    add_recording(client := open_client(), "linda-3")
    both = add_recording(client, meetings[0], max_false_match_rate=1)
    assert len(set(voice_ids(both))) == len(unnamed(client)) == 2


def test_two_workers_make_one_voice_of_a_newcomer(open_client, database_url):
    replicas = [open_client(database_url=database_url, recording_threads=2) for _ in range(2)]
    accepted = [send(replica, "/recordings", "linda-2").json() for replica in replicas * 2]
    assert len({id_ for one in accepted for id_ in voice_ids(when_ended(replicas[0], one))}) == 1


def test_an_excerpt_is_at_most_30_seconds(open_client):
    client = open_client()
    (voice,) = voice_ids(add_recording(client, wav(np.tile(samples("linda-1"), 3)), voices=1))
    reply = client.get(f"/voices/{voice}/audio")
    assert 25 < soundfile.info(io.BytesIO(reply.content)).duration <= 30


def test_policies_cover_voices(open_client):
    put_policies(client := open_client(), keep_audio=False, require_consent=True)
    (voice,) = voice_ids(add_recording(client, "linda-1"))
    assert refusal(client.get(f"/voices/{voice}/audio")) == (404, "audio_not_kept")
    client.post("/opt-outs", json={"name": "gone"})
    name = f"/voices/{voice}/name"
    assert refusal(client.post(name, json={"name": "gone", "consent": "yes"})) == (409, "opted_out")
    assert refusal(client.post(name, json={"name": "linda"})) == (422, "consent_required")
    assert client.post(name, json={"name": "linda", "consent": "yes"}).json()["consent"]
    assert named(client, "linda-3") == "linda"


def test_an_archive_moves_whole(client, open_client, tmp_path):
    source = open_client(data_dir=tmp_path / "source")
    enroll(source, "linda", "linda-1")
    subtitles = "1\n00:00:00,000 --> 00:00:02,000\nHello\n"
    audio = wav(mixed((samples("linda-2"), 0), ("john-2", 8)))
    recording = add_recording(source, audio, keep_audio=True, transcript=subtitles)
    services_of(source).exporter.export(COMMAND_LINE, tmp_path / "a.zip", None, lambda *_: None)
    for _ in range(2):
        services_of(client).importer.import_(COMMAND_LINE, tmp_path / "a.zip", lambda *_: None)
    path = f"/recordings/{recording['id']}"
    for page in (path, f"{path}?format=transcript", f"{path}/audio", "/voices", "/recordings"):
        assert client.get(page).raise_for_status().content == source.get(page).content
    assert voice_ids(add_recording(client, "john-1")) == voice_ids(recording)[1:]
    assert identify(client, PHRASE)["candidates"][0]["name"] == "linda"
