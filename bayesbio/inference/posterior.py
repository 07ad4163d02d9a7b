"""`Posterior`: the draws of one fit, with everything needed to interpret them. It holds only NumPy arrays."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..model.evaluation.evaluator import Evaluator
from ..model.inputs import Array
from ..model.ir.expressions import Expr, names_read
from .exact import Exact
from .problem import Problem
from .quantities import Draws, check_keys, element_keys, find_element, reported_names
from .settings import Settings
from .summary import Row, summarise
from .verdict import Verdict, judge

SUMMARY_CHUNK = 256  # elements at a time, to bound memory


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

    @property
    def independent(self) -> bool:
        """Whether the draws are independent, so that there are no chains to judge."""
        return not (self.markov or self.stats)

    @cached_property
    def draws(self) -> Draws:
        count = self.settings.chains * self.settings.draws
        return Draws(
            self.problem.bound, {name: values.reshape(count, -1) for name, values in self.state.items()}, count
        )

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
        name, column = find_element(self.problem.bound, key)
        return self.draws.shown(name)[:, column].reshape(self.settings.chains, -1)

    def __getitem__(self, name: str) -> Array:
        """A quantity's draws, by chain, draw and its own axes. An element that is observed or undefined is NaN."""
        if "[" in name:
            return self.element(name)
        bound, _ = self.problem.bound, self.keys(name)
        return self.draws.shaped(name).reshape(self.settings.chains, self.settings.draws, *bound.shapes[name])

    def evaluate(self, expr: Expr) -> Array:
        """An elementwise expression whose names are element keys, by chain and draw."""
        check_keys(self.problem.bound, [expr])
        with np.errstate(all="ignore"):
            return np.asarray(Evaluator({}).on_arrays(expr, {key: self.element(key) for key in names_read(expr)}))

    def probability(self, event: Expr) -> float:
        exact = self.exact.probability(event)
        return float(self.evaluate(event).mean()) if exact is None else exact

    def rows(self, names: Collection[str], level: float) -> dict[str, Row]:
        table: dict[str, Row] = {}
        for name in names:
            keys, values = self.keys(name), self.draws.shown(name).T
            for start in range(0, len(keys), SUMMARY_CHUNK):
                part = np.ascontiguousarray(values[start : start + SUMMARY_CHUNK]).reshape(
                    -1, self.settings.chains, self.settings.draws
                )
                found = summarise(
                    part, level, may_be_integer=self.draws.is_discrete(name), independent=self.independent
                )
                table |= zip(keys[start : start + SUMMARY_CHUNK], found, strict=True)
        return table | {key: row for key, row in self.exact.rows(level).items() if key in table}

    @cached_property
    def table(self) -> dict[str, Row]:
        """The summary, by element key."""
        return self.rows(self.names, self.level)

    @cached_property
    def verdict(self) -> Verdict:
        if self.independent:
            return Verdict()
        bound, draws = self.problem.bound, self.draws
        continuous = [
            key
            for name, at in draws.random.items()
            if not draws.is_discrete(name)
            for key in bound.element_names(name, at)
        ]
        return judge(self.table, dict.fromkeys(continuous), self.stats, self.settings.max_depth)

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
