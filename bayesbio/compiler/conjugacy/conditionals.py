"""The full conditional of one parameter, where it is a standard distribution whatever values the others have."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import and_

import numpy as np

from ...model.binding.bound import Bound, Draft, new_variable
from ...model.binding.inline import inline
from ...model.evaluation.run import run
from ...model.ir.expressions import ZERO, Call, Expr, Loop, Over, Ref, call, free_indexes, used_loops
from ...model.ir.statements import Define, Draw, Factor, Statement
from ...model.lowering.lower import lower
from ...model.lowering.program import Program
from ...model.tables.densities import FAMILIES, family_of, is_discrete, log_normaliser, support
from ...numerics.arrays import Array
from ..structure.graph import FactorGraph
from .expansion import Expansion, Term, product
from .forms import MAX_TERMS, NotConjugate, require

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
    sample: Callable[..., Array] = field(repr=False)  # from a generator and the arguments' values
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
        drawn = self.sample(rng, *values.values()).reshape(-1, *self.bound.shapes[self.name])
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
    shape, ends = bound.shapes[name], tuple(_end(end, prior, bound) for end in support(prior.distribution))
    statistics = _statistics(bound, prior, positive=ends[0] == 0, simplex=constraint == "simplex")

    finished = bound.finished()

    def argument(statistic: str, offset: float = 0.0, scale: float = 1.0) -> Argument:
        return Argument(shape[:-2] if statistic == "logdet" else shape, statistics.get(statistic, []), offset, scale)

    if constraint == "simplex":
        require(statistics.keys() <= {"log"})
        return Conditional(finished, name, "Dirichlet", {"alpha": argument("log", 1)}, _family("dirichlet", 1))
    if constraint == "positive_definite" and statistics.keys() == {"logdet", "power 1"}:
        arguments = {"df": argument("logdet", (shape[-1] + 1) / 2, 2), "inverse_scale": argument("power 1", 0, -2)}
        return Conditional(finished, name, "Wishart", arguments, _wishart)
    if constraint == "positive_definite" and statistics.keys() == {"logdet", "inverse"}:
        arguments = {"df": argument("logdet", (shape[-1] + 1) / 2, -2), "scale": argument("inverse", 0, -2)}
        return Conditional(finished, name, "InverseWishart", arguments, _inverse_wishart)
    require(not constraint)
    if ends == (0, 1):
        require(statistics.keys() <= {"log", "log1m"})
        return Conditional(finished, name, "Beta", {"alpha": argument("log", 1), "beta": argument("log1m", 1)}, _beta)
    if ends == (0, None):
        others = list(statistics.keys() - {"log"})
        require(len(others) == 1 and others[0].startswith("power"))
        power = float(others[0].split()[1])
        arguments = {"shape": argument("log", 1, 1 / power), "rate": argument(others[0], 0, -1)}
        return Conditional(finished, name, "Gamma", arguments, _gamma, power)
    require(
        ends == (None, None) and statistics.keys() - {"power 1"} and statistics.keys() <= {"power 1", "power 2", "pair"}
    )
    precision = _precision(shape, statistics.get("power 2", []), statistics.get("pair", []))
    family = "Normal" if precision.shape == shape else "MultivariateNormal"
    return Conditional(finished, name, family, {"precision": precision, "shift": argument("power 1")}, _normal)


def _end(end: Expr | None, prior: Draw, bound: Bound) -> float | None:
    if end is None:
        return None
    require(bound.constants.is_data(end))
    values = bound.constants.evaluate(end, prior.loops + prior.event).data
    require(values == values.flat[0])
    return float(values.flat[0])


def _statistics(bound: Draft, prior: Draw, *, positive: bool, simplex: bool) -> dict[str, list[Placed]]:
    """The terms of the log density, by the function of the parameter that each multiplies."""
    name, statements = prior.target.name, bound.statements
    moving = FactorGraph(bound).changing([statements.index(prior)])
    expansion, by_statistic = (
        Expansion(bound, name, moving, positive=positive, simplex=simplex),
        dict[str, list[Placed]](),
    )
    for statement in statements:
        if isinstance(statement, Define) or not (statement is prior or expansion.moves(*statement.expressions())):
            continue
        density = inline(_density(statement, expansion), statement.loops, bound, moving)
        for term in expansion.of_density(density, statement.loops):
            require(math.prod(bound.constants.shape(term.loops)) <= MAX_TERMS)
            match list(term.unknown.items()):
                case [(Ref(_, at), power)]:
                    statistic = f"power {power:.17g}"
                case [(Call(statistic, (Ref(_, at),)), 1)]:
                    pass
                case [(Ref(_, first), 1), (Ref(_, second), 1)]:
                    statistic, at = "pair", first + second
                case _:
                    raise NotConjugate
            by_statistic.setdefault(statistic, []).append((at, term))
    return by_statistic


def _density(statement: Statement, expansion: Expansion) -> Expr:
    """Without the guards, which hold all over the parameter's support if it sets no bounds itself."""
    if isinstance(statement, Factor):
        return statement.expr
    assert isinstance(statement, Draw)
    distribution = statement.distribution
    require(not distribution.components and not expansion.moves(*filter(None, support(distribution))))
    density = family_of(distribution).log_density(statement.value, *distribution.arguments.values())
    return density - log_normaliser(distribution)


def _precision(shape: tuple[int, ...], squares: list[Placed], pairs: list[Placed]) -> Argument:
    """Elements meet only within blocks, which share their first subscripts. Each block has a matrix."""
    rank = len(shape)
    shared = next((axis for axis in range(rank) if any(at[axis] != at[rank + axis] for at, _ in pairs)), rank)
    require(math.prod(shape[shared:]) <= MAX_BLOCK and math.prod(shape + shape[shared:]) <= MAX_TERMS)
    terms = [(at + at[shared:], replace(term, number=2 * term.number)) for at, term in squares]
    terms += [(at[:rank] + at[rank + shared :], term) for at, term in pairs]
    terms += [(at[rank:] + at[shared:rank], term) for at, term in pairs]
    return Argument(shape + shape[shared:], terms, scale=-1)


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
