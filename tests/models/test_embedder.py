from concurrent.futures import ThreadPoolExecutor

import kaldi_native_fbank as kaldi
import numpy as np
import pytest

from app.audio.recording import Recording
from app.errors import AppError, Problem
from app.models.embedder import MAX_WINDOW_FRAMES
from app.models.frontend import PRESETS, FrontEnd


@pytest.fixture
def engine(install, tiny_model):
    return install("tiny", tiny_model())


def random_frames(length):
    random = np.random.default_rng(length)
    return random.standard_normal((length, 80), np.float32) * random.random(80, np.float32) ** 4


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_long_audio_is_embedded_in_even_windows(engine):
    thirds = [random_frames(2 * MAX_WINDOW_FRAMES // 3 + extra) for extra in (2, 1, 1)]
    expected = unit(sum(len(third) * engine.embed(third) for third in thirds))
    assert engine.embed(np.concatenate(thirds)) == pytest.approx(expected, abs=1e-6)


def test_less_than_a_frame_is_refused(engine):
    with pytest.raises(AppError) as caught:
        engine.embed(random_frames(0))
    assert caught.value.problem is Problem.NO_SPEECH


def test_threads_share_an_engine(engine):
    inputs = [random_frames(length) for length in range(5, 2000, 50)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(engine.embed, inputs))
    assert np.array_equal(together, [engine.embed(frames) for frames in inputs])


def test_both_layouts_give_one_embedding(install, tiny_model, example):
    plain = install("plain", tiny_model(bands=40), FrontEnd(bands=40))
    turned = install(
        "turned", tiny_model(bands=40, bands_first=True), FrontEnd(bands=40, layout="bands-frames")
    )
    assert turned.query(example("john-3")) == pytest.approx(
        plain.query(example("john-3")), abs=1e-6
    )


def test_the_default_front_end_reuses_the_recordings_filter_banks(example):
    assert PRESETS["3d-speaker"].frames(example("john-3")) is example("john-3").filterbank


@pytest.mark.parametrize(
    "front_end",
    [PRESETS["wespeaker"], FrontEnd(bands=40, window="hanning", remove_mean=False)],
)
def test_other_front_ends_match_kaldi(front_end):
    samples = np.random.default_rng(0).uniform(-0.2, 0.3, 8000).astype(np.float32)
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = front_end.window
    options.mel_opts.num_bins = front_end.bands
    reference = kaldi.OnlineFbank(options)
    reference.accept_waveform(16_000, samples * front_end.sample_scale)
    expected = np.array([reference.get_frame(i) for i in range(reference.num_frames_ready)])
    if front_end.remove_mean:
        expected -= expected.mean(axis=0)
    batch = front_end.batch(front_end.frames(Recording(samples)))
    np.testing.assert_allclose(batch[0], expected, atol=5e-3)


@pytest.mark.parametrize(
    "options", [{"bands": 0}, {"window": "round"}, {"sample_scale": np.nan}, {"layout": "flat"}]
)
def test_impossible_front_ends_are_refused(options):
    with pytest.raises(AppError, match="must be"):
        FrontEnd(**options)
