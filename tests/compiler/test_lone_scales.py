import numpy as np
import pytest
from helpers import assert_moments, log_density, plan_of
from scipy import integrate, special, stats

import bayesbio as bb
from bayesbio.compiler.structure.roles import has_lone_scale

LONE = "s ~ dunif(0, 5); b ~ dnorm(1, pow(s, -2)); y ~ dt(b, 400, 30)"


def test_the_density_changes_only_by_the_jacobian():
    plan = plan_of(LONE, {"y": 1.02}, rewrite=True)
    points = {"s": np.array([0.001, 0.05, 0.05, 4.0]), "b": np.array([1.001, 0.9, 1.1, 1.3])}
    moved = plan.tuning.forward(points)
    stretch = moved["b_raw"] / (points["b"] - 1)
    assert log_density(plan.for_engines, moved) + np.log(stretch) == pytest.approx(log_density(plan, points))
    assert stretch[0] > 20
    assert stretch[-1] == pytest.approx(1, abs=0.001)


def test_a_scale_that_the_likelihood_shares_is_left_alone():
    bound = plan_of("s ~ dunif(0, 5); b ~ dnorm(0, pow(s, -2)); y ~ dt(b, pow(s, -2), 30)", {"y": 1}).problem.bound
    assert not any(has_lone_scale(statement, bound) for statement in bound.statements)


@pytest.mark.slow
def test_the_funnel_is_sampled_without_divergences(engine):
    def density(b, power):
        return b**power * special.exp1((b - 1) ** 2 / 50) * stats.t.pdf(1.02, 30, b, 0.05)

    mass, first, second = (integrate.quad(density, 0, 2, args=(k,), points=[1])[0] for k in range(3))
    fit = bb.fit(bb.parse_bugs(f"model {{ {LONE} }}"), data={"y": 1.02}, backend=engine, seed=1)
    assert fit.converged
    assert_moments(fit, "b", first / mass, np.sqrt(second / mass - (first / mass) ** 2))


def test_holding_the_scales_still_leaves_a_search_for_other_modes():
    program = "s ~ dunif(0, 5); b ~ dnorm(0, pow(s, -2)); y ~ dnorm(b * b, 100)"
    start = plan_of(program, {"y": 1}, rewrite=True).start
    result = start.constrained(np.array([mode.point for mode in start.modes]))["b"]
    assert sorted(result) == pytest.approx([-1, 1], abs=0.02)
