"""The data at which to predict: the new values, and the fitted ones wherever those still hold."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ...data import Source, load
from ...errors import InputError
from ...inference.problem import Problem
from ...model.binding.layout import needs_of
from ...model.inputs import Inputs
from ...model.ir.expressions import Expr, Loop, Size, names_read, transform
from ...model.ir.statements import ROW, Declaration, Define, Draw
from ..freezing import Changes, freeze
from ..freezing.dimensions import Dimensions
from ..rows import per_row


def unobserved(declaration: Declaration, outcomes: Collection[str]) -> Declaration:
    """The model in which the outcomes are neither censored nor computed from the data."""
    kept = (s for s in declaration.statements if not (isinstance(s, Define) and s.target.name in outcomes))
    statements = (
        replace(s, censored=(None, None)) if isinstance(s, Draw) and s.target.name in outcomes else s for s in kept
    )
    return replace(declaration, statements=tuple(statements))


def new_inputs(
    problem: Problem,
    outcomes: list[str],
    sources: list[Source],
    columns: Mapping[str, str],
    values: Mapping[str, object],
) -> tuple[Inputs, list[str], bool]:
    """The inputs, the outcomes that are left to predict, and whether the rows are new ones."""
    old = problem.bound
    # A column that only fed a statistic, such as the weights of a mean, is not needed again.
    frozen = unobserved(freeze(old, outcomes, Changes.of_everything(old)).declaration, outcomes)
    # An outcome on which others depend, such as a covariate with a distribution, may be given.
    read = names_read(*(expr for s in frozen.statements if isinstance(s, Draw | Define) for expr in s.expressions()))
    needs = [
        need
        for need in needs_of(unobserved(problem.declaration, outcomes))
        if need.name in problem.inputs.values and (need.name not in outcomes or need.name in read)
    ]
    optional = [replace(need, required=False) for need in needs]
    new = load(
        sources,
        optional,
        columns=columns,
        overrides=values,
        levels=problem.inputs.labels,
        distinct=problem.data.distinct,
    ).inputs
    if needs and not new.values:
        raise InputError(f"The new data give none of what the model reads: {', '.join(need.name for need in needs)}.")
    outcomes = [name for name in outcomes if name not in new.values or np.isnan(new.values[name]).any()]
    in_rows = per_row(frozen, outcomes).difference(outcomes) & {need.name for need in needs_of(frozen)}
    by_row = [need.name for need in needs if need.name in in_rows]
    new_rows = not by_row or any(name in new.values for name in by_row)
    if new_rows and (absent := [name for name in by_row if name not in new.values]):
        raise InputError(f"The new data have no '{absent[0]}'. Say --column {absent[0]}=COLUMN if it has another name.")
    labels = {**problem.inputs.labels, **new.labels}
    sizes = {name: len(dim_labels) for name, dim_labels in labels.items()}
    if new_rows:
        sizes[ROW] = max((len(np.atleast_1d(new.values[name])) for name in by_row), default=1)
    merged = {name: array for name, array in problem.inputs.values.items() if name not in outcomes}
    for name in (*(need.name for need in needs), *outcomes):
        dims = old.dims(name)
        given = new.values.get(name)
        shape = tuple(sizes.get(dim, size) for dim, size in zip(dims, old.shapes[name], strict=True))
        if given is None and name in outcomes:
            merged |= {} if "" in dims else {name: np.full(shape, np.nan)}  # in BUGS the loops give the shape
        elif len(dims) == 1 and dims[0] in labels and name != dims[0]:  # one value for each group
            known = old.constants.arrays[old.known_part.get(name, name)]
            merged[name] = np.r_[known, np.full(shape[0] - old.shapes[name][0], np.nan)]
            if given is not None:
                merged[name][new.values[dims[0]].astype(int) if dims[0] in new.values else slice(None)] = given
        elif given is not None:
            merged[name] = np.broadcast_to(given, shape) if given.ndim == 0 and dims == (ROW,) else given
    return Inputs(merged, labels, frozenset(merged)), outcomes, new_rows


def sized_by(declaration: Declaration, outcomes: Collection[str], changed: Collection[str]) -> Declaration:
    """A BUGS program may count its rows as `length(y)`. The new rows have no `y`, so a new column is counted."""
    dimensions = Dimensions(declaration, outcomes)
    given = {variable.name for variable in declaration.variables if variable.role in ("data", "node")}
    given = given.intersection(changed).difference(outcomes)

    def resized(node: Expr) -> Expr:
        if (
            isinstance(node, Size)
            and node.name not in given
            and (rows := dimensions.of_length(node)) in dimensions.rows
        ):
            return next((axis for axis in dimensions.axes(rows) if axis.name in given and node.axis is not None), node)
        return node

    def change(expr: Expr) -> Expr:
        return transform(expr, resized)

    statements = (
        replace(s.map(change), loops=tuple(Loop(loop.index, loop.start, change(loop.stop)) for loop in s.loops))
        for s in declaration.statements
    )
    return replace(declaration, statements=tuple(statements))
