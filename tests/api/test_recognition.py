import math

import numpy as np
import pytest
from scipy.signal import resample_poly

from app.storage import voiceprints
from tests.support import (
    RATE,
    clip,
    cut,
    enroll,
    identify,
    named,
    refusal,
    samples,
    send,
    sizes,
    wav,
)

HEARD = {"seconds", "speech_seconds", "snr_db", "clipping", "bandwidth_hz"}


def enroll_pair(client, **fields):
    return {name: enroll(client, name, **fields)["id"] for name in ("linda", "john")}


def ranking(answer):
    return [candidate["name"] for candidate in answer["candidates"]]


@pytest.fixture
def pair(open_client):
    """A client of a service that knows linda and john."""
    enroll_pair(client := open_client())
    return client


def test_the_enrolled_are_named_and_a_stranger_gets_scores_but_no_name(client):
    ids = enroll_pair(client)
    answer = identify(client, "linda-1")
    best, other = answer["candidates"]
    assert answer["speaker"] == best
    assert best.keys() == {"id", "name", "score", "false_match_rate"}
    assert (best["id"], best["name"], other["name"]) == (ids["linda"], "linda", "john")
    assert best["score"] > other["score"]
    assert 0 <= best["false_match_rate"] <= 0.01 < other["false_match_rate"] <= 1
    assert (answer["engine"], answer["skipped"], answer["audio"].keys()) == ("compact", [], HEARD)
    assert named(client, "john-1") == "john"

    stranger = identify(client, "stranger-1")
    assert stranger["speaker"] is None
    assert stranger["candidates"][0]["false_match_rate"] > stranger["max_false_match_rate"] == 0.01


def test_an_empty_collection_names_nobody(client):
    answer = identify(client, "linda-3", max_false_match_rate=1)
    assert (answer["speaker"], answer["candidates"], answer["skipped"]) == (None, [], [])


def test_the_threshold_flips_a_decision(pair, open_client):
    rate = identify(pair, "stranger-2")["candidates"][0]["false_match_rate"]
    assert named(pair, "stranger-2", max_false_match_rate=rate)
    assert not named(pair, "stranger-2", max_false_match_rate=rate * 0.99)
    assert named(open_client(max_false_match_rate=1), "stranger-2")


def test_top_k_and_among_narrow_the_answer(client):
    enroll_pair(client)
    assert ranking(identify(client, "linda-3", top_k=1)) == ["linda"]
    answer = identify(client, "linda-3", among=["john", "nobody", "john"])
    assert (answer["speaker"], ranking(answer)) == (None, ["john"])
    assert [(item["id"], item["name"]) for item in answer["skipped"]] == [(None, "nobody")]


def test_the_next_search_reflects_a_rename_and_a_delete(client):
    ids = enroll_pair(client)
    assert ranking(identify(client, "linda-3")) == ["linda", "john"]
    client.patch(f"/speakers/{ids['linda']}", json={"name": "Lin"})
    assert ranking(identify(client, "linda-3")) == ["Lin", "john"]
    client.delete(f"/speakers/{ids['linda']}")
    assert ranking(identify(client, "linda-3")) == ["john"]


def test_verify_matches_the_speaker_and_a_replay_but_no_other(client):
    path = f"/speakers/{enroll_pair(client)['linda']}/verify"
    own, replay, other = (send(client, path, x).json() for x in ("linda-1", "linda-2", "john-1"))
    assert (own["match"], replay["match"], other["match"]) == (True, True, False)
    assert own.keys() >= {"match", "score", "false_match_rate", "engine", "audio"}
    assert own["score"] == pytest.approx(identify(client, "linda-1")["speaker"]["score"])
    assert send(client, path, "john-1", max_false_match_rate=1).json()["match"]


def test_compare_takes_two_recordings_in_either_order_and_stores_nothing(client):
    same, swapped, different = (
        send(client, "/compare", *names).json()
        for names in [("linda-1", "linda-2"), ("linda-2", "linda-1"), ("linda-2", "john-2")]
    )
    assert (same["match"], different["match"]) == (True, False)
    assert (same["score"], same["audio"]) == (swapped["score"], swapped["other_audio"])
    assert sizes(client) == {"default": 0}


def test_channel_and_ranges_pick_one_person_out(pair):
    linda, john = (samples(name)[: 4 * RATE] for name in ("linda-1", "john-1"))
    stereo, turns = wav(np.stack([linda, john], axis=1)), wav(np.concatenate([linda, john]))
    assert identify(pair, stereo, channel=1) == identify(pair, wav(john))
    assert identify(pair, turns, ranges="0-1.5, 1.5-4") == identify(pair, wav(linda))
    assert enroll(pair, "part", turns, ranges="4-7")["samples"][0]["seconds"] == 3
    assert send(pair, "/compare", turns, turns, ranges="1-3").json()["audio"]["seconds"] == 2


@pytest.mark.parametrize(
    "fields",
    [
        {"channel": 1},
        {"channel": -1},
        {"ranges": "3-1"},
        {"ranges": "50-60"},
        {"ranges": "soon"},
        {"top_k": 0},
        {"max_false_match_rate": 0},
        {"max_false_match_rate": 1.1},
        {"max_false_match_rate": "nan"},
        {"encoding": "s16le"},
        {"encoding": "f32", "sample_rate": 8000},
        {"threshold": 0.5},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(open_client, fields):
    reply = send(open_client(), "/identify", "linda-3", **fields)
    assert refusal(reply) == (422, "invalid_request")
    assert next(iter(fields)) in reply.json()["detail"]


def test_the_body_can_be_the_audio_with_options_in_the_query(pair):
    expected = identify(pair, "linda-3", top_k=1)
    for content_type in ("audio/wav", "application/x-www-form-urlencoded"):
        headers = {"Content-Type": content_type}
        reply = pair.post("/identify?top_k=1", content=clip("linda-3"), headers=headers)
        assert reply.json() == expected
    path = f"/speakers/{expected['candidates'][0]['id']}/verify?max_false_match_rate=1"
    assert pair.post(path, content=iter([clip("john-3")])).json()["match"]


@pytest.mark.parametrize(
    ("encoding", "subtype", "width"),
    [("s16le", "PCM_16", 2), ("mulaw", "ULAW", 1), ("alaw", "ALAW", 1)],
)
def test_declared_headerless_audio_scores_as_its_wav(pair, encoding, subtype, width):
    file = wav(resample_poly(samples("john-3")[: 4 * RATE], 1, 2), 8000, subtype)
    query = {"encoding": encoding, "sample_rate": 8000}
    answer = pair.post("/identify", params=query, content=file[-4 * 8000 * width :]).json()
    assert answer == identify(pair, file)
    assert ranking(answer) == ["john", "linda"]
    assert answer["audio"]["bandwidth_hz"] <= 4000


def test_a_telephone_enrollment_gives_finite_scores(pair):
    call = wav(resample_poly(samples("stranger-1"), 1, 2), 8000, "ULAW")
    enroll(pair, "caller", call)
    for engine in ("compact", "vq:plp"):
        answer = identify(pair, "stranger-2", engine=engine)
        assert ranking(answer)[0] == "caller"
        assert all(math.isfinite(candidate["score"]) for candidate in answer["candidates"])


def test_a_clip_without_a_voice_is_an_error_and_not_a_stranger(pair):
    hiss = np.random.default_rng(0).normal(0, 0.002, 3 * RATE)
    assert refusal(send(pair, "/identify", wav(hiss))) == (422, "no_speech")
    assert refusal(send(pair, "/identify", wav(0 * hiss))) == (422, "silent_audio")
    assert refusal(send(pair, "/identify", cut("linda-3", 1, 1.02))) == (422, "too_little_speech")


@pytest.mark.parametrize("engine", ["compact", "vq:plp", "ggd:mfcc-pca", "gmm:mfcc-sdc-lpc"])
def test_a_word_or_two_gives_an_answer_or_says_that_it_is_too_short(open_client, engine):
    client = open_client(engine=engine)
    enroll(client, "linda", "linda-3")
    for seconds in (0.13, 0.3, 1, 2):
        audio = cut("linda-2", 1, 1 + seconds)
        for reply in (
            send(client, "/speakers", audio, name=str(seconds), force=True),
            send(client, "/identify", audio),
            send(client, "/compare", audio, audio),
        ):
            assert reply.is_success or (seconds < 1 and refusal(reply)[1] == "too_little_speech")
            assert '"score":null' not in reply.text


@pytest.mark.parametrize("engine", ["vq:mfcc", "vq:plp", "ggd:mfcc-pca", "gmm:mfcc"])
def test_one_word_is_enough_for_the_classic_engines(open_client, engine):
    client = open_client()
    for name in ("linda", "john"):
        enroll(client, name, cut(f"{name}-2", 1, 1.5), engine=engine)
    for name in ("linda", "john"):
        word = cut(f"{name}-2", 1.053, 1.5)
        assert named(client, word, engine=engine, max_false_match_rate=1) == name


def test_speakers_are_found_under_other_engines_without_new_uploads(client):
    enroll_pair(client, engine="vq:mfcc")
    for engine in ("compact", "vq:plp", "GMM:mfcc"):
        answer = identify(client, "john-3", engine=engine)
        assert (answer["engine"], ranking(answer)) == (engine.lower(), ["john", "linda"])


def test_an_engine_that_was_asked_for_is_never_replaced(open_client):
    client = open_client()
    for engine, code in [
        ("campplus", "engine_not_installed"),
        ("vq:none", "unknown_engine"),
        ("../models", "unknown_engine"),
    ]:
        assert refusal(send(client, "/identify", "linda-3", engine=engine)) == (422, code)
        assert refusal(send(client, "/speakers", "linda-3", name="a", engine=engine)) == (422, code)
    engines = client.get("/engines").json()
    assert engines["default"] == "compact"
    assert [item["name"] for item in engines["items"] if not item["installed"]] == ["campplus"]
    assert len(engines["items"]) == 2 + 3 * 8


def test_a_restart_gives_the_same_speakers_and_scores(open_client, database_url, monkeypatch):
    monkeypatch.setattr(voiceprints, "BATCH_SIZE", 2)  # so that a gallery is read in parts

    def answers(client):
        found = [identify(client, "john-3", engine=engine) for engine in ("compact", "vq:plp")]
        return found, client.get("/speakers").json()

    first = open_client(database_url=database_url)
    enroll(first, "stranger")
    answers(first)
    enroll_pair(first)
    assert answers(open_client(database_url=database_url)) == answers(first)
