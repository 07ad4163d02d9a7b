"""The true parameter values of a simulated trial, and the quantities whose estimates are judged against them."""

import itertools
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..analysis.forecast.scenario import moved_elements
from ..compiler.structure.roles import is_fixed_effect
from ..errors import InputError, unknown
from ..inference.posterior import Posterior
from ..inference.quantities import Draws, element_keys, find_element, random_elements, reported_names, shown_elements
from ..model.binding.bound import Bound
from ..model.evaluation.run import run
from ..model.ir.statements import Draw, Factor
from ..model.keys import ElementKey
from ..model.lowering.lower import lower
from ..model.tables.densities import family_of, is_discrete, support, untruncated
from ..numerics.arrays import Array

FROM_PRIOR = "prior"
MOST_ELEMENTS = 12  # of a quantity that is judged without being asked for
MOST_SCENARIOS = 1000

type Scenario = dict[str, float | str]  # by name or element key: a number, or `FROM_PRIOR`
type TruthLike = Mapping[str, float | str | Iterable[float | str]]


def scenarios(truth: TruthLike | Sequence[TruthLike] | None) -> list[Scenario]:
    """Every combination of each mapping's values. With no truth at all, everything is drawn from the prior."""
    combinations: list[Scenario] = []
    for grid in [truth or {}] if not truth or isinstance(truth, Mapping) else truth:
        if not isinstance(grid, Mapping):
            raise InputError('A truth maps parameters to values, as {"theta": [0.12, 0.2]} does.')
        axes = [
            [
                _value(key, value)
                for value in (given if isinstance(given, Iterable) and not isinstance(given, str) else [given])
            ]
            for key, given in grid.items()
        ]
        if not 0 < len(combinations) + math.prod(map(len, axes)) <= MOST_SCENARIOS or not all(axes):
            raise InputError(f"The true values must make from 1 to {MOST_SCENARIOS:,} combinations.")
        combinations += [dict(zip(grid, values, strict=True)) for values in itertools.product(*axes)]
    return [scenario for position, scenario in enumerate(combinations) if scenario not in combinations[:position]]


def _value(key: str, given: float | str) -> float | str:
    try:
        if isinstance(given, str) and given.strip() == FROM_PRIOR:
            return FROM_PRIOR
        if math.isfinite(value := float(given)):
            return value
    except (TypeError, ValueError):
        pass
    raise InputError(f"The true {key} must be a number or '{FROM_PRIOR}', not {given!r}.")


@dataclass(frozen=True)
class Truth:
    """Values of some random elements, with one row for all replicates or one for each. The rest are drawn."""

    state: Mapping[str, Array] = field(default_factory=dict)
    placed: Mapping[str, Array] = field(default_factory=dict)

    def given(self, bound: Bound, first: int, count: int) -> Draws:
        rows = np.arange(first, first + count)
        return Draws(
            bound, {name: values[rows % len(values)] for name, values in self.state.items()}, count, self.placed
        )


def top_level(bound: Bound, outcomes: Collection[str]) -> list[Draw]:
    """The parameters whose priors depend on no other, and an intercept whose default prior is centred."""
    draws = (
        statement
        for statement in bound.statements
        if isinstance(statement, Draw) and statement.target.name not in outcomes
    )
    return [
        draw
        for draw in draws
        if bound.constants.is_data(*draw.distribution.expressions())
        or (draw.default and is_fixed_effect(draw, bound.declaration))
    ]


def fixed_truth(scenario: Scenario, bound: Bound, outcomes: Collection[str]) -> Truth:
    """A parameter that is forgotten would be drawn from a prior that may be vague, so it is refused instead."""
    random = {name: elements for name, elements in random_elements(bound).items() if name not in outcomes}
    values = {name: np.full(math.prod(bound.shapes[name]), np.nan) for name in random}
    named = {name: np.zeros(len(array), bool) for name, array in values.items()}
    for key, value in sorted(scenario.items(), key=lambda item: ElementKey(item[0]).has_subscript):
        if (name := ElementKey(key).variable) not in random:
            raise unknown("parameter", name, random)
        positions = random[name] if key == name else shown_elements(bound, name)[[find_element(bound, key)[1]]]
        if not np.isin(positions, random[name]).all():
            raise InputError(f"{key} is computed by the model, so it cannot be given a true value.")
        values[name][positions] = np.nan if value == FROM_PRIOR else value
        named[name][positions] = True
    roots = top_level(bound, outcomes)
    for number, elements in bound.dependencies.writes.items():
        if isinstance(statement := bound.statements[number], Draw) and (name := statement.target.name) in random:
            unnamed = elements[~named[name][elements]]
            if scenario and len(unnamed) and any(statement is root for root in roots):
                key = bound.element_name(name, int(unnamed[0])) if named[name].any() else name
                raise InputError(f"{key} needs a true value: --truth {key}=VALUE, or {key}={FROM_PRIOR} to draw it.")
            _check_possible(statement, values[name][elements], bound)
    drawn = any(np.isnan(values[name][positions]).any() for name, positions in random.items())
    if drawn and any(isinstance(statement, Factor) and not statement.likelihood for statement in bound.statements):
        raise InputError("Nothing can be drawn from a prior that has a custom log-density term.")
    placed = {name: positions for name, array in values.items() if len(positions := np.flatnonzero(~np.isnan(array)))}
    return Truth({name: values[name][None, positions] for name, positions in placed.items()}, placed)


def redrawn_variables(scenarios: Sequence[Scenario], bound: Bound, outcomes: Collection[str]) -> list[str]:
    """The variables, such as random effects, that are drawn in each trial although a truth is given for others."""
    named = {ElementKey(key).variable for scenario in scenarios for key in scenario}
    return [name for name in random_elements(bound) if named and name not in {*named, *outcomes}]


def _check_possible(draw: Draw, values: Array, bound: Bound) -> None:
    """A truth may lie outside a prior's truncation, but not outside its family. `values` has a row for each point."""
    family = family_of(draw.distribution)
    points = bound.constants.points(draw.loops)
    name = draw.target.name
    if np.isnan(values).all():
        return
    if (np.isnan(values).any(axis=1) != np.isnan(values).all(axis=1)).any():
        raise InputError(f"The prior of {name} is joint, so all its elements need true values, or none.")
    for sign, end in zip((1, -1), support(untruncated(draw.distribution)), strict=True):
        if end is None or not bound.constants.is_data(end):
            continue
        if len(outside := values[sign * values < sign * bound.constants.at(end, points)[:, None]]):
            raise InputError(f"The true {name} cannot be {outside[0]:g}, which is outside its range.")
    if is_discrete(draw.distribution) and (values % 1 > 0).any():
        raise InputError(f"The true {name} must be a whole number.")
    if family.constraint == "simplex" and (abs(values.sum(axis=1) - 1) > 1e-8).any():
        raise InputError(f"The true elements of {name} must add up to 1.")


def posterior_truth(posterior: Posterior, bound: Bound, outcomes: Collection[str]) -> Truth:
    """The posterior's draws in a random order, at the positions that they have among more rows."""
    fitted = posterior.problem.bound
    draws = posterior.draws
    order = posterior.settings.rng("truth").permutation(draws.count)
    names = [name for name in draws.state if name not in outcomes]
    return Truth(
        {name: draws.state[name][order] for name in names},
        {name: moved_elements(draws.random[name], fitted.shapes[name], bound.shapes[name]) for name in names},
    )


def drawn_from(bound: Bound, keys: Iterable[str]) -> set[str]:
    """The random variables that these elements are, or are computed from."""
    names = {ElementKey(key).variable for key in keys}
    part = bound.computing(names)
    sources = {statement.target.name for statement in part.statements if isinstance(statement, Draw)}
    direct = bound.computing(names, known=sources)
    read = {read.name for reads in direct.dependencies.reads for read in reads}
    return sources & (names | read)


def estimands(bound: Bound, outcomes: Collection[str], asked: Sequence[str]) -> list[str]:
    """The top-level parameters, what is derived from them alone, and the names or elements asked for."""
    roots = {draw.target.name for draw in top_level(bound, outcomes)}
    keys = []
    random = random_elements(bound)
    for name in reported_names(bound):
        if set() < drawn_from(bound, [name]) <= roots and len(elements := element_keys(bound, name)) <= MOST_ELEMENTS:
            keys += bound.element_names(name, random[name]) if name in random else elements
    for request in asked:
        elements = element_keys(bound, ElementKey(request).variable)
        keys += [elements[find_element(bound, request)[1]]] if ElementKey(request).has_subscript else elements
    if drawn := drawn_from(bound, keys) & set(outcomes):
        raise InputError(f"Rules and monitored quantities must be of the parameters, not of the outcome {min(drawn)}.")
    return list(dict.fromkeys(keys))


class Readout:
    """Elements of the declared model, from the parameters of a rewritten one. It is lowered once, to be run often."""

    def __init__(self, declared: Bound, rewritten: Bound, keys: Iterable[str]) -> None:
        elements = {key: find_element(declared, key) for key in keys}
        self.positions = {
            key: (name, shown_elements(declared, name)[position]) for key, (name, position) in elements.items()
        }
        known = [statement.target.name for statement in rewritten.statements if rewritten.is_parameter(statement)]
        self.program = lower(rewritten.computing({name for name, _ in elements.values()}, known), known=known)
        self.constants = rewritten.constants.arrays

    def __call__(self, parameters: Mapping[str, Array], rng: np.random.Generator | None = None) -> dict[str, Array]:
        evaluated = run(self.program, parameters, rng=rng)
        return {
            key: evaluated.variables[name].reshape(evaluated.batch, -1)[:, position]
            if name in evaluated.variables
            else np.full(evaluated.batch, self.constants[name].flat[position])
            for key, (name, position) in self.positions.items()
        }
