"""Multiplies out a log density as a function of one variable, with everything else left as symbols.

`kernels` does this with numbers, for a whole posterior. A full conditional changes with the other parameters, so
its coefficients must stay expressions.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import mul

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
from ...model.tables.functions import FUNCTIONS
from .forms import NotConjugate, require

MAX_CHOICES = 6  # nested in one density

type Powers = Mapping[Expr, float]


@dataclass(frozen=True)
class Term:
    """The sum over `loops`, where the `conditions` hold, of `number * known * unknown`.

    The bases of `unknown` are elements of the variable, or `log`, `log1m`, `logdet` or `inverse` of them.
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


class Expansion:
    """In the variable `name`. The other names in `moving` change with it in ways that cannot be followed."""

    def __init__(self, bound: Bound, name: str, moving: Collection[str], *, positive: bool, simplex: bool) -> None:
        self.bound, self.name, self.moving = bound, name, {name, *moving}
        self.positive, self.simplex = positive, simplex
        self.indexes: set[str] = set()

    def of_density(self, expr: Expr, loops: tuple[Loop, ...]) -> list[Term]:
        self.indexes = {loop.index for loop in loops}
        return [replace(term, loops=loops + term.loops) for term in self._by_case(expr) if term.unknown]

    def moves(self, *exprs: Expr) -> bool:
        return not self.moving.isdisjoint(names_read(*exprs))

    def _by_case(self, expr: Expr, depth: int = 0) -> list[Term]:
        """Each choice that the variable does not make is taken both ways, under its condition."""
        for node, inner in walk_scoped(expr):
            match node:
                case Call("where", (test, _, otherwise)) if not inner and self.moves(node) and not self.moves(test):
                    require(depth < MAX_CHOICES)
                    yes = self._by_case(_chosen(expr, test, 1), depth + 1)
                    if node is expr and otherwise == -INFINITY:  # a chain is never where its density is zero
                        return yes
                    no = self._by_case(_chosen(expr, test, 2), depth + 1)
                    return _scaled(yes, Term(conditions=(test,))) + _scaled(no, Term(conditions=(call("not", test),)))
        return self._terms(expr)

    def _terms(self, expr: Expr) -> list[Term]:
        match expr:
            case Const(value):
                return [Term(value)]
            case Call("negative", (inner,)):
                return _scaled(self._terms(inner), Term(-1))
            case Call("multiply", (left, right)):
                return [a.times(b) for a in self._terms(left) for b in self._terms(right)]
            case Call("divide", (left, right)):
                return [a.times(b) for a in self._terms(left) for b in self._power(right, -1)]
            case Call("sqrt", (base,)):
                return self._power(base, 0.5)
            case Call("power", (base, power)) if self.bound.constants.is_data(power) and not free_indexes(power):
                return self._power(base, float(self.bound.constants.evaluate(power).data))
        return self._moving_terms(expr) if self.moves(expr) else [Term(known={expr: 1})]

    def _moving_terms(self, expr: Expr) -> list[Term]:
        match expr:
            case Ref(self.name, indices) if not self.moves(*indices):
                return [Term(unknown={expr: 1})]
            case Call("add", (left, right)):
                return _gathered(self._terms(left) + self._terms(right))
            case Call("subtract", (left, right)):
                return _gathered(self._terms(left) + self._terms(-right))
            case Call("sum", (Over((loop,), body),)):
                require(loop.start == ZERO and not free_indexes(loop.stop))
                self.indexes.add(index := fresh(loop.index, self.indexes))
                terms = self._by_case(substitute(body, {loop.index: Index(index)}))
                return _scaled(terms, Term(loops=(replace(loop, index=index),)))
            case Call("log", (inner,)):
                return self._log(inner)
            case Call("log1p", (inner,)):
                return self._log(1 + inner)
            case Call("xlogy", (times, inner)):
                return self._terms(times * call("log", inner))
            case Call("exp", (Call("log", (inner,)),)):
                return self._terms(inner)
            case Call("exp", (Call("add", (left, right)),)):
                return self._terms(call("exp", left) * call("exp", right))
            case Call("where", (Call("greater_equal", (Call("min", (weights,)), Const(0))), inner, _)) if self.positive:
                self._leading(weights)  # the guard on a vector of weights
                return self._terms(inner)
            case Call("logdet", (matrix,)):
                return [Term(unknown={Call("logdet", (Ref(self.name, self._leading(matrix)),)): 1})]
            case Pick(Call("inverse", (matrix,)), at):
                return [Term(unknown={Call("inverse", (Ref(self.name, self._leading(matrix) + at),)): 1})]
            case Call(function, args) if function.endswith("_log_survival") and (build := FUNCTIONS[function].build):
                return self._by_case(build(*args))
        raise NotConjugate

    def _leading(self, array: Expr) -> tuple[Expr, ...]:
        """The first subscripts, if the array is the variable along the whole of its last axes."""
        match array:
            case Over(loops, Ref(self.name, indices)) if indices[-len(loops) :] == indexes_of(loops):
                leading, loop_indexes = indices[: -len(loops)], {loop.index for loop in loops}
                require(loop_indexes.isdisjoint(free_indexes(*leading)) and not self.moves(*leading))
                require(all(loop.start == ZERO and not free_indexes(loop.stop) for loop in loops))
                require(self.bound.constants.shape(loops) == self.bound.shapes[self.name][len(leading) :])
                return leading
        raise NotConjugate

    def _power(self, base: Expr, power: float) -> list[Term]:
        terms = self._terms(base)
        if len(terms) > 1 or not terms[0].is_single:
            require(power == 2)
            return self._terms(base * base)
        (term,) = terms
        if not float(power).is_integer():
            require(not term.unknown or (self.positive and all(isinstance(factor, Ref) for factor in term.unknown)))
            if term.number < 0 or len(term.known) > 1 or any(factor % 2 == 0 for factor in term.known.values()):
                term = Term(1, {product(term.known, term.number): 1}, term.unknown)  # its parts may be negative
        require(term.number)
        known, unknown = ({factor: old * power for factor, old in part.items()} for part in (term.known, term.unknown))
        return [Term(term.number**power, known, unknown)]

    def _log(self, expr: Expr) -> list[Term]:
        require(self.positive)
        if self.simplex and isinstance(expr, Call) and expr.function == "sum":
            self._leading(expr.args[0])
            return [Term(0)]
        first, *others = terms = sorted(self._terms(expr), key=lambda term: len(term.unknown))
        require(all(term.is_single and all(isinstance(factor, Ref) for factor in term.unknown) for term in terms))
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
    """Those that are free of the variable become one, so that a residual stays whole when it is squared."""
    fixed = [term for term in terms if term.is_single and not term.unknown]
    if len(fixed) < 2:
        return terms
    whole = Term(known={added([(term.number, product(term.known)) for term in fixed]): 1})
    return [whole, *(term for term in terms if term not in fixed)]
