"""Draws that floats cannot hold, draws that never vary, and the marks on numbers from a failed fit."""

import decimal
from decimal import Decimal

import numpy as np
import pytest
from helpers import assert_moments, bugs
from known_fits import problem_of
from scipy import special, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.analysis.forecast.prediction import prior_predictive
from bayesbio.inference.posterior import Posterior
from bayesbio.inference.settings import Settings
from bayesbio.model.evaluation.extended import EXTENDED, extend, from_log, rounded

RATES = "l1 ~ dgamma(0.001, 0.001); l2 ~ dgamma(0.001, 0.001); y1 ~ dpois(10 * l1); y2 ~ dpois(10 * l2); "
RISKS = "p1 ~ dbeta(0.01, 0.01); p2 ~ dbeta(0.01, 0.01); y1 ~ dbin(p1, 10); y2 ~ dbin(p2, 10); "
NO_EVENTS, ALL_EVENTS = {"y1": 0, "y2": 0}, {"y1": 10, "y2": 10}
ERROR = 4 * 0.5 / 4000**0.5  # of a probability from 4,000 independent draws


def fitted(body, data=None, **options):
    return bb.fit(bugs(body), data=data, seed=1, progress=False, **options)


def chains_of(model, data, **state):
    state = {name: values.reshape(4, 1000, -1) for name, values in state.items()}
    return bb.Fit(Posterior(problem_of(model, data=data), "gibbs", "", Settings(1, 4, 1000), state, {}, markov=True))


def test_arithmetic_is_that_of_long_decimals():
    tiny, huge = from_log(np.array([-800.0, -900.0, -40.0])), from_log(np.array([800.0]))
    ours = np.concatenate([tiny, huge, EXTENDED["subtract"](1, tiny), EXTENDED["negative"](tiny[:1]), extend([0.3, 7])])
    with decimal.localcontext(prec=900):
        small = [Decimal(x).exp() for x in (-800, -900, -40)]
        theirs = [*small, Decimal(800).exp(), *(1 - x for x in small), -small[0], Decimal("0.3"), Decimal(7)]
        operations = {"add": Decimal.__add__, "subtract": Decimal.__sub__}
        operations |= {"multiply": Decimal.__mul__, "divide": Decimal.__truediv__}
        for name, operation in operations.items():
            for shift in (0, 1):
                results = EXTENDED["subtract"](EXTENDED[name](ours[:, None], ours[None]), shift)
                wanted = [[operation(x, y) - shift for y in theirs] for x in theirs]
                assert (EXTENDED["greater"](results, 0) == [[x > 0 for x in row] for row in wanted]).all(), name
                logs = [[float(abs(x).ln(decimal.Context(20))) for x in row] for row in wanted]
                np.testing.assert_allclose(rounded(EXTENDED["log"](EXTENDED["abs"](results))), logs, 1e-9, 1e-9)
    assert (EXTENDED["sort"](ours) == ours[np.argsort(theirs)]).all()


def test_functions_agree_with_floats_where_those_are_enough():
    x, y = np.random.default_rng(0).uniform(0.05, 0.95, (2, 6, 5))
    unary = "log exp log1p expm1 sqrt logit inv_logit softplus probit phi lgamma floor sin tanh"
    for name in (*unary.split(), "sum", "prod", "cumsum", "sort", "min", "max", "softmax", "logsumexp"):
        np.testing.assert_allclose(rounded(EXTENDED[name](extend(x))), EXTENDED[name](x), 1e-12, err_msg=name)
    for name in ("power", "minimum", "maximum", "logaddexp"):
        np.testing.assert_allclose(rounded(EXTENDED[name](extend(x), y)), EXTENDED[name](x, y), 1e-12, err_msg=name)
    np.testing.assert_allclose(rounded(EXTENDED["einsum"]("ab,cb->ac", extend(x), y)), x @ y.T)


@pytest.mark.parametrize(
    ("body", "data", "events"),
    [
        (
            RATES + "rr <- l1 / l2; share <- l1 / (l1 + l2); s1 <- exp(-5 * l1); s2 <- exp(-5 * l2); up <- step(l1-l2)",
            NO_EVENTS,
            ["l1 > l2", "l1 >= l2", "rr > 1", "share < 0.5", "s1 > s2", "up == 1", "1 / sqrt(l1) > 1 / sqrt(l2)"],
        ),
        (RISKS + "rr <- p1 / p2; gap <- 100 * p1 - 100 * p2", ALL_EVENTS, ["p1 > p2", "rr > 1", "gap > 0"]),
        (RISKS + "or <- p1 * (1 - p2) / (p2 * (1 - p1))", ALL_EVENTS, ["or > 1", "or >= 1"]),
        (RISKS.replace("0.01", "0.001"), NO_EVENTS, ["p1 > p2"]),
        ("p[1:3] ~ ddirch(a[]); y[1:3] ~ dmulti(p[], 5)", {"a": [0.001] * 3, "y": [5, 0, 0]}, ["p[2] > p[3]"]),
        ("for (i in 1:2) { l[i] ~ dgamma(1.0E-5, 1); y[i] ~ dpois(l[i]) }", {"y": [0, 0]}, ["l[1] > l[2]"]),
        (
            "for (i in 1:2) { tau[i] ~ dgamma(0.001, 0.001); s[i] <- 1 / sqrt(tau[i]); x[i] ~ dnorm(0, tau[i]) }",
            None,
            ["tau[1] > tau[2]", "s[1] > s[2]", "x[1] > x[2]"],
        ),
    ],
)
def test_symmetry_gives_a_half(body, data, events, tmp_path):
    fit = fitted(body, data)
    saved = bb.load(fit.save(tmp_path / "fit.nc"))
    assert fit.converged
    for event in events:
        assert fit.prob(event) == saved.prob(event) == pytest.approx(0.5, abs=ERROR), event


def test_a_page_can_be_drawn(tmp_path):
    fit = fitted(RATES + RISKS.replace("y", "z") + "ratio <- l1 / l2", NO_EVENTS | {"z1": 10, "z2": 0})
    assert "No mean or SD exists for ratio" in fit.report(tmp_path / "page.html").read_text()


def test_logs_have_the_moments_of_the_digamma_function():
    fit = fitted(RATES + "ll <- log(l1)", NO_EVENTS)
    assert_moments(fit, "ll", special.digamma(0.001) - np.log(10.001), special.polygamma(1, 0.001) ** 0.5)
    below = np.exp(0.001 * (np.log(10.001) - 2000) - special.gammaln(1.001))
    assert fit.prob("log(l1) < -2000") == pytest.approx(below, abs=ERROR)
    assert fit.prob("l1 < 1e-100") == pytest.approx(stats.gamma(0.001, scale=1 / 10.001).cdf(1e-100), abs=1e-6)
    assert fit.table["l1"]["lower"] == 0
    assert np.isfinite(fit.log_prior()["l1"]).all()
    fit = fitted(RISKS + "odds <- logit(p1)", ALL_EVENTS)
    shapes = np.array([10.01, 0.01])
    assert_moments(fit, "odds", special.digamma(shapes) @ [1, -1], special.polygamma(1, shapes).sum() ** 0.5)
    assert fit.table["p1"]["mean"] == pytest.approx(10.01 / 10.02)
    assert fit.table["p1"]["lower"] == pytest.approx(stats.beta(*shapes).ppf(0.025), abs=1e-5)


def test_prior_draws_and_predictions_keep_their_logs():
    model = bb.Model("variance")
    variance = model.parameter("variance", dist.InverseGamma(shape=0.001, scale=1))
    model.derive("log_variance", bb.fn.log(variance))
    model.observe("y", dist.Normal(mean=0, variance=variance))
    logs = prior_predictive(problem_of(model, data={"y": [1.0, 2.0]}), 4000, 1).shown("log_variance")
    assert logs.mean() == pytest.approx(-special.digamma(0.001), abs=4 * 1000 / 4000**0.5)
    body = "for (i in 1:3) { l[i] ~ dgamma(0.001, 1); t[i] ~ dexp(l[i]) }"
    prediction = fitted(body, {"t": [np.nan, np.nan, 2]}).predict()
    assert prediction.prob("t[1] > t[2]") == pytest.approx(0.5, abs=ERROR)


def test_chains_that_pile_up_at_the_limit_of_floats_are_marked():
    rng = np.random.default_rng(0)
    near_one = rng.beta(10.01, 0.01, 40_000)
    p1, p2 = near_one[near_one < 1][:8000].reshape(2, -1)  # as a sampler that cannot step beyond the last float
    assert "nearer to an end" in chains_of(bugs(RISKS), ALL_EVENTS, p1=p1, p2=p2).verdict.problems[0]
    l1, l2 = rng.gamma(0.001, 0.1, (2, 4000))
    assert "nearer to an end" in chains_of(bugs(RATES), NO_EVENTS, l1=l1, l2=l2).verdict.problems[0]
    l1, l2 = rng.gamma(0.05, 0.1, (2, 4000))
    assert chains_of(bugs(RATES), NO_EVENTS, l1=l1, l2=l2).converged


def test_a_constant_element_is_not_a_stuck_chain():
    model = bb.Model("correlation")
    model.dimension("k", ["a", "b"])
    model.dimension("only", ["a"])
    model.parameter("R", dist.LKJ(size=2, eta=1), dims=("k", "k"))
    model.parameter("share", dist.Dirichlet(alpha=[2.0]), dims="only")
    correlation, ones = np.random.default_rng(0).uniform(-1, 1, 4000), np.ones(4000)
    rounding = 1 - 2.0**-53 * (np.arange(4000) > 3000)
    good = chains_of(model, {}, R=np.c_[ones, correlation, correlation, rounding], share=ones)
    assert good.converged
    assert good.table["R[b,b]"]["sd"] == 0
    stuck = chains_of(model, {}, R=np.c_[ones, 0.3 * ones, 0.3 * ones, ones], share=ones)
    assert "R[a,b] did not move" in stuck.verdict.problems[0]


def test_a_step_that_no_draw_hit_is_not_an_exact_zero():
    body = "b ~ dnorm(0, 1); y ~ dnorm(b, 1); never <- step(b - 4); always <- 1 - never; zero <- 0 * b"
    fit = fitted(body, {"y": 0})
    lines = {line.split()[0]: line.split()[1] for line in repr(fit).splitlines() if len(line.split()) > 1}
    assert (lines["never"], lines["always"], lines["zero"]) == ("<0.01", ">0.99", "0")
    assert fit.table["never"]["mcse_mean"] == 1 / 4000
    assert fit.table["zero"]["mcse_mean"] is None
    assert repr(fit.prob("never > 0")) == "0.0 [true in no draw: it may be as high as 0.0008]"
    assert type(fit.prob("b > 0")) is float


def test_single_numbers_from_a_failed_fit_are_marked():
    drifting = np.random.default_rng(0).normal(np.linspace(-1, 1, 4000))
    fit = chains_of(bugs("b ~ dnorm(0, 1); y ~ dnorm(b, 1)"), {"y": 0}, b=drifting)
    for question in (
        lambda: fit.prob("b > 0"),
        lambda: fit.contour("b = 0.5"),
        lambda: fit.predict().prob("y > 0"),
        lambda: fit.bayes_factor("b > 0"),
        fit.marginal_likelihood,
        fit.criteria,
    ):
        with pytest.warns(UserWarning, match="NOT CONVERGED"):
            assert "NOT CONVERGED" in str(question())


@pytest.mark.parametrize("treatments", [4, 12])
def test_no_rank_is_dropped_in_silence(treatments):
    body = "for (k in 1:K) { d[k] ~ dnorm(0, 0.01); y[k] ~ dnorm(d[k], 1) }; for (k in 1:K) { r[k] <- rank(d[], k) }"
    text = repr(fitted(body, {"K": treatments, "y": [*range(treatments - 1), 40]}, monitor=["r"]))
    tables = [f"r[{k + 1}]: the most probable values" in text for k in range(treatments)]
    assert all(tables) if treatments == 4 else not any(tables) and " mode " in text
