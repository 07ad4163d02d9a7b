"""Bounds on the values that an expression can take, by interval arithmetic."""

import math

import numpy as np

from ..ir.expressions import Call, Const, Expr, Over, Pick, Ref, Table, names_read
from ..ir.statements import Define, Draw, Statement
from ..tables.densities import is_discrete, support
from ..tables.functions import COMPARISONS, LOGICAL
from .bound import Bound
from .graphs import components, reachable

type Range = tuple[float, float]

MAX_RECURSION_DEPTH = 8  # variables that are followed back one through another
ANY: Range = (-math.inf, math.inf)
# Ends that are approached but not reached, so that a probability or a mean can be known to stay off its boundary.
_ABOVE_ZERO, _BELOW_ONE = math.ulp(0), math.nextafter(1, 0)
_FIXED: dict[str, Range] = {
    **dict.fromkeys(("exp", "softplus"), (_ABOVE_ZERO, math.inf)),
    **dict.fromkeys(("inv_logit", "phi", "inv_cloglog", "softmax"), (_ABOVE_ZERO, _BELOW_ONE)),
    **dict.fromkeys((*COMPARISONS, *LOGICAL), (0, 1)),
    "abs": (0, math.inf),
}


def _hull(*ranges: Range) -> Range:
    return min(low for low, _ in ranges), max(high for _, high in ranges)


class Ranges:
    """`Ranges(bound).of(expr)` is an interval that holds every value that `expr` can take."""

    def __init__(self, bound: Bound) -> None:
        self.bound = bound
        self.variables: dict[str, Range] = {}
        self.writers: dict[str, list[Statement]] = {}
        for statement in bound.statements:
            self.writers.setdefault(statement.target.name, []).append(statement)
        self.depth = 0  # of the variables that are being followed back

    def of(self, expr: Expr | None) -> Range:
        match expr:
            case Const(value):
                return value, value
            case Table(values):
                return float(np.min(values)), float(np.max(values))
            case Ref(name, _):
                return self._variable(name)
            case Over(_, inner) | Pick(inner, _):
                return self.of(inner)
            case Call(function, _) if function in _FIXED:
                return _FIXED[function]
            case Call(function, args):
                return self._call(function, [self.of(arg) for arg in args])
        return ANY

    def _variable(self, name: str) -> Range:
        if name in self.bound.constants:
            array = self.bound.constants.arrays[name]
            return float(np.fmin.reduce(array, None, initial=np.inf)), float(
                np.fmax.reduce(array, None, initial=-np.inf)
            )
        if name not in self.variables and self.depth == MAX_RECURSION_DEPTH:
            self._work_forward_to(name)
        if name not in self.variables:
            self.depth += 1
            self.variables[name] = ANY  # what a recurrence sees of itself
            parts = []
            for statement in self.writers.get(name, ()):
                if isinstance(statement, Define):
                    parts.append(self.of(statement.expr))
                elif isinstance(statement, Draw):
                    lower, upper = support(statement.distribution)
                    low, high = self.of(lower)[0], self.of(upper)[1]
                    reached = is_discrete(statement.distribution)
                    parts.append((low, high) if reached else (low or _ABOVE_ZERO, _BELOW_ONE if high == 1 else high))
            self.variables[name] = _hull(*parts) if parts else ANY
            self.depth -= 1
        return self.variables[name]

    def _work_forward_to(self, last: str) -> None:
        """Along a long chain of definitions, so that each finds the ranges that it needs already known."""
        reads = {
            name: names_read(*(expr for statement in statements for expr in statement.expressions()))
            for name, statements in self.writers.items()
        }
        ancestors = reachable([last], reads)
        self.depth += 1
        for name in (name for group in components(reads) for name in group if name in ancestors):
            self._variable(name)
        self.depth -= 1

    @staticmethod
    def _call(function: str, args: list[Range]) -> Range:
        match function, args:
            case "add", [(a, b), (c, d)]:
                return a + c, b + d
            case "subtract", [(a, b), (c, d)]:
                return a - d, b - c
            case "negative", [(a, b)]:
                return -b, -a
            case "multiply", [first, second]:
                products = [x * y if x and y else 0.0 for x in first for y in second]
                return max(min(products), _ABOVE_ZERO) if min(*first, *second) > 0 else min(products), max(products)
            case "where", [_, *parts]:
                return _hull(*parts)
            case "stack" | "minimum" | "maximum" | "min" | "max" | "sort", parts:
                return _hull(*parts)
            case "divide", [(a, _), (c, _)] if a >= 0 and c >= 0:
                return min(a, _ABOVE_ZERO), math.inf
            case "power" | "sum" | "prod" | "cumsum", [(a, _), *_] if a >= 0:
                return min(a, _ABOVE_ZERO), math.inf
            case "sqrt", [(a, _)]:
                return _ABOVE_ZERO if a > 0 else 0, math.inf
        return ANY
