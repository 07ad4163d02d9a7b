"""Data simulated from a model, and the model joined to them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..analysis.forecast.new_inputs import unobserved
from ..analysis.forecast.scenario import outcome_names
from ..errors import InputError
from ..inference.problem import Problem
from ..model.ir.expressions import Const, Ref
from ..model.ir.statements import Define, Draw, Factor
from ..numerics.arrays import Array

type Outcomes = dict[str, Array]


def outcomes_of(problem: Problem) -> list[str]:
    """Refuses a model whose outcomes cannot be simulated."""
    if not (outcomes := outcome_names(problem.bound)):
        raise InputError("The model has no outcome to simulate.")
    for statement in problem.declaration.statements:
        zeros_trick = (
            isinstance(statement, Define) and statement.target.name in outcomes and isinstance(statement.expr, Const)
        )
        if zeros_trick or (isinstance(statement, Factor) and statement.likelihood):
            raise InputError(f"No data can be simulated from the custom likelihood {statement.target.name}.")
    return outcomes


def blank(problem: Problem, shapes: Mapping[str, tuple[int, ...]]) -> Problem:
    """With its outcomes left to be drawn, and uncensored."""
    missing = {name: np.full(shape, np.nan) for name, shape in shapes.items()}
    return with_values(replace(problem, declaration=unobserved(problem.declaration, shapes)), missing)


def with_values(problem: Problem, values: Mapping[str, Array]) -> Problem:
    return replace(problem, inputs=replace(problem.inputs, values={**problem.inputs.values, **values}))


def observing(problem: Problem, drawn: Outcomes) -> Problem:
    """With these outcomes as its data. They are censored at the end of follow-up, if the data give that."""
    if not is_censored(problem) or (limits := follow_up(problem, list(drawn))) is None:
        return with_values(replace(problem, declaration=unobserved(problem.declaration, drawn)), drawn)
    values = dict(drawn)
    for name, limit in limits.items():
        censored = drawn[name] > (follow_up_times := problem.inputs.values[limit])
        values |= {name: np.where(censored, np.nan, drawn[name]), limit: np.where(censored, follow_up_times, np.nan)}
    return with_values(problem, values)


def is_censored(problem: Problem) -> bool:
    return any(
        isinstance(statement, Draw) and statement.censored != (None, None)
        for statement in problem.declaration.statements
    )


def follow_up(problem: Problem, outcomes: list[str]) -> dict[str, str] | None:
    """For each censored outcome, the data that say when every row is censored. None if no data say so.

    Real data often give that time only for the rows that reached it, which does not tell how to censor new ones.
    """
    limits = {}
    values = problem.inputs.values
    for statement in problem.declaration.statements:
        if isinstance(statement, Draw) and statement.target.name in outcomes and statement.censored != (None, None):
            limit, upper = statement.censored
            if upper is not None or not isinstance(limit, Ref) or limit.indices != statement.target.indices:
                return None
            if limit.name not in values or not np.isfinite(values[limit.name]).all():
                return None
            limits[statement.target.name] = limit.name
    return limits
