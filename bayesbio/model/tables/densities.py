"""The log density, support and interval probabilities of any `Distribution`, as expressions.

This module also loads the table, so it is the one to import. Distributions are in canonical form.
"""

from dataclasses import replace
from functools import reduce

from ...errors import InputError
from ..ir.expressions import ZERO, Const, Expr, call, element
from ..ir.statements import Distribution
from . import continuous, discrete, multivariate
from .families import FAMILIES, SPELLINGS, WEIGHTS, Family, canonical, guard, register, spelling_of
from .functions import log, log_between, maximum, minimum, total, xlogy

__all__ = [
    "FAMILIES",
    "SPELLINGS",
    "canonical",
    "continuous",
    "discrete",
    "family_of",
    "is_discrete",
    "is_proper",
    "log_density",
    "log_probability",
    "multivariate",
    "spelling_of",
    "support",
    "untruncated",
]

MIXTURE = register(Family("mixture", "Mixture", {"weights": WEIGHTS}, lambda *_: ZERO, inline=True))

# For rewrites alone: a parameter whose prior has moved into another term keeps its support through one of these.
_FLAT = FAMILIES["flat"]
register(replace(_FLAT, key="flat_integer", name="Flat integer", discrete=True))
register(replace(_FLAT, key="flat_simplex", name="Flat simplex", rank=1, constraint="simplex"))
register(replace(_FLAT, key="flat_covariance", name="Flat positive_definite", rank=2, constraint="positive_definite"))
register(replace(_FLAT, key="flat_correlation", name="Flat correlation", rank=2, constraint="correlation"))


def family_of(distribution: Distribution) -> Family:
    return spelling_of(distribution).family


def is_discrete(distribution: Distribution) -> bool:
    return is_discrete(distribution.components[0]) if distribution.components else family_of(distribution).discrete


def is_proper(distribution: Distribution) -> bool:
    """Whether the density is known to integrate to one. A custom kernel need not."""
    return bool(distribution.components) or family_of(distribution).draw is not None


def untruncated(distribution: Distribution) -> Distribution:
    return replace(distribution, lower=None, upper=None)


def _extreme(function: str, *bounds: Expr) -> Expr:
    if all(isinstance(bound, Const) for bound in bounds):
        return Const((max if function == "maximum" else min)(b.value for b in bounds if isinstance(b, Const)))
    return reduce(maximum if function == "maximum" else minimum, dict.fromkeys(bounds))


def tightest(function: str, *bounds: Expr | None) -> Expr | None:
    given = [bound for bound in bounds if bound is not None]
    return _extreme(function, *given) if given else None


def _widest(function: str, bounds: tuple[Expr | None, ...]) -> Expr | None:
    return None if any(bound is None for bound in bounds) else tightest(function, *bounds)


def support(distribution: Distribution) -> tuple[Expr | None, Expr | None]:
    """The lower and upper ends of the support, truncation included."""
    if distribution.components:
        lowers, uppers = zip(*map(support, distribution.components), strict=True)
        lower, upper = _widest("minimum", lowers), _widest("maximum", uppers)
    else:
        lower, upper = family_of(distribution).bounds(*distribution.arguments.values())
    return tightest("maximum", lower, distribution.lower), tightest("minimum", upper, distribution.upper)


def _mix(distribution: Distribution, terms: list[Expr]) -> Expr:
    weights = distribution.arguments["weights"]
    weighted = (xlogy(1, element(weights, Const(position))) + term for position, term in enumerate(terms))
    return reduce(lambda a, b: call("logaddexp", a, b), weighted) - log(total(weights))


def log_density(distribution: Distribution, x: Expr, *, within_bounds: bool = False) -> Expr:
    """With every constant, and the normaliser of a truncation. It is -inf outside the support.

    `within_bounds` says that x cannot lie outside the truncation.
    """
    family = family_of(distribution)
    args = distribution.arguments.values()
    if distribution.components:
        density = _mix(distribution, [log_density(part, x) for part in distribution.components])
    else:
        density = family.log_density(x, *args) if family.inline else call(family.density_function, x, *args)
    if not distribution.truncated:
        return density
    lower, upper = distribution.lower, distribution.upper
    inside = ([] if lower is None else [x >= lower]) + ([] if upper is None else [x <= upper])
    return guard([] if within_bounds else inside, density - log_normaliser(distribution))


def log_normaliser(distribution: Distribution) -> Expr:
    """The log of the mass that a truncation keeps."""
    if not distribution.truncated or not is_proper(distribution):
        return ZERO
    lower = distribution.lower
    if lower is not None and is_discrete(distribution):
        lower = -call("floor", -lower) - 1  # the bound itself is kept
    return log_probability(untruncated(distribution), lower, distribution.upper)


def log_probability(distribution: Distribution, above: Expr | None, upto: Expr | None) -> Expr:
    """log P(above < X <= upto)."""
    if distribution.truncated:
        edge = distribution.lower
        edge = edge - 1 if edge is not None and is_discrete(distribution) else edge
        above, upto = tightest("maximum", above, edge), tightest("minimum", upto, distribution.upper)
        return log_probability(untruncated(distribution), above, upto) - log_normaliser(distribution)
    if distribution.components:
        return _mix(distribution, [log_probability(part, above, upto) for part in distribution.components])
    family = family_of(distribution)
    if family.log_cdf is None:
        raise InputError(f"The {family.name} distribution cannot be truncated or censored.")

    def tail(which: str, x: Expr) -> Expr:
        return call(f"{family.key}_log_{which}", call("floor", x) if family.discrete else x, *args)

    args = distribution.arguments.values()
    if above is None:
        return ZERO if upto is None else tail("cdf", upto)
    if upto is None:
        return tail("survival", above)
    return log_between(tail("cdf", above), tail("cdf", upto), tail("survival", above), tail("survival", upto))
