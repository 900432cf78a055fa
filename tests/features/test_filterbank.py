import kaldi_native_fbank as kaldi
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.features.filterbank import BLOCK_FRAMES, WINDOWS, log_filterbank
from app.features.frames import FRAME_STEP, split_frames


def reference(samples, num_bands=80, window="povey"):
    options = kaldi.FbankOptions()
    options.frame_opts.dither = 0
    options.frame_opts.window_type = window
    options.mel_opts.num_bins = num_bands
    bank = kaldi.OnlineFbank(options)
    bank.accept_waveform(16_000, samples.tolist())
    bank.input_finished()
    frames = [bank.get_frame(index) for index in range(bank.num_frames_ready)]
    return np.reshape(frames, (-1, num_bands))


def sound(length, seed=0):
    """Noise, a tone and an offset."""
    noise = 0.05 * np.random.default_rng(seed).standard_normal(length)
    return (noise + 0.3 * np.sin(0.2 * np.arange(length)) + 0.1).astype(np.float32)


@given(st.integers(0, 2 * BLOCK_FRAMES * FRAME_STEP + 1000), st.integers(0, 100))
def test_matches_kaldi_at_any_length(length, seed):
    samples = sound(length, seed)
    np.testing.assert_allclose(log_filterbank(samples), reference(samples), atol=5e-3)


@pytest.mark.parametrize("window", WINDOWS)
@pytest.mark.parametrize("num_bands", [3, 23, 64, 80, 120])
def test_matches_kaldi_with_other_options(window, num_bands):
    samples = sound(8000)
    ours = log_filterbank(samples, num_bands=num_bands, window=window)
    assert ours.dtype == np.float32
    np.testing.assert_allclose(ours, reference(samples, num_bands, window), atol=5e-3)


def test_silence_lies_on_kaldis_floor():
    silence = np.zeros(1000, np.float32)
    np.testing.assert_allclose(log_filterbank(silence), reference(silence), atol=1e-5)


def test_gain_scales_the_samples():
    samples = sound(8000)
    np.testing.assert_allclose(
        log_filterbank(samples / 1024, gain=1024), log_filterbank(samples), atol=1e-5
    )


@pytest.mark.parametrize(("length", "count"), [(0, 0), (399, 0), (400, 1), (559, 1), (560, 2)])
def test_only_whole_frames_count(length, count):
    assert split_frames(np.zeros(length, np.float32)).shape == (count, 400)


def test_frames_of_an_interleaved_channel():
    channel = np.arange(2000, dtype=np.float32)[1::2]
    np.testing.assert_array_equal(split_frames(channel)[2], channel[320:720])
