"""The functions of the language.

A primitive is spelt by the evaluator and by every backend. Any other function has a definition in terms of
primitives, which they all print or run as it stands. Conditions are 1 or 0.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ..ir.expressions import INFINITY, Expr, Operand, Ref, call


@dataclass(frozen=True)
class Function:
    name: str
    ranks: tuple[int, ...]  # the number of core axes of each argument; `stack` takes any number of scalars
    result_rank: int = 0
    parameters: tuple[str, ...] = ()
    build: Callable[..., Expr] | None = None

    @cached_property
    def definition(self) -> Expr | None:
        return None if self.build is None else self.build(*map(Ref, self.parameters))

    @property
    def elementwise(self) -> bool:
        return not any(self.ranks) and not self.result_rank


COMPARISONS = frozenset({"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"})
LOGICAL = frozenset({"and", "or", "not"})
REDUCTIONS = frozenset({"sum", "prod", "max", "min", "logsumexp"})

_UNARY = (
    "negative not exp log log1p expm1 sqrt abs floor lgamma inv_logit logit softplus phi log_phi probit "
    "sin cos tan arcsin arccos arctan sinh cosh tanh"
)
_BINARY = "add subtract multiply divide power and or minimum maximum logaddexp gamma_p gamma_q"

FUNCTIONS: dict[str, Function] = {
    row.name: row
    for row in (
        *(Function(name, (0,)) for name in _UNARY.split()),
        *(Function(name, (0, 0)) for name in (*_BINARY.split(), *sorted(COMPARISONS))),
        *(Function(name, (0, 0, 0)) for name in ("where", "inc_beta")),
        *(Function(name, (1,)) for name in sorted(REDUCTIONS)),
        *(Function(name, (1,), 1) for name in ("cumsum", "softmax", "sort")),
        Function("stack", (), 1),
        Function("segment_sum", (1, 1, 0), 1),  # terms, the segment of each, the number of segments
        # Terms, and whether each continues the running total before it or starts a new one. The second is data.
        Function("running_logsumexp", (1, 1), 1),
        Function("inverse", (2,), 2),
        Function("logdet", (2,)),
        # Of data alone, so that no engine meets them. For those of maps see evaluation/neighbours.py.
        Function("count_up_to", (1, 0)),  # how many of some sorted numbers are at or below a limit
        Function("map_edges", (1, 1, 1), 2),
        *(Function(name, (1, 1), 1) for name in ("map_owners", "map_components", "map_scales")),
        Function("map_eigenvalues", (1, 1, 1, 1), 1),
    )
}


def primitive(name: str) -> Callable[..., Expr]:
    return lambda *args: call(name, *args)


def define(name: str, parameters: tuple[str, ...], build: Callable[..., Expr]) -> Callable[..., Expr]:
    FUNCTIONS[name] = Function(name, (0,) * len(parameters), 0, parameters, build)
    return primitive(name)


def composite(build: Callable[..., Expr]) -> Callable[..., Expr]:
    """Add a function, defined by the expression that `build` returns, to the table."""
    return define(build.__name__, build.__code__.co_varnames[: build.__code__.co_argcount], build)


exp, log, log1p, expm1, sqrt = map(primitive, ("exp", "log", "log1p", "expm1", "sqrt"))
lgamma, softplus, log_phi, where, equal = map(primitive, ("lgamma", "softplus", "log_phi", "where", "equal"))
total, minimum, maximum = map(primitive, ("sum", "minimum", "maximum"))


def branch(condition: Expr, x: Expr, then: Callable[[Expr], Expr], otherwise: Operand, safe: Operand = 1) -> Expr:
    """`then(x)` where the condition holds. Elsewhere `then` sees `safe`, or its NaN would spoil the gradient."""
    return where(condition, then(where(condition, x, safe)), otherwise)


@composite
def xlogy(count: Expr, y: Expr) -> Expr:
    return branch(y > 0, y, lambda positive: count * log(positive), where(equal(count, 0), 0, -INFINITY))


def _rounding(shift: float) -> Callable[[Expr], Expr]:
    return lambda x: where(x < 0, -call("floor", shift - x), call("floor", x + shift))


define("round", ("x",), _rounding(0.5))  # halves go away from zero
define("trunc", ("x",), _rounding(0))


@composite
def equals(x: Expr, y: Expr) -> Expr:
    """BUGS's test, with the tolerance of JAGS: 16 units in the last place of 1, whatever the size of x and y."""
    return call("abs", x - y) < 16 * math.ulp(1)


@composite
def log1mexp(x: Expr) -> Expr:
    """log(1 - exp(x)) for x < 0."""
    return where(x > -1, log(-expm1(x)), log1p(-exp(minimum(x, -0.5))))


@composite
def inv_cloglog(x: Expr) -> Expr:
    return -expm1(-exp(x))


@composite
def cloglog(p: Expr) -> Expr:
    return log(-log1p(-p))


@composite
def log_inv_cloglog(x: Expr) -> Expr:
    return where(x < -30, x, log1mexp(-exp(minimum(maximum(x, -40), 10))))


@composite
def log_rising(a: Expr, k: Expr) -> Expr:
    """lgamma(a + k) - lgamma(a), by Stirling's series where the difference would lose its digits."""
    series = (a - 0.5) * log1p(k / a) + k * log(a + k) - k + (1 / (a + k) - 1 / a) / 12
    return where(a > 1e4, series, lgamma(a + k) - lgamma(a))


@composite
def log_choose(n: Expr, k: Expr) -> Expr:
    return log_rising(maximum(n - k, 0) + 1, k) - lgamma(k + 1)


@composite
def log_gamma_q(a: Expr, x: Expr) -> Expr:
    """The log of the upper regularised gamma function; Legendre's continued fraction takes over in the tail."""
    edge = a + 8 * sqrt(a) + 15
    return where(x > edge, gamma_tail(a, maximum(x, edge - 1)), log(call("gamma_q", a, minimum(x, edge + 1))))


@composite
def gamma_tail(a: Expr, x: Expr) -> Expr:
    fraction = x - a + 25
    for term in range(12, 0, -1):
        fraction = x - a + (2 * term - 1) - term * (term - a) / fraction
    return a * log(x) - x - lgamma(a) - log(fraction)


@composite
def log_gamma_p(a: Expr, x: Expr) -> Expr:
    """The log of the lower regularised gamma function; its power series takes over near zero."""
    edge = 0.1 * (a + 1)
    return where(x < edge, gamma_head(a, minimum(x, 2 * edge)), log(call("gamma_p", a, maximum(x, 0.9 * edge))))


@composite
def gamma_head(a: Expr, x: Expr) -> Expr:
    series: Operand = 1
    for term in range(14, 0, -1):
        series = 1 + x / (a + term) * series
    return a * log(x) - x - lgamma(a + 1) + log(series)


@composite
def log_between(cdf_lower: Expr, cdf_upper: Expr, survival_lower: Expr, survival_upper: Expr) -> Expr:
    """The log probability of an interval, from whichever tail keeps its digits. All four arguments are logs."""
    high = survival_lower < math.log(0.5)
    larger = where(high, survival_lower, cdf_upper)
    return larger + log1mexp(where(high, survival_upper, cdf_lower) - larger)
