"""The distributions of vectors and matrices. Their densities are sums over components, written out in place."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..ir.expressions import Expr, Over, Pick, call, element, elementwise, length, over
from .continuous import LOG_PI, LOG_ROOT_TWO_PI, LOG_TWO, log_beta
from .discrete import weights_of
from .families import (
    CORRELATION,
    CORRELATIONS,
    COUNT,
    COVARIANCE,
    POSITIVE,
    POSITIVES,
    REALS,
    WEIGHTS,
    Family,
    guard,
    register,
    spell,
)
from .functions import equal, lgamma, log, log1p, log_rising, total, where, xlogy

type Shape = tuple[int, ...]


def inverse(matrix: Expr) -> Expr:
    return over((length(matrix), length(matrix)), lambda *at: Pick(call("inverse", matrix), at), matrix)


def _frobenius_product(a: Expr, b: Expr) -> Expr:
    """The sum of the products of the matching elements of two matrices."""

    def row(i: Expr) -> Expr:
        return total(over((length(a),), lambda j: element(a, i, j) * element(b, i, j), a, b, i))

    return total(over((length(a),), row, a, b))


def _squared_mahalanobis(x: Expr, mean: Expr, precision: Expr) -> Expr:
    residual = elementwise(lambda a, b: a - b, x, mean)

    def row(i: Expr) -> Expr:
        weighted = over((length(x),), lambda j: element(precision, i, j) * element(residual, j), precision, residual, i)
        return element(residual, i) * total(weighted)

    return total(over((length(x),), row, residual, precision))


def _log_multigamma(a: Expr, size: Expr) -> Expr:
    return size * (size - 1) * (LOG_PI / 4) + total(over((size,), lambda j: lgamma(a - 0.5 * j), a))


def _draw_centred_normal(rng: np.random.Generator, size: Shape, covariance: Array) -> Any:
    noise = rng.standard_normal((*size, covariance.shape[-1], 1))
    return (np.linalg.cholesky(covariance) @ noise)[..., 0]


def _draw_wishart(rng: np.random.Generator, size: Shape, df: Array, scale: Array) -> Any:
    """Bartlett's decomposition."""
    order = np.arange(scale.shape[-1])
    factor = np.tril(rng.standard_normal((*size, len(order), len(order))), -1)
    factor[..., order, order] = np.sqrt(rng.chisquare(df[..., None] - order, (*size, len(order))))
    cholesky_factor = np.linalg.cholesky(scale) @ factor
    return cholesky_factor @ cholesky_factor.mT


def _draw_lkj(rng: np.random.Generator, size: Shape, order: Array, eta: Array) -> Any:
    """Partial correlations on a C-vine are independent betas (Lewandowski, Kurowicka and Joe 2009)."""
    count = int(order.flat[0])
    shape = eta[..., None, None] + (count - 2 - np.arange(count).clip(max=count - 2)) / 2
    partial = np.tril(2 * rng.beta(shape, shape, (*size, count, count)) - 1, -1)
    unexplained = np.cumprod(1 - partial**2, axis=-1) / (1 - partial**2)
    cholesky_factor = (partial + np.eye(count)) * np.sqrt(unexplained)
    return cholesky_factor @ cholesky_factor.mT


def _draw_dirichlet(rng: np.random.Generator, size: Shape, alpha: Array) -> Any:
    shape = (*size, alpha.shape[-1])
    weights = weights_of(np.log(rng.gamma(alpha + 1, 1, shape)) + np.log(rng.random(shape)) / alpha)  # no underflow
    return weights / weights.sum(axis=-1, keepdims=True)


def _draw_counts(rng: np.random.Generator, size: Shape, n: Array, weights: Array) -> Any:
    return rng.multinomial(n.astype(int), weights / weights.sum(axis=-1, keepdims=True), size)


def _log_multinomial_coefficient(x: Expr, n: Expr) -> Expr:
    return lgamma(n + 1) - total(elementwise(lambda count: lgamma(count + 1), x))


def _lkj(x: Expr, size: Expr, eta: Expr) -> Expr:
    def term(k: Expr) -> Expr:
        remaining = size - k - 1
        return remaining * (
            (2 * eta - 2 + remaining) * LOG_TWO + log_beta(eta + 0.5 * (remaining - 1), eta + 0.5 * (remaining - 1))
        )

    return (eta - 1) * call("logdet", x) - total(over((size - 1,), term, eta))


register(
    Family(
        "dirichlet",
        "Dirichlet",
        {"alpha": POSITIVES},
        lambda x, alpha: guard(
            [call("min", alpha) > 0],
            lgamma(total(alpha)) + total(elementwise(lambda share, a: (a - 1) * log(share) - lgamma(a), x, alpha)),
        ),
        _draw_dirichlet,
        lambda _: (0, 1),
        rank=1,
        constraint="simplex",
        inline=True,
    )
)

MULTINOMIAL = register(
    Family(
        "multinomial",
        "Multinomial",
        {"n": COUNT, "p": WEIGHTS},
        lambda x, n, p: guard(
            [call("min", p) >= 0],
            _log_multinomial_coefficient(x, n) + total(elementwise(xlogy, x, p)) - n * log(total(p)),
        ),
        _draw_counts,
        lambda *_: (0, None),
        discrete=True,
        rank=1,
        inline=True,
    )
)
register(
    replace(
        MULTINOMIAL,
        key="multinomial_logit",
        parameters={"n": COUNT, "logits": REALS},
        log_density=lambda x, n, logits: (
            _log_multinomial_coefficient(x, n)
            + total(elementwise(lambda a, b: a * b, x, logits))
            - n * call("logsumexp", logits)
        ),
        draw=lambda rng, size, n, logits: _draw_counts(rng, size, n, weights_of(logits)),
    )
)

MULTIVARIATE_NORMAL = register(
    Family(
        "multivariate_normal",
        "MultivariateNormal",
        {"mean": REALS, "covariance": COVARIANCE},
        lambda x, mean, covariance: (
            -0.5 * (call("logdet", covariance) + _squared_mahalanobis(x, mean, inverse(covariance)))
            - length(x) * LOG_ROOT_TWO_PI
        ),
        lambda rng, size, mean, covariance: mean + _draw_centred_normal(rng, size, covariance),
        rank=1,
        inline=True,
    )
)
register(
    replace(
        MULTIVARIATE_NORMAL,
        key="multivariate_normal_precision",
        parameters={"mean": REALS, "precision": COVARIANCE},
        log_density=lambda x, mean, precision: (
            0.5 * (call("logdet", precision) - _squared_mahalanobis(x, mean, precision)) - length(x) * LOG_ROOT_TWO_PI
        ),
        draw=lambda rng, size, mean, precision: mean + _draw_centred_normal(rng, size, np.linalg.inv(precision)),
    )
)


def _covariance(sd: Expr, correlation: Expr) -> Expr:
    """From a matrix of correlations, or from one that every pair shares."""

    def entry(i: Expr, j: Expr) -> Expr:
        pair = element(correlation, i, j) if isinstance(correlation, Over) else where(equal(i, j), 1, correlation)
        return element(sd, i) * element(sd, j) * pair

    return over((length(sd), length(sd)), entry, sd, correlation)


for _correlation in ({"correlation": CORRELATION}, {"correlation_matrix": CORRELATIONS}):
    spell(
        "MultivariateNormal",
        MULTIVARIATE_NORMAL,
        lambda mean, sd, correlation: (mean, _covariance(sd, correlation)),
        mean=REALS,
        sd=POSITIVES,
        **_correlation,
    )

MULTIVARIATE_T = register(
    Family(
        "multivariate_t",
        "MultivariateT",
        {"df": POSITIVE, "location": REALS, "scale": COVARIANCE},
        lambda x, df, location, scale: (
            log_rising(0.5 * df, 0.5 * length(x))
            - 0.5 * (length(x) * log(math.pi * df) + call("logdet", scale))
            - 0.5 * (df + length(x)) * log1p(_squared_mahalanobis(x, location, inverse(scale)) / df)
        ),
        lambda rng, size, df, location, scale: (
            location + _draw_centred_normal(rng, size, scale) * np.sqrt(df / rng.chisquare(df, size))[..., None]
        ),
        rank=1,
        inline=True,
    )
)
spell(
    "MultivariateT",
    MULTIVARIATE_T,
    lambda df, location, precision: (df, location, inverse(precision)),
    df=POSITIVE,
    location=REALS,
    precision=COVARIANCE,
)

WISHART = register(
    Family(
        "wishart",
        "Wishart",
        {"df": POSITIVE, "scale": COVARIANCE},
        lambda x, df, scale: (
            0.5 * ((df - length(x) - 1) * call("logdet", x) - _frobenius_product(inverse(scale), x))
            - 0.5 * df * (call("logdet", scale) + length(x) * LOG_TWO)
            - _log_multigamma(0.5 * df, length(x))
        ),
        _draw_wishart,
        rank=2,
        constraint="positive_definite",
        inline=True,
    )
)
spell("Wishart", WISHART, lambda df, rate: (df, inverse(rate)), df=POSITIVE, inverse_scale=COVARIANCE)

register(
    replace(
        WISHART,
        key="inverse_wishart",
        name="InverseWishart",
        log_density=lambda x, df, scale: (
            -0.5 * ((df + length(x) + 1) * call("logdet", x) + _frobenius_product(scale, inverse(x)))
            + 0.5 * df * (call("logdet", scale) - length(x) * LOG_TWO)
            - _log_multigamma(0.5 * df, length(x))
        ),
        draw=lambda rng, size, df, scale: np.linalg.inv(_draw_wishart(rng, size, df, np.linalg.inv(scale))),
    )
)

register(
    Family(
        "lkj", "LKJ", {"size": COUNT, "eta": POSITIVE}, _lkj, _draw_lkj, rank=2, constraint="correlation", inline=True
    )
)
