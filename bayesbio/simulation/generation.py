"""Data simulated from a model, and the model joined to them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..analysis.forecast.new_inputs import unobserved
from ..analysis.forecast.prediction import outcome_names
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
    for s in problem.declaration.statements:
        trick = isinstance(s, Define) and s.target.name in outcomes and isinstance(s.expr, Const)
        if trick or (isinstance(s, Factor) and s.likelihood):
            raise InputError(f"No data can be simulated from the custom likelihood {s.target.name}.")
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
        beyond = drawn[name] > (ends := problem.inputs.values[limit])
        values |= {name: np.where(beyond, np.nan, drawn[name]), limit: np.where(beyond, ends, np.nan)}
    return with_values(problem, values)


def is_censored(problem: Problem) -> bool:
    return any(isinstance(s, Draw) and s.censored != (None, None) for s in problem.declaration.statements)


def follow_up(problem: Problem, outcomes: list[str]) -> dict[str, str] | None:
    """For each censored outcome, the data that say when every row is censored. None if no data say so.

    Real data often give that time only for the rows that reached it, which does not tell how to censor new ones.
    """
    found, values = {}, problem.inputs.values
    for s in problem.declaration.statements:
        if isinstance(s, Draw) and s.target.name in outcomes and s.censored != (None, None):
            limit, upper = s.censored
            if upper is not None or not isinstance(limit, Ref) or limit.indices != s.target.indices:
                return None
            if limit.name not in values or not np.isfinite(values[limit.name]).all():
                return None
            found[s.target.name] = limit.name
    return found
