"""Gives the inputs the shapes that the model declares, and finds the length and labels of every dimension."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from ...errors import InputError, unknown
from ...numerics.arrays import Array
from ..inputs import Inputs, Need
from ..ir.expressions import Ref, Size, names_read, walk
from ..ir.statements import EVENT, ROW, Declaration, Define, Draw, Statement, Variable, anonymous_size, base_dimension

type Dimensions = dict[str, tuple[str, ...] | int]


def needs_of(declaration: Declaration) -> list[Need]:
    """What the model asks of the data."""
    statements = declaration.statements
    binary = {
        statement.target.name
        for statement in statements
        if isinstance(statement, Draw) and statement.distribution.family == "Bernoulli"
    }
    indicators = (
        statement.expr for statement in statements if isinstance(statement, Define) and statement.target.name == EVENT
    )
    kinds: dict[str, Literal["binary", "event"]] = {expr.name: "event" for expr in indicators if isinstance(expr, Ref)}
    kinds |= dict.fromkeys(binary, "binary")
    used = _names_used(statements)
    # A loop that starts where another ended, such as that over three-arm trials, is often empty.
    certain = _names_used([statement for statement in statements if not _continues(statement)]) | _names_in_bounds(
        statements
    )
    return [
        Need(
            variable.name,
            "group" if variable.role == "index" else kinds.get(variable.name, "number"),
            required=variable.role == "index" or (variable.role != "node" and variable.name in certain),
            exact_case=variable.dims is None,
            factor_as_codes=declaration.origin == 1,
        )
        for variable in declaration.variables
        if variable.role not in ("parameter", "derived", "prepared")
        and (variable.name in used or variable.role == "index")
    ]


def _continues(statement: Statement) -> bool:
    return bool(statement.loops and names_read(statement.loops[0].start))


def _names_in_bounds(statements: Sequence[Statement]) -> set[str]:
    return names_read(
        *(end for statement in statements for loop in statement.loops[:1] for end in (loop.start, loop.stop))
    )


def _names_used(statements: Sequence[Statement]) -> set[str]:
    exprs = [
        expr
        for statement in statements
        for expr in (
            statement.value,
            *statement.expressions(),
            *(end for loop in statement.loops for end in (loop.start, loop.stop)),
        )
    ]
    return names_read(*exprs) | {node.name for expr in exprs for node in walk(expr) if isinstance(node, Size)}


def lay_out(declaration: Declaration, inputs: Inputs) -> tuple[dict[str, Array], Dimensions]:
    layout = _Layout(declaration, inputs)
    return dict(layout.arrays()), layout.complete()


class _Layout:
    def __init__(self, declaration: Declaration, inputs: Inputs) -> None:
        self.declaration = declaration
        self.inputs = inputs
        self.groups = [variable.name for variable in declaration.variables if variable.role == "index"]
        self.dimensions: Dimensions = dict(declaration.labels)
        for name in declaration.labels.keys() & inputs.labels.keys():
            if new := [label for label in inputs.labels[name] if label not in declaration.labels[name]]:
                raise unknown(f"fitted level of {name}", new[0], declaration.labels[name])
        self.dimensions |= {name: inputs.labels[name] for name in self.groups if name in inputs.labels}
        self.set_by = {dim: f"the dimension '{dim}'" for dim in self.dimensions}

    def size(self, dim: str) -> int | None:
        known = self.dimensions.get(base_dimension(dim), anonymous_size(dim))
        return len(known) if isinstance(known, tuple) else known

    def require(self, dim: str, size: int, name: str) -> None:
        expected = self.size(dim)
        dim = base_dimension(dim)
        if expected is None:
            self.dimensions[dim] = size
            self.set_by[dim] = name
        elif expected != size:
            unit = "rows" if dim == ROW else "values"
            other = self.set_by.get(dim, "its declaration")
            raise InputError(f"The lengths do not match: {name} has {size} {unit}, but {other} has {expected}.")

    def arrays(self) -> Iterator[tuple[str, Array]]:
        given = []
        for need in needs_of(self.declaration):
            variable = self.declaration.variable(need.name)
            assert variable is not None
            if need.name in self.inputs.values:
                given.append((variable, np.asarray(self.inputs.values[need.name], float)))
            elif need.required:
                raise InputError(f"The data have no '{need.name}'.")
        # Single numbers come last, because they are repeated to whatever length the rest have settled.
        for variable, array in sorted(given, key=lambda pair: pair[1].ndim == 0):
            if array.size == 0:
                raise InputError(f"The data have no rows: {variable.name} is empty.")
            yield variable.name, array if variable.dims is None else self.shaped(variable, variable.dims, array)

    def shaped(self, variable: Variable, dims: tuple[str, ...], array: Array) -> Array:
        name = variable.name
        if array.size == 1 and array.ndim != len(dims):
            repeated = variable.role == "data" and array.ndim == 0
            array = np.full([(self.size(dim) or 1) if repeated else 1 for dim in dims], array.item())
        if array.ndim != len(dims):
            wanted = f"an array over {' and '.join(dims)}" if dims else "a single number"
            raise InputError(f"{name} must be {wanted}, but the data give it the shape {array.shape}.")
        if len(dims) == 1 and dims[0] in self.groups and name != dims[0]:
            array = self.by_group(name, dims[0], array)
        for dim, size in zip(dims, array.shape, strict=True):
            self.require(dim, size, name)
        return array

    def by_group(self, name: str, group: str, column: Array) -> Array:
        """A long table repeats a group's own value in each of its rows."""
        codes = np.ravel(self.inputs.values[group]).astype(int)
        if len(column) != len(codes) or name in self.inputs.by_group:
            return column
        values = np.full(self.size(group) or 0, np.nan)
        values[codes[::-1]] = column[::-1]
        if len(differing := np.flatnonzero(~np.isclose(values[codes], column, 0, 0, equal_nan=True))):
            row = differing[0]
            label = self.inputs.labels[group][codes[differing[0]]]
            raise InputError(
                f"{name} in row {row + 1} is {column[row]:g}, but an earlier row of {group} {label} has "
                f"{values[codes[row]]:g}. It must be the same in all the rows of one {group}."
            )
        return values

    def complete(self) -> Dimensions:
        pairs = [pair for a, b in self.declaration.equal_sizes for pair in ((a, b), (b, a))]
        for known, other in pairs * 2:
            if (size := self.size(known)) is not None:
                source = self.set_by.get(base_dimension(known), "a list in the model")
                self.set_by.setdefault(base_dimension(other), "a list in the model")
                self.require(other, size, source)
        for variable in self.declaration.variables:
            for dim in () if variable.role == "data" else variable.dims or ():
                if self.size(dim) is None:
                    raise InputError(
                        f"Nothing gives the length of the dimension '{dim}' of {variable.name}. Declare it with "
                        f"model.index('{dim}') or model.dimension('{dim}', ...), or give data that run over it."
                    )
        return self.dimensions
