import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from app.features.frames import SAMPLE_RATE, split_frames
from app.features.sets import FEATURE_SETS

WIDTHS = {
    "mfcc": 19,
    "plp": 18,
    "rasta-plp": 18,
    "rasta-plp-spectral": 21,
    "mfcc-pca": 24,
    "mfcc-lpc": 35,
    "mfcc-delta-lpc": 73,
    "mfcc-sdc-lpc": 84,
}
each_set = pytest.mark.parametrize("name", FEATURE_SETS)


def noise(length):
    return np.random.default_rng(0).standard_normal(length, np.float32) / 10


@each_set
@pytest.mark.parametrize("length", [0, 399, 400, 560, 128 * 160 + 240, 128 * 160 + 400])
def test_there_is_a_float32_row_for_each_frame(name, length):
    samples = noise(length)
    features = FEATURE_SETS[name].extract(samples)
    assert features.shape == (len(split_frames(samples)), WIDTHS[name])
    assert features.dtype == np.float32
    np.testing.assert_array_equal(samples, noise(length))


@each_set
def test_loudness_and_a_constant_offset_change_nothing(name):
    extract, samples = FEATURE_SETS[name].extract, noise(8000)
    for changed in (samples * 1e-4, samples * 32_768, samples + 0.3):
        np.testing.assert_allclose(extract(changed), extract(samples), atol=2e-3)


@each_set
@pytest.mark.filterwarnings("error")
def test_extreme_signals_stay_in_range_at_the_ends_of_every_option(name):
    time = np.arange(4000) / SAMPLE_RATE
    tones = [np.cos(2 * np.pi * hz * time) for hz in (50, 1000, 3999, 8000)]
    click, silence = np.arange(4000) == 2000, np.zeros(4000)
    signals = [*tones, np.sign(tones[0]), click, silence, np.r_[silence, noise(4000), silence]]
    feature_set = FEATURE_SETS[name]
    for end in (0, -1):
        options = {option: span[end] for option, span in feature_set.options.items()}
        for samples in signals:
            assert np.abs(feature_set.extract(samples.astype(np.float32), **options)).max() < 200


@each_set
def test_memory_stays_near_the_size_of_the_audio(name):
    samples = noise(60 * SAMPLE_RATE)
    tracemalloc.start()
    FEATURE_SETS[name].extract(samples)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * samples.nbytes


def test_the_slow_parts_of_scipy_are_not_imported():
    code = "import sys, app.features.sets; print({'scipy.signal', 'scipy.stats'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
