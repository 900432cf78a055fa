import numpy as np
import pytest

from app.audio.flac import as_stored, encode_flac, read_flac
from app.audio.recording import Recording
from tests.audio.media import read, similarity, voice, wav


def test_sixteen_bit_audio_is_kept_exactly():
    samples = read(wav(np.tile(voice(), 5))).samples
    data = encode_flac(samples)
    np.testing.assert_array_equal(read_flac(data).samples, samples)
    np.testing.assert_array_equal(read(data).samples, samples)


@pytest.mark.parametrize("peak", [1e-7, 1e-3, 1 / 16, 0.5, 1, 1.02, 2, 30_000])
def test_any_level_survives_and_is_stored_the_same_again(peak):
    samples = voice() / np.abs(voice()).max() * np.float32(peak)
    data = encode_flac(samples)
    stored = read_flac(data).samples
    assert similarity(stored, voice()) > 0.99999
    assert encode_flac(stored) == data
    np.testing.assert_array_equal(as_stored(Recording(samples)).samples, stored, strict=True)


def test_full_scale_does_not_wrap_around():
    stored = read_flac(encode_flac(np.array([1, -1], np.float32))).samples
    np.testing.assert_allclose(stored, [1, -1], atol=1e-4)
