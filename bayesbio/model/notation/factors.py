"""Finds a factor's coefficients in a sum over its indicator columns.

    sum(beta[k] * (arm[i] == k + 1) for each k)

becomes `beta[arm[i]]`, where a level that has no coefficient has 0.
"""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from ..ir.expressions import (
    ONE,
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Label,
    Loop,
    Nested,
    Over,
    Pick,
    Ref,
    Table,
    call,
    free_indexes,
    map_children,
    substitute,
    transform,
    walk,
)
from ..ir.statements import Declaration, Statement

MOST_LEVELS = 6  # that are written out one by one
PLACEHOLDER_LEVELS = ("its first level", "other levels")  # of a formula's factor, until there are data


def multiplied(expr: Expr) -> list[Expr]:
    """The factors of a product."""
    is_product = isinstance(expr, Call) and expr.function == "multiply"
    return [part for arg in expr.args for part in multiplied(arg)] if is_product else [expr]  # type: ignore[attr-defined]


def _position(expr: Expr, index: Index, at: int) -> float | None:
    """The value of the small formulas by which a column finds its level."""
    match expr:
        case Const(value):
            return value
        case Index() if expr == index:
            return at
        case Pick(Table(values), (inner,)) if inner == index and isinstance(entry := values[at], int | float):
            return entry
        case Call("add" | "greater_equal" as function, (left, right)):
            first, second = _position(left, index, at), _position(right, index, at)
            if first is not None and second is not None:
                return first + second if function == "add" else first >= second
    return None


def _numbered(node: Expr, labels: Mapping[str, tuple[str, ...]]) -> Expr:
    is_known = isinstance(node, Label) and node.text in labels.get(node.dim, ())
    return Const(labels[node.dim].index(node.text)) if is_known and isinstance(node, Label) else node


@dataclass
class Factors:
    declaration: Declaration
    dims: dict[str, list[str]] = field(default_factory=dict)  # those that run over levels, with the levels left out

    def indexed(self, expr: Expr) -> Expr:
        """`expr` with each sum over indicators replaced."""
        expr = map_children(expr, self.indexed)
        match expr:
            case Call("sum", (Over(loops, body),)):
                if isinstance(body, Call) and body.function == "sum" and isinstance(inner := body.args[0], Over):
                    loops, body = loops + inner.loops, inner.body
                kept = []
                for loop in loops:
                    if (without := self._without(Index(loop.index), body)) is None:
                        kept.append(loop)
                    else:
                        body = without
                return call("sum", Over(tuple(kept), body)) if kept else body
            case Call("equal", (Ref() as column, position)) if not free_indexes(position):
                labels = {column.name: PLACEHOLDER_LEVELS, **self.declaration.labels}
                numbered = transform(position, lambda node: _numbered(node, labels))
                is_placeholder = any(isinstance(n, Label) and n.text in PLACEHOLDER_LEVELS for n in walk(position))
                is_known = column.name in self.declaration.labels or is_placeholder
                if is_known and (at := _position(numbered, Index(""), 0)) in range(len(labels[column.name])):
                    return call("equal", column, Label(column.name, labels[column.name][int(at or 0)]))
        return expr

    def by_level(self, statement: Statement) -> list[Statement]:
        """A statement for each level, if there is only one, or if a few levels each have their own numbers."""
        over_levels = tuple(loop for loop in statement.loops if loop.index in self.dims)
        cells = self._few_cells(over_levels)
        has_table = any(isinstance(node, Table) for expr in statement.expressions() for node in walk(expr))
        statements = [statement]
        if len(cells) == 1 or (cells and has_table):
            others = tuple(loop for loop in statement.loops if loop not in over_levels)
            statements = [statement.reindexed(others, cell) for cell in cells]
        return [each.map(lambda expr: transform(expr, self._term_by_term)) for each in statements]

    def _few_cells(self, loops: tuple[Loop, ...]) -> list[dict[str, Expr]]:
        """Each combination of levels. There are none if the loops run over anything else, or over too many."""
        dims = [loop.index for loop in loops]
        if not dims or not all(dim in self.dims for dim in dims):
            return []
        levels = [[Label(dim, label) for label in self.declaration.labels[dim]] for dim in dims]
        is_few = math.prod(map(len, levels)) <= MOST_LEVELS
        return [dict(zip(dims, cell, strict=True)) for cell in itertools.product(*levels)] if is_few else []

    def _term_by_term(self, node: Expr) -> Expr:
        """Writes out a sum over a few levels, and looks up the number that a table has for a level."""
        match node:
            case Call("sum", (Over(loops, body),)) if cells := self._few_cells(loops):
                return sum((transform(substitute(body, cell), self._term_by_term) for cell in cells), ZERO)
            case Pick(Table(values), indices):
                entry: Nested = values
                for at in (_numbered(index, self.declaration.labels) for index in indices):
                    if not isinstance(at, Const) or not isinstance(entry, tuple) or at.value not in range(len(entry)):
                        return node
                    entry = entry[int(at.value)]
                return node if isinstance(entry, tuple) else Const(entry)
        return node

    def _without(self, index: Index, body: Expr) -> Expr | None:
        if not (labels := self.declaration.labels.get(index.name)):
            return None
        parts = multiplied(body)
        indicators = {part: indicator for part in parts if (indicator := self._indicator(part, index, labels))}
        others = [part for part in parts if part not in indicators]
        if not indicators or not all(_only_subscripts(part, index) for part in others):
            return None
        columns, chosen, levels = zip(*indicators.values(), strict=True)
        if tuple(map(":".join, zip(*chosen, strict=True))) != labels:
            return None
        every_cell = itertools.islice(itertools.product(*levels), len(labels) + 100)
        self.dims[index.name] = [cell for cell in map(":".join, every_cell) if cell not in labels]
        product: Expr = ONE
        for part in others:
            product *= _at_levels(part, index, columns)
        return product

    def _indicator(
        self, part: Expr, index: Index, labels: tuple[str, ...]
    ) -> tuple[Expr, list[str], tuple[str, ...]] | None:
        """The column that `part` tests, the level that each value of the index stands for, and all the levels."""
        match part:
            case Call("equal", (Ref() as column, position)) if free_indexes(position) == {index.name}:
                is_placeholder = PLACEHOLDER_LEVELS[1] in labels[-1]
                levels = self.declaration.labels.get(column.name, PLACEHOLDER_LEVELS if is_placeholder else ())
                tested: Expr = column
            case Call("add", (Call("multiply", (tested, position)), rest)) if rest == (1 - tested) * (1 - position):
                levels = ("FALSE", "TRUE")
            case _:
                return None
        places = [_position(position, index, at) for at in range(len(labels))]
        if index.name in free_indexes(tested) or not all(place in range(len(levels)) for place in places):
            return None
        return tested, [levels[int(place or 0)] for place in places], levels


def _only_subscripts(part: Expr, index: Index) -> bool:
    nodes = list(walk(part))
    return nodes.count(index) == sum(node.indices.count(index) for node in nodes if isinstance(node, Ref))


def _at_levels(expr: Expr, index: Index, columns: tuple[Expr, ...]) -> Expr:
    if isinstance(expr, Ref) and index in expr.indices:
        return Ref(expr.name, tuple(new for old in expr.indices for new in (columns if old == index else (old,))))
    return map_children(expr, lambda child: _at_levels(child, index, columns))
