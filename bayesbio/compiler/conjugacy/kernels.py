"""Sorts the terms of a log density into the kernel of each positive parameter.

A kernel is `x ** logs * (1 - x) ** complements * exp(-rate * x ** power)`. The terms are those of the distribution
table's own formulas, so any prior and likelihood that multiply out to this form are conjugate.
"""

import numpy as np

from ...model.binding.constants import Coordinates
from ...model.ir.expressions import Call, Const, Expr, Over, Ref
from ...model.tables.functions import FUNCTIONS
from ...numerics.arrays import Array
from .forms import Monomial, NotConjugate, Reader, count, require


class Kernels:
    """Each array has a place for every parameter element."""

    def __init__(self, reader: Reader, simplex: Array) -> None:
        self.reader = reader
        self.simplex = simplex  # the first element of the simplex that each is part of, or -1
        self.logs, self.complements, self.rate, self.power = np.zeros((4, reader.size))
        self.positive = np.zeros(reader.size, bool)  # some term holds only if it is
        self.below_one = np.zeros(reader.size, bool)
        self._constant = 0.0
        self._data: list[tuple[Expr, Coordinates, Array]] = []  # costly, and not needed unless all else succeeds

    def log_constant(self) -> float:
        """The sum of the terms that hold no parameter."""
        return self._constant + sum(_dot(weight, self.reader.data(expr, at)) for expr, at, weight in self._data)

    def add(self, expr: Expr, points: Coordinates, weight: Array) -> None:
        """Add `weight * expr` at each point to the log density."""
        reader = self.reader
        if reader.is_data(expr):
            self._data.append((expr, points, weight))
            return
        match expr:
            case Call("add" | "subtract" as sign, (left, right)):
                self.add(left, points, weight)
                self.add(right, points, weight if sign == "add" else -weight)
            case Call("negative", (inner,)):
                self.add(inner, points, -weight)
            case Call() if scaling := reader.scaling(expr):
                self.add(scaling[0], points, weight * reader.data(scaling[1], points))
            case Call("multiply", (Call("negative", (left,)), right)):
                self.add(left * right, points, -weight)
            case Call("sum", (Over(loops, body),)):
                inside, rows = reader.within(loops, points)
                self.add(body, inside, weight[rows])
            case Call("log", (inner,)):
                self._log(inner, points, weight)
            case Call("log1p", (inner,)):
                self._log(1 + inner, points, weight)
            case Call("xlogy", (times, inner)):
                self._log(inner, points, weight * reader.data(times, points))
            case Call("where", (Call("greater_equal", (Call("min", (Over(loops, share),)), Const(0))), inner, _)):
                shares = reader.monomial(share, reader.within(loops, points)[0])  # the guard on a vector of weights
                require(shares.factor >= 0)
                self.positive[shares.parameter[shares.parameter >= 0]] = True
                self.add(inner, points, weight)
            case Call(function, args) if function.endswith("_log_survival") and (build := FUNCTIONS[function].build):
                self.add(build(*args), points, weight)
            case Call("where", _) | Ref() if not (isinstance(expr, Ref) and expr.name in reader.numbers):
                for part, case_points, rows in reader.cases(expr, points):
                    self.add(part, case_points, weight[rows])
            case _:
                self.add_power(reader.monomial(expr, points), weight)

    def add_power(self, term: Monomial, weight: Array) -> None:
        varying = term.power != 0
        parameter, power = term.parameter[varying], term.power[varying]
        require((self.power[parameter] == 0) | (self.power[parameter] == power))
        self.power[parameter], self.positive[term.parameter[term.parameter >= 0]] = power, True
        require(self.power[parameter] == power)
        np.add.at(self.rate, parameter, -(weight * term.factor)[varying])
        self._constant += _dot(weight[~varying], term.factor[~varying])

    def add_log(self, term: Monomial, weight: Array) -> None:
        require((term.factor > 0) | ((term.factor == 0) & (weight == 0)))
        varying = term.parameter >= 0
        np.add.at(self.logs, term.parameter[varying], (weight * term.power)[varying])
        self.positive[term.parameter[varying]] = True
        self._constant += _dot(weight, np.log(term.factor))

    def _log(self, expr: Expr, points: Coordinates, weight: Array) -> None:
        try:
            term = self.reader.monomial(expr, points)
        except NotConjugate:
            self._log_of_sum(expr, points, weight)
        else:
            self.add_log(term, weight)

    def _log_of_sum(self, expr: Expr, points: Coordinates, weight: Array) -> None:
        """At each point a constant, `x`, `1 - x`, or the sum of a whole simplex, which is one."""
        offset, row, parameter, slope = self.reader.linear(expr, points)
        entries, simplex = np.bincount(row, minlength=count(points)), self.simplex[parameter]
        if (entries > 1).any():
            first = np.zeros(count(points), int)
            first[row] = simplex
            require((simplex >= 0) & (simplex == first[row]) & (slope == 1) & (offset[row] == 0))
            require(entries == np.bincount(self.simplex[self.simplex >= 0])[first])
            require(len(np.unique(row * self.reader.size + parameter)) == len(row))
            return
        complement = offset[row] != 0
        require(~complement | (slope == -offset[row]))
        term = Monomial(offset.copy(), np.full(len(offset), -1), np.ones(len(offset)))
        term.factor[row[~complement]], term.parameter[row[~complement]] = slope[~complement], parameter[~complement]
        self.add_log(term, weight)
        np.add.at(self.complements, parameter[complement], weight[row[complement]])
        self.below_one[parameter[complement]] = True


def _dot(weight: Array, values: Array) -> float:
    """A weight of zero cancels even an infinite value."""
    return float(weight[weight != 0] @ values[weight != 0])
