"""A problem's log likelihood and log posterior density, as objective functions of its fixed parameters.

Random effects and discrete parameters are integrated out first. Maximising over them would shrink their spread to
zero, and would not give the likelihood that a mixed model means.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...compiler.rewrites.compress.collapse import collapse_rows
from ...compiler.rewrites.compress.design import gather_designs
from ...compiler.rewrites.compress.regression import reduce_regressions
from ...compiler.rewrites.eliminate.groups import integrate_group_effects
from ...compiler.rewrites.eliminate.increments import integrate_increments
from ...compiler.rewrites.eliminate.joining import join_effects
from ...compiler.rewrites.eliminate.prune import sampled_part
from ...compiler.rewrites.eliminate.quadrature import integrate_numerically
from ...compiler.rewrites.pieces import flat_on_support, public_name
from ...compiler.rewrites.pipelines import rewrite
from ...compiler.structure.roles import LOCATIONS
from ...errors import InputError
from ...inference.problem import Problem
from ...inference.quantities import reported_names, shown_elements
from ...inference.starting.mode import Mode, NewtonOptimiser
from ...inference.starting.start import Start
from ...model.binding.bind import bind
from ...model.binding.bound import Bound
from ...model.binding.graphs import reachable
from ...model.binding.ranges import Range, Ranges
from ...model.evaluation.gradient import value_and_gradient
from ...model.evaluation.run import chunks, dimension, free_slices, run
from ...model.ir.expressions import ONE, ZERO, Call, Ref, names_read, walk
from ...model.ir.statements import Define, Draw, Factor, Statement
from ...model.lowering.lower import lower
from ...model.lowering.program import Program, Score
from ...model.tables.densities import is_discrete, support
from ...numerics.arrays import Array
from ..bare import require_model

MOST_PARAMETERS = 500  # the whole Hessian is found at every step
LARGE_GRADIENT = 100  # a gradient, per SD, that shows a point to be nowhere near a mode
NODES, FINER_NODES = np.linspace(-8, 8, 201), np.linspace(-11, 11, 551)  # in SDs of a random effect


def _parameters_behind(bound: Bound, numbers: Iterable[int]) -> set[int]:
    """The parameters' statements among these, and those that the definitions among them read."""
    needs = bound.dependencies.needs
    through = {n: needs[n] for n, s in enumerate(bound.statements) if isinstance(s, Define)}
    return {number for number in reachable(set(numbers), through) if bound.is_parameter(bound.statements[number])}


def _parents(bound: Bound, numbers: Iterable[int]) -> set[int]:
    return _parameters_behind(bound, (needed for number in numbers for needed in bound.dependencies.needs[number]))


def _is_scaled_noise(draw: Draw, bound: Bound) -> bool:
    """Standard normal effects that a positive parameter multiplies: the non-centred spelling of random effects."""
    if draw.distribution.family != "Normal" or tuple(draw.distribution.arguments.values()) != (ZERO, ONE):
        return False
    ranges = Ranges(bound)
    nodes = (node for s in bound.statements for expr in s.expressions() for node in walk(expr))
    return any(
        draw.target.name in names_read(effect) and not bound.constants.is_data(scale) and ranges.of(scale)[0] >= 0
        for node in nodes
        if isinstance(node, Call) and node.function == "multiply"
        for effect, scale in (node.args, node.args[::-1])
    )


def random_effects(bound: Bound) -> set[str]:
    """Missing covariates, and arrays whose spread has a parameter that the data see only through them.

    An array with a known spread about an unknown mean is only a correlated prior.
    """
    statements = bound.statements
    dependencies = bound.dependencies
    names_of_effects = set[str]()
    direct = _parents(bound, (n for n, s in enumerate(statements) if bound.is_likelihood(s)))
    for number, s in enumerate(statements):
        if isinstance(s, Factor) and not s.likelihood and (parents := _parents(bound, [number])) - direct:
            names = (statements[n].target.name for n in parents & direct)
            names_of_effects |= {name for name in names if math.prod(bound.shapes[name]) > 1}
        elif isinstance(s, Draw) and bound.is_parameter(s):
            spreads = [value for keyword, value in s.distribution.arguments.items() if keyword not in LOCATIONS]
            spreads += [expr for part in s.distribution.components for expr in part.expressions()]
            hidden = _parameters_behind(bound, dependencies.sources(dependencies.reads_of(s, spreads))) - direct
            effects = math.prod(bound.shapes[s.target.name]) > 1 and (hidden or _is_scaled_noise(s, bound))
            if effects or public_name(s, bound) in bound.known_part:
                names_of_effects.add(s.target.name)
    return names_of_effects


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
    needs = flat.dependencies.needs
    used = reachable((n for n, s in enumerate(statements) if flat.is_likelihood(s)), needs)
    users = {number: [user for user, needed in needs.items() if number in needed] for number in needs}
    gone = reachable((n for n, s in enumerate(statements) if flat.is_parameter(s) and n not in used), users)
    return flat.with_statements(s for number, s in enumerate(statements) if number not in gone)


def _integrated(bound: Bound, effects: Collection[str], nodes: Array) -> Bound:
    fixed = {s.target.name for s in bound.statements if bound.is_parameter(s)}.difference(effects)
    bound = integrate_group_effects(join_effects(bound)[0])[0] if effects else bound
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
    for shorten in (reduce_regressions, collapse_rows, gather_designs):
        bound = shorten(bound)[0]
    return bound


def _refuse_switched_priors(bound: Bound) -> None:
    """Summing such a discrete parameter out would leave the prior inside the likelihood."""
    discrete = {n for n, s in enumerate(bound.statements) if isinstance(s, Draw) and is_discrete(s.distribution)}
    for number, s in enumerate(bound.statements):
        fixed = bound.is_parameter(s) and number not in discrete and s.target.name not in bound.known_part
        if fixed and (switches := _parents(bound, [number]) & discrete):
            raise InputError(
                f"The prior of {s.target.name} depends on the discrete {bound.statements[min(switches)].target.name}, "
                "so the likelihood cannot be told apart from the prior."
            )


class Objective:
    """The log likelihood or, with `priors`, the log posterior density, as a function to be maximised.

    Its coordinates are unconstrained, but it has no Jacobian: the density is that of the parameters as declared.
    """

    def __init__(self, problem: Problem, *, priors: bool, nodes: Array = NODES) -> None:
        require_model(problem)
        self.problem = problem
        self.priors = priors
        self.name = "posterior density" if priors else "likelihood"
        # Bound afresh, so that the rewrites give the parameters the same names with and without the priors.
        bound = rewrite(bind(problem.declaration, problem.inputs), optional=False)[0]
        bound = integrate_increments(bound)[0]  # a Cox model's likelihood is the partial one
        self.effects = random_effects(bound)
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
        self._jacobian = replace(self.program, steps=tuple(s for s in self.program.steps if not isinstance(s, Score)))
        self._known = [step.name for step in self.program.parameters]

    def log_density(self, free: Array) -> Array:
        """At each row. It is -inf wherever it is not a finite number."""
        runs = (run(self.program, free=free[part]) for part in chunks(self.program, len(free)))
        with np.errstate(all="ignore"):
            values = np.concatenate([batch_run.log_density for batch_run in runs])
        return np.where(np.isfinite(values), values, -np.inf)

    def gradient(self, free: Array) -> Array:
        return np.concatenate(
            [
                value_and_gradient(self.program, free[part])[1] - value_and_gradient(self._jacobian, free[part])[1]
                for part in chunks(self.program, len(free))
            ]
        )

    def _refined(self, mode: Mode) -> Mode:
        """The samplers' search may stop far short among many parameters. Then a slower one goes there instead."""
        from scipy.optimize import minimize

        def loss_and_gradient(point: Array) -> tuple[float, Array]:
            log_density, gradient = value_and_gradient(self.program, point[None])
            return (
                (-log_density[0], -gradient[0]) if np.isfinite(log_density + gradient).all() else (math.inf, 0 * point)
            )

        if abs(loss_and_gradient(mode.point)[1] * mode.scale).max() < LARGE_GRADIENT:
            return mode
        point = minimize(loss_and_gradient, np.zeros(self.size), jac=True, method="L-BFGS-B").x
        refined = NewtonOptimiser(self.program, np.ones(self.size, bool), self.size).maximise(
            point[None], iterations=5
        )[0]
        return refined if refined.log_density > mode.log_density else mode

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
            placed = run(self._jacobian, free=free[part]).variables
            quantities = run(self._quantities, {name: placed[name] for name in self._known}).variables
            rows.append(
                np.hstack([quantities[name].reshape(len(free[part]), -1)[:, at] for name, at in self._elements.items()])
            )
        return np.concatenate(rows)
