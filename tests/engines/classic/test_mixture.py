import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from app.engines.classic.densities import Gaussians, GeneralizedGammas
from app.engines.classic.mixture import em_rounds, fit_mixture, log_sum_exp

seeds = st.integers(0, 2**32 - 1)
each_family = pytest.mark.parametrize("family", [Gaussians, GeneralizedGammas])


def most_likely(family, frames):
    statistics = family.statistics(frames.astype(np.float32))
    return family.most_likely(statistics.mean(axis=1, dtype=float)[None])


@given(seeds)
def test_generalized_gamma_density_is_scipys(seed):
    rng = np.random.default_rng(seed)
    powers, shapes = rng.integers(1, 5, (3, 4)).astype(float), rng.uniform(2, 100, (3, 4))
    scales = rng.uniform(6, 10, (3, 4)) / shapes ** (1 / powers)
    frames = rng.uniform(-6, 6, (20, 4)).astype(np.float32)
    densities = GeneralizedGammas(scales, powers, shapes)
    expected = stats.gengamma(a=shapes, c=powers, loc=-8, scale=scales).logpdf(frames[:, None])
    actual = densities.coefficients() @ densities.statistics(frames)
    np.testing.assert_allclose(actual, expected.sum(axis=2).T, rtol=1e-4, atol=1e-3)


@given(seeds)
def test_gaussian_density_is_scipys(seed):
    rng = np.random.default_rng(seed)
    densities = Gaussians(rng.normal(size=(3, 4)), rng.uniform(0.1, 3, (3, 4)))
    frames = rng.normal(size=(20, 4)).astype(np.float32)
    expected = stats.norm(densities.means, np.sqrt(densities.variances)).logpdf(frames[:, None])
    actual = densities.coefficients() @ densities.statistics(frames)
    np.testing.assert_allclose(actual, expected.sum(axis=2).T, atol=1e-4)


@pytest.mark.parametrize(("b", "c", "k"), [(0.5, 1, 12), (3, 2, 6), (5, 3, 4), (7, 4, 1.5)])
def test_known_generalized_gamma_parameters_are_recovered(b, c, k):
    frames = stats.gengamma(a=k, c=c, loc=-8, scale=b).rvs((50_000, 1), random_state=0)
    fitted = most_likely(GeneralizedGammas, frames)
    assert fitted.powers.item() == c
    assert (fitted.scales.item(), fitted.shapes.item()) == pytest.approx((b, k), rel=0.03)
    shape, _, scale = stats.gamma.fit((frames + 8) ** c, floc=0)
    assert (fitted.scales.item() ** c, fitted.shapes.item()) == pytest.approx((scale, shape), 1e-3)


def test_em_recovers_a_known_generalized_gamma_mixture():
    low = stats.gengamma(a=40, c=1, loc=-8, scale=0.125)
    high = stats.gengamma(a=8, c=4, loc=-8, scale=6)
    frames = np.vstack([low.rvs((30_000, 2), 1), high.rvs((70_000, 2), 2)]).astype(np.float32)
    fitted = fit_mixture(frames, GeneralizedGammas, 2).parameters()
    order = fitted["weights"].argsort()
    np.testing.assert_allclose(fitted["weights"][order], [0.3, 0.7], atol=0.005)
    np.testing.assert_array_equal(fitted["powers"][order], [[1, 1], [4, 4]])
    np.testing.assert_allclose(fitted["shapes"][order], [[40, 40], [8, 8]], rtol=0.04)
    np.testing.assert_allclose(fitted["scales"][order], [[0.125, 0.125], [6, 6]], rtol=0.04)


def test_em_recovers_a_known_gaussian_mixture():
    rng = np.random.default_rng(0)
    frames = np.vstack([rng.normal(-1, 0.4, (5000, 3)), rng.normal(1, 1, (15_000, 3))])
    fitted = fit_mixture(frames.astype(np.float32), Gaussians, 2).parameters()
    order = fitted["weights"].argsort()
    np.testing.assert_allclose(fitted["weights"][order], [0.25, 0.75], atol=0.01)
    np.testing.assert_allclose(fitted["means"][order], [[-1] * 3, [1] * 3], atol=0.03)
    np.testing.assert_allclose(fitted["variances"][order], [[0.16] * 3, [1] * 3], rtol=0.1)


@each_family
@given(seeds, st.integers(5, 600), st.integers(1, 16))
def test_ems_objective_never_worsens(family, seed, num_frames, size):
    rng = np.random.default_rng(seed)
    frames = (rng.gamma(2, size=(num_frames, 5)) - 2).clip(-6, 6).astype(np.float32)
    objectives = [objective for _, objective in em_rounds(frames, family, size)]
    assert np.diff(objectives).min() > -1e-4


@each_family
def test_a_mixture_fitted_to_one_repeated_frame_is_still_a_density(family):
    mixture = fit_mixture(np.full((500, 1), 0.5, np.float32), family, 4)
    grid = np.linspace(-7.9, 12, 20_000, dtype=np.float32)
    density = np.exp(log_sum_exp(mixture.coefficients() @ family.statistics(grid[:, None])))
    assert np.trapezoid(density, grid) == pytest.approx(1, abs=1e-3)


def test_log_sum_exp_is_scipys_far_beyond_the_range_of_exp():
    logs = np.random.default_rng(0).normal(-500, 400, (4, 50)).astype(np.float32)
    np.testing.assert_allclose(log_sum_exp(logs.copy()), special.logsumexp(logs, axis=0), 1e-6)
