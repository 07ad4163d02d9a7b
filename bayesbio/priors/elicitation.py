"""Priors that reproduce what an expert says: quantiles, an interval, a mode, a histogram or two moments."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.builder.dist import Dist
from ..model.evaluation.primitives import special
from ..numerics.arrays import Array
from .curve import log_cdf
from .families import FITTABLE, POSITIVE, UNIT, Arguments, FamilyLike, FittableFamily, family_name, number, numbers

_EXACT = 1e-5  # in probability: what rounding the arguments can cost


def from_quantiles(
    family: FamilyLike, *, probabilities: Sequence[float], values: Sequence[float], tolerance: float = 0.01
) -> Dist:
    """Return the distribution of a family that has the stated quantiles.

    If there are more quantiles than the family has arguments, they are fitted by least squares.

    Parameters
    ----------
    family : str or distribution constructor
        The family, such as "Beta" or `dist.Beta`. Beta, Gamma, InverseGamma, LogNormal, Normal, Logistic and Cauchy
        need at least two quantiles. Exponential, HalfNormal and HalfCauchy need one.
    probabilities : sequence of float
        The probability below each of the `values`.
    values : sequence of float
        The quantiles.
    tolerance : float
        A least-squares fit is refused if it misses any probability by more than this.

    Returns
    -------
    Dist
        The prior.

    Examples
    --------
    >>> from bayesbio import priors
    >>> priors.from_quantiles("Normal", probabilities=[0.5, 0.975], values=[120, 140])
    Normal(mean=120, sd=10.20427)
    """
    fittable = FITTABLE[family_name(family, FITTABLE)]
    p = numbers("probabilities", probabilities, UNIT)
    x = numbers("values", values)
    if len(p) != len(x):
        raise InputError(f"There are {len(p)} probabilities for {len(x)} values.")
    if len(p) < fittable.argument_count:
        raise InputError(f"It takes two quantiles to fix a {fittable.name} distribution.")
    fittable.check(x, "the quantiles")
    order = np.argsort(x)
    p, x = p[order], x[order]
    if (np.diff(p) <= 0).any() or (np.diff(x) <= 0).any():
        raise InputError("A greater probability must have a greater quantile, and none may be given twice.")
    return _fit_quantiles(fittable, p, x, number("tolerance", tolerance, POSITIVE))


def from_interval(family: FamilyLike, *, lower: float, upper: float, level: float = 0.95) -> Dist:
    """Return the distribution of a family that has the stated equal-tailed interval.

    Parameters
    ----------
    family : str or distribution constructor
        The family, such as "Beta" or `dist.Beta`. It may be Beta, Gamma, InverseGamma, LogNormal, Normal, Logistic or
        Cauchy.
    lower, upper : float
        The limits of the interval.
    level : float
        The probability between the limits.

    Returns
    -------
    Dist
        The prior.

    Examples
    --------
    An expert is 95% sure that a risk lies between 5% and 20%.

    >>> from bayesbio import priors
    >>> prior = priors.from_interval("Beta", lower=0.05, upper=0.2)
    >>> prior
    Beta(alpha=7.593622, beta=58.96729)
    >>> priors.Curve(prior).quantile([0.025, 0.975]).round(3)
    array([0.05, 0.2 ])
    """
    tail = (1 - number("level", level, UNIT)) / 2
    if number("lower", lower) >= number("upper", upper):
        raise InputError(f"lower must be below upper, and {lower:g} is not below {upper:g}.")
    return from_quantiles(family, probabilities=[tail, 1 - tail], values=[lower, upper])


def from_histogram(
    family: FamilyLike, *, edges: Sequence[float], masses: Sequence[float], tolerance: float = 0.05
) -> Dist:
    """Return the distribution of a family that is nearest to a histogram.

    The probabilities below the inner edges are fitted by least squares.

    Parameters
    ----------
    family : str or distribution constructor
        The family, such as "Beta" or `dist.Beta`. The families are those of `from_quantiles`.
    edges : sequence of float
        The edges of the bins, in increasing order. There is one more edge than there are bins.
    masses : sequence of float
        The weight of each bin. The weights are scaled to add up to one.
    tolerance : float
        The fit is refused if it misses the probability below any inner edge by more than this.

    Returns
    -------
    Dist
        The prior.

    Examples
    --------
    >>> from bayesbio import priors
    >>> prior = priors.from_histogram("Beta", edges=[0, 0.1, 0.2, 0.3, 0.5], masses=[2, 5, 2, 1])
    >>> round(priors.Curve(prior).median, 2)
    0.16
    """
    fittable = FITTABLE[family_name(family, FITTABLE)]
    x = numbers("edges", edges)
    mass = numbers("masses", masses)
    if len(x) != len(mass) + 1 or (np.diff(x) <= 0).any():
        raise InputError(f"A histogram of {len(mass)} masses needs {len(mass) + 1} edges, in increasing order.")
    if (mass < 0).any() or np.count_nonzero(mass) <= fittable.argument_count:
        raise InputError(
            f"The masses may not be negative, and at least {fittable.argument_count + 1} must be positive."
        )
    first, last = np.flatnonzero(mass)[[0, -1]]
    fittable.check(inner := x[first + 1 : last + 1], "the inner edges")
    return _fit_quantiles(
        fittable, np.cumsum(mass)[first:last] / mass.sum(), inner, number("tolerance", tolerance, POSITIVE)
    )


def from_mode(
    family: FamilyLike, *, mode: float, lower: float | None = None, upper: float | None = None, level: float = 0.95
) -> Dist:
    """Return the distribution of a family that has the stated mode and the stated probability between two bounds.

    Parameters
    ----------
    family : str or distribution constructor
        The family, such as "Beta" or `dist.Beta`. It may be Beta, Gamma, InverseGamma, LogNormal, Normal, Logistic or
        Cauchy.
    mode : float
        The most likely value.
    lower, upper : float, optional
        The bounds. One of them may be left out. With both, the two tails are in general unequal.
    level : float
        The probability above `lower` and below `upper`.

    Returns
    -------
    Dist
        The prior.

    Examples
    --------
    A test's sensitivity is most likely 0.9, and an expert is 95% sure that it is above 0.7.

    >>> from bayesbio import priors
    >>> priors.from_mode("Beta", mode=0.9, lower=0.7)
    Beta(alpha=15.03422, beta=2.559358)
    """
    fittable = FITTABLE[family_name(family, (name for name, entry in FITTABLE.items() if entry.with_mode))]
    mode = number("mode", mode)
    level = number("level", level, UNIT)
    low = fittable.domain.lower if lower is None else max(number("lower", lower), fittable.domain.lower)
    high = fittable.domain.upper if upper is None else min(number("upper", upper), fittable.domain.upper)
    if (low, high) == (fittable.domain.lower, fittable.domain.upper):
        raise InputError(f"Give lower=, upper= or both, inside the range of a {fittable.name} distribution.")
    if fittable.name != "Beta" or mode not in (0, 1):
        fittable.check(mode, "the mode")
    if (low > fittable.domain.lower and mode <= low) or (high < fittable.domain.upper and mode >= high):
        raise InputError(f"The mode, {mode:g}, must lie inside the interval from {low:g} to {high:g}.")

    def arguments(log_spread: float) -> Arguments:
        assert fittable.with_mode is not None
        return fittable.with_mode(mode, math.exp(log_spread))

    def excess(log_spread: float) -> float:
        below = np.exp(log_cdf(fittable.of(arguments(log_spread)), [low, high]))
        return float(
            (1 if high == fittable.domain.upper else below[1])
            - (0 if low == fittable.domain.lower else below[0])
            - level
        )

    bound = high if high < fittable.domain.upper else low
    unit = math.log(abs(bound - mode) / (abs(mode) if fittable.domain is POSITIVE else 1))
    root = _first_root(excess, min(unit, 0) - 8, max(unit, 0) + 12)
    if root is None:
        raise InputError(
            f"Every {fittable.name} distribution with the mode {mode:g} has more than {100 * level:g}% of its "
            f"probability from {low:g} to {high:g}. State a narrower interval, or a higher level."
        )
    return fittable.rounded(arguments(root))


def from_moments(family: FamilyLike, *, mean: float, sd: float) -> Dist:
    """Return the distribution of a family that has the stated mean and standard deviation.

    Parameters
    ----------
    family : str or distribution constructor
        The family, such as "Beta" or `dist.Beta`. It may be Beta, Gamma, InverseGamma, LogNormal, Normal or Logistic.
    mean, sd : float
        The mean and the standard deviation.

    Returns
    -------
    Dist
        The prior.

    Examples
    --------
    >>> from bayesbio import priors
    >>> priors.from_moments("Gamma", mean=3, sd=1)
    Gamma(shape=9, rate=3)
    """
    fittable = FITTABLE[family_name(family, (name for name, entry in FITTABLE.items() if entry.with_moments))]
    assert fittable.with_moments is not None
    fittable.check(number("mean", mean), "the mean")
    return fittable.rounded(fittable.with_moments(float(mean), number("sd", sd, POSITIVE)))


def _first_root(excess: Callable[[float], float], start: float, stop: float) -> float | None:
    from scipy.optimize import brentq

    while excess(start) < 0:  # a narrow enough distribution lies wholly inside the interval
        start -= 2
    for right in np.arange(start, stop, 0.25)[1:]:
        if excess(right) < 0:
            return float(brentq(excess, start, right, xtol=1e-12))
    return None


def _fit_quantiles(fittable: FittableFamily, p: Array, x: Array, tolerance: float) -> Dist:
    """The member of the family that comes nearest to having the probabilities `p` below the values `x`."""
    from scipy.optimize import least_squares

    scores = special("ndtri")(p)
    unconstrained = fittable.domain.unconstrain(x)
    spread, centre = (
        np.polyfit(scores, unconstrained, 1) if fittable.argument_count == 2 else (1.0, unconstrained.mean())
    )

    def arguments(estimate: Array) -> Arguments:
        return fittable.near(centre + spread * estimate[0], spread * np.exp(estimate[-1]))

    def log_probabilities(estimate: Array) -> Array:
        return log_cdf(fittable.of(arguments(estimate)), x)

    def score_residuals(estimate: Array) -> Array:
        return np.asarray(np.clip(special("ndtri_exp")(log_probabilities(estimate)), -40, 40) - scores)

    def probability_residuals(estimate: Array) -> Array:
        return np.asarray(np.exp(log_probabilities(estimate)) - p)

    # Normal scores keep a gradient in the far tails; probabilities then weigh the statements evenly.
    options: Any = {"xtol": 1e-14, "ftol": 1e-14, "gtol": 1e-14}
    with np.errstate(all="ignore"):
        starts = np.array([[0.0, 0], [scores[0], 0], [scores[-1], 0], [0, 1]])[:, : fittable.argument_count]
        solutions = [least_squares(score_residuals, start, **options) for start in starts]
        estimate = solutions[int(np.argmin([solution.cost for solution in solutions]))].x
        if len(p) > fittable.argument_count:
            estimate = least_squares(probability_residuals, estimate, **options).x
    prior = fittable.rounded(arguments(estimate))
    attained = np.exp(log_cdf(prior, x))
    worst = int(np.argmax(misses := np.nan_to_num(abs(attained - p), nan=1)))
    if misses[worst] > (_EXACT if len(p) == fittable.argument_count else tolerance):
        advice = ", or accept it with a larger tolerance=" if len(p) > fittable.argument_count else ""
        raise InputError(
            f"No {fittable.name} distribution agrees with these statements. The nearest, {prior!r}, has the "
            f"probability {attained[worst]:.3g} below {x[worst]:g}, not {p[worst]:.3g}. Try another family{advice}."
        )
    return prior
