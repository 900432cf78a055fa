"""Voiceprints that are missing, stale or impossible."""

import time
from threading import Event

import numpy as np
import pytest

from app.audio.flac import encode_flac
from app.scoring import registry
from app.services.recognition import galleries
from app.services.speakers.voiceprints import VoiceprintBuilder
from app.storage import tables
from tests.fixtures.service import services_of
from tests.support import PHRASE, RATE, enroll, identify, phrase, refusal, send


@pytest.fixture
def built(monkeypatch):
    """The names of the speakers whose voiceprints were built. Building waits for `built.go`."""

    class Names(list):
        go = Event()

    names, save, build = Names(), VoiceprintBuilder.save, VoiceprintBuilder.build

    def waiting(self, *arguments):
        assert names.go.wait(60)
        return build(self, *arguments)

    def watched(self, connection, speaker, *arguments):
        names.append(speaker.name)
        save(self, connection, speaker, *arguments)

    names.go.set()
    monkeypatch.setattr(VoiceprintBuilder, "build", waiting)
    monkeypatch.setattr(VoiceprintBuilder, "save", watched)
    yield names
    names.go.set()


def enroll_three(client):
    return [enroll(client, name, phrase(f"{name}-2")) for name in ("linda", "john", "stranger")]


def execute(client, statement):
    with services_of(client).database.write() as connection:
        connection.execute(statement)


@pytest.mark.parametrize(
    "damage",
    [
        tables.voiceprints.delete(),
        tables.voiceprints.update().values(audio_digest="older samples", vectors=b""),
        tables.voiceprints.update().values(fingerprint="older engine", vectors=b""),
    ],
    ids=["missing", "older samples", "older engine"],
)
def test_a_search_rebuilds_once_and_gives_the_same_scores(open_client, database_url, built, damage):
    enroll_three(first := open_client(database_url=database_url))
    expected = identify(first, PHRASE)
    execute(first, damage)
    built.clear()
    for _ in range(2):
        assert identify(open_client(database_url=database_url), PHRASE) == expected
    assert sorted(built) == ["john", "linda", "stranger"]


def test_rebuild_serves_a_new_version_and_drops_the_old(open_client, monkeypatch, built):
    enroll_three(open_client())
    monkeypatch.setattr(registry, "TEMPLATE_VERSION", "next")
    services = services_of(client := open_client())
    assert [services.models.rebuild(None, lambda *_: None) for _ in range(2)] == [3, 0]
    built.clear()
    assert len(identify(client, PHRASE)["candidates"]) == 3
    assert built == []
    with services.database.read() as connection:
        assert len(connection.execute(tables.voiceprints.select()).all()) == 3


def test_a_long_rebuild_goes_on_in_the_background(client, built, monkeypatch):
    monkeypatch.setattr(galleries, "MAX_WAIT_SECONDS", 0)
    monkeypatch.setattr(galleries, "MIN_WAIT_SECONDS", 0.01)
    gone, *_ = enroll_three(client)
    built.go.clear()

    reply = send(client, "/identify", PHRASE, engine="vq:mfcc")
    assert refusal(reply) == (503, "rebuilding")
    assert (reply.json()["done"], reply.json()["total"]) == (0, 3)
    assert int(reply.headers["retry-after"]) >= 1
    assert client.delete(f"/speakers/{gone['id']}").status_code == 204
    assert len(identify(client, PHRASE)["candidates"]) == 2

    built.go.set()
    while (reply := send(client, "/identify", PHRASE, engine="vq:mfcc")).status_code == 503:
        time.sleep(0.02)
    assert {candidate["name"] for candidate in reply.json()["candidates"]} == {"john", "stranger"}
    assert reply.json()["skipped"] == []


def test_verifying_rebuilds_one_speaker(client, built):
    _, john, _ = enroll_three(client)
    built.clear()
    assert send(client, f"/speakers/{john['id']}/verify", PHRASE, engine="vq:mfcc").is_success
    assert built == ["john"]


def test_new_samples_outdate_the_voiceprints_of_every_engine(client):
    speaker = enroll(client, "linda", PHRASE)
    identify(client, PHRASE, engine="vq:mfcc")
    send(client, f"/speakers/{speaker['id']}/samples", "john-3", method="PUT", force=True)
    enroll(client, "fresh", "john-3", engine="vq:mfcc")
    changed, fresh = identify(client, PHRASE, engine="vq:mfcc")["candidates"]
    assert changed["score"] == pytest.approx(fresh["score"])


@pytest.mark.parametrize("flac", [encode_flac(np.zeros(RATE)), b"damaged"], ids=["mute", "damaged"])
def test_a_speaker_whose_audio_cannot_be_used_is_skipped_until_it_is_replaced(client, flac):
    linda, *_ = enroll_three(client)
    execute(client, tables.samples.update().filter_by(speaker_id=linda["id"]).values(flac=flac))
    path = f"/speakers/{linda['id']}"

    answer = identify(client, PHRASE, engine="vq:mfcc")
    assert len(answer["candidates"]) == 2
    assert [(item["id"], item["name"]) for item in answer["skipped"]] == [(linda["id"], "linda")]
    assert refusal(send(client, f"{path}/verify", PHRASE, engine="vq:mfcc"))[0] == 422

    assert send(client, f"{path}/samples", "linda-3", method="PUT").is_success
    answer = identify(client, PHRASE, engine="vq:mfcc")
    assert (len(answer["candidates"]), answer["skipped"]) == (3, [])


def test_only_so_many_galleries_stay_in_memory(open_client, monkeypatch):
    monkeypatch.setattr(galleries, "MAX_GALLERIES", 2)
    services = services_of(client := open_client())

    def live(collection):
        return services.galleries.live(collection, services.registry.get())

    for collection in "abc":
        enroll(client, "linda", PHRASE, collection=collection)
    a, b = live("a"), live("b")
    assert live("made up") is not live("made up")
    assert live("a") is a
    live("c")
    assert live("a") is a and live("b") is not b
    assert len(identify(client, PHRASE, collection="b")["candidates"]) == 1


def test_a_job_that_is_lost_is_asked_for_again(open_client, monkeypatch):
    monkeypatch.setattr(galleries, "STALLED_SECONDS", 1000)
    enroll_three(client := open_client())
    handlers = services_of(client).upkeep_jobs.handlers
    jobs = iter([lambda *_: None])
    run = handlers["rebuild"]
    handlers["rebuild"] = lambda *ids: next(jobs, run)(*ids)
    assert len(identify(client, PHRASE, engine="vq:mfcc")["candidates"]) == 3
