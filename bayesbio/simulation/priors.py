"""The priors of a study. A formula's defaults take their scale from the outcome, which a planned trial lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..analysis.forecast.prediction import drawn_forward
from ..api.arguments import DataArguments
from ..inference.problem import Problem
from ..inference.quantities import Draws
from ..model.inputs import Inputs
from ..model.ir.statements import Car, Declaration, Draw, Factor
from ..model.keys import ElementKey
from ..model.notation.equations import written
from ..model.notation.text import equation_text
from ..model.tables.densities import is_discrete
from ..numerics.arrays import Array
from ..registry.resolve import DataOptions, ModelLike, PriorLike, subject_of
from .generation import outcomes_of
from .truths import FROM_PRIOR, Scenario, fixed_truth, top_level

PRIOR_DRAWS = 200
HUGE = 1e50


def problem_to_study(
    model: ModelLike, prior: PriorLike | None, data: DataArguments, scenarios: Sequence[Scenario] = ()
) -> Problem:
    """With one set of default priors that is wide enough for all the true values, and is centred on none."""
    options = DataOptions(**data)
    subject = subject_of(model, options.encoding).read_as(options, prior)
    if not subject.model.provisional:
        return subject.problem(prior, options)
    notes: list[str] = []

    def without_placeholders(declaration: Declaration, inputs: Inputs) -> Inputs:
        emptied = {name: np.full(inputs.values[name].shape, np.nan) for name in _placeholders(declaration, inputs)}
        notes.extend(f"{name} is the same in every row, so it is taken to be empty." for name in emptied)
        return replace(inputs, values={**inputs.values, **emptied})

    problem = subject.problem(prior, options, without_placeholders)
    problem = replace(problem, data=replace(problem.data, notes=(*problem.data.notes, *notes)))
    if not scenarios:
        return problem

    def scaled_to(truths: Mapping[str, Array]) -> Declaration:
        suited = subject.model.suited_to(replace(problem.inputs, truths=truths))
        return replace(subject, model=suited).with_prior(prior)[1].declaration

    truths, drawn = _given_and_drawn(problem, scenarios)
    if drawn:
        # What is drawn from a default prior cannot give that prior its scale. The defaults are those that would grow.
        widened = scaled_to(dict.fromkeys([*truths, *drawn], np.array([HUGE])))
        drawn -= {
            statement.target.name for statement in widened.statements if statement not in problem.declaration.statements
        }
        for name, limits in _likely_ranges(problem, drawn).items():
            truths[name] = np.r_[truths.get(name, ()), limits]
    return replace(problem, declaration=scaled_to(truths))


def _placeholders(declaration: Declaration, inputs: Inputs) -> list[str]:
    """The continuous outcomes that hold one number over and over. Counts may really do so."""
    observed = {variable.name for variable in declaration.variables if variable.role == "observed"} & {*inputs.values}
    draws = (
        statement
        for statement in declaration.statements
        if isinstance(statement, Draw) and statement.target.name in observed
    )
    columns = {
        statement.target.name: inputs.values[statement.target.name]
        for statement in draws
        if not is_discrete(statement.distribution)
    }
    known = {name: column[~np.isnan(column)] for name, column in columns.items()}
    return [name for name, values in known.items() if len(values) > 1 and (values == values[0]).all()]


def _given_and_drawn(problem: Problem, scenarios: Sequence[Scenario]) -> tuple[dict[str, Array], set[str]]:
    """All the true values of each parameter, and the top-level parameters that some scenario draws from the prior."""
    bound = problem.bound
    outcomes = outcomes_of(problem)
    given: dict[str, Array] = {}
    for scenario in scenarios:
        for name, values in fixed_truth(scenario, bound, outcomes).state.items():
            given[name] = np.r_[given.get(name, ()), values.ravel()]
    drawn = {
        ElementKey(key).variable for scenario in scenarios for key, value in scenario.items() if value == FROM_PRIOR
    }
    return given, {
        draw.target.name for draw in top_level(bound, outcomes) if draw.target.name in drawn or {} in scenarios
    }


def _likely_ranges(problem: Problem, names: set[str]) -> dict[str, Array]:
    """The central 80% of each prior. The seed is fixed, since the priors must not change with the study's."""
    if not names:
        return {}
    bound = problem.bound.computing(names)
    draws = drawn_forward(bound, Draws(bound, {}, PRIOR_DRAWS, {}), np.random.default_rng(0))
    return {name: np.quantile(draws.state[name].clip(-HUGE, HUGE), [0.1, 0.9]) for name in names}


def stated_priors(problem: Problem) -> list[str]:
    """Each statement of the prior, as `show` prints it."""
    outcomes = outcomes_of(problem)
    return [
        equation_text(equation)
        for equation in written(problem.declaration).equations
        if (isinstance(statement := equation.statements[0], Draw | Car) and statement.target.name not in outcomes)
        or (isinstance(statement, Factor) and not statement.likelihood)
    ]
