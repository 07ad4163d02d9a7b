"""BUGS's functions and operators, in terms of ours."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from inspect import signature

from ...errors import InputError, unknown
from ...model.ir.expressions import ONE, ZERO, Const, Expr, Pick, call
from ...model.ir.notation import OPERATORS
from ...model.tables.densities import canonical, family_of, log_density, log_probability
from ...model.tables.functions import exp, log, primitive, sqrt, where
from .areal import CAR_RANKS, dependence_bound
from .distributions import DISTRIBUTIONS, argument_ranks, distribution
from .values import LONGEST_CHAIN, Arrays, Value, agreed, describe_rank, scalar

_ONE_ARGUMENT = {
    **{name: name for name in ("abs", "exp", "log", "sqrt", "logit", "phi", "probit", "cloglog", "trunc")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan")},
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "loggam": "lgamma",
    "ilogit": "inv_logit",
    "expit": "inv_logit",
    "icloglog": "inv_cloglog",
}
ELEMENTWISE: dict[str, Callable[..., Expr]] = {
    **{name: partial(lambda function, x: call(function, x), function) for name, function in _ONE_ARGUMENT.items()},
    **dict.fromkeys(("arcsinh", "asinh"), lambda x: log(x + sqrt(x**2 + 1))),
    **dict.fromkeys(("arccosh", "acosh"), lambda x: log(x + sqrt(x**2 - 1))),
    **dict.fromkeys(("arctanh", "atanh"), lambda x: 0.5 * log((1 + x) / (1 - x))),
    "logfact": lambda x: call("lgamma", x + 1),
    "step": lambda x: x >= 0,
    "pow": lambda x, y: x**y,
    "round": lambda x: call("floor", x + 0.5),  # halves go up, so -2.5 gives -2
    "equals": lambda x, y: call("equals", x, y),
    "ifelse": lambda test, if_true, if_false: where(test, if_true, if_false),
    "gammap": lambda a, x: call("gamma_p", a, x),
    "qnorm": lambda p, mean, precision: mean + call("probit", p) / sqrt(precision),
    "qlnorm": lambda p, mean, precision: exp(ELEMENTWISE["qnorm"](p, mean, precision)),
    "qlogis": lambda p, location, rate: location + call("logit", p) / rate,
    "qexp": lambda p, rate: -call("log1p", -p) / rate,
    "qweib": lambda p, shape, multiplier: ELEMENTWISE["qexp"](p, multiplier) ** (1 / shape),
}
INFIX: dict[str, Callable[..., Expr]] = {
    **{symbol: primitive(name) for name, (symbol, _) in OPERATORS.items()},
    **dict.fromkeys(("&&", "&"), primitive("and")),
    **dict.fromkeys(("||", "|"), primitive("or")),
    "**": primitive("power"),
    "%%": lambda x, y: x - y * call("floor", x / y),
    "%/%": lambda x, y: call("floor", x / y),
}
LINKS = {"log": "exp", "logit": "inv_logit", "probit": "phi", "cloglog": "inv_cloglog"}

# The rank that a function takes a bare name to have, if the program never subscripts it.
EXPECTED_RANKS = {
    **dict.fromkeys(("sum", "prod", "mean", "sd", "length", "sort", "rank", "ranked", "order"), (1,)),
    **dict.fromkeys(("inverse", "logdet", "t", "dim"), (2,)),
    "inprod": (1, 1),
    "inprod2": (1, 1),
    "interp.lin": (0, 1, 1),
    "dinterval": (0, None),
    **CAR_RANKS,
    **dict.fromkeys(("min.bound", "max.bound"), (1, 1, 1, 1)),
}
_SOLVER = "calls a numerical solver, which cannot be translated"
_REFUSED = {
    "cut": "stops information from flowing back, so the program defines no posterior that an engine could sample",
    **dict.fromkeys(("ode", "ode.block", "ode.solution", "D", "integral", "solution"), _SOLVER),
}


def _require_rank(value: Value, rank: int, name: str) -> Value:
    if len(value.shape) != rank:
        raise InputError(f"{name} needs {describe_rank(rank)} here, not {describe_rank(len(value.shape))}.")
    return value


class Functions:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays
        self.on_arrays: dict[str, Callable[..., Value]] = {
            "sum": lambda x, *more: self._folded("sum", "add", (x, *more)),
            "prod": lambda x, *more: self._folded("prod", "multiply", (x, *more)),
            "max": lambda x, *more: self._folded("max", "maximum", (x, *more)),
            "min": lambda x, *more: self._folded("min", "minimum", (x, *more)),
            "mean": lambda x: self._lazy(lambda: arrays.reduce("sum", x) / _count(x)),
            "sd": self._sd,
            **dict.fromkeys(("inprod", "inprod2"), lambda x, y: self._inner(x, y)),
            "length": lambda x: scalar(_count(x)),
            "dim": lambda x: self._joined(*map(scalar, x.shape)),
            "c": lambda x, *more: self._joined(x, *more),
            "rep": self._repeated,
            "t": self._transposed,
            "inverse": self._inverse,
            "logdet": lambda x: self._lazy(lambda: call("logdet", arrays.expression(x, 2, "The argument of logdet"))),
            "sort": self._sorted,
            "ranked": lambda x, place: arrays.map(lambda at: self._sorted(x).at(at - 1), place),
            "rank": self._rank,
            "order": self._order,
            "interp.lin": self._interpolated,
            **{name: partial(self._bound, name) for name in ("min.bound", "max.bound")},
        }

    def call(self, name: str, args: Sequence[Value]) -> Value:
        if name in _REFUSED:
            raise InputError(f"{name}() {_REFUSED[name]}.")
        if (distribution_function := self._of_distribution(name, args)) is not None:
            return distribution_function
        if (build := ELEMENTWISE.get(name) or self.on_arrays.get(name)) is None:
            raise unknown("function", name, (*ELEMENTWISE, *self.on_arrays))
        try:
            signature(build).bind(*args)
        except TypeError:
            raise InputError(f"{name} cannot take {len(args)} argument(s).") from None
        return self.arrays.map(ELEMENTWISE[name], *args) if name in ELEMENTWISE else self.on_arrays[name](*args)

    def _bound(self, name: str, *args: Value) -> Value:
        return self._lazy(lambda: dependence_bound(name, args, self.arrays))

    def infix(self, symbol: str, left: Value, right: Value) -> Value:
        return self._product(left, right) if symbol == "%*%" else self.arrays.map(INFIX[symbol], left, right)

    def _of_distribution(self, name: str, args: Sequence[Value]) -> Value | None:
        """JAGS's `dnorm(x, ...)`, `pnorm(x, ...)` and `logdensity.norm(x, ...)`."""
        for prefix in ("logdensity.", "d", "p"):
            if name.startswith(prefix) and (density_name := "d" + name.removeprefix(prefix)) in DISTRIBUTIONS and args:

                def build(x: Value, *rest: Value, density_name: str = density_name, prefix: str = prefix) -> Expr:
                    canonical_form = canonical(distribution(density_name, rest, self.arrays))
                    at = self.arrays.expression(x, family_of(canonical_form).rank, f"The first argument of {name}")
                    value = (
                        log_probability(canonical_form, None, at) if prefix == "p" else log_density(canonical_form, at)
                    )
                    return value if prefix == "logdensity." else exp(value)

                if any(argument_ranks(density_name)):
                    return self._lazy(lambda: build(*args))
                return self.arrays.map(lambda *exprs: build(*map(scalar, exprs)), *args)
        return None

    @staticmethod
    def _lazy(build: Callable[[], Expr]) -> Value:
        return Value((), build)

    def _folded(self, reduction: str, pairwise: str, values: Sequence[Value]) -> Value:
        def folded(parts: Sequence[Value]) -> Expr:
            if len(parts) <= LONGEST_CHAIN:
                return reduce(primitive(pairwise), (self.arrays.reduce(reduction, value) for value in parts))
            return call(pairwise, folded(parts[: len(parts) // 2]), folded(parts[len(parts) // 2 :]))

        return self._lazy(lambda: folded(values))

    def _inner(self, x: Value, y: Value) -> Value:
        return self._lazy(lambda: self.arrays.reduce("sum", self.infix("*", x, y)))

    def _sd(self, x: Value) -> Value:
        squares = self.arrays.map(lambda element, mean: (element - mean) ** 2, x, self.on_arrays["mean"](x))
        return self._lazy(lambda: sqrt(self.arrays.reduce("sum", squares) / (_count(x) - 1)))

    def _joined(self, *values: Value) -> Value:
        if not any(value.shape for value in values):
            return Value(
                (Const(len(values)),), lambda at: Pick(call("stack", *(value.at() for value in values)), (at,))
            )
        first, *rest = values
        if not rest:
            return _require_rank(first, 1, "c")
        half = len(values) // 2
        head, tail = self._joined(*values[:half]), self._joined(*values[half:])
        size = head.shape[0]
        return Value(
            (size + tail.shape[0],),
            lambda at: where(at < size, head.at(call("minimum", at, size - 1)), tail.at(call("maximum", at - size, 0))),
        )

    def _repeated(self, x: Value, times: Value) -> Value:
        count = _require_rank(times, 0, "rep").at()
        if not x.shape:
            return Value((count,), lambda _: x.at())
        size = _require_rank(x, 1, "rep").shape[0]
        return Value((size * count,), lambda at: x.at(INFIX["%%"](at, size)))

    def _transposed(self, x: Value) -> Value:
        if len(x.shape) < 2:
            return Value((ONE, *x.shape), lambda _, at: x.at(at)) if x.shape else x
        return Value(_require_rank(x, 2, "t").shape[::-1], lambda row, column: x.at(column, row))

    def _product(self, left: Value, right: Value) -> Value:
        if not left.shape or not right.shape:
            return self.infix("*", left, right)
        if len(left.shape) == 1 and len(right.shape) == 2 and right.shape[0] == ONE:  # an outer product
            return Value((*left.shape, right.shape[1]), lambda row, column: left.at(row) * right.at(ZERO, column))
        outer = (*left.shape[:-1], *right.shape[1:])
        size = agreed(left.shape[-1], right.shape[0])

        def at(*positions: Expr) -> Expr:
            given = iter(positions)
            full = [ZERO if length == ONE else next(given) for length in outer]
            rows, columns = full[: len(left.shape) - 1], full[len(left.shape) - 1 :]
            return self.arrays.reduce("sum", Value((size,), lambda k: left.at(*rows, k) * right.at(k, *columns)))

        return Value(tuple(length for length in outer if length != ONE), at)

    def _inverse(self, x: Value, row: Value | None = None, column: Value | None = None) -> Value:
        if not x.shape:
            return scalar(1 / x.at())
        size = agreed(*_require_rank(x, 2, "inverse").shape)
        whole = Value((size, size), lambda *at: Pick(call("inverse", self.arrays.expression(x, 2, "")), at))
        return (
            whole
            if row is None or column is None
            else self.arrays.map(lambda i, j: whole.at(i - 1, j - 1), row, column)
        )

    def _sorted(self, x: Value) -> Value:
        return Value(
            _require_rank(x, 1, "sort").shape, lambda at: Pick(call("sort", self.arrays.expression(x, 1, "")), (at,))
        )

    def _rank(self, x: Value, which: Value | None = None) -> Value:
        """WinBUGS counts the elements that are not above one; JAGS ranks them all, and breaks ties by position."""
        shape = _require_rank(x, 1, "rank").shape

        def count(before: Callable[[Expr], Expr]) -> Expr:
            return self.arrays.reduce("sum", Value(shape, before))

        if which is not None:
            return self.arrays.map(lambda at: count(lambda k: x.at(k) <= x.at(at - 1)), which)
        return Value(shape, lambda at: count(lambda k: where(k <= at, x.at(k) <= x.at(at), x.at(k) < x.at(at))))

    def _order(self, x: Value) -> Value:
        ranks = self._rank(x)
        return Value(
            x.shape,
            lambda at: self.arrays.reduce(
                "sum", Value(x.shape, lambda k: (k + 1) * call("equal", ranks.at(k), at + 1))
            ),
        )

    def _interpolated(self, x: Value, knots: Value, knot_values: Value) -> Value:
        """A sum of ramps, one for each segment, so that no subscript depends on x."""
        size = agreed(
            _require_rank(knots, 1, "interp.lin").shape[0], _require_rank(knot_values, 1, "interp.lin").shape[0]
        )

        def ramp(at: Expr, k: Expr) -> Expr:
            fraction = call("minimum", call("maximum", (at - knots.at(k)) / (knots.at(k + 1) - knots.at(k)), 0), 1)
            return fraction * (knot_values.at(k + 1) - knot_values.at(k))

        return self.arrays.map(
            lambda at: knot_values.at(ZERO) + self.arrays.reduce("sum", Value((size - 1,), lambda k: ramp(at, k))), x
        )


def _count(value: Value) -> Expr:
    return reduce(primitive("multiply"), (ONE, *value.shape))
