"""The mean, variance and tails of a scalar distribution in canonical form, as expressions."""

import math
from collections.abc import Callable
from dataclasses import replace

from ..ir.expressions import INFINITY, ONE, ZERO, Const, Expr, call, element
from ..ir.statements import Distribution
from .densities import family_of, support
from .functions import exp, expm1, lgamma, total, where

type Moments = tuple[Expr, Expr]

UNDEFINED = Const(math.nan)


def _binomial(n: Expr, p: Expr) -> Moments:
    return n * p, n * p * (1 - p)


def _linked(link: str, inverse: str) -> dict[str, Callable[..., Moments]]:
    return {
        f"binomial_{link}": lambda n, eta: _binomial(n, call(inverse, eta)),
        f"bernoulli_{link}": lambda eta: _binomial(ONE, call(inverse, eta)),
    }


def _from_raw_moments(first: Expr, second: Expr) -> Moments:
    return first, second - first**2


def _weibull(shape: Expr, scale: Expr) -> Moments:
    return _from_raw_moments(scale * exp(lgamma(1 + 1 / shape)), scale**2 * exp(lgamma(1 + 2 / shape)))


def _beta(alpha: Expr, beta: Expr) -> Moments:
    mean = alpha / (alpha + beta)
    return mean, mean * (1 - mean) / (alpha + beta + 1)


def _beta_binomial(n: Expr, alpha: Expr, beta: Expr) -> Moments:
    mean, variance = _beta(alpha, beta)
    return n * mean, n * variance * (alpha + beta + n)


def _log_normal(meanlog: Expr, sdlog: Expr) -> Moments:
    mean = exp(meanlog + sdlog**2 / 2)
    return mean, mean**2 * expm1(sdlog**2)


_MOMENTS: dict[str, Callable[..., Moments]] = {
    "normal": lambda mean, sd: (mean, sd**2),
    "log_normal": _log_normal,
    "student_t": lambda df, location, scale: (location, where(df > 2, scale**2 * df / (df - 2), INFINITY)),
    "laplace": lambda location, scale: (location, 2 * scale**2),
    "logistic": lambda location, scale: (location, (math.pi * scale) ** 2 / 3),
    "gamma": lambda shape, rate: (shape / rate, shape / rate**2),
    "exponential": lambda rate: (1 / rate, rate**-2),
    "weibull": _weibull,
    "weibull_multiplier": lambda shape, multiplier: _weibull(shape, multiplier ** (-1 / shape)),
    "beta": _beta,
    "uniform": lambda lower, upper: ((lower + upper) / 2, (upper - lower) ** 2 / 12),
    "binomial": _binomial,
    "bernoulli": lambda p: _binomial(ONE, p),
    **_linked("logit", "inv_logit"),
    **_linked("probit", "phi"),
    **_linked("cloglog", "inv_cloglog"),
    "poisson": lambda mean: (mean, mean),
    "poisson_log": lambda log_mean: (exp(log_mean), exp(log_mean)),
    "negative_binomial": lambda size, mean: (mean, mean + mean**2 / size),
    "geometric": lambda p: (1 / p, (1 - p) / p**2),
    "beta_binomial": _beta_binomial,
    "discrete_uniform": lambda lower, upper: ((lower + upper) / 2, ((upper - lower + 1) ** 2 - 1) / 12),
}


def moments(distribution: Distribution) -> Moments:
    """NaN for a truncated distribution, and for a family that is not listed. A t's location stands for its mean."""
    if distribution.truncated:
        return UNDEFINED, UNDEFINED
    if distribution.components:
        weights = distribution.arguments["weights"]
        parts = [(element(weights, Const(k)), *moments(part)) for k, part in enumerate(distribution.components)]
        sums: Moments = (ZERO, ZERO)
        for weight, mean, variance in parts:
            sums = sums[0] + weight * mean, sums[1] + weight * (variance + mean**2)
        return _from_raw_moments(sums[0] / total(weights), sums[1] / total(weights))
    formula = _MOMENTS.get(family_of(distribution).key)
    return formula(*distribution.arguments.values()) if formula else (UNDEFINED, UNDEFINED)


# The tail index: the lowest order at which the moments do not exist, for the families that have one.
_TAIL_ORDERS: dict[str, Callable[..., Expr]] = {
    "cauchy": lambda *_: ONE,
    "half_cauchy": lambda *_: ONE,
    **dict.fromkeys(("student_t", "multivariate_t"), lambda df, *_: df),
    **dict.fromkeys(("inverse_gamma", "pareto", "log_logistic"), lambda shape, *_: shape),
    "f": lambda _, df2, scale: 0.5 * df2,
}


def tail_orders(distribution: Distribution) -> list[Expr]:
    """Orders at and beyond which moments do not exist, such as a t's degrees of freedom. Most families have none."""
    if all(end is not None for end in support(distribution)):
        return []
    if distribution.components:
        weights = distribution.arguments["weights"]
        parts = enumerate(
            replace(part, lower=distribution.lower or part.lower, upper=distribution.upper or part.upper)
            for part in distribution.components
        )
        return [
            where(element(weights, Const(k)) > 0, order, INFINITY) for k, part in parts for order in tail_orders(part)
        ]
    formula = _TAIL_ORDERS.get(family_of(distribution).key)
    return [formula(*distribution.arguments.values())] if formula else []


def standardised(distribution: Distribution) -> tuple[Distribution, Callable[[Expr], Expr]] | None:
    """A distribution without location or scale, and the function that turns its draws into those of this one."""
    family = family_of(distribution)
    given = distribution.arguments
    if distribution.truncated or family.discrete or family.rank:
        return None
    if family.key == "log_normal":
        normal = Distribution("Normal", {"mean": ZERO, "sd": ONE})
        return normal, lambda noise: exp(given["meanlog"] + given["sdlog"] * noise)
    if family.key == "weibull_multiplier":
        return Distribution(
            "Exponential", {"rate": ONE}
        ), lambda noise: (noise / given["multiplier"]) ** (1 / given["shape"])
    if not (scales := given.keys() & {"sd", "scale", "minimum", "rate"}):
        return None
    locations = given.keys() & {"mean", "location"}
    scale = scales.pop()
    standard = replace(distribution, arguments={**given, **dict.fromkeys(locations, ZERO), scale: ONE})
    location = given[locations.pop()] if locations else ZERO
    return standard, lambda noise: location + (noise / given[scale] if scale == "rate" else noise * given[scale])
