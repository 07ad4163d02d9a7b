"""Chains start where the posterior mass is, which is not always where the density is highest."""

import numpy as np
import pytest
from helpers import plan_of
from scipy.special import expit

import bayesbio as bb
from bayesbio.inference.settings import Settings

SLOPES = {
    "normal": ("b0 ~ dnorm(0, 1.0E-6); b1 ~ dnorm(0, 1.0E-6)", "b0 + b1 * x[i]"),
    "uniform": ("b0 ~ dunif(-500, 500); b1 ~ dunif(-100, 100)", "b0 + x[i] * b1"),
    "heavy tails": ("b0 ~ dt(0, 1.0E-4, 3); b1 ~ dt(0, 1.0E-4, 3)", "b0 + b1 * (x[i] - 5)"),
    "one vector": ("for (k in 1:2) { b[k] ~ dnorm(0, 1.0E-6) }", "b[1] + b[2] * x[i]"),
}


@pytest.mark.parametrize("units", [1, 20])
@pytest.mark.parametrize("name", SLOPES)
def test_the_slope_on_a_noisy_covariate_starts_near_its_true_value(name, units):
    """The joint density is highest at a slope in the hundreds, where the true values separate the outcomes."""
    rng = np.random.default_rng(0)
    x = rng.normal(5, 1.2, 400)
    data = {"N": 400, "w": units * rng.normal(x[:, None], 0.7, (400, 2)), "y": rng.binomial(1, expit(0.8 * x - 4))}
    priors, line = SLOPES[name]
    program = f"""
        for (i in 1:N) {{
            x[i] ~ dnorm(mu, tau.x); y[i] ~ dbern(ilogit({line}))
            for (j in 1:2) {{ w[i, j] ~ dnorm(x[i], tau.w) }}
        }}
        mu ~ dnorm(0, 1.0E-6); tau.x ~ dgamma(0.001, 0.001); tau.w ~ dgamma(0.001, 0.001); {priors}"""
    points = plan_of(program, data, rewrite=True).start.points(Settings())
    slopes = points["b"][:, 1] if "b" in points else points["b1"]
    np.testing.assert_allclose(units * slopes, 0.8, atol=0.4)


def test_a_region_too_narrow_to_hit_is_still_checked():
    assert all(check.equal for check in bb.check_translation("cholesterol", backends=["numpyro"], progress=False))
