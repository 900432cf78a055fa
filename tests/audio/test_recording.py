import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from app.audio.bandwidth import telephone_band
from app.audio.recording import Recording
from tests.audio.media import (
    FORMATS,
    RATE,
    by_telephone,
    encoded,
    filtered,
    hiss,
    read,
    similarity,
    tone,
    voice,
    wav,
    with_hiss,
)

VOICES = ["linda-3", "john-3", "stranger-2"]
NARROW = {
    "mu-law": by_telephone,
    "gsm": lambda samples: by_telephone(samples, "GSM610"),
    "8 kHz": lambda samples: read(wav(signal.resample_poly(samples, 1, 2), 8_000)).samples,
    "upsampled": lambda samples: read(encoded(by_telephone(samples), *FORMATS["wav"])).samples,
    "mp3": lambda samples: read(encoded(by_telephone(samples), *FORMATS["mp3"])).samples,
    "opus": lambda samples: read(encoded(by_telephone(samples), *FORMATS["opus"])).samples,
    "noisy line": lambda samples: by_telephone(with_hiss(samples, 5)),
    "hiss added later": lambda samples: with_hiss(by_telephone(samples), 30),
}
WIDE = {
    "clean": lambda samples: samples,
    "muffled": lambda samples: filtered(samples, 2, 1_500),
    "mp3": lambda samples: read(encoded(samples, "mp3", "mp3", RATE, bit_rate=16_000)).samples,
    "noisy": lambda samples: with_hiss(samples, 5),
    "without bass": lambda samples: filtered(samples, 4, 300, "high"),
}


@pytest.mark.parametrize("name", VOICES)
@pytest.mark.parametrize("kind", NARROW)
def test_telephone_speech_is_narrowband(name, kind):
    recording = Recording(NARROW[kind](voice(name)))
    assert recording.narrowband
    assert 3_000 < recording.quality.bandwidth_hz <= 4_000


@pytest.mark.parametrize("name", VOICES)
@pytest.mark.parametrize("kind", WIDE)
def test_other_speech_is_not(name, kind):
    recording = Recording(WIDE[kind](voice(name)))
    assert not recording.narrowband
    assert recording.quality.bandwidth_hz > 4_000


def test_public_files_are_narrowband_only_at_8_khz(shared):
    for path in (shared / "formats/ordinary").iterdir():
        recording = read(path.read_bytes())
        assert recording.narrowband == ("8k" in path.name or "amr" in path.name), path.name
        assert recording.speech_seconds > 2.5, path.name


def test_bandwidth_is_measured_between_the_two():
    samples = read(wav(signal.resample_poly(voice(), 11_025, RATE), 11_025)).samples
    assert 5_000 < Recording(samples).quality.bandwidth_hz < 6_200


@pytest.mark.parametrize(("hz", "gain"), [(200, 0.5), (500, 1), (3_600, 1), (4_300, 0), (7_000, 0)])
def test_band_limiting_passes_the_telephone_band_without_delay(hz, gain):
    samples = tone(hz, 9)
    passed = Recording(samples).band_limited().samples
    assert passed.dtype == np.float32
    hiss = (passed - gain * samples)[500:-500]
    assert hiss.std() == pytest.approx(gain * samples.std() * 10 ** (-38 / 20), abs=2e-4)


def test_band_limiting_makes_wide_and_narrow_copies_alike_but_for_the_bass():
    wide = Recording(voice())
    limited = wide.band_limited()
    narrow = Recording(NARROW["8 kHz"](voice())).band_limited()
    # Narrow audio is not cut at the low end a second time, so that is the one difference.
    assert similarity(telephone_band(wide.samples, keep_bass=True), narrow.samples) > 0.999
    assert similarity(limited.samples, narrow.samples) > 0.98
    assert Recording(limited.samples).narrowband
    np.testing.assert_array_equal(limited.speech, wide.speech)


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (30_000, 0), (0.05, 0.4)])
def test_level_and_offset_change_nothing(gain, offset):
    plain = Recording(with_hiss(voice(), 30))
    changed = Recording(plain.samples * np.float32(gain) + np.float32(offset))
    np.testing.assert_allclose(changed.filterbank, plain.filterbank, atol=0.05)
    assert asdict(changed.quality) == pytest.approx(asdict(plain.quality), abs=0.11)


@pytest.mark.parametrize("snr_db", [5, 15, 25])
def test_signal_to_noise_ratio(snr_db):
    speech = Recording(voice("john-2"))
    power = np.mean(speech.samples**2) * speech.seconds / speech.speech_seconds
    noise = hiss(len(speech.samples), float(np.sqrt(power / 10 ** (snr_db / 10))))
    assert Recording(speech.samples + noise).quality.snr_db == pytest.approx(snr_db, abs=2)


@pytest.mark.parametrize("name", VOICES)
@pytest.mark.parametrize("fraction", [0, 0.005, 0.05, 0.2])
def test_clipping_is_the_fraction_of_samples_cut_off(name, fraction):
    ceiling = np.quantile(np.abs(voice(name)), 1 - fraction)
    clipped = np.clip(voice(name), -ceiling, ceiling)
    assert Recording(clipped).quality.clipping == pytest.approx(fraction, rel=0.25)


@pytest.mark.parametrize("kind", ["wav", "mp3"])
def test_clipping_shows_through_resampling_and_compression(kind):
    ceiling = np.quantile(np.abs(voice()), 0.9)
    data = encoded(np.clip(voice(), -ceiling, ceiling), *FORMATS[kind])
    assert read(data).quality.clipping == pytest.approx(0.1, rel=0.5)


def test_coarse_levels_are_not_clipping():
    assert read(wav(voice() / 3_000)).quality.clipping == 0


@pytest.mark.filterwarnings("error")
@given(st.integers(0, 2_000), st.sampled_from([0, 1e-20, 1, 2e9]))
def test_any_short_input_has_a_finite_report(length, gain):
    recording = Recording(voice()[RATE : RATE + length] * np.float32(gain))
    for heard in (recording, recording.band_limited()):
        report = json.loads(json.dumps(asdict(heard.quality), allow_nan=False))
        assert report["seconds"] == round(length / RATE, 3)


def test_an_excerpt_agrees_with_the_whole():
    whole = Recording(voice())
    part = whole.excerpt(50, 150)
    np.testing.assert_array_equal(part.speech, whole.speech[50:150])
    assert Recording(part.samples).filterbank.shape == part.filterbank.shape == (100, 80)
