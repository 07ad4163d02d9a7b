"""The distributions, for priors and likelihoods.

Every argument is a keyword, so that a standard deviation is never taken for a precision. An argument may be a number,
a list, or a quantity of the model.

Examples
--------
>>> model = bb.Model("heights")
>>> mean = model.parameter("mean", bb.dist.Normal(mean=170, sd=20))
>>> sd = model.parameter("sd", bb.dist.HalfNormal(sd=20))
>>> height = model.observe("height", bb.dist.Normal(mean=mean, sd=sd))
"""

from .base import Dist, named
from .continuous import Normal, HalfNormal, LogNormal, StudentT, Cauchy, HalfCauchy, Laplace, Logistic, LogLogistic, Gamma, GeneralisedGamma, ChiSquared, Exponential, InverseGamma, InverseChiSquared, ScaledInverseChiSquared, Weibull, Pareto, F, ScaledGamma, Beta, Uniform
from .discrete import Bernoulli, Binomial, Poisson, NegativeBinomial, BetaBinomial, Geometric, Hypergeometric, DiscreteUniform, Categorical
from .multivariate import Dirichlet, Multinomial, MultivariateNormal, MultivariateT, Wishart, InverseWishart, LKJ
from .special import Flat, PowerLaw, Kernel, Mixture

__all__ = ['Dist', 'named', 'Normal', 'HalfNormal', 'LogNormal', 'StudentT', 'Cauchy', 'HalfCauchy', 'Laplace', 'Logistic', 'LogLogistic', 'Gamma', 'GeneralisedGamma', 'ChiSquared', 'Exponential', 'InverseGamma', 'InverseChiSquared', 'ScaledInverseChiSquared', 'Weibull', 'Pareto', 'F', 'ScaledGamma', 'Beta', 'Uniform', 'Bernoulli', 'Binomial', 'Poisson', 'NegativeBinomial', 'BetaBinomial', 'Geometric', 'Hypergeometric', 'DiscreteUniform', 'Categorical', 'Dirichlet', 'Multinomial', 'MultivariateNormal', 'MultivariateT', 'Wishart', 'InverseWishart', 'LKJ', 'Flat', 'PowerLaw', 'Kernel', 'Mixture']


def __dir__() -> list[str]:
    return __all__
