"""Sufficient statistics: multiplies out a log density as a sum of known factors times functions of the unknowns.

    y[i] ~ Poisson(rate * e[i])     gives     y[i] * log(rate)  -  e[i] * rate  +  terms without the rate

The statistics here are `log(rate)` and `rate`. What multiplies them stays an expression, because in a full conditional
it changes with the other parameters. `pointwise` evaluates the same terms where they are only data.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import mul
from typing import Literal, NamedTuple

import numpy as np

from ...model.binding.bound import Bound
from ...model.ir.expressions import (
    INFINITY,
    ONE,
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    Ref,
    call,
    free_indexes,
    fresh,
    indexes_of,
    names_read,
    substitute,
    transform,
    walk_scoped,
)
from ...model.ir.statements import Draw, Factor
from ...model.tables.densities import family_of, log_normaliser, support
from ...model.tables.families import FAMILY_OF_SURVIVAL
from ...model.tables.functions import FUNCTIONS
from .affine import Summand, summands

MAX_CHOICES = 6  # nested in one density
MAX_TERMS = 20_000_000  # in the sums of one statement

type Powers = Mapping[Expr, float]


class NotConjugate(Exception):
    """The model has no closed form that is known here."""


def require(condition: object) -> None:
    if not np.all(condition):  # type: ignore[call-overload]
        raise NotConjugate


class Statistic(NamedTuple):
    """A function of one element of a parameter, of a matrix, or of two elements (their product)."""

    function: Literal["power", "log", "log1m", "logdet", "inverse", "pair"]
    power: float = 1.0


CONSTANT, LINEAR, SQUARE = (Statistic("power", power) for power in (0.0, 1.0, 2.0))
LOG, LOG1M, PAIR = Statistic("log"), Statistic("log1m"), Statistic("pair")
LOGDET, INVERSE = Statistic("logdet"), Statistic("inverse")


@dataclass(frozen=True)
class Term:
    """The sum over `loops`, where the `conditions` hold, of `number * known * unknown`.

    The bases of `unknown` are elements of the unknowns, or `log`, `log1m`, `logdet` or `inverse` of them.
    """

    number: float = 1.0
    known: Powers = field(default_factory=dict)
    unknown: Powers = field(default_factory=dict)
    loops: tuple[Loop, ...] = ()
    conditions: tuple[Expr, ...] = ()

    def times(self, other: Term) -> Term:
        return Term(
            self.number * other.number,
            _joined(self.known, other.known),
            _joined(self.unknown, other.unknown),
            self.loops + other.loops,
            self.conditions + other.conditions,
        )

    @property
    def is_single(self) -> bool:
        return not (self.loops or self.conditions)

    @property
    def statistic(self) -> tuple[Statistic, tuple[Ref, ...]]:
        """What `unknown` is, and the elements that it reads."""
        match list(self.unknown.items()):
            case []:
                return CONSTANT, ()
            case [(Ref() as only, power)]:
                return Statistic("power", power), (only,)
            case [(Call("log" | "log1m" | "logdet" | "inverse" as function, (Ref() as only,)), 1)]:
                return Statistic(function), (only,)
            case [(Ref() as first, 1), (Ref() as second, 1)]:
                return PAIR, (first, second)
        raise NotConjugate


def unguarded_density(statement: Draw | Factor, is_known: Callable[[Expr], bool]) -> Expr:
    """The log density without its guards, which hold all over the supports as long as no unknown sets a bound."""
    if isinstance(statement, Factor):
        return statement.expr
    distribution = statement.distribution
    require(not distribution.components and all(map(is_known, filter(None, support(distribution)))))
    density = family_of(distribution).log_density(statement.value, *distribution.arguments.values())
    return density - log_normaliser(distribution)


def density_summands(expr: Expr, is_known: Callable[[Expr], bool]) -> list[Summand]:
    """As `summands`, and it writes out the functions that densities use as shorthand."""
    match expr:
        case Call("log1p", (inner,)):
            return [Summand(call("log", 1 + inner))]
        case Call("xlogy", (times, inner)):
            return [Summand(times * call("log", inner))]
        case Call(function, args) if function in FAMILY_OF_SURVIVAL and (build := FUNCTIONS[function].build):
            return [Summand(build(*args))]
    return summands(expr, is_known)


def guarded_by_weights(expr: Expr) -> tuple[Over, Expr] | None:
    """The weights and the density, if `expr` is a density that holds where no weight is negative."""
    match expr:
        case Call("where", (Call("greater_equal", (Call("min", (Over() as weights,)), Const(0))), density, _)):
            return weights, density
    return None


def _joined(first: Powers, second: Powers) -> Powers:
    return {base: power for base in {**first, **second} if (power := first.get(base, 0) + second.get(base, 0))}


def product(powers: Powers, number: float = 1.0) -> Expr:
    above = [base**power for base, power in powers.items() if power > 0]
    below = [base**-power for base, power in powers.items() if power < 0]
    return reduce(mul, above, ONE * number) / reduce(mul, below, ONE)


def added(parts: list[tuple[float, Expr]]) -> Expr:
    """The sum of numbers times expressions, written with no needless sign or factor."""
    total: Expr = ZERO
    for number, part in sorted(parts, key=lambda pair: pair[0] < 0):
        if total == ZERO:
            total = -part if number == -1 else _times(number, part)
        else:
            total = total + _times(number, part) if number > 0 else total - _times(-number, part)
    return total


def _times(number: float, expr: Expr) -> Expr:
    if isinstance(expr, Call) and expr.function in ("multiply", "divide"):
        return call(expr.function, _times(number, expr.args[0]), expr.args[1])
    return number * expr


@dataclass
class Expansion:
    """In the variables `unknowns`. The other names in `moving` change with them in ways that cannot be followed."""

    bound: Bound
    unknowns: Collection[str]
    moving: set[str]
    positive: Collection[str]  # those of the unknowns that are never negative
    simplexes: Collection[str]
    most_products: int = 100_000  # of two sums
    indexes: set[str] = field(default_factory=set)

    def of_density(self, expr: Expr, loops: tuple[Loop, ...]) -> list[Term]:
        self.indexes = {loop.index for loop in loops}
        return [replace(term, loops=loops + term.loops) for term in self._by_case(expr) if term.unknown]

    def moves(self, *exprs: Expr) -> bool:
        return not self.moving.isdisjoint(names_read(*exprs))

    def is_known(self, expr: Expr) -> bool:
        return not self.moves(expr)

    def _by_case(self, expr: Expr, depth: int = 0) -> list[Term]:
        """Each choice that the unknowns do not make is taken both ways, under its condition."""
        for node, inner in walk_scoped(expr):
            match node:
                case Call("where", (test, _, otherwise)) if not inner and self.moves(node) and not self.moves(test):
                    require(depth < MAX_CHOICES)
                    yes = self._by_case(_chosen(expr, test, 1), depth + 1)
                    if node is expr and otherwise == -INFINITY:  # a chain is never where its density is zero
                        return yes
                    no = self._by_case(_chosen(expr, test, 2), depth + 1)
                    return _scaled(yes, Term(conditions=(test,))) + _scaled(no, Term(conditions=(call("not", test),)))
        return self.terms(expr)

    def terms(self, expr: Expr) -> list[Term]:
        """Of an expression that holds no choice."""
        match expr:
            case Const(value):
                return [Term(value)]
            case Call("negative", (inner,)):
                return _scaled(self.terms(inner), Term(-1))
            case Call("multiply", (left, right)):
                return self._products(self.terms(left), self.terms(right))
            case Call("divide", (left, right)):
                return self._products(self.terms(left), self._power(right, -1))
            case Call("sqrt", (base,)):
                return self._power(base, 0.5)
            case Call("power", (base, power)) if self.bound.constants.is_data(power) and not free_indexes(power):
                return self._power(base, float(self.bound.constants.evaluate(power).data))
        return self._moving_terms(expr) if self.moves(expr) else [Term(known={expr: 1})]

    def _products(self, first: list[Term], second: list[Term]) -> list[Term]:
        require(len(first) * len(second) <= self.most_products)
        return [one.times(other) for one in first for other in second]

    def _moving_terms(self, expr: Expr) -> list[Term]:
        if parts := density_summands(expr, self.is_known):
            terms = [term for part in parts for term in self._of_summand(part)]
            return _gathered(terms) if len(parts) > 1 else terms
        if guarded := guarded_by_weights(expr):
            require(self._leading(guarded[0]).name in self.positive)
            return self.terms(guarded[1])
        match expr:
            case Ref(name, indices) if name in self.unknowns and not self.moves(*indices):
                return [Term(unknown={expr: 1})]
            case Call("log", (inner,)):
                return self._log(inner)
            case Call("exp", (Call("log", (inner,)),)):
                return self.terms(inner)
            case Call("exp", (Call("add", (left, right)),)):
                return self.terms(call("exp", left) * call("exp", right))
            case Call("logdet", (matrix,)):
                return [Term(unknown={Call("logdet", (self._leading(matrix),)): 1})]
            case Pick(Call("inverse", (matrix,)), at):
                leading = self._leading(matrix)
                return [Term(unknown={Call("inverse", (Ref(leading.name, leading.indices + at),)): 1})]
        raise NotConjugate

    def _of_summand(self, summand: Summand) -> list[Term]:
        operand, loops = summand.scaled(summand.operand), list[Loop]()
        for loop in summand.loops:
            require(loop.start == ZERO and not free_indexes(loop.stop))
            self.indexes.add(index := fresh(loop.index, self.indexes))
            operand = substitute(operand, {loop.index: Index(index)})
            loops.append(replace(loop, index=index))
        return _scaled(self._by_case(operand), Term(loops=tuple(loops)))

    def _leading(self, array: Expr) -> Ref:
        """An unknown with its first subscripts, if the array runs along the whole of its last axes."""
        match array:
            case Over(loops, Ref(name, indices)) if indices[-len(loops) :] == indexes_of(loops):
                leading, loop_indexes = indices[: -len(loops)], {loop.index for loop in loops}
                require(name in self.unknowns)
                require(loop_indexes.isdisjoint(free_indexes(*leading)) and not self.moves(*leading))
                require(all(loop.start == ZERO and not free_indexes(loop.stop) for loop in loops))
                require(self.bound.constants.shape(loops) == self.bound.shapes[name][len(leading) :])
                return Ref(name, leading)
        raise NotConjugate

    def _is_positive(self, term: Term) -> bool:
        """Whether its unknown part is a product of powers of positive elements."""
        return all(isinstance(factor, Ref) and factor.name in self.positive for factor in term.unknown)

    def _power(self, base: Expr, power: float) -> list[Term]:
        terms = self.terms(base)
        if len(terms) > 1 or not terms[0].is_single:
            require(power == 2)
            return self.terms(base * base)
        (term,) = terms
        if not float(power).is_integer():
            require(self._is_positive(term))
            if term.number < 0 or len(term.known) > 1 or any(factor % 2 == 0 for factor in term.known.values()):
                term = Term(1, {product(term.known, term.number): 1}, term.unknown)  # its parts may be negative
        require(term.number)
        known, unknown = (
            {factor: old * power for factor, old in part.items() if power} for part in (term.known, term.unknown)
        )
        return [Term(float(np.float_power(term.number, power)), known, unknown)]

    def _log(self, expr: Expr) -> list[Term]:
        if isinstance(expr, Call) and expr.function == "sum":
            vector = self._leading(expr.args[0])
            require(vector.name in self.simplexes and len(vector.indices) + 1 == len(self.bound.shapes[vector.name]))
            return [Term(0)]
        first, *others = terms = sorted(self.terms(expr), key=lambda term: len(term.unknown))
        require(all(term.is_single and self._is_positive(term) for term in terms))
        constant = Term(known={call("log", product(first.known, first.number)): 1})
        if not others:
            return [
                constant,
                *(Term(power, unknown={Call("log", (factor,)): 1}) for factor, power in first.unknown.items()),
            ]
        second = others[0]
        require(len(others) == 1 and not first.unknown and list(second.unknown.values()) == [1])
        require(second.known == first.known and second.number == -first.number)
        return [constant, Term(unknown={Call("log1m", tuple(second.unknown)): 1})]


def _chosen(expr: Expr, test: Expr, branch: int) -> Expr:
    def choose(node: Expr) -> Expr:
        is_choice = isinstance(node, Call) and node.function == "where" and node.args[0] == test
        return node.args[branch] if isinstance(node, Call) and is_choice else node

    return transform(expr, choose)


def _scaled(terms: list[Term], by: Term) -> list[Term]:
    return [by.times(term) for term in terms]


def _gathered(terms: list[Term]) -> list[Term]:
    """Those that are free of the unknowns become one, so that a residual stays whole when it is squared."""
    fixed = [term for term in terms if term.is_single and not term.unknown]
    if len(fixed) < 2:
        return terms
    whole = Term(known={added([(term.number, product(term.known)) for term in fixed]): 1})
    return [whole, *(term for term in terms if term not in fixed)]
