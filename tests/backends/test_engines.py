"""What every engine must do alike."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from bayesbio.backends.codegen.names import Names
from bayesbio.backends.stan import toolchain
from helpers import assert_moments, bugs
from scipy import stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.inference.jobs import STATISTICS
from bayesbio.inference.progress import Progress

CHANGE_POINT = """
    import bayesbio as bb
    from bayesbio import dist, fn

    model = bb.Model("change point")
    year = model.data("year")
    early = model.parameter("early", dist.Gamma(shape=0.5, rate=0.1))
    late = model.parameter("late", dist.Gamma(shape=0.5, rate=0.1))
    change = model.parameter("change", dist.DiscreteUniform(lower=1851, upper=1961))
    model.observe("disasters", dist.Poisson(mean=fn.where(year <= change, early, late)))
    model.derive("ratio", early / late)
"""
RANDOM_INTERCEPT = """
    model = bb.Model("random intercept")
    patient = model.index("patient")  # a column of labels; it defines the dimension "patient"
    month = model.data("month")
    intercept = model.parameter("intercept", dist.Normal(mean=0, sd=10))
    slope = model.parameter("slope", dist.Normal(mean=0, variance=100))
    sd = model.parameter("sd", dist.Uniform(lower=0, upper=100))
    effect = model.parameter("effect", dist.Normal(mean=0, sd=sd), dims="patient")
    model.observe("y", dist.Bernoulli(p=fn.inv_logit(intercept + slope * month + effect[patient])))
"""


def model_file(folder, text):
    (folder / "model.py").write_text(textwrap.dedent(text))
    return folder / "model.py"


def test_the_change_point_example(engine, tmp_path):
    data = bb.case("coal-mining").data
    fit = bb.fit(model_file(tmp_path, CHANGE_POINT), data=data, backend=engine, seed=0)
    counts = fit.problem.inputs.values["disasters"]
    years, before = np.arange(1, 112), np.cumsum(counts)[:-1]
    posteriors = [(0.5 + before, 0.1 + years), (0.5 + counts.sum() - before, 0.1 + 112 - years)]
    from scipy.special import gammaln, softmax

    weights = softmax(sum(gammaln(shape) - shape * np.log(rate) for shape, rate in posteriors))
    assert_moments(fit, "change", weights @ (1850 + years))
    assert_moments(fit, "early", weights @ np.divide(*posteriors[0]))
    assert fit.table["change"]["mode"] == 1891
    assert {name: values.shape for name, values in fit.stats.items()} == dict.fromkeys(
        STATISTICS, (4, fit.settings.draws)
    )
    assert list(fit.table) == ["early", "late", "change", "ratio"]


def test_the_random_intercept_example(engine, tmp_path):
    """Simulated data, against Gauss-Hermite integration of the effects on a grid of the other three parameters."""
    rng, months = np.random.default_rng(0), np.arange(6.0)
    y = rng.random((40, 6)) < stats.logistic.cdf(0.5 - 0.4 * months + rng.normal(0, 1.5, (40, 1)))
    data = {"patient": np.repeat([f"p{n}" for n in range(1, 41)], 6), "month": np.tile(months, 40), "y": y.ravel()}
    fit = bb.fit(model_file(tmp_path, RANDOM_INTERCEPT), data=data, backend=engine, seed=0)
    a, b, sd = np.meshgrid(
        np.linspace(-2, 3, 21), np.linspace(-1.1, 0.2, 21), np.linspace(0.05, 4.5, 24), indexing="ij"
    )
    nodes, node_weights = np.polynomial.hermite_e.hermegauss(40)
    eta = (a[..., None] + sd[..., None] * nodes)[..., None] + b[..., None, None] * months
    each = np.exp(eta @ y.T - np.logaddexp(0, eta).sum(axis=-1, keepdims=True))
    height = np.log(np.einsum("...kj,k->...j", each, node_weights)).sum(axis=-1) - (a**2 + b**2) / 200
    for name, grid in {"intercept": a, "slope": b, "sd": sd}.items():
        assert_moments(fit, name, np.average(grid, weights=np.exp(height - height.max())))
    assert fit.converged
    assert fit.keys("effect")[16] == "effect[p17]"


def test_a_seed_fixes_the_draws_and_chains_differ(engine):
    first, again, other = (bb.fit("stroke", backend=engine, seed=seed, draws=200)["theta"] for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert len(np.unique(np.vstack([first, other])[:, -1])) == 8


def test_short_chains_are_run_on_rather_than_restarted(engine, monkeypatch):
    monkeypatch.setattr("bayesbio.inference.policy.TARGET_ESS", 4000)
    short, long = (bb.fit("stroke", backend=engine, seed=1, draws=draws) for draws in (1000, None))
    np.testing.assert_array_equal(long["theta"][:, :1000], short["theta"])
    assert long.table["theta"]["ess_bulk"] >= 4000
    assert not np.array_equal(long["theta"][:, 1000:1100], short["theta"][:, :100])
    assert_moments(long, "theta", 0.125, stats.beta(19, 133).std())


def test_the_frozen_metric_is_kept_in_the_right_order(engine):
    """A matrix of coefficients on very different scales takes few steps only if the metric fits it and stays."""
    model = bb.Model()
    b = model.parameter("b", dist.Flat(), dims=(2, 3))
    scales = 10.0 ** np.arange(-3, 3).reshape(2, 3)
    model.factor("scales", -0.5 * (b / scales) ** 2)
    fit = bb.fit(model, backend=engine, seed=0)
    assert fit.settings.use_curvature
    assert fit.stats["n_steps"].mean() < 12
    for key, scale in zip(fit.keys("b"), scales.ravel(), strict=True):
        assert_moments(fit, key, 0, scale)


def test_initial_values_are_used_and_checked():
    model, data = bugs("m ~ dnorm(0, 0.01); y ~ dnorm(m * m, 100)"), {"y": 9}
    fit = bb.fit(model, data=data, backend="stan", seed=0, inits=[{"m": -3}, {"m": -2.5}])
    assert fit.converged
    assert (fit["m"] < 0).all()
    with pytest.raises(bb.InputError, match="Did you mean 'm'"):
        bb.fit(model, data=data, backend="stan", inits={"mm": 1})
    with pytest.raises(bb.InputError, match="initial values make the density of p zero"):
        bb.fit(bugs("p ~ dbeta(1, 1); y ~ dbin(p, 10)"), data=data, backend="stan", inits={"p": 2})


def test_source_depends_on_neither_data_nor_prior_constants(engine):
    def source(rows, sd):
        model = bb.Model()
        effect = model.parameter("effect", dist.Normal(mean=0, sd=sd), dims="site'); import os #")
        model.observe("y", dist.Normal(mean=effect[model.index("site'); import os #")], sd=1))
        labels = [f'secret"{n % 3}' for n in range(rows)][::-1]
        return bb.code(model, engine, data={"y": np.arange(rows), "site'); import os #": labels})

    assert source(7, 2.5) == source(20, 11)
    assert not any(text in source(7, 2.5) for text in ("secret", "import os", "2.5"))


def test_names_stay_distinct():
    given = ["a.b", "a_b", "a b", "lambda", "lambda_", "λ", "2", "", "target", "x__", "y_lpdf", "é", "e"]
    names = Names(given)
    assert len(set(names.of.values())) == len(given)
    assert all(name.isidentifier() and name.isascii() and not name.endswith("__") for name in names.of.values())
    assert names["a_b"] == "a_b"


@pytest.mark.parametrize(
    "engine", ["numpyro", pytest.param("pymc", marks=pytest.mark.slow), pytest.param("stan", marks=pytest.mark.slow)]
)
def test_an_export_runs_without_bayesbio(engine, tmp_path):
    bb.export("coal-mining", engine, tmp_path)
    (tmp_path / "bayesbio.py").write_text("raise ImportError('an export must not need bayesbio')")
    environment = dict(os.environ)
    if engine == "stan":
        cmdstan = toolchain.ensure(Progress())
        environment = cmdstan.environment | {"CMDSTAN": str(cmdstan.home)}
    done = subprocess.run([sys.executable, tmp_path / "run.py"], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    draws = np.load(tmp_path / "draws.npz")
    assert set(draws) == {"theta", "lambda", "change_year", "ratio"}
    assert stats.mode(draws["change_year"]).mode == 1891
    assert draws["ratio"].mean() == pytest.approx(3.4241, abs=5 * 0.528 / 1000**0.5)


def test_links_reach_the_engines_in_their_stable_form():
    model = bb.Model()
    p = model.derive("p", fn.inv_logit(model.parameter("b", dist.Normal(mean=0, sd=1)) * model.data("x")))
    model.observe("y", dist.Bernoulli(p=p))
    for engine, form in {
        "stan": "bernoulli_logit_lpmf(y | logit_p)",
        "pymc": "logit_p=logit_p",
        "numpyro": "logits=logit_p",
    }.items():
        assert form in bb.code(model, engine, data={"x": [1, 2], "y": [0, 1]})


def test_check_translation_catches_a_wrong_spelling(monkeypatch):
    from bayesbio.backends.numpyro import emitter

    assert [check.equal for check in bb.check_translation("ibbens", backends="numpyro")] == [True, True]
    monkeypatch.setitem(emitter.DISTRIBUTIONS, "normal", "Normal({mean}, 1.000001 * {sd})")
    assert not any(check.equal for check in bb.check_translation("ibbens", backends="numpyro"))


def test_a_plain_prior_is_the_engines_own_distribution(engine):
    spelling = {"pymc": "pm.Gamma(", "numpyro": "dist.Gamma(", "stan": "gamma_lpdf("}[engine]
    assert spelling in bb.code(bugs("rate ~ dgamma(2, 3); y ~ dpois(rate)"), data={"y": 4}, backend=engine)
