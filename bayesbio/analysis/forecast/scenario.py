"""The one path from a fit to other inputs, on which predictions, effects and fitted curves all stand.

The statistics of the fitted data are frozen, the model is joined to the inputs, and the fit's draws are carried over.
A prediction then simulates what is left, and standardisation averages over it.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ...data import Source
from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...inference.quantities import Draws, random_elements
from ...inference.tails import Carried
from ...model.binding.bound import Bound
from ...model.inputs import Inputs
from ...model.ir.statements import Distribution, Draw
from ...numerics.arrays import Array
from ..bare import require_model
from ..derived import without_added
from ..freezing import Changes, freeze
from ..rows import aligned_axes, per_row
from .new_inputs import new_inputs, sized_by, unobserved


@dataclass(frozen=True)
class Scenario:
    problem: Problem  # the fitted model, with its statistics frozen, and the inputs
    outcomes: list[str] = field(default_factory=list)  # those that are left to predict
    afresh: Collection[str] = ()  # the unknowns that do not keep their fitted draws
    fitted_unknowns: Mapping[str, str] = field(default_factory=dict)  # the copies of unknowns, with their originals

    def fitted_draws(self, posterior: Posterior, chosen: Array | slice = slice(None)) -> tuple[Draws, Carried]:
        """The `chosen` draws of each chain, for the elements that keep their fitted values."""
        old, bound = posterior.problem.bound, self.problem.bound
        chains = posterior.settings.chains
        count = chains * len(np.arange(posterior.settings.draws)[chosen])
        wanted = random_elements(bound)
        state, placed, fitted = {}, {}, {}
        for name, elements in random_elements(old).items():
            if name in wanted and name in posterior.state and name not in self.afresh:
                moved = moved_elements(elements, old.shapes[name], bound.shapes[name])
                kept = np.isin(moved, wanted[name])
                fitted[name], placed[name] = elements[kept], moved[kept]
                values = posterior.unrounded_state[name][:, chosen]
                state[name] = (values if kept.all() else values[..., kept]).reshape(count, -1)
        for copy, name in self.fitted_unknowns.items():
            whole = posterior.draws.completed(name).reshape(chains, posterior.settings.draws, -1)
            placed[copy], state[copy] = wanted[copy], whole[:, chosen].reshape(count, -1)
        return Draws(bound, state, count, placed), Carried(posterior.draws, placed, fitted)


def at_fitted_rows(problem: Problem) -> Scenario:
    """The fitted model and data, in the form in which any covariate may be given other values."""
    require_model(problem := without_added(problem))
    declaration = freeze(problem.bound, outcome_names(problem.bound), Changes.of_everything(problem.bound)).declaration
    return Scenario(problem if declaration is problem.declaration else replace(problem, declaration=declaration))


def outcome_names(bound: Bound) -> list[str]:
    """The names of the observed variables, in the order of their declaration."""
    declared = (variable.name for variable in bound.declaration.variables if variable.role == "observed")
    scored = (s for s in bound.statements if bound.is_likelihood(s) and s.target.name in bound.shapes)
    return list(dict.fromkeys((*declared, *(bound.declared_name(s.target.name) for s in scored))))


def blanked(problem: Problem, outcomes: Collection[str]) -> Inputs:
    blanks = {name: np.full(problem.bound.shapes[name], np.nan) for name in outcomes}
    return replace(problem.inputs, values={**problem.inputs.values, **blanks})


def at_new_data(
    problem: Problem, data: Source | None, columns: Mapping[str, str], values: Mapping[str, object]
) -> Scenario:
    """The fitted model, joined to the new data. Bad data are refused here, without a fit."""
    require_model(problem := without_added(problem))
    if not (fitted_outcomes := outcome_names(old := problem.bound)):
        raise InputError(
            "The model has no outcome to predict: its likelihood is only custom terms, or it has none. "
            "A survival fit predicts through curves() and summary() of bayesbio.fields.survival."
        )
    if columns and data is None and not values:
        raise InputError("Columns are named, but there are no new data to take them from.")
    if data is None and not values:
        inputs = blanked(problem, fitted_outcomes)
        outcomes = fitted_outcomes
        new_rows = False
        changes = Changes.of_replicates(outcomes)
    else:
        sources = [] if data is None else [data]
        inputs, outcomes, new_rows = new_inputs(problem, fitted_outcomes, sources, columns, values)
        redrawn = per_row(problem.declaration, outcomes) & random_elements(old).keys() if new_rows else set()
        changes = Changes.between(old, problem.inputs, inputs, {*outcomes, *redrawn})
    frozen = freeze(old, fitted_outcomes, changes)
    declaration = sized_by(frozen.declaration, outcomes, changes.names & inputs.values.keys())
    statements = (
        Draw(target=s.target, loops=s.loops, distribution=Distribution("Flat"))
        if s.target.name in frozen.random_copies
        else s
        for s in unobserved(declaration, outcomes).statements
    )
    at_new = replace(problem, declaration=replace(declaration, statements=tuple(statements)), inputs=inputs)
    _check_all_rows_used(old, at_new, outcomes)
    afresh = {*fitted_outcomes, *(per_row(at_new.declaration, outcomes) if new_rows else ())}
    return Scenario(at_new, outcomes, afresh, frozen.random_copies)


def _check_all_rows_used(old: Bound, at_new: Problem, outcomes: list[str]) -> None:
    """A BUGS loop that kept its fitted length would pass over the last of the new rows."""
    shapes = at_new.bound.shapes
    for outcome in outcomes:
        for axis, aligned in aligned_axes(at_new.declaration, outcome).items():
            for name, data_axis in sorted(aligned):
                given = at_new.inputs.values.get(name)
                if given is None or np.array_equal(given, old.constants.arrays.get(name, []), equal_nan=True):
                    continue
                if (
                    shapes[name][data_axis] > shapes[outcome][axis]
                    and old.shapes[name][data_axis] == old.shapes[outcome][axis]
                ):
                    raise InputError(
                        f"The new {name} has {shapes[name][data_axis]} values, but the loop over {outcome} covers only "
                        f"{shapes[outcome][axis]}. Give the loop's new length too."
                    )


def moved_elements(elements: Array, old: tuple[int, ...], new: tuple[int, ...]) -> Array:
    """The flat places of the same subscripts in another shape, or -1 where there is none."""
    if not old:
        return elements
    at = np.unravel_index(elements, old)
    inside = np.all([positions < size for positions, size in zip(at, new, strict=True)], axis=0)
    return np.where(inside, np.ravel_multi_index(at, new, mode="clip"), -1)
