"""Gaussian elimination of random mixed models, against SciPy's dense normal algebra. The data are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import plan_of
from scipy import linalg, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.api import calls
from bayesbio.model.evaluation.run import run
from bayesbio.model.ir.statements import Draw
from bayesbio.model.lowering.lower import lower

UNITS, VISITS = 6, 4
PRIORS = "a ~ dnorm(0, 1); s ~ dgamma(2, 1); t ~ dgamma(2, 1)"
PRECISION = np.array([[2, 0.7], [0.7, 1]])

# The prior of an array u in unit j, its elements in unit #, and then their means and precision given a and t.
SPELLINGS = {
    "scalar": ("u[j] ~ dnorm(a * j, t)", ["u[#]"], lambda a, t, j: ([a * j], [[t]])),
    "non-centred": (
        "raw_u[j] ~ dnorm(0, 1); u[j] <- a + raw_u[j] / sqrt(t)",
        ["u[#]"],
        lambda a, t, j: ([a], [[t]]),
    ),
    "vector": (
        "u[j, 1:2] ~ dmnorm(m[], W[, ])",
        ["u[#, 1]", "u[#, 2]"],
        lambda a, t, j: ([a, 2 * a], t * PRECISION),
    ),
    "matrix": (
        "for (k in 1:2) { u[j, k] ~ dnorm(m[k], t * k * j) }",
        ["u[#, 1]", "u[#, 2]"],
        lambda a, t, j: ([a, 2 * a], np.diag([t * j, 2 * t * j])),
    ),
    "transposed": (
        "for (k in 1:2) { u[k, j] ~ dnorm(0, t * k) }",
        ["u[1, #]", "u[2, #]"],
        lambda a, t, j: ([0, 0], np.diag([t, 2 * t])),
    ),
    "one given the other": (
        "u[j, 1] ~ dnorm(1 + a * u[j, 2], t); u[j, 2] ~ dnorm(0, 2 * t)",
        ["u[#, 1]", "u[#, 2]"],
        lambda a, t, j: ([1, 0], t * np.array([[1, -a], [-a, a * a + 2]])),
    ),
}
LAYOUTS = ("long", "wide", "one visit", "two outcomes")


def random_model(seed):
    """The program, its data, the spelling of each array of effects, and the unit of each element of y."""
    rng, layout = np.random.default_rng(seed), LAYOUTS[seed % len(LAYOUTS)]
    arrays = dict(zip("uvw", rng.choice(list(SPELLINGS), rng.integers(1, 4)), strict=False))
    shape = {"wide": (UNITS, VISITS), "one visit": (UNITS,)}.get(layout, (UNITS * VISITS,))
    unit = np.repeat(np.arange(UNITS), np.prod(shape) // UNITS)
    unit = unit if layout == "wide" else rng.permutation(unit)
    row, at = ("i, h", "i") if layout == "wide" else ("i", "g[i]")
    priors, terms, size = [], [], 0
    for name, spelling in arrays.items():
        prior, elements, _ = SPELLINGS[spelling]
        priors.append(prior.replace("u[", f"{name}["))
        if spelling in ("vector", "matrix") and rng.random() < 0.5:
            terms.append(f"inprod({name}[{at}, ], Z[{row}, {size + 1}:{size + 2}])")
        else:
            terms += [f"{name}{each[1:].replace('#', at)} * Z[{row}, {size + k}]" for k, each in enumerate(elements, 1)]
        size += len(elements)
    body = f"mu[{row}] <- exp(a * x[{row}]) + {' + '.join(terms)}; y[{row}] ~ dnorm(mu[{row}], s * x[{row}])"
    loops = {
        "wide": f"for (i in 1:J) {{ for (h in 1:{VISITS}) {{ {body} }} }}",
        "two outcomes": f"for (i in 1:9) {{ {body} }}; for (i in 10:{len(unit)}) {{ {body} }}",
    }.get(layout, f"for (i in 1:{len(unit)}) {{ {body} }}")
    shared = "for (k in 1:2) { m[k] <- a * k; for (l in 1:2) { W[k, l] <- t * P[k, l] } }"
    y = rng.normal(size=len(unit))
    if rng.random() < 0.7:
        y[(rng.random(len(y)) < 0.15) | (unit == rng.integers(2 * UNITS))] = np.nan
    data = {"J": UNITS, "P": PRECISION, "y": y.reshape(shape), "x": rng.uniform(1, 2, shape)}
    data |= {"Z": rng.normal(size=(*shape, size))} | ({} if layout == "wide" else {"g": unit + 1})
    return f"{PRIORS}; {shared}; for (j in 1:J) {{ {'; '.join(priors)} }}; {loops}", data, arrays, unit


def as_affine_map(bound, point, read):
    """The mean and covariance of what `read` takes from the variables, which are affine in the simulated noise."""
    draws = [s for s in bound.statements if isinstance(s, Draw) and s.simulated and "noise" in s.target.name]
    sizes = np.cumsum([bound.count(draw) for draw in draws])
    corners = np.split(np.eye(sizes[-1] + 1, sizes[-1], -1), sizes[:-1], axis=1)
    given = {name: np.full(sizes[-1] + 1, value) for name, value in point.items()}
    given |= {draw.target.name: corner for draw, corner in zip(draws, corners, strict=True)}
    sampled = bound.with_statements(replace(s, simulated=False) if s in draws else s for s in bound.statements)
    values = read(run(lower(sampled), given, rng=np.random.default_rng(0)).variables)
    return values[0], (values[1:] - values[0]).T @ (values[1:] - values[0])


@pytest.mark.parametrize("seed", [*range(12), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(12, 100))])
def test_the_marginal_density_and_the_conditional_posterior(seed):
    program, data, arrays, unit = random_model(seed)
    plan, rng = plan_of(program, data, rewrite=True), np.random.default_rng(seed)
    a, s, t = rng.normal(0, 0.5), *rng.uniform(0.5, 3, 2)
    assert {step.name for step in plan.program.parameters} == {"a", "s", "t"}

    seen = np.isfinite(data["y"].ravel())
    y, x, units = data["y"].ravel()[seen], data["x"].ravel()[seen], np.unique(unit[seen])
    priors = [SPELLINGS[spelling][2](a, t, j + 1) for j in units for spelling in arrays.values()]
    mean = np.concatenate([mean for mean, _ in priors])
    covariance = linalg.block_diag(*(linalg.inv(precision) for _, precision in priors))
    columns = data["Z"].reshape(len(unit), -1)[seen]
    design = ((unit[seen, None] == units)[:, :, None] * columns[:, None]).reshape(len(y), -1)
    centre, total = np.exp(a * x) + design @ mean, design @ covariance @ design.T + np.diag(1 / (s * x))
    expected = (
        stats.multivariate_normal(centre, total).logpdf(y) + stats.norm.logpdf(a) + stats.gamma(2).logpdf([s, t]).sum()
    )
    point = {"a": a, "s": s, "t": t}
    ours = run(plan.program, {name: np.array([value]) for name, value in point.items()}).log_density[0]
    assert ours == pytest.approx(expected, rel=1e-10)

    def effects(variables):
        parts = (
            variables[name].mT if how == "transposed" else np.atleast_3d(variables[name])
            for name, how in arrays.items()
        )
        return np.concatenate(list(parts), axis=-1)[:, units].reshape(-1, len(mean))

    gain = covariance @ design.T @ linalg.inv(total)
    our_mean, our_covariance = as_affine_map(plan.rewritten, point, effects)
    np.testing.assert_allclose(our_mean, mean + gain @ (y - centre), atol=1e-9)
    np.testing.assert_allclose(our_covariance, covariance - gain @ design @ covariance, atol=1e-9)


@pytest.mark.parametrize(
    "prior",
    [
        "u[j, 1] ~ dnorm(0, t); u[j, 2] ~ dnorm(u[J + 1 - j, 1], t)",
        "u[j, 1] ~ dnorm(0, t); u[j, 2] ~ dnorm(u[j, 1]^2, t)",
        "u[j, 1] ~ dnorm(0, t); u[j, 2] ~ dnorm(0, exp(u[j, 1]))",
        "for (k in 1:2) { u[j, k] ~ dnorm(m[j, k], t) }; m[j, 1] <- 0; m[j, 2] <- u[J + 1 - j, 1]",
        "for (k in 1:2) { u[j, k] ~ dnorm(0, t) T(0, ) }",
    ],
)
def test_effects_that_are_not_jointly_normal_within_a_unit_are_not_all_integrated_out(prior):
    data = {"J": UNITS, "y": np.random.default_rng(0).normal(size=(UNITS, VISITS))}
    outcome = f"for (h in 1:{VISITS}) {{ y[j, h] ~ dnorm(a + u[j, 1] + h * u[j, 2], s) }}"
    plan = plan_of(f"{PRIORS}; for (j in 1:J) {{ {prior}; {outcome} }}", data, rewrite=True)
    assert any(step.name.startswith("u") for step in plan.program.parameters)


def test_effects_that_a_custom_likelihood_shares_are_centred_on_their_conditional_mean():
    rng, model = np.random.default_rng(0), bb.Model()
    unit, x, y = np.repeat(np.arange(UNITS), VISITS), *rng.normal(size=(2, UNITS * VISITS))
    patient, s = model.index("patient"), model.parameter("s", dist.Gamma(shape=2, rate=1))
    u, v = (model.parameter(name, dist.Normal(mean=1, sd=s), dims="patient") for name in "uv")
    model.observe("y", dist.Normal(mean=u[patient] + v[patient] * model.data("x"), sd=0.5))
    model.factor("survival", -fn.exp(v))
    declared, centred = (plan_of(model, {"patient": unit, "x": x, "y": y}, flag) for flag in (False, True))
    noise = {step.name: rng.normal(size=(5, UNITS)) for step in centred.program.parameters if step.name != "s"}
    ours = run(centred.program, noise | {"s": (sds := rng.uniform(0.5, 2, 5))})
    whole = run(lower(centred.rewritten), noise | {"s": sds}).variables
    design = np.hstack([np.eye(UNITS)[unit], np.eye(UNITS)[unit] * x[:, None]])
    jacobians = [-np.linalg.slogdet(np.eye(2 * UNITS) / sd**2 + 4 * design.T @ design)[1] / 2 for sd in sds]
    expected = run(declared.program, {name: whole[name] for name in "suv"}).log_density + jacobians
    np.testing.assert_allclose(ours.log_density, expected, rtol=1e-10)


@pytest.mark.parametrize("variant", bb.case("rats").variants)
def test_the_effects_of_the_rats_are_integrated_out(variant):
    program = calls.plan(f"rats/{variant}", None, True, {}).program
    assert max(np.prod(program.shape(step.name)) for step in program.parameters) <= 2


@pytest.mark.parametrize(
    ("correlation", "complaint"),
    [(1.5, "between -1 and 1"), (-0.9, "positive definite"), (2 * np.eye(3), "ones on its diagonal")],
)
def test_impossible_correlations_of_effects_are_refused(correlation, complaint):
    model = bb.Model()
    model.parameter("b", dist.MultivariateNormal(mean=[0, 0, 0], sd=[1, 2, 3], correlation=correlation))
    with pytest.raises(bb.InputError, match=complaint):
        plan_of(model)
