import html
import json
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import AppError, Problem
from app.formats.rttm import as_rttm
from app.formats.transcripts import read_transcript
from app.formats.transcripts.attribution import Attribution
from tests.support import refusal, send
from voiceid.answers import Turn

SRT = "1\n00:00:01,000 --> 00:00:03,500\nHello,\nall.\n\n2\n00:00:04,500 --> 00:00:08,000\nHi.\n"
NAMED_SRT = SRT.replace("Hello", "linda: Hello").replace("Hi.", "john: Hi.")
VTT = """WEBVTT - a meeting

STYLE
::cue { color: red }

NOTE about 00:01 in

intro
00:01.000 --> 00:03.500 align:start line:0
Hello, <i>all</i>.

00:00:04.500 --> 00:00:08.000
<v.loud Speaker 2>Hi.</v>

01:00:00.000 --> 01:00:01.000
Long after.
"""
names = st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1).map(str.strip)
awkward = st.sampled_from(["a b", "a_b", "<NA>", "<b>x", "a --> b", "R&D", r"{\an8}", r"\1"])
labels = (names | awkward).filter(bool)


def turns(*labels):
    return [
        Turn(start=5 * index, end=5 * index + 5, label=label, speaker=None, channel=None)
        for index, label in enumerate(labels)
    ]


def named(text, *labels, encoding="utf-8", split=False):
    transcript = read_transcript(text.encode(encoding, "surrogateescape"))
    return transcript.named(Attribution(turns(*(labels or ["linda", "john"]))), split=split)


def named_json(document, **options):
    return json.loads(named(json.dumps(document), **options))


def word(text, start, **more):
    return {"word": text, "start": start, "end": start + 0.5, **more}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_srt_gains_names_and_nothing_else(encoding, line_end):
    saved = SRT.replace("\n", line_end)
    assert named(saved, encoding=encoding) == NAMED_SRT.replace("\n", line_end)


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: text.rstrip(),
        lambda text: text.replace("all.", "12:30 -> lunch"),
        lambda text: "\n\n" + text.replace("\n\n", "\n \n\n"),
        lambda text: text.replace("\n\n", "\n"),
        lambda text: text.replace(",000", ".0").replace(" --> ", "-->"),
        lambda text: text.replace(",500\n", ",500 X1:40 X2:600\n"),
        lambda text: text + "\n3\n00:00:08,000 --> 00:00:09,000\n\n",
    ],
)
def test_untidy_srt(untidy):
    assert named(untidy(SRT)) == untidy(NAMED_SRT)


def test_webvtt_keeps_its_notes_styles_and_settings():
    expected = VTT.replace("Hello", "<v linda>Hello")
    assert named(VTT) == expected.replace("<v.loud Speaker 2>Hi.</v>", "<v john>Hi.")


@pytest.mark.parametrize(
    ("wrap", "segment"),
    [
        (lambda s: {"text": "é", "segments": s}, lambda a, b: {"start": a, "end": b, "id": 7}),
        (lambda s: s, lambda a, b: {"start": a, "end": b, "words": None}),
        (
            lambda s: {"transcription": s},
            lambda a, b: {"offsets": {"from": 1000 * a, "to": 1000 * b}},
        ),
    ],
    ids=["whisper", "faster-whisper", "whisper.cpp"],
)
def test_json_segments_get_who_speaks_most_or_nearest(wrap, segment):
    cases = [(1, 6, "linda"), (4, 9, "john"), (2, 2, "linda"), (10.5, 11, "john"), (20, 21, None)]
    sent = json.dumps(wrap([segment(start, end) for start, end, _ in cases]))
    expected = [segment(a, b) | ({"speaker": who} if who else {}) for a, b, who in cases]
    assert json.loads(named(sent)) == wrap(expected)


def test_a_segment_with_no_end_runs_to_the_next_or_to_the_end():
    segments = [{"start": 3, "end": None}, {"start": 4, "end": None}]
    assert [segment["speaker"] for segment in named_json(segments)] == ["linda", "john"]
    (chunk,) = named_json({"chunks": [{"timestamp": [4, None], "text": "Hi"}]})["chunks"]
    assert chunk == {"timestamp": [4, None], "text": "Hi", "speaker": "john"}


@given(st.text("aé日本語😀", min_size=1), st.data())
def test_a_character_cut_between_segments_is_made_whole(text, data):
    saved = text.encode()
    cuts = sorted(data.draw(st.lists(st.integers(0, len(saved)), max_size=4)))
    parts = [saved[a:b].decode(errors="surrogateescape") for a, b in pairwise([0, *cuts, None])]
    segments = [{"offsets": {"from": 0, "to": 900}, "text": part} for part in parts]
    sent = json.dumps({"transcription": segments}, ensure_ascii=False)
    labelled = json.loads(named(sent))["transcription"]
    assert "".join(segment["text"] for segment in labelled) == text
    assert {segment["speaker"] for segment in labelled} == {"linda"}


def test_whisperx_words_get_names_too():
    old = {"speaker": "SPEAKER_00"}
    words = [
        word("Hi", 4, **old),
        {"word": "2", **old},
        word("you", 6, **old),
        word("…", 30, **old),
    ]
    segment = {"start": 4, "end": 9, "words": words, **old}
    answer = named_json({"segments": [segment], "word_segments": words})
    assert "SPEAKER" not in str(answer)
    in_segment = [one.get("speaker") for one in answer["segments"][0]["words"]]
    assert in_segment == ["linda", "john", "john", None]
    assert [one.get("speaker") for one in answer["word_segments"]] == ["linda", None, "john", None]


def test_words_without_segments_are_named():
    answer = named_json({"text": "Hi you", "words": [word("Hi", 4), word("you", 6)]})
    assert [one["speaker"] for one in answer["words"]] == ["linda", "john"]


def test_labelling_again_replaces_the_labels():
    whisperx = SRT.replace("Hello", "[SPEAKER_00]: Hello").replace("Hi.", "unknown-2: Hi.")
    assert named(whisperx) == named(NAMED_SRT) == NAMED_SRT
    assert named(named(SRT, "Dr. Old: Name", "Dr. Old: Name"), "Dr. Old: Name").count("Name") == 2
    assert named(named(SRT, "renamed since", "renamed since")) == NAMED_SRT
    assert "<v linda>Hello" in named(VTT.replace("Hello", "[SPEAKER_00]: Hello"))
    assert "john: Note: Hi." in named(SRT.replace("Hi.", "Note: Hi."))


@pytest.mark.parametrize("space", ["", " "], ids=["whisperx", "whisper"])
@pytest.mark.parametrize("inside", [True, False], ids=["words inside", "words beside"])
def test_split_cuts_a_segment_between_its_words(space, inside):
    words = [word(space + text, 3 + at) for at, text in enumerate(["Is", "it?", "It", "is."])]
    segment = {"id": 0, "start": 2.9, "end": 6.6, "text": f"{space}Is it? It is.", "tokens": [1]}
    sent = {"segments": [segment | {"words": words} if inside else segment], "words": words}
    sent["segments"].append({"id": 1, "start": 7, "end": 8, "text": "Yes.", "tokens": [2]})
    parts = named_json(sent, split=True)["segments"]
    assert [[part[key] for key in ("id", "start", "end", "text", "speaker")] for part in parts] == [
        [0, 2.9, 4.5, f"{space}Is it?", "linda"],
        [1, 5, 6.6, f"{space}It is.", "john"],
        [2, 7, 8, "Yes.", "john"],
    ]
    assert [len(part.get("words", [])) for part in parts] == [2 * inside, 2 * inside, 0]


def test_split_cuts_a_cue_at_the_sentence_nearest_to_the_change():
    cue = "1\n00:00:02,000 --> 00:00:08,000\nIs it really so? It is, and it always was.\n"
    assert named(f"{cue}\n2\n00:00:08,000 --> 00:00:09,000\nYes.\n", split=True) == (
        "1\n00:00:02,000 --> 00:00:05,000\nlinda: Is it really so?\n\n"
        "2\n00:00:05,000 --> 00:00:08,000\njohn: It is, and it always was.\n\n"
        "3\n00:00:08,000 --> 00:00:09,000\njohn: Yes.\n"
    )


@given(st.lists(st.tuples(st.text("ab.", min_size=1), st.none() | st.floats(0, 12)), min_size=1))
def test_split_loses_no_text(spoken):
    words = [word(f" {text}", at) if at else {"word": f" {text}"} for text, at in spoken]
    text = "".join(one["word"] for one in words)
    parts = named_json([{"start": 0, "end": 12, "text": text, "words": words}], split=True)
    assert "".join(part["text"] for part in parts) == text
    assert sum(len(part["words"]) for part in parts) == len(words)


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        (b"Just words.", "no timed segment"),
        (b'{"text": "Hi."}', "verbose_json"),
        (b'{"segments": [{"start": 1', "damaged"),
        (b'[{"start": 0, "end": 1}, {"start": NaN, "end": 1}]', "segment 2"),
        (SRT.replace("00:00:08,000", "soon").encode(), "line 7"),
        (SRT.replace("Hi", "Café").encode("cp1252"), "UTF-8"),
    ],
)
def test_a_bad_transcript_is_refused_with_its_fault(data, fault):
    with pytest.raises(AppError, match=fault) as refused:
        read_transcript(data)
    assert refused.value.problem is Problem.INVALID_TRANSCRIPT


@given(labels)
def test_names_stay_text_in_subtitles(label):
    tag = re.search(r"<v ([^<>]*)>Hello", named(VTT, label))
    assert html.unescape(tag[1]) == label
    srt = named(SRT, label)
    assert srt.count("-->") == 2
    assert not re.search(r"</?\w|\{\\", srt)
    assert label.replace("\u2060", "") + ": Hello" in srt.replace("\u2060", "")


@given(st.lists(labels, min_size=1, max_size=6, unique=True))
def test_rttm_has_ten_fields_and_keeps_names_apart(labels):
    spoken = turns(*labels, labels[0])
    rows = [line.split() for line in as_rttm(spoken, "a call").splitlines()]
    assert {len(row) for row in rows} == {10}
    assert rows[1][:5] == ["SPEAKER", "a_call", "1", "5.000", "5.000"]
    assert len({row[7] for row in rows} - {"<NA>"}) == len(labels)
    assert rows[0][7] == rows[-1][7]


def test_the_service_answers_in_the_format_asked_for(service, meeting):
    audio = ("audio", ("monday call.wav", meeting))
    rttm = service.post("/timeline", files=[audio], data={"format": "rttm"})
    assert rttm.headers["content-type"] == "text/plain; charset=utf-8"
    assert re.match(r"SPEAKER monday_call 1 0\.\d+ \d\.\d+ <NA> <NA> linda <NA> <NA>\n", rttm.text)
    srt = service.post("/timeline", files=[audio, ("transcript", SRT.encode())])
    assert (srt.headers["content-type"], srt.text) == ("application/x-subrip", NAMED_SRT)


def test_an_empty_transcript_is_refused_but_a_blank_file_picker_is_not(service, meeting):
    audio = ("audio", meeting)
    empty = service.post("/timeline", files=[audio, ("transcript", ("monday.srt", b""))])
    assert refusal(empty) == (422, "invalid_request")
    assert "transcript: the file is empty" in empty.json()["detail"]
    blank = service.post("/timeline", files=[audio, ("transcript", ("", b""))])
    assert blank.json()["turns"]


@pytest.mark.parametrize("channel", ["left", "-1"])
def test_a_wrong_channel_is_told_both_choices(open_client, meeting, channel):
    reply = send(open_client(), "/timeline", meeting, channel=channel)
    assert refusal(reply) == (422, "invalid_request")
    assert "a number, counted from 0, or `each`" in reply.json()["detail"]
