from io import BytesIO
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.audio.decoding import RawDecoder
from app.errors import AppError
from tests.audio.media import RATE, read, refusal, tone, voice, wav

SUBTYPES = {"s16le": "PCM_16", "mulaw": "ULAW", "alaw": "ALAW"}


@pytest.mark.parametrize("encoding", SUBTYPES)
def test_every_code_has_ffmpegs_value(encoding):
    data = bytes(range(256))
    with av.open(BytesIO(data), "r", encoding) as container:
        expected = next(container.decode(audio=0)).to_ndarray()[0] / 2**15
    np.testing.assert_array_equal(RawDecoder(encoding, RATE).feed(data), expected)
    np.testing.assert_array_equal(read(data, encoding=encoding, sample_rate=RATE).samples, expected)


@given(
    st.sampled_from(list(SUBTYPES)),
    st.sampled_from([8_000, 11_025, 16_000, 44_100, 48_000]),
    st.lists(st.integers(0, 20_000)),
)
def test_a_stream_does_not_depend_on_its_cuts(encoding, rate, cuts):
    data = wav(voice(), rate, SUBTYPES[encoding], "RAW")[:20_000]
    decoder = RawDecoder(encoding, rate)
    pieces = [decoder.feed(data[start:end]) for start, end in pairwise([0, *sorted(cuts), None])]
    streamed = np.concatenate(pieces)
    np.testing.assert_array_equal(streamed, RawDecoder(encoding, rate).feed(data))
    uploaded = read(data, encoding=encoding, sample_rate=rate).samples
    np.testing.assert_allclose(streamed, uploaded[: len(streamed)], atol=1e-6)
    assert len(uploaded) - len(streamed) < 0.06 * RATE


@pytest.mark.parametrize("rate", [-1, 0, 100, 1_000_000])
def test_a_stream_needs_a_sensible_rate(rate):
    with pytest.raises(AppError, match=f"{rate} Hz"):
        RawDecoder("s16le", rate)


@pytest.mark.parametrize("given_alone", [{"encoding": "s16le"}, {"sample_rate": RATE}])
def test_headerless_audio_needs_both_fields(given_alone):
    assert "both" in refusal(bytes(range(256)), **given_alone).detail


@pytest.mark.parametrize("rate", [4_000, 8_000, 11_025, 22_050, 44_100, 48_000, 192_000])
def test_resampling_keeps_a_tone_in_time(rate):
    samples = read(wav(tone(1_500, 2, rate), rate, "FLOAT")).samples
    np.testing.assert_allclose(samples[200:-200], tone(1_500, 2)[200:-200], atol=2e-4)


@given(st.integers(4_000, 192_000))
def test_any_rate_keeps_the_length(rate):
    assert read(wav(tone(440, 1, rate), rate)).seconds == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("rate", [22_050, 44_100, 48_000])
def test_high_tones_do_not_fold_down(rate):
    samples = read(wav(tone(8_700, 1, rate), rate, "FLOAT")).samples
    assert np.abs(samples[200:-200]).max() < 1e-4
