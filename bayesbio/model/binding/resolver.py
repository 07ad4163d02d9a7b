"""Replaces what an expression leaves open, such as sizes and labels, with what the data say."""

import numpy as np

from ...errors import InputError, unknown
from ..ir.expressions import (
    ZERO,
    Call,
    Const,
    Expr,
    Label,
    Loop,
    Over,
    Ref,
    Size,
    free_indexes,
    map_children,
    names_read,
    used_loops,
    walk,
)
from ..ir.statements import Define, anonymous_size, base_dimension
from ..tables.functions import FUNCTIONS, equal, where
from .bound import Draft
from .checks import Checker, check_rank
from .dependencies import read_of
from .domains import from_zero
from .ragged import IDENTITY


class Resolver:
    """It sees the shapes and the known parts of `bound` as binding settles them."""

    def __init__(self, bound: Draft) -> None:
        self.bound = bound
        self.constants = bound.constants
        self.shapes = bound.shapes
        self.known_part = bound.known_part
        self.targets = {statement.target.name for statement in bound.declaration.statements}
        self.sizes: dict[Size, Expr] = {}

    def resolve(self, expr: Expr, scope: tuple[Loop, ...]) -> Expr:
        """Sizes become numbers, inner loops count from 0, and reads of a variable's known part become data."""
        if isinstance(expr, Size):
            if expr not in self.sizes:
                self.sizes[expr] = self._size(expr)
            return self.sizes[expr]
        if isinstance(expr, Call) and expr.function == "same_length":
            return self._same_length(*expr.args, scope=scope)
        if isinstance(expr, Label):
            labels = self.bound.dimensions.get(expr.dim)
            if not isinstance(labels, tuple) or expr.text not in labels:
                raise unknown(f"{expr.dim} label", expr.text, labels if isinstance(labels, tuple) else ())
            return self.constants.add(f"{expr.dim}_position", labels.index(expr.text))
        if isinstance(expr, Over):
            loops, body = from_zero(expr, scope, self.constants, self.resolve)
            return Over(loops, ZERO if self._is_empty(loops) else self.resolve(body, scope + loops))
        if isinstance(expr, Ref):
            check_rank(expr, self.bound)
        expr = map_children(expr, lambda child: self.resolve(child, scope))
        match expr:
            case Call(reduction, (Over(loops, _),)) if reduction in IDENTITY and self._is_empty(loops):
                return Const(IDENTITY[reduction])
        if isinstance(expr, Call) and expr.function == "equals" and (written_out := FUNCTIONS["equals"].build):
            return written_out(*expr.args)  # so that every later stage sees a comparison
        if isinstance(expr, Call) and expr.function == "multiply":
            return self._product(expr)
        if isinstance(expr, Ref) and expr.name not in self.constants:
            if expr.name not in self.shapes and expr.name not in self.targets:
                raise InputError(f"{expr.name} is used, but neither the model nor the data give it a value.")
            if expr.name in self.known_part and self.constants.is_data(*expr.indices):
                known = Ref(self.known_part[expr.name], expr.indices)
                nested: Expr = known
                for loop in reversed(scope):  # the length of each may depend on those before it
                    nested = Over((loop,), nested)
                Checker(self.bound, Define(target=expr, loops=(), expr=known)).subscripts(nested)
                elements = read_of(known, (), scope, self.constants, self.shapes).elements
                return expr if np.isnan(self.constants.arrays[known.name].ravel()[elements]).any() else known
        return expr

    def _is_empty(self, loops: tuple[Loop, ...]) -> bool:
        """Whether the loops never run, so that what they would read need not exist."""
        return any(not free_indexes(loop.stop) and not self.constants.size(loop) for loop in loops)

    def _product(self, product: Call) -> Expr:
        """A count of zero times the log of that count is zero, as deviance formulas expect."""
        for factor, other in (product.args, product.args[::-1]):
            logs = (node.args[0] for node in walk(other) if isinstance(node, Call) and node.function == "log")
            if names_read(factor) and self.constants.is_data(factor) and any(factor in walk(inner) for inner in logs):
                return where(equal(factor, 0), 0, product)
        return product

    def _same_length(self, first: Expr, second: Expr, *, scope: tuple[Loop, ...]) -> Expr:
        """A variable that has no shape yet takes the length of what defines it."""
        first = self.resolve(first, scope)
        if not (isinstance(second, Size) and second.name not in self.shapes):
            second = self.resolve(second, scope)
            if not self.constants.is_data(first, second):
                raise InputError("The length of a vector must be fixed by the data.")
            points = self.constants.points(used_loops(scope, first, second))
            first_lengths, second_lengths = (np.maximum(self.constants.at(size, points), 0) for size in (first, second))
            if len(differing := np.flatnonzero(first_lengths != second_lengths)):
                lengths = f"{first_lengths[differing[0]]:g} and {second_lengths[differing[0]]:g}"
                raise InputError(f"The lengths do not match: they are {lengths}.")
        return first

    def _size(self, size: Size) -> Expr:
        if size.axis is not None:
            if size.axis >= len(self.shapes.get(size.name, ())):
                raise InputError(f"Nothing gives the length of dimension {size.axis + 1} of {size.name}.")
            return self.constants.add(f"n_{size.name}", self.shapes[size.name][size.axis])
        if (literal := anonymous_size(size.name)) is not None:
            return Const(literal)
        if (dim := base_dimension(size.name)) != size.name:
            return self.resolve(Size(dim), ())
        labels = self.bound.dimensions[dim]
        return self.constants.add(f"n_{dim}", labels if isinstance(labels, int) else len(labels))
