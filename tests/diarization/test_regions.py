import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.diarization.embedding import speech_regions


def mask(*lengths):
    """Silence and speech by turns."""
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)


def test_margins_reach_a_quarter_second_or_the_middle_of_the_pause():
    speech = mask(20, 100, 40, 100, 20, 100, 200, 100, 60)
    assert speech_regions(speech, []) == [(0, 140), (141, 405), (555, 705)]


@given(
    st.lists(st.integers(1, 80), min_size=2, max_size=12), st.lists(st.integers(0, 400), max_size=3)
)
def test_regions_hold_all_the_speech_and_each_holds_some(lengths, joins):
    speech = mask(*lengths)
    covered = np.zeros(len(speech), int)
    for start, stop in speech_regions(speech, joins):
        assert speech[start:stop].any()
        assert not any(start <= join < stop for join in joins)
        covered[start:stop] += 1
    assert covered.max() <= 1
    assert set(np.flatnonzero(speech & (covered == 0))) <= set(joins)
