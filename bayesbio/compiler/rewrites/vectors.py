"""The algebra of each group's short vector of effects, written out element by element.

Every step is then one array operation over the groups, where a matrix routine would be called once for each group.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...model.binding.bound import Bound, Draft, new_variable
from ...model.ir.expressions import (
    ONE,
    ZERO,
    Call,
    Const,
    Expr,
    Loop,
    Pick,
    Ref,
    element,
    indexes_of,
    transform,
    used_loops,
)
from ...model.ir.statements import Define, Draw, Factor, Statement
from ...model.tables.functions import log, sqrt
from ...model.tables.multivariate import inverse
from ..structure.blocks import MOST_COMPONENTS

type Vector = Sequence[Expr]
type Matrix = Sequence[Vector]


def is_short_vector(draw: Draw, bound: Bound) -> bool:
    elliptical = draw.distribution.family in ("MultivariateNormal", "MultivariateT")
    return elliptical and bound.count(draw) > 1 and bound.shapes[draw.target.name][-1] <= MOST_COMPONENTS


def dot(first: Vector, second: Vector) -> Expr:
    return sum((a * b for a, b in zip(first, second, strict=True) if ZERO not in (a, b)), ZERO)


def unlisted(expr: Expr) -> Expr:
    """With nothing left of any list from which it picks a fixed element."""

    def picked(node: Expr) -> Expr:
        match node:
            case Pick(Call("stack", entries), (Const(place),)):
                return entries[int(place)]
        return node

    return transform(expr, picked)


def columns_of(matrix: Matrix) -> Matrix:
    return list(zip(*matrix, strict=True))


@dataclass
class Algebra:
    """Collects the definitions of intermediate results. Each runs over those of `loops` that it uses."""

    bound: Draft
    loops: tuple[Loop, ...]
    name: str
    place: str = ""
    statements: list[Statement] = field(default_factory=list)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def variable(self, hint: str, loops: tuple[Loop, ...]) -> Ref:
        return new_variable(f"{self.name}_{hint}", loops, self.bound.constants, self.shapes, self.name)

    def named(self, hint: str, expr: Expr) -> Expr:
        constants, loops = self.bound.constants, used_loops(self.loops, expr)
        if not isinstance(expr, Call):
            return expr
        if constants.is_data(expr):
            return constants.add(f"{self.name}_{hint}", constants.evaluate(expr, loops).data, *indexes_of(loops))
        self.statements.append(Define(target=(target := self.variable(hint, loops)), loops=loops, expr=expr))
        return target

    def define(self, targets: Sequence[Ref], values: Vector) -> None:
        pairs = zip(targets, values, strict=True)
        self.statements += [Define(target=target, loops=self.loops, expr=x, place=self.place) for target, x in pairs]

    def add_term(self, hint: str, expr: Expr, *, likelihood: bool = True) -> None:
        """Add one term for each group to the log density."""
        target = Ref(self.bound.constants.new_name(f"{self.name}_{hint}"), indexes_of(self.loops))
        term = Factor(target=target, loops=self.loops, expr=expr, likelihood=likelihood, place=self.place)
        self.statements += [term] if expr != ZERO else []

    def replacing(self, *old: Statement) -> Draft:
        """The model with the collected statements in place of some others."""
        kept = (s for s in self.bound.statements if not any(s is each for each in old))
        return self.bound.with_statements([*kept, *self.statements], self.shapes)

    def factorised(self, hint: str, matrix: Matrix) -> tuple[Matrix, Vector]:
        """L and the diagonal of D, where `matrix` is L D L' and L is unit lower triangular."""
        lower: list[Vector] = []
        diagonal: list[Expr] = []
        for i, row in enumerate(matrix):
            scaled = self.solved(f"{hint}_scaled_{i}", [earlier[:i] for earlier in lower], row[:i])
            ratios = [x if x == ZERO else self.named(f"{hint}_{i}{j}", x / diagonal[j]) for j, x in enumerate(scaled)]
            diagonal.append(self.named(f"{hint}_{i}{i}", row[i] - dot(scaled, ratios)))
            lower.append([*ratios, ONE, *[ZERO] * (len(matrix) - i - 1)])
        return lower, diagonal

    def solved(self, hint: str, triangle: Matrix, right: Vector, *, transposed: bool = False) -> Vector:
        """x, where a unit lower triangular matrix, or its transpose, times x is `right`."""
        x: list[Expr] = [ZERO] * len(right)
        rows = columns_of(triangle) if transposed else triangle
        for i in sorted(range(len(x)), reverse=transposed):
            x[i] = self.named(f"{hint}_{i}", right[i] - dot(rows[i], x))
        return x

    def root(self, draw: Draw) -> Matrix:
        """The Cholesky factor of a normal's covariance, or of a multivariate t's scale."""
        arguments = draw.distribution.arguments
        if not draw.event:
            return [[self.named("sd", unlisted(arguments["sd"]))]]
        places = list(map(Const, range(self.bound.shapes[draw.target.name][-1])))
        spread = inverse(arguments["precision"]) if "precision" in arguments else list(arguments.values())[-1]
        lower, diagonal = self.factorised("factor", [[unlisted(element(spread, i, j)) for j in places] for i in places])
        sds = [self.named(f"sd_{i}", sqrt(variance)) for i, variance in enumerate(diagonal)]
        return [[self.named("root", dot([x], [sd])) for x, sd in zip(row, sds, strict=True)] for row in lower]


class Update:
    """Effects `root @ u`, with u standard normal, given a log likelihood `score @ b - b @ information @ b / 2`."""

    def __init__(self, algebra: Algebra, root: Matrix, information: Matrix, score: Vector) -> None:
        self.algebra, self.root, columns = algebra, root, columns_of(root)
        mixed = [
            [algebra.named(f"weighted_{i}{j}", dot(row, column)) for i, row in enumerate(information)]
            for j, column in enumerate(columns)
        ]
        precision = [
            [dot(columns[j], mixed[i]) + (ONE if i == j else ZERO) for j in range(i + 1)] for i in range(len(root))
        ]
        self.lower, self.diagonal = algebra.factorised("precision", precision)
        self.shift = algebra.solved("shift", self.lower, [dot(column, score) for column in columns])
        self.log_determinant = sum(map(log, self.diagonal), ZERO)  # of the precision of u

    @property
    def log_marginal(self) -> Expr:
        squares = sum((x * (x / precision) for x, precision in zip(self.shift, self.diagonal, strict=True)), ZERO)
        return 0.5 * (squares - self.log_determinant)

    def standardised(self, noise: Vector) -> Vector:
        """u, with its conditional posterior if the noise is standard normal."""
        moved = [
            x / precision + z / sqrt(precision)
            for x, precision, z in zip(self.shift, self.diagonal, noise, strict=True)
        ]
        return self.algebra.solved("standard", self.lower, moved, transposed=True)

    def effects(self, location: Vector, standardised: Vector) -> Vector:
        return [mean + dot(row, standardised) for mean, row in zip(location, self.root, strict=True)]


def components(target: Ref, count: int) -> list[Ref]:
    """The elements of a vector whose last subscript runs over its components."""
    return [Ref(target.name, (*target.indices[:-1], Const(place))) for place in range(count)]
