"""The full conditional of one parameter, where it is a standard distribution whatever values the others have."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_

import numpy as np

from ...model.binding.bound import Bound, Draft, new_variable
from ...model.binding.inline import inline
from ...model.evaluation.run import run
from ...model.ir.expressions import ZERO, Expr, Loop, Over, call, free_indexes, used_loops
from ...model.ir.statements import Define, Draw, Factor
from ...model.lowering.lower import lower
from ...model.lowering.program import Program
from ...model.tables.densities import FAMILIES, family_of, is_discrete, support
from ...numerics.arrays import Array
from ..structure.graph import FactorGraph
from ..structure.statistics import (
    LINEAR,
    LOGDET,
    MAX_TERMS,
    PAIR,
    Expansion,
    NotConjugate,
    Statistic,
    Term,
    product,
    require,
    unguarded_density,
)
from .families import Support, recognise

MAX_BLOCK = 300  # normal elements that are drawn together

type Placed = tuple[tuple[Expr, ...], Term]  # the subscripts of the element that a term is added to


@dataclass(frozen=True)
class Argument:
    """An array: `scale` times the sum of `offset` and the terms."""

    shape: tuple[int, ...]
    terms: list[Placed]
    offset: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True, eq=False)
class Conditional:
    """`name ** power` has the distribution `family`."""

    bound: Bound
    name: str
    family: str
    arguments: Mapping[str, Argument]
    power: float = 1.0

    def values(self, state: Mapping[str, Array]) -> dict[str, Array]:
        """The arguments, with a row for each of the rows of the other parameters in `state`."""
        program, sums = self._program
        computed, chains, values = run(program, state).variables, len(state[self.name]), {}
        for keyword, argument in self.arguments.items():
            size = math.prod(argument.shape)
            total, rows = np.full(chains * size, argument.offset, float), size * np.arange(chains)[:, None]
            for amount, place in sums[keyword]:
                places = computed[place].reshape(chains, -1).astype(int) + rows
                total += np.bincount(places.ravel(), computed[amount].ravel(), len(total))
            values[keyword] = argument.scale * total.reshape(chains, *argument.shape)
        return values

    def draw(self, values: Mapping[str, Array], rng: np.random.Generator) -> Array:
        drawn = _SAMPLERS[self.family](rng, *values.values()).reshape(-1, *self.bound.shapes[self.name])
        return drawn if self.power == 1 else drawn ** (1 / self.power)

    @cached_property
    def _program(self) -> tuple[Program, dict[str, list[tuple[str, str]]]]:
        """It computes each term, and the flat position to which the term is added."""
        bound, shapes, statements = self.bound.draft(), dict[str, tuple[int, ...]](), list[Define]()

        def define(expr: Expr, loops: tuple[Loop, ...]) -> str:
            target = new_variable(f"{self.name}_term", loops, bound.constants, shapes)
            statements.append(Define(target=target, loops=loops, expr=expr))
            return target.name

        sums: dict[str, list[tuple[str, str]]] = {keyword: [] for keyword in self.arguments}
        for keyword, argument in self.arguments.items():
            for at, term in argument.terms:
                loops, place = used_loops(term.loops, *at), ZERO + 0
                for index, size in zip(at, argument.shape, strict=True):
                    place = place * size + index
                amount = _summed(term, tuple(loop for loop in term.loops if loop not in loops))
                sums[keyword].append((define(amount, loops), define(place, loops)))
        known = [s.target.name for s in bound.statements if bound.is_parameter(s)]
        whole = bound.with_statements([*statements, *bound.statements], shapes)
        return lower(whole.needed_by(range(len(statements)), known), known=known), sums


def _summed(term: Term, loops: tuple[Loop, ...]) -> Expr:
    """What does not change along the loops stays outside the sum, so that a sum of data is made only once."""
    indexes = {loop.index for loop in loops}
    inside = {base: power for base, power in term.known.items() if free_indexes(base) & indexes}
    body = product(inside)
    body = call("where", reduce(and_, term.conditions), body, 0) if term.conditions else body
    for loop in loops:
        body = call("sum", Over((loop,), body))
    return body * product({base: power for base, power in term.known.items() if base not in inside}, term.number)


def full_conditional(bound: Bound, prior: Draw) -> Conditional | None:
    """`bound` has only the statements of the log density, and each of its parameters is a whole array."""
    try:
        require(not is_discrete(prior.distribution))
        return _conditional(bound.draft(), prior)
    except NotConjugate:
        return None


def _conditional(bound: Draft, prior: Draw) -> Conditional:
    name, constraint = prior.target.name, family_of(prior.distribution).constraint
    shape = bound.shapes[name]
    lower, upper = support(prior.distribution)
    ends = _end(lower, prior, bound, -math.inf), _end(upper, prior, bound, math.inf)
    domain = Support(*ends, constraint, shape[-1] if constraint else 0)
    statistics = _statistics(bound, prior, domain)
    family, hyperparameters, power = recognise(domain, statistics)
    arguments = {
        keyword: Argument(shape[:-2] if statistic == LOGDET else shape, statistics.get(statistic, []), offset, scale)
        for keyword, (statistic, offset, scale) in hyperparameters.items()
    }
    if family == "Gamma":
        require(bool(arguments["rate"].terms))
    if family == "Normal":
        require(bool(statistics.keys() - {LINEAR}))
        arguments["precision"] = _with_pairs(arguments["precision"], statistics.get(PAIR, []))
        family = "Normal" if arguments["precision"].shape == shape else "MultivariateNormal"
    return Conditional(bound.finished(), name, family, arguments, power)


def _end(end: Expr | None, prior: Draw, bound: Bound, unbounded: float) -> float:
    if end is None:
        return unbounded
    require(bound.constants.is_data(end))
    values = bound.constants.evaluate(end, prior.loops + prior.event).data
    require(values == values.flat[0])
    return float(values.flat[0])


def _statistics(bound: Draft, prior: Draw, domain: Support) -> dict[Statistic, list[Placed]]:
    """The terms of the log density, by the function of the parameter that each multiplies."""
    names = {prior.target.name}
    moving = FactorGraph(bound).changing([bound.statements.index(prior)])
    positive = names if domain.lower == 0 else ()
    expansion = Expansion(bound, names, moving, positive, names if domain.constraint == "simplex" else ())
    by_statistic = dict[Statistic, list[Placed]]()
    for statement in bound.statements:
        if isinstance(statement, Draw | Factor) and (statement is prior or expansion.moves(*statement.expressions())):
            density = inline(unguarded_density(statement, expansion.is_known), statement.loops, bound, moving)
            for term in expansion.of_density(density, statement.loops):
                require(math.prod(bound.constants.shape(term.loops)) <= MAX_TERMS)
                statistic, elements = term.statistic
                at = tuple(index for element in elements for index in element.indices)
                by_statistic.setdefault(statistic, []).append((at, term))
    return by_statistic


def _with_pairs(diagonal: Argument, pairs: list[Placed]) -> Argument:
    """A normal's precision. Elements meet only within blocks, which share their first subscripts: each has a matrix."""
    shape, rank = diagonal.shape, len(diagonal.shape)
    shared = next((axis for axis in range(rank) if any(at[axis] != at[rank + axis] for at, _ in pairs)), rank)
    require(math.prod(shape[shared:]) <= MAX_BLOCK and math.prod(shape + shape[shared:]) <= MAX_TERMS)
    halves = [(at, replace(term, number=term.number / 2)) for at, term in pairs]
    terms = [(at + at[shared:], term) for at, term in diagonal.terms]
    terms += [(at[:rank] + at[rank + shared :], term) for at, term in halves]
    terms += [(at[rank:] + at[shared:rank], term) for at, term in halves]
    return replace(diagonal, shape=shape + shape[shared:], terms=terms)


def _normal(rng: np.random.Generator, precision: Array, shift: Array) -> Array:
    """The mean solves `precision @ mean = shift`."""
    block = precision.size // shift.size
    if block == 1:
        return np.asarray(rng.normal(shift.ravel() / precision.ravel(), precision.ravel() ** -0.5))
    root = np.linalg.cholesky(precision.reshape(-1, block, block))
    whitened = np.linalg.solve(root, shift.reshape(-1, block, 1))
    return np.linalg.solve(root.mT, whitened + rng.standard_normal(whitened.shape))


def _gamma(rng: np.random.Generator, shape: Array, rate: Array) -> Array:
    return np.asarray(np.maximum(rng.gamma(shape) / rate, 1e-300))


def _beta(rng: np.random.Generator, alpha: Array, beta: Array) -> Array:
    return np.asarray(rng.beta(alpha, beta).clip(1e-300, 1 - 1e-16))


def _family(key: str, rank: int) -> Callable[..., Array]:
    draw = FAMILIES[key].draw
    assert draw is not None
    return lambda rng, *args: np.asarray(draw(rng, args[-1].shape[:-rank], *args))


def _wishart(rng: np.random.Generator, df: Array, inverse_scale: Array) -> Array:
    return _family("wishart", 2)(rng, df, np.linalg.inv((inverse_scale + inverse_scale.mT) / 2))


def _inverse_wishart(rng: np.random.Generator, df: Array, scale: Array) -> Array:
    return _family("inverse_wishart", 2)(rng, df, (scale + scale.mT) / 2)


# Each takes a generator and the arguments' values.
_SAMPLERS: dict[str, Callable[..., Array]] = {
    "Normal": _normal,
    "MultivariateNormal": _normal,
    "Gamma": _gamma,
    "Beta": _beta,
    "Dirichlet": _family("dirichlet", 1),
    "Wishart": _wishart,
    "InverseWishart": _inverse_wishart,
}
