import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.audio.selection import parse_ranges
from app.errors import AppError, Problem
from tests.audio.media import RATE, hiss, read, refusal, similarity, voice, wav


@pytest.mark.parametrize(
    ("text", "ranges"),
    [
        ("12.5-20,31-40", ((12.5, 20), (31, 40))),
        (" 1 – 2 , .5—3., ", ((1, 2), (0.5, 3))),
        (" ", ()),
    ],
)
def test_ranges_are_read(text, ranges):
    assert parse_ranges(text) == ranges


@pytest.mark.parametrize(
    "text", ["5", "3-1", "2-2", "-1-2", "1-", "a-b", "nan-inf", "1-2;3-4", "0-" + "9" * 400]
)
def test_wrong_ranges_are_refused(text):
    with pytest.raises(AppError, match="start-end"):
        parse_ranges(text)


def test_the_number_of_ranges_is_bounded():
    with pytest.raises(AppError, match="at most 1000"):
        parse_ranges("1-2," * 1001)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 10)), min_size=1, max_size=4))
def test_ranges_keep_each_chosen_sample_once(spans):
    samples = hiss(40 * RATE)
    ranges = tuple((start, start + length) for start, length in spans)
    seconds = sorted({second for start, end in ranges for second in range(start, end)})
    chosen = read(wav(samples, subtype="FLOAT"), ranges=ranges).samples
    np.testing.assert_array_equal(chosen, samples.reshape(40, RATE)[seconds].ravel())


@pytest.mark.parametrize("ranges", [((5, 6),), ((0, 1), (1.5, 9)), ((2, 2.1),)])
def test_a_range_past_the_end(ranges):
    error = refusal(wav(hiss(2 * RATE)), ranges=ranges)
    assert error.problem is Problem.INVALID_REQUEST
    assert "between 0 and 2.00" in error.detail


def test_a_rounded_end_is_forgiven():
    assert read(wav(hiss(RATE * 19 // 10)), ranges=((1, 2),)).seconds == 0.9


def two_voices():
    return [voice("linda-3")[: 3 * RATE], voice("john-3")[: 3 * RATE]]


@pytest.mark.parametrize("channel", [0, 1])
def test_one_channel_is_chosen(channel):
    recording = read(wav(two_voices(), subtype="FLOAT"), channel=channel)
    np.testing.assert_array_equal(recording.samples, two_voices()[channel])
    assert recording.distinct_channels == ()


@pytest.mark.parametrize("channel", [-1, 2])
def test_a_channel_that_does_not_exist(channel):
    assert "0 to 1" in refusal(wav(two_voices()), channel=channel).detail


def test_a_silent_channel_is_named_as_the_cause():
    assert "`channel`" in refusal(wav([voice(), 0 * voice()]), channel=1).detail


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
@pytest.mark.parametrize(
    "gains", [(1, 1), (1, -1), (0, 1), (1, -0.5), (0, 0, 1, 0, 0, 0), (0, 1, -1, 1, -1, 0, 1, -1)]
)
def test_one_voice_survives_any_mix(container, gains):
    recording = read(wav([gain * voice() for gain in gains], container=container))
    assert similarity(recording.samples, voice()) > 0.999
    assert recording.samples.std() == pytest.approx(np.abs(gains).mean() * voice().std(), rel=0.01)
    assert recording.distinct_channels == ()


def test_opposite_phases_are_found_under_a_shared_offset():
    recording = read(wav([0.2 + voice() / 10, 0.2 - voice() / 10]))
    assert recording.samples.std() == pytest.approx(voice().std() / 10, rel=0.01)


def test_different_channels_are_mixed_and_kept():
    linda, john = two_voices()
    recording = read(wav([linda, hiss(len(linda), 1e-4), john], subtype="FLOAT"))
    np.testing.assert_array_equal(recording.distinct_channels, [linda, john])
    assert similarity(recording.samples, linda + john) > 0.999
