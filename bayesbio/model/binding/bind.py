"""`bind`: from a declaration and its inputs to a checked `Bound`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..evaluation.evaluator import SubscriptError
from ..evaluation.primitives import keeping_missing
from ..evaluation.run import run
from ..inputs import Inputs
from ..ir.expressions import (
    ZERO,
    Expr,
    Loop,
    Ref,
    Size,
    indexes_of,
    names_read,
    transform,
    walk,
)
from ..ir.statements import Declaration, Define, Draw, Factor, Statement
from ..lowering.expansion import expand
from ..lowering.lower import lower
from ..tables.densities import canonical, log_normaliser
from .bound import Bound, Draft, restrict
from .checks import Checker, bad_subscript, located
from .constants import ConstantsBuilder, check_size
from .dependencies import written
from .domains import place, split_by_length
from .draw_checks import DrawChecker
from .graph_checks import check_cycles, check_definitions
from .graphs import components
from .indicators import resolve_indicators
from .layout import lay_out
from .observations import resolve_censoring, split_by_bounds, split_observed
from .resolver import Resolver


def bind(declaration: Declaration, inputs: Inputs) -> Bound:
    return _Binder(expand(declaration), inputs).bind()


def from_origin(statement: Statement, origin: int) -> Statement:
    def shift(expr: Expr) -> Expr:
        return transform(
            expr,
            lambda node: Ref(node.name, tuple(i - origin for i in node.indices)) if isinstance(node, Ref) else node,
        )

    loops = tuple(Loop(loop.index, shift(loop.start), shift(loop.stop)) for loop in statement.loops)
    return replace(statement.map(shift).with_value(shift(statement.value)), loops=loops)


def _structure(statement: Statement) -> list[Expr]:
    """What decides which elements a statement writes."""
    ends = (end for loop in statement.loops + statement.core for end in (loop.start, loop.stop))
    return [*statement.target.indices, *ends]


def _prerequisites(statement: Statement, given: Mapping[str, Array]) -> set[str]:
    """The variables to settle before the statement's target. A draw's arguments can wait until all are settled."""
    exprs = _structure(statement)
    exprs += statement.expressions() if isinstance(statement, Define) else ()
    sized = {node.name for expr in exprs for node in walk(expr) if isinstance(node, Size)}
    unsettled = {name for name in names_read(*exprs) if name not in given or np.isnan(given[name]).any()}
    return unsettled | sized - given.keys()


class _Binder:
    def __init__(self, declaration: Declaration, inputs: Inputs) -> None:
        arrays, dimensions = lay_out(declaration, inputs)
        self.statements = [from_origin(statement, declaration.origin) for statement in declaration.statements]
        names = [variable.name for variable in declaration.variables] + [
            statement.target.name for statement in self.statements
        ]
        self.constants = ConstantsBuilder(arrays, names)
        self.shapes = {name: array.shape for name, array in arrays.items()}
        self.ranks = {statement.target.name: len(statement.target.indices) for statement in reversed(self.statements)}
        self.given = set(arrays)
        self.known_part: dict[str, str] = {}
        self.placed: dict[int, list[Statement]] = {}  # by the number of the declared statement
        self.copies: list[Statement] = []
        self.bound = Draft(declaration, self.constants, (), self.shapes, dimensions, self.known_part)
        self.resolve = Resolver(self.bound).resolve
        self._fit_single_values()

    @contextmanager
    def _locating_errors(self, statement: Statement) -> Iterator[None]:
        """The evaluator counts from 0, and a message must count as the model does."""
        with located(statement):
            try:
                yield
            except SubscriptError as error:
                raise bad_subscript(error.name, error.position, error.size, self.bound) from None

    def _fit_single_values(self) -> None:
        """A data file cannot tell a number from a vector of length one, but the model's subscripts can."""
        for statement in self.statements:
            ends = (end for loop in statement.loops for end in (loop.start, loop.stop))
            for node in (node for expr in (statement.value, *statement.expressions(), *ends) for node in walk(expr)):
                if isinstance(node, Ref) and node.name in self.constants and math.prod(self.shapes[node.name]) == 1:
                    self.shapes[node.name] = (1,) * len(node.indices)
                    self.constants.arrays[node.name] = self.constants.arrays[node.name].reshape(self.shapes[node.name])

    def bind(self) -> Bound:
        writers: dict[str, list[int]] = {}
        for position, statement in enumerate(self.statements):
            if not isinstance(statement, Factor):
                writers.setdefault(statement.target.name, []).append(position)
        needs = {
            name: set().union(
                *(_prerequisites(self.statements[position], self.constants.arrays) for position in positions)
            )
            for name, positions in writers.items()
        }
        for variable in self.bound.declaration.variables:
            if variable.shaped_like:
                needs[variable.name].add(variable.shaped_like)
        for group in components(needs):
            self._settle({name: writers[name] for name in group})
        pieces = [piece for position in range(len(self.statements)) for piece in self._checked(position)]
        statements = list(self.copies)
        for piece in resolve_indicators(pieces, self.bound, self.given):
            with self._locating_errors(piece):
                statements += self._split(piece) if isinstance(piece, Draw) else [piece]
        bound = self.bound.with_statements(statements)
        check_definitions(bound)
        check_cycles(bound)
        return bound.finished()

    def _settle(self, writers: dict[str, list[int]]) -> None:
        """Find the shapes of variables that define each other, and their values if these follow from the data."""

        def sizes_needed(name: str) -> set[str]:
            exprs = (expr for position in writers[name] for expr in _structure(self.statements[position]))
            return {node.name for expr in exprs for node in walk(expr) if isinstance(node, Size)}

        for name in (name for group in components({name: sizes_needed(name) for name in writers}) for name in group):
            for position in writers[name]:
                with self._locating_errors(self.statements[position]):
                    self.placed[position] = place(self.statements[position], self.constants, self.resolve)
            with self._locating_errors(self.statements[writers[name][0]]):
                self._infer_shape(name, [piece for position in writers[name] for piece in self.placed[position]])
        given = {name: self.constants.arrays.pop(name) for name in writers if name in self.constants}
        positions = [position for variable_positions in writers.values() for position in variable_positions]
        for position in positions:
            if isinstance(self.statements[position], Define):
                with self._locating_errors(self.statements[position]):
                    self.placed[position] = [part for piece in self.placed[position] for part in self._resolved(piece)]
        pieces = [piece for position in positions for piece in self.placed[position]]
        defines, draws = ([piece for piece in pieces if isinstance(piece, kind)] for kind in (Define, Draw))
        defined = self._coverage(defines, given)
        drawn = self._coverage(draws, {})
        reads = names_read(*(expr for define in defines for expr in define.expressions()))
        from_data = all(name in self.constants or (name in writers and name not in drawn) for name in reads)
        defined_and_drawn = {name: mask & drawn[name] for name, mask in defined.items() if name in drawn}
        if defines and from_data and (not drawn or any(mask.any() for mask in defined_and_drawn.values())):
            given |= self._evaluate(defines, given)
            self.given |= given.keys()
            self.placed |= {position: [] for position in positions if isinstance(self.statements[position], Define)}
            defined = {}
        elif overlap := next((name for name, mask in defined_and_drawn.items() if mask.any()), None):
            with self._locating_errors(draws[0]):
                element = self.bound.element_name(overlap, int(defined_and_drawn[overlap].argmax()))
                raise InputError(f"{element} has both a definition and a distribution.")
        for name, array in given.items():
            open_elements = np.isnan(array.ravel()) & (drawn.get(name, False) | defined.get(name, False))
            self._keep_known(name, array, partial=bool(open_elements.any()))

    def _infer_shape(self, name: str, pieces: list[Statement]) -> None:
        variable = self.bound.declaration.variable(name)
        if variable and variable.shaped_like in self.shapes:
            self.shapes[name] = self.shapes[variable.shaped_like]
        if name not in self.shapes and variable and variable.dims is not None:
            self.shapes[name] = self.constants.shape(
                Loop("", ZERO, self.resolve(Size(dim), ())) for dim in variable.dims
            )
        if name not in self.shapes:
            extents = [[self._extent(index, piece) for index in piece.target.indices] for piece in pieces]
            rank = self.ranks[name]
            fitting = [extent for extent in extents if len(extent) == rank]
            self.shapes[name] = tuple(map(max, zip(*fitting, strict=True))) if fitting else (0,) * rank
            check_size(math.prod(self.shapes[name]), name)
        for piece in pieces:
            with self._locating_errors(piece):
                Checker(self.bound, piece).subscripts(piece.value)

    def _extent(self, index: Expr, piece: Statement) -> int:
        with self._locating_errors(piece):
            largest = np.nan_to_num(self.constants.evaluate(index, piece.loops + piece.core).data).max(initial=0)
        return int(min(largest, 1e18)) + 1

    def _coverage(self, pieces: Sequence[Statement], given: dict[str, Array]) -> dict[str, Array]:
        """The mask of the elements that `pieces` write. Each may be written once, and not if it is given."""
        counts: dict[str, Array] = {}
        for piece in pieces:
            name = piece.target.name
            elements = written(piece, self.constants, self.shapes).ravel()
            counts[name] = counts.get(name, 0) + np.bincount(elements, minlength=math.prod(self.shapes[name]))
            with self._locating_errors(piece):
                if (repeated := counts[name] > 1).any():
                    raise InputError(
                        f"{self.bound.element_name(name, int(repeated.argmax()))} is defined more than once."
                    )
                if name in given and len(clash := elements[~np.isnan(given[name].ravel()[elements])]):
                    element = self.bound.element_name(name, int(clash[0]))
                    raise InputError(f"{element} is computed by the model, so the data must not give it.")
        return {name: count > 0 for name, count in counts.items()}

    def _evaluate(self, defines: Sequence[Statement], given: dict[str, Array]) -> dict[str, Array]:
        """Missing values pass through, to be refused or predicted where they are used."""
        part = self.bound.with_statements(defines)
        for define in defines:
            with self._locating_errors(define):
                Checker(part, define).subscripts(*define.expressions())
        check_cycles(part)
        known = {name: array[None].copy() for name, array in given.items()}
        values = run(lower(part, known=known.keys()), known, primitives=keeping_missing()).variables
        return {define.target.name: np.array(values[define.target.name][0]) for define in defines}

    def _keep_known(self, name: str, array: Array, *, partial: bool) -> None:
        if not partial:
            self.constants.arrays[name] = array
        elif not np.isnan(array).all():
            part = self.known_part[name] = self.constants.add(f"{name}_observed", array).name
            self.shapes[part] = array.shape
            loops = tuple(self.constants.loop(f"i{axis}", size, f"n_{name}") for axis, size in enumerate(array.shape))
            copy = Define(target=Ref(name, indexes_of(loops)), loops=loops, expr=Ref(part, indexes_of(loops)))
            self.copies += restrict(copy, ~np.isnan(array.ravel()), self.constants, part)

    def _resolved[S: Statement](self, piece: S) -> list[S]:
        return split_by_length(piece.map(lambda expr: self.resolve(expr, piece.loops)), self.constants)

    def _checked(self, position: int) -> list[Statement]:
        """The pieces of a declared statement, with all that they read resolved."""
        with self._locating_errors(declared := self.statements[position]):
            pieces: list[Statement] = (
                place(declared, self.constants, self.resolve) if isinstance(declared, Factor) else self.placed[position]
            )
            if not isinstance(declared, Define):
                pieces = [part for piece in pieces for part in self._resolved(piece)]
            for piece in pieces:
                Checker(self.bound, piece).inputs()
            return pieces

    def _split(self, whole: Draw) -> Iterator[Statement]:
        """Into its observed, missing and censored points."""
        DrawChecker(self.bound, whole).arguments(whole.distribution)
        for part in split_observed(replace(whole, distribution=canonical(whole.distribution)), self.bound):
            if not isinstance(part, Draw):
                yield part
                continue
            if self.bound.is_observed(part):
                DrawChecker(self.bound, part).observed()
                if not self.constants.is_data(*(end for end in part.censored if end is not None)):
                    raise InputError(f"The censoring limits of an observed {whole.target.name} must be data.")
                part = replace(part, censored=(None, None))
            for draw in split_by_bounds(part, self.constants):
                log_normaliser(draw.distribution)  # refuses a family that cannot be truncated
                yield from resolve_censoring(draw)
