"""Sequential updating: a posterior as the prior for the next data."""

from collections.abc import Mapping
from dataclasses import replace

from ...data import Source, load
from ...errors import InputError
from ...inference.problem import Problem, Provenance
from ...model.binding.layout import needs_of
from ...model.builder.model import Model
from ...model.inputs import Inputs
from ...model.ir.expressions import Index, Over, Ref, walk
from ...model.ir.statements import Declaration
from ..bare import require_model
from ..event_times import TIME
from ..forecast.scenario import outcome_names
from ..freezing import Changes, freeze, uses_statistics
from ..rows import per_row
from .next_prior import exact_prior
from .stacking import stacked
from .survival import for_all_rows


def updated_problem(
    problem: Problem, data: Source | None, columns: Mapping[str, str], values: Mapping[str, object]
) -> Problem:
    """Its posterior is that of the old and the new data together.

    A closed form becomes the prior. Any other posterior is carried whole, by keeping the old rows before the new.
    Either way the parameters keep their meaning, because a statistic such as a mean stays that of the first fit.
    """
    require_model(problem)
    declaration = problem.declaration
    old = problem.inputs
    outcomes = outcome_names(problem.bound)
    if data is None and not values:
        raise InputError("There are no new data to update with.")
    needs = [need for need in needs_of(declaration) if need.name in old.values]
    still_read = needs_of(freeze(problem.bound, outcomes, Changes.of_everything(problem.bound)).declaration)
    only_in_statistics = {need.name for need in needs} - {need.name for need in still_read}
    # Even a single number is asked for again: the old sample size, kept in silence, would give a wrong answer.
    needs = [replace(need, required=need.name not in only_in_statistics) for need in needs]
    loaded = load(
        [] if data is None else [data],
        needs,
        columns=columns,
        overrides=values,
        levels=old.labels,
        distinct=problem.data.distinct,
    )
    new = {name: given for name, given in loaded.inputs.values.items() if name not in only_in_statistics}
    labels = {**old.labels, **loaded.inputs.labels}
    origin = problem.data.origin if problem.data.caveat else "user"
    provenance = Provenance(
        origin,
        f"{problem.data.source} Updated with new data.".strip(),
        problem.data.caveat,
        loaded.description,
        loaded.notes,
        problem.data.distinct,
    )

    def joined_to(inputs: Inputs) -> Problem:
        changes = Changes.between(problem.bound, old, inputs, only_in_statistics)
        frozen = freeze(problem.bound, outcomes, replace(changes, replaces_records=False))
        joined = frozen.declaration
        if uses_statistics(problem.bound, outcomes):  # once frozen, it looks like any other number
            joined = joined.with_statistic("one that the first fit computed")
        return replace(problem, declaration=joined, inputs=inputs, data=provenance)

    # The old parameters' posterior is no prior for new groups, or for the new rows' own effects.
    is_survival = declaration.variable(TIME) is not None
    if labels == old.labels and not is_survival:
        following = joined_to(replace(loaded.inputs, values=new, labels=labels))
        if not _tied_to_rows(problem, following.declaration) and (priors := exact_prior(problem)) is not None:
            with_priors = Model.of(following.declaration).with_priors(priors).declaration
            return replace(following, declaration=with_priors, prior="updated")
    kept = {name: values for name, values in old.values.items() if name not in only_in_statistics}
    refit = joined_to(Inputs(kept | stacked(problem, outcomes, new), labels, old.by_group))
    return replace(refit, declaration=for_all_rows(problem, refit.declaration, refit.inputs)) if is_survival else refit


def _tied_to_rows(problem: Problem, frozen: Declaration) -> bool:
    """Whether a parameter belongs to a row, or something such as a running total goes on from the old rows."""
    bound = problem.bound
    by_row = per_row(frozen, outcome_names(problem.bound))
    of_rows = by_row - bound.known_part.keys()
    nodes = (node for s in frozen.statements for expr in s.expressions() for node in walk(expr))
    return any(bound.is_parameter(s) and s.target.name in of_rows for s in bound.statements) or any(
        isinstance(read, Ref) and read.name in by_row and read.indices[:1] == (Index(loop.index),)
        for node in nodes
        if isinstance(node, Over)
        for loop in node.loops
        for read in walk(node)
    )
