"""Distributes a program's loops over its relations, giving one IR statement for each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ...errors import InputError
from ...model.ir.expressions import INFINITY, ONE, Expr, Index, Loop, Ref, call, fresh, walk_with_depth
from ...model.ir.statements import Car, Declaration, Define, Draw, Factor, Statement, Variable
from ...model.tables.densities import family_of, is_discrete
from ...model.tables.functions import maximum, minimum, where
from .areal import CAR_RANKS, car_distribution
from .distributions import distribution
from .expressions import Expressions, locating_errors, target_of
from .functions import LINKS
from .syntax import Node, error_at, name_of, place, subtrees
from .values import MAX_STEPS, Value, agreed, describe_rank

MAX_OPERATIONS_DEEP = 100  # later stages are recursive


def translate(program: Node, name: str, ranks: Mapping[str, int]) -> Declaration:
    try:
        return _Translator(program, ranks).declaration(name)
    except RecursionError:
        raise error_at(program, "An expression in this model is nested too deeply.") from None


def _check_size(statement: Statement) -> None:
    depths = (depth for expr in (statement.value, *statement.expressions()) for _, depth in walk_with_depth(expr))
    for count, depth in enumerate(depths, 1):
        if count > MAX_STEPS:
            raise InputError(f"This statement expands to more than {MAX_STEPS:,} terms.")
        if depth > MAX_OPERATIONS_DEEP:
            raise InputError(
                f"This statement is more than {MAX_OPERATIONS_DEEP} operations deep. Split it into several."
            )


class _Interval(NamedTuple):
    """The variables that hold what `dinterval` says of each element of another."""

    lower: str
    upper: str
    has_lower: str
    has_upper: str


class _Translator:
    def __init__(self, program: Node, ranks: Mapping[str, int]) -> None:
        self.program = program
        self.expressions = Expressions(program, ranks)
        self.arrays = self.expressions.arrays
        self.given = set(ranks)
        self.statements: list[Statement] = []
        self.prepared: dict[str, Variable] = {}  # computed only to feed the model, so never reported
        self.intervals: dict[str, tuple[_Interval, Node]] = {}
        self.dummies: set[str] = set()

    def declaration(self, name: str) -> Declaration:
        for block in subtrees(self.program):
            if block.data == "data":
                for draw in block.find_data("draw"):
                    raise error_at(
                        draw, "A data block that simulates data cannot be translated. Give the data in a file."
                    )
                targets = (name_of(target_of(define)) for define in block.find_data("define"))
                self.prepared |= {target: Variable(target, "prepared") for target in targets}
            if block.data != "declarations":
                self._block(subtrees(block), ())
        statements = [
            statement
            for statement in self.statements
            if not (isinstance(statement, Define) and statement.target.name in self.dummies)
        ]
        if not statements:
            raise error_at(self.program, "The model has no statements.")
        statements = self._with_intervals(statements)
        written = {statement.target.name for statement in statements}
        variables = {
            variable_name: Variable(variable_name, "node" if variable_name in written else "data")
            for variable_name in self.expressions.names
            if variable_name not in self.dummies
        }
        return Declaration(name, tuple((variables | self.prepared).values()), tuple(statements), origin=1)

    def _block(self, nodes: list[Node], loops: tuple[Loop, ...]) -> None:
        for node in nodes:
            with locating_errors(node):
                if node.data == "group":
                    self._block(subtrees(node), loops)
                elif node.data == "loop":
                    self._loop(node, loops)
                else:
                    self.arrays.begin_statement()
                    for statement in self._define(node, loops) if node.data == "define" else self._draw(node, loops):
                        _check_size(statement)
                        self.statements.append(replace(statement, place=place(node)))

    def _loop(self, node: Node, loops: tuple[Loop, ...]) -> None:
        counter = name_of(node)
        (span, body) = subtrees(node)
        outer = self.expressions.indexes
        index = Index(fresh(counter, {loop.index for loop in loops}))
        current: Expr = index
        if span.data == "range":
            first, last = (self.expressions.number(end, "The end of a loop") for end in subtrees(span))
        else:  # JAGS can loop over the values of a vector
            values = self.expressions.value(span)
            self.arrays.expression(values, 1, "What a loop runs over")
            first = ONE
            last = values.shape[0]
            current = values.at(index - 1)
        self.expressions.indexes = outer | {counter: current}
        self._block([body], (*loops, Loop(index.name, first, last + 1)))
        self.expressions.indexes = outer

    def _target(self, node: Node, shape: tuple[Expr, ...]) -> tuple[Ref, tuple[Loop, ...], tuple[Expr, ...]]:
        """The element that is written, the loops over its components, and the position that each of them gives."""
        if node.data != "reference" or name_of(node) in self.expressions.indexes:
            raise error_at(node, "The left of a statement must be a variable, and not a loop's counter.")
        left = self.expressions.reference(node, shape)
        if shape and len(left.shape) != len(shape):
            raise InputError(
                f"The left is {describe_rank(len(left.shape))}, but the right is {describe_rank(len(shape))}."
            )
        loops, positions = self.arrays.loops(tuple(map(agreed, left.shape, shape)) if shape else left.shape)
        target = left.at(*positions)
        assert isinstance(target, Ref)
        return target, loops, positions

    def _define(self, node: Node, loops: tuple[Loop, ...]) -> list[Statement]:
        left, right = subtrees(node)
        if left.data == "call" and (name_of(left) not in LINKS or len(subtrees(left)) != 1):
            if name_of(left) == "D":
                raise InputError("Differential equations need a numerical solver, which cannot be translated.")
            raise InputError(f"Only a link function may stand on the left: {', '.join(LINKS)}.")
        value = self.expressions.value(right)
        target, component_loops, positions = self._target(target_of(node), value.shape)
        expr = value.at(*positions[: len(value.shape)])
        return [
            Define(
                target=target,
                loops=loops + component_loops,
                expr=call(LINKS[name_of(left)], expr) if left.data == "call" else expr,
            )
        ]

    def _draw(self, node: Node, loops: tuple[Loop, ...]) -> list[Statement]:
        left, right, *bounds = subtrees(node)
        name = name_of(right)
        args = [self.expressions.value(part) for part in subtrees(right)]
        if name in ("dloglik", "dinterval") and (bounds or len(args) != (1 if name == "dloglik" else 2)):
            raise error_at(right, "These take the forms dloglik(value) and dinterval(node, limits), with no bounds.")
        if name == "dloglik":
            self.dummies.add(name_of(left))
            return [
                Factor(
                    target=self._target(left, ())[0],
                    loops=loops,
                    expr=self.arrays.expression(args[0], 0, "Its argument"),
                )
            ]
        if name == "dinterval":
            return self._interval(node, self.expressions.number(left, "The left of dinterval"), args[0], args[1], loops)
        if name in CAR_RANKS:
            if bounds or loops:
                raise error_at(node, f"{name} takes no bounds, and cannot stand inside a loop.")
            with locating_errors(right):
                return self._areal(left, name, args)
        with locating_errors(right):
            declared = distribution(name, args, self.arrays)
        rank = family_of(declared).rank
        target, event, _ = self._target(left, next((arg.shape for arg in args if len(arg.shape) == rank), ()))
        if len(event) != rank:
            raise InputError(
                f"{name} is the distribution of {describe_rank(rank)}, but the left is {describe_rank(len(event))}."
            )
        draw = Draw(target=target, loops=loops, event=event, distribution=declared)
        return [self._bounded(draw, bounds[0]) if bounds else draw]

    def _areal(self, left: Node, name: str, args: list[Value]) -> list[Statement]:
        declared, size = car_distribution(name, args, self.arrays)
        target, loops, _ = self._target(left, (size,))
        return [Car(target=target, loops=loops, distribution=declared, observed=name_of(left) in self.given)]

    def _bounded(self, draw: Draw, node: Node) -> Draw:
        lower, upper = (
            self.expressions.number(subtrees(end)[0], "A bound") if end.children else None for end in subtrees(node)
        )
        if draw.event and (lower, upper) != (None, None):
            raise error_at(node, "A vector or matrix cannot be truncated or censored.")
        if (kind := name_of(node)[0]) == "T":
            return replace(draw, distribution=replace(draw.distribution, lower=lower, upper=upper))
        if lower is not None and is_discrete(draw.distribution):
            lower = -call("floor", -lower) - 1  # BUGS keeps the bound itself
        return replace(draw, censored=(lower, upper), truncates_prior=kind == "I")

    def _interval(
        self, node: Node, which: Expr, censored: Value, limits: Value, loops: tuple[Loop, ...]
    ) -> list[Statement]:
        """`which` is 0 at or below the first limit, 1 from there to the second, and so on."""
        if not isinstance(element := self.arrays.expression(censored, 0, "The first argument of dinterval"), Ref):
            raise InputError("The first argument of dinterval must be a node that has a distribution.")
        if len(limits.shape) > 1:
            raise InputError("The limits of dinterval must be a number or a vector.")
        if element.name not in self.intervals:
            names = [
                fresh(f"{element.name}.{part}", self.arrays.taken)
                for part in ("lower", "upper", "has.lower", "has.upper")
            ]
            self.intervals[element.name] = _Interval(*names), node
            self.prepared |= {name: Variable(name, "prepared", shaped_like=element.name) for name in names}
        interval = self.intervals[element.name][0]
        count = limits.shape[0] if limits.shape else ONE
        formulas = {
            # Reading the limit at `which` itself also checks that it is a possible interval.
            interval.lower: limits.at(maximum(which - 1, 0)) if limits.shape else limits.at(),
            interval.upper: limits.at(minimum(which, count - 1)) if limits.shape else limits.at(),
            interval.has_lower: which > 0,
            interval.has_upper: which < count,
        }
        return [Define(target=Ref(name, element.indices), loops=loops, expr=expr) for name, expr in formulas.items()]

    def _with_intervals(self, statements: list[Statement]) -> list[Statement]:
        """Bounds that are written in the same loops as their node go straight into its draw, where `show` has them."""
        for name, (interval, node) in self.intervals.items():
            draws = [
                statement for statement in statements if isinstance(statement, Draw) and statement.target.name == name
            ]
            if not draws:
                raise error_at(node, f"dinterval can censor only a node that has a distribution, and {name} has none.")
            if any(draw.event or draw.censored != (None, None) for draw in draws):
                raise error_at(node, "dinterval can censor only a single number that is not censored already.")
            defines = [
                statement
                for statement in statements
                if isinstance(statement, Define) and statement.target.name in interval
            ]
            direct = len(
                {(statement.loops, statement.target.indices) for statement in (*draws, *defines)}
            ) == 1 and len(defines) == len(interval)
            if direct:
                statements = [statement for statement in statements if statement not in defines]
                self.prepared = {key: variable for key, variable in self.prepared.items() if key not in interval}
            for draw in draws:
                parts = (
                    [statement.expr for statement in defines]
                    if direct
                    else [Ref(part, draw.target.indices) for part in interval]
                )
                lower, upper, has_lower, has_upper = parts
                censored = where(has_lower, lower, -INFINITY), where(has_upper, upper, INFINITY)
                statements[statements.index(draw)] = replace(draw, censored=censored)
        return statements
