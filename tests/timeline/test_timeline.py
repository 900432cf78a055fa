import json
import tracemalloc
from contextlib import ExitStack
from io import BytesIO
from itertools import groupby
from operator import itemgetter

import numpy as np
import pytest
from scipy import signal

from app.audio.selection import Selection
from app.diarization.progress import finish
from app.services.intake import Upload
from app.services.keys.access import THIS_MACHINE
from tests.fixtures.service import services_of
from tests.support import RATE, enroll, refusal, samples, send, wav

LINES = {"Accept": "application/x-ndjson"}


def timeline(client, audio, **fields):
    reply = send(client, "/timeline", audio, **fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def through_pauses(answer):
    """The turns, with each run of one voice as one."""
    runs = [list(run) for _, run in groupby(answer["turns"], itemgetter("label"))]
    return [run[0] | {"end": run[-1]["end"]} for run in runs]


def labels(answer):
    return [turn["label"] for turn in through_pauses(answer)]


def test_turns_are_named_and_found_within_a_collar(service, talk, meeting):
    answer = timeline(service, meeting)
    assert labels(answer) == [label for label, _, _ in talk[1]]
    for turn, (label, start, end) in zip(through_pauses(answer), talk[1], strict=True):
        assert (turn["start"], turn["end"]) == pytest.approx((start, end), abs=0.3)
        assert (turn["speaker"] or {"name": "unknown-1"})["name"] == label
        assert turn["channel"] is None
    assert [voice["label"] for voice in answer["voices"]] == ["linda", "john", "unknown-1"]
    assert answer["voices"][2]["speaker"] is None
    spoken = sum(t["end"] - t["start"] for t in answer["turns"] if t["label"] == "linda")
    assert answer["voices"][0]["seconds"] == pytest.approx(spoken, abs=0.01)
    assert answer["audio"]["seconds"] == pytest.approx(talk[1][-1][2], abs=0.01)


def test_strangers_keep_their_labels(open_client, meeting):
    found = labels(timeline(open_client(), meeting))
    assert found == ["unknown-1", "unknown-2", "unknown-3", "unknown-1"]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_the_number_of_voices_can_be_given(open_client, meeting, count):
    assert len(timeline(open_client(), meeting, voices=count)["voices"]) == count


def test_voices_named_as_one_person_are_one(service):
    answer = timeline(service, "linda-2", voices=2, among="linda", max_false_match_rate=1)
    assert labels(answer) == ["linda"]


def test_a_name_like_a_strangers_label_is_left_to_its_owner(open_client, meeting):
    client = open_client()
    enroll(client, "unknown-1", "john-1")
    answer = timeline(client, meeting)
    assert labels(answer) == ["unknown-2", "unknown-1", "unknown-3", "unknown-2"]
    assert [bool(turn["speaker"]) for turn in through_pauses(answer)] == [False, True, False, False]


def test_among_narrows_the_search_and_reports_absent_names(service, meeting):
    answer = timeline(service, meeting, among=["john", "nobody"])
    assert labels(answer) == ["unknown-1", "john", "unknown-2", "unknown-1"]
    assert [skipped["name"] for skipped in answer["skipped"]] == ["nobody"]


def test_a_classic_engine_names_the_voices(service, meeting):
    answer = timeline(service, meeting, engine="gmm:mfcc", max_false_match_rate=1)
    assert answer["engine"] == "gmm:mfcc"
    assert labels(answer)[:2] == ["linda", "john"]


def test_a_telephone_call_is_named(service):
    speech = np.concatenate([samples("linda-2"), samples("john-2")])
    line = signal.butter(4, [300, 3400], "band", fs=RATE, output="sos")
    call = wav(signal.resample_poly(signal.sosfilt(line, speech), 1, 2), 8000, "ULAW")
    answer = timeline(service, call)
    assert labels(answer) == ["linda", "john"]
    assert answer["audio"]["bandwidth_hz"] <= 4000


def test_ranges_keep_the_files_own_clock(service, meeting):
    turns = through_pauses(timeline(service, meeting, ranges="6-9,1-3,2-4"))
    assert [turn["label"] for turn in turns] == ["linda", "john"]
    spans = [time for turn in turns for time in (turn["start"], turn["end"])]
    assert spans == pytest.approx([1, 4, 6, 9], abs=0.3)


def test_each_channel_is_read_apart_without_the_others_echo(service):
    left = np.pad(samples("linda-2")[: 6 * RATE], (0, 4 * RATE))
    right = np.pad(samples("john-2")[: 6 * RATE], (4 * RATE, 0))
    call = wav(np.column_stack([left + right / 50, right + left / 50]))
    first, second = through_pauses(timeline(service, call, channel="each", voices=2))
    assert (first["label"], first["channel"]) == ("linda", 0)
    assert (second["label"], second["channel"]) == ("john", 1)
    assert (first["end"], second["start"]) == pytest.approx((6, 4), abs=0.4)
    assert labels(timeline(service, wav(np.column_stack([left, right])), channel=1)) == ["john"]


def test_a_silent_channel_has_no_voice(service):
    speech = samples("john-3")
    answer = timeline(service, wav(np.column_stack([0 * speech, speech])), channel="each")
    assert [(turn["label"], turn["channel"]) for turn in answer["turns"]] == [("john", 1)]


@pytest.mark.parametrize("engine", ["compact", "vq:mfcc"])
def test_one_word_is_one_turn(service, engine):
    word = wav(samples("john-2")[RATE // 10 : RATE // 2])
    assert len(timeline(service, word, voices=3, engine=engine)["turns"]) == 1


def test_progress_comes_before_the_same_answer(service, meeting):
    reply = send(service, "/timeline", meeting, headers=LINES)
    *steps, last = map(json.loads, reply.text.splitlines())
    done = [step["done"] for step in steps]
    assert done == sorted(done)
    assert 0 <= done[0] < 0.2 < 0.9 < done[-1] <= 1
    assert json.loads(last["text"]) == timeline(service, meeting)


def test_a_late_failure_is_the_last_line(open_client):
    hiss = wav(np.random.default_rng(0).normal(0, 0.05, 3 * RATE))
    client = open_client()
    assert refusal(send(client, "/timeline", hiss)) == (422, "no_speech")
    last = json.loads(send(client, "/timeline", hiss, headers=LINES).text.splitlines()[-1])
    assert (last["type"], last["code"]) == ("error", "no_speech")


@pytest.mark.parametrize(
    ("audio", "fields", "code"),
    [
        (b"not audio at all", {}, "unreadable_audio"),
        (wav(np.zeros(RATE)), {}, "silent_audio"),
        (wav(np.random.default_rng(0).normal(0, 0.1, 100)), {}, "no_speech"),
        ("john-3", {"voices": 0}, "invalid_request"),
        ("john-3", {"channel": "both"}, "invalid_request"),
        ("john-3", {"format": "rttm", "transcript": "WEBVTT"}, "invalid_request"),
        ("john-3", {"transcript": "only words"}, "invalid_transcript"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused(open_client, audio, fields, code):
    assert refusal(send(open_client(), "/timeline", audio, **fields)) == (422, code)


def test_timelines_have_their_own_limits(open_client):
    client = open_client(
        max_audio_seconds=1,
        max_upload_bytes=100,
        max_timeline_seconds=6,
        max_timeline_upload_bytes=400_000,
    )
    assert timeline(client, "john-3")["turns"]
    stereo = wav(np.column_stack([samples("john-3")] * 2))
    for reply in (
        send(client, "/timeline", "john-2"),
        send(client, "/timeline", stereo, channel="each"),
    ):
        assert refusal(reply) == (413, "audio_too_long")
        assert "VOICEID_MAX_TIMELINE_SECONDS" in reply.text
    assert "VOICEID_MAX_TIMELINE_UPLOAD_BYTES" in send(client, "/timeline", bytes(500_000)).text


def test_open_timelines_are_bounded_and_places_come_back(open_client):
    client = open_client(max_timelines=1)
    with client.app.state.services.open_timelines.slot():
        assert refusal(send(client, "/timeline", "john-3")) == (503, "overloaded")
    assert send(client, "/timeline", b"junk").status_code == 422
    assert send(client, "/timeline", "john-3", headers=LINES).status_code == 200
    assert send(client, "/timeline", "john-3").status_code == 200


def test_memory_does_not_grow_with_the_audio(open_client):
    services = services_of(open_client())
    scope = services.recognition.scope(THIS_MACHINE)

    def peak(minutes):
        audio = np.pad(samples("john-3"), (minutes * 60 * RATE, 0))
        with ExitStack() as stack:
            upload = Upload(BytesIO(wav(audio)), Selection())
            tracemalloc.start()
            stack.callback(tracemalloc.stop)
            (turn,) = finish(services.timeline.timeline(scope, upload)).turns
            assert turn.start == pytest.approx(60 * minutes, abs=0.5)
            return tracemalloc.get_traced_memory()[1]

    assert peak(12) < 1.2 * peak(3)
