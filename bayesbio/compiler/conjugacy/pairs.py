"""The textbook conjugate updates, for code that has totals in place of a model.

    Beta(a, b)    and y events in n trials               give  Beta(a + y, b + n - y)
    Gamma(a, b)   and y events in an exposure of n       give  Gamma(a + y, b + n)
    Normal(m, s)  and an estimate y with a precision w   give  a normal whose precision is 1 / s^2 + w

The updates take numbers, arrays or a model's terms.
"""

from typing import Any

import numpy as np

from ...model.evaluation.primitives import special
from ...numerics.arrays import Array

type Numbers = Array | float


class BetaBinomial:
    """A risk. Its natural parameter is the logit."""

    @staticmethod
    def updated(alpha: Any, beta: Any, events: Any, trials: Any, weight: Any = 1) -> tuple[Any, Any]:
        return alpha + weight * events, beta + weight * (trials - events)

    @staticmethod
    def log_integral(alpha: Numbers, beta: Numbers) -> Array:
        """Of the density without its normalising constant."""
        return np.asarray(special("betaln")(alpha, beta))

    @staticmethod
    def mean(natural: Array) -> Array:
        return np.asarray(special("expit")(natural))

    @classmethod
    def log_density(cls, natural: Array, alpha: Numbers, beta: Numbers) -> Array:
        kernel = -alpha * np.logaddexp(0, -natural) - beta * np.logaddexp(0, natural)
        return np.asarray(kernel - cls.log_integral(alpha, beta))

    @classmethod
    def cdf(cls, natural: Array, alpha: Numbers, beta: Numbers) -> Array:
        return np.asarray(special("betainc")(alpha, beta, cls.mean(natural)))

    @classmethod
    def survival(cls, natural: Array, alpha: Numbers, beta: Numbers) -> Array:
        """The complement of `cdf`, computed directly so that it is accurate in the far tail."""
        return cls.cdf(-natural, beta, alpha)


class GammaPoisson:
    """A rate, with the same methods. Its natural parameter is the log."""

    @staticmethod
    def updated(shape: Any, rate: Any, events: Any, exposure: Any, weight: Any = 1) -> tuple[Any, Any]:
        return shape + weight * events, rate + weight * exposure

    @staticmethod
    def log_integral(shape: Numbers, rate: Numbers) -> Array:
        return np.asarray(special("gammaln")(shape) - shape * np.log(rate))

    @staticmethod
    def mean(natural: Array) -> Array:
        return np.asarray(np.exp(natural))

    @classmethod
    def log_density(cls, natural: Array, shape: Numbers, rate: Numbers) -> Array:
        return np.asarray(shape * natural - rate * cls.mean(natural) - cls.log_integral(shape, rate))

    @classmethod
    def cdf(cls, natural: Array, shape: Numbers, rate: Numbers) -> Array:
        return np.asarray(special("gammainc")(shape, rate * cls.mean(natural)))

    @classmethod
    def survival(cls, natural: Array, shape: Numbers, rate: Numbers) -> Array:
        return np.asarray(special("gammaincc")(shape, rate * cls.mean(natural)))


type Pair = type[BetaBinomial] | type[GammaPoisson]

PAIRS: dict[str, Pair] = {"Beta": BetaBinomial, "Gamma": GammaPoisson}  # by the prior's family


def updated_normal(mean: Any, sd: Any, estimate: Any, precision: Any) -> tuple[Any, Any]:
    """The posterior mean and SD."""
    total = sd**-2 + precision
    return mean + (estimate - mean) * precision / total, total**-0.5
