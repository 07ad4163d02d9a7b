"""Adds up a whole model's log density, by parameter and by sufficient statistic.

    p ~ Beta(9, 93); y ~ Binomial(50, p), with y = 10     gives     18 * log(p) + 132 * log(1 - p) + a constant

The terms are those of the distribution table's formulas, so a prior and a likelihood need not be known as a pair.
"""

import numpy as np

from ...model.ir.expressions import Call, Expr
from ...numerics.arrays import Array
from ..structure.pointwise import Monomial, Points, Reader, Remainder, count
from ..structure.statistics import CONSTANT, LOG, LOG1M, NotConjugate, Statistic, require


class Kernels:
    """Each array has a place for every parameter element."""

    def __init__(self, reader: Reader, simplex: Array) -> None:
        self.reader = reader
        self.simplex = simplex  # the first element of the simplex that each is part of, or -1
        self.sums: dict[Statistic, Array] = {}
        # A term whose weight is zero counts too: p ** 0 * (1 - p) ** 0 still needs a p between 0 and 1.
        self.present: dict[Statistic, Array] = {}
        self._constant = 0.0
        self._data: list[Remainder] = []  # costly, and not needed unless all else succeeds

    def log_constant(self) -> float:
        """The sum of the terms that hold no parameter."""
        return self._constant + sum(_dot(term.weight, self.reader.data(term.expr, term.points)) for term in self._data)

    def add(self, expr: Expr, points: Points, weight: Array) -> None:
        """Add `weight * expr` at each point to the log density."""
        for term in self.reader.terms(expr, points, weight):
            if not isinstance(term, Remainder):
                self._add(term.statistic, term.parameter, term.weight)
            elif self.reader.is_data(term.expr):
                self._data.append(term)
            elif isinstance(term.expr, Call) and term.expr.function == "log":
                self._add_log_of_sum(term.expr.args[0], term.points, term.weight)
            else:
                raise NotConjugate

    def _add(self, statistic: Statistic, parameter: Array, weight: Array) -> None:
        if statistic == CONSTANT:
            self._constant += float(weight.sum())
        elif len(parameter):
            np.add.at(self.sums.setdefault(statistic, np.zeros(self.reader.size)), parameter, weight)
            self.present.setdefault(statistic, np.zeros(self.reader.size, bool))[parameter] = True

    def add_power(self, term: Monomial, weight: Array) -> None:
        for power in np.unique(term.power).tolist():
            rows = term.power == power
            statistic = Statistic("power", power) if power else CONSTANT
            self._add(statistic, term.parameter[rows], np.where(weight == 0, 0, weight * term.factor)[rows])

    def add_log(self, term: Monomial, weight: Array) -> None:
        require((term.factor > 0) | ((term.factor == 0) & (weight == 0)))
        varying = term.parameter >= 0
        self._add(LOG, term.parameter[varying], (weight * term.power)[varying])
        self._constant += _dot(weight, np.log(term.factor))

    def _add_log_of_sum(self, expr: Expr, points: Points, weight: Array) -> None:
        """A sum that only the data show to be a constant, `x`, `1 - x`, or a whole simplex, which adds up to one."""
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
        self._add(LOG1M, parameter[complement], weight[row[complement]])


def _dot(weight: Array, values: Array) -> float:
    """A weight of zero cancels even an infinite value."""
    return float(weight[weight != 0] @ values[weight != 0])
