"""The samplers for densities that a student writes, against SciPy and quadrature."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesbio as bb
from bayesbio import teaching


def assert_mean(draws, expected):
    """To five batch-means errors."""
    batches = np.asarray(draws, float)[len(draws) % 25 :].reshape(25, -1).mean(axis=1)
    assert abs(batches.mean() - expected) < 5 * batches.std(ddof=1) / 5


def assert_follows(draws, law):
    for share in (0.1, 0.5, 0.9):
        assert_mean(draws < law.ppf(share), share)


def test_independent_draws():
    law, wide = stats.beta(3, 5), stats.uniform()
    assert_follows(teaching.inverse_cdf(lambda u: -np.log1p(-u) / 2, 5000, seed=1), stats.expon(scale=0.5))
    kept = teaching.accept_reject(law.logpdf, wide, np.log(2.5), 20_000, seed=1)
    assert_follows(kept.draws, law)
    assert kept.acceptance == pytest.approx(1 / 2.5, abs=0.017)
    resampled = teaching.importance_resampling(law.logpdf, wide, 100_000, 3000, seed=1)
    assert_follows(resampled.draws, law)
    assert resampled.effective_size == pytest.approx(1e5 / law.expect(law.pdf), rel=0.02)


def test_composition_gives_the_t_of_least_squares():
    x, y = np.arange(8.0), np.array([1, 3, 2, 5, 4, 4, 8, 7.0])
    line, drawn = stats.linregress(x, y), teaching.regression_by_composition(np.c_[np.ones(8), x], y, 20_000, seed=1)
    assert_follows(drawn["beta"][:, 1], stats.t(6, line.slope, line.stderr))
    assert_follows(drawn["beta"][:, 0], stats.t(6, line.intercept, line.intercept_stderr))


def test_markov_chains_for_one_number():
    def log_density(x):
        return 2 * np.log(x) - x

    assert_follows(teaching.random_walk(log_density, 1, 4, 10_000, seed=1).draws, stats.gamma(3))
    assert_follows(teaching.slice_sampler(log_density, 1, 0.2, 2000, seed=1), stats.gamma(3))
    assert_follows(
        teaching.independence_sampler(log_density, 1, stats.expon(scale=4), 3000, seed=1).draws, stats.gamma(3)
    )


def test_a_random_walk_with_a_covariance():
    covariance = np.array([[1, 1.8], [1.8, 4]])
    chain = teaching.random_walk(
        lambda x: -x @ np.linalg.solve(covariance, x) / 2, [0, 0], 2 * covariance, 8000, seed=1
    )
    assert_mean(chain.draws.prod(axis=1), 1.8)


def test_gibbs_gives_the_beta_binomial_of_casella_and_george():
    steps = {
        "x": lambda rng, now: rng.binomial(30, now["y"]),
        "y": lambda rng, now: rng.beta(now["x"] + 2, 34 - now["x"]),
    }
    x = teaching.gibbs(steps, {"x": 10, "y": 0.3}, 30_000, seed=1)["x"]
    assert_mean(x, stats.betabinom(30, 2, 4).mean())
    assert_mean((x - 10) ** 2, stats.betabinom(30, 2, 4).var())


def grid_means(log_density, *axes):
    points = np.meshgrid(*axes, indexing="ij")
    weights = special.softmax(log_density(*(each[..., None] for each in points)).sum(axis=-1))
    return [(weights * each).sum() for each in points]


def test_linkage_by_augmentation():
    (mean,) = grid_means(lambda t: np.log(np.c_[2 + t, 1 - t, t]) * [125, 38, 34], np.linspace(0.01, 0.99, 500))
    assert_mean(teaching.genetic_linkage([125, 18, 20, 34], 5000, seed=1)["theta"], mean)


def test_censored_values_by_augmentation():
    lower, upper = np.tile([[-np.inf, 7, 8, 9, 7.5, 6], [7.5, 8, 9, np.inf, 8.5, 7]], 3)

    def log_density(mu, log_sd):
        return np.log(
            np.diff(special.ndtr((np.array([lower, upper])[:, None, None] - mu) / np.exp(log_sd)), axis=0)[0] + 1e-300
        )

    mu, log_sd = grid_means(log_density, np.linspace(6, 10, 80), np.linspace(-1.5, 1.5, 80))
    chain = teaching.censored_normal(np.where(lower < 0, np.nan, lower), upper, 4000, seed=1)
    assert_mean(chain["mu"], mu)
    assert_mean(np.log(chain["sigma"]), log_sd)
    assert ((chain["y"] >= lower) & (chain["y"] <= upper)).all()


def test_probit_by_augmentation():
    x, y = np.tile([[-2, -1, 0, 0.5, 1, 2], [0, 1, 0, 1, 0, 1]], 4)
    means = grid_means(lambda a, b: special.log_ndtr((2 * y - 1) * (a + b * x)), *[np.linspace(-2, 2, 80)] * 2)
    for draws, mean in zip(
        teaching.probit_regression(np.c_[x * 0 + 1, x], y, 4000, seed=1)["beta"].T, means, strict=True
    ):
        assert_mean(draws, mean)


@pytest.mark.parametrize(("centre", "spread"), [(0.3, 1), (1.5, 2)])
def test_reversible_jump_gives_the_models_probability_whatever_it_proposes(centre, spread):
    counts, mean, kappa = (
        np.array([0, 0, 1, 1, 2, 2, 3, 4, 5, 5]),
        np.linspace(0.01, 15, 400),
        np.linspace(1e-6, 12, 1200),
    )
    prior, size = stats.gamma(1, scale=10).pdf(mean), 1 / kappa[:, None, None]
    poisson = integrate.simpson(prior * stats.poisson(mean[:, None]).pmf(counts).prod(axis=1), x=mean)
    each = stats.nbinom(size, size / (size + mean[:, None])).pmf(counts).prod(axis=2)
    other = integrate.simpson(np.exp(-kappa) * integrate.simpson(prior * each, x=mean), x=kappa)
    chain = teaching.poisson_or_negative_binomial(counts, 8000, centre=centre, spread=spread, seed=1)
    assert_mean(chain["negative_binomial"], other / (other + poisson))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: teaching.accept_reject(stats.beta(3, 5).logpdf, stats.uniform(), 0, 100), "envelope"),
        (lambda: teaching.importance_resampling(lambda x: np.log(-x), stats.uniform(), 10, 5), "zero at every"),
        (lambda: teaching.importance_resampling(np.sum, stats.norm(), 10, 5), "each of 10 points"),
        (lambda: teaching.accept_reject(lambda x: -x[:, None], stats.uniform(), 0, 10), "each of 10 points"),
        (lambda: teaching.random_walk(np.log, -1, 1, 10), "starting value"),
        (lambda: teaching.random_walk(lambda x: -x, [1, 2], 1, 10), "one number"),
        (lambda: teaching.random_walk(np.sum, [1, 2], [[1, 2], [2, 1]], 10), "positive definite"),
        (lambda: teaching.slice_sampler(np.log, 1, 0, 10), "width"),
        (lambda: teaching.inverse_cdf(np.log, 0), "draws"),
        (lambda: teaching.gibbs({"x": print}, {"y": 1}, 5), "starting value"),
        (lambda: teaching.probit_regression([[1, 0], [1, 1], [1, 2]], [0, 1, 1], 5), "separates"),
        (lambda: teaching.censored_normal([0, 1], [2, 3], 5), "improper"),
        (lambda: teaching.regression_by_composition([[1, 2]] * 5, range(5), 5), "improper"),
        (lambda: teaching.poisson_or_negative_binomial([1.5], 5), "whole"),
        (lambda: teaching.Metropolis(step=-1), "positive"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(bb.InputError, match=cause):
        call()
