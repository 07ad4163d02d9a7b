"""The data at which to predict: the new values, and the fitted ones wherever those still hold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...data import Source, load
from ...errors import InputError
from ...inference.problem import Problem
from ...model.binding.layout import needs_of
from ...model.inputs import Inputs
from ...model.ir.expressions import names_read
from ...model.ir.statements import ROW, Declaration, Define, Draw
from ..rows import per_row


def new_inputs(
    problem: Problem,
    declaration: Declaration,
    outcomes: list[str],
    sources: list[Source],
    columns: Mapping[str, str],
    values: Mapping[str, object],
) -> tuple[Inputs, list[str], bool]:
    """The inputs, the outcomes that are left to predict, and whether the rows are new ones."""
    old = problem.bound
    # An outcome on which others depend, such as a covariate with a distribution, may be given.
    read = names_read(
        *(expr for s in declaration.statements if isinstance(s, Draw | Define) for expr in s.expressions())
    )
    needs = [
        need
        for need in needs_of(declaration)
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
    in_rows = per_row(declaration, outcomes).difference(outcomes)
    by_row = [need.name for need in needs if need.name in in_rows]
    new_rows = not by_row or any(name in new.values for name in by_row)
    if new_rows and (absent := [name for name in by_row if name not in new.values]):
        raise InputError(f"The new data have no '{absent[0]}'. Say --column {absent[0]}=COLUMN if it has another name.")
    labels = {**problem.inputs.labels, **new.labels}
    sizes = {name: len(own) for name, own in labels.items()}
    if new_rows:
        sizes[ROW] = max((len(np.atleast_1d(new.values[name])) for name in by_row), default=1)
    merged = {name: array for name, array in problem.inputs.values.items() if name not in outcomes}
    for name in (*(need.name for need in needs), *outcomes):
        dims, given = old.dims(name), new.values.get(name)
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
