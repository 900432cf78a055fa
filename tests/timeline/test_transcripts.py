import html
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import AppError, Problem
from app.formats.rttm import as_rttm
from app.formats.transcripts import read_transcript
from app.services.recordings.turns import voices_of
from tests.support import refusal, send
from voiceid.answers import Timeline, Turn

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


def named(text, *labels, encoding="utf-8"):
    return read_transcript(text.encode(encoding)).named(turns(*(labels or ["linda", "john"])))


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
    expected = wrap([segment(start, end) | {"speaker": who} for start, end, who in cases])
    assert json.loads(named(sent)) == expected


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
    timeline = Timeline.model_construct(turns=spoken, voices=voices_of(spoken))
    rows = [line.split() for line in as_rttm(timeline, "a call").splitlines()]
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
