from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.vq import vq

from app.engines.classic.lbg import lbg, lbg_rounds


@given(st.integers(0, 2**32 - 1), st.integers(2, 300), st.integers(1, 24), st.integers(1, 6))
def test_squared_distortion_never_worsens(seed, num_frames, size, width):
    frames = np.random.default_rng(seed).gamma(2, size=(num_frames, width)).astype(np.float32)
    rounds = list(lbg_rounds(frames, size))
    for codebook, distortion in rounds:
        assert distortion == pytest.approx(np.mean(vq(frames, codebook)[1] ** 2), abs=1e-4)
    for (before, earlier), (after, later) in pairwise(rounds):
        if len(before) == len(after):
            assert later <= earlier + 1e-5
    settled = {len(codebook): distortion for codebook, distortion in rounds}
    assert list(settled.values()) == sorted(settled.values(), reverse=True)
    assert len(rounds[-1][0]) == min(size, num_frames // 2)


def test_known_centres_are_recovered():
    centres = np.array([[-6, -1], [-3, 2], [3, 1], [6, 4]])
    noise = np.random.default_rng(0).normal(0, 0.3, (2000, 2))
    codebook = lbg((centres.repeat(500, axis=0) + noise).astype(np.float32), 4)
    np.testing.assert_allclose(sorted(codebook.tolist()), centres, atol=0.05)


@pytest.mark.parametrize("point", [[1, 1], [1, -1]])
def test_a_zero_centroid_splits(point):
    frames = np.array([point, np.negative(point)] * 4, np.float32)
    assert vq(frames, lbg(frames, 2))[1].max() == 0


def test_an_empty_cell_is_refilled_from_the_worst():
    frames = np.array([[-50]] * 20 + [[10], [20], [30]] * 5, np.float32)
    assert sorted(lbg(frames, 4).ravel()) == [-50, 10, 20, 30]


def test_identical_frames_give_that_frame():
    np.testing.assert_array_equal(lbg(np.full((40, 3), 2, np.float32), 16), 2)
