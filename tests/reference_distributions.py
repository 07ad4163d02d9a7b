# ruff: noqa: E501  (the tables read best with one case on each line)
"""Every spelling of every distribution, beside SciPy's. `s` scales each argument that can be a parameter."""

import numpy as np
from scipy import special, stats

from bayesbio import dist

S = np.array([[2.0, 0.6], [0.6, 1.5]])
P = np.array([0.2, 0.5, 0.3])


def _lkj(eta):
    class Pair:
        """The correlation of a 2 by 2 matrix is a stretched beta."""

        def logpdf(self, x):
            return stats.beta(eta, eta, -1, 2).logpdf(x[0][1])

        def mean(self):
            return np.eye(2)

    return Pair()


# name: (our distribution, SciPy's, an ordinary value)
CONTINUOUS = {
    "normal": (lambda s: dist.Normal(mean=1.5 * s, sd=2.5 * s), lambda s: stats.norm(1.5 * s, 2.5 * s), 0.7),
    "normal_variance": (lambda s: dist.Normal(mean=s, variance=3 * s), lambda s: stats.norm(s, (3 * s) ** 0.5), 0.7),
    "normal_precision": (lambda s: dist.Normal(mean=s, precision=3 * s), lambda s: stats.norm(s, (3 * s) ** -0.5), 0.7),
    "half_normal": (lambda s: dist.HalfNormal(sd=2.5 * s), lambda s: stats.halfnorm(0, 2.5 * s), 0.7),
    "log_normal": (lambda s: dist.LogNormal(meanlog=0.4 * s, sdlog=0.6 * s), lambda s: stats.lognorm(0.6 * s, 0, np.exp(0.4 * s)), 1.7),
    "log_normal_precision": (lambda s: dist.LogNormal(meanlog=s, precision=4 * s), lambda s: stats.lognorm((4 * s) ** -0.5, 0, np.exp(s)), 1.7),
    "student_t": (lambda s: dist.StudentT(df=6 * s, location=s, scale=2 * s), lambda s: stats.t(6 * s, s, 2 * s), 0.7),
    "student_t_precision": (lambda s: dist.StudentT(df=6, location=s, precision=2 * s), lambda s: stats.t(6, s, (2 * s) ** -0.5), 0.7),
    "cauchy": (lambda s: dist.Cauchy(location=s, scale=2 * s), lambda s: stats.cauchy(s, 2 * s), 0.7),
    "half_cauchy": (lambda s: dist.HalfCauchy(scale=2 * s), lambda s: stats.halfcauchy(0, 2 * s), 0.7),
    "laplace": (lambda s: dist.Laplace(location=s, scale=2 * s), lambda s: stats.laplace(s, 2 * s), 0.7),
    "laplace_rate": (lambda s: dist.Laplace(location=s, rate=2 * s), lambda s: stats.laplace(s, 0.5 / s), 0.7),
    "logistic": (lambda s: dist.Logistic(location=s, scale=2 * s), lambda s: stats.logistic(s, 2 * s), 0.7),
    "logistic_rate": (lambda s: dist.Logistic(location=s, rate=2 * s), lambda s: stats.logistic(s, 0.5 / s), 0.7),
    "log_logistic": (lambda s: dist.LogLogistic(shape=5 * s, scale=2 * s), lambda s: stats.fisk(5 * s, 0, 2 * s), 1.7),
    "gamma": (lambda s: dist.Gamma(shape=2.5 * s, rate=3 * s), lambda s: stats.gamma(2.5 * s, 0, 1 / (3 * s)), 0.7),
    "gamma_scale": (lambda s: dist.Gamma(shape=2.5, scale=3 * s), lambda s: stats.gamma(2.5, 0, 3 * s), 4.7),
    "chi_squared": (lambda s: dist.ChiSquared(df=3 * s), lambda s: stats.chi2(3 * s), 1.7),
    "generalised_gamma": (lambda s: dist.GeneralisedGamma(shape=2 * s, rate=3 * s, power=1.5 * s), lambda s: stats.gengamma(2 * s, 1.5 * s, 0, 1 / (3 * s)), 0.4),
    "exponential": (lambda s: dist.Exponential(rate=2 * s), lambda s: stats.expon(0, 0.5 / s), 0.7),
    "exponential_scale": (lambda s: dist.Exponential(scale=2 * s), lambda s: stats.expon(0, 2 * s), 0.7),
    "inverse_gamma": (lambda s: dist.InverseGamma(shape=6 * s, scale=3 * s), lambda s: stats.invgamma(6 * s, 0, 3 * s), 0.7),
    "inverse_chi_squared": (lambda s: dist.InverseChiSquared(df=12 * s), lambda s: stats.invgamma(6 * s, 0, 0.5), 0.1),
    "scaled_inverse_chi_squared": (lambda s: dist.ScaledInverseChiSquared(df=12, variance=2 * s), lambda s: stats.invgamma(6, 0, 12 * s), 1.7),
    "weibull": (lambda s: dist.Weibull(shape=2 * s, scale=3 * s), lambda s: stats.weibull_min(2 * s, 0, 3 * s), 1.7),
    "weibull_multiplier": (lambda s: dist.Weibull(shape=2 * s, multiplier=3 * s), lambda s: stats.weibull_min(2 * s, 0, (3 * s) ** (-0.5 / s)), 0.7),
    "pareto": (lambda s: dist.Pareto(shape=6 * s, minimum=2 * s), lambda s: stats.pareto(6 * s, 0, 2 * s), 2.9),
    "f": (lambda s: dist.F(df1=5 * s, df2=12 * s, scale=2 * s), lambda s: stats.f(5 * s, 12 * s, 0, 2 * s), 1.7),
    "f_standard": (lambda s: dist.F(df1=5 * s, df2=12 * s), lambda s: stats.f(5 * s, 12 * s), 0.7),
    "scaled_gamma": (lambda s: dist.ScaledGamma(sd_scale=2 * s, df=3 * s), lambda s: stats.f(3 * s, 1, 0, (2 * s) ** -2), 0.7),
    "beta": (lambda s: dist.Beta(alpha=2 * s, beta=3.5 * s), lambda s: stats.beta(2 * s, 3.5 * s), 0.4),
    "uniform": (lambda s: dist.Uniform(lower=-2 * s, upper=3 * s), lambda s: stats.uniform(-2 * s, 5 * s), 0.7),
}  # fmt: skip
COUNTS = {
    "binomial": (lambda s: dist.Binomial(n=12, p=0.3 * s), lambda s: stats.binom(12, 0.3 * s), 4),
    "binomial_logit": (lambda s: dist.Binomial(n=12, logit=-0.4 * s), lambda s: stats.binom(12, special.expit(-0.4 * s)), 4),
    "binomial_probit": (lambda s: dist.Binomial(n=12, probit=-0.4 * s), lambda s: stats.binom(12, special.ndtr(-0.4 * s)), 4),
    "binomial_cloglog": (lambda s: dist.Binomial(n=12, cloglog=-0.4 * s), lambda s: stats.binom(12, stats.gumbel_l.cdf(-0.4 * s)), 4),
    "poisson": (lambda s: dist.Poisson(mean=3.5 * s), lambda s: stats.poisson(3.5 * s), 4),
    "poisson_log": (lambda s: dist.Poisson(log_mean=1.2 * s), lambda s: stats.poisson(np.exp(1.2 * s)), 4),
    "negative_binomial": (lambda s: dist.NegativeBinomial(size=2.5 * s, mean=4 * s), lambda s: stats.nbinom(2.5 * s, 2.5 / 6.5), 4),
    "negative_binomial_p": (lambda s: dist.NegativeBinomial(size=2.5, p=0.3 * s), lambda s: stats.nbinom(2.5, 0.3 * s), 4),
    "geometric": (lambda s: dist.Geometric(p=0.3 * s), lambda s: stats.geom(0.3 * s), 4),
    "discrete_uniform": (lambda s: dist.DiscreteUniform(lower=-2, upper=9), lambda s: stats.randint(-2, 10), 4),
}  # fmt: skip
WITHOUT_CDF = {
    "bernoulli": (lambda s: dist.Bernoulli(p=0.3 * s), lambda s: stats.bernoulli(0.3 * s), 0),
    "bernoulli_logit": (lambda s: dist.Bernoulli(logit=0.4 * s), lambda s: stats.bernoulli(special.expit(0.4 * s)), 0),
    "bernoulli_probit": (lambda s: dist.Bernoulli(probit=0.4 * s), lambda s: stats.bernoulli(special.ndtr(0.4 * s)), 1),
    "bernoulli_cloglog": (lambda s: dist.Bernoulli(cloglog=0.4 * s), lambda s: stats.bernoulli(stats.gumbel_l.cdf(0.4 * s)), 1),
    "beta_binomial": (lambda s: dist.BetaBinomial(n=12, alpha=2 * s, beta=3 * s), lambda s: stats.betabinom(12, 2 * s, 3 * s), 4),
    "hypergeometric": (lambda s: dist.Hypergeometric(n1=9, n2=5, events=7, odds_ratio=2 * s), lambda s: stats.nchypergeom_fisher(14, 9, 7, 2 * s), 4),
    "categorical": (lambda s: dist.Categorical(p=[2 * s, 5, 3]), lambda s: stats.rv_discrete(values=([0, 1, 2], np.array([2 * s, 5, 3]) / (8 + 2 * s))), 1),
    "categorical_logit": (lambda s: dist.Categorical(logits=s * P, first=1), lambda s: stats.rv_discrete(values=([1, 2, 3], special.softmax(s * P))), 3),
}  # fmt: skip
MULTIVARIATE = {
    "dirichlet": (lambda s: dist.Dirichlet(alpha=s * (8 * P)), lambda s: stats.dirichlet(8 * s * P), [0.1, 0.6, 0.3]),
    "multinomial": (lambda s: dist.Multinomial(n=9, p=[2 * s, 5, 3]), lambda s: stats.multinomial(9, np.array([2 * s, 5, 3]) / (8 + 2 * s)), [0, 6, 3]),
    "multinomial_logit": (lambda s: dist.Multinomial(n=9, logits=s * P), lambda s: stats.multinomial(9, special.softmax(s * P)), [2, 4, 3]),
    "multivariate_normal": (lambda s: dist.MultivariateNormal(mean=[s, 2], covariance=s * S), lambda s: stats.multivariate_normal([s, 2], s * S), [0.3, 1.1]),
    "multivariate_normal_precision": (lambda s: dist.MultivariateNormal(mean=[s, 2], precision=s * S), lambda s: stats.multivariate_normal([s, 2], np.linalg.inv(s * S)), [0.3, 1.1]),
    "multivariate_normal_correlation": (lambda s: dist.MultivariateNormal(mean=[s, 2, 0], sd=[s, 2, 3], correlation=s / 4), lambda s: stats.multivariate_normal([s, 2, 0], np.outer([s, 2, 3], [s, 2, 3]) * (s / 4 + (1 - s / 4) * np.eye(3))), [0.3, 1.1, -1]),
    "multivariate_normal_correlations": (lambda s: dist.MultivariateNormal(mean=[s, 2], sd=[s, 2], correlation_matrix=[[1, -0.3], [-0.3, 1]]), lambda s: stats.multivariate_normal([s, 2], [[s * s, -0.6 * s], [-0.6 * s, 4]]), [0.3, 1.1]),
    "multivariate_t": (lambda s: dist.MultivariateT(df=6.5 * s, location=[s, 2], scale=s * S), lambda s: stats.multivariate_t([s, 2], s * S, 6.5 * s), [0.3, 1.1]),
    "multivariate_t_precision": (lambda s: dist.MultivariateT(df=6.5, location=[s, 2], precision=s * S), lambda s: stats.multivariate_t([s, 2], np.linalg.inv(s * S), 6.5), [0.3, 1.1]),
    "wishart": (lambda s: dist.Wishart(df=4.5 * s, scale=s * S), lambda s: stats.wishart(4.5 * s, s * S), [[3, 1], [1, 2]]),
    "wishart_inverse_scale": (lambda s: dist.Wishart(df=4.5, inverse_scale=s * S), lambda s: stats.wishart(4.5, np.linalg.inv(s * S)), [[3, 1], [1, 2]]),
    "inverse_wishart": (lambda s: dist.InverseWishart(df=9.5 * s, scale=s * S), lambda s: stats.invwishart(9.5 * s, s * S), [[3, 1], [1, 2]]),
    "lkj": (lambda s: dist.LKJ(size=2, eta=2.5 * s), lambda s: _lkj(2.5 * s), [[1, 0.3], [0.3, 1]]),
}  # fmt: skip
EVERY = CONTINUOUS | COUNTS | WITHOUT_CDF | MULTIVARIATE


def reference_density(frozen, x):
    return float(frozen.logpmf(x) if hasattr(frozen, "logpmf") else frozen.logpdf(x))
