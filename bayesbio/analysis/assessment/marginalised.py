"""A fit's model with as many of its effects and discrete parameters integrated out as can be."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from ...compiler.rewrites.eliminate.prune import sampled_part
from ...compiler.rewrites.pieces import copies_of, public_name
from ...compiler.rewrites.pipelines import rewrite
from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.quantities import Draws
from ...model.binding.bind import bind
from ...model.evaluation.run import cost
from ...model.ir.expressions import Call, names_read, walk
from ...model.ir.statements import Draw
from ...model.lowering.lower import lower
from ...model.lowering.program import Program
from ...numerics.arrays import Array
from ...numerics.quadrature import FIRST_RULE
from ..bare import require_model
from ..shape.objective import unknowns_to_integrate
from .effects import Effect
from .points import Points, batches, log_term, subset


class Marginalised:
    """The rewrites take out what has a closed form, and one more effect is integrated numerically."""

    def __init__(self, fit: Posterior) -> None:
        require_model(fit.problem)
        self.fit = fit
        problem = fit.problem
        whole = rewrite(bind(problem.declaration, problem.inputs))[0]
        self.bound = bound = sampled_part(whole)
        self._copies = {
            s.target.name: copies_of(s.target.name, whole) for s in filter(bound.is_parameter, bound.statements)
        }
        self.observations = Points.observations(bound)
        effects = sorted(unknowns_to_integrate(bound), key=lambda name: (-math.prod(bound.shapes[name]), name))
        self.effect = next(filter(None, (Effect.find(self.observations, name) for name in effects)), None)
        self.left = [name for name in effects if not self.effect or name != self.effect.name]

    @cached_property
    def prior(self) -> Program:
        """The log prior density of the parameters that remain."""
        bound = self.bound
        gone = self.effect.name if self.effect else ""
        parameter_draws = (n for n, s in enumerate(bound.statements) if isinstance(s, Draw) and bound.is_parameter(s))
        return lower(bound.needed_by(n for n in parameter_draws if bound.statements[n].target.name != gone))

    @cached_property
    def integrated(self) -> list[str]:
        """The declared parameters that the data depend on, and that are gone."""
        declared = self.fit.problem.bound
        used = declared.needed_by(n for n, s in enumerate(declared.statements) if declared.is_likelihood(s))
        kept = {name for step in self.prior.parameters for name, *_ in self._copies[step.name]}
        names = (s.target.name for s in used.statements if used.is_parameter(s))
        return [name for name in dict.fromkeys(names) if name not in kept]

    @cached_property
    def cost(self) -> int:
        """Roughly the numbers computed for one draw."""
        return cost(lower(self.bound)) * (2 * FIRST_RULE.size if self.effect else 1)

    def placed(self, draws: Draws) -> Draws:
        """Draws of the declared model, as draws of this one."""
        state = {}
        for s in filter(self.bound.is_parameter, self.bound.statements):
            state[s.target.name] = values = np.full((draws.count, math.prod(self.bound.shapes[s.target.name])), np.nan)
            for name, there, here in self._copies[s.target.name]:
                if name in draws.state:
                    values[:, here] = draws.shaped(name).reshape(draws.count, -1)[:, there]
            if np.isnan(values[0]).any():
                name = public_name(s, self.bound)
                if self._is_sorted(name):
                    raise InputError(f"{name} is sorted, so its posterior has a mode for each order.")
                raise InputError(f"{name} cannot be integrated out, because several parts of the likelihood share it.")
        return Draws(self.bound, state, draws.count)

    def _is_sorted(self, name: str) -> bool:
        nodes = (node for s in self.fit.problem.bound.statements for expr in s.expressions() for node in walk(expr))
        return any(isinstance(node, Call) and node.function == "sort" and name in names_read(node) for node in nodes)

    @cached_property
    def _guess(self) -> tuple[Array, Array]:
        assert self.effect
        rows = np.linspace(0, self.fit.draws.count - 1, 200).astype(int)
        return self.effect.guess(self.placed(subset(self.fit.draws, rows)))

    def log_likelihood(self, draws: Draws) -> Array:
        """Of each draw of this model's parameters. Any values of the integrated effect are ignored."""
        effect = self.effect
        totals = []
        evaluate = self.observations.evaluator(log_term)
        for part in batches(draws.count, self.observations.count):
            batch = subset(draws, part)
            if effect is None:
                totals.append(evaluate(batch)[0].sum(axis=1))
            else:
                apart = evaluate(effect.moved(batch, np.zeros(1)))[0][:, effect.of_observation < 0].sum(axis=1)
                totals.append(apart + effect.integrals(batch, self._guess).log_integral.sum(axis=1))
        return np.concatenate(totals)
