"""What the segmentation model adds: overlap, short answers and focus."""

from itertools import pairwise

import numpy as np
import pytest

from app.services.recognition.focus import Part
from tests.support import RATE, enroll, identify, mixed, samples, send, wav
from tests.timeline.test_timeline import labels, timeline
from training import augment, corpus

TOGETHER = wav(mixed(("linda-2", 0), ("john-2", 5)))


@pytest.fixture(scope="module")
def talkers(shared):
    return [corpus.read_file(shared / f"speech/talkers/{name}/talk.opus") for name in ("84", "174")]


def test_turns_overlap_unless_exclusive(with_models):
    answer = timeline(with_models, TOGETHER)
    assert answer["overlap_detection"]
    linda_end = max(turn["end"] for turn in answer["turns"] if turn["label"] == "linda")
    john_start = min(turn["start"] for turn in answer["turns"] if turn["label"] == "john")
    assert (john_start, linda_end) == pytest.approx((5, 7.2), abs=0.4)
    turns = timeline(with_models, TOGETHER, exclusive=True)["turns"]
    assert all(one["end"] <= other["start"] for one, other in pairwise(turns))
    assert {turn["label"] for turn in turns} == {"linda", "john"}


def test_without_the_model_the_answer_says_that_overlap_was_not_looked_for(service):
    answer = timeline(service, TOGETHER)
    assert not answer["overlap_detection"]
    assert all(one["end"] <= other["start"] for one, other in pairwise(answer["turns"]))


def test_a_voice_that_is_only_heard_over_another_takes_no_name(with_models):
    answer = timeline(with_models, wav(mixed(("linda-1", 0), (samples("john-3")[: 2 * RATE], 4))))
    assert [voice["label"] for voice in answer["voices"]] == ["linda", "unknown-1"]


def test_short_answers_belong_to_who_said_them(with_models, talkers):
    host, guest = talkers
    entries = [(host[3 * RATE * n :][: 3 * RATE], 4.1 * n) for n in range(13)]
    entries += [(guest[2 * RATE * n :][: RATE // 2], 4.1 * n + 3.3) for n in range(12)]
    turns = timeline(with_models, wav(mixed(*entries, (guest[-5 * RATE :], 53))))["turns"]
    theirs = [turn for turn in turns if turn["label"] == turns[-1]["label"]]
    middles = [4.1 * n + 3.55 for n in range(12)]
    assert turns[0]["label"] != turns[-1]["label"]
    assert sum(any(t["start"] < at < t["end"] for t in theirs) for at in middles) >= 10


def test_a_person_who_moves_to_another_room_stays_one(with_models, talkers):
    near, far = np.split(talkers[0][: 60 * RATE], 2)
    moved = np.concatenate([near, augment.in_room(far, np.random.default_rng(0)) / 3])
    assert len(timeline(with_models, wav(moved))["voices"]) == 1


@pytest.mark.parametrize("models", ["service", "with_models"])
def test_leaking_into_the_others_microphone_makes_no_turn(request, models, talkers):
    one, other = (talker[: 10 * RATE] / talker.std() / 30 for talker in talkers)
    left = mixed((one, 0), (other * 10 ** (-25 / 20), 10.53))
    right = mixed((one * 10 ** (-25 / 20), 0.03), (other, 10.5), (np.zeros(1), 20.53))[: len(left)]
    call = wav(np.column_stack([left, right]))
    turns = timeline(request.getfixturevalue(models), call, channel="each")["turns"]
    assert {turn["channel"] for turn in turns} == {0, 1}
    assert all(
        turn["end"] < 10.4 if turn["channel"] == 0 else turn["start"] > 10.1 for turn in turns
    )


@pytest.mark.parametrize(
    "audio", [samples("john-2")[RATE // 10 : RATE // 2], samples("john-3") / 500]
)
def test_a_word_or_a_faint_phrase_is_one_turn(with_models, audio):
    assert len(set(labels(timeline(with_models, wav(audio, subtype="FLOAT"))))) == 1


def test_focus_finds_a_command_in_front_of_a_television(with_models):
    client, television = with_models, samples("stranger-1")[: 8 * RATE] / 3
    audio = wav(mixed((television, 0), (samples("john-3")[: 2 * RATE], 2)))
    assert identify(client, audio)["ranges"] is None
    answer = identify(client, audio, focus=True, ranges="1-8")
    assert answer["speaker"]["name"] == "john"
    assert [answer["ranges"][0][0], answer["ranges"][-1][1]] == pytest.approx([2, 4], abs=0.4)
    verified = send(client, f"/speakers/{answer['speaker']['id']}/verify", audio, focus=True).json()
    assert verified["match"] and verified["ranges"]
    alone = identify(client, wav(television), focus=True)
    assert (alone["speaker"], alone["ranges"]) == (None, None)


def test_the_rate_allows_for_each_voice_tried(open_client, monkeypatch):
    enroll(client := open_client(), "linda")
    plain = identify(client, "john-3")["candidates"][0]["false_match_rate"]
    monkeypatch.setattr(
        "app.services.recognition.service.separate_voices", lambda clip, *_: [Part(clip)] * 3
    )
    focused = identify(client, "john-3", focus=True)["candidates"][0]["false_match_rate"]
    assert focused == pytest.approx(1 - (1 - plain) ** 3)
