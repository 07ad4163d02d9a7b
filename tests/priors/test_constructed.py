"""Priors from rules, from earlier data and from draws, and their text."""

import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesbio as bb
from bayesbio import dist, priors
from bayesbio.model.tables.densities import canonical, log_density
from bayesbio.priors.curve import _X, evaluate


def mixture(weights, family, **arguments):
    parts = [family(**dict(zip(arguments, row, strict=True))) for row in zip(*arguments.values(), strict=True)]
    return dist.Mixture(weights=weights, components=parts)


@pytest.mark.parametrize(
    ("likelihood", "of", "law"),
    [
        ("Binomial", None, lambda t: stats.binom(7, t)),
        ("Bernoulli", "logit", lambda t: stats.bernoulli(special.expit(t))),
        ("Poisson", None, stats.poisson),
        ("Poisson", "log_mean", lambda t: stats.poisson(np.exp(t))),
        ("NegativeBinomial", None, lambda t: stats.nbinom(3, t)),
        ("Geometric", None, stats.geom),
        ("Normal", "mean", stats.norm),
        ("Normal", "sd", lambda t: stats.norm(0, t)),
        ("Normal", "precision", lambda t: stats.norm(0, t**-0.5)),
        ("Gamma", "rate", lambda t: stats.gamma(3, scale=1 / t)),
        ("Weibull", "multiplier", lambda t: stats.weibull_min(2, scale=t**-0.5)),
        ("Cauchy", "scale", lambda t: stats.cauchy(0, t)),
    ],
)
def test_jeffreys_is_the_root_of_the_fisher_information(likelihood, of, law):
    def log_information(t):
        discrete = hasattr(law(t), "pmf")
        y = (
            np.arange(law(t).support()[0], min(law(t).support()[1], 300) + 1)
            if discrete
            else law(t).ppf(np.linspace(0, 1, 4001)[1:-1])
        )
        up, down = ((each.logpmf if discrete else each.logpdf)(y) for each in (law(t + 1e-6), law(t - 1e-6)))
        return np.log(np.average((up - down) ** 2, weights=law(t).pmf(y) if discrete else None))

    points, prior = [0.2, 0.5, 0.9], canonical(priors.jeffreys(likelihood, of=of).attach("", (), (), set()))
    expected = np.diff([log_information(t) / 2 for t in points])
    assert np.diff(evaluate(log_density(prior, _X), points)) == pytest.approx(expected, abs=1e-5)


def test_the_archetypes_leave_their_tails():
    assert priors.Curve(priors.sceptical(effect=-0.4, tail=0.1)).cdf([-0.4, 0]) == pytest.approx([0.1, 0.5])
    assert priors.Curve(priors.enthusiastic(effect=3, null=1)).cdf([1, 3]) == pytest.approx([0.05, 0.5])


@pytest.mark.parametrize("method", ["information", "moments"])
def test_the_size_of_a_conjugate_prior(method):
    assert priors.effective_sample_size(dist.Beta(alpha=0.5, beta=9), method=method) == pytest.approx(9.5)
    assert priors.effective_sample_size(dist.Gamma(shape=3, scale=0.25), method=method) == pytest.approx(4)
    assert priors.effective_sample_size(dist.Normal(mean=5, variance=4), sd=10, method=method) == pytest.approx(25)


@pytest.mark.parametrize(
    ("prior", "laws", "variance", "ends"),
    [
        (
            mixture([3, 1], dist.Beta, alpha=[9, 3], beta=[93, 4]),
            [stats.beta(9, 93), stats.beta(3, 4)],
            lambda t: t * (1 - t),
            (0, 1),
        ),
        (
            mixture([3, 1], dist.Gamma, shape=[40, 3], rate=[10, 1]),
            [stats.gamma(40, scale=0.1), stats.gamma(3)],
            lambda t: t,
            (0, 40),
        ),
        (
            mixture([3, 1], dist.Normal, mean=[0, 1], sd=[0.2, 2]),
            [stats.norm(0, 0.2), stats.norm(1, 2)],
            np.ones_like,
            (-15, 15),
        ),
    ],
)
def test_the_size_of_a_mixture_follows_its_definitions(prior, laws, variance, ends):
    t = np.linspace(*ends, 200_001)[1:-1]
    density, sd = 0.75 * laws[0].pdf(t) + 0.25 * laws[1].pdf(t), 1 if ends[0] else None
    information = -np.gradient(np.gradient(np.log(density), t), t)
    expected = integrate.trapezoid(density * information * variance(t), t)
    assert priors.effective_sample_size(prior, sd=sd) == pytest.approx(expected, rel=1e-4)
    mean = integrate.trapezoid(density * t, t)
    size = variance(mean) / integrate.trapezoid(density * (t - mean) ** 2, t) - (ends == (0, 1))
    assert priors.effective_sample_size(prior, sd=sd, method="moments") == pytest.approx(size, rel=1e-4)


def test_a_robust_prior_gains_one_observation_from_each_on_average():
    weights, a, b, n = np.array([0.8, 0.2]), np.array([9, 1]), np.array([93, 1]), 12
    after = 0
    for y in range(n + 1):
        joint = weights * stats.betabinom.pmf(y, n, a, b)
        after += joint.sum() * priors.effective_sample_size(mixture(joint, dist.Beta, alpha=a + y, beta=b + n - y))
    assert after - n == pytest.approx(
        priors.effective_sample_size(priors.robust(dist.Beta(alpha=9, beta=93))), rel=1e-5
    )


def test_robust_priors():
    normal = priors.robust(mixture([1, 3], dist.Normal, mean=[0, 4], sd=[1, 1]), weight=0.2, sd=10)
    x = np.array([-20, 0, 3])
    expected = 0.2 * stats.norm.pdf(x) + 0.6 * stats.norm.pdf(x, 4) + 0.2 * stats.norm.pdf(x, 3, 10)
    assert priors.Curve(normal).density(x) == pytest.approx(expected)
    fit = bb.fit("stroke", prior="theta ~ robust(Beta(alpha=9, beta=93))", values={"events": 25})
    evidence = np.array([0.8, 0.2]) * stats.betabinom.pmf(25, 50, [9, 1], [93, 1])
    assert fit.table["theta"]["mean"] == pytest.approx(np.average([34 / 152, 0.5], weights=evidence))


@pytest.mark.parametrize(
    ("family", "laws"),
    [
        ("Beta", [stats.beta(9, 93), stats.beta(2, 3)]),
        ("Gamma", [stats.gamma(50, scale=1e-5), stats.gamma(2, scale=4e-4)]),
        ("Normal", [stats.norm(1e6, 1), stats.norm(1e6 + 1, 5)]),
    ],
)
def test_a_fitted_mixture_recovers_its_source(family, laws):
    draws = np.concatenate([law.ppf((np.arange(n) + 0.5) / n) for law, n in zip(laws, (4800, 1200), strict=True)])
    result, x = priors.fit_mixture(draws, family), np.quantile(draws, [0.001, 0.1, 0.5, 0.9, 0.999])
    assert len(result.components) == 2
    assert priors.Curve(result).density(x) == pytest.approx(0.8 * laws[0].pdf(x) + 0.2 * laws[1].pdf(x), rel=0.01)


def test_one_component_is_the_maximum_likelihood_fit_and_none_collapses_on_an_outlier():
    draws = np.random.default_rng(0).gamma(0.4, 3, 3000)
    shape, _, scale = stats.gamma.fit(draws, floc=0)
    result = priors.fit_mixture(draws, "Gamma", components=1)
    assert [term.expr.value for term in result.arguments.values()] == pytest.approx([shape, 1 / scale], rel=1e-4)
    spoilt = np.append(stats.norm.ppf(np.linspace(0, 1, 1001)[1:-1]), 9)
    assert priors.effective_sample_size(priors.fit_mixture(spoilt, "Normal"), sd=1) == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize(
    ("text", "mean"),
    [
        ("power(Beta(alpha=1, beta=1), events=8, n=100, weight=1 / 2)", 15 / 102),
        ("jeffreys(Binomial)", 10.5 / 51),
        ("jeffreys(binomial, of=p)", 10.5 / 51),
        ("from_moments(Beta, mean=0.5, sd=sqrt(1 / 12))", 11 / 52),
        ("from_quantiles(Beta, probabilities=[0.25, 0.81], values=[0.5, 0.9])", 12 / 53),
        ("Beta(alpha=power(2, 2), beta=1)", 14 / 55),
    ],
)
def test_the_text_of_a_prior(text, mean):
    assert bb.fit("stroke", prior=f"theta ~ {text}").table["theta"]["mean"] == pytest.approx(mean, rel=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from_intervl(Beta, lower=0.1, upper=0.2)", "Did you mean 'from_interval'"),
        ("from_interval(Beta, low=0.1, upper=0.2)", "Did you mean 'lower'"),
        ("from_interval(Beta, lower=0.1)", "missing .* 'upper'"),
        ("from_interval(Beta, lower=n, upper=0.2)", "lower must be a number"),
        ("sceptical(effect=0)", "as its logarithm"),
        ("jeffreys(Normal)", "of=: mean, sd"),
        ("jeffreys(Multinomial)", "size="),
        ("robust(Normal(mean=0, sd=1))", "needs sd="),
        ("robust(Cauchy(location=0, scale=1))", "vague="),
        ("power(Beta(alpha=-1, beta=1), events=8, n=50, weight=1)", "alpha must be positive"),
        ("from_moments(Gamma, mean=1e300, sd=1)", "too extreme"),
        ("robust(3)", "takes distributions"),
        ("power(Beta(alpha=1, beta=1), events=8, n=5, weight=1)", "cannot be 8 events"),
        ("power(Beta(alpha=1, beta=1), events=8, n=50, weight=2)", "from 0 to 1"),
        ("Beta(alpha=1, alpha=2, beta=1)", "given twice"),
        ("Mixture(weights=[1, 1])", "components="),
    ],
)
def test_bad_text_is_refused(text, message):
    with pytest.raises(bb.InputError, match=message):
        bb.fit("stroke", prior=f"theta ~ {text}")


def test_what_has_no_size_or_no_fit_is_refused():
    with pytest.raises(bb.InputError, match="not finite"):
        priors.effective_sample_size(priors.robust(dist.Beta(alpha=0.5, beta=20)))
    with pytest.raises(bb.InputError, match="fit_mixture"):
        priors.effective_sample_size(dist.LogNormal(meanlog=0, sdlog=1))
    with pytest.raises(bb.InputError, match="between 0 and 1"):
        priors.fit_mixture(np.linspace(0.5, 2, 100), "Beta")
