import json
from uuid import UUID, uuid4

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample_poly

from app.storage import speakers
from tests.support import (
    PHRASE,
    RATE,
    clip,
    cut,
    enroll,
    identify,
    refusal,
    samples,
    send,
    sizes,
    wav,
)
from training import augment, corpus

NAMES = [
    "Zoë O'Brien",
    "李小龍",
    "محمد بن راشد",
    "देवनागरी",
    "👩‍👩‍👧",
    'a/b\\c"; DROP TABLE speakers; --',
    "<b>100%_</b>",
    "007",
    "null",
]


def listed(client, **query):
    return [speaker["name"] for speaker in client.get("/speakers", params=query).json()["items"]]


def sample_ids(reply):
    assert reply.status_code == 200, reply.text
    return [sample["id"] for sample in reply.json()["samples"]]


def test_a_speaker_is_enrolled_read_changed_and_deleted(client):
    reply = send(client, "/speakers", "linda-3", PHRASE, name=" linda ", metadata='{"team": "a"}')
    speaker, path = reply.json(), reply.headers["location"]
    assert (reply.status_code, path) == (201, f"/speakers/{UUID(speaker['id'])}")
    assert (speaker["name"], speaker["collection"]) == ("linda", "default")
    assert speaker["metadata"] == {"team": "a"}
    assert speaker["created_at"].endswith("Z")
    assert [sample["seconds"] for sample in speaker["samples"]] == pytest.approx(
        [3.8, 2.4], abs=0.1
    )
    heard = sum(sample["speech_seconds"] for sample in speaker["samples"])
    assert speaker["speech_seconds"] == pytest.approx(heard)
    assert client.get(path).json() == speaker
    assert client.get("/speakers").json() == {"items": [speaker], "total": 1, "next_cursor": None}

    assert client.patch(path, json={"name": "Linda"}).json() == speaker | {"name": "Linda"}
    client.patch(path, json={"metadata": {"desk": 4}})
    assert client.get(path).json() == speaker | {"name": "Linda", "metadata": {"desk": 4}}

    deleted = client.delete(path)
    assert (deleted.status_code, deleted.content) == (204, b"")
    assert refusal(client.get(path)) == (404, "speaker_not_found")
    assert enroll(client, "Linda", PHRASE)["id"] != speaker["id"]


def test_an_unknown_id_is_404_on_every_route(client):
    for id_ in (uuid4(), "linda", "%00", "%ff%F0%9F%98%80"):
        path = f"/speakers/{id_}"
        replies = [
            client.get(path),
            client.patch(path, json={"name": "x"}),
            client.delete(path),
            client.delete(f"{path}/samples/{id_}"),
            send(client, f"{path}/samples", PHRASE),
            send(client, f"{path}/samples", PHRASE, method="PUT"),
            send(client, f"{path}/verify", PHRASE),
        ]
        assert set(map(refusal, replies)) == {(404, "speaker_not_found")}


def test_a_taken_name_is_409_with_its_holder_however_it_is_encoded(client):
    holder, other = enroll(client, "Zoë", PHRASE), enroll(client, "zoë", PHRASE)
    for reply in (
        send(client, "/speakers", PHRASE, name="Zoe\u0308"),
        client.patch(f"/speakers/{other['id']}", json={"name": "Zoë "}),
    ):
        assert refusal(reply) == (409, "name_taken")
        assert reply.json()["id"] == holder["id"]
    assert client.patch(f"/speakers/{holder['id']}", json={"name": "Zoë"}).status_code == 200
    assert listed(client) == ["Zoë", "zoë"]


def test_names_in_any_script_round_trip(client):
    for name in NAMES:
        speaker = enroll(client, name, PHRASE, collection=name)
        assert (speaker["name"], speaker["collection"]) == (name, name)
        assert listed(client, collection=name, name=name) == [name]
        assert (
            identify(client, PHRASE, collection=name, among=name)["candidates"][0]["name"] == name
        )


def test_any_text_and_metadata_is_kept_as_sent_or_refused(client):
    path = f"/speakers/{enroll(client, 'linda', PHRASE)['id']}"
    text = st.text(st.characters())
    values = st.recursive(
        st.none() | st.booleans() | st.integers() | st.floats() | text,
        lambda inner: st.lists(inner) | st.dictionaries(text, inner),
        max_leaves=5,
    )

    @given(text, st.dictionaries(text, values, max_size=3))
    def check(name, metadata):
        for field, sent, kept in (("name", name, name.strip()), ("metadata", metadata, metadata)):
            reply = client.patch(path, content=json.dumps({field: sent}))
            if reply.is_success:
                assert client.get(path).json()[field] == kept
            else:
                assert refusal(reply) == (422, "invalid_request")

    check()


@pytest.mark.parametrize(
    "fields",
    [
        {"name": ""},
        {"name": " \u200b "},
        {"name": "a\nb"},
        {"name": "a\0b"},
        {"collection": "\0"},
        {"metadata": "{team: a}"},
        {"metadata": "[1]"},
        {"metadata": '{"a": NaN}'},
        {"metadata": '{"a": 1e999}'},
        {"metadata": '{"a": "\\ud800"}'},
        {"metadata": '{"a":' * 150 + "1" + "}" * 150},
        {"metadata": "[" * 5000},
        {"force": "perhaps"},
        {"colection": "typo"},
    ],
    ids=lambda fields: ascii(fields)[:30],
)
def test_a_wrong_field_is_named_and_nothing_is_stored(open_client, fields):
    reply = send(client := open_client(), "/speakers", PHRASE, **{"name": "linda"} | fields)
    assert refusal(reply) == (422, "invalid_request")
    assert next(iter(fields)) in reply.json()["detail"]
    assert sizes(client) == {"default": 0}


def test_a_wrong_patch_changes_nothing(open_client):
    speaker = enroll(client := open_client(), "linda", PHRASE)
    path = f"/speakers/{speaker['id']}"
    for body in ("", "[]", "\xff", '{"collection": "b"}', '{"name": "ok", "metadata": {"a": NaN}}'):
        assert refusal(client.patch(path, content=body)) == (422, "invalid_request")
    assert client.get(path).json() == speaker


def test_collections_are_apart(client):
    enroll(client, "linda", PHRASE)
    other = enroll(client, "linda", PHRASE, collection="b")
    assert client.get("/speakers?collection=b").json()["items"] == [other]
    assert [c["id"] for c in identify(client, PHRASE, collection="b")["candidates"]] == [
        other["id"]
    ]
    assert refusal(send(client, "/identify", PHRASE, collection="c")) == (
        404,
        "collection_not_found",
    )
    assert sizes(client) == {"b": 1, "default": 1}


def test_paging_misses_nobody_while_speakers_come_and_go(client):
    ids = [enroll(client, name, PHRASE)["id"] for name in "edcba"]
    first = client.get("/speakers?limit=2").json()
    assert ([speaker["id"] for speaker in first["items"]], first["total"]) == (ids[:2], 5)
    client.delete(f"/speakers/{ids[1]}")
    enroll(client, "z", PHRASE)
    assert listed(client, limit=2, cursor=first["next_cursor"]) == ["c", "b"]
    rest = client.get("/speakers", params={"limit": 4, "cursor": first["next_cursor"]}).json()
    assert ([speaker["name"] for speaker in rest["items"]], rest["next_cursor"]) == (
        ["c", "b", "a", "z"],
        None,
    )
    for query in ("cursor=abc", "cursor=é", "limit=0", "limit=x"):
        assert refusal(client.get(f"/speakers?{query}")) == (422, "invalid_request")


def test_name_is_exact_and_search_is_a_literal_part_in_any_case(client):
    for name in ("Élodie", "100%", "Лена"):
        enroll(client, name, PHRASE)
    assert listed(client, name="élodie") == []
    for search, name in (("éLO", "Élodie"), ("%", "100%"), ("лЕН", "Лена")):
        assert listed(client, search=search) == [name]
    assert listed(client, search="_") == []


def test_blank_query_fields_count_as_absent(open_client):
    enroll(client := open_client(), "linda", PHRASE)
    assert listed(client, collection="", limit="", cursor="", search="") == ["linda"]
    # A script that looks up an empty name, to delete what it finds, must find nobody.
    assert refusal(client.get("/speakers?name=")) == (422, "invalid_request")


def test_samples_are_added_once_replaced_and_deleted(client):
    speaker = enroll(client, "linda", PHRASE, PHRASE)
    path, (first,) = f"/speakers/{speaker['id']}/samples", speaker["samples"]
    second, third = cut("linda-3", 1, 2), cut("linda-3", 2, 3.5)
    before = identify(client, third)

    both = sample_ids(send(client, path, PHRASE, second))
    assert len(both) == 2 and both[0] == first["id"]
    assert sample_ids(send(client, path, second)) == both
    assert identify(client, third)["candidates"] != before["candidates"]

    assert client.delete(f"{path}/{both[1]}").status_code == 204
    assert identify(client, third) == before
    assert refusal(client.delete(f"{path}/{both[1]}")) == (404, "sample_not_found")
    assert refusal(client.delete(f"{path}/{both[0]}")) == (409, "last_sample")

    replaced = sample_ids(send(client, path, second, third, method="PUT"))
    assert len(replaced) == 2 and first["id"] not in replaced
    assert sample_ids(client.get(f"/speakers/{speaker['id']}")) == replaced


def test_a_sample_cannot_be_deleted_through_another_speaker(client):
    owner, other = enroll(client, "a", PHRASE, cut("linda-3", 1, 2)), enroll(client, "b", PHRASE)
    reply = client.delete(f"/speakers/{other['id']}/samples/{owner['samples'][0]['id']}")
    assert refusal(reply) == (404, "sample_not_found")


@pytest.mark.parametrize("method", ["POST", "PUT"])
def test_one_bad_file_refuses_them_all_and_is_named(client, method):
    speaker = enroll(client, "linda", PHRASE)
    before = identify(client, "linda-3")
    not_numbers = wav(np.concatenate([samples("linda-3"), [np.nan]]), subtype="FLOAT")
    reply = send(
        client, f"/speakers/{speaker['id']}/samples", "linda-3", not_numbers, method=method
    )
    assert refusal(reply) == (422, "invalid_samples")
    assert reply.json()["detail"].startswith("File 2")
    assert client.get(f"/speakers/{speaker['id']}").json() == speaker
    assert identify(client, "linda-3") == before


def advice(speaker):
    assert all(item["message"] for item in speaker["advice"])
    return {item["code"]: item for item in speaker["advice"]}


def test_advice_says_what_a_recording_lacks(open_client):
    client, speech = open_client(), samples("linda-3")
    noise = np.random.default_rng(0).normal(0, speech.std() / 3, len(speech))
    assert advice(enroll(client, "good", "linda-1", collection="a")) == {}
    assert "more_speech" in advice(enroll(client, "brief", PHRASE))
    assert "less_noise" in advice(enroll(client, "noisy", wav(speech + noise)))
    loud = enroll(client, "loud", wav(np.clip(speech * 20, -1, 1)))
    assert advice(loud)["clipping"]["sample_id"] == loud["samples"][0]["id"]


def test_a_voice_that_is_already_enrolled_is_reported_once(open_client):
    first = enroll(client := open_client(), "linda")
    second = enroll(client, "again", "linda-2")
    assert advice(second)["already_enrolled"]["speaker_id"] == first["id"]
    assert "linda" not in client.get(f"/speakers/{second['id']}").text


def test_another_voice_is_refused_unless_forced(open_client):
    path = f"/speakers/{enroll(client := open_client(), 'linda', 'linda-1')['id']}/samples"
    assert refusal(send(client, path, "john-1")) == (422, "different_voice")
    assert len(sample_ids(send(client, path, "john-1", force=True))) == 2


def test_two_voices_on_two_channels_need_a_choice(open_client):
    client = open_client()
    call = wav(np.stack([samples(name)[: 10 * RATE] for name in ("linda-1", "john-1")], axis=1))
    assert refusal(send(client, "/speakers", call, name="both")) == (422, "mixed_channels")
    enroll(client, "both", call, force=True)
    enroll(client, "john", call, channel=1)


def test_two_people_taking_turns_by_telephone_are_reported(open_client):
    turns = np.concatenate([samples("linda-2"), samples("john-2")])
    call = wav(resample_poly(turns, 1, 2), 8000, "ULAW")
    assert "several_voices" in advice(enroll(open_client(), "caller", call))


def test_a_wrong_change_is_explained_in_the_terms_of_json(open_client):
    client = open_client()
    for change, words in (
        ({"collection": "b"}, "collection: this call has no such field"),
        ({"metadata": [1]}, "metadata: must be a JSON object"),
    ):
        reply = client.patch(f"/speakers/{uuid4()}", json=change)
        assert refusal(reply) == (422, "invalid_request")
        assert words in reply.json()["detail"]


def test_under_two_seconds_in_all_are_refused_unless_forced_or_for_a_classic_engine(open_client):
    client, words = open_client(), [cut("linda-2", start, start + 0.8) for start in range(3)]
    path = f"/speakers/{enroll(client, 'three words', *words)['id']}/samples"
    for reply in (
        send(client, "/speakers", *words[:2], name="two words"),
        send(client, path, *words[:2], method="PUT"),
    ):
        assert refusal(reply) == (422, "too_little_speech")
    enroll(client, "forced", words[0], force=True)
    enroll(client, "classic", words[0], engine="vq:mfcc")


def test_the_file_in_another_voice_is_flagged_by_its_name(open_client):
    files = [("audio", (f"{name}.opus", clip(name))) for name in ("linda-2", "john-1", "linda-3")]
    speaker = open_client().post("/speakers", data={"name": "linda"}, files=files).json()
    names = {sample["id"]: sample["filename"] for sample in speaker["samples"]}
    flagged = [one["sample_id"] for one in speaker["advice"] if one["code"] == "several_voices"]
    assert [names[sample_id] for sample_id in flagged] == ["john-1.opus"]


def test_changing_samples_reads_no_stored_audio(open_client, monkeypatch):
    speaker = enroll(client := open_client(), "linda", "linda-1", "linda-2")
    monkeypatch.delattr(speakers, "read_flac")
    path = f"/speakers/{speaker['id']}/samples"
    first, *_ = sample_ids(send(client, path, "linda-3"))
    assert client.delete(f"{path}/{first}").status_code == 204
    assert identify(client, "linda-1")["speaker"]["name"] == "linda"


@pytest.mark.parametrize("engine", ["compact", "campplus"])
def test_two_callers_on_their_own_channels_need_a_choice(
    open_client, campplus_models, shared, tmp_path, engine
):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/models").symlink_to(campplus_models)
    call = np.zeros((20 * RATE, 2), np.float32)
    for channel, reader in enumerate(("2277", "7976")):
        speech = corpus.read_file(shared / f"speech/talkers/{reader}/enroll.opus")[: 10 * RATE]
        call[channel * 10 * RATE :][: 10 * RATE, channel] = augment.by_telephone(speech)
    reply = send(open_client(engine=engine), "/speakers", wav(call), name="both")
    assert refusal(reply) == (422, "mixed_channels")
