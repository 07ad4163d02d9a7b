"""Means and SDs that do not exist are withheld, and those that exist are kept. Each comment gives the reason."""

import numpy as np
import pytest
from helpers import bugs
from scipy import stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.inference.posterior import Posterior
from bayesbio.inference.settings import Settings
from bayesbio.inference.tails import finite_moments
from bayesbio.numerics.convergence import array_stats, pareto_k
from bayesbio.report.records import findings_record

TWO_RISKS = "a ~ dbeta(1, 1); b ~ dbeta(1, 1); ya ~ dbin(a, 20); yb ~ dbin(b, 20); "
TWO_MEANS = "a ~ dnorm(0, 0.01); b ~ dnorm(0, 0.01); ya ~ dnorm(a, 1); yb ~ dnorm(b, 1); "
RATE = "l ~ dgamma(0.5, 1); y ~ dpois(l); "
SHARES = "p[1:3] ~ ddirch(one[]); y[1:3] ~ dmulti(p[], 6); "
NORMAL_SAMPLE = (
    "for (i in 1:n) { y[i] ~ dnorm(0, tau) }; tau ~ dgamma(0.001, 0.001); sigma <- 1 / sqrt(tau); new ~ dnorm(0, tau); "
)


def fitted(body, data=None, **options):
    return bb.fit(bugs(body), data=data, seed=1, progress=False, **options)


def moments(row):
    return (row["mean"] is not None) + (row["sd"] is not None)


def sample(n):
    return {"n": n, "y": np.linspace(-1, 2, n)}


@pytest.mark.parametrize(
    ("body", "data", "expected"),
    [
        # Beta(1 + y, 21 - y) has the inverse moments below 1 + y.
        *((TWO_RISKS + "q <- a / b", {"ya": 8, "yb": y}, min(y, 2)) for y in range(4)),
        *((TWO_RISKS + "q <- a / (1 - a)", {"ya": 20 - y, "yb": 3}, min(y, 2)) for y in range(3)),
        (TWO_RISKS + "q <- exp(logit(a) - logit(b))", {"ya": 8, "yb": 0}, 0),
        (TWO_RISKS + "q <- logit(a) - logit(b)", {"ya": 8, "yb": 0}, 2),
        (TWO_RISKS + "q <- 1 / (a - b)", {"ya": 19, "yb": 1}, 0),
        (TWO_RISKS + "d <- abs(a - b); q <- 100 / d", {"ya": 8, "yb": 2}, 0),
        (TWO_RISKS + "q <- a / (a + b)", {"ya": 0, "yb": 0}, 2),
        (TWO_RISKS + "q <- 1 / (a - b + 1.5)", {"ya": 8, "yb": 2}, 2),
        (TWO_RISKS + "q <- 1 / (a - b + 1)", {"ya": 8, "yb": 2}, 2),
        (TWO_RISKS + "q <- (a * a - b * b) / (a - b)", {"ya": 8, "yb": 7}, 2),
        (TWO_RISKS + "new ~ dbin(b, 10); q <- new / b", {"ya": 8, "yb": 1}, 2),
        (TWO_MEANS + "q <- a / b", {"ya": 1, "yb": 2}, 0),
        (TWO_MEANS + "q <- -a / b", {"ya": 1, "yb": 40}, 0),
        (TWO_MEANS + "s <- b * b; q <- 1 / s", {"ya": 1, "yb": 3}, 0),
        (TWO_MEANS + "q <- pow(b, -1)", {"ya": 1, "yb": 3}, 0),
        (TWO_MEANS + "q <- tan(b)", {"ya": 1, "yb": 0}, 0),
        (TWO_MEANS + "q <- 1 / sqrt(abs(b))", {"ya": 1, "yb": 1}, 1),
        (TWO_MEANS + "q <- pow(abs(b), -0.25)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q <- 1 / (1 + b * b)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q <- (exp(b) - 1) / b", {"ya": 1, "yb": 0}, 2),
        (TWO_MEANS + "q <- (exp(-a) - exp(-b)) / (b - a)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "r <- a / b; q <- step(r - 1)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q <- log(abs(a / b))", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q <- max(-10, min(10, a / b))", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q <- exp(6 * b)", {"ya": 1, "yb": 1}, 2),
        ("b ~ dnorm(0, 1) T(1, ); y ~ dnorm(b, 1); q <- 1 / b", {"y": 1}, 2),
        # Gamma(0.5 + y) has the inverse moments below 0.5 + y.
        *((RATE + "q <- log(2) / l", {"y": y}, y) for y in range(3)),
        *((RATE + "q ~ dexp(l)", {"y": y}, y) for y in range(3)),
        (RATE + "q <- (1 - exp(-l)) / l", {"y": 0}, 2),
        (RATE + "q <- l / (1 - exp(-l))", {"y": 0}, 2),
        (SHARES + "q <- p[2] / p[1]", {"one": [1, 1, 1], "y": [0, 3, 3]}, 0),
        (SHARES + "q <- p[1] / p[2]", {"one": [1, 1, 1], "y": [0, 3, 3]}, 2),
        (SHARES + "q <- 1 / (p[2] - p[3])", {"one": [1, 1, 1], "y": [0, 3, 3]}, 0),
        # A t has the moments below its degrees of freedom.
        *((TWO_MEANS + f"q ~ dt(a, 1, {df})", {"ya": 1, "yb": 1}, df - 1) for df in (1, 2, 3)),
        (TWO_MEANS + "x ~ dt(a, 1, 1); q ~ dnorm(2 * x + b, 1)", {"ya": 1, "yb": 1}, 0),
        (TWO_MEANS + "x ~ dt(a, 1, 3); q <- x * x", {"ya": 1, "yb": 1}, 1),
        (TWO_MEANS + "x ~ dt(a, 1, 8); q <- exp(x)", {"ya": 1, "yb": 1}, 0),
        (TWO_MEANS + "x ~ dt(a, 100, 8); q <- log(1 + exp(x))", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "x ~ dt(a, 1, 1); q <- ilogit(x)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q ~ dt(a, 1, 1) T(-5, 5)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q ~ dt(a, 1, 1) T(0, )", {"ya": 1, "yb": 1}, 0),
        (TWO_MEANS + "nu ~ dunif(1, 30); q ~ dt(a, 1, nu)", {"ya": 1, "yb": 1}, 1),
        (TWO_MEANS + "nu ~ dunif(3, 30); q ~ dt(a, 1, nu)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q ~ dlnorm(a, 0.1)", {"ya": 1, "yb": 1}, 2),
        (TWO_MEANS + "q ~ dpar(1.5, 1)", {"ya": 1, "yb": 1}, 1),
        (TWO_MEANS + "l ~ dpar(1.5, 1); q ~ dpois(l)", {"ya": 1, "yb": 1}, 1),
        # The data tame a Cauchy prior, unless they are separated.
        ("q ~ dt(0, 1, 1); y ~ dnorm(q, 1)", {"y": 1}, 2),
        ("q ~ dt(0, 1, 1); logit(p) <- q; y ~ dbin(p, 5)", {"y": 3}, 2),
        ("q ~ dt(0, 1, 1); logit(p) <- q; y ~ dbin(p, 5)", {"y": 5}, 0),
        # Under a flat prior on the log odds, the risk is Beta(y, n - y).
        ("b ~ dflat(); logit(p) <- b; y ~ dbin(p, 5); q <- exp(b)", {"y": 4}, 0),
        ("b ~ dflat(); logit(p) <- b; y ~ dbin(p, 5); q <- exp(b)", {"y": 2}, 2),
        ("b ~ dnorm(0, 0.1); logit(p) <- b; y ~ dbin(p, 5); q <- exp(b)", {"y": 5}, 2),
        # The precision is Gamma(n / 2 + 0.001), and a new value is t with twice as many degrees of freedom.
        (NORMAL_SAMPLE + "q <- sigma * sigma", sample(3), 1),
        (NORMAL_SAMPLE + "q <- sigma * sigma", sample(4), 2),
        (NORMAL_SAMPLE + "q <- new", sample(1), 1),
        (NORMAL_SAMPLE + "q <- new", sample(3), 2),
        (NORMAL_SAMPLE + "q <- exp(new)", sample(4), 0),
    ],
)
def test_a_quantity_has_just_the_moments_that_exist(body, data, expected):
    fit = fitted(body, data)
    assert moments(fit.table["q"]) == expected, fit.table["q"]
    assert fit.table["q"]["median"] is not None
    # The draws alone, as an engine gives them, lead to the same verdict as the exact backend's tables.
    assert finite_moments(fit.posterior.draws, ["q"])["q"].tolist() == [expected]


def test_each_element_is_judged_by_itself():
    body = "for (k in 1:4) { p[k] ~ dbeta(1, 1); y[k] ~ dbin(p[k], 9); inverse[k] <- 1 / p[k]; rr[k] <- p[k] / p[1] }"
    fit = fitted(body, {"y": [0, 1, 2, 0]}, monitor=["inverse", "rr"])
    assert [moments(fit.table[f"inverse[{k}]"]) for k in (1, 2, 3, 4)] == [0, 1, 2, 0]
    assert [moments(fit.table[f"rr[{k}]"]) for k in (1, 2, 3, 4)] == [2, 0, 0, 0]
    body = "for (k in 1:60) { p[k] ~ dbeta(1, 1); y[k] ~ dbin(p[k], 90) }; for (k in 2:60) { nnt[k] <- 1/(p[k]-p[1]) }"
    fit = fitted(body, {"y": np.arange(60) + 5}, monitor=["nnt"])
    assert {moments(fit.table[key]) for key in fit.keys("nnt")} == {0}


def test_a_precision_has_no_mean_if_its_sd_may_be_zero():
    body = "for (i in 1:8) { y[i] ~ dnorm(b[i], 1); b[i] ~ dnorm(0, tau) }; sd ~ dunif(0, 5); tau <- 1 / (sd * sd)"
    fit = fitted(body, {"y": np.linspace(-1.5, 1.5, 8)})
    assert [moments(fit.table[key]) for key in ("tau", "sd", "b[1]")] == [0, 2, 2]


@pytest.mark.parametrize(("law", "expected"), [(dist.Cauchy, 0), (dist.Laplace, 2)])
def test_a_prediction_has_its_familys_moments_and_not_its_priors(law, expected):
    model = bb.Model("line")
    slope = model.parameter("slope", dist.Cauchy(location=0, scale=1))
    mean = model.derive("mean", slope * model.data("x"))
    model.observe("y", law(location=mean, scale=1))
    fit = bb.fit(model, data={"x": [1, 2, 3, 4, 5.0], "y": [1.2, 1.9, 3.3, 4.1, 4.8]}, seed=1, progress=False)
    table = fit.predict({"x": np.linspace(1, 9, 700)}).table
    assert {moments(row) for key, row in table.items() if key.startswith("y")} == {expected}
    assert {moments(row) for key, row in table.items() if key.startswith("mean")} == {2}


@pytest.mark.parametrize("events", [1, 2])
def test_a_prediction_follows_the_tail_of_the_fit(events):
    # The rate is Gamma(0.5 + events), and a waiting time has the moments of its inverse.
    fit = fitted("l ~ dgamma(0.5, 1); for (i in 1:n) { t[i] ~ dexp(l) }", {"n": events, "t": np.ones(events)})
    assert moments(fit.predict().table["t[1]"]) == min(events, 2)


def test_a_log_normal_keeps_its_mean_with_a_mark():
    fit = fitted(TWO_MEANS + "q <- exp(5 * a + b); mild <- exp(0.3 * a)", {"ya": 0, "yb": 0})
    assert fit.table["mild"].keys().isdisjoint({"pareto_k", "finite_moments"})
    row = fit.table["q"]
    assert row["mean"] is not None
    assert row.get("reliable_moments") == 0 or row["mean"] == pytest.approx(np.exp(13 / 1.01), rel=1e-3)
    fit = fitted(TWO_MEANS + "q ~ dlnorm(a, 0.1)", {"ya": 0, "yb": 0})
    assert fit.table["q"]["pareto_k"] > 0.7
    assert "a mean or SD of q that is unreliable" in repr(fit)


def test_pareto_k_is_that_of_arviz():
    for law in (stats.cauchy(), stats.lognorm(2), stats.t(3)):
        draws = law.rvs(4000, random_state=1)
        theirs = array_stats().pareto_khat(draws[None], r_eff=1.0, tail="both")
        assert pareto_k(np.sort(draws)) == pytest.approx(theirs, abs=0.02)


def test_no_display_or_file_shows_the_mean(tmp_path):
    fit = fitted(TWO_RISKS + "nnt <- 1 / (a - b)", {"ya": 8, "yb": 0})
    chains = Posterior(fit.problem, "native", "", Settings(1, 4, 1000), fit.posterior.state, {}, markov=True)
    both = bb.Comparison([bb.load(fit.save(tmp_path / "fit.nc")), bb.Fit(chains)])
    assert both.agree is True
    assert both.summary("nnt")[["mean", "sd", "mcse_mean"]].isna().all(axis=None)
    assert [each["summary"]["nnt"]["mean"] for each in findings_record(both.findings)["fits"]] == [None, None]
    assert "No mean or SD exists for nnt" in repr(both)
    assert "No mean or SD exists for nnt" in both.report(tmp_path / "page.html").read_text()
