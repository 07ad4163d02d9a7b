"""Primitives in terms of the few operations that a processor can do on several numbers at once.

These give values only. The derivatives are those of `tables/derivatives.py`, so a kink in a formula does no harm.
"""

import inspect
import math
from collections.abc import Callable
from functools import cache

from ..ir.expressions import INFINITY, ONE, Expr, Ref, call
from ..tables.continuous import LOG_ROOT_TWO_PI
from ..tables.functions import equal, exp, log, log1p, maximum, primitive, where

absolute, erfc = primitive("abs"), primitive("erfc")


def _log1p(x: Expr) -> Expr:
    """With a correction for what the addition rounded away."""
    rounded = ONE + x
    lost = x - (rounded - 1)
    return log(rounded) + where((rounded > 0) & (rounded < INFINITY), lost * (1 / rounded), 0)


def _lgamma(x: Expr) -> Expr:
    """Stirling's series, after eight steps of the recurrence if x is small."""
    small = x < 8
    z = where(small, x + 8, x)
    w = 1 / (z * z)
    terms = 1 / 360 - w * (1 / 1260 - w * (1 / 1680 - w * (1 / 1188 - w * (691 / 360360 - w / 156))))
    stirling = (z - 0.5) * log(z) - z + LOG_ROOT_TWO_PI + (1 / 12 - w * terms) / z
    ends = x * (x + 7)  # the eight factors, in pairs
    steps = where(small, ends * (ends + 6) * (ends + 10) * (ends + 12), 1)
    return where((x > 0) & (x < INFINITY), stirling - log(steps), call("lgamma_if_not_positive", x))


def _log_phi(x: Expr) -> Expr:
    tail = 0.5 * erfc(absolute(x) * math.sqrt(0.5))
    w = 1 / (x * x)
    series = 1 - w * (1 - w * (3 - w * (15 - w * (105 - w * (945 - w * 10395)))))
    far = x < -35  # where the tail underflows, the asymptotic series is exact to rounding
    lower = log(where(far, -series / x, tail)) - where(far, 0.5 * x * x + LOG_ROOT_TWO_PI, 0)
    return where(x > 0, log1p(-tail), lower)


def _inv_logit(x: Expr) -> Expr:
    odds = exp(-absolute(x))
    return where(x > 0, 1, odds) * (1 / (ONE + odds))


FORMULAS: dict[str, Callable[..., Expr]] = {
    "log1p": _log1p,
    "lgamma": _lgamma,
    "log_phi": _log_phi,
    "inv_logit": _inv_logit,
    "phi": lambda x: 0.5 * erfc(x * -math.sqrt(0.5)),
    "softplus": lambda x: where(x > 0, x, 0) + log1p(exp(-absolute(x))),
    "logit": lambda p: log(p) - log1p(-p),
    "logaddexp": lambda a, b: maximum(a, b) + log1p(exp(-absolute(where(equal(a, b), 0, a - b)))),
    "power": lambda x, y: where((x > 0) & (x < INFINITY), exp(y * log(x)), call("power_if_not_positive", x, y)),
}


@cache
def formula_of(function: str) -> tuple[tuple[str, ...], Expr] | None:
    """The names of the arguments, and an expression in them."""
    if function not in FORMULAS:
        return None
    names = tuple(inspect.signature(FORMULAS[function]).parameters)
    return names, FORMULAS[function](*map(Ref, names))
