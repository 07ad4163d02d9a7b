import json

import numpy as np
import pytest
from helpers import plan_of
from scipy import integrate, stats
from scipy.special import betaln, gammaln, logsumexp, ndtr

import bayesbio as bb
from bayesbio import dist, fn
from bayesbio.analysis.assessment import points
from bayesbio.analysis.assessment.effects import Effect
from bayesbio.analysis.assessment.marginal_likelihood import bridge
from bayesbio.analysis.assessment.marginalised import Marginalised
from bayesbio.cli import main
from bayesbio.inference.quantities import Draws
from bayesbio.model.evaluation.transforms import constrain, unconstrain
from bayesbio.model.lowering.unconstrained import free_shape

Y = np.array([1.2, -0.4, 2.5, 0.3, 0.9, 4.8, 1.1, 0.2, 1.7, -0.8])
GROUPS = np.repeat(np.arange(6), [1, 2, 3, 4, 5, 9])
GROUPED = np.random.default_rng(0).normal(np.array([-2, 0, 1, 3, -1, 2])[GROUPS])


def fitted(model, data, **options):
    return bb.fit(model, data=data, seed=0, progress=False, **options)


def normal_mean():
    model = bb.Model()
    model.observe("y", dist.Normal(mean=model.parameter("mu", dist.Normal(mean=0, sd=2)), sd=1.5))
    return model


def posterior_of(y):
    precision = 1 / 4 + len(y) / 2.25
    return y.sum() / 2.25 / precision, precision**-0.5


@pytest.fixture(scope="module")
def simple():
    return fitted(normal_mean(), {"y": Y}, draws=5000)


@pytest.fixture(scope="module")
def grouped():
    model = bb.Model()
    group, mu = model.index("g"), model.parameter("mu", dist.Normal(mean=0, sd=5))
    sd = model.parameter("sd", dist.Uniform(lower=0, upper=8))
    b = model.parameter("b", dist.Normal(mean=mu, sd=sd), dims="g")
    model.observe("y", dist.Normal(mean=b[group], sd=1))
    return fitted(model, {"y": GROUPED, "g": GROUPS})


def test_the_criteria_of_a_normal_mean(simple):
    (mean, sd), result = posterior_of(Y), simple.criteria()
    left_out = [posterior_of(np.delete(Y, i)) for i in range(10)]
    cpo = [stats.norm.logpdf(y, m, np.hypot(s, 1.5)) for y, (m, s) in zip(Y, left_out, strict=True)]
    penalty = (sd**4 / 2 + (Y - mean) ** 2 * sd**2) / 1.5**4
    expected = {
        "p_dic": 10 * sd**2 / 2.25,
        "d_hat": -2 * stats.norm.logpdf(Y, mean, 1.5).sum(),
        "aic": -2 * stats.norm.logpdf(Y, Y.mean(), 1.5).sum() + 2,
        "bic": -2 * stats.norm.logpdf(Y, Y.mean(), 1.5).sum() + np.log(10),
        "elpd_loo": sum(cpo),
        "waic": -2 * (stats.norm.logpdf(Y, mean, np.hypot(sd, 1.5)) - penalty).sum(),
        "mspe": np.mean((Y - mean) ** 2) + sd**2 + 2.25,
        "log_marginal_likelihood": stats.multivariate_normal.logpdf(Y, cov=4 + 2.25 * np.eye(10)),
    }
    assert {name: result[name] for name in expected} == pytest.approx(expected, abs=0.1)
    table, (means, sds) = simple.influence(), np.transpose(left_out)
    assert table["shift mu"].to_numpy() == pytest.approx((means - mean) / sd, abs=0.05)
    assert table["loo_residual"].to_numpy() == pytest.approx((Y - means) / np.hypot(sds, 1.5), abs=0.02)
    divergence = np.log(sds / sd) + (sd**2 + (mean - means) ** 2) / (2 * sds**2) - 0.5
    assert table["kl"].to_numpy() == pytest.approx(divergence, abs=0.02)
    beyond = stats.norm.cdf(Y - 3, mean, sd) + stats.norm.sf(Y + 3, mean, sd)
    assert simple.residuals()["p_outlier"].to_numpy() == pytest.approx(beyond, abs=0.02)


def kolmogorov(y, mean, sd):
    cdf, steps = ndtr(np.sort((y - mean) / sd)), np.arange(11) / 10
    return max((steps[1:] - cdf).max(), (cdf - steps[:-1]).max())


def test_predictive_p_values(simple):
    mean, sd = posterior_of(Y)
    table = simple.predictive_check(["mean", "sd"])
    expected = [stats.norm.sf(Y.mean(), mean, np.hypot(sd, 1.5 / 10**0.5)), stats.chi2.sf(10 * Y.var() / 2.25, 9)]
    assert (abs(table["p"] - expected) < 4 * table["mcse"]).all()
    custom = simple.predictive_check({"own": kolmogorov})
    assert custom.to_numpy()[0, 1:] == pytest.approx(simple.predictive_check("kolmogorov-smirnov").to_numpy()[0, 1:])


def test_blocks_change_nothing_and_rows_keep_their_numbers(monkeypatch):
    model, data = bb.Model(), {"y": [1, np.nan, 2, np.nan, 0.5], "after": [np.nan, 3, np.nan, np.nan, np.nan]}
    mu = model.parameter("mu", dist.Normal(mean=0, sd=2))
    model.observe("y", dist.Normal(mean=mu, sd=1), censored=(model.data("after"), None))
    fit = fitted(model, data)
    whole = fit.residuals()
    assert list(whole.index) == ["y[1]", "y[2]", "y[3]", "y[5]"]
    assert whole["ppo"]["y[2]"] == pytest.approx(stats.norm.sf(3, fit["mu"]).mean())
    monkeypatch.setattr(points, "BLOCK", 2 * fit.posterior.draws.count)
    np.testing.assert_allclose(fit.residuals(), whole)
    with pytest.raises(bb.InputError, match="censored"):
        fit.predictive_check()


def test_loo_integrates_out_an_effect_for_each_observation():
    fit = bb.fit("lip-cancer", seed=0, progress=False)
    data, alpha, beta = fit.problem.inputs.values, fit["alpha"].reshape(-1, 1), fit["beta"].reshape(-1, 1)
    terms = stats.nbinom.logpmf(data["observed"], alpha, beta / (beta + data["expected"]))
    expected = (np.log(len(terms)) - logsumexp(-terms, axis=0)).sum()
    result = fit.criteria()
    assert (result["elpd_loo"], result["high_pareto_k"]) == (pytest.approx(expected, abs=0.15), 0)
    assert result["marginal_d_bar"] == pytest.approx(-2 * terms.sum(axis=1).mean(), abs=0.1)
    assert fit.criteria(integrate=False)["elpd_loo"] > expected + 10
    table = fit.hierarchy()
    assert table["shrinkage"].to_numpy() == pytest.approx((beta / (beta + data["expected"])).mean(axis=0))
    assert table["unpooled"].to_numpy() == pytest.approx(data["observed"] / data["expected"], abs=1e-5)
    shape, rate = (
        table.attrs["estimates"][name] + data[each] for name, each in (("alpha", "observed"), ("beta", "expected"))
    )
    np.testing.assert_allclose(table[["eb_mean", "eb_sd"]], np.c_[shape / rate, shape**0.5 / rate], rtol=1e-3)


def test_the_book_s_lip_cancer_loo(book_data):
    fit = bb.fit("lip-cancer", book_data=book_data, seed=0, progress=False)
    assert fit.criteria()["elpd_loo"] == pytest.approx(-607.6, abs=0.2)


@pytest.mark.parametrize("scale", [1e-3, 0.5, 20])
def test_the_integral_finds_a_posterior_far_from_where_it_looks_first(scale):
    model, counts = bb.Model(), np.array([0, 3, 5000])
    b = model.parameter(
        "b", dist.StudentT(df=4, location=0, scale=model.parameter("s", dist.HalfNormal(sd=1))), dims="row"
    )
    model.observe("y", dist.Poisson(log_mean=b))
    bound = plan_of(model, {"y": counts[:2] if scale < 0.1 else counts}).problem.bound
    effect = Effect.find(points.Points.observations(bound), "b")
    size = effect.prior.count
    result = effect.integrals(Draws(bound, {"s": np.array([[scale]])}, 1), (np.zeros(size), np.ones(size)))
    grid = (
        np.sinh(np.linspace(-17, 9, 2_000_001)) * 1e-4
        if scale < 0.1
        else np.r_[-np.geomspace(2e4, 30, 10**4), np.linspace(-29.9, 12, 10**5)]
    )
    joint = np.exp(stats.poisson.logpmf(counts[:size, None], np.exp(grid)) + stats.t.logpdf(grid, 4, 0, scale))
    assert result.log_integral[0] == pytest.approx(np.log(integrate.trapezoid(joint, grid)), abs=0.001)


def test_loo_sums_out_a_label_for_each_observation():
    model = bb.Model()
    share = model.parameter("share", dist.Beta(alpha=2, beta=2))
    label = model.parameter("z", dist.Bernoulli(p=share), dims="row")
    model.observe("y", dist.Normal(mean=fn.stack(0, 3)[label], sd=1))
    fit, grid = fitted(model, {"y": Y}), np.linspace(0, 1, 2001)[:, None]
    terms, prior = (1 - grid) * stats.norm.pdf(Y) + grid * stats.norm.pdf(Y, 3), grid * (1 - grid)
    joint = prior * terms.prod(axis=1, keepdims=True)
    assert fit.criteria()["elpd_loo"] == pytest.approx(
        np.log(joint.sum() / (joint / terms).sum(axis=0)).sum(), abs=0.05
    )
    assert np.isnan(fit.criteria()["dic"])


def test_groups(grouped):
    mu, sd = grouped["mu"].ravel(), grouped["sd"].ravel()
    sizes, means = np.bincount(GROUPS), np.bincount(GROUPS, GROUPED) / np.bincount(GROUPS)
    within = np.bincount(GROUPS, stats.norm.logpdf(GROUPED, means[GROUPS])) + np.log(2 * np.pi / sizes) / 2
    terms = within + stats.norm.logpdf(means, mu[:, None], np.sqrt(sd[:, None] ** 2 + 1 / sizes))
    left_out = grouped.influence(by="g")
    assert left_out["log_cpo"].to_numpy() == pytest.approx(np.log(len(mu)) - logsumexp(-terms, axis=0), abs=0.1)
    assert grouped.criteria()["marginal_d_bar"] == pytest.approx(-2 * terms.sum(axis=1).mean())
    table = grouped.hierarchy()
    assert table["unpooled"].to_numpy() == pytest.approx(means)
    assert table["shrinkage"].to_numpy() == pytest.approx((1 / (1 + sizes * sd[:, None] ** 2)).mean(axis=0))
    assert table.attrs["icc"]["mean"] == pytest.approx(np.mean(sd**2 / (1 + sd**2)))
    spreads = [
        grouped.predictive_check({"v": lambda y: y[0] ** 2}, fresh=fresh)["replicated"]["v"] for fresh in (False, True)
    ]
    assert spreads == pytest.approx([np.mean(grouped["b[0]"] ** 2) + 1, np.mean(mu**2 + sd**2) + 1], rel=0.15)


def test_bridge_sampling_against_closed_forms(simple, grouped):
    counts, shares, binomial = np.array([7, 2, 11]), bb.Model(), bb.Model()
    p = shares.parameter("p", dist.Dirichlet(alpha=[1, 2, 3]))
    shares.observe("y", dist.Multinomial(n=20, p=p), dims=3)
    logs = gammaln([8, 4, 14]) - gammaln([1, 2, 3]) - gammaln(counts + 1)
    theta = binomial.parameter("theta", dist.Beta(alpha=2, beta=5))
    binomial.observe("y", dist.Bernoulli(p=theta))
    for fit, expected in (
        (simple, simple.exact.log_marginal_likelihood),
        (grouped, grouped.exact.log_marginal_likelihood),
        (fitted(shares, {"y": counts}), logs.sum() + gammaln(21) + gammaln(6) - gammaln(26)),
        (fitted(binomial, {"y": np.arange(100) < 30}), betaln(32, 75) - betaln(2, 5)),
    ):
        result = bridge(Marginalised(fit.posterior))
        assert 0 < result.error < 0.03
        assert abs(result.log - expected) < 4 * result.error
    with pytest.raises(bb.InputError, match="improper"):
        fitted(normal_mean().with_priors(mu=dist.Flat()), {"y": Y}).marginal_likelihood()


@pytest.mark.parametrize("constraint", ["simplex", "positive_definite", "correlation"])
def test_unconstraining_undoes_constraining(constraint):
    free = np.random.default_rng(0).normal(size=(2, *free_shape(constraint, (3, 3))))
    values = constrain(free, (3, 3), None, None, constraint)[0]
    assert unconstrain(values, None, None, constraint) == pytest.approx(free)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (dist.LogNormal(meanlog=0.3, sdlog=0.6), stats.lognorm(0.6, scale=np.exp(0.3))),
        (dist.StudentT(df=5, location=1, scale=2), stats.t(5, 1, 2)),
        (dist.Laplace(location=1, scale=2), stats.laplace(1, 2)),
        (dist.Logistic(location=1, scale=2), stats.logistic(1, 2)),
        (dist.Gamma(shape=3, rate=2), stats.gamma(3, scale=0.5)),
        (dist.Exponential(rate=2), stats.expon(scale=0.5)),
        (dist.Weibull(shape=2, multiplier=0.25), stats.weibull_min(2, scale=2)),
        (dist.Beta(alpha=2, beta=3), stats.beta(2, 3)),
        (dist.Uniform(lower=-1, upper=3), stats.uniform(-1, 4)),
        (dist.Binomial(n=9, probit=0.4), stats.binom(9, stats.norm.cdf(0.4))),
        (dist.Bernoulli(cloglog=0), stats.bernoulli(1 - np.exp(-1))),
        (dist.NegativeBinomial(size=3, p=0.4), stats.nbinom(3, 0.4)),
        (dist.Geometric(p=0.3), stats.geom(0.3)),
        (dist.BetaBinomial(n=9, alpha=2, beta=3), stats.betabinom(9, 2, 3)),
        (
            dist.Mixture(
                weights=[1, 2], components=[dist.DiscreteUniform(lower=a, upper=b) for a, b in ((0, 1), (2, 5))]
            ),
            stats.randint(0, 6),
        ),
    ],
)
def test_moments(ours, theirs):
    model = bb.Model()
    model.observe("y", ours)
    bound = plan_of(model, {"y": [theirs.median()]}).problem.bound
    result = points.Points.observations(bound).evaluator(points.mean_and_variance)(Draws(bound, {}, 1))
    assert np.ravel(result) == pytest.approx(theirs.stats())


def test_compare_ranks_only_models_of_the_same_observations(capsys):
    assert main(["compare", "lip-cancer/full-pooling", "lip-cancer", "--backend", "exact", "--json"]) == 0
    pooled, partial = (fit["criteria"] for fit in json.loads(capsys.readouterr().out)["fits"])
    assert pooled["p_dic"] == pytest.approx(1, abs=0.1)
    assert partial["elpd_loo"] > pooled["elpd_loo"]
    apart = bb.compare("stroke", "ibbens", backends="exact", progress=False)
    assert "cannot be ranked" in repr(apart)
    with pytest.raises(bb.InputError, match="same observations"):
        apart.ranking()


@pytest.mark.parametrize("kind", ["residuals", "influence", "predictive-check", "caterpillar", "shrinkage"])
def test_figures(kind, grouped):
    assert all(axes.has_data() for axes in grouped.plot(kind).axes)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda fit: fit.criteria(plug_in={"theta": np.nan})["dic"], "must be a number"),
        (lambda fit: fit.criteria(plug_in={"theta": "log"})["dic"], "must be a number"),
        (lambda fit: fit.predictive_check(np.mean), "dict of functions"),
        (lambda fit: fit.predictive_check([np.mean]), "dict of functions"),
        (lambda fit: fit.predictive_check({"centre": "mean"}), "dict of functions"),
    ],
)
def test_arguments_of_the_wrong_kind_are_refused(ask, message):
    with pytest.raises(bb.InputError, match=message):
        ask(bb.fit("stroke", seed=0))
