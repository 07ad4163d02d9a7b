"""Coefficients with one unknown SD, integrated out: against SciPy's dense algebra. The data are simulated."""

import numpy as np
import pytest
from helpers import plan_of
from scipy import linalg, stats

from bayesbio.inference.quantities import recover
from bayesbio.model.evaluation.run import run

PRIORS = "a ~ dnorm(0, 1); s ~ dgamma(2, 1); t ~ dgamma(2, 1);"


def regression(rows, columns):
    rng = np.random.default_rng(rows)
    design = rng.normal(size=(rows, columns)).cumsum(axis=1)
    return {"N": rows, "K": columns, "Z": design, "x": rng.normal(size=rows), "y": rng.normal(size=rows)}


@pytest.mark.parametrize(("rows", "columns"), [(60, 6), (5, 9)])
@pytest.mark.parametrize(("extra", "weight"), [("0", 0), ("x[i] * b[2] - mean(b[])", 1)])
def test_the_marginal_density_and_the_way_back(rows, columns, extra, weight):
    data, (a, s, t), count = regression(rows, columns), (0.4, 1.5, 3.0), 4000
    body = f"y[i] ~ dnorm(a * x[i] + inprod(Z[i, ], b[]) + {extra}, s)"
    plan = plan_of(f"{PRIORS} for (k in 1:K) {{ b[k] ~ dnorm(a, t) }}; for (i in 1:N) {{ {body} }}", data, True)
    assert {step.name for step in plan.program.parameters} == {"a", "s", "t"}
    design = data["Z"] + weight * (np.outer(data["x"], np.arange(columns) == 1) - 1 / columns)
    centre, total = a * (data["x"] + design.sum(axis=1)), design @ design.T / t + np.eye(rows) / s
    prior = stats.norm.logpdf(a) + stats.gamma(2).logpdf([s, t]).sum()
    points = {"a": np.full(count, a), "s": np.full(count, s), "t": np.full(count, t)}
    expected = prior + stats.multivariate_normal(centre, total).logpdf(data["y"])
    assert run(plan.program, points).log_density[0] == pytest.approx(expected, rel=1e-10)

    drawn = recover(plan.rewritten, plan.problem.bound, points, count, np.random.default_rng(0))["b"]
    precision = t * np.eye(columns) + s * design.T @ design
    standard = (drawn - a - linalg.solve(precision, s * design.T @ (data["y"] - centre))) @ linalg.cholesky(precision).T
    assert abs(standard.mean(axis=0)).max() < 5 / count**0.5
    assert abs(np.cov(standard.T) - np.eye(columns)).max() < 5 * (2 / count) ** 0.5


@pytest.mark.parametrize(
    ("prior", "outcome"),
    [
        ("dnorm(0, t * k)", "dnorm(inprod(Z[i, ], b[]), s)"),
        ("dnorm(0, s / 100)", "dnorm(inprod(Z[i, ], b[]), s)"),
        ("dnorm(0, t)", "dnorm(a * inprod(Z[i, ], b[]), s)"),
        ("dnorm(0, t)", "dnorm(inprod(Z[i, ], b[]), s * i)"),
    ],
)
def test_other_coefficients_stay(prior, outcome):
    program = f"{PRIORS} for (k in 1:K) {{ b[k] ~ {prior} }}; for (i in 1:N) {{ y[i] ~ {outcome} }}"
    assert "b" in [step.name for step in plan_of(program, regression(20, 4), True).program.parameters]
