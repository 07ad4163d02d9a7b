"""A declared model as the Gibbs and Metropolis backends see it: nothing is summed out, centred or rescaled."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compiler.conjugacy import refuse_improper
from ..compiler.rewrites.compress.collapse import collapse_rows
from ..compiler.rewrites.eliminate.prune import sampled_part
from ..compiler.rewrites.pipelines import PREPARE, Rewritten, apply
from ..errors import InputError
from ..inference.plan import Plan
from ..inference.quantities import random_elements, recover, split_extended
from ..inference.settings import Settings
from ..inference.starting.inits import Inits, overlay
from ..model.binding.bound import Bound
from ..model.evaluation.run import run
from ..model.ir.expressions import Ref
from ..model.ir.statements import Define, Draw
from ..numerics.arrays import Array
from .coordinates import Coordinates

type State = dict[str, Array]  # each parameter, with a row for each chain

SPREADS = (1, 0.1, 3, 10, 30, 100, 1000)
TRIES = 16


@dataclass(frozen=True, eq=False)
class Target(Plan):
    @cached_property
    def _rewritten(self) -> Rewritten:
        return apply(PREPARE, self.problem.bound)

    @cached_property
    def collapsed(self) -> Bound:
        """The same density of the same parameters, with like rows counted once. It changes only the time taken."""
        return sampled_part(apply((collapse_rows,), self.rewritten).bound)

    @cached_property
    def priors(self) -> dict[str, Draw]:
        """The statement that declares each parameter."""
        bound = self.sampled
        return {
            statement.target.name: statement
            for statement in bound.statements
            if isinstance(statement, Draw) and bound.is_parameter(statement)
        }

    @cached_property
    def titles(self) -> dict[str, str]:
        """What to call each parameter that is only a part of a declared array."""
        bound = self.rewritten
        titles = dict[str, str]()
        for number, copy in enumerate(bound.statements):
            name = copy.expr.name if isinstance(copy, Define) and isinstance(copy.expr, Ref) else ""
            if name in self.priors and not bound.declaration.variable(name):
                first, last = bound.element_names(copy.target.name, bound.dependencies.writes[number].ravel()[[0, -1]])
                titles.setdefault(name, first if first == last else f"({first} ... {last})")
        return titles

    def title(self, name: str) -> str:
        return self.titles.get(name, name)

    @cached_property
    def coordinates(self) -> dict[str, Coordinates]:
        return {name: Coordinates(prior, self.sampled) for name, prior in self.priors.items()}

    def starting_points(self, settings: Settings) -> State:
        """The engines' starting points, so that the samplers compare fairly. The user's values replace them."""
        state = self._scattered(settings)
        engines = Plan(self.problem, optional_rewrites=False)
        try:
            rewritten = engines.rewritten
        except InputError:  # a count that cannot be summed out
            pass
        else:
            refuse_improper(rewritten)
            with suppress(InputError):
                points = engines.starting_points(settings) if engines.program.parameters else {}
                recovered = recover(rewritten, self.problem.bound, points, settings.chains, settings.rng("start"))
                recovered, _ = split_extended(recovered)
                state |= {name: points[name] for name in state if name in points}
                state = overlay(state, list(self._by_chain(recovered, settings.chains)), self.rewritten, self.program)
        if self.inits:
            return overlay(state, self.inits, self.rewritten, self.program)
        if not np.isfinite(run(self.program, state).log_density).all():
            raise InputError("No starting point was found at which the data are possible. Give initial values.")
        return state

    def _scattered(self, settings: Settings) -> State:
        """Points at which the density is positive, if any are found."""
        rng = settings.rng("scatter")
        possible = np.zeros(0, int)
        for spread in SPREADS:
            state = {name: coordinates.scattered(TRIES, spread, rng) for name, coordinates in self.coordinates.items()}
            if len(possible := np.flatnonzero(np.isfinite(run(self.program, state).log_density))):
                break
        rows = np.resize(possible if len(possible) else np.zeros(1, int), settings.chains)
        return {name: values[rows] for name, values in state.items()}

    def _by_chain(self, recovered: Mapping[str, Array], chains: int) -> Iterator[Inits]:
        bound = self.problem.bound
        for chain in range(chains):
            inits = {name: np.full(math.prod(bound.shapes[name]), np.nan) for name in recovered}
            for name, elements in random_elements(bound).items():
                inits[name][elements] = recovered[name][chain]
            yield inits
