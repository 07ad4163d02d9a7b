# ruff: noqa: E501  (the tables read best with one case on each line)
"""Several effects for each group, integrated out or standardised: against SciPy's dense algebra. The data are simulated."""

import numpy as np
import pytest
from helpers import plan_of
from scipy import linalg, stats

from bayesbio.inference.quantities import recover
from bayesbio.inference.starting.start import scattered
from bayesbio.model.compilation.density import LogDensity
from bayesbio.model.evaluation.run import free_slices, run
from bayesbio.numerics.newton import NewtonOptimiser

GROUPS = 20
COMMON = "a ~ dnorm(0, 1); c ~ dnorm(0, 1); s ~ dgamma(20, 20); W[1:K, 1:K] ~ dwish(R[, ], 9); for (k in 1:K) { m[k] <- c * k };"
VECTOR = "for (j in 1:J) { b[j, 1:K] ~ dmnorm(m[], W[, ]) }"
CHAIN = "for (j in 1:J) { b[j, 1] ~ dnorm(given[j], W[1, 1]); given[j] <- m[1] - W[1, 2] / W[1, 1] * (b[j, 2] - m[2]); b[j, 2] ~ dnorm(m[2], exp(logdet(W[, ])) / W[1, 1]) }"
LINE = "a * x[i] + b[g[i], 1] + b[g[i], 2] * Z[i, 2]"


def visits(seed, size):
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.repeat(np.arange(GROUPS), rng.integers(1, 7, GROUPS)))
    design = np.c_[np.ones(len(g)), rng.normal(2, 1, (len(g), size - 1))]
    y = (design * rng.normal(0, 0.5, (GROUPS, size))[g]).sum(axis=1) + rng.normal(size=len(g))
    sizes = {"N": len(g), "J": GROUPS, "K": size}
    return sizes | {"g": g + 1, "Z": design, "x": rng.uniform(1, 2, len(g)), "y": y, "R": np.eye(size), "n": y > 0}


# The size, the effects, the outcome, and then for NumPy: the effects' covariance, the rest of the mean, the error's SD.
INTEGRATED = {
    "intercept and slope": (2, VECTOR, f"dnorm({LINE}, s)", lambda p, x: (linalg.inv(p["W"]), p["a"] * x, p["s"] ** -0.5)),
    "a matrix product": (3, VECTOR, "dnorm(inprod(b[g[i], ], Z[i, ]) + x[i], s * x[i])", lambda p, x: (linalg.inv(p["W"]), x, (p["s"] * x) ** -0.5)),
    "a curved mean": (2, VECTOR, f"dnorm({LINE} + exp(a * x[i]), s)", lambda p, x: (linalg.inv(p["W"]), p["a"] * x + np.exp(p["a"] * x), p["s"] ** -0.5)),
    "separate effects": (2, "for (j in 1:J) { b[j, 1] ~ dnorm(m[1], W[1, 1]) }; for (h in 1:J) { b[h, 2] ~ dnorm(m[2], W[2, 2]) }", f"dnorm({LINE}, s)", lambda p, x: (np.diag(1 / np.diag(p["W"])), p["a"] * x, p["s"] ** -0.5)),
    "one given the other": (2, CHAIN, f"dnorm({LINE}, s)", lambda p, x: (linalg.inv(p["W"]), p["a"] * x, p["s"] ** -0.5)),
}  # fmt: skip


@pytest.mark.parametrize("name", INTEGRATED)
def test_the_marginal_density_and_the_way_back(name):
    size, effects, outcome, parts = INTEGRATED[name]
    data, rng = visits(size, size), np.random.default_rng(0)
    plan = plan_of(f"{COMMON} {effects}; for (i in 1:N) {{ y[i] ~ {outcome} }}", data, rewrite=True)
    point = {"a": 0.3, "c": -0.2, "s": 1.3, "W": stats.wishart(9, np.eye(size) / 3).rvs(random_state=rng)}
    names = [step.name for step in plan.program.parameters]
    assert set(names) <= set(point) and {"a", "c", "s", "W"} >= set(names) >= {"c", "s", "W"}

    covariance, rest, sd = parts(point, data["x"])
    design = (np.eye(GROUPS)[data["g"] - 1][:, :, None] * data["Z"][:, None, :]).reshape(data["N"], -1)
    mean, covariance = np.tile(point["c"] * np.arange(1, size + 1), GROUPS), np.kron(np.eye(GROUPS), covariance)
    total = design @ covariance @ design.T + np.diag(np.broadcast_to(sd**2, data["N"]))
    expected = stats.multivariate_normal(rest + design @ mean, total).logpdf(data["y"])
    expected += stats.norm.logpdf([point[each] for each in "ac" if each in names]).sum()
    expected += stats.gamma(20, scale=1 / 20).logpdf(point["s"]) + stats.wishart(9, np.eye(size)).logpdf(point["W"])
    assert run(plan.program, {each: np.array([point[each]]) for each in names}).log_density[0] == pytest.approx(
        expected, rel=1e-10
    )

    count, gain = 4000, covariance @ design.T @ linalg.inv(total)
    drawn = recover(
        plan.rewritten, plan.problem.bound, {each: np.array([point[each]] * count) for each in names}, count, rng
    )["b"]
    root = linalg.cholesky(covariance - gain @ design @ covariance, lower=True)
    standard = linalg.solve(root, (drawn - mean - gain @ (data["y"] - rest - design @ mean)).T)
    assert abs(standard.mean(axis=1)).max() < 5 / count**0.5
    assert abs(np.cov(standard) - np.eye(len(mean))).max() < 5 * (2 / count) ** 0.5


def test_effects_of_crossed_groups_are_not_taken_together():
    program = f"{COMMON} {VECTOR}; for (i in 1:N) {{ y[i] ~ dnorm(b[g[i], 1] + b[J + 1 - g[i], 2], s) }}"
    assert "b" in [step.name for step in plan_of(program, visits(0, 2), rewrite=True).program.parameters]


@pytest.mark.parametrize(
    ("slope", "joined"),
    [
        ("dnorm(a * u[j] + j, s)", True),
        ("dnorm(a * u[J + 1 - j], s)", False),
        ("dnorm(u[j]^2, s)", False),
        ("dnorm(0, exp(u[j]))", False),
        ("dnorm(w[j], s); w[j] ~ dt(u[j], 1, 3)", False),
    ],
)
def test_only_jointly_normal_effects_are_taken_together(slope, joined):
    program = f"a ~ dnorm(0, 1); s ~ dgamma(2, 1); for (j in 1:J) {{ u[j] ~ dnorm(a, s); v[j] ~ {slope} }}; for (i in 1:N) {{ n[i] ~ dbern(ilogit(u[g[i]] + v[g[i]] * x[i])) }}"
    declared, rewritten = (plan_of(program, visits(0, 2), flag) for flag in (False, True))
    assert any("Took u and v together" in note for note in rewritten.rewrites) == joined
    points = run(rewritten.program, free=scattered(rewritten.program, 4, np.random.default_rng(0)))
    given = {step.name: points.variables[step.name] for step in declared.program.parameters}
    np.testing.assert_allclose(run(declared.program, given).log_density, points.log_density, rtol=1e-10)


STANDARDISED = {
    "logistic": (VECTOR, f"n[i] ~ dbern(ilogit({LINE}))"),
    "t errors": (VECTOR, f"y[i] ~ dt({LINE}, s, 4)"),
    "t effects": ("for (j in 1:J) { b[j, 1:K] ~ dmt(m[], W[, ], 3) }", f"y[i] ~ dnorm({LINE}, s)"),
}


@pytest.mark.parametrize("name", STANDARDISED)
def test_standardised_effects_keep_the_density(name):
    effects, outcome = STANDARDISED[name]
    plan = plan_of(f"{COMMON} {effects}; for (i in 1:N) {{ {outcome} }}", visits(1, 2), rewrite=True)
    tuned, mode = plan.for_engines, plan.start.modes[0].point
    assert any("Standardised each group's b" in note for note in tuned.rewrites)
    old = plan.start.constrained(mode + np.random.default_rng(0).normal(0, 0.3, (4, len(mode))))
    moved = plan.tuning.forward(old)
    new = run(tuned.program, moved)
    for each, values in old.items():
        np.testing.assert_allclose(new.variables[each], values, atol=1e-9)
    raw = next(each for each in moved if each.startswith("b_raw"))
    slopes = np.stack([plan.tuning.forward(old | {"b": old["b"] + step})[raw] - moved[raw] for step in np.eye(2)], -1)
    jacobian = -np.linalg.slogdet(slopes)[1].sum(axis=1)
    np.testing.assert_allclose(new.log_density, run(plan.program, old).log_density + jacobian, rtol=1e-9)


@pytest.mark.parametrize("law", ["dnorm(a, 1 / s^2)", "dt(a, 1 / s^2, 4)"])
def test_a_few_effects_whose_scale_may_be_small_or_large_are_standardised(law):
    program = f"a ~ dnorm(0, 1); c ~ dnorm(0, 1); s ~ dunif(0, 20); for (j in 1:5) {{ u[j] ~ {law}; y[j] ~ dbin(ilogit(u[j] + c * (j - 3)), 60) }}"
    plan = plan_of(program, {"y": [25, 36, 27, 35, 28]}, rewrite=True)
    assert any("Standardised each group's u" in note for note in plan.for_engines.rewrites)
    old = plan.start.constrained(plan.start.modes[0].point + np.random.default_rng(0).normal(0, 0.5, (4, 8)))
    moved = plan.tuning.forward(old)
    new = run(plan.for_engines.program, moved)
    np.testing.assert_allclose(new.variables["u"], old["u"], atol=1e-9)

    def flat(points):
        return np.column_stack([values for each, values in points.items() if each != "s"])

    steps = [{"a": old["a"] + 1}, {"c": old["c"] + 1}, *({"u": old["u"] + step} for step in np.eye(5))]
    slopes = np.stack([flat(plan.tuning.forward(old | step)) - flat(moved) for step in steps], axis=-1)
    change = new.log_density + np.linalg.slogdet(slopes)[1] - run(plan.program, old).log_density
    np.testing.assert_allclose(change, change[0], atol=1e-8)


def test_newton_takes_one_step_however_a_groups_effects_are_correlated():
    data = visits(2, 2)
    data["Z"][:, 1] += 10
    plan = plan_of(f"a ~ dnorm(0, 1); for (j in 1:J) {{ b[j, 1:2] ~ dmnorm(m[], R[, ]) }}; for (i in 1:N) {{ y[i] ~ dnorm({LINE}, 1) }}", data | {"m": [0, 0]})  # fmt: skip
    slices, size = free_slices(plan.program), 1 + 2 * GROUPS
    design = np.zeros((data["N"], size))
    design[:, slices["a"]] = data["x"][:, None]
    design[:, slices["b"]] = (np.eye(GROUPS)[data["g"] - 1][:, :, None] * data["Z"][:, None, :]).reshape(data["N"], -1)
    precision = np.eye(size) + design.T @ design
    (mode,) = NewtonOptimiser(LogDensity(plan.program), np.ones(size, bool), most_dense=1).maximise(
        np.zeros((1, size)), iterations=1
    )
    np.testing.assert_allclose(mode.point, linalg.solve(precision, design.T @ data["y"]), atol=1e-5)
    assert mode.log_volume == pytest.approx(-np.linalg.slogdet(precision / (2 * np.pi))[1] / 2, abs=1e-4)
