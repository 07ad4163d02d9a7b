# ruff: noqa: E501  (the tables read best with one case on each line)
import numpy as np
import pytest
from helpers import bugs, log_density, plan_of
from reference_distributions import EVERY
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.model.evaluation.primitives import NUMPY
from bayesbio.model.evaluation.transforms import constrain
from bayesbio.model.lowering.unconstrained import free_shape

B, X = np.array([0.3, -1.2, 0.8]), np.arange(12.0).reshape(4, 3) / 7
S = np.array([[2, 0.3, 0], [0.3, 1, 0.2], [0, 0.2, 3]])
DATA = {"X": X, "S": S, "arm": ["b", "a", "c", "a"], "age": [30, 40, 50, 40], "x": X[:, 0]}


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda m, b: m["X"] @ b, X @ B),
        (lambda m, b: b @ m["S"] @ b, B @ S @ B),
        (lambda m, b: fn.inverse(m["S"] * b[0]) @ b, np.linalg.solve(S * B[0], B)),
        (lambda m, b: fn.sum(m["X"] * b, over="row"), (X * B).sum(axis=0)),
        (lambda m, b: m["X"] * b - fn.mean(m["X"] * b), X * B - (X * B).mean()),
        (lambda m, b: fn.cumsum(m["X"] * b, over="row"), np.cumsum(X * B, axis=0)),
        (lambda m, b: fn.softmax(m["X"] * b), special.softmax(X * B, axis=1)),
        (lambda m, b: b[m["arm"]] * m["age"][m["arm"]], B[[1, 0, 2, 0]] * [30, 40, 50, 40]),
        (lambda m, b: b["c"] - b[0] + b[-1], 2 * B[2] - B[0]),
        (lambda m, b: fn.where((m["arm"] == "a") | (m["x"] > 0.8), b[1], -1), [-1, B[1], B[1], B[1]]),
        (lambda m, b: fn.where(m.position("arm") == 0, 0, b) * [1, 2, 3], [0, 2 * B[1], 3 * B[2]]),
        (lambda m, b: np.exp(b) + np.array([1, 2, 3]) * abs(b) ** 2, np.exp(B) + [1, 2, 3] * B**2),
        (lambda m, b: fn.stack(b[0], 2, fn.max(b)), [B[0], 2, B[2]]),
        (lambda m, b: fn.probit(fn.inv_cloglog(b)) + fn.logit(fn.inv_probit(b)), special.ndtri(stats.gumbel_l.cdf(B)) + special.logit(special.ndtr(B))),
    ],
)  # fmt: skip
def test_terms_against_numpy(build, expected):
    from bayesbio.inference.quantities import Draws

    model = bb.Model()
    model.index("arm"), model.data("X", dims=("row", "arm")), model.data("S", dims=("arm", "arm"))
    model.data("age", dims="arm"), model.data("x")
    model.derive("value", build(model, model.parameter("b", dist.Normal(mean=0, sd=1), dims="arm")))
    result = Draws(plan_of(model, DATA).problem.bound, {"b": np.array([B, B])}, 2).shown("value")
    np.testing.assert_allclose(result, [np.ravel(expected)] * 2)


def test_json_round_trip():
    models = [case.model for case in bb.cases()]
    models.append(
        bugs("for (i in 1:N) { y[i] ~ dnorm(sum(b[1:i]), 1) I(0, ); b[i] ~ dflat(); c[i] ~ dinterval(b[i], 0) }")
    )
    for ours, _, _ in EVERY.values():
        models.append(model := bb.Model())
        model.parameter("x", ours(model.parameter("s", dist.Flat(lower=0, upper=float("inf")))))
    for model in models:
        assert bb.Model.from_json(model.to_json()).declaration == model.declaration
    with pytest.raises(bb.InputError, match="not a model"):
        bb.Model.from_json('{"is": "os.system", "command": "true"}')


def test_variants_state_only_what_differs():
    model = bb.case("caries").model
    before = model.to_json()
    changed = model.with_priors(theta=dist.Exponential(rate=2)).with_likelihood(
        dmft=dist.NegativeBinomial(size=3, mean=model["theta"])
    )
    expected = stats.expon(0, 0.5).logpdf(1.5) + stats.nbinom(3, 3 / 4.5).logpmf([0, 4]).sum()
    assert log_density(plan_of(changed, {"dmft": [0, 4]}), {"theta": [1.5]})[0] == pytest.approx(expected)
    assert model.to_json() == before


@pytest.mark.parametrize(
    ("constraint", "shape", "kept"),
    [
        ("simplex", (4,), np.s_[:3]),
        ("positive_definite", (3, 3), np.tril_indices(3)),
        ("correlation", (4, 4), np.tril_indices(4, -1)),
    ],
)
def test_jacobians_against_differences(constraint, shape, kept):
    free = np.random.default_rng(0).normal(size=(1, *free_shape(constraint, shape)))
    steps = 1e-6 * np.eye(free.size)
    above, below = (constrain(free + sign * steps, shape, None, None, constraint)[0] for sign in (1, -1))
    matrix = np.array([change[kept] for change in (above - below) / 2e-6])
    assert constrain(free, shape, None, None, constraint)[1].sum() == pytest.approx(np.linalg.slogdet(matrix)[1])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: dist.Normal(0, 1), "keywords only"),
        (lambda m: dist.Normal(mean=0, sigma=1), r"takes \(mean=, sd=\) or"),
        (lambda m: dist.Gamma(shape=1, rate=1, scale=1), "Gamma takes"),
        (lambda m: m.data("x"), "already declared"),
        (lambda m: 1 if m["x"] > 0 else 2, "fn.where"),
        (lambda m: m.parameter("b", 3), "needs a distribution"),
        (lambda m: m.observe("y", dist.Normal(mean=m["effect"], sd=1)), "varies over 'site'"),
        (lambda m: m["effect"][m.index("doctor")], "cannot be indexed by the group 'doctor'"),
        (lambda m: m.with_priors(efect=dist.Flat()), "Did you mean 'effect'"),
    ],
)
def test_mistakes_in_a_declaration(mistake, message):
    model = bb.Model()
    model.data("x"), model.index("site"), model.parameter("effect", dist.Flat(), dims="site")
    with pytest.raises(bb.InputError, match=message):
        mistake(model)


def test_the_inverse_logit_reaches_its_limits():
    eta = np.array([-np.inf, -800, 0, 800, np.inf])  # as at the log of a zero dose
    assert NUMPY["inv_logit"](eta) == pytest.approx(special.expit(eta))
