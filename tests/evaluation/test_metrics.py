import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.evaluation.metrics import Scorer, bootstrap
from app.evaluation.trials import CLAIM, Trial, Trials

BOTH = np.ones(2, int)


def scorer(trials, claims):
    return Scorer(Trials.of(trials, [np.array(claims, CLAIM)]))


def from_scores(genuine, impostors):
    claims = [(0, 1, score, False) for score in impostors]
    return scorer([Trial(0, 0, score=score) for score in genuine], claims)


def test_the_tradeoff_worked_out_on_paper():
    tradeoff = from_scores([9, 3, 8, 6], [7, 4, 2, 1, 0]).tradeoff(BOTH)
    # At the thresholds 3, 6, 8, 9 and above them all:
    assert tradeoff.misses == pytest.approx([0, 1 / 4, 2 / 4, 3 / 4, 1])
    assert tradeoff.false_accepts == pytest.approx([2 / 5, 1 / 5, 0, 0, 0])


@pytest.mark.parametrize(
    ("genuine", "impostors", "eer", "min_dcf"),
    [
        ([9, 3, 8, 6], [7, 4, 2, 1, 0], 1 / 4, 2 / 4),
        ([2, 3], [0, 1], 0, 0),
        ([0, 1], [2, 3], 1, 1),
        ([1, 1], [1, 1], 1, 1),  # a tie is accepted
        ([5, 5, 5, -np.inf], [0, 1], 1 / 4, 1 / 4),  # a refusal is a miss
        ([1, 3], [2] + [0] * 999, 1 / 1000, 99 / 1000),  # cheaper than missing half
    ],
)
def test_eer_and_min_dcf_worked_out_on_paper(genuine, impostors, eer, min_dcf):
    figures = from_scores(genuine, impostors).figures(BOTH)
    assert (figures["eer"], figures["min_dcf"]) == pytest.approx((eer, min_dcf))


@pytest.fixture
def five_trials():
    trials = [
        Trial(0, 0, 0, 9, accepted=True, first_in_half=True, named=True, milliseconds=1),
        Trial(0, 0, 0, 8, accepted=True, first_in_half=True, milliseconds=2),
        Trial(1, 0, 0, 3, first_in_half=True, named_as_stranger=True, milliseconds=3),
        Trial(1, 0, 1, 6, first_in_half=True, milliseconds=10),
        Trial(2, 0),
    ]
    return scorer(trials, [(0, 1, 0, False), (0, 2, 1, False), (1, 0, 7, True), (1, 2, 2, False)])


def test_rates_worked_out_on_paper(five_trials):
    assert five_trials.figures(np.ones(3, int)) == pytest.approx(
        {
            "identification_rate": 3 / 5,
            "ar": 2 / 5,
            "far": 1 / 4,
            "mdr": 3 / 5,
            "eer": 1 / 4,
            "min_dcf": 3 / 5,
            "first_in_half": 4 / 5,
            "named": 1 / 5,
            "strangers_named": 1 / 5,
            "identify_ms": 2.5,
        }
    )


def test_a_speaker_drawn_twice_counts_twice_on_both_sides_of_a_claim(five_trials):
    figures = five_trials.figures(np.array([2, 1, 3]))
    assert figures["identification_rate"] == pytest.approx((2 + 2 + 1) / (4 + 2 + 3))
    assert figures["far"] == pytest.approx(2 / (2 + 6 + 2 + 3))


SCORES = st.lists(st.integers(-5, 5), min_size=1, max_size=20)


@given(SCORES, SCORES)
def test_no_threshold_does_better(genuine, impostors):
    rates = [
        (np.mean(np.less(genuine, bar)), np.mean(np.greater_equal(impostors, bar)))
        for bar in np.arange(-6, 7, 0.5)
    ]
    figures = from_scores(genuine, impostors).figures(BOTH)
    assert figures["eer"] == pytest.approx(min(map(max, rates)))
    assert figures["min_dcf"] == pytest.approx(min(miss + 99 * false for miss, false in rates))


def identification(rights_by_speaker):
    trials = [
        Trial(speaker, 0, speaker if right else -1)
        for speaker, rights in enumerate(rights_by_speaker)
        for right in rights
    ]
    return bootstrap(scorer(trials, []).figures, len(rights_by_speaker))


def test_the_interval_is_over_speakers_and_not_over_trials():
    alike = identification([[True, False] * 5] * 100)["identification_rate"]
    apart = identification([[True] * 10, [False] * 10] * 50)["identification_rate"]
    assert (alike.low, alike.value, alike.high) == (0.5, 0.5, 0.5)
    # 100 fair coins: 0.5 ± 1.96 × 0.05
    assert (apart.low, apart.value, apart.high) == pytest.approx((0.402, 0.5, 0.598), abs=0.015)


def test_intervals_repeat_and_a_figure_without_trials_is_none():
    rights = np.random.default_rng(0).random((9, 7)) < 0.6
    found = identification(rights)
    assert found == identification(rights)
    assert found["far"] is found["eer"] is found["identify_ms"] is None


@pytest.mark.parametrize("seed", range(5))
def test_metrics_agree_with_the_independent_scorer(score_py, seed):
    rng = np.random.default_rng(seed)
    halves = [[0, 2, 4, 6], [1, 3, 5, 7]]
    theirs, trials, claims = [], [], []
    for speaker in rng.integers(8, size=200).tolist():
        scores = rng.normal(size=8).astype(np.float32) + 2 * (np.arange(8) == speaker)
        if rng.random() < 0.05:
            theirs += [score_py.Trial(speaker, speaker in half, None, {}) for half in halves]
            trials.append(Trial(speaker, 0))
            continue
        ranked = [sorted(half, key=lambda other: -scores[other]) for half in halves]
        answers = [half[0] if scores[half[0]] > 1.5 else None for half in ranked]
        theirs += [
            score_py.Trial(speaker, speaker in half, answer, {n: scores[n] for n in half})
            for half, answer in zip(ranked, answers, strict=True)
        ]
        own = speaker % 2
        trials.append(
            Trial(
                speaker,
                0,
                score=scores[speaker],
                first_in_half=ranked[own][0] == speaker,
                named=answers[own] == speaker,
                named_as_stranger=answers[1 - own] is not None,
            )
        )
        claims += [(speaker, n, scores[n], False) for n in range(8) if n != speaker]
    ours, expected = scorer(trials, claims).figures(np.ones(8, int)), score_py.summarize(theirs)
    keys = {"first_in_half": "top1", "eer": "eer", "named": "named", "strangers_named": "strangers"}
    for key, their_key in keys.items():
        assert 100 * ours[key] == pytest.approx(expected[their_key], abs=0.006)
