"""Integrating a random intercept out numerically, against adaptive quadrature. The data are simulated."""

import numpy as np
import pytest
from helpers import bugs, plan_of
from scipy import integrate, special, stats

import bayesbio as bb
from bayesbio.inference import integration
from bayesbio.inference.quantities import recover
from bayesbio.model.evaluation.run import run

PROGRAM = """
    a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); s ~ dunif(0, 20)
    for (j in 1:J) { u[j] ~ dnorm(a, 1 / s^2) }
    for (i in 1:N) { logit(p[i]) <- u[id[i]] + b * x[i]; y[i] ~ dbern(p[i]) }
"""


def visits(seed, groups=300):
    rng = np.random.default_rng(seed)
    counts = rng.integers(2, 6, groups)
    ids, x = np.repeat(np.arange(groups), counts), np.concatenate([np.arange(count) for count in counts])
    y = rng.logistic(size=len(x)) < rng.normal(0.5, 3, groups)[ids] - 0.5 * x
    return {"J": groups, "N": len(x), "id": ids + 1, "x": x, "y": y}


def joint(data, group, a, b, s):
    x, y = (data[name][data["id"] == group] for name in "xy")
    return lambda u: (
        stats.norm.pdf(u, a, s) * special.expit((2 * y - 1) * (np.asarray(u)[..., None] + b * x)).prod(axis=-1)
    )


@pytest.mark.parametrize("seed", range(2))
def test_the_marginal_density_and_the_way_back(seed):
    data, rng, grid = visits(seed), np.random.default_rng(seed), np.linspace(-40, 40, 8001)
    plan = plan_of(PROGRAM, data, rewrite=True).for_engines
    assert [step.name for step in plan.program.parameters] == ["a", "b", "s"]
    point = {"a": rng.normal(0.5, 0.2), "b": rng.normal(-0.5, 0.1), "s": rng.uniform(2.5, 3.5)}
    marginals = [integrate.simpson(joint(data, group, **point)(grid), x=grid) for group in range(1, 301)]
    prior = stats.norm(0, 10).logpdf([point["a"], point["b"]]).sum() - np.log(20)
    result = run(plan.program, {name: np.array([value]) for name, value in point.items()}).log_density[0]
    assert result == pytest.approx(prior + np.log(marginals).sum(), abs=1e-5)

    drawn = recover(
        plan.rewritten, plan.problem.bound, {name: np.full(3000, value) for name, value in point.items()}, 3000, rng
    )["u"]
    cdfs = (
        integrate.cumulative_trapezoid(joint(data, group, **point)(grid), grid, initial=0) for group in range(1, 301)
    )
    uniform = np.array([np.interp(column, grid, cdf / cdf[-1]) for column, cdf in zip(drawn.T, cdfs, strict=True)])
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-5
    assert abs(np.corrcoef(uniform[:20])[np.triu_indices(20, 1)]).max() < 5 / 3000**0.5


def test_a_grid_that_is_too_coarse_is_caught(monkeypatch):
    monkeypatch.setattr(integration, "SPACING", 8)
    fit = bb.fit(bugs(PROGRAM), data=visits(0), backend="native", seed=0, draws=200)
    assert "Numerical integration erred" in fit.retries[-1]
    assert not any("nodes" in note for note in fit.rewrites)


def test_rows_that_all_differ_are_not_integrated():
    data = visits(0)
    plan = plan_of(PROGRAM, data | {"x": data["x"] + np.linspace(0, 1, data["N"])}, rewrite=True)
    assert plan.for_engines.integration is None
