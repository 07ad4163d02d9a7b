"""The derivatives of the elementwise primitives. Any other function is differentiated through its definition.

A row takes the function's result and then its arguments, and gives the partial derivative in each argument.
A primitive with no row is constant wherever it is continuous, as a comparison is.
"""

import inspect
from collections.abc import Callable
from functools import cache

from ..ir.expressions import ONE, Expr, Operand, Ref, call, wrap
from .continuous import LOG_ROOT_TWO_PI, log_beta
from .functions import equal, exp, lgamma, log, log1p, primitive, sqrt, where

RELATIVE_STEP = 1e-5

inv_logit, sin, cos, sinh, cosh = map(primitive, ("inv_logit", "sin", "cos", "sinh", "cosh"))


def digamma(x: Expr) -> Expr:
    """For x > 0: eight steps of the recurrence, and then the asymptotic series."""
    z = x + 8
    w = 1 / (z * z)
    series = w * (1 / 12 - w * (1 / 120 - w * (1 / 252 - w * (1 / 240 - w * (1 / 132 - w * (691 / 32760 - w / 12))))))
    steps = sum((1 / ((x + k) * (x + (7 - k))) for k in range(4)), wrap(0)) * (2 * x + 7)
    return log(z) - 0.5 / z - series - steps


def _in_shape(function: str, position: int, *args: Expr) -> Expr:
    """The incomplete gamma and beta functions have no closed form for this, so it is a central difference."""
    shape = args[position]
    step = RELATIVE_STEP * call("minimum", shape, sqrt(shape))
    above, below = (call(function, *args[:position], at, *args[position + 1 :]) for at in (shape + step, shape - step))
    return (above - below) / (2 * step)


def _gamma_density(a: Expr, x: Expr) -> Expr:
    return exp((a - 1) * log(x) - x - lgamma(a))


def _shares(a: Expr, b: Expr) -> tuple[Expr, Expr]:
    gap = where(equal(a, b), 0, a - b)  # both may be -inf
    return inv_logit(gap), inv_logit(-gap)


DERIVATIVES: dict[str, Callable[..., tuple[Operand, ...]]] = {
    "add": lambda f, a, b: (1, 1),
    "subtract": lambda f, a, b: (1, -1),
    "multiply": lambda f, a, b: (b, a),
    "divide": lambda f, a, b: (1 / b, -(f * (1 / b))),
    "negative": lambda f, x: (-1,),
    "power": lambda f, x, y: (where(equal(y, 0), 0, y * x ** (y - 1)), f * log(where(equal(x, 0), 1, x))),
    "exp": lambda f, x: (f,),
    "expm1": lambda f, x: (exp(x),),
    "log": lambda f, x: (1 / x,),
    "log1p": lambda f, x: (1 / (ONE + x),),
    "sqrt": lambda f, x: (0.5 / f,),
    "abs": lambda f, x: ((x > 0) - (x < 0),),
    "minimum": lambda f, a, b: (a <= b, a > b),
    "maximum": lambda f, a, b: (a >= b, a < b),
    "logaddexp": lambda f, a, b: _shares(a, b),
    "softplus": lambda f, x: (inv_logit(x),),
    "inv_logit": lambda f, x: (f * inv_logit(-x),),
    "logit": lambda f, p: (1 / (p * (1 - p)),),
    "lgamma": lambda f, x: (digamma(x),),
    "phi": lambda f, x: (exp(-0.5 * x * x - LOG_ROOT_TWO_PI),),
    "log_phi": lambda f, x: (where(x < -1000, -x - 1 / x, exp(-0.5 * x * x - LOG_ROOT_TWO_PI - f)),),
    "probit": lambda f, p: (exp(0.5 * f * f + LOG_ROOT_TWO_PI),),
    "gamma_p": lambda f, a, x: (_in_shape("gamma_p", 0, a, x), _gamma_density(a, x)),
    "gamma_q": lambda f, a, x: (_in_shape("gamma_q", 0, a, x), -_gamma_density(a, x)),
    "inc_beta": lambda f, a, b, x: (
        _in_shape("inc_beta", 0, a, b, x),
        _in_shape("inc_beta", 1, a, b, x),
        exp((a - 1) * log(x) + (b - 1) * log1p(-x) - log_beta(a, b)),
    ),
    "sin": lambda f, x: (cos(x),),
    "cos": lambda f, x: (-sin(x),),
    "tan": lambda f, x: (1 + f * f,),
    "arcsin": lambda f, x: (1 / sqrt(1 - x * x),),
    "arccos": lambda f, x: (-1 / sqrt(1 - x * x),),
    "arctan": lambda f, x: (1 / (1 + x * x),),
    "sinh": lambda f, x: (cosh(x),),
    "cosh": lambda f, x: (sinh(x),),
    "tanh": lambda f, x: (1 / cosh(x) ** 2,),
}


@cache
def partial_derivatives(function: str) -> tuple[tuple[str, ...], tuple[Expr, ...]]:
    """The names that stand for the result and the arguments, and an expression in them for each derivative."""
    row = DERIVATIVES[function]
    names = tuple(inspect.signature(row).parameters)
    return names, tuple(map(wrap, row(*map(Ref, names))))
