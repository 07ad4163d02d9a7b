"""How much the prior matters, and whether it is at odds with the data."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...compiler.structure.graph import FactorGraph
from ...compiler.structure.roles import annotations, is_fixed_effect
from ...inference.posterior import Posterior
from ...inference.quantities import Draws
from ...model.binding.bound import Bound
from ...model.ir.statements import Draw, Statement
from ...model.tables.densities import is_proper
from ...numerics.arrays import Array
from ...numerics.convergence import array_stats
from ..monte_carlo import Probability

POWERS = (0.99, 1.01)  # ArviZ's defaults
THRESHOLD = 0.05
MOST_TERMS = 40_000_000  # draws times observations: beyond this the draws are thinned
LEAST_DRAWS = 200
FEW_COUNTS = 30  # the mean of so few moves in visible steps, so their total is checked
SURPRISE = 0.05  # a two-sided prior predictive tail probability below this is a conflict


@dataclass(frozen=True)
class Sensitivity:
    """How fast an element's posterior moves as the prior, or the likelihood, is raised to a power near one."""

    prior: float
    likelihood: float

    @property
    def diagnosis(self) -> str:
        if self.prior < THRESHOLD:
            return "the prior matters little"
        return "both matter: possible conflict" if self.likelihood >= THRESHOLD else "the prior dominates"


@dataclass(frozen=True, eq=False)
class PriorCheck:
    """An outcome's observed value, mean or total, among those that the prior predicts."""

    outcome: str
    statistic: str  # "mean", "total", or empty for a single observation
    observed: float
    predicted: Array

    @property
    def tail(self) -> Probability:
        """Twice the chance of a value at least as far out on the same side."""
        above, below = (self.predicted >= self.observed).mean(), (self.predicted <= self.observed).mean()
        one_side = Probability.from_draws(float(min(above, below)), len(self.predicted))
        return Probability(min(1.0, 2 * one_side.value), 2 * (one_side.mcse or 0))

    @property
    def integer(self) -> bool:
        return self.statistic != "mean" and bool((self.predicted == np.floor(self.predicted)).all())

    @property
    def interval(self) -> tuple[float, float]:
        lower, upper = np.quantile(self.predicted, (0.025, 0.975), method="inverted_cdf")
        return float(lower), float(upper)

    @property
    def conflict(self) -> bool:
        return self.tail.value < SURPRISE


def observation_count(bound: Bound) -> int:
    return sum(bound.count(statement) for statement in bound.statements if bound.is_likelihood(statement))


def total_log_density(draws: Draws, *, likelihood: bool, without: Collection[str] = ()) -> Array:
    """The log likelihood or the log prior of each draw."""
    totals = [
        np.sum([terms.sum(axis=1) for name, terms in chunk.items() if name not in without], axis=0)
        for chunk in draws.terms(likelihood=likelihood)
        if chunk.keys() - without
    ]
    return np.concatenate(totals) if totals else np.zeros(draws.count)


def hierarchical_names(bound: Bound) -> set[str]:
    """The terms that belong to the model and not to its prior.

    They are the distributions of group and spatial effects, and the improper density of a Cox model's increments.
    """
    graph, roles = FactorGraph(bound), annotations(bound)
    effects = {variable.name for variable in bound.declaration.variables if variable.role == "prepared"}
    effects |= {name for name, about in roles.items() if about.role == "group effect"}

    def is_hierarchical(number: int, statement: Statement) -> bool:
        if not isinstance(statement, Draw):
            return not effects.isdisjoint(graph.names(graph.parameters(graph.parents([number]))))
        name = statement.target.name
        if bound.count(statement) == 1 or (statement.default and is_fixed_effect(statement, bound.declaration)):
            return False
        is_increment = roles[name].role == "baseline" and not is_proper(statement.distribution)
        return bool(bound.dependencies.reads[number]) or name in effects or is_increment

    priors = (number for number in graph.terms if not bound.is_likelihood(bound.statements[number]))
    return graph.names(number for number in priors if is_hierarchical(number, bound.statements[number]))


def power_scaling(fit: Posterior, keys: Sequence[str]) -> dict[str, Sensitivity]:
    """Kallioinen et al. (2024). The distribution of group effects is part of the model, so it is not scaled."""
    bound = fit.problem.bound
    count = fit.draws.count
    affordable = max(LEAST_DRAWS, MOST_TERMS // max(observation_count(bound), 1))
    kept = np.linspace(0, count - 1, min(count, affordable)).astype(int)
    draws = Draws(bound, {name: values[kept] for name, values in fit.draws.unrounded_state.items()}, len(kept))
    prior = total_log_density(draws, likelihood=False, without=hierarchical_names(bound))
    likelihood = total_log_density(draws, likelihood=True)
    if not np.isfinite(prior + likelihood).all():
        return {}
    values = {key: fit.element(key).ravel()[kept] for key in keys}
    return {
        key: Sensitivity(_sensitivity(element_draws, prior), _sensitivity(element_draws, likelihood))
        for key, element_draws in values.items()
        if np.isfinite(element_draws).all() and np.ptp(element_draws) > 0
    }


def _sensitivity(values: Array, log_density: Array) -> float:
    # So near a power of one the weights need no Pareto smoothing, which a flat or discrete density would break.
    lower, upper = (np.exp(logs - logs.max())[None] for logs in np.outer(np.subtract(POWERS, 1), log_density))
    with np.errstate(all="ignore"):
        return float(array_stats().power_scale_sense(values[None], lower, upper, *POWERS))


def observed_outcomes(bound: Bound) -> dict[str, Array]:
    """The data of each outcome, flattened, with NaN where a value is missing."""
    names = dict.fromkeys(s.target.name for s in bound.statements if bound.is_observed(s))
    return {bound.declared_name(name): bound.constants.arrays[name].ravel() for name in names}


def prior_checks(bound: Bound, predicted: Mapping[str, Array]) -> list[PriorCheck]:
    """`predicted` has a row for each draw from the prior predictive distribution."""
    checks = []
    for name, observed in observed_outcomes(bound).items():
        given = ~np.isnan(observed)
        draws = predicted.get(name)
        if draws is None or draws[0].size != len(observed):
            continue
        values = observed[given]
        counts = len(values) <= FEW_COUNTS and (values == np.floor(values)).all()
        statistic, divisor = ("total", 1) if counts else ("mean", len(values))
        with np.errstate(all="ignore"):
            drawn = draws.reshape(len(draws), -1)[:, given].sum(axis=1) / divisor
        if not np.isnan(drawn).any() and drawn.min() < drawn.max():  # a multinomial's total is fixed
            checks.append(PriorCheck(name, statistic * (len(values) > 1), float(values.sum() / divisor), drawn))
    return checks
