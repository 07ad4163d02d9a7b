"""The continuous scalar distributions, and the improper priors."""

import math

import numpy as np

from ..ir.expressions import ZERO, Expr, Value, call, transform
from .families import POSITIVE, REAL, Bounds, Family, register, spell
from .functions import (
    composite,
    lgamma,
    log,
    log1mexp,
    log1p,
    log_gamma_p,
    log_gamma_q,
    log_phi,
    log_rising,
    maximum,
    softplus,
    sqrt,
    where,
)

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)
LOG_PI = math.log(math.pi)
LOG_TWO = math.log(2)


def positive(*_: Expr) -> Bounds:
    return 0, None


def log_beta(a: Expr, b: Expr) -> Expr:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


STANDARD_TAILS = ("standard_t_log_cdf", "standard_cauchy_log_cdf", "standard_laplace_log_cdf")  # not for users


@composite
def standard_t_log_cdf(z: Expr, df: Expr) -> Expr:
    tail = 0.5 * call("inc_beta", 0.5 * df, 0.5, df / (df + maximum(z * z, 1e-12)))
    # Next to zero that form has an infinite gradient, and the tangent is exact to rounding.
    tangent = 0.5 + z * call("exp", log_rising(0.5 * df, 0.5)) / sqrt(math.pi * df)
    return log(where(z * z < 1e-10, tangent, where(z < 0, tail, 1 - tail)))


@composite
def standard_cauchy_log_cdf(z: Expr) -> Expr:
    far = call("arctan", -1 / call("minimum", z, -0.5))
    return log(where(z < -1, far, math.pi / 2 + call("arctan", z))) - LOG_PI


@composite
def standard_laplace_log_cdf(z: Expr) -> Expr:
    return where(z < 0, z - LOG_TWO, log1p(-0.5 * call("exp", -call("abs", z))))


NORMAL = register(
    Family(
        "normal",
        "Normal",
        {"mean": REAL, "sd": POSITIVE},
        lambda x, mean, sd: -0.5 * ((x - mean) / sd) ** 2 - log(sd) - LOG_ROOT_TWO_PI,
        lambda rng, size, mean, sd: rng.normal(mean, sd, size),
        log_cdf=lambda x, mean, sd: log_phi((x - mean) / sd),
        log_survival=lambda x, mean, sd: log_phi((mean - x) / sd),
    )
)
spell("Normal", NORMAL, lambda mean, variance: (mean, sqrt(variance)), mean=REAL, variance=POSITIVE)
spell("Normal", NORMAL, lambda mean, precision: (mean, 1 / sqrt(precision)), mean=REAL, precision=POSITIVE)

register(
    Family(
        "half_normal",
        "HalfNormal",
        {"sd": POSITIVE},
        lambda x, sd: -0.5 * (x / sd) ** 2 - log(sd) + (LOG_TWO - LOG_ROOT_TWO_PI),
        lambda rng, size, sd: abs(rng.normal(0, sd, size)),
        positive,
        lambda x, sd: log_gamma_p(0.5, 0.5 * (x / sd) ** 2),
        lambda x, sd: log_phi(-x / sd) + LOG_TWO,
        closed=True,
    )
)

LOG_NORMAL = register(
    Family(
        "log_normal",
        "LogNormal",
        {"meanlog": REAL, "sdlog": POSITIVE},
        lambda x, mean, sd: NORMAL.log_density(log(x), mean, sd) - log(x),
        lambda rng, size, mean, sd: rng.lognormal(mean, sd, size),
        positive,
        lambda x, mean, sd: log_phi((log(x) - mean) / sd),
        lambda x, mean, sd: log_phi((mean - log(x)) / sd),
    )
)
spell("LogNormal", LOG_NORMAL, lambda mean, precision: (mean, 1 / sqrt(precision)), meanlog=REAL, precision=POSITIVE)

STUDENT_T = register(
    Family(
        "student_t",
        "StudentT",
        {"df": POSITIVE, "location": REAL, "scale": POSITIVE},
        lambda x, df, location, scale: (
            log_rising(0.5 * df, 0.5)
            - 0.5 * log(math.pi * df)
            - log(scale)
            - 0.5 * (df + 1) * log1p(((x - location) / scale) ** 2 / df)
        ),
        lambda rng, size, df, location, scale: location + scale * rng.standard_t(df, size),
        log_cdf=lambda x, df, location, scale: standard_t_log_cdf((x - location) / scale, df),
        log_survival=lambda x, df, location, scale: standard_t_log_cdf((location - x) / scale, df),
    )
)
spell(
    "StudentT", STUDENT_T, lambda df, at, tau: (df, at, 1 / sqrt(tau)), df=POSITIVE, location=REAL, precision=POSITIVE
)

register(
    Family(
        "cauchy",
        "Cauchy",
        {"location": REAL, "scale": POSITIVE},
        lambda x, location, scale: -log1p(((x - location) / scale) ** 2) - log(scale) - LOG_PI,
        lambda rng, size, location, scale: location + scale * rng.standard_cauchy(size),
        log_cdf=lambda x, location, scale: standard_cauchy_log_cdf((x - location) / scale),
        log_survival=lambda x, location, scale: standard_cauchy_log_cdf((location - x) / scale),
    )
)

register(
    Family(
        "half_cauchy",
        "HalfCauchy",
        {"scale": POSITIVE},
        lambda x, scale: -log1p((x / scale) ** 2) - log(scale) + (LOG_TWO - LOG_PI),
        lambda rng, size, scale: scale * abs(rng.standard_cauchy(size)),
        positive,
        lambda x, scale: log(call("arctan", x / scale)) + (LOG_TWO - LOG_PI),
        lambda x, scale: log(call("arctan", scale / x)) + (LOG_TWO - LOG_PI),
        closed=True,
    )
)

LAPLACE = register(
    Family(
        "laplace",
        "Laplace",
        {"location": REAL, "scale": POSITIVE},
        lambda x, location, scale: -call("abs", x - location) / scale - log(2 * scale),
        lambda rng, size, location, scale: rng.laplace(location, scale, size),
        log_cdf=lambda x, location, scale: standard_laplace_log_cdf((x - location) / scale),
        log_survival=lambda x, location, scale: standard_laplace_log_cdf((location - x) / scale),
    )
)
spell("Laplace", LAPLACE, lambda location, rate: (location, 1 / rate), location=REAL, rate=POSITIVE)

LOGISTIC = register(
    Family(
        "logistic",
        "Logistic",
        {"location": REAL, "scale": POSITIVE},
        lambda x, location, scale: -softplus((x - location) / scale) - softplus((location - x) / scale) - log(scale),
        lambda rng, size, location, scale: rng.logistic(location, scale, size),
        log_cdf=lambda x, location, scale: -softplus((location - x) / scale),
        log_survival=lambda x, location, scale: -softplus((x - location) / scale),
    )
)
spell("Logistic", LOGISTIC, lambda location, rate: (location, 1 / rate), location=REAL, rate=POSITIVE)

register(
    Family(
        "log_logistic",
        "LogLogistic",
        {"shape": POSITIVE, "scale": POSITIVE},
        lambda x, shape, scale: LOGISTIC.log_density(log(x), log(scale), 1 / shape) - log(x),
        lambda rng, size, shape, scale: scale * np.exp(rng.logistic(0, 1 / shape, size)),
        positive,
        lambda x, shape, scale: -softplus(-shape * log(x / scale)),
        lambda x, shape, scale: -softplus(shape * log(x / scale)),
    )
)

GAMMA = register(
    Family(
        "gamma",
        "Gamma",
        {"shape": POSITIVE, "rate": POSITIVE},
        lambda x, shape, rate: shape * log(rate) - lgamma(shape) + (shape - 1) * log(x) - rate * x,
        lambda rng, size, shape, rate: rng.gamma(shape, 1 / rate, size),
        positive,
        lambda x, shape, rate: log_gamma_p(shape, rate * x),
        lambda x, shape, rate: log_gamma_q(shape, rate * x),
    )
)
spell("Gamma", GAMMA, lambda shape, scale: (shape, 1 / scale), shape=POSITIVE, scale=POSITIVE)
spell("ChiSquared", GAMMA, lambda df: (0.5 * df, 0.5), df=POSITIVE)

register(
    Family(
        "generalised_gamma",
        "GeneralisedGamma",  # (rate * x) ^ power is Gamma(shape, 1)
        {"shape": POSITIVE, "rate": POSITIVE, "power": POSITIVE},
        lambda x, shape, rate, power: (
            log(power) + power * shape * log(rate * x) - log(x) - (rate * x) ** power - lgamma(shape)
        ),
        lambda rng, size, shape, rate, power: rng.gamma(shape, 1, size) ** (1 / power) / rate,
        positive,
        lambda x, shape, rate, power: log_gamma_p(shape, (rate * x) ** power),
        lambda x, shape, rate, power: log_gamma_q(shape, (rate * x) ** power),
    )
)

EXPONENTIAL = register(
    Family(
        "exponential",
        "Exponential",
        {"rate": POSITIVE},
        lambda x, rate: log(rate) - rate * x,
        lambda rng, size, rate: rng.exponential(1 / rate, size),
        positive,
        lambda x, rate: log1mexp(-rate * x),
        lambda x, rate: -rate * x,
        closed=True,
    )
)
spell("Exponential", EXPONENTIAL, lambda scale: (1 / scale,), scale=POSITIVE)

INVERSE_GAMMA = register(
    Family(
        "inverse_gamma",
        "InverseGamma",
        {"shape": POSITIVE, "scale": POSITIVE},
        lambda x, shape, scale: shape * log(scale) - lgamma(shape) - (shape + 1) * log(x) - scale / x,
        lambda rng, size, shape, scale: scale / rng.gamma(shape, 1, size),
        positive,
        lambda x, shape, scale: log_gamma_q(shape, scale / x),
        lambda x, shape, scale: log_gamma_p(shape, scale / x),
    )
)
spell("InverseChiSquared", INVERSE_GAMMA, lambda df: (0.5 * df, 0.5), df=POSITIVE)
spell("InverseChiSquared", INVERSE_GAMMA, lambda df, s2: (0.5 * df, 0.5 * df * s2), df=POSITIVE, variance=POSITIVE)

register(
    Family(
        "weibull",
        "Weibull",
        {"shape": POSITIVE, "scale": POSITIVE},
        lambda x, shape, scale: log(shape / x) + shape * log(x / scale) - (x / scale) ** shape,
        lambda rng, size, shape, scale: scale * rng.weibull(shape, size),
        positive,
        lambda x, shape, scale: call("log_inv_cloglog", shape * log(x / scale)),
        lambda x, shape, scale: -((x / scale) ** shape),
    )
)

# A row of its own, because the scale, multiplier ^ (-1 / shape), overflows at the small shapes of a vague prior.
register(
    Family(
        "weibull_multiplier",
        "Weibull",
        {"shape": POSITIVE, "multiplier": POSITIVE},
        lambda x, shape, multiplier: log(shape * multiplier) + (shape - 1) * log(x) - multiplier * x**shape,
        lambda rng, size, shape, multiplier: (rng.exponential(1, size) / multiplier) ** (1 / shape),
        positive,
        lambda x, shape, multiplier: call("log_inv_cloglog", log(multiplier) + shape * log(x)),
        lambda x, shape, multiplier: -multiplier * x**shape,
    )
)

register(
    Family(
        "pareto",
        "Pareto",
        {"shape": POSITIVE, "minimum": POSITIVE},
        lambda x, shape, minimum: log(shape / x) + shape * log(minimum / x),
        lambda rng, size, shape, minimum: minimum * (1 + rng.pareto(shape, size)),
        lambda _, minimum: (minimum, None),
        lambda x, shape, minimum: log1mexp(shape * log(minimum / x)),
        lambda x, shape, minimum: shape * log(minimum / x),
        closed=True,
    )
)

register(
    Family(
        "beta",
        "Beta",
        {"alpha": POSITIVE, "beta": POSITIVE},
        lambda x, alpha, beta: (alpha - 1) * log(x) + (beta - 1) * log1p(-x) - log_beta(alpha, beta),
        lambda rng, size, alpha, beta: rng.beta(alpha, beta, size),
        lambda *_: (0, 1),
        lambda x, alpha, beta: log(call("inc_beta", alpha, beta, x)),
        lambda x, alpha, beta: log(call("inc_beta", beta, alpha, 1 - x)),
    )
)


def _f_density(x: Expr, m: Expr, n: Expr, scale: Expr) -> Expr:
    odds = m * x / (n * scale)
    return 0.5 * m * log(odds) - 0.5 * (m + n) * log1p(odds) - log(x) - log_beta(0.5 * m, 0.5 * n)


F = register(
    Family(
        "f",
        "F",
        {"df1": POSITIVE, "df2": POSITIVE, "scale": POSITIVE},
        _f_density,
        lambda rng, size, m, n, scale: scale * rng.f(m, n, size),
        positive,
        lambda x, m, n, scale: log(call("inc_beta", 0.5 * m, 0.5 * n, m * x / (m * x + n * scale))),
        lambda x, m, n, scale: log(call("inc_beta", 0.5 * n, 0.5 * m, n * scale / (m * x + n * scale))),
    )
)
spell("F", F, lambda m, n: (m, n, 1), df1=POSITIVE, df2=POSITIVE)
# The precision whose SD is half-t.
spell("ScaledGamma", F, lambda scale, df: (df, 1, 1 / scale**2), sd_scale=POSITIVE, df=POSITIVE)

register(
    Family(
        "uniform",
        "Uniform",
        {"lower": REAL, "upper": REAL},
        lambda _, lower, upper: -log(upper - lower),
        lambda rng, size, lower, upper: rng.uniform(lower, upper, size),
        lambda lower, upper: (lower, upper),
        lambda x, lower, upper: log((x - lower) / (upper - lower)),
        lambda x, lower, upper: log((upper - x) / (upper - lower)),
        closed=True,
    )
)

register(Family("flat", "Flat", {}, lambda _: ZERO, inline=True))
register(Family("power_law", "PowerLaw", {"exponent": REAL}, lambda x, power: power * log(x), support=positive))
register(
    Family(
        "kernel",
        "Kernel",
        {"log_density": REAL},
        lambda x, formula: transform(formula, lambda node: x if isinstance(node, Value) else node),
        inline=True,
    )
)
