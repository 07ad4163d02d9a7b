"""Quadrature, Newton's method and kernel estimates, against closed forms and SciPy. The data are simulated."""

import numpy as np
import pytest
from scipy import optimize, special, stats

from bayesbio.analysis.shape.curves import contours_of_draws
from bayesbio.numerics import quadrature
from bayesbio.numerics.kernel_density import kernel_density, silverman_bandwidth
from bayesbio.numerics.newton import maximise_concave


def test_integrals_are_found_far_from_the_guess_and_in_several_batches(monkeypatch):
    monkeypatch.setattr(quadrature, "BLOCK", 1000)
    shape, rate = np.exp(np.random.default_rng(0).uniform([[[-1]], [[-6]]], 6, (2, 40, 3)))

    def gamma_kernel(rows, log_x):
        return shape[rows] * log_x - rate[rows] * np.exp(log_x), log_x

    integrals = quadrature.integrate(gamma_kernel, np.zeros(shape.shape), np.ones(3))
    np.testing.assert_allclose(integrals.log_integral, special.gammaln(shape) - shape * np.log(rate), atol=1e-4)
    np.testing.assert_allclose(integrals.mean, special.digamma(shape) - np.log(rate), atol=1e-3)
    np.testing.assert_allclose(integrals.sd, special.polygamma(1, shape) ** 0.5, rtol=1e-2)


@pytest.mark.parametrize("guess", [None, (np.full((3, 2), 500.0), -1e6)])
def test_penalised_poisson_regressions_reach_scipy_s_maxima(guess):
    rng = np.random.default_rng(0)
    x = np.c_[np.ones(30), rng.normal(size=30)]
    counts = rng.poisson(np.exp(x @ [[0, 3, 7], [1, -1, 0.5]])).T
    penalty = np.array([0, 1, 100])[:, None, None] * np.array([[1, 0.5], [0.5, 1]])

    def expand(rows, points):
        means = np.exp(points @ x.T)
        log_likelihood = (counts[rows] * (points @ x.T) - means).sum(axis=1)
        return log_likelihood, (counts[rows] - means) @ x, x.T * means[:, None] @ x

    best, converged = maximise_concave(expand, penalty, np.zeros((3, 2)), guess)
    assert converged
    for y, precision, point in zip(counts, penalty, best.point, strict=True):
        root = optimize.root(lambda b, y=y, precision=precision: (y - np.exp(x @ b)) @ x - precision @ b, point + 0.1)
        np.testing.assert_allclose(point, root.x, atol=1e-5)


def test_the_kernel_estimate_is_scipy_s_and_is_not_halved_at_an_edge():
    rng = np.random.default_rng(0)
    draws = rng.gamma(5, size=2000)
    bandwidth = silverman_bandwidth(draws)
    (x,), density = kernel_density(draws[None], np.array([[-5, 25]]), 600, bandwidth)
    np.testing.assert_allclose(density, stats.gaussian_kde(draws, bandwidth / draws.std(ddof=1))(x), atol=1e-3)
    np.testing.assert_allclose(kernel_density(rng.random((1, 100_000)), np.array([[0, 1]]), 100, 0.05)[1], 1, atol=0.05)


def test_contours_hold_their_masses_along_a_narrow_ridge():
    law, masses = stats.multivariate_normal([100, 0], [[4, 0.01998], [0.01998, 1e-4]]), (0.99, 0.9, 0.5)
    contours = contours_of_draws(law.rvs(20_000, random_state=0).T, masses)
    cells = law.pdf(np.stack([contours.x, contours.y], axis=-1))
    within = [cells[contours.density >= level].sum() / cells.sum() for level in contours.levels]
    assert within == pytest.approx(masses, abs=0.015)
