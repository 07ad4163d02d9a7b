"""A problem's log likelihood and log posterior density, as objective functions of its fixed parameters.

Random effects and discrete parameters are integrated out first. Maximising over them would shrink their spread to
zero, and would not give the likelihood that a mixed model means.
"""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from ...compiler.rewrites.eliminate.increments import integrate_increments
from ...compiler.rewrites.eliminate.prune import sampled_part
from ...compiler.rewrites.eliminate.quadrature import integrate_numerically
from ...compiler.rewrites.pieces import flat_on_support, public_name
from ...compiler.rewrites.pipelines import COMPRESS, INTEGRATE_EFFECTS, apply, rewrite
from ...compiler.structure.graph import FactorGraph
from ...compiler.structure.roles import random_effects
from ...errors import InputError
from ...inference.problem import Problem
from ...inference.quantities import reported_names, shown_elements
from ...inference.starting.start import Start
from ...model.binding.bind import bind
from ...model.binding.bound import Bound
from ...model.binding.ranges import Range, Ranges
from ...model.compilation.density import LogDensity
from ...model.evaluation.run import chunks, dimension, free_slices, parameter_values, run
from ...model.ir.expressions import Ref
from ...model.ir.statements import Draw, Factor, Statement
from ...model.lowering.lower import lower
from ...model.lowering.program import Program
from ...model.tables.densities import is_discrete, support
from ...numerics.arrays import Array
from ...numerics.newton import Mode, NewtonOptimiser
from ...numerics.quadrature import Trapezoid
from ..bare import require_model

MOST_PARAMETERS = 500  # the whole Hessian is computed at every step
LARGE_GRADIENT = 100  # a gradient, per SD, that shows a point to be nowhere near a mode
NODES = Trapezoid(8, 201)  # in SDs of a random effect


def unknowns_to_integrate(bound: Bound) -> set[str]:
    """The random effects and the missing covariates."""
    missing = (s for s in bound.statements if bound.is_parameter(s) and public_name(s, bound) in bound.known_part)
    return random_effects(bound) | {statement.target.name for statement in missing}


def _without_priors(bound: Bound, effects: Collection[str]) -> Bound:
    """Each fixed parameter is flat on its support, and those that only a prior used are gone."""
    flat = bound.with_statements(
        flat_on_support(s, *support(s.distribution))
        if isinstance(s, Draw) and bound.is_parameter(s) and s.target.name not in effects
        else s
        for s in bound.statements
        if not isinstance(s, Factor) or s.likelihood
    )
    statements = flat.statements
    graph = FactorGraph(flat)
    used = graph.ancestors(n for n, s in enumerate(statements) if flat.is_likelihood(s))
    gone = graph.descendants(n for n, s in enumerate(statements) if flat.is_parameter(s) and n not in used)
    return flat.with_statements(s for number, s in enumerate(statements) if number not in gone)


def _integrated(bound: Bound, effects: Collection[str], nodes: Trapezoid) -> Bound:
    fixed = {s.target.name for s in bound.statements if bound.is_parameter(s)}.difference(effects)
    bound = apply(INTEGRATE_EFFECTS, bound).bound if effects else bound
    while left := [s for s in bound.statements if bound.is_parameter(s) and s.target.name not in fixed]:
        draw = max(left, key=bound.count)
        normal = isinstance(draw, Draw) and draw.distribution.family == "Normal" and not draw.distribution.truncated
        integrated = (
            integrate_numerically(bound, draw, nodes, must_pay=False) if isinstance(draw, Draw) and normal else None
        )
        if integrated is None:
            raise InputError(
                f"{public_name(draw, bound)} would have to be integrated out first. That can be done for conjugate "
                "effects, and for one normal effect in each group under a logit, probit or log link."
            )
        bound = integrated
    return apply(COMPRESS, bound).bound


def _refuse_switched_priors(bound: Bound) -> None:
    """Summing such a discrete parameter out would leave the prior inside the likelihood."""
    graph = FactorGraph(bound)
    discrete = {n for n, s in enumerate(bound.statements) if isinstance(s, Draw) and is_discrete(s.distribution)}
    for number, s in enumerate(bound.statements):
        fixed = bound.is_parameter(s) and number not in discrete and s.target.name not in bound.known_part
        if fixed and (switches := graph.parameters(graph.parents([number])) & discrete):
            raise InputError(
                f"The prior of {s.target.name} depends on the discrete {bound.statements[min(switches)].target.name}, "
                "so the likelihood cannot be told apart from the prior."
            )


class Objective:
    """The log likelihood or, with `priors`, the log posterior density, as a function to be maximised.

    Its coordinates are unconstrained, but it has no Jacobian: the density is that of the parameters as declared.
    """

    def __init__(self, problem: Problem, *, priors: bool, nodes: Trapezoid = NODES) -> None:
        require_model(problem)
        self.problem = problem
        self.priors = priors
        self.name = "posterior density" if priors else "likelihood"
        # Bound afresh, so that the rewrites give the parameters the same names with and without the priors.
        bound = rewrite(bind(problem.declaration, problem.inputs), optional=False)[0]
        bound = apply((integrate_increments,), bound).bound  # a Cox model's likelihood is the partial one
        self.effects = unknowns_to_integrate(bound)
        if not priors:
            _refuse_switched_priors(problem.bound)
            bound = _without_priors(bound, self.effects)
        self.bound = _integrated(bound, self.effects, nodes)
        self.sampled = sampled_part(self.bound)
        self.program = lower(self.sampled)
        self.size = dimension(self.program)
        if not 0 < self.size <= MOST_PARAMETERS:
            raise InputError(
                f"The {self.name} has {self.size or 'no'} continuous parameters to be maximised over"
                + (f"; the limit is {MOST_PARAMETERS}." if self.size else ".")
            )
        self.density = LogDensity(self.program, jacobian=False)
        self._known = [step.name for step in self.program.parameters]

    def log_density(self, free: Array) -> Array:
        """At each row. It is -inf wherever it is not a finite number."""
        return self.density.values(free)

    def gradient(self, free: Array) -> Array:
        return self.density.values_and_gradients(free)[1]

    def _refined(self, mode: Mode) -> Mode:
        """Among many parameters the samplers' search may stop far short. One with the whole Hessian then goes on."""
        density = LogDensity(self.program)
        if abs(density.values_and_gradients(mode.point[None])[1] * mode.scale).max() < LARGE_GRADIENT:
            return mode
        optimiser = NewtonOptimiser(density, np.ones(self.size, bool), self.size)
        return max(optimiser.maximise(np.array([mode.point, np.zeros(self.size)])), key=lambda end: end.log_density)

    @cached_property
    def starts(self) -> list[tuple[Array, Array]]:
        """The modes that the samplers start from, each with the scale of every coordinate."""
        posterior = self if self.priors else Objective(self.problem, priors=True)
        posterior_slices = free_slices(posterior.program)
        starts = []
        for mode in map(posterior._refined, Start(posterior.sampled, posterior.program).modes):
            point = np.zeros(self.size)
            scale = np.ones(self.size)
            for name, coordinates in free_slices(self.program).items():
                if name in posterior_slices:
                    point[coordinates] = mode.point[posterior_slices[name]]
                    scale[coordinates] = mode.scale[posterior_slices[name]]
            starts.append((point, scale))
        return starts

    @cached_property
    def names(self) -> list[str]:
        """The reported quantities that follow from the fixed parameters alone."""

        def settled(statements: Collection[Statement]) -> bool:
            return bool(statements) and not any(isinstance(s, Draw) for s in statements)

        reported = reported_names(self.problem.bound)
        owners = self.bound.dependencies.owner
        return [
            name
            for name in reported
            if name in self._known or (name in owners and settled(self.bound.computing([name], self._known).statements))
        ]

    @cached_property
    def integrated(self) -> list[str]:
        """The declared unknowns that the data depend on, and that were integrated or summed out."""
        declared = self.problem.bound
        used = declared.needed_by(n for n, s in enumerate(declared.statements) if declared.is_likelihood(s))
        drawn = {s.target.name for s in self.bound.statements if isinstance(s, Draw) and s.simulated}
        names = dict.fromkeys(s.target.name for s in used.statements if used.is_parameter(s))
        return [
            name
            for name in names
            if name in self.bound.dependencies.owner
            and any(s.target.name in drawn for s in self.bound.computing([name], self._known).statements)
        ]

    @cached_property
    def _elements(self) -> dict[str, Array]:
        return {name: shown_elements(self.problem.bound, name) for name in self.names}

    @cached_property
    def ranges(self) -> dict[str, Range]:
        """By the key of each element of `names`: the least and the greatest value that it can have."""
        declared = self.problem.bound
        ranges = Ranges(self.problem.bound)
        return {
            key: ranges.of(Ref(name)) for name, at in self._elements.items() for key in declared.element_names(name, at)
        }

    @cached_property
    def _quantities(self) -> Program:
        return lower(self.bound.computing(self.names, self._known), known=self._known)

    def values(self, free: Array) -> Array:
        """For each row, a column for each key of `ranges`."""
        rows = []
        for part in chunks(self.program, len(free)):
            quantities = run(self._quantities, parameter_values(self.program, free[part])).variables
            rows.append(
                np.hstack([quantities[name].reshape(len(free[part]), -1)[:, at] for name, at in self._elements.items()])
            )
        return np.concatenate(rows)
