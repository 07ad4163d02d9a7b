"""Blocks of random effects: for each unit, such as a patient, the few effects that observations read together.

    a[j] ~ Normal(0, s); b[j, 1:2] ~ MultivariateNormal(0, G)
    y[i] ~ Normal(c * x[i] + a[g[i]] + b[g[i], 1] * x[i] + b[g[i], 2] * z[i], sd)

The *units* are the values of j, and the block's *components* are a[j], b[j, 1] and b[j, 2]. The mean of y is linear in
them: its *slopes* are 1, x[i] and z[i], and its *rest* is c * x[i]. So y is a *use* of the block.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...model.binding.bound import Draft
from ...model.binding.inline import inline
from ...model.ir.expressions import ONE, ZERO, Const, Expr, Ref, element, free_indexes, indexes_of, names_read
from ...model.ir.statements import Draw, Statement
from ...model.tables.functions import equal
from ...numerics.arrays import Array
from .affine import Product, linear_parts
from .graph import FactorGraph
from .units import Axes, Units, sum_all, sum_by_unit

MOST_COMPONENTS = 6  # the code for their algebra grows with the cube of this

type Linear = tuple[Expr, list[Expr]]  # the rest and the slopes


class Use(NamedTuple):
    """An observation with one argument that is `rest + slopes @ components`, for the components of one unit."""

    term: Draw
    rest: Expr
    slopes: list[Expr]
    subscripts: Mapping[str, Expr]  # of that unit, by the index of each of the block's loops
    units: Array | None  # the unit of each point. None if all read every unit, through orthogonal columns


class Block:
    """Some parameters that are whole arrays. `axes` says which axes of each run over the units."""

    def __init__(self, bound: Draft, axes: Mapping[str, Axes], units: Units | None = None) -> None:
        self.bound = bound
        self.axes = axes
        self.units = units or Units(bound)
        self.graph = graph = FactorGraph(bound)
        numbers = graph.writers(*axes)
        self.numbers = sorted(numbers, key=lambda number: len(graph.ancestors([number]).intersection(numbers)))
        self.draws = [s for number in self.numbers if isinstance(s := graph.statements[number], Draw)]
        self.loops = tuple(self.draws[0].loops[axis] for axis in axes[self.draws[0].target.name])
        self.count = math.prod(bound.constants.shape(self.loops))
        self.later = graph.descendants(user for number in numbers for user in graph.users[number])  # at any remove
        self.readers = sorted(graph.blanket(numbers) - graph.definitions - set(numbers))  # the other terms
        self.changing = {*axes, *graph.names(n for n in self.later if not bound.is_likelihood(graph.statements[n]))}
        terms = (s for number in self.readers if isinstance(s := graph.statements[number], Draw))
        self.observations = [s for s in terms if bound.is_observed(s) and not s.distribution.truncated]
        self.is_only_observed = len(self.observations) == len(self.readers) and self.later.isdisjoint(numbers)

    @classmethod
    def of(cls, draw: Draw, bound: Draft) -> "Block":
        """The block in which each point of one statement is a unit."""
        return cls(bound, {draw.target.name: tuple(range(len(draw.loops)))})

    @cached_property
    def priors(self) -> list[Draw]:
        """The draws for one unit, over the block's loops, each after those on which it depends."""
        priors = []
        for draw in self.draws:
            unit = dict(zip(self.axes[draw.target.name], indexes_of(self.loops), strict=True))
            sizes = enumerate(self.bound.constants.shape(draw.loops))
            for at in itertools.product(*([unit[axis]] if axis in unit else map(Const, range(n)) for axis, n in sizes)):
                values = {loop.index: position for loop, position in zip(draw.loops, at, strict=True)}
                priors.append(draw.reindexed(self.loops, values))
        return priors

    @cached_property
    def components(self) -> list[Ref]:
        return [each for prior in self.priors for each in self._elements(prior.value, prior) if isinstance(each, Ref)]

    def _elements(self, value: Expr, prior: Draw) -> list[Expr]:
        places = map(Const, range(math.prod(self.bound.constants.shape(prior.event))))
        return [element(value, place) for place in places] if prior.event else [value]

    @cached_property
    def means(self) -> list[Linear] | None:
        """Of each normal component, given those before it. None unless they are jointly normal within each unit."""
        means: list[Linear] = []
        if any(self._units_of(number) is None for number in self.numbers):
            return None
        for prior in self.priors:
            mean, spread = prior.distribution.arguments.values()
            first = len(means)
            for each in self._elements(mean, prior):
                if (parts := self.parts(each, prior, besides=[spread])) is None:
                    return None
                means.append(self._linear(parts))
                if set(means[-1][1][first:]) != {ZERO}:  # it depends on itself
                    return None
        return means

    def uses(self, keywords: Mapping[str, str]) -> list[Use]:
        """`keywords` gives the families that count, each with the argument that must be linear in the effects."""
        constants = self.bound.constants
        uses = []
        for term in (s for s in self.observations if s.distribution.family in keywords):
            arguments = dict(term.distribution.arguments)
            argument = arguments.pop(keywords[term.distribution.family], None)
            units = self._units_of(self.graph.number(term))
            if argument is None or units is None or not (parts := self.parts(argument, term, list(arguments.values()))):
                continue
            effect = next(part.atom for part in parts if isinstance(part.atom, Ref))
            subscripts = [effect.indices[axis] for axis in self.axes[effect.name]]
            if not free_indexes(*subscripts) <= {loop.index for loop in term.loops}:  # a look-up, inside a sum
                positions = np.unravel_index(units.reshape(constants.shape(term.loops)), constants.shape(self.loops))
                subscripts = [constants.look_up("unit", each, *indexes_of(term.loops)) for each in positions]
            by_index = {loop.index: subscript for loop, subscript in zip(self.loops, subscripts, strict=True)}
            uses.append(Use(term, *self._linear(parts), by_index, units))
        return uses

    def total(self, use: Use, expr: Expr) -> Expr:
        """The sum over each unit's observations. Parameters that are common to them all are taken out of it."""

        def summed(each: Expr) -> Expr:
            if use.units is None:
                return sum_all(each, use.term.loops)
            return sum_by_unit(each, use.term.loops, use.units, self.loops, self.bound)

        factors = common_factors(expr, self.bound) or {ONE: expr}
        return sum((factor * summed(weight) for factor, weight in factors.items()), ZERO)

    def parts(self, expr: Expr, statement: Statement, besides: Sequence[Expr]) -> list[Product] | None:
        """The terms of `expr`, if it is linear in the effects and the expressions `besides` do not depend on them."""
        bound = self.bound
        expr, *others = (inline(each, statement.loops, bound, self.changing) for each in (expr, *besides))
        if names_read(*others) & self.changing:
            return None
        return linear_parts(
            expr,
            lambda each: not names_read(each) & self.changing,
            lambda each: isinstance(each, Ref) and each.name in self.axes and bound.constants.is_data(*each.indices),
        )

    def _linear(self, parts: list[Product]) -> Linear:
        def slope(part: Product, component: Ref) -> Expr:
            if not isinstance(part.atom, Ref) or part.atom.name != component.name:
                return ZERO
            coefficient = part.coefficient
            for read, place in zip(part.atom.indices, component.indices, strict=True):
                if isinstance(place, Const) and read != place:
                    if isinstance(read, Const):
                        return ZERO
                    coefficient *= equal(read, place)
            return sum_all(coefficient, part.loops)

        return rest_of(parts), [sum((slope(part, each) for part in parts), ZERO) for each in self.components]

    def _units_of(self, number: int | None) -> Array | None:
        """The unit that each point of a statement reads, if that is just one."""
        read = [self.units.of(name, axes, number) for name, axes in self.axes.items() if number in self.units[name]]
        known = [each for each in read if each is not None]
        return known[0] if 0 < len(known) == len(read) and (known[0] == known).all() else None


def common_factors(expr: Expr, bound: Draft) -> dict[Expr, Expr] | None:
    """The data that multiply each unknown, if `expr` is linear in unknowns that are the same at every point."""
    parts = linear_parts(expr, bound.constants.is_data, lambda each: not free_indexes(each))
    if parts is None or any(part.loops for part in parts):
        return None
    return {each.atom: sum((part.coefficient for part in parts if part.atom == each.atom), ZERO) for each in parts}


def rest_of(parts: list[Product]) -> Expr:
    return sum((sum_all(part.coefficient, part.loops) for part in parts if part.atom == ONE), ZERO)


def possible_blocks(draws: Sequence[Draw], bound: Draft) -> Iterator[Block]:
    """The blocks that these draws could form, from the largest. They overlap, and each draw is also one by itself.

    Effects belong together if some likelihood reads them at the same unit.
    """
    units = Units(bound)
    together: dict[object, set[tuple[str, Axes]]] = {}
    for draw in draws:
        name = draw.target.name
        for number, positions in units[name].items():
            axes = tuple(axis for axis in range(len(draw.loops)) if positions[axis] is not None)
            if bound.is_likelihood(bound.statements[number]) and (read := units.of(name, axes, number)) is not None:
                together.setdefault((number, units.shape(name, axes), read.tobytes()), set()).add((name, axes))
    sets = [each.union(*(other for other in together.values() if other & each)) for each in together.values()]
    sets += [*together.values(), *({member} for each in together.values() for member in each)]
    sets += [{(draw.target.name, tuple(range(len(draw.loops))))} for draw in draws]
    order = [draw.target.name for draw in draws]
    ranks = {}
    for members in (tuple(sorted(each)) for each in sets):
        elements = sum(math.prod(bound.shapes[name]) for name, _ in members)
        if (count := math.prod(units.shape(*members[0]))) > 1 and elements <= count * MOST_COMPONENTS:
            ranks[members] = -elements, count, [(order.index(name), axes) for name, axes in members]
    return (Block(bound, dict(members), units) for members in sorted(ranks, key=ranks.__getitem__))
