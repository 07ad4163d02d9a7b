"""Variable selection, against marginal likelihoods that are computed here in other ways."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import bayesbio as bb
from bayesbio import dist, selection
from bayesbio.cli import main
from bayesbio.model.builder.term import as_term
from bayesbio.priors.curve import evaluate
from bayesbio.selection.engines import elastic_net_log_density

RNG = np.random.default_rng(11)
N = 60
DATA = pd.DataFrame({"a": RNG.normal(50, 10, N), "b": RNG.normal(size=N), "arm": RNG.choice(list("pqr"), N)})
DATA["y"] = 3 + 0.04 * DATA["a"] + 0.3 * DATA["b"] + 0.6 * (DATA["arm"] == "r") + RNG.normal(size=N)
COLUMNS = np.column_stack([DATA["a"], DATA["b"], DATA["arm"] == "q", DATA["arm"] == "r"])
TERMS, TERM_OF, Y = np.array(["a", "b", "arm"]), [0, 1, 2, 2], DATA["y"].to_numpy()
X = (COLUMNS - COLUMNS.mean(axis=0)) / COLUMNS.std(axis=0, ddof=1)
MODELS = np.array(list(product([False, True], repeat=3)))


def select(text="y ~ a + b + arm", data=DATA, **options):
    return bb.select(text, data=data, **{"seed": 1, "progress": False, **options})


def by_covariance(prior):
    """The log marginal likelihood, and the coefficients' means, from the outcome's own n by n covariance."""
    covariance, y = np.eye(N) + X @ prior @ X.T, Y - Y.mean()
    solved = np.linalg.solve(covariance, y)
    return -np.linalg.slogdet(covariance)[1] / 2 - (N - 1) / 2 * np.log(y @ solved), prior @ X.T @ solved


def zellner(model, g):
    x = X * model[TERM_OF]
    return g * np.linalg.pinv(x.T @ x)


def probabilities(selection):
    return [selection.probability(list(TERMS[model])) for model in MODELS]


@pytest.mark.parametrize(
    ("options", "prior"),
    [
        ({}, lambda model: zellner(model, N)),
        ({"method": "spike-and-slab", "slab": 0.7}, lambda model: np.diag(0.49 * model[TERM_OF])),
        ({"method": "ssvs", "slab": 2, "spike": 0.1}, lambda model: np.diag(np.where(model[TERM_OF], 4, 0.01))),
        (
            {"method": "spike-and-slab", "slab": 0.7, "standardise": False},
            lambda model: np.diag(0.49 * COLUMNS.var(axis=0, ddof=1) * model[TERM_OF]),
        ),
    ],
)
def test_normal_priors(options, prior):
    logs, means = zip(*(by_covariance(prior(model)) for model in MODELS), strict=True)
    weights = special.softmax(
        np.array(logs) + stats.betabinom.logpmf(sizes := MODELS.sum(axis=1), 3, 2, 5) - np.log(special.comb(3, sizes))
    )
    selection = select(inclusion=dist.Beta(alpha=2, beta=5), **options)
    assert_allclose(probabilities(selection), weights, rtol=1e-7)
    table, draws = selection.summary(), pd.DataFrame(selection.draws)
    assert_allclose(table["mean_per_sd"], weights @ means, rtol=1e-6)
    assert_allclose(table["mean"], weights @ means / COLUMNS.std(axis=0, ddof=1), rtol=1e-6)
    assert_allclose(draws[table.index].std(), table["sd"], rtol=0.06)


def test_one_model_has_the_intervals_of_least_squares():
    x = np.column_stack([np.ones(N), COLUMNS])
    b, (squares,), *_ = np.linalg.lstsq(x, Y)
    errors = np.sqrt(np.linalg.inv(x.T @ x).diagonal() * squares / (N - 5))
    selection = select(method="bic", keep=list(TERMS))
    assert_allclose(selection.summary()[["mean", "sd"]].T, [b[1:], errors[1:]])
    assert_allclose((selection.summary()["upper"] - b[1:]) / errors[1:], stats.t.ppf(0.975, N - 5), atol=0.13)
    assert selection.draws["intercept"].mean() == pytest.approx(b[0], abs=0.05 * errors[0])


@pytest.mark.parametrize(
    ("g", "density"),
    [
        (None, lambda g: (1 + g) ** -1.5 / 2),
        ("InverseGamma(shape=0.5, scale=30)", stats.invgamma(0.5, scale=30).pdf),
        ("InverseGamma(shape=0.1, scale=0.1)", stats.invgamma(0.1, scale=0.1).pdf),
    ],
)
def test_hyper_g(g, density):
    def factor(model, top=60):
        x = X[:, model[TERM_OF]]
        unexplained = 1 - (Y @ x @ np.linalg.lstsq(x, Y)[0]) / (N * Y.var())

        def at(t):
            logs = (N - 1 - x.shape[1]) * np.logaddexp(0, t) - (N - 1) * np.log1p(np.exp(t) * unexplained)
            return np.exp(logs / 2 + t) * density(np.exp(t))

        return integrate.quad(at, -30, top, points=[0], limit=200)[0] if model.any() else 1

    factors = np.array([factor(model) for model in MODELS])
    assert_allclose(probabilities(select(method="hyper-g", g=g)), factors / factors.sum(), rtol=1e-3)
    draws = select(method="hyper-g", g=g, keep=list(TERMS)).draws["g"]
    assert factor(MODELS[-1], np.log(np.median(draws))) / factors[-1] == pytest.approx(0.5, abs=0.02)


LINKS = {"logit": special.expit, "probit": special.ndtr, "cloglog": lambda eta: -np.expm1(-np.exp(eta)), "log": np.exp}


@pytest.mark.parametrize("link", LINKS)
def test_generalised_models_against_integration_on_a_grid(link):
    rng, counts = np.random.default_rng(3), link == "log"
    x, n, offset = np.linspace(-1, 1, 40), rng.integers(3, 9, 40), rng.normal(0, 0.2, 40)
    mean = LINKS[link](0.3 * x - 0.3 + offset + 1.5 * counts)
    y = rng.poisson(mean) if counts else rng.binomial(n, mean)

    def log_likelihood(a, b):
        mean = LINKS[link](np.multiply.outer(a, x**0) + np.multiply.outer(b, x) + offset)
        return (stats.poisson.logpmf(y, mean) if counts else stats.binom.logpmf(y, n, mean)).sum(axis=-1)

    full, null = (
        optimize.minimize(lambda p: -log_likelihood(*p), [0, 0]),
        optimize.minimize(lambda p: -log_likelihood(p[0], 0), [0]),
    )
    a, b = full.x[0] + np.linspace(-0.8, 0.8, 61), np.linspace(-1, 1.6, 101)
    ratio = np.exp(log_likelihood(a[:, None], b[None])).sum(axis=0) / np.exp(log_likelihood(a, 0)).sum() * (b[1] - b[0])
    slope = (LINKS[link](1e-6) - LINKS[link](-1e-6)) / 2e-6
    weights = np.exp(null.x + offset) if counts else n * slope**2 / (LINKS[link](0) * (1 - LINKS[link](0)))
    information, size = weights @ (x - np.average(x, weights=weights)) ** 2, len(y) if counts else n.sum()
    text = f"y {'' if counts else '| trials(n)'} ~ x + offset(o)"
    options = {
        "data": {"x": x, "y": y, "n": n, "o": offset},
        "family": "poisson" if counts else "binomial",
        "link": link,
    }

    def odds(**more):
        return special.logit(select(text, **options, **more).inclusion["x"])

    def factor(g):
        return ratio @ stats.norm.pdf(b, 0, np.sqrt(g / information))

    assert odds() == pytest.approx(np.log(factor(size)), abs=0.01)
    mixed = integrate.quad(lambda g: factor(g) * stats.invgamma.pdf(g, 3, scale=20), 0.5, 3000, points=[5, 50])[0]
    assert odds(method="hyper-g", g=dist.InverseGamma(shape=3, scale=20)) == pytest.approx(np.log(mixed), abs=0.01)
    assert odds(method="bic") == pytest.approx(null.fun - full.fun - np.log(size) / 2, abs=1e-5)
    posterior = ratio * stats.norm.pdf(b, 0, np.sqrt(size / information)) / factor(size)
    row, mean = select(text, keep=["x"], **options).table["x"], posterior @ b
    assert (row["mean"], row["sd"]) == pytest.approx((mean, np.sqrt(posterior @ (b - mean) ** 2)), rel=0.02)


@pytest.mark.parametrize("options", [{}, {"inclusion": "Beta(alpha=1, beta=4)", "keep": ["age"]}])
def test_mc3_finds_what_enumeration_does(options):
    exact, walked = (bb.select("diabetes", search=search, seed=1, **options) for search in ("all", "mc3"))
    gaps = abs(exact.weighted.inclusion - walked.weighted.inclusion)
    assert walked.converged
    assert (gaps <= 4.5 * walked.weighted.errors + 1e-3).all()
    assert walked.best_model == exact.best_model


def test_mc3_says_when_it_has_not_settled(monkeypatch):
    monkeypatch.setattr("bayesbio.selection.mc3.MOST_STEPS", 1)
    monkeypatch.setattr("bayesbio.selection.mc3.LARGEST_ERROR", 1e-4)
    assert "NOT CONVERGED: The chains disagree" in repr(select(search="mc3"))


@pytest.mark.slow
def test_more_columns_than_rows():
    selection = bb.select("glioma", seed=1)
    assert selection.converged
    assert {"gene1", "gene2"} <= set(selection.median_model) <= {"gene1", "gene2", "gene3"}


def test_heredity_and_the_window():
    assert len(select("y ~ a * b").models()) == 5
    assert len(select("y ~ a * b", heredity=False).models()) == 8
    assert select("y ~ a * b", keep=["a:b"]).inclusion == {"a": 1, "b": 1, "a:b": 1}
    every = select().models()
    inside = every[every["probability"] >= every["probability"].max() / 20]
    assert_allclose(select(window=20).models()["probability"], inside["probability"] / inside["probability"].sum())
    terms = list(map(set, inside["terms"]))
    unbeaten = [each for at, each in enumerate(terms) if not any(better < each for better in terms[:at])]
    assert len(unbeaten) < len(terms)
    assert list(map(set, select(window=20, razor=True).models()["terms"])) == unbeaten


def test_units_missing_outcomes_and_repeated_columns():
    usual = select().inclusion
    assert select("y ~ .", DATA.assign(a=DATA["a"] * 1e-6 + 1, y=DATA["y"] * 1e8)).inclusion == pytest.approx(usual)
    assert select("log(y) ~ .", DATA.assign(y=np.exp(Y))).inclusion == pytest.approx(usual)
    gaps = pd.concat([DATA, DATA.head(3).assign(y=np.nan)])
    assert select(data=gaps).inclusion == pytest.approx(usual)
    assert select(data=gaps).predict(DATA.head(2))["mu"].mean(axis=0) == pytest.approx(
        select().predict(DATA.head(2))["mu"].mean(axis=0)
    )
    twins = select("y ~ a + twin", DATA.assign(twin=2 * DATA["a"]))
    assert twins.probability(["a", "twin"]) == 0
    assert twins.inclusion["a"] == pytest.approx(twins.inclusion["twin"])


def test_the_dot_leaves_out_every_column_of_an_offset():
    counts = DATA.assign(y=np.arange(N) % 5, **{"person years": np.arange(N) + 1, "area": 2})
    selection = select("y ~ . + offset(log(area) + log(`person years`))", counts, family="poisson")
    assert list(selection.inclusion) == list(TERMS)


@pytest.mark.parametrize("family", ["binomial", "poisson"])
@pytest.mark.parametrize("decimals", [0, 9])
def test_many_rows_have_the_bic_of_a_general_optimiser(family, decimals):
    """Rounded covariates are pooled, and the others take several blocks."""
    rng, rows = np.random.default_rng(5), 20_000
    x, counts = rng.normal(size=(rows, 3)).round(decimals), family == "poisson"
    eta = x @ [0.8, 0.03, 0] - 1
    y = rng.poisson(np.exp(eta)) if counts else rng.binomial(1, special.expit(eta))

    def log_weight(model):
        design = np.column_stack([np.ones(rows), x[:, model]])
        b = optimize.root(lambda b: (y - LINKS["log" if counts else "logit"](design @ b)) @ design, design[0] * 0).x
        each = (
            stats.poisson.logpmf(y, np.exp(design @ b))
            if counts
            else stats.bernoulli.logpmf(y, special.expit(design @ b))
        )
        return each.sum() - model.sum() * np.log(rows) / 2

    selection = select(data={"y": y, **dict(zip(TERMS, x.T, strict=True))}, family=family, method="bic").weighted
    logs = np.array(list(map(log_weight, selection.models)))
    assert len(logs) == 8
    assert_allclose(selection.log_posterior - selection.log_posterior[0], logs - logs[0], atol=1e-4)


def test_the_full_variance_does_not_count_a_repeated_column():
    options = {"data": DATA.assign(twin=2 * DATA["a"]), "method": "bic", "full_variance": True}
    line = stats.linregress(DATA["a"], Y)
    assert select("y ~ a + twin", keep=["a"], **options).table["a"]["sd"] == pytest.approx(line.stderr)


def test_stepwise_takes_the_strongest_term_when_p_values_round_to_zero():
    a, b, noise = np.random.default_rng(2).normal(size=(3, 20_000))
    data = {"a": a, "b": b, "total": a + b, "y": a + b + noise}
    assert selection.stepwise("y ~ a + b + total", data=data, alpha=1e-6) == ("total",)


def test_prediction_averages_over_the_models():
    logs, means = zip(*(by_covariance(zellner(model, N)) for model in MODELS), strict=True)
    predicted = select().predict(DATA.head(4).drop(columns="y"))
    assert_allclose(predicted["mu"].mean(axis=0), Y.mean() + X[:4] @ (special.softmax(logs) @ means), atol=0.015)
    assert_allclose(
        predicted["y"].var(axis=0) - predicted["mu"].var(axis=0), np.mean(select().draws["sigma"] ** 2), rtol=0.06
    )


def test_the_classical_lasso_meets_its_conditions():
    b = np.array(list(selection.penalised("y ~ a + b + arm", data=DATA, lasso=1, ridge=0.2).values()))
    pull = (Y - X @ b) @ X / np.sqrt(N - 1) - 0.2 * b * np.sqrt(N - 1)
    assert 0 < np.count_nonzero(b) < 4
    assert_allclose(pull[b != 0], np.sign(b[b != 0]), atol=1e-7)
    assert (abs(pull[b == 0]) <= 1).all()


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("y ~ a + (1 | arm)", {}, "fixed effects"),
        ("y ~ a - 1", {}, "needs an intercept"),
        ("y ~ a", {"family": "gamma"}, "not the gamma"),
        ("y ~ a", {"method": "bic", "g": 3}, "does not take g"),
        ("y ~ a", {"method": "hyperg"}, "Did you mean 'hyper-g'"),
        ("y ~ a", {"keep": ["c"]}, "Unknown term"),
        ("y ~ a", {"inclusion": 1}, "between 0 and 1"),
        ("y ~ a", {"method": "ssvs", "spike": 3}, "smaller than the slab"),
        ("y ~ a + I(0 * b)", {}, "same in every row"),
        ("y ~ a + I(2 * a)", {"keep": ["a", "I(2*a)"]}, "are collinear"),
        ("gaps ~ a + arm", {}, "columns of arm are collinear"),
        ("y ~ a", {"window": "20"}, "window is a ratio"),
        ("high ~ y", {"family": "binomial", "method": "bic"}, "perfectly"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(bb.InputError, match=message):
        select(text, DATA.assign(high=1 * (Y > 5), gaps=DATA["y"].where(DATA["arm"] != "p")), **options)


@pytest.mark.parametrize(("method", "kind"), [("lasso", "inclusion"), ("g", "modles")])
def test_a_plot_that_the_method_lacks_is_refused_before_the_search(method, kind, capsys, tmp_path):
    assert main(["select", "diabetes", "--method", method, "--plot", str(tmp_path / "a.png"), "--plot-kind", kind]) == 2
    printed = capsys.readouterr()
    assert f"kind of plot for the method {method}" in printed.err
    assert not printed.out


def test_the_command(capsys, tmp_path):
    DATA.head(2).to_csv(new := tmp_path / "new.csv", index=False)
    DATA.to_csv(old := tmp_path / "old.csv", index=False)
    assert main(["select", "diabetes", "--method", "bic", "--json", "--plot", str(tmp_path / "a.png")]) == 0
    best = json.loads(capsys.readouterr().out)["models"][0]
    assert (best["terms"], round(best["probability"], 2)) == (["sex", "bmi", "bp", "s3", "s5"], 0.28)
    assert (tmp_path / "a.png").stat().st_size
    assert main(["select", "y ~ .", "--data", str(old), "--keep", "b", "--predict", str(new)]) == 0
    assert {"arm[r]", "Prediction,", "mu[2]"} <= set(capsys.readouterr().out.split())
    assert main(["select", "stroke"]) == 2
    assert "Simulated data" in repr(bb.select("arthritis", keep=["accp", "esr", "sym", "bcph", "age", "dc"]))


@pytest.mark.slow
@pytest.mark.parametrize("case", ["diabetes", "arthritis"])
def test_the_engines_inclusion_probabilities_are_those_of_enumeration(case, engine):
    exact, sampled = bb.select(case, method="ssvs"), bb.select(case, method="ssvs", backend=engine, seed=1)
    assert sampled.converged
    assert sampled.inclusion == pytest.approx(exact.inclusion, abs=0.07)


@pytest.mark.slow
def test_an_engine_that_is_caught_in_the_spike_is_not_believed(without_jumps):
    selection = bb.select("diabetes", method="ssvs", spike=1e-4, backend="native", draws=200, seed=1)
    assert any("integrated out" in text for text in selection.problems)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lasso", "ridge", "elastic-net"])
def test_shrinkage_against_integration_on_a_grid(method):
    """One coefficient, so that its prior can be scaled to unit area numerically for each pair of penalties."""
    z, sigma = np.linspace(-12, 12, 481), np.exp(np.linspace(-0.6, 0.7, 60))[:, None]
    x, y = X[:, 1] / np.sqrt(N - 1), Y - Y.mean()
    likelihood = sigma ** -(N - 1) * np.exp(-(y @ y - 2 * sigma * z * (x @ y) + (sigma * z) ** 2) / (2 * sigma**2))
    nodes = stats.gamma.ppf((np.arange(100) + 0.5) / 100, 3, scale=0.25)
    first, second = np.meshgrid(np.sqrt(nodes) * (method != "ridge"), nodes * (method != "lasso"))
    prior = special.softmax(-first[..., None] * abs(z) - second[..., None] * z**2 / 2, axis=-1)
    joint = prior * likelihood.sum(axis=0)
    selection = select("y ~ b", method=method, penalty=dist.Gamma(shape=3, rate=4), backend="native", draws=5000)
    posterior = likelihood * prior.mean(axis=(0, 1))
    expected = {"beta[b]": (posterior * sigma * z).sum() / posterior.sum() / np.sqrt(N - 1)}
    expected |= {
        name: (joint.sum(axis=-1) * each).sum() / joint.sum()
        for name, each in (("lambda1", first), ("lambda2", second))
        if each.any()
    }
    assert selection.converged
    for key, mean in expected.items():
        assert selection.fit.table[key]["mean"] == pytest.approx(mean, abs=4.5 * selection.fit.table[key]["mcse_mean"])


@pytest.mark.parametrize("ridge", [4, 1e-2, 1e-4, 1e-36])
def test_the_elastic_net_prior_has_unit_area_however_small_a_penalty(ridge):
    def density(z):
        term = elastic_net_log_density(*map(as_term, (z, 1.5, ridge)))
        return np.exp(evaluate(term.expr))

    assert 2 * integrate.quad(density, 0, 30)[0] == pytest.approx(1, rel=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["lasso", "elastic-net"])
def test_shrinkage_converges_at_its_defaults(method, engine):
    selection = bb.select("diabetes", method=method, backend=engine)
    assert selection.converged
    assert selection.table["bmi"]["mean_per_sd"] == pytest.approx(24.75, abs=3.2)  # least squares, and its error
