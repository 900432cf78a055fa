import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import fft, linalg, signal

from app.features.cepstrum import mfcc
from app.features.combined import mfcc_delta_lpc, mfcc_lpc, mfcc_sdc_lpc
from app.features.deltas import deltas, shifted_deltas
from app.features.filterbank import mel_filters
from app.features.lpc import WHITE_NOISE, all_pole_cepstrum, all_pole_log_spectrum, levinson
from app.features.pca import fit_pca
from app.features.plp import critical_bands, plp, rasta_filter, rasta_plp, rasta_plp_spectral

seeds = st.integers(0, 2**32 - 1)


def coloured_noise(seed=0, length=48_000):
    white = np.random.default_rng(seed).normal(0, 0.02, length)
    return signal.lfilter([1], [1, -1.2, 0.6], white).astype(np.float32)


def windowed_frames(samples, pre_emphasis=0):
    centred = samples - samples.mean(dtype=float)
    emphasised = centred - pre_emphasis * np.r_[centred[0], centred[:-1]]
    starts = range(0, len(samples) - 399, 160)
    return np.array([emphasised[start : start + 400] * np.hamming(400) for start in starts])


def power_spectra(samples, pre_emphasis=0):
    return np.abs(np.fft.rfft(windowed_frames(samples, pre_emphasis), 512)) ** 2


def solve_predictor(lags):
    column = np.r_[lags[0] * (1 + WHITE_NOISE), lags[1:-1]]
    return -linalg.solve_toeplitz(column, lags[1:])


def cepstrum_by_fft(predictor, count):
    log_power = -2 * np.log(np.abs(np.fft.rfft(np.r_[1, predictor], 8192)))
    return np.fft.irfft(log_power)[1 : count + 1]


def lags_of(frame, order):
    return np.correlate(frame, frame, "full")[len(frame) - 1 :][: order + 1]


def weights(count, exponent=0.6):
    return np.arange(1, count + 1) ** exponent


@pytest.mark.parametrize(("filters", "coefficients"), [(20, 19), (26, 12), (40, 39), (13, 19)])
def test_mfcc_is_scipys_dct_of_the_log_mel_energies(filters, coefficients):
    samples = coloured_noise()
    logs = np.log(power_spectra(samples, 0.97) @ mel_filters(filters))
    cepstra = fft.dct(logs, type=2)[:, 1 : coefficients + 1] / (2 * filters)
    actual = mfcc(samples, filters=filters, coefficients=coefficients)
    np.testing.assert_allclose(actual, cepstra * weights(cepstra.shape[1]), atol=1e-3)


@given(seeds, st.integers(1, 20))
def test_levinson_solves_the_toeplitz_system(seed, order):
    lags = lags_of(coloured_noise(seed, 400), order)
    np.testing.assert_allclose(levinson(lags[:, None])[:, 0], solve_predictor(lags), atol=1e-3)


def test_levinson_recovers_a_known_filter():
    lags = lags_of(coloured_noise(length=16_000), 4)
    np.testing.assert_allclose(levinson(lags[:, None])[:, 0], [-1.2, 0.6, 0, 0], atol=0.03)


@given(seeds, st.integers(1, 20))
def test_all_pole_cepstrum_and_spectrum_match_the_filters_response(seed, order):
    predictor = levinson(lags_of(coloured_noise(seed, 400), order)[:, None])
    _, response = signal.freqz([1], np.r_[1, predictor[:, 0]], np.linspace(0, np.pi, 21))
    spectrum = all_pole_log_spectrum(predictor, num_points=21)[0]
    np.testing.assert_allclose(spectrum, np.log(np.abs(response) ** 2), atol=1e-3)
    cepstrum = all_pole_cepstrum(predictor, count=20)[0]
    np.testing.assert_allclose(cepstrum, cepstrum_by_fft(predictor[:, 0], 20), atol=1e-4)


def test_plp_follows_hermanskys_steps():
    samples = coloured_noise(length=4000)
    centres_hz = 600 * np.sinh(np.linspace(0, np.arcsinh(8000 / 600), 21))
    squared = centres_hz**2
    # The equal-loudness curve as it is usually given in hertz, hence the tolerance.
    sensitivity = (squared / (squared + 1.6e5)) ** 2 * (squared + 1.44e6) / (squared + 9.61e6)
    loudness = (power_spectra(samples) @ critical_bands() * sensitivity) ** 0.33
    loudness[:, 0], loudness[:, -1] = loudness[:, 1], loudness[:, -2]
    expected = [cepstrum_by_fft(solve_predictor(np.fft.irfft(row)[:13]), 18) for row in loudness]
    np.testing.assert_allclose(plp(samples), expected * weights(18, 0.8), atol=3e-3)


def test_a_critical_band_has_the_published_shape():
    barks = 6 * np.arcsinh(np.fft.rfftfreq(512, 1 / 16_000) / 600)
    distances = barks - barks[-1] * 15 / 20
    curve = np.interp([-3, -1.5, -0.4, 0.4, 0.9, 1.5], distances, critical_bands()[:, 15])
    np.testing.assert_allclose(curve, [0, 0.1, 1, 1, 0.1, 0], atol=0.005)


@given(seeds, st.integers(1, 700))
def test_rasta_filter_is_scipys_filter_started_in_its_steady_state(seed, length):
    trajectory = np.random.default_rng(seed).normal(-9, 3, length).astype(np.float32)
    zeros, poles = 0.1 * np.array([2, 1, 0, -1, -2]), [1, -0.94]
    state = signal.lfilter_zi(zeros, poles) * trajectory[0]
    expected, _ = signal.lfilter(zeros, poles, trajectory, zi=state)
    np.testing.assert_allclose(rasta_filter(trajectory[:, None])[:, 0], expected, atol=1e-4)


@pytest.mark.parametrize("extract", [rasta_plp, rasta_plp_spectral])
def test_rasta_removes_a_fixed_channel_that_plp_keeps(extract):
    samples = coloured_noise()
    tilted = signal.lfilter([1, 0.8], [1], samples).astype(np.float32)

    def change(function):
        return np.abs(function(tilted) - function(samples)).mean()

    assert change(extract) < change(plp) / 3


def test_the_combined_sets_join_their_parts():
    samples = coloured_noise(length=4000)
    mel = mfcc(samples)
    frames = windowed_frames(samples, 0.97)
    predicted = [cepstrum_by_fft(solve_predictor(lags_of(row, 16)), 16) for row in frames]
    for extract, middle in [
        (mfcc_lpc, []),
        (mfcc_delta_lpc, [deltas(mel), deltas(deltas(mel))]),
        (mfcc_sdc_lpc, [shifted_deltas(mel)]),
    ]:
        expected = np.hstack([mel, *middle, predicted * weights(16)])
        np.testing.assert_allclose(extract(samples), expected, atol=1e-3)


def test_deltas_are_the_slope_of_a_fitted_line():
    features = np.random.default_rng(0).normal(size=(30, 3)).astype(np.float32)
    expected = signal.savgol_filter(features, 5, 1, deriv=1, axis=0, mode="nearest")
    np.testing.assert_allclose(deltas(features), expected, atol=1e-6)


def test_shifted_deltas_look_ahead_three_frames_a_block():
    cepstra = np.outer(np.arange(40) ** 2, np.arange(1, 10)).astype(np.float32)
    expected = np.outer(4 * (5 + 3 * np.arange(7)), np.arange(1, 8))
    np.testing.assert_array_equal(shifted_deltas(cepstra)[5], expected.ravel())


def test_pca_finds_known_axes_and_whitens():
    rng = np.random.default_rng(0)
    axes = linalg.qr(rng.normal(size=(3, 3)))[0]
    features = (rng.normal(size=(20_000, 3)) * [5, 2, 0.5] @ axes.T + 7).astype(np.float32)
    mean, projection = fit_pca(features)
    np.testing.assert_allclose(mean, 7, atol=0.1)
    np.testing.assert_allclose(np.abs(axes.T @ projection) * [5, 2, 0.5], np.eye(3), atol=0.03)
    np.testing.assert_allclose(np.cov(((features - mean) @ projection).T), np.eye(3), atol=1e-4)
