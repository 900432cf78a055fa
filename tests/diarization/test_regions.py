from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from app.diarization.embedding import speech_regions
from app.diarization.masks import bridged, runs
from app.diarization.resegmentation import Segment
from app.diarization.turns import joined, one_at_a_time

spans = st.tuples(st.integers(0, 2), st.integers(0, 500), st.integers(1, 200))
segments = st.lists(spans.map(lambda s: Segment(s[0], 0, s[1], s[1] + s[2])), min_size=1)


def frames_of(some, voice=None):
    return {f for s in some if voice in (None, s.voice) for f in range(s.start, s.stop)}


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(1, 80)), min_size=1, max_size=12),
    st.lists(st.integers(0, 400), max_size=3),
    st.lists(st.integers(0, 400), max_size=6),
)
def test_regions_hold_all_the_speech_once_and_cross_no_join(levels, joins, changed):
    counts = np.repeat(*np.transpose(levels)).astype(np.int8)
    covered, changes = np.zeros(len(counts), int), np.isin(range(len(counts)), changed)
    for start, stop in speech_regions(counts, changes, joins):
        assert len(set(counts[start:stop])) == 1
        assert not any(start < join < stop for join in joins)
        covered[start:stop] += 1
    assert np.array_equal(covered, counts > 0)


def test_bridging_fills_short_gaps_and_moves_no_edge():
    mask = np.repeat([False, True, False, True, False, True, False], [3, 5, 10, 5, 11, 5, 2])
    assert runs(bridged(mask, 10)) == [(3, 23), (34, 39)]


@given(segments)
def test_turns_keep_every_frame_and_exclusive_ones_never_overlap(found):
    turns = joined(found)
    for voice in range(3):
        assert frames_of(found, voice) <= frames_of(turns, voice)
        own = [turn for turn in turns if turn.voice == voice]
        assert all(one.stop < other.start for one, other in pairwise(own))
    exclusive = one_at_a_time(turns)
    assert all(one.stop <= other.start for one, other in pairwise(exclusive))
    assert all(frames_of([turn]) <= frames_of(turns, turn.voice) for turn in exclusive)
