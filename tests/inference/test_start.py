"""Chains start where the posterior mass is, which is not always where the density is highest."""

import numpy as np
import pytest
from helpers import plan_of
from scipy.special import expit

import bayesbio as bb
from bayesbio.api import calls
from bayesbio.fields import longitudinal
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


def test_a_density_that_rounding_makes_huge_is_no_mode():
    """Far out, the marginal density of the rats' weights is a difference of numbers near 1e200."""
    start = calls.plan("rats/m3", None, True, {}).start
    assert (len(start.modes), start.modes[0].log_density < 0, start.metric is not None) == (1, True, True)


def test_a_region_too_narrow_to_hit_is_still_checked():
    assert all(check.equal for check in bb.check_translation("cholesterol", backends=["native"], progress=False))


def test_a_scan_survives_a_shape_at_which_the_hazard_overflows():
    rng, patient, month = np.random.default_rng(0), np.arange(240) // 4, np.arange(240) % 4
    level, slope, end = (each[patient] for each in (*rng.normal(size=(2, 60)), rng.uniform(0.5, 6, 60).round(2)))
    cd4 = 10 + 2 * level + (1 + 0.5 * slope) * month + rng.normal(size=240)
    columns = {
        "patient": patient,
        "month": month,
        "cd4": cd4,
        "arm": patient % 2,
        "time": end,
        "death": patient % 3 > 0,
    }
    data = {name: each[month < end] for name, each in columns.items()}
    model = longitudinal.with_survival("cd4 ~ month * arm + (1 + month | patient)", "Surv(time, death) ~ arm")
    start = plan_of(model, data, rewrite=True).start
    result = start.constrained(start.modes[0].point[None])
    assert (result["sigma"], result["sd_patient"]) == pytest.approx((1, 2), rel=0.2)


def test_chains_do_not_start_where_a_custom_prior_makes_every_true_value_the_same():
    plan = calls.plan("cholesterol/structural", None, True, {})
    readings = plan.problem.inputs.values["ldl"]
    start = plan.start.constrained(plan.start.modes[0].point[None])
    assert start["true_ldl"].std() == pytest.approx(readings.std(), rel=0.3)
