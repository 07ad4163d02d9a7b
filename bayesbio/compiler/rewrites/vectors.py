"""The algebra of each group's short vector of effects, written out element by element.

Every step is then one array operation over the groups, where a matrix routine would be called once for each group.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...model.binding.bound import Bound, Draft, new_variable
from ...model.ir.expressions import ONE, ZERO, Call, Const, Expr, Loop, Pick, Ref, element, transform, used_loops
from ...model.ir.statements import Define, Draw, Statement
from ...model.tables.functions import log, sqrt
from ...model.tables.multivariate import inverse

type Vector = Sequence[Expr]
type Matrix = Sequence[Vector]

MOST_COMPONENTS = 6  # the code grows with the cube of this


def is_short_vector(draw: Draw, bound: Bound) -> bool:
    elliptical = draw.distribution.family in ("MultivariateNormal", "MultivariateT")
    return elliptical and bound.count(draw) > 1 and bound.shapes[draw.target.name][-1] <= MOST_COMPONENTS


def dot(first: Vector, second: Vector) -> Expr:
    return sum((a * b for a, b in zip(first, second, strict=True) if ZERO not in (a, b)), ZERO)


def _entry(array: Expr, *places: Expr) -> Expr:
    """One element, with nothing left of any list in which it was written."""

    def picked(node: Expr) -> Expr:
        match node:
            case Pick(Call("stack", entries), (Const(place),)):
                return entries[int(place)]
        return node

    return transform(element(array, *places), picked)


def _columns(matrix: Matrix) -> Matrix:
    return list(zip(*matrix, strict=True))


@dataclass
class Algebra:
    """Collects the definitions of intermediate results. Each runs over those of `loops` that it uses."""

    bound: Draft
    loops: tuple[Loop, ...]
    name: str
    statements: list[Statement] = field(default_factory=list)
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def named(self, hint: str, expr: Expr) -> Expr:
        if not isinstance(expr, Call) or self.bound.constants.is_data(expr):
            return expr
        loops = used_loops(self.loops, expr)
        target = new_variable(f"{self.name}_{hint}", loops, self.bound.constants, self.shapes)
        self.statements.append(Define(target=target, loops=loops, expr=expr))
        return target

    def cholesky(self, hint: str, matrix: Matrix) -> Matrix:
        """The lower triangular root. Only the lower triangle of `matrix` is read."""
        root: list[list[Expr]] = [[ZERO] * len(matrix) for _ in matrix]
        for i, row in enumerate(root):
            for j in range(i + 1):
                left = matrix[i][j] - dot(row[:j], root[j][:j])
                row[j] = self.named(f"{hint}_{i}{j}", sqrt(left) if i == j else left / root[j][j])
        return root

    def solved(self, hint: str, triangle: Matrix, right: Vector, *, transposed: bool = False) -> Vector:
        """x, where a lower triangular matrix, or its transpose, times x is `right`."""
        x: list[Expr] = [ZERO] * len(right)
        rows = _columns(triangle) if transposed else triangle
        for i in sorted(range(len(x)), reverse=transposed):
            x[i] = self.named(f"{hint}_{i}", (right[i] - dot(rows[i], x)) / rows[i][i])
        return x

    def location_and_root(self, draw: Draw) -> tuple[Vector, Matrix]:
        """Of a multivariate normal or t distribution."""
        arguments, places = (
            draw.distribution.arguments,
            list(map(Const, range(self.bound.shapes[draw.target.name][-1]))),
        )
        location, spread = list(arguments.values())[-2:]
        spread = inverse(spread) if "precision" in arguments else spread
        root = self.cholesky("root", [[_entry(spread, i, j) for j in places] for i in places])
        return [_entry(location, i) for i in places], root


class Update:
    """Effects `root @ u`, with u standard normal, given a log likelihood `score @ b - b @ information @ b / 2`."""

    def __init__(self, algebra: Algebra, root: Matrix, information: Matrix, score: Vector) -> None:
        self.algebra, self.root, columns = algebra, root, _columns(root)
        mixed = [
            [algebra.named(f"weighted_{i}{j}", dot(row, column)) for i, row in enumerate(information)]
            for j, column in enumerate(columns)
        ]
        precision = [
            [dot(columns[j], mixed[i]) + (ONE if i == j else ZERO) for j in range(i + 1)] for i in range(len(root))
        ]
        self.sharpness = algebra.cholesky("sharpness", precision)
        self.shift = algebra.solved("shift", self.sharpness, [dot(column, score) for column in columns])
        self.log_shrinkage = -sum((log(row[i]) for i, row in enumerate(self.sharpness)), ZERO)

    @property
    def log_marginal(self) -> Expr:
        return 0.5 * dot(self.shift, self.shift) + self.log_shrinkage

    def standardised(self, noise: Vector) -> Vector:
        """u, with its conditional posterior if the noise is standard normal. `log_shrinkage` is the log Jacobian."""
        moved = [a + b for a, b in zip(self.shift, noise, strict=True)]
        return self.algebra.solved("standard", self.sharpness, moved, transposed=True)

    def effects(self, location: Vector, standardised: Vector) -> Vector:
        return [mean + dot(row, standardised) for mean, row in zip(location, self.root, strict=True)]


def components(target: Ref, count: int) -> list[Ref]:
    """The elements of a vector whose last subscript runs over its components."""
    return [Ref(target.name, (*target.indices[:-1], Const(place))) for place in range(count)]
