"""Forward simulation: of outcomes at new data from a fit, and of everything from the prior."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ...data import Source
from ...errors import InputError
from ...inference.exact import Marginal
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...inference.quantities import Draws, collect, quantity_names, random_elements
from ...inference.settings import Request
from ...inference.summary import Row
from ...model.binding.bind import bind
from ...model.binding.bound import Bound, restrict
from ...model.ir.statements import Define, Draw, Factor, Statement
from ...model.tables.densities import is_proper
from ...numerics.arrays import Array
from ..frames import summary_frame
from ..freezing import Changes, freeze
from ..monte_carlo import Probability, marked, probability_caveat, warn_if_unconverged
from ..rows import per_row
from .new_inputs import unobserved
from .scenario import at_new_data, blanked, outcome_names

if TYPE_CHECKING:
    import pandas as pd

    from .predictive_sets import PredictiveSet

MOST_NUMBERS = 50_000_000  # a larger prediction uses fewer of the fit's draws
FEWEST_DRAWS = 100
MOST_DIAGNOSED = 500  # of more elements, each is taken to mix as slowly as the fit's slowest quantity


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """The posterior predictive distribution of the outcomes, as `fit.predict` returns it.

    `prediction[name]` gives the draws of one quantity, with a row for each draw.

    Attributes
    ----------
    names : tuple of str
        The outcomes, and then the derived quantities that have a value for each row.
    caveat : str
        A warning that belongs beside every number, such as "NOT CONVERGED". It is usually empty.
    simulated : Posterior
        The draws of the whole model at the new data, in which the outcomes are missing values.

    Examples
    --------
    >>> fit = bb.fit("stroke", seed=0, progress=False)
    >>> prediction = fit.predict({"n": 50})
    >>> prediction.names
    ('events',)
    >>> prediction["events"].ndim
    1
    """

    simulated: Posterior
    names: tuple[str, ...]
    caveat: str = ""
    known: Mapping[str, Marginal] = field(default_factory=dict)  # the exact posteriors that the fit has
    least_ess: float = math.inf  # the effective draws of the fit's slowest quantity

    @cached_property
    def draws(self) -> dict[str, Array]:
        """The draws of each quantity, by name. The first axis counts the draws, and the others are the quantity's."""
        return {name: np.concatenate(self.simulated[name]) for name in self.names}

    def __getitem__(self, name: str) -> Array:
        return np.concatenate(self.simulated[name])

    @cached_property
    def table(self) -> dict[str, Row]:
        """The rows of `summary` as plain dictionaries, by element."""
        simulated = self.simulated
        if (
            simulated.independent
            or sum(math.prod(simulated.problem.bound.shapes[name]) for name in self.names) <= MOST_DIAGNOSED
        ):
            return simulated.rows(self.names, simulated.level)
        table = replace(simulated, stats={}, markov=False).rows(self.names, simulated.level)
        size = min(self.least_ess, simulated.draws.count)
        for row in table.values():
            if sd := row["sd"]:
                row.update(mcse_mean=sd / math.sqrt(size), ess_bulk=size, ess_tail=size)
        return table

    def summary(self) -> pd.DataFrame:
        """Summarise the predictive distribution of each element.

        Returns
        -------
        pandas.DataFrame
            A row for each element, with the same columns as `fit.summary()`. The intervals are prediction intervals.

        Examples
        --------
        >>> fit = bb.fit("stroke", seed=0, progress=False)
        >>> prediction = fit.predict({"n": 50})
        >>> prediction.summary().index.tolist()
        ['events']
        """
        frame = summary_frame(self.table)
        frame.columns.name = self.caveat or None
        return frame

    def prob(self, event: str) -> float:
        """Give the posterior predictive probability of a condition.

        Parameters
        ----------
        event : str
            A condition on the predicted quantities, such as "events >= 10".

        Returns
        -------
        float
            The proportion of the draws in which the condition holds.

        Examples
        --------
        >>> fit = bb.fit("stroke", seed=0, progress=False)
        >>> prediction = fit.predict({"n": 50})
        >>> round(prediction.prob("events >= 10"), 1)
        0.1
        """
        from ...frontends.queries import parse_event

        share = self.simulated.probability(parse_event(event))
        probability = Probability.from_draws(share, min(self.least_ess, self.simulated.draws.count))
        warn_if_unconverged(self.caveat)
        return marked(share, probability_caveat(probability, self.caveat))

    def highest_set(self, key: str | None = None, *, level: float | None = None) -> PredictiveSet:
        """Find the most probable values of one outcome that together have at least the given probability.

        Parameters
        ----------
        key : str, optional
            The element, such as "y[2]". It may be left out if only one value is predicted.
        level : float, optional
            The probability that the set should hold. The default is the fit's level.

        Returns
        -------
        PredictiveSet
            The highest predictive density set. It may consist of several intervals.

        Examples
        --------
        >>> fit = bb.fit("stroke", seed=0, progress=False)
        >>> prediction = fit.predict({"n": 50})
        >>> prediction.highest_set(level=0.9).probability >= 0.9
        True
        """
        from .predictive_sets import Predictive

        return Predictive(self.simulated, key or self._only_key(), self.caveat, self.known).highest(self._level(level))

    def reference_range(
        self, key: str | None = None, *, level: float | None = None, transform: Callable[[Array], Array] | None = None
    ) -> PredictiveSet:
        """Find the equal-tailed prediction interval of one outcome.

        Parameters
        ----------
        key : str, optional
            The element, such as "y[2]". It may be left out if only one value is predicted.
        level : float, optional
            The probability that the interval should hold. The default is the fit's level.
        transform : callable, optional
            A monotone function of the outcome. The interval is then given on the scale of that function.

        Returns
        -------
        PredictiveSet
            One interval, with the Monte Carlo standard errors of its limits.

        Examples
        --------
        >>> prediction = bb.fit("alp", seed=0, progress=False).predict()
        >>> normal = prediction.reference_range("y[1]", transform=lambda y: 10000 / y**2)
        >>> round(normal.lower, -1), round(normal.upper, -1)
        (100.0, 510.0)
        """
        from .predictive_sets import Predictive

        return Predictive(self.simulated, key or self._only_key(), self.caveat, self.known).central(
            self._level(level), transform
        )

    def _level(self, level: float | None) -> float:
        return self.simulated.level if level is None else Request(level=level).level

    def _only_key(self) -> str:
        if len(keys := self.simulated.keys(self.names[0])) != 1:
            raise InputError(f'The prediction has {len(keys)} values of {self.names[0]}. Name one, as in "{keys[0]}".')
        return keys[0]

    def __repr__(self) -> str:
        return repr(self.summary())


def for_replicates(problem: Problem) -> Problem:
    """The problem in which statistics of the outcomes keep their values when the outcomes are drawn again."""
    outcomes = outcome_names(problem.bound)
    declaration = freeze(problem.bound, outcomes, Changes.of_replicates(outcomes)).declaration
    return problem if declaration is problem.declaration else replace(problem, declaration=declaration)


def drawn_forward(bound: Bound, given: Draws, rng: np.random.Generator) -> Draws:
    """Draw every random element of `bound` that `given` does not hold."""
    draft = bound.draft()
    statements: list[Statement] = []
    for number, s in enumerate(bound.statements):
        if isinstance(s, Draw) and number in bound.dependencies.writes:
            new = ~np.isin(bound.dependencies.writes[number][:, 0], given.random.get(s.target.name, []))
            if new.any() and not is_proper(s.distribution):
                raise InputError(f"Nothing can be drawn from the prior of {s.target.name}, which is improper.")
            statements += restrict(replace(s, simulated=True), new, draft.constants, s.target.name)
        elif isinstance(s, Define):
            statements.append(s)
    wanted = random_elements(bound)
    part = draft.with_statements(statements).finished()
    drawn = {s.target.name for s in statements if isinstance(s, Draw)}
    runs = given.runs(part.computing(drawn), rng, extended=True)
    state = collect(runs, {name: wanted[name] for name in drawn}, given.count)
    return Draws(bound, {**given.unrounded_state, **state}, given.count)


def prior_predictive(problem: Problem, count: int, seed: int | None) -> Draws:
    """Parameters from their priors, and outcomes from those."""
    outcomes = outcome_names(problem.bound)
    if any(isinstance(s, Factor) and not s.likelihood for s in problem.bound.statements):
        raise InputError("Nothing can be drawn from a prior that has a custom log-density term.")
    bound = bind(unobserved(for_replicates(problem).declaration, outcomes), blanked(problem, outcomes))
    return prior_draws(bound, count, np.random.default_rng(seed))


def prior_draws(bound: Bound, count: int, rng: np.random.Generator) -> Draws:
    return drawn_forward(bound, Draws(bound, {}, count, {}), rng)


def caveat_of(posterior: Posterior) -> str:
    """What must be said beside any number that comes from the fit."""
    marks = [posterior.problem.data.caveat.partition(":")[0].lower(), "" if posterior.converged else "NOT CONVERGED"]
    return "; ".join(filter(None, marks))


def predict(
    posterior: Posterior,
    data: Source | None = None,
    *,
    columns: Mapping[str, str] = {},
    values: Mapping[str, object] = {},
    seed: int | None = None,
) -> Prediction:
    """A group that was fitted keeps its effect. A new label, or a new row, gets a fresh one."""
    settings = posterior.settings
    scenario = at_new_data(posterior.problem, data, columns, values)
    at_new, outcomes = scenario.problem, scenario.outcomes
    bound = at_new.bound
    by_row = per_row(at_new.declaration, outcomes)
    wanted = random_elements(bound)
    if (
        draws_per_chain := min(settings.draws, MOST_NUMBERS // settings.chains // sum(map(len, wanted.values())))
    ) < min(settings.draws, FEWEST_DRAWS / settings.chains):
        raise InputError(
            f"So large a prediction would need more than {MOST_NUMBERS:,} numbers. Give fewer rows at a time."
        )
    chosen = np.linspace(0, settings.draws - 1, draws_per_chain).astype(int)
    given, carried = scenario.fitted_draws(posterior, chosen)
    rng = settings.rng("predict") if seed is None else np.random.default_rng(Request(seed).seed)
    drawn = drawn_forward(bound, given, rng)
    derived = [
        name for name in quantity_names(bound) if name not in wanted and name not in bound.constants and name in by_row
    ]
    simulated = Posterior(
        at_new,
        posterior.backend,
        posterior.algorithm,
        replace(settings, draws=draws_per_chain),
        {name: array.reshape(settings.chains, draws_per_chain, -1) for name, array in drawn.unrounded_state.items()},
        {name: values[:, chosen] for name, values in posterior.stats.items()},
        posterior.level,
        markov=not posterior.independent,
        carried=carried,
    )
    least_ess = posterior.verdict.ess_bulk or math.inf
    return Prediction(simulated, (*outcomes, *derived), caveat_of(posterior), posterior.exact.marginals, least_ess)
