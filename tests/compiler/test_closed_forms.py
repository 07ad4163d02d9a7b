"""Conjugate structure, however it is written, against textbook updates and SciPy."""

import numpy as np
import pytest
from helpers import plan_of
from scipy import integrate, special, stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.compiler.conjugacy import closed_form, refuse_improper
from bayesbio.errors import InputError

TAILS = np.array([0.001, 0.3, 0.975])
RNG = np.random.default_rng(1)
X = np.column_stack([np.ones(12), RNG.normal(26, 4, 12), RNG.normal(size=12)])
Y = X @ [0.8, 0.04, -0.3] + RNG.normal(0, 0.3, 12)


def solve(model, **data):
    return closed_form(plan_of(model, data).rewritten)


def assert_law(form, name, reference, place=0):
    (law,) = form.laws(name, np.array([place]))[place]
    points = reference.ppf(TAILS)
    np.testing.assert_allclose(law.quantile(TAILS), points, rtol=1e-8)
    np.testing.assert_allclose(law.cdf(points), TAILS, rtol=1e-8)
    np.testing.assert_allclose(law.log_density(points), reference.logpdf(points), rtol=1e-8)
    moments = np.array([reference.mean(), reference.std()])
    np.testing.assert_allclose(law.moments(), np.where(np.isfinite(moments), moments, np.nan), rtol=1e-8)


def each(statement):
    return f"for (i in 1:3) {{ {statement} }}"


GAMMA, TIMES = "t ~ dgamma(2, 3); ", [0.5, 1.0, 2.5]


@pytest.mark.parametrize(
    ("model", "data", "reference"),
    [
        ("t ~ dbeta(9, 93); y ~ dbin(t, 50)", {"y": 10}, stats.beta(19, 133)),
        ("t ~ dunif(0, 1); q <- 1 - t; y ~ dbin(q, 50)", {"y": 10}, stats.beta(41, 11)),
        ("t ~ dbeta(2, 3);" + each("y[i] ~ dbern(t)"), {"y": [1, np.nan, 1]}, stats.beta(4, 3)),
        (GAMMA + each("y[i] ~ dpois(t)"), {"y": [0, 4, 1]}, stats.gamma(7, scale=1 / 6)),
        (
            GAMMA + each("m[i] <- t * e[i] / 2; y[i] ~ dpois(m[i])"),
            {"y": [0, 4, 1], "e": [0, 6, 2]},
            stats.gamma(7, scale=1 / 7),
        ),
        (
            GAMMA + each("log(m[i]) <- log(e[i]) + log(t); y[i] ~ dpois(m[i])"),
            {"y": [0, 4, 1], "e": TIMES},
            stats.gamma(7, scale=1 / 7),
        ),
        (GAMMA + each("y[i] ~ dexp(t)"), {"y": TIMES}, stats.gamma(5, scale=1 / 7)),
        (GAMMA + each("y[i] ~ dgamma(4, t)"), {"y": TIMES}, stats.gamma(14, scale=1 / 7)),
        (GAMMA + each("y[i] ~ dweib(2, t)"), {"y": TIMES}, stats.gamma(5, scale=1 / 10.5)),
        (  # a power, a branch and a piece of a definition that each differ between the rows
            GAMMA
            + each("y[i] ~ dexp(ifelse(z[i] == 1, m[i], pow(pow(t, w[i]), 1 / w[i])))")
            + "m[1] <- 2 * t; for (i in 2:3) { m[i] <- t / 2 }",
            {"y": TIMES, "z": [1, 1, 0], "w": [1, 2, 4]},
            stats.gamma(5, scale=1 / 7),
        ),
        (GAMMA + each("y[i] ~ dnorm(1, t)"), {"y": TIMES}, stats.gamma(3.5, scale=1 / 4.25)),
        ("t ~ dgamma(2, 1); y ~ dexp(t) T(3,)", {"y": 4}, stats.gamma(3, scale=1 / 2)),
        ("t ~ dgamma(2, 1); y ~ dexp(t); z ~ dexp(t) C(3,)", {"y": 1, "z": np.nan}, stats.gamma(3, scale=1 / 5)),
        ("t ~ dnorm(0, 0.25); y ~ dnorm(t, 4)", {"y": 1}, stats.norm(4 / 4.25, 4.25**-0.5)),
        ("t ~ dflat(); y ~ dlnorm(t, 4)", {"y": 3}, stats.norm(np.log(3), 0.5)),
        ("m ~ dnorm(0, 1); t ~ dnorm(m, 1); y ~ dnorm(t, 1)", {"y": 3}, stats.norm(2, (2 / 3) ** 0.5)),
    ],
)
def test_one_parameter(model, data, reference):
    form = solve(model, **data)
    assert_law(form, "t", reference)
    assert stats.kstest(form.draw(np.random.default_rng(0), 4000)["t"], reference.cdf).pvalue > 1e-4


@pytest.mark.parametrize("seed", range(5))
def test_independent_blocks_and_their_marginal_likelihood(seed):
    rng = np.random.default_rng(seed)
    a, b, group = rng.uniform(0.3, 5, 3), rng.uniform(0.3, 5), rng.permutation(np.arange(9) % 3)
    y, count = rng.binomial(1, 0.4, 9), rng.poisson(3)
    form = solve(
        each("p[i] ~ dbeta(a[i], b)") + "for (j in 1:9) { y[j] ~ dbern(p[g[j]]) } r ~ dgamma(b, 2); count ~ dpois(r)",
        a=a,
        b=b,
        g=group + 1,
        y=y,
        count=count,
    )
    yes = np.bincount(group, y)
    for place in range(3):
        assert_law(form, "p", stats.beta(a[place] + yes[place], b + 3 - yes[place]), place)
    assert_law(form, "r", stats.gamma(b + count, scale=1 / 3))
    expected = (special.betaln(a + yes, b + 3 - yes) - special.betaln(a, b)).sum() + stats.nbinom.logpmf(
        count, b, 2 / 3
    )
    assert form.log_evidence == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    "coefficients",
    [
        "for (k in 1:3) { b[k] ~ dnorm(0.1, tau / 4) }",
        "b[1] ~ dnorm(0.1, tau / 4); for (k in 2:3) { b[k] ~ dnorm(0.1, 0.25 * tau) }",
        "for (k in 1:3) { m[k] <- 0.1; for (l in 1:3) { P[k, l] <- tau * Q[k, l] } } b[1:3] ~ dmnorm(m[], P[,])",
    ],
)
def test_normal_inverse_gamma_regression(coefficients):
    precision = X.T @ X / 12 if "Q" in coefficients else np.eye(3) / 4
    form = solve(
        coefficients + "; tau ~ dgamma(3, 2); v <- 1 / tau; new <- b[1] + 30 * b[2] - 1;"
        "for (i in 1:12) { mu[i] <- inprod(X[i,], b[]); y[i] ~ dnorm(mu[i], tau) }",
        **{"X": X, "y": Y} | ({"Q": precision} if "Q" in coefficients else {}),
    )
    prior = np.full(3, 0.1)
    covariance = np.linalg.inv(precision + X.T @ X)
    centre = covariance @ (precision @ prior + X.T @ Y)
    rate = 2 + (Y @ Y + prior @ precision @ prior - centre @ np.linalg.solve(covariance, centre)) / 2
    for k in range(3):
        assert_law(form, "b", stats.t(18, centre[k], np.sqrt(covariance[k, k] * rate / 9)), k)
    at = np.array([1, 30, 0])
    assert_law(form, "new", stats.t(18, at @ centre - 1, np.sqrt(at @ covariance @ at * rate / 9)))
    assert_law(form, "tau", stats.gamma(9, scale=1 / rate))
    assert_law(form, "v", stats.invgamma(9, scale=rate))
    predictive = stats.multivariate_t(X @ prior, 2 / 3 * (np.eye(12) + X @ np.linalg.solve(precision, X.T)), 6)
    assert form.log_evidence == pytest.approx(predictive.logpdf(Y), abs=1e-8)
    if "b" in (draws := form.draw(np.random.default_rng(0), 4000)):
        gaps = draws["b"] - centre
        distances = (gaps @ np.linalg.inv(covariance) * gaps).sum(axis=1) * draws["tau"]
        assert stats.kstest(distances, stats.chi2(3).cdf).pvalue > 1e-4


def test_multivariate_normal_observations_with_a_known_covariance():
    covariance, y = np.array([[2, 0.9], [0.9, 1]]), np.array([[1.0, 2], [0, 3], [2, 2]])
    model = bb.Model()
    mu = model.parameter("mu", dist.Normal(mean=0, sd=2), dims=2)
    model.observe("y", dist.MultivariateNormal(mean=mu, covariance=covariance), dims=(3, 2))
    form, posterior = solve(model, y=y), np.linalg.inv(np.eye(2) / 4 + 3 * np.linalg.inv(covariance))
    assert_law(
        form, "mu", stats.norm((posterior @ np.linalg.solve(covariance, y.sum(0)))[1], posterior[1, 1] ** 0.5), 1
    )
    joint = np.kron(np.eye(3), covariance) + np.kron(np.ones((3, 3)), 4 * np.eye(2))
    assert form.log_evidence == pytest.approx(stats.multivariate_normal(cov=joint).logpdf(y.ravel()))


def normal_sample(keyword, exponent=-1):
    model = bb.Model()
    spread = model.parameter("spread", dist.PowerLaw(exponent=exponent))
    model.observe("y", dist.Normal(mean=model.parameter("mu", dist.Flat()), **{keyword: spread}))
    return model


@pytest.mark.parametrize("size", [2, 3, 12])
@pytest.mark.parametrize("keyword", ["sd", "variance", "precision"])
def test_the_reference_prior_gives_students_t_in_every_spelling(keyword, size):
    form, y = solve(normal_sample(keyword), y=Y[:size]), Y[:size]
    assert_law(form, "mu", stats.t(size - 1, y.mean(), stats.sem(y)))
    if keyword == "variance":
        assert_law(form, "spread", stats.invgamma((size - 1) / 2, scale=size * y.var() / 2))
    if keyword == "sd" and size > 3:
        assert_law(form, "spread", stats.gengamma((size - 1) / 2, -2, scale=np.sqrt(size * y.var() / 2)))


def test_dirichlet_with_counts_and_with_categories():
    alpha, y = np.array([1, 0.5, 2]), np.array([4, 0, 7])
    form = solve("p[1:3] ~ ddirch(a[]); y[1:3] ~ dmulti(p[], 11)", a=alpha, y=y)
    assert_law(form, "p", stats.beta(0.5, 14), 1)
    assert form.log_evidence == pytest.approx(stats.dirichlet_multinomial.logpmf(y, alpha, 11))
    draws = form.draw(np.random.default_rng(0), 4000)["p"]
    assert stats.kstest(draws[:, 0] / (1 - draws[:, 1]), stats.beta(5, 9).cdf).pvalue > 1e-4
    assert_law(
        solve("p[1:3] ~ ddirch(a[]);" + each("y[i] ~ dcat(p[])"), a=alpha, y=[3, 1, 3]), "p", stats.beta(4, 2.5), 2
    )


def test_the_weights_of_a_mixture_prior_update():
    """Lesaffre & Lawson (2012), Example V.3, with the second parameters as rates."""
    weights, pairs, y = [0.15, 0.30, 0.55], [(2.5, 1.75), (3.8, 0.67), (6, 0.3)], [0, 0, 1, 1, 2, 2, 3, 4, 5, 8]
    model = bb.Model()
    prior = dist.Mixture(weights=weights, components=[dist.Gamma(shape=a, rate=b) for a, b in pairs])
    model.observe("y", dist.Poisson(mean=model.parameter("theta", prior)))
    form = solve(model, y=y)
    np.testing.assert_allclose(form.weights, [0.36588, 0.62945, 0.00467], atol=5e-6)

    def joint(x):
        return np.dot(weights, [stats.gamma.pdf(x, a, scale=1 / b) for a, b in pairs]) * stats.poisson.pmf(y, x).prod()

    assert form.log_evidence == pytest.approx(np.log(integrate.quad(joint, 0, 10, epsabs=0)[0]))
    assert form.draw(np.random.default_rng(0), 40_000)["theta"].mean() == pytest.approx(2.6599, abs=5 * 0.523 / 200)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        ("t ~ dbeta(2, 2); y ~ dbin(t / 2, 9)", 3),
        ("t ~ dgamma(2, 2); y ~ dbin(t, 3)", 3),  # all successes: only the guard on p shows that t is below one
        ("t ~ dbeta(2, 2); y ~ dpois(t)", 3),
        ("t ~ dbeta(2, 2); y ~ dnorm(0, t)", 10),
        ("t ~ dgamma(2, 2); y ~ dpois(t + 1)", 3),
        ("t ~ dgamma(2, 2); y ~ dpois(t * t)", 3),
        ("t ~ dgamma(2, 2) T(1,); y ~ dpois(t)", 3),
        ("t ~ dgamma(2, 2); y ~ dexp(t) T(, 4)", 3),
        ("t ~ dgamma(2, 2); y ~ dunif(0, t)", 3),
        ("t ~ dgamma(2, 2); y ~ dnorm(t, 1)", 3),
        ("t ~ dgamma(2, 2); y ~ dgamma(t, 1)", 3),
        ("t ~ dgamma(2, 2); u ~ dgamma(2, t); y ~ dpois(u)", 3),
        ("t ~ dnorm(0, 1) T(0,); y ~ dnorm(t, 1)", 3),
        ("t ~ dnorm(0, 1); y ~ dnorm(t, 1) T(0,)", 3),
        ("t ~ dnorm(0, 1); y ~ dnorm(t * t, 1)", 3),
        ("t ~ dnorm(0, 1); y ~ dnorm(sqrt(t * t), 1)", 3),  # the absolute value, and not t
        ("t ~ dgamma(2, 2); y ~ dpois(-2 * t)", 0),
        ("t ~ dnorm(0, 1); y ~ dnorm(0, t)", 3),
        ("t ~ dflat(); y ~ dpois(t)", 3),
        ("t ~ dnorm(0, 1); u ~ dgamma(1, 1); y ~ dnorm(t, u)", 3),
        ("t ~ dlnorm(0, 1); y ~ dpois(t)", 3),
        (each("a[i] <- 1") + "p[1:3] ~ ddirch(a[]); y ~ dbin(p[1], 9)", 3),
        (each("a[i] <- 1") + "p[1:3] ~ ddirch(a[]); y ~ dcat(p[1:2])", 2),
        (each("p[i] ~ dgamma(1, 1)") + "y ~ dcat(p[])", 2),
    ],
)
def test_near_misses_are_not_conjugate(model, y):
    assert solve(model, y=y) is None


def haldane():
    model = bb.Model()
    prior = dist.Kernel(lambda x: -bb.fn.log(x) - bb.fn.log(1 - x), lower=0, upper=1)
    model.observe("y", dist.Binomial(n=5, p=model.parameter("p", prior)))
    return model


@pytest.mark.parametrize(
    ("model", "data", "name"),
    [
        (haldane(), {"y": [0, 0]}, "p"),
        (haldane(), {"y": [5]}, "p"),
        (normal_sample("variance"), {"y": [1.0]}, "spread"),
        (normal_sample("variance"), {"y": [0.1, 0.1, 0.1]}, "spread"),
        (normal_sample("sd", exponent=0), {"y": [1.0, 2.0]}, "spread"),
        (
            "b[1] ~ dnorm(0, 1); b[2] ~ dflat(); b[3] ~ dflat();"
            + each("y[i] ~ dnorm(b[1] + (b[2] + b[3] / 3) * y0[i], 1)"),
            {"y": TIMES, "y0": TIMES},
            r"b\[[23]\]",
        ),
    ],
)
def test_an_improper_posterior_is_named(model, data, name):
    with pytest.raises(InputError, match=f"posterior of {name} is improper"):
        refuse_improper(plan_of(model, data).rewritten)


def test_enough_data_make_an_improper_prior_harmless():
    assert_law(solve(haldane(), y=[0, 1]), "p", stats.beta(1, 9))
