"""Names that look the same, searching and sorting by name, and samples' file names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.services.validation import clean_filename
from app.storage.names import appearance, fold
from tests.storage.speakers import add_speakers
from tests.support import clip, refusal, send

INVISIBLE = "\u200b\xad\u200c\u200d\u2060\ufeff\u200e\u034f\ufe0f\u3164\u115f\uffa0\U000e0041"


@given(st.text("linda Émile", min_size=1), st.text(INVISIBLE, min_size=1), st.integers(0, 9))
def test_invisible_characters_change_no_latin_name(name, invisible, place):
    assert appearance(name[:place] + invisible + name[place:]) == appearance(name)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Ann Lee", "Ann  Lee"),
        ("Ann Lee", "Ann\xa0Lee"),
        ("Ann Lee", "Ann \u200b Lee\u2800"),
        ("Émile", "E\u200b\u0301mile"),
        ("Sofia", "So\ufb01a"),
        ("Jean-Luc", "Jean\u2011Luc"),
        ("داور", "دا\u200cور"),  # these letters never join
    ],
    ids=ascii,
)
def test_names_that_look_the_same(first, second):
    assert appearance(first) == appearance(second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("linda", "Linda"),
        ("Emile", "Émile"),
        ("Ann Lee", "AnnLee"),
        ("علیرضا", "علی\u200cرضا"),
        ("लक्ष्मी", "लक्\u200dष्मी"),
        ("👩🏽🚀", "👩🏽\u200d🚀"),
        ("🏴", "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"),
    ],
    ids=ascii,
)
def test_names_that_look_different(first, second):
    assert appearance(first) != appearance(second)


@given(st.text())
def test_any_text_can_be_folded(text):
    assert fold(f"a {text} z").startswith("a")


def test_a_lookalike_or_blank_name_is_refused_and_others_are_stored_as_typed(client):
    linda, other = add_speakers(client, ["linda lee", "Ann  Lee\u200b"])
    rename = lambda id_, name: client.patch(f"/speakers/{id_}", json={"name": name})  # noqa: E731
    for name in ("linda\u200b lee", "lin\xadda lee", "linda  lee"):
        for reply in (send(client, "/speakers", "linda-3", name=name), rename(other, name)):
            assert refusal(reply) == (409, "name_taken")
            assert reply.json()["id"] == linda
    for name in ("\u3164", "\u2800 \ufe0f", "\u200b"):
        for reply in (send(client, "/speakers", "linda-3", name=name), rename(other, name)):
            assert refusal(reply) == (422, "invalid_request")
    assert client.get(f"/speakers/{other}").json()["name"] == "Ann  Lee\u200b"
    assert rename(other, "Ann Lee").json()["name"] == "Ann Lee"


def listed(client, **query):
    names, query = [], query | {"limit": 2}
    while True:
        page = client.get("/speakers", params=query).raise_for_status().json()
        names += [speaker["name"] for speaker in page["items"]]
        if not page["next_cursor"]:
            assert page["total"] == len(names)
            return names
        query["cursor"] = page["next_cursor"]


def test_search_ignores_case_accents_and_the_kind_of_apostrophe(client):
    searches = {
        "Émile": ["emile", "ÉMI", "E\u0301m"],
        "O'Brien": ["o’brien", "O´B"],
        "D’Arcy": ["d'arcy"],
        "Łukasz Søndergaard": ["lukasz  sonder"],
        "Işık Strauß": ["isik", "STRAUSS"],
        "Οδυσσεύς": ["ΟΔΥΣΣΕΥΣ"],
        "100%_a/b": ["%", "_", "/"],
        "한": ["한"],
    }
    add_speakers(client, searches)
    for name, texts in searches.items():
        assert [listed(client, search=text) for text in texts] == [[name]] * len(texts)
    assert listed(client, search="하") == []


def test_each_order_pages_through_everyone(client):
    names = ["zoe", "Émile", "adam b", "Łukasz", "王", "emile", "Mia", "adama", "EMILE"]
    ids = add_speakers(client, names)
    assert listed(client) == listed(client, order="oldest") == names
    assert listed(client, order="newest") == names[::-1]
    emiles = sorted(["Émile", "emile", "EMILE"], key=lambda name: ids[names.index(name)])
    assert listed(client, order="name") == [
        "adam b",
        "adama",
        *emiles,
        "Łukasz",
        "Mia",
        "zoe",
        "王",
    ]

    client.patch(f"/speakers/{ids[0]}", json={"name": "Åbe"})
    assert listed(client, order="name")[0] == "Åbe"
    cursor = client.get("/speakers?limit=1").json()["next_cursor"]
    for query in ({"order": "name", "cursor": cursor}, {"order": "best"}):
        assert refusal(client.get("/speakers", params=query)) == (422, "invalid_request")


def test_a_sample_keeps_its_file_name(client):
    files = {"audio": ("takes/Łinda 1.opus", clip("linda-3"))}
    speaker = client.post("/speakers", data={"name": "linda"}, files=files).json()
    assert [sample["filename"] for sample in speaker["samples"]] == ["Łinda 1.opus"]
    assert client.get(f"/speakers/{speaker['id']}").json() == speaker


@pytest.mark.parametrize(
    ("sent", "kept"),
    [
        ("C:\\Users\\linda\\a.wav", "a.wav"),
        ("a: b.wav", "a: b.wav"),
        ("a\0\n\udcff.wav", "a.wav"),
        ("x" * 999, "x" * 255),
        ("", None),
    ],
    ids=lambda text: ascii(text)[:20],
)
def test_any_file_name_can_be_stored(sent, kept):
    assert clean_filename(sent) == kept
