"""`Posterior`: the draws of one fit, with everything needed to interpret them. It holds only NumPy arrays."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..model.evaluation.evaluator import Evaluator
from ..model.evaluation.extended import EXTENDED, rounded
from ..model.ir.expressions import Expr, names_read
from ..model.keys import ElementKey
from ..numerics.arrays import Array
from ..numerics.convergence import bulk_ess
from .degenerate import keys_beyond_floats, moving_keys, stepwise_elements
from .exact import Exact, Marginal
from .problem import Problem
from .quantities import Draws, check_keys, element_keys, find_element, reported_names, shown_elements, split_extended
from .settings import Settings
from .summary import Row, summarise, without_moments
from .tails import Carried, finite_moments
from .verdict import Exploration, Verdict, judge

SUMMARY_CHUNK = 150_000  # draws at a time, so that they stay in the cache
SIZED_ELEMENTS = 5


@dataclass(frozen=True)
class Timing:
    """Seconds, over all attempts."""

    total: float = 0.0
    compiling: float = 0.0
    sampling: float = 0.0


@dataclass(eq=False)
class Posterior:
    problem: Problem
    backend: str
    algorithm: str
    settings: Settings  # of the attempt that was kept
    state: Mapping[str, Array]  # for each variable: chain, draw, random element
    stats: Mapping[str, Array]  # for each sampler statistic: chain, draw. Any of `STATISTICS`, or none
    level: float = 0.95
    monitor: tuple[str, ...] = ()
    rewrites: tuple[str, ...] = ()
    retries: tuple[str, ...] = ()  # why each earlier attempt was dropped, and what was changed
    timing: Timing = field(default_factory=Timing)
    versions: Mapping[str, str] = field(default_factory=dict)
    exact: Exact = field(default_factory=Exact)
    markov: bool = False  # the draws are Markov chains, even if they have no statistics
    extended: Mapping[str, Array] = field(default_factory=dict)  # the variables of `state` that floats cannot hold
    carried: Carried | None = None  # what a prediction took from its fit
    exploration: Exploration = field(default_factory=Exploration)

    def __post_init__(self) -> None:
        self.state, extended = split_extended(self.state)
        self.extended = {**self.extended, **extended}

    @property
    def unrounded_state(self) -> dict[str, Array]:
        return {**self.state, **self.extended}

    @property
    def independent(self) -> bool:
        """Whether the draws are independent, so that there are no chains to judge."""
        return not (self.markov or self.stats)

    @cached_property
    def draws(self) -> Draws:
        count = self.settings.chains * self.settings.draws
        state = {name: values.reshape(count, -1) for name, values in self.unrounded_state.items()}
        return Draws(self.problem.bound, state, count)

    @property
    def names(self) -> list[str]:
        """The quantities in the summary."""
        return reported_names(self.problem.bound, self.monitor)

    @property
    def shown_names(self) -> list[str]:
        """The same without parameters that only feed the model. They count for the verdict, but are not displayed."""
        hidden = {variable.name for variable in self.problem.declaration.variables if variable.role == "prepared"}
        return [name for name in self.names if name not in hidden or name in self.monitor]

    def keys(self, name: str) -> list[str]:
        return element_keys(self.problem.bound, name)

    def element(self, key: str) -> Array:
        """The draws of one element, such as `b[2,3]`, by chain and draw."""
        return np.asarray(rounded(self._unrounded_element(key)))

    def _unrounded_element(self, key: str) -> Array:
        name, column = find_element(self.problem.bound, key)
        return self.draws.unrounded(name)[:, column].reshape(self.settings.chains, -1)

    def __getitem__(self, name: str) -> Array:
        """A quantity's draws, by chain, draw and its own axes. An element that is observed or undefined is NaN."""
        if ElementKey(name).has_subscript:
            return self.element(name)
        bound, _ = self.problem.bound, self.keys(name)
        return self.draws.shaped(name).reshape(self.settings.chains, self.settings.draws, *bound.shapes[name])

    def evaluate(self, expr: Expr) -> Array:
        """An elementwise expression whose names are element keys, by chain and draw."""
        check_keys(self.problem.bound, [expr])
        elements = {key: self._unrounded_element(key) for key in names_read(expr)}
        with np.errstate(all="ignore"):
            return np.asarray(rounded(Evaluator({}, primitives=EXTENDED).on_arrays(expr, elements)))

    def probability(self, event: Expr) -> float:
        exact = self.exact.probability(event)
        return float(self.evaluate(event).mean()) if exact is None else exact

    def rows(self, names: Collection[str], level: float) -> dict[str, Row]:
        table: dict[str, Row] = {}
        moments = {} if self.problem.bare else finite_moments(self.draws, names, self.carried)
        for name, shown in self.draws.each_shown(names):
            keys, values = self.keys(name), shown.T
            for start in range(0, len(keys), step := max(1, SUMMARY_CHUNK // self.draws.count)):
                part = np.ascontiguousarray(values[start : start + step]).reshape(
                    -1, self.settings.chains, self.settings.draws
                )
                summaries = summarise(
                    part, level, may_be_integer=self.draws.is_discrete(name), independent=self.independent
                )
                table |= zip(keys[start : start + step], summaries, strict=True)
            for place, key in enumerate(keys):
                finite, row = int(moments[name][place]) if moments else 2, table[key]
                if marginal := self.exact.marginals.get(key):
                    row, finite = _exact_row(marginal, level, row, finite)
                elif row["sd"] == 0 and name in self._stepwise and self._stepwise[name][place]:
                    row |= {"mcse_mean": 1 / self._least_size}
                table[key] = without_moments(row, finite) if finite < 2 else row
        return table

    @cached_property
    def _stepwise(self) -> dict[str, Array]:
        bound = self.problem.bound
        return {name: mask[shown_elements(bound, name)] for name, mask in stepwise_elements(bound).items()}

    @cached_property
    def _least_size(self) -> float:
        """Roughly how many independent draws the fit is worth, from the first few elements of each variable."""
        if self.independent:
            return self.draws.count
        first = np.concatenate([values[..., :SIZED_ELEMENTS] for values in self.state.values()], axis=2)
        return float(np.nanmin(bulk_ess(first.transpose(2, 0, 1)), initial=self.draws.count))

    @cached_property
    def table(self) -> dict[str, Row]:
        """The summary, by element key."""
        return self.rows(self.names, self.level)

    @cached_property
    def verdict(self) -> Verdict:
        verdict = Verdict()
        if not self.independent:
            verdict = judge(
                self.table,
                dict.fromkeys(moving_keys(self.draws)),
                self.stats,
                self.settings.max_depth,
                self.exploration,
            )
        if keys := keys_beyond_floats(self.draws):
            problem = (
                f"The posterior of {keys[0]} lies nearer to an end of its range than the computer's numbers can "
                "reach, so its draws are wrong. Give it a less extreme prior, such as a gamma or beta with a shape "
                "of 0.5 or more."
            )
            verdict = replace(verdict, problems=(problem, *verdict.problems))
        return verdict

    @property
    def converged(self) -> bool:
        return self.verdict.converged

    def log_likelihood(self) -> dict[str, Array]:
        """For each outcome: by chain, draw and observation, in the order of the data. Missing values are left out."""
        return self._terms(likelihood=True)

    def log_prior(self) -> dict[str, Array]:
        """For each parameter: by chain, draw and element. An improper prior gives its kernel."""
        return self._terms(likelihood=False)

    def _terms(self, *, likelihood: bool) -> dict[str, Array]:
        parts, shape = list(self.draws.terms(likelihood=likelihood)), (self.settings.chains, self.settings.draws, -1)
        return {name: np.concatenate([part[name] for part in parts]).reshape(shape) for name in parts[0]}


def _exact_row(marginal: Marginal, level: float, drawn: Row, finite_moments: int) -> tuple[Row, int]:
    """The row and its number of finite moments. One that quadrature could not reach is taken from the draws."""
    row = marginal.row(level)
    if marginal.moments_settled:
        return row, min(finite_moments, math.isfinite(marginal.mean) + math.isfinite(marginal.sd))
    reliable = int(row["mean"] is not None)
    if finite_moments > reliable:
        row |= {name: drawn[name] for name in ("mean", "mcse_mean", "sd")[2 * reliable :]}
        row["reliable_moments"] = reliable
    return row, finite_moments
