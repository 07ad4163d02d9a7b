"""The reported quantities as functions of a plan's unconstrained parameters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from bayesbio.compiler.structure.graph import FactorGraph
from bayesbio.inference.exact import Support
from bayesbio.inference.plan import Plan
from bayesbio.inference.quantities import random_elements, reported_names, shown_elements
from bayesbio.model.binding.bound import Bound
from bayesbio.model.binding.ranges import Ranges
from bayesbio.model.evaluation.run import chunks, run
from bayesbio.model.ir.expressions import Ref, names_read
from bayesbio.model.ir.statements import Draw, Statement
from bayesbio.model.lowering.lower import lower
from bayesbio.model.lowering.program import Program
from bayesbio.numerics.arrays import Array

MAX_QUANTITIES = 12  # any further elements are summarised from the draws


def wanted(declared: Bound, limit: int, names: list[str] | None = None) -> dict[str, Array]:
    """The flat positions of the reported variables, parameters and small ones first, as far as `limit` allows."""
    random, by_key = random_elements(declared), {}
    names = reported_names(declared) if names is None else names
    shown = {name: shown_elements(declared, name) for name in names if name not in declared.constants}
    for name in sorted(shown, key=lambda name: (name not in random, len(shown[name]))):
        if 0 < len(shown[name]) <= limit:
            by_key[name], limit = shown[name], limit - len(shown[name])
    return by_key


def draws_behind(bound: Bound, name: str, known: list[str]) -> list[Draw]:
    """The draws, other than of the variables in `known`, that a variable is computed from."""
    return [s for s in bound.computing([name], known=known).statements if isinstance(s, Draw)]


def following_draws(bound: Bound, known: list[str], *, only_simulated: bool = False) -> set[str]:
    """All the variables that have such draws behind them, found in one pass."""
    draws = {number: s for number, s in enumerate(bound.statements) if isinstance(s, Draw)}
    given = {number for number, draw in draws.items() if draw.target.name in known}
    sources = (n for n in draws.keys() - given if draws[n].simulated or not only_simulated)
    graph = FactorGraph(bound)
    following = graph.descendants(sources, stopping_at=given) - given
    return graph.names(following & bound.dependencies.writes.keys())


class Function:
    """One variable of a plan's rewritten model, computed from the unconstrained parameters."""

    def __init__(self, plan: Plan, name: str, *added: Statement, shape: tuple[int, ...] = ()) -> None:
        self.name, self.whole = name, plan.program
        bound = plan.rewritten
        bound = bound.with_statements((*bound.statements, *added), {name: shape}) if added else bound
        known = [step.name for step in plan.program.parameters]
        self.program = lower(bound.computing([name], known=known), known=known)

    def chunks(self, free: Array) -> Iterator[tuple[slice, Array]]:
        """Parts of the rows of `free`, each with a row of flattened values for every one of them."""
        for part in chunks(self.program, len(free)):
            parameters = constrained(self.whole, free[part])
            values = run(self.program, parameters, batch=part.stop - part.start).variables[self.name]
            yield part, values.reshape(len(values), -1)

    def __call__(self, free: Array, place: int) -> Array:
        return np.concatenate([values[:, place] for _, values in self.chunks(free)])


def constrained(program: Program, free: Array) -> dict[str, Array]:
    """The parameters, without the cost of the density. It is needed only where a bound reads a computed array."""
    steps = program.parameters
    read = names_read(*(end for step in steps for end in (step.lower, step.upper) if end is not None))
    if read <= {*program.inputs, *(step.name for step in steps)}:
        program = replace(program, steps=steps)
    values = run(program, free=free).variables
    return {step.name: values[step.name] for step in steps}


class Quantities:
    """The reported elements that are fixed once the plan's parameters are."""

    def __init__(self, plan: Plan) -> None:
        self.plan, declared = plan, plan.problem.bound
        known = [s.target.name for s in plan.rewritten.statements if plan.rewritten.is_parameter(s)]
        random = following_draws(plan.rewritten, known)
        names = [name for name in reported_names(declared) if name not in random]
        self.keys = {
            key: (name, place)
            for name, elements in wanted(declared, MAX_QUANTITIES, names).items()
            for key, place in zip(declared.element_names(name, elements), elements.tolist(), strict=True)
        }

    @cached_property
    def _functions(self) -> dict[str, Function]:
        return {name: Function(self.plan, name) for name in dict(self.keys.values())}

    def at(self, key: str, free: Array) -> Array:
        name, place = self.keys[key]
        return self._functions[name](free, place)

    def support(self, key: str) -> Support:
        return Support(*map(float, Ranges(self.plan.problem.bound).of(Ref(self.keys[key][0]))))
