"""The discrete scalar distributions. A link function has a row of its own, which stays accurate in the tails."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..ir.expressions import ONE, Expr, call, element, length, over
from .families import (
    COUNT,
    INTEGER,
    NONNEGATIVE,
    POSITIVE,
    PROBABILITY,
    REAL,
    REALS,
    WEIGHTS,
    Domain,
    Family,
    Formula,
    guard,
    register,
    spell,
)
from .functions import (
    exp,
    lgamma,
    log,
    log1mexp,
    log1p,
    log_choose,
    log_gamma_p,
    log_gamma_q,
    log_inv_cloglog,
    log_phi,
    log_rising,
    maximum,
    minimum,
    softplus,
    total,
    where,
    xlogy,
)


def _ndtr(eta: Array) -> Any:
    from scipy.special import ndtr

    return ndtr(eta)


def _trials(suffix: str, keyword: str, kernel: Formula, probability: Formula, numeric: Callable[[Array], Any]) -> None:
    """A binomial row and its Bernoulli row. `kernel` takes the successes, the failures and the argument."""
    domain = REAL if suffix else PROBABILITY
    register(
        Family(
            f"binomial{suffix}",
            "Binomial",
            {"n": COUNT, keyword: domain},
            lambda x, n, eta: log_choose(n, x) + kernel(x, n - x, eta),
            lambda rng, size, n, eta: rng.binomial(n.astype(int), numeric(eta), size),
            lambda n, _: (0, n),
            lambda x, n, eta: log(call("inc_beta", n - x, x + 1, 1 - probability(eta))),
            lambda x, n, eta: log(call("inc_beta", x + 1, n - x, probability(eta))),
            discrete=True,
        )
    )
    register(
        Family(
            f"bernoulli{suffix}",
            "Bernoulli",
            {keyword: domain},
            _BERNOULLI.get(suffix, lambda x, eta: kernel(x, ONE - x, eta)),
            lambda rng, size, eta: rng.random(size) < numeric(eta),
            lambda _: (0, 1),
            discrete=True,
        )
    )


# A symmetric link needs one special function for each row, not two.
_BERNOULLI: dict[str, Formula] = {
    "_logit": lambda x, eta: -softplus((1 - 2 * x) * eta),
    "_probit": lambda x, eta: log_phi((2 * x - 1) * eta),
}

_trials("", "p", lambda successes, failures, p: xlogy(successes, p) + xlogy(failures, 1 - p), lambda p: p, lambda p: p)
_trials(
    "_logit",
    "logit",
    lambda successes, failures, eta: -successes * softplus(-eta) - failures * softplus(eta),
    lambda eta: call("inv_logit", eta),
    lambda eta: 1 / (1 + np.exp(-eta)),
)
_trials(
    "_probit",
    "probit",
    lambda successes, failures, eta: successes * log_phi(eta) + failures * log_phi(-eta),
    lambda eta: call("phi", eta),
    _ndtr,
)
_trials(
    "_cloglog",
    "cloglog",
    lambda successes, failures, eta: successes * log_inv_cloglog(eta) - failures * exp(where(failures > 0, eta, 0)),
    lambda eta: call("inv_cloglog", eta),
    lambda eta: -np.expm1(-np.exp(eta)),
)


def draw_poisson(rng: np.random.Generator, size: tuple[int, ...], mean: Array) -> Array:
    """NumPy refuses the huge means that vague priors give; there the count equals its mean to seven digits."""
    huge = ~(mean < 1e15)
    return np.where(huge, np.round(mean), rng.poisson(np.where(huge, 0, mean), size))


register(
    Family(
        "poisson",
        "Poisson",
        {"mean": NONNEGATIVE},
        lambda x, mean: xlogy(x, mean) - mean - lgamma(x + 1),
        draw_poisson,
        lambda _: (0, None),
        lambda x, mean: log_gamma_q(x + 1, mean),
        lambda x, mean: log_gamma_p(x + 1, mean),
        discrete=True,
    )
)
register(
    Family(
        "poisson_log",
        "Poisson",
        {"log_mean": REAL},
        lambda x, eta: x * eta - exp(eta) - lgamma(x + 1),
        lambda rng, size, eta: draw_poisson(rng, size, np.exp(eta)),
        lambda _: (0, None),
        lambda x, eta: log_gamma_q(x + 1, exp(eta)),
        lambda x, eta: log_gamma_p(x + 1, exp(eta)),
        discrete=True,
    )
)

NEGATIVE_BINOMIAL = register(
    Family(
        "negative_binomial",
        "NegativeBinomial",
        {"size": POSITIVE, "mean": NONNEGATIVE},
        lambda x, r, mean: log_rising(r, x) - lgamma(x + 1) - r * log1p(mean / r) + xlogy(x, mean / (r + mean)),
        lambda rng, size, r, mean: draw_poisson(rng, size, rng.gamma(r, mean / r, size)),
        lambda *_: (0, None),
        lambda x, r, mean: log(call("inc_beta", r, x + 1, r / (r + mean))),
        lambda x, r, mean: log(call("inc_beta", x + 1, r, mean / (r + mean))),
        discrete=True,
    )
)
_SUCCESS = Domain("above 0 and at most 1", 1e-300, 1, closed=True)
spell("NegativeBinomial", NEGATIVE_BINOMIAL, lambda r, p: (r, r * (1 - p) / p), size=POSITIVE, p=_SUCCESS)

register(
    Family(
        "geometric",
        "Geometric",  # the number of trials, with the first success
        {"p": _SUCCESS},
        lambda x, p: log(p) + xlogy(x - 1, 1 - p),
        lambda rng, size, p: rng.geometric(p, size),
        lambda _: (1, None),
        lambda x, p: log1mexp(xlogy(x, 1 - p)),
        lambda x, p: xlogy(x, 1 - p),
        discrete=True,
    )
)


def _table_bounds(n1: Expr, n2: Expr, events: Expr, _: Expr) -> tuple[Expr, Expr]:
    return maximum(events - n2, 0), minimum(n1, events)


def _hypergeometric(x: Expr, n1: Expr, n2: Expr, events: Expr, odds: Expr) -> Expr:
    def weight(count: Expr) -> Expr:
        return log_choose(n1, count) + log_choose(n2, events - count) + count * log(odds)

    lower, upper = _table_bounds(n1, n2, events, odds)
    weights = over((upper - lower + 1,), lambda step: weight(step + lower), x, odds)
    return guard([x >= lower, x <= upper], weight(x) - call("logsumexp", weights))


def _draw_hypergeometric(rng: np.random.Generator, size: tuple[int, ...], *arguments: Array) -> Any:
    from scipy.stats import nchypergeom_fisher

    n1, n2, events = (count.astype(int) for count in arguments[:3])
    return nchypergeom_fisher.rvs(n1 + n2, n1, events, arguments[3], size=size, random_state=rng)


register(
    Family(
        "hypergeometric",
        "Hypergeometric",  # Fisher's: the events in the first of two groups, given those in both
        {"n1": COUNT, "n2": COUNT, "events": COUNT, "odds_ratio": POSITIVE},
        _hypergeometric,
        _draw_hypergeometric,
        _table_bounds,
        discrete=True,
        inline=True,
    )
)

register(
    Family(
        "beta_binomial",
        "BetaBinomial",
        {"n": COUNT, "alpha": POSITIVE, "beta": POSITIVE},
        lambda x, n, a, b: (
            log_choose(n, x) + log_rising(a, x) + log_rising(b, n - minimum(x, n)) - log_rising(a + b, n)
        ),
        lambda rng, size, n, a, b: rng.binomial(n.astype(int), rng.beta(a, b, size), size),
        lambda n, *_: (0, n),
        discrete=True,
    )
)

register(
    Family(
        "discrete_uniform",
        "DiscreteUniform",
        {"lower": INTEGER, "upper": INTEGER},
        lambda _, lower, upper: -log(upper - lower + 1),
        lambda rng, size, lower, upper: rng.integers(lower.astype(int), upper.astype(int), size, endpoint=True),
        lambda lower, upper: (lower, upper),
        lambda x, lower, upper: log((x - lower + 1) / (upper - lower + 1)),
        lambda x, lower, upper: log((upper - x) / (upper - lower + 1)),
        discrete=True,
    )
)


def _draw_category(rng: np.random.Generator, size: tuple[int, ...], weights: Array, first: Array) -> Any:
    running = np.cumsum(weights, axis=-1)
    return first + (running < (1 - rng.random((*size, 1))) * running[..., -1:]).sum(axis=-1)


def weights_of(logits: Array) -> Any:
    return np.exp(logits - logits.max(axis=-1, keepdims=True))


def _categorical(x: Expr, p: Expr, first: Expr) -> Expr:
    return guard([call("min", p) >= 0], xlogy(1, element(p, x - first)) - log(total(p)))


CATEGORICAL = register(
    Family(
        "categorical",
        "Categorical",
        {"p": WEIGHTS, "first": INTEGER},
        _categorical,
        _draw_category,
        lambda p, first: (first, length(p) + first - 1),
        discrete=True,
        inline=True,
    )
)
register(
    replace(
        CATEGORICAL,
        key="categorical_logit",
        parameters={"logits": REALS, "first": INTEGER},
        log_density=lambda x, logits, first: element(logits, x - first) - call("logsumexp", logits),
        draw=lambda rng, size, logits, first: _draw_category(rng, size, weights_of(logits), first),
    )
)
