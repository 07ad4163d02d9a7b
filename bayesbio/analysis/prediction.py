"""Forward simulation: of outcomes at new data from a fit, and of everything from the prior."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..data import Source, load
from ..errors import InputError
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.quantities import Draws, quantity_names, random_elements
from ..inference.settings import Request
from ..inference.summary import Row
from ..model.binding.bind import bind
from ..model.binding.bound import Bound, restrict
from ..model.binding.layout import needs_of
from ..model.inputs import Array, Inputs
from ..model.ir.expressions import names_read
from ..model.ir.statements import ROW, Declaration, Define, Draw, Factor, Statement
from ..model.tables.densities import is_proper
from .rows import aligned_axes, per_row

if TYPE_CHECKING:
    import pandas as pd

    from .predictive_sets import PredictiveSet

MOST_NUMBERS = 50_000_000  # a larger prediction uses fewer of the fit's draws
FEWEST_DRAWS = 100
MOST_DIAGNOSED = 500  # elements whose Monte Carlo error allows for the chains' autocorrelation


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """`simulated` is a fit of the model at the new data, in which the outcomes are missing values."""

    simulated: Posterior
    names: tuple[str, ...]  # the outcomes, then the derived quantities that have a value for each row
    caveat: str = ""

    @cached_property
    def draws(self) -> dict[str, Array]:
        """By name: a row for each draw, then the quantity's own axes."""
        return {name: np.concatenate(self.simulated[name]) for name in self.names}

    def __getitem__(self, name: str) -> Array:
        return np.concatenate(self.simulated[name])

    @cached_property
    def table(self) -> dict[str, Row]:
        return self.simulated.rows(self.names, self.simulated.level)

    def summary(self) -> pd.DataFrame:
        import pandas as pd

        frame = pd.DataFrame.from_dict(self.table, orient="index", dtype=float).loc[list(self.table)]
        frame.columns.name = self.caveat or None
        return frame

    def prob(self, event: str) -> float:
        """The predictive probability of a condition such as `events >= 10`."""
        from ..readers.queries import parse_event

        return self.simulated.probability(parse_event(event))

    def highest_set(self, key: str | None = None, *, level: float | None = None) -> PredictiveSet:
        """The likeliest values of one outcome that together have at least that probability."""
        from .predictive_sets import Predictive

        return Predictive(self.simulated, key or self._only_key(), self.caveat).highest(self._level(level))

    def reference_range(
        self, key: str | None = None, *, level: float | None = None, transform: Callable[[Array], Array] | None = None
    ) -> PredictiveSet:
        """The equal-tailed range of one outcome. `transform` is monotone, and gives the range on its own scale."""
        from .predictive_sets import Predictive

        return Predictive(self.simulated, key or self._only_key(), self.caveat).central(self._level(level), transform)

    def _level(self, level: float | None) -> float:
        return self.simulated.level if level is None else Request(level=level).level

    def _only_key(self) -> str:
        if len(keys := self.simulated.keys(self.names[0])) != 1:
            raise InputError(f'The prediction has {len(keys)} values of {self.names[0]}. Name one, as in "{keys[0]}".')
        return keys[0]

    def __repr__(self) -> str:
        return repr(self.summary())


def outcome_names(bound: Bound) -> list[str]:
    declared = (variable.name for variable in bound.declaration.variables if variable.role == "observed")
    scored = (s for s in bound.statements if bound.is_likelihood(s) and s.target.name in bound.shapes)
    return list(dict.fromkeys((*declared, *(bound.declared_name(s.target.name) for s in scored))))


def unobserved(declaration: Declaration, outcomes: Collection[str]) -> Declaration:
    """The model in which the outcomes are neither censored nor computed from the data."""
    kept = (s for s in declaration.statements if not (isinstance(s, Define) and s.target.name in outcomes))
    statements = (
        replace(s, censored=(None, None)) if isinstance(s, Draw) and s.target.name in outcomes else s for s in kept
    )
    return replace(declaration, statements=tuple(statements))


def drawn_forward(bound: Bound, given: Draws, rng: np.random.Generator) -> Draws:
    """Draw every random element of `bound` that `given` does not hold."""
    statements: list[Statement] = []
    for number, s in enumerate(bound.statements):
        if isinstance(s, Draw) and number in bound.dependencies.writes:
            new = ~np.isin(bound.dependencies.writes[number][:, 0], given.random.get(s.target.name, []))
            if new.any() and not is_proper(s.distribution):
                raise InputError(f"Nothing can be drawn from the prior of {s.target.name}, which is improper.")
            statements += restrict(replace(s, simulated=True), new, bound.constants, s.target.name)
        elif isinstance(s, Define):
            statements.append(s)
    wanted, part = random_elements(bound), bound.with_statements(statements)
    drawn = {s.target.name for s in statements if isinstance(s, Draw)}
    chunks = [
        {name: each.variables[name].reshape(each.batch, -1)[:, wanted[name]] for name in drawn}
        for each in given.runs(part.computing(drawn), rng)
    ]
    return Draws(
        bound,
        {**given.state, **{name: np.concatenate([chunk[name] for chunk in chunks]) for name in drawn}},
        given.count,
    )


def _blanked(problem: Problem, outcomes: Collection[str]) -> Inputs:
    blanks = {name: np.full(problem.bound.shapes[name], np.nan) for name in outcomes}
    return replace(problem.inputs, values={**problem.inputs.values, **blanks})


def prior_predictive(problem: Problem, count: int, seed: int | None) -> Draws:
    """Parameters from their priors, and outcomes from those."""
    outcomes = outcome_names(problem.bound)
    if any(isinstance(s, Factor) and not s.likelihood for s in problem.bound.statements):
        raise InputError("Nothing can be drawn from a prior that has a custom log-density term.")
    bound = bind(unobserved(problem.declaration, outcomes), _blanked(problem, outcomes))
    return prior_draws(bound, count, np.random.default_rng(seed))


def prior_draws(bound: Bound, count: int, rng: np.random.Generator) -> Draws:
    return drawn_forward(bound, Draws(bound, {}, count, {}), rng)


def caveat_of(posterior: Posterior) -> str:
    """What must be said beside any number that comes from the fit."""
    marks = [posterior.problem.data.caveat.partition(":")[0].lower(), "" if posterior.converged else "NOT CONVERGED"]
    return "; ".join(filter(None, marks))


def at_new_data(
    problem: Problem, data: Source | None, columns: Mapping[str, str], values: Mapping[str, object]
) -> tuple[Problem, list[str], bool]:
    """The problem to simulate, its outcomes, and whether its rows are new. Bad data are refused here, without a fit."""
    if not (outcomes := outcome_names(problem.bound)):
        raise InputError("The model has no outcome to predict.")
    inputs, new_rows = _blanked(problem, outcomes), False
    if columns and data is None and not values:
        raise InputError("Columns are named, but there are no new data to take them from.")
    if data is not None or values:
        inputs, outcomes, new_rows = _new_inputs(problem, outcomes, [] if data is None else [data], columns, values)
    at_new = replace(problem, declaration=unobserved(problem.declaration, outcomes), inputs=inputs)
    _check_all_rows_used(problem.bound, at_new, outcomes)
    return at_new, outcomes, new_rows


def _check_all_rows_used(old: Bound, at_new: Problem, outcomes: list[str]) -> None:
    """A BUGS loop that kept its fitted length would pass over the last of the new rows."""
    shapes = at_new.bound.shapes
    for outcome in outcomes:
        for axis, aligned in aligned_axes(at_new.declaration, outcome).items():
            for name, own in sorted(aligned):
                given = at_new.inputs.values.get(name)
                if given is None or np.array_equal(given, old.constants.arrays.get(name, []), equal_nan=True):
                    continue
                if shapes[name][own] > shapes[outcome][axis] and old.shapes[name][own] == old.shapes[outcome][axis]:
                    raise InputError(
                        f"The new {name} has {shapes[name][own]} values, but the loop over {outcome} covers only "
                        f"{shapes[outcome][axis]}. Give the loop's new length too."
                    )


def predict(
    posterior: Posterior,
    data: Source | None = None,
    *,
    columns: Mapping[str, str] = {},
    values: Mapping[str, object] = {},
    seed: int | None = None,
) -> Prediction:
    """A group that was fitted keeps its effect. A new label, or a new row, gets a fresh one."""
    problem, old, settings = posterior.problem, posterior.problem.bound, posterior.settings
    at_new, outcomes, new_rows = at_new_data(problem, data, columns, values)
    bound, by_row = at_new.bound, per_row(at_new.declaration, outcomes)
    wanted = random_elements(bound)
    if (each := min(settings.draws, MOST_NUMBERS // settings.chains // sum(map(len, wanted.values())))) < min(
        settings.draws, FEWEST_DRAWS / settings.chains
    ):
        raise InputError(
            f"So large a prediction would need more than {MOST_NUMBERS:,} numbers. Give fewer rows at a time."
        )
    state, placed, chosen = {}, {}, np.linspace(0, settings.draws - 1, each).astype(int)
    for name, elements in random_elements(old).items():
        if name in wanted and name not in outcome_names(old) and not (new_rows and name in by_row):
            moved = moved_elements(elements, old.shapes[name], bound.shapes[name])
            kept = np.isin(moved, wanted[name])
            placed[name], state[name] = (
                moved[kept],
                posterior.state[name][:, chosen][..., kept].reshape(settings.chains * each, -1),
            )
    rng = settings.rng("predict") if seed is None else np.random.default_rng(Request(seed).seed)
    drawn = drawn_forward(bound, Draws(bound, state, settings.chains * each, placed), rng)
    derived = [
        name for name in quantity_names(bound) if name not in wanted and name not in bound.constants and name in by_row
    ]
    diagnosed = sum(math.prod(bound.shapes[name]) for name in (*outcomes, *derived)) <= MOST_DIAGNOSED
    simulated = Posterior(
        at_new,
        posterior.backend,
        posterior.algorithm,
        replace(settings, draws=each),
        {name: array.reshape(settings.chains, each, -1) for name, array in drawn.state.items()},
        posterior.stats if diagnosed else {},
        posterior.level,
        markov=diagnosed and not posterior.independent,
    )
    return Prediction(simulated, (*outcomes, *derived), caveat_of(posterior))


def moved_elements(elements: Array, old: tuple[int, ...], new: tuple[int, ...]) -> Array:
    """The flat places of the same subscripts in another shape, or -1 where there is none."""
    if not old:
        return elements
    at = np.unravel_index(elements, old)
    inside = np.all([positions < size for positions, size in zip(at, new, strict=True)], axis=0)
    return np.where(inside, np.ravel_multi_index(at, new, mode="clip"), -1)


def _new_inputs(
    problem: Problem,
    outcomes: list[str],
    sources: list[Source],
    columns: Mapping[str, str],
    values: Mapping[str, object],
) -> tuple[Inputs, list[str], bool]:
    """The inputs, the outcomes that are left to predict, and whether the rows are new ones."""
    old, declaration = problem.bound, unobserved(problem.declaration, outcomes)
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
    new = load(sources, optional, columns=columns, overrides=values, levels=problem.inputs.labels).inputs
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
            merged[name] = np.r_[old.constants.arrays[name], np.full(shape[0] - old.shapes[name][0], np.nan)]
            if given is not None:
                merged[name][new.values[dims[0]].astype(int) if dims[0] in new.values else slice(None)] = given
        elif given is not None:
            merged[name] = np.broadcast_to(given, shape) if given.ndim == 0 and dims == (ROW,) else given
    return Inputs(merged, labels, frozenset(merged)), outcomes, new_rows
