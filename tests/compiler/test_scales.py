"""The search that the choice of coordinates rests on. The data are simulated."""

import numpy as np
import pytest
from helpers import plan_of
from scipy import special, stats


def test_the_mode_is_found_though_covariates_are_in_the_hundreds():
    rng = np.random.default_rng(0)
    x, g = rng.normal([170, 75, 900], [10, 12, 100], (500, 3)), np.arange(500) % 8
    y = rng.random(500) < special.expit(0.8 + rng.normal(0, 0.4, 8)[g])
    program = """a ~ dnorm(0, 1.0E-4); s ~ dunif(0, 100); for (k in 1:3) { c[k] ~ dnorm(0, 0.01) };
        for (j in 1:8) { u[j] ~ dnorm(0, 1 / s^2) };
        for (i in 1:500) { y[i] ~ dbern(ilogit(a + inprod(X[i, ], c[]) + u[g[i]])) }"""
    start = plan_of(program, {"X": x, "g": g + 1, "y": y}, rewrite=True).start
    mode = {name: values[0] for name, values in start.constrained(start.modes[0].point[None]).items()}
    assert special.expit(mode["a"] + x @ mode["c"] + mode["u"][g]).mean() == pytest.approx(y.mean(), abs=1e-3)


def test_a_scale_is_found_between_the_points_of_the_first_scan():
    y = 0.1 * stats.norm.ppf((np.arange(40) + 0.5) / 40)
    program = "s ~ dunif(0, 100); for (j in 1:40) { u[j] ~ dnorm(0, 1 / s^2); y[j] ~ dt(u[j], 10000, 100) }"
    start = plan_of(program, {"y": y}, rewrite=True).start
    assert start.constrained(start.modes[0].point[None])["s"][0] == pytest.approx(0.1, rel=0.2)


def test_a_parameter_that_the_data_hardly_touch_does_not_stall_the_search():
    y = 328 + 120 * stats.norm.ppf((np.arange(560) + 0.5) / 560)
    program = """m ~ dnorm(0, 1.0E-6); s ~ dunif(1, 1.0001); t ~ dgamma(0.001, 0.001);
        for (j in 1:8) { u[j] ~ dnorm(m, 1 / s^2) }; for (i in 1:560) { y[i] ~ dnorm(u[g[i]], t) }"""
    start = plan_of(program, {"y": y, "g": np.arange(560) % 8 + 1}, rewrite=True).start
    mode = start.constrained(start.modes[0].point[None])
    assert (mode["m"][0], mode["t"][0] ** -0.5) == pytest.approx((328, y.std()), rel=1e-3)
