"""Everything that can be wrong with the data or the constants, found before an engine starts.

The engines would truncate a fractional count, wrap a large one, clamp a subscript or impute a missing covariate.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...errors import InputError
from ..inputs import Array
from ..ir.expressions import Expr, Loop, Over, Ref, free_indexes, length, names_read, used_loops, walk, walk_scoped
from ..ir.notation import describe, number
from ..ir.statements import Distribution, Draw, Factor, Statement
from ..tables.densities import canonical, family_of, is_discrete, spelling_of, support
from ..tables.families import Domain
from ..tables.functions import total
from .bound import Bound
from .constants import Coordinates
from .dependencies import PointGraph, written

_SHAPES = ("number", "vector", "matrix")
MAX_COUNT = 2**31 - 1  # the engines hold integers in 32 bits


@contextmanager
def located(statement: Statement) -> Iterator[None]:
    """Put the statement's place in its source text before any message about it."""
    try:
        yield
    except InputError as error:
        if not statement.place or str(error).startswith("Line "):
            raise
        raise InputError(f"{statement.place}: {error}") from None


class Checker:
    def __init__(self, bound: Bound, statement: Statement) -> None:
        self.bound, self.statement, self.constants = bound, statement, bound.constants

    def sweep(self, expr: Expr, inner: tuple[Loop, ...] = ()) -> tuple[Array, Coordinates]:
        """The value of a data expression at every point at which it can differ."""
        coordinates = self.constants.points(used_loops(self.statement.loops + inner, expr))
        return self.constants.at(expr, coordinates), coordinates

    def culprit(self, expr: Expr, coordinates: Coordinates, point: int) -> str:
        """`expr` at one point, named by its element if it is a plain read of the data."""
        at = {index: values[point : point + 1] for index, values in coordinates.items()}
        if isinstance(expr, Ref) and expr.name in self.bound.shapes:
            positions = tuple(int(self.constants.at(index, at)[0]) for index in expr.indices)
            shape = self.bound.shapes[expr.name]
            return self.bound.element_place(expr.name, int(np.ravel_multi_index(positions, shape)) if shape else 0)
        reads = [node for node in walk(expr) if isinstance(node, Ref) and node.name in self.bound.shapes]
        reads = [read for read in reads if free_indexes(read) <= at.keys()]
        if not reads:
            return describe(expr)
        return f"the value computed from {self.culprit(reads[0], coordinates, point)}"

    def subscripts(self, *exprs: Expr) -> None:
        scoped = [(node, inner) for expr in exprs for node, inner in walk_scoped(expr) if isinstance(node, Ref)]
        for ref, inner in reversed(scoped):  # a subscript's own subscripts come first
            if ref.name not in self.bound.shapes:
                continue
            shape, name = self.bound.shapes[ref.name], self.bound.declared_name(ref.name)
            if len(shape) != len(ref.indices):
                raise InputError(f"{name} has {len(shape)} dimensions, but is used with {len(ref.indices)} subscripts.")
            for index, size in zip(ref.indices, shape, strict=True):
                if self.constants.is_data(index):
                    self.missing(index, inner)
                    values, coordinates = self.sweep(index, inner)
                    if (bad := (values != np.floor(values)) | (values < 0) | (values >= size)).any():
                        origin, point = self.bound.declaration.origin, int(bad.argmax())
                        reads_data = names_read(index) & self.bound.shapes.keys()
                        source = f" ({self.culprit(index + origin, coordinates, point)})" if reads_data else ""
                        raise InputError(
                            f"A subscript of {name} is {number(values[point] + origin)}{source}, but it must be "
                            f"a whole number from {origin} to {size - 1 + origin}."
                        )

    def missing(self, expr: Expr, inner: tuple[Loop, ...] = ()) -> None:
        for part, loops in self.constants.data_parts(expr, inner):
            if not names_read(part):
                continue
            rectangular = not any(free_indexes(loop.stop) for loop in loops)
            scope = self.statement.loops + loops
            if rectangular and np.isfinite(self.constants.evaluate(part, scope).data).all():
                continue
            values, coordinates = self.sweep(part, loops)
            if not (bad := ~np.isfinite(values) if isinstance(part, Ref) else np.isnan(values)).any():
                continue
            point, user = int(bad.argmax()), self.bound.declared_name(self.statement.target.name)
            for read, around in () if isinstance(part, Ref) else list(walk_scoped(part, loops)):
                if isinstance(read, Ref):
                    self.missing(read, around)
            state = "infinite" if np.isinf(values[point]) else "missing" if isinstance(part, Ref) else "undefined"
            raise InputError(
                f"{self.culprit(part, coordinates, point)} is {state}, but {user} needs it. "
                "A covariate must be a finite number, or have a distribution of its own."
            )

    def inputs(self) -> None:
        """Bounds may be missing or infinite, which means that there is none."""
        statement = self.statement
        self.subscripts(*statement.expressions())
        optional = (
            (statement.distribution.lower, statement.distribution.upper, *statement.censored)
            if isinstance(statement, Draw)
            else ()
        )
        for expr in statement.expressions():
            if not any(expr is bound for bound in optional):
                self.missing(expr)

    def arguments(self, distribution: Distribution) -> None:
        assert isinstance(self.statement, Draw)
        name, lengths = (
            self.bound.declared_name(self.statement.target.name),
            set(self.constants.shape(self.statement.event)),
        )
        for keyword, domain in spelling_of(distribution).keywords.items():
            argument = distribution.arguments[keyword]
            what = f"{keyword} in the {distribution.family} distribution of {name}"
            if (len(argument.loops) if isinstance(argument, Over) else 0) != domain.rank:
                raise InputError(f"The argument {what} must be a {_SHAPES[domain.rank]}.")
            if isinstance(argument, Over):
                lengths |= set(self.constants.shape(argument.loops))
                if len(lengths) > 1:
                    sizes = " and ".join(map(str, sorted(lengths)))
                    raise InputError(f"The lengths do not match at the argument {what}: they are {sizes}.")
            if self.constants.is_data(argument):
                self._within(argument, domain, what)
        if len(self.statement.event) != family_of(distribution).rank:
            raise InputError(f"{name} must be a {_SHAPES[family_of(distribution).rank]} to be {distribution.family}.")
        for part in distribution.components:
            self.arguments(part)
        self._joint_rules(canonical(distribution), name)

    def _within(self, argument: Expr, domain: Domain, what: str) -> None:
        if domain.positive_definite:
            matrices, _ = self.sweep(argument)
            if not np.allclose(matrices, matrices.mT) or (np.linalg.eigvalsh(matrices) <= 0).any():
                raise InputError(f"The argument {what} must be {domain.rule}.")
            return
        scalar, inner = (argument.body, argument.loops) if isinstance(argument, Over) else (argument, ())
        values, coordinates = self.sweep(scalar, inner)
        inside = (values >= domain.lower) & (values <= domain.upper) if domain.closed else values > domain.lower
        inside &= np.isfinite(values) & ((values == np.floor(values)) | (not domain.integer))
        rule = domain.rule
        if inside.all() and domain.integer:
            inside, rule = abs(values) <= MAX_COUNT, f"at most {MAX_COUNT:,}"
        if not inside.all():
            point = int(inside.argmin())
            subject = self.culprit(scalar, coordinates, point) if names_read(scalar) else "it"
            raise InputError(f"The argument {what} must be {rule}, but {subject} is {number(values[point])}.")

    def _joint_rules(self, distribution: Distribution, name: str) -> None:
        arguments, family = distribution.arguments, family_of(distribution)
        rules: list[tuple[Expr, str]] = []
        lower, upper = support(distribution)
        if lower is not None and upper is not None:
            rules.append(
                (
                    lower <= upper if is_discrete(distribution) else lower < upper,
                    "its lower bound below its upper bound",
                )
            )
        if family.constraint == "positive_definite":
            rules.append((arguments["df"] > length(arguments["scale"]) - 1, "df above its dimension less one"))
        for keyword in ("p", "weights"):
            if isinstance(weights := arguments.get(keyword), Over):
                rules.append((total(weights) > 0, f"some {keyword} above zero"))
        for rule, wording in rules:
            if self.constants.is_data(rule) and (self.sweep(rule)[0] == 0).any():
                raise InputError(f"The {family.name} distribution of {name} must have {wording}.")

    def observed(self) -> None:
        draw = self.statement
        assert isinstance(draw, Draw)
        family, name = family_of(draw.distribution), draw.target.name
        elements = written(draw, self.constants, self.bound.shapes)
        values, coordinates = self.constants.arrays[name].ravel()[elements], self.constants.points(draw.loops)

        def require(valid: Array, rule: str, limit: Expr | None = None) -> None:
            if valid.all():
                return
            point, component = np.unravel_index(np.broadcast_to(valid, values.shape).argmin(), values.shape)
            if limit is not None:
                amount = number(self.constants.at(limit, coordinates)[point])
                rule += (
                    f" {amount} ({self.culprit(limit, coordinates, int(point))})" if names_read(limit) else f" {amount}"
                )
            place = self.bound.element_place(name, int(elements[point, component]))
            raise InputError(
                f"{place} is {number(values[point, component])}, but a {family.name} observation must {rule}."
            )

        def limit_of(expr: Expr | None) -> Array | None:
            return (
                self.constants.at(expr, coordinates)[:, None]
                if expr is not None and self.constants.is_data(expr)
                else None
            )

        require(np.isfinite(values), "be finite")
        if discrete := is_discrete(draw.distribution):
            require(values == np.floor(values), "be a whole number")
            require(abs(values) <= MAX_COUNT, f"be at most {MAX_COUNT:,}")
        own, closed = family.bounds(*draw.distribution.arguments.values()), discrete or family.closed
        for (lower, upper), inclusive in ((own, closed), (support(draw.distribution), True), (draw.censored, True)):
            if (least := limit_of(lower)) is not None:
                require(
                    ~(values < least) if inclusive else values > least,
                    "be at least" if inclusive else "be above",
                    lower,
                )
            if (most := limit_of(upper)) is not None:
                require(
                    ~(values > most) if inclusive else values < most, "be at most" if inclusive else "be below", upper
                )
        sums = values.sum(axis=1, keepdims=True)
        if family.name == "Multinomial" and (trials := limit_of(draw.distribution.arguments["n"])) is not None:
            require(sums == trials, "have counts that add up to", draw.distribution.arguments["n"])
        if family.constraint == "simplex":
            require(np.isclose(sums, 1, 0, 1e-8), "have components that add up to 1")


def check_definitions(bound: Bound) -> None:
    """Every element that is read has a value."""
    dependencies = bound.dependencies
    for statement, reads in zip(bound.statements, dependencies.reads, strict=True):
        for read in reads:
            owner = dependencies.owner.get(read.name, np.full(read.elements.max(initial=0) + 1, -1))
            if len(undefined := read.elements[owner[read.elements] < 0]):
                with located(statement):
                    place = bound.element_place(read.name, int(undefined[0]))
                    raise InputError(f"{place} is used, but neither the model nor the data give it a value.")


def check_cycles(bound: Bound) -> None:
    for group in bound.dependencies.groups:
        if bound.dependencies.is_cyclic(group):
            _refuse_cycles(bound, group)


def _refuse_cycles(bound: Bound, group: list[int]) -> None:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = PointGraph(bound.dependencies, group)
    matrix = coo_array((np.ones(len(graph.tails)), (graph.tails, graph.heads)), shape=(graph.size, graph.size))
    _, component = connected_components(matrix, connection="strong")
    looped = np.bincount(component)[component] > 1
    for member in group:
        if len(points := np.flatnonzero(looped[graph.nodes[member]])):
            statement = bound.statements[member]
            assert not isinstance(statement, Factor)
            with located(statement):
                element = int(bound.dependencies.writes[member][points[0], 0])
                raise InputError(f"{bound.element_name(statement.target.name, element)} depends on itself.")
