"""A model joined to its data."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ...numerics.arrays import Array
from ..ir.expressions import Expr, Index, Loop, Ref, indexes_of
from ..ir.statements import ROW, Car, Declaration, Draw, Factor, Statement, base_dimension
from ..keys import ElementKey
from .constants import Constants, ConstantsBuilder
from .dependencies import Dependencies
from .graphs import reachable


@dataclass(frozen=True, eq=False)
class Bound:
    """Subscripts and loops count from 0, a statement's own loops are rectangular, and distributions are canonical.

    A draw whose target is a constant is an observation. Every other draw is a parameter or is simulated.
    """

    declaration: Declaration
    constants: Constants
    statements: tuple[Statement, ...]
    shapes: Mapping[str, tuple[int, ...]]
    dimensions: Mapping[str, tuple[str, ...] | int]  # the labels, or just the length, of each named dimension
    known_part: Mapping[str, str]  # for a variable that the data give in part, the constant that holds that part

    @cached_property
    def dependencies(self) -> Dependencies:
        return Dependencies(self.statements, self.constants, self.shapes)

    def draft(self) -> Draft:
        """A copy to which a rewrite can add constants and names. This model does not see them."""
        parts = self.statements, self.shapes, self.dimensions, self.known_part
        return Draft(self.declaration, self.constants.builder(), *parts, source=self)

    def finished(self) -> Bound:
        """The model with constants that no longer change."""
        return self

    def with_statements(self, statements: Iterable[Statement], shapes: Mapping[str, tuple[int, ...]] = {}) -> Self:
        return replace(self, statements=tuple(statements), shapes={**self.shapes, **shapes})

    def needed_by(self, roots: Iterable[int], known: Collection[str] = ()) -> Self:
        """Only the statements `roots` and those that they need, short of the draws of the variables in `known`."""
        skipped = {
            number
            for number, statement in enumerate(self.statements)
            if isinstance(statement, Draw) and statement.target.name in known
        }
        kept = reachable(
            set(roots) - skipped, {number: needs - skipped for number, needs in self.dependencies.needs.items()}
        )
        return self.with_statements(statement for number, statement in enumerate(self.statements) if number in kept)

    def computing(self, names: Collection[str], known: Collection[str] = ()) -> Self:
        """Only what it takes to compute the variables `names` from those in `known`."""
        return self.needed_by(
            (number for number in self.dependencies.writes if self.statements[number].target.name in names), known
        )

    def is_observed(self, statement: Statement) -> bool:
        return isinstance(statement, Draw) and statement.target.name in self.constants

    def is_likelihood(self, statement: Statement) -> bool:
        return self.is_observed(statement) or (isinstance(statement, Factor) and statement.likelihood)

    def is_parameter(self, statement: Statement) -> bool:
        return isinstance(statement, Draw) and not statement.simulated and not self.is_observed(statement)

    def is_whole(self, statement: Statement) -> bool:
        """Whether the statement's loops are exactly the axes of its variable."""
        loops = statement.loops + statement.core
        same_shape = self.constants.shape(loops) == self.shapes[statement.target.name]
        return same_shape and statement.target.indices == indexes_of(loops)

    def neighbours(self, car: Car) -> tuple[str | None, Array, Array]:
        """For one of `car_statements`: the field that is sampled, each pair of neighbours, and the pairs' weights.

        The pairs are positions from 0, in two columns. No field is sampled if the values are observed.
        """
        parts = next(expansion.parts for expansion in self.declaration.expansions if expansion.statement == car)
        first, second, weights = (self.constants.arrays[parts[part]] for part in ("first", "second", "weight"))
        return parts.get("raw"), np.column_stack([first, second]).astype(int), weights

    @property
    def car_statements(self) -> list[Car]:
        """The conditional autoregressive distributions, as they were declared."""
        return [each.statement for each in self.declaration.expansions if isinstance(each.statement, Car)]

    def count(self, statement: Statement) -> int:
        return math.prod(self.constants.shape(statement.loops))

    def declared_name(self, name: str) -> str:
        return next((variable for variable, part in self.known_part.items() if part == name), name)

    def dims(self, name: str) -> tuple[str, ...]:
        variable = self.declaration.variable(self.declared_name(name))
        named = variable.dims if variable and variable.dims is not None else None
        return named if named is not None else ("",) * len(self.shapes[name])

    def labels(self, name: str, axis: int) -> tuple[str, ...] | range:
        """Rows are numbered from 1, and other unlabelled axes as the model's own subscripts are."""
        dim = base_dimension(self.dims(name)[axis])
        labels = self.dimensions.get(dim)
        first = 1 if dim == ROW else self.declaration.origin
        return labels if isinstance(labels, tuple) else range(first, first + self.shapes[name][axis])

    def element_names(self, name: str, elements: Array) -> list[str]:
        """`effect[p17]` and so on, from places in the flattened array."""
        shape = self.shapes[name]
        declared = self.declared_name(name)
        if not shape:
            return [declared] * len(elements)
        labels = [self.labels(name, axis) for axis in range(len(shape))]
        places = np.transpose(np.unravel_index(elements, shape)).tolist()
        return [
            ElementKey.spell(declared, (axis[i] for axis, i in zip(labels, place, strict=True))) for place in places
        ]

    def element_name(self, name: str, element: int) -> str:
        return self.element_names(name, np.array([element]))[0]

    def element_place(self, name: str, element: int) -> str:
        """The same, in the words of a message."""
        if self.dims(name) == (ROW,):
            return f"{self.declared_name(name)} in row {element + 1}"
        return self.element_name(name, element)


@dataclass(frozen=True, eq=False)
class Draft(Bound):
    """A model that one piece of work is changing. What it hands on is `finished()`."""

    constants: ConstantsBuilder
    source: Bound | None = field(default=None, repr=False)  # of which it began as a copy

    def _is_unchanged(self) -> bool:
        source = self.source
        return (
            source is not None
            and len(source.statements) == len(self.statements)
            and all(old is new for old, new in zip(source.statements, self.statements, strict=True))
        )

    @cached_property
    def dependencies(self) -> Dependencies:
        if self.source is not None and self._is_unchanged():
            return self.source.dependencies.with_constants(self.constants, self.shapes)
        return Dependencies(self.statements, self.constants, self.shapes)

    def finished(self) -> Bound:
        source = self.source
        if source and self._is_unchanged() and source.constants.generated == self.constants.generated:
            return source.finished()
        constants = self.constants.finished()
        bound = Bound(self.declaration, constants, self.statements, self.shapes, self.dimensions, self.known_part)
        if "dependencies" in vars(self):  # they are costly, and still hold
            vars(bound)["dependencies"] = self.dependencies.with_constants(constants, self.shapes)
        return bound


def new_variable(
    hint: str,
    loops: tuple[Loop, ...],
    constants: ConstantsBuilder,
    shapes: dict[str, tuple[int, ...]],
    origin: str | None = None,
) -> Ref:
    """The element, at the current point of `loops`, of a new variable with those axes.

    A new parameter gives as its `origin` the variable that it stands for, so that messages can name that one.
    """
    name = constants.new_name(hint, origin)
    shapes[name] = constants.shape(loops)
    return Ref(name, indexes_of(loops))


def restrict[S: Statement](statement: S, keep: Array, constants: ConstantsBuilder, hint: str) -> list[S]:
    """The statement at only the points that the mask `keep` marks: a list of one statement, or of none."""
    if keep.all() or not keep.any():
        return [statement] if keep.any() else []
    keep = keep.reshape(constants.shape(statement.loops))
    cut = [axis for axis in range(keep.ndim) if (keep != keep.take([0], axis)).any()]
    chosen = np.nonzero(keep[tuple(slice(None) if axis in cut else 0 for axis in range(keep.ndim))])
    first = statement.loops[cut[0]]
    flat = constants.loop(first.index, len(chosen[0]), f"n_{hint}")
    values: dict[str, Expr] = {
        statement.loops[axis].index: constants.look_up(hint, positions, Index(flat.index))
        for axis, positions in zip(cut, chosen, strict=True)
    }
    loops = tuple(
        flat if loop is first else loop for loop in statement.loops if loop is first or loop.index not in values
    )
    return [statement.reindexed(loops, values)]
