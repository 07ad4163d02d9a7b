# ruff: noqa: E501  (the tables read best with one case on each line)
"""Every rewrite keeps the posterior: at random points and on random data, against the model as declared."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from helpers import plan_of
from scipy import stats
from scipy.special import logsumexp, softmax

import bayesbio as bb
from bayesbio.inference.quantities import recover
from bayesbio.inference.starting.start import scattered
from bayesbio.model.evaluation.run import run
from bayesbio.model.ir.statements import Draw
from bayesbio.model.lowering.lower import lower

SEEDS = range(3)
COEFFICIENTS = (
    "a ~ dnorm(0, 1); s ~ dgamma(2, 1); for (k in 1:2) { b[k] ~ dnorm(0, 1) }; for (j in 1:J) { c[j] ~ dnorm(0, 1) };"
)


def simulated_data(seed, rows=400, groups=4):
    rng = np.random.default_rng(seed)
    trials = rng.integers(1, 6, rows)
    return {
        "N": rows,
        "J": groups,
        "group": rng.permutation(np.r_[1 : groups + 1, rng.integers(1, groups + 1, rows - groups)]),
        "X": rng.integers(0, 2, (rows, 2)),
        "x": rng.normal(50, 3, rows),
        "e": rng.uniform(0.5, 2, rows),
        "n": trials,
        "events": rng.binomial(trials, 0.4),
        "binary": rng.integers(0, 2, rows),
        "y": rng.normal(1, 2, rows),
        "Y": rng.integers(0, 2, (rows, 3)),
    }


def random_points(plan, seed):
    return run(plan.program, free=scattered(plan.program, 4, np.random.default_rng(seed)))


ETA = "eta[i] <- a + inprod(X[i, ], b[]) + c[group[i]]"
SAME_PARAMETERS = {
    "bernoulli": (f"{ETA}; logit(p[i]) <- eta[i]; binary[i] ~ dbern(p[i])", "Collapsed"),
    "binomial": (f"{ETA}; events[i] ~ dbin(phi(eta[i]), n[i])", "Collapsed"),
    "poisson": (f"{ETA}; events[i] ~ dpois(exp(eta[i]))", "Collapsed"),
    "poisson, identity link": ("events[i] ~ dpois(s * (1 + X[i, 1]))", "Collapsed"),
    "nonlinear normal": (f"{ETA}; y[i] ~ dnorm(exp(eta[i] / 4), s + X[i, 2])", "Collapsed"),
    "weights": ("events[i] ~ dnegbin(ilogit(a + b[1] * X[i, 1]), s)", "Collapsed"),
    "truncated": ("n[i] ~ dpois(s) T(1, )", "Collapsed"),
    "latent class": ("z[i] ~ dbern(ilogit(a)); for (t in 1:3) { Y[i, t] ~ dbern(ilogit(b[z[i] + 1] + c[t])) }", "Collapsed"),
    "regression": (f"{ETA}; y[i] ~ dnorm(eta[i] - b[1] * b[2] * (x[i] - mean(x[])) / 2 + e[i], s)", "sufficient statistics"),
    "one mean": ("y[i] ~ dnorm(a, s)", "sufficient statistics"),
    "lognormal": (f"{ETA}; e[i] ~ dlnorm(eta[i], s)", "sufficient statistics"),
}  # fmt: skip


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", SAME_PARAMETERS)
def test_fewer_terms_give_the_same_density(name, seed):
    body, note = SAME_PARAMETERS[name]
    declared, rewritten = (
        plan_of(f"{COEFFICIENTS} for (i in 1:N) {{ {body} }}", simulated_data(seed), flag) for flag in (False, True)
    )
    assert any(note in sentence for sentence in rewritten.rewrites)
    points = random_points(declared, seed)
    given = {step.name: points.variables[step.name] for step in declared.program.parameters}
    np.testing.assert_allclose(run(rewritten.program, given).log_density, points.log_density, rtol=1e-10)


def test_distinct_rows_are_left_alone():
    program = "a ~ dnorm(0, 1); for (i in 1:N) { binary[i] ~ dbern(ilogit(a * x[i])) }"
    assert plan_of(program, simulated_data(0), rewrite=True).rewrites == ()


GROUP_EFFECTS = {
    "gamma": ("dgamma(s, exp(a))", "mu[i] <- e[i] * u[group[i]] * exp(b[1] * X[i, 1]); events[i] ~ dpois(mu[i])"),
    "gamma, exposure": ("dgamma(s, exp(a))", "events[i] ~ dpois(e[i] * u[group[i]])"),
    "beta": ("dbeta(s, exp(a))", "events[i] ~ dbin(u[group[i]], n[i]); binary[i] ~ dbern(u[group[i]])"),
}


@pytest.mark.parametrize(("rows", "groups"), [(25, 4), (40, 40)])
@pytest.mark.parametrize("name", GROUP_EFFECTS)
def test_marginal_times_conditional_is_the_joint_density(name, rows, groups):
    prior, body = GROUP_EFFECTS[name]
    program = f"a ~ dnorm(0, 1); s ~ dgamma(2, 1); for (k in 1:2) {{ b[k] ~ dnorm(0, 1) }}; for (j in 1:J) {{ u[j] ~ {prior} }}; for (i in 1:N) {{ {body} }}"
    declared, rewritten = (plan_of(program, simulated_data(rows, rows, groups), flag) for flag in (False, True))
    assert "u" not in [step.name for step in rewritten.program.parameters]
    whole = rewritten.rewritten
    joint = whole.with_statements(
        replace(s, simulated=False) if isinstance(s, Draw) and s.target.name == "u" else s for s in whole.statements
    )
    points = random_points(declared, groups)
    given = {step.name: points.variables[step.name] for step in declared.program.parameters}
    sampled = joint.needed_by(n for n, s in enumerate(joint.statements) if not getattr(s, "simulated", False))
    np.testing.assert_allclose(run(lower(sampled), given).log_density, points.log_density, rtol=1e-10)


@pytest.mark.parametrize(
    "body",
    [
        "y[i] ~ dnorm(exp(u[group[i]]), 1)",
        "y[i] ~ dnorm(u[group[i]] - mean(u[]), n[i])",
        "y[i] ~ dnorm(u[group[i]], exp(u[1]))",
    ],
)
def test_effects_that_are_not_conjugate_stay(body):
    plan = plan_of(
        f"s ~ dgamma(2, 1); for (j in 1:J) {{ u[j] ~ dnorm(0, s) }}; for (i in 1:N) {{ {body} }}",
        simulated_data(0, 20),
        True,
    )
    assert "u" in [step.name for step in plan.program.parameters]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("rate", "before"),
    [
        ("ifelse(t[i] <= k, r[1], r[2])", lambda t, k: t <= k),
        ("r[1 + step(t[i] - k - 0.5)]", lambda t, k: t < k + 0.5),
        ("r[2] + (r[1] - r[2]) * (k - 2 > t[i])", lambda t, k: k - 2 > t),
        ("r[2 - step(k * t[i] - 12)]", lambda t, k: k * t >= 12),
    ],
)
def test_a_change_point_against_enumeration(rate, before, seed):
    rng = np.random.default_rng(seed)
    t, y, prior = rng.integers(0, 9, 20), rng.poisson(2, 20), rng.dirichlet(np.ones(8))
    plan = plan_of(
        f"k ~ dcat(prior[]); for (j in 1:2) {{ r[j] ~ dexp(1) }}; for (i in 1:20) {{ mu[i] <- {rate}; y[i] ~ dpois(mu[i]) }}",
        {"t": t, "y": y, "prior": prior},
    )
    r = np.array([1.5, 2.5])
    each = np.log(prior) + [stats.poisson(np.where(before(t, k), *r)).logpmf(y).sum() for k in range(1, 9)]
    assert run(plan.program, {"r": r[None]}).log_density[0] == pytest.approx(logsumexp(each) - r.sum(), rel=1e-12)
    drawn = recover(plan.rewritten, plan.problem.bound, {"r": np.tile(r, (20_000, 1))}, 20_000, rng)["k"]
    assert (
        stats.chisquare(np.bincount(drawn.ravel().astype(int), minlength=9)[1:], 20_000 * softmax(each)).pvalue > 1e-5
    )


def test_a_long_change_point_takes_linear_space():
    count = 20_000
    program = "k ~ dcat(prior[]); a ~ dexp(1); b ~ dexp(1); for (i in 1:N) { y[i] ~ dpois(ifelse(i <= k, a, b)) }"
    plan = plan_of(program, {"N": count, "y": np.ones(count), "prior": np.ones(count)})
    assert max(given.values.size for given in plan.program.inputs.values()) == count


def test_dependent_discrete_parameters_are_recovered_jointly():
    program = """m ~ dnorm(0, 1); g ~ dbern(0.3); for (i in 1:2) { z[i] ~ dbin(0.2 + 0.5 * g, n[i]); y[i] ~ dnorm(m * z[i], 1) }"""
    plan, states = (
        plan_of(program, {"n": [1, 2], "y": [0.5, 1.8]}),
        np.array(list(itertools.product((0, 1), (0, 1), (0, 1, 2)))),
    )
    each = [
        stats.bernoulli(0.3).logpmf(g)
        + (stats.binom([1, 2], 0.2 + 0.5 * g).logpmf(z) + stats.norm(np.multiply(z, 0.9)).logpdf([0.5, 1.8])).sum()
        for g, *z in states
    ]
    assert run(plan.program, {"m": np.array([0.9])}).log_density[0] == pytest.approx(
        logsumexp(each) + stats.norm.logpdf(0.9)
    )
    drawn = recover(plan.rewritten, plan.problem.bound, {"m": np.full(20_000, 0.9)}, 20_000, np.random.default_rng(0))
    cells = (np.hstack([drawn["g"], drawn["z"]]) @ [6, 3, 1]).astype(int)
    assert stats.chisquare(np.bincount(cells, minlength=12), 20_000 * softmax(each)).pvalue > 1e-5


def mixed_model(seed, spread, rows, groups):
    data, rng = simulated_data(seed, rows, groups), np.random.default_rng(seed)
    data["events"] = rng.poisson(np.exp(2 + rng.normal(0, spread, groups)[data["group"] - 1]))
    program = """a ~ dnorm(0, 1.0E-6); b ~ dnorm(0, 1.0E-6); s ~ dunif(0, 100); for (j in 1:J) { u[j] ~ dnorm(0, 1 / s^2) };
        for (i in 1:N) { events[i] ~ dpois(exp(a + b * x[i] + u[group[i]])) }"""
    return plan_of(program, data, rewrite=True)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("spread", "wording"), [(0.0, "say little"), (0.28, "each element"), (1.0, None)])
def test_new_coordinates_keep_the_density(spread, wording, seed):
    plan = mixed_model(seed, spread, 400, 40)
    tuned = plan.for_engines
    assert [wording in note for note in tuned.rewrites if "Non-centred u" in note] == ([True] if wording else [])
    assert any("Decorrelated a, b" in note for note in tuned.rewrites)
    old = plan.start.constrained(plan.start.modes[0].point + np.random.default_rng(seed).normal(0, 0.01, (4, 43)))
    new = run(tuned.program, plan.tuning.forward(old))
    for name, values in old.items():
        np.testing.assert_allclose(new.variables[name], values, atol=1e-9)
    moved = plan.tuning.forward(old | {"u": old["u"] + 1})
    raw = "u_raw_residual" if wording else "u_residual"
    jacobian = -np.log(moved[raw] - new.variables[raw]).sum(axis=1)
    np.testing.assert_allclose(new.log_density, run(plan.program, old).log_density + jacobian, rtol=1e-10)


def test_rows_with_an_infinite_term_are_collapsed():
    model, counts = bb.formula("y ~ 1", family="zero-inflated-poisson"), simulated_data(0)["events"]
    plan = plan_of(model, {"y": counts}, rewrite=True)
    assert any("Collapsed" in note for note in plan.rewrites)
    result = [run(plan.program, {"intercept": np.log([2]), "p_zero": np.array([p])}).log_density[0] for p in (0.3, 0.6)]
    expected = [np.log(p * (counts == 0) + (1 - p) * stats.poisson(2).pmf(counts)).sum() for p in (0.3, 0.6)]
    assert np.diff(result) == pytest.approx(np.diff(expected), rel=1e-10)


def test_one_effect_for_each_observation_keeps_its_digits_as_the_residual_vanishes():
    data = simulated_data(0, 40, 40)
    program = (
        "a ~ dnorm(0, 1); s ~ dgamma(2, 1); for (i in 1:N) { u[i] ~ dnorm(0, 0.25); y[i] ~ dnorm(a * e[i] * u[i], s) }"
    )
    ours = run(plan_of(program, data, rewrite=True).program, {"a": np.array([0.7]), "s": np.array([1e30])}).terms
    likelihood = sum(values.sum() for source, values in ours if source.target.name not in ("a", "s"))
    assert likelihood == pytest.approx(stats.norm.logpdf(data["y"], 0, 1.4 * data["e"]).sum(), rel=1e-12)
