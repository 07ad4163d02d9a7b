"""Gibbs and Metropolis on declared models, against exact answers and NUTS."""

import numpy as np
import pytest
from declared_for_gibbs import MODELS, declared
from helpers import assert_moments, bugs
from scipy import stats

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.teaching import Gibbs, Metropolis

BOTH = pytest.mark.parametrize("backend", ["gibbs", "metropolis"])


def fitted(model, backend, draws=600, **options):
    usual = {"seed": 1, "progress": False, "chains": 8, "warmup": 200}
    return bb.fit(model, backend=backend, draws=draws, **usual | options)


@BOTH
@pytest.mark.parametrize(
    ("model", "data", "key", "mean", "sd"),
    [
        ("mu ~ dnorm(0, 1); for (i in 1:3) { y[i] ~ dnorm(mu, 1) }", {"y": [1, np.nan, 3]}, "y[2]", 4 / 3, 1.154701),
        ("t ~ dbeta(2, 2); y ~ dnorm(0, t)", {"y": 10}, "t", 0.048947, None),
        ("l ~ dgamma(2, 1); y ~ dexp(l) T(3,)", {"y": 4}, "l", 1.5, 3**0.5 / 2),
        # The engines refuse these two. Thinning leaves n - y Poisson, and the step only shifts a uniform's mass.
        ("n ~ dpois(20); y ~ dbin(0.25, n)", {"y": 4}, "n", 19, 15**0.5),
        ("x ~ dunif(0, 2); y ~ dbern(0.2 + 0.4 * step(x - 1))", {"y": 1}, "x", 1.25, None),
    ],
)
def test_known_posteriors(backend, model, data, key, mean, sd):
    assert_moments(fitted(bugs(model), backend, 300, data=data, warmup=100), key, mean, sd)


@BOTH
def test_a_correlation_matrix_and_a_simplex_keep_their_priors(backend):
    model = bb.Model()
    matrix = model.parameter("R", dist.LKJ(size=3, eta=2), dims=(3, 3))
    shares = model.parameter("p", dist.Dirichlet(alpha=[2, 3, 5]))
    model.factor("nothing", 1e-9 * fn.sin(matrix[0, 1] + shares[0]))
    fit = fitted(
        model, backend, 100 if backend == "gibbs" else 800, warmup=30 if backend == "gibbs" else 300, chains=16
    )
    assert_moments(fit, "R[1,2]", 0, 6**-0.5)
    assert_moments(fit, "p[2]", 0.5, (0.25 / 11) ** 0.5)


@pytest.mark.slow
@BOTH
@pytest.mark.parametrize("name", MODELS)
def test_they_agree_with_nuts(name, backend):
    model, data = declared(name)
    nuts = bb.fit(model, data=data, backend="native", seed=1, progress=False)
    ours = fitted(model, backend, 500 if backend == "gibbs" else 1500, data=data, chains=16, warmup=300)
    assert bb.Comparison([nuts, ours]).agree is not False
    assert ours.verdict.ess_bulk > 200


def lag_one(fit, key):
    x = fit.element(key) - fit.element(key).mean()
    return (x[:, 1:] * x[:, :-1]).mean() / x.var()


def test_gibbs_is_slow_on_raw_bmi_and_centring_or_blocking_cures_it():
    raw = fitted("osteoporosis", "gibbs", chains=16)
    bmi = raw.problem.inputs.values["bmi"]
    assert lag_one(raw, "beta1") == pytest.approx(bmi.mean() ** 2 / (bmi**2).mean(), abs=0.01)
    assert not raw.converged
    exact = bb.fit("osteoporosis", backend="exact", progress=False).table
    for variant in ("centred", "blocked"):
        cured = fitted(f"osteoporosis/{variant}", "gibbs")
        assert cured.converged
        assert abs(lag_one(cured, "beta1")) < 0.08
        for key in ("beta0", "beta1", "sigma2"):
            assert_moments(cured, key, exact[key]["mean"], exact[key]["sd"])
    relaxed = fitted("osteoporosis", Gibbs(overrelax=16), chains=16)
    assert relaxed.table["beta1"]["ess_bulk"] > 3 * raw.table["beta1"]["ess_bulk"]
    assert_moments(relaxed, "beta1", exact["beta1"]["mean"], exact["beta1"]["sd"])


def test_a_random_scan_has_the_same_posterior():
    model, data = declared("classes")
    exact = bb.fit(model, data=data, backend="exact", progress=False).table["p"]
    assert_moments(fitted(model, Gibbs(random_scan=True), 300, data=data, warmup=20), "p", exact["mean"], exact["sd"])


@pytest.mark.parametrize("together", [True, False])
def test_a_fixed_step_accepts_as_theory_says(together):
    fit = fitted(bugs("x ~ dflat(); y ~ dnorm(x, 1)"), Metropolis(step=2, together=together), data={"y": 0}, warmup=0)
    assert fit.stats["acceptance_rate"].mean() == pytest.approx(2 / np.pi * np.arctan(2 / 2), abs=0.035)
    assert (np.diff(fit["x"]) != 0).mean() == pytest.approx(fit.stats["acceptance_rate"][:, :-1].mean())


@BOTH
def test_chains_start_where_they_are_told_and_repeat_for_a_seed(backend, tmp_path):
    inits = [{"theta": 1, "lambda": 2, "change_year": 1900}, {"change_year": 1860}]
    fit, again = (fitted("coal-mining", backend, 5, chains=2, warmup=0, inits=inits) for _ in range(2))
    assert fit["change_year"][:, 0].tolist() == [1900, 1860]
    assert fit["lambda"][0, 0] == pytest.approx(2, rel=1e-5)
    assert np.array_equal(fit["theta"], again["theta"])
    loaded = bb.load(fit.save(tmp_path / "fit.nc"))
    assert (loaded.algorithm, loaded.converged, list(loaded.stats)) == (fit.algorithm, False, list(fit.stats))


@pytest.mark.parametrize(
    ("inits", "cause"), [({"theta": -1}, "density of theta"), ({"change_year": 1900.5}, "whole numbers")]
)
def test_impossible_starts_are_refused(inits, cause):
    with pytest.raises(bb.InputError, match=cause):
        fitted("coal-mining", "gibbs", inits=inits)


@BOTH
def test_an_improper_posterior_is_refused(backend):
    with pytest.raises(bb.InputError, match="improper"):
        fitted(bugs("a ~ dflat(); b ~ dflat(); y ~ dnorm(a + b, 1)"), backend, data={"y": 1})


def test_unobserved_counts_with_a_fixed_total_are_declined():
    model = bugs("z[1:2] ~ dmulti(p[], 5); y ~ dpois(1 + z[1])")
    with pytest.raises(bb.InputError, match="fixed total"):
        fitted(model, "gibbs", data={"p": [0.5, 0.5], "y": 2})


def test_the_path_starts_at_the_start_and_gibbs_moves_along_the_axes():
    start = {"beta0": 0.4, "beta1": 0.025}
    fits = [fitted("osteoporosis", name, 300, chains=1, warmup=0, inits=start) for name in ("gibbs", "metropolis")]
    figure = bb.Comparison([*fits, bb.fit("osteoporosis", progress=False)]).plot("path")
    stairs, jumps = (axes.lines[0].get_xydata() for axes in figure.axes)
    assert stairs[0] == pytest.approx([0.4, 0.025], rel=1e-4)
    assert (np.diff(stairs, axis=0) != 0).tolist()[:2] == [[True, False], [False, True]]
    assert np.array_equal(jumps[:, 0], fits[1]["beta0"][0, : len(jumps)])
    with pytest.raises(bb.InputError, match="two quantities"):
        fitted("stroke", "gibbs").plot("path")


@pytest.mark.slow
@BOTH
def test_censored_ages_agree_with_quadrature(backend):
    exact, ours = bb.fit("tooth-emergence", progress=False).table, fitted("tooth-emergence", backend, 150, warmup=100)
    for key in ("mu", "sigma"):
        assert_moments(ours, key, exact[key]["mean"], exact[key]["sd"])


def test_the_whole_emergence_study_gives_its_maximum_likelihood_fit(book_data):
    lower, upper = np.genfromtxt(book_data / "tandmob2_tooth22.csv", delimiter=",", skip_header=1).T
    ages = stats.CensoredData.interval_censored(np.fmax(lower, -np.inf), np.fmin(upper, np.inf))
    data = {"last_without": lower, "first_with": upper, "age": np.full(len(lower), np.nan)}
    table = bb.fit("tooth-emergence", data=data, draws=20, progress=False).table
    assert [table["mu"]["mean"], table["sigma"]["mean"]] == pytest.approx(stats.norm.fit(ages), abs=0.002)


def test_the_books_gibbs_sampler_for_the_coal_mines_is_conjugate_and_right():
    ours, exact = fitted("coal-mining/hierarchical", "gibbs", 150, warmup=30), bb.fit("coal-mining", progress=False)
    assert "slice" not in ours.algorithm
    assert "b1 | rest ~ Gamma(shape = 0.5, rate = 1 + theta)" in ours.algorithm
    for key in ("theta", "lambda", "change_year"):
        assert_moments(ours, key, exact.table[key]["mean"], exact.table[key]["sd"])
