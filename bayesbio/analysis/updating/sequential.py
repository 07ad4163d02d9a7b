"""Sequential updating: a posterior as the prior for the next data."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...data import Source, load
from ...errors import InputError
from ...inference.problem import Problem, Provenance
from ...model.binding.layout import needs_of
from ...model.builder.model import Model
from ...model.inputs import Inputs
from ...model.ir.expressions import Index, Over, Ref, walk
from ...model.ir.statements import ROW
from ..bare import require_model
from ..forecast.prediction import outcome_names
from ..rows import per_row
from .next_prior import exact_prior


def updated_problem(
    problem: Problem, data: Source | None, columns: Mapping[str, str], values: Mapping[str, object]
) -> Problem:
    """Its posterior is that of the old and the new data together.

    A closed form becomes the prior. Any other posterior is carried whole, by keeping the old rows before the new.
    """
    require_model(problem)
    declaration, old, outcomes = problem.declaration, problem.inputs, outcome_names(problem.bound)
    if data is None and not values:
        raise InputError("There are no new data to update with.")
    by_row = per_row(declaration, outcomes)
    needs = [need for need in needs_of(declaration) if need.name in old.values]
    # Even a single number is asked for again: the old sample size, kept in silence, would give a wrong answer.
    needs = [replace(need, required=True) for need in needs]
    loaded = load(
        [] if data is None else [data],
        needs,
        columns=columns,
        overrides=values,
        levels=old.labels,
        distinct=problem.data.distinct,
    )
    new, labels = loaded.inputs.values, {**old.labels, **loaded.inputs.labels}
    origin = problem.data.origin if problem.data.caveat else "user"
    provenance = Provenance(
        origin,
        f"{problem.data.source} Updated with new data.".strip(),
        problem.data.caveat,
        loaded.description,
        loaded.notes,
        problem.data.distinct,
    )
    # New groups, new rows' own effects and centring on the data all make the old parameters mean something else.
    if labels == old.labels and not _tied_to_rows(problem, by_row) and (priors := exact_prior(problem)) is not None:
        inputs = replace(loaded.inputs, labels=labels)
        own = Model.of(declaration).with_priors(priors).declaration
        return replace(problem, declaration=own, inputs=inputs, prior="updated", data=provenance)
    merged, rows = dict(old.values), problem.bound.dimensions.get(ROW)
    for name, given in new.items():
        stacks = problem.bound.dims(name)[:1] == (ROW,) or (
            old.values[name].shape == (rows,) and name not in old.by_group
        )
        if stacks and np.shape(given)[1:] == old.values[name].shape[1:]:
            merged[name] = np.concatenate([old.values[name], np.atleast_1d(given)])
        elif name in outcomes or not np.array_equal(given, old.values[name], equal_nan=True):
            raise InputError(
                f"This posterior has no closed form, and the new {name} cannot be added as further rows. Fit all the "
                "data at once, or give the next fit prior=fit.as_prior(approximate=True)."
            )
    return replace(problem, inputs=Inputs(merged, labels, old.by_group), data=provenance)


def _tied_to_rows(problem: Problem, by_row: set[str]) -> bool:
    """Whether a parameter belongs to a row, or the model takes a sum or a mean over the rows."""
    bound, own = problem.bound, by_row - problem.bound.known_part.keys()
    nodes = (node for s in problem.declaration.statements for expr in s.expressions() for node in walk(expr))
    return any(bound.is_parameter(s) and s.target.name in own for s in bound.statements) or any(
        isinstance(read, Ref) and read.name in by_row and read.indices[:1] == (Index(loop.index),)
        for node in nodes
        if isinstance(node, Over)
        for loop in node.loops
        for read in walk(node)
    )
