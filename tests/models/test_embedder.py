from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.errors import AppError, Problem
from app.models.embedder import MAX_WINDOW_FRAMES


@pytest.fixture
def embedder(install, tiny_model):
    return install("tiny", tiny_model())


def random_frames(length):
    random = np.random.default_rng(length)
    return random.standard_normal((length, 80), np.float32) * random.random(80, np.float32) ** 4


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_long_audio_is_embedded_in_even_windows(embedder):
    thirds = [random_frames(2 * MAX_WINDOW_FRAMES // 3 + extra) for extra in (2, 1, 1)]
    expected = unit(sum(len(third) * embedder.embed(third) for third in thirds))
    assert embedder.embed(np.concatenate(thirds)) == pytest.approx(expected, abs=1e-6)


def test_less_than_a_frame_is_refused(embedder):
    with pytest.raises(AppError) as caught:
        embedder.embed(random_frames(0))
    assert caught.value.problem is Problem.NO_SPEECH


def test_threads_share_an_embedder(embedder):
    inputs = [random_frames(length) for length in range(5, 2000, 50)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(embedder.embed, inputs))
    assert np.array_equal(together, [embedder.embed(frames) for frames in inputs])
