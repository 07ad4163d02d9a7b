"""Statements, and the declaration that holds them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from .annotations import Annotation, Regression
from .expressions import Expr, Loop, Over, Ref, substitute

type Change = Callable[[Expr], Expr]


def _optional(change: Change, expr: Expr | None) -> Expr | None:
    return None if expr is None else change(expr)


@dataclass(frozen=True)
class Distribution:
    """A family with its keyword arguments as they were spelt, truncated to `lower` and `upper` if they are given."""

    family: str
    arguments: Mapping[str, Expr] = field(default_factory=dict)
    lower: Expr | None = None
    upper: Expr | None = None
    components: tuple[Distribution, ...] = ()  # of a mixture

    def expressions(self) -> tuple[Expr, ...]:
        bounds = (bound for bound in (self.lower, self.upper) if bound is not None)
        return (*self.arguments.values(), *bounds, *(expr for part in self.components for expr in part.expressions()))

    def map(self, change: Change) -> Distribution:
        return Distribution(
            self.family,
            {keyword: change(argument) for keyword, argument in self.arguments.items()},
            _optional(change, self.lower),
            _optional(change, self.upper),
            tuple(part.map(change) for part in self.components),
        )

    @property
    def truncated(self) -> bool:
        return self.lower is not None or self.upper is not None


@dataclass(frozen=True, kw_only=True)
class Statement:
    """Something that holds for `target` at every point of `loops`."""

    target: Ref
    loops: tuple[Loop, ...] = ()
    place: str = ""  # where it stands in a source text, for messages

    def expressions(self) -> tuple[Expr, ...]:
        """Everything that the statement reads."""
        raise NotImplementedError

    def map(self, change: Change) -> Self:
        """Change everything that the statement reads."""
        raise NotImplementedError

    @property
    def core(self) -> tuple[Loop, ...]:
        """The loops over the components of a multivariate target."""
        return ()

    @property
    def value(self) -> Expr:
        """The target at one point of the loops: a scalar, or an array if it is multivariate."""
        return Over(self.core, self.target) if self.core else self.target

    def with_value(self, value: Expr) -> Self:
        assert isinstance(value, Ref)
        return replace(self, target=value)

    def reindexed(self, loops: tuple[Loop, ...], values: Mapping[str, Expr]) -> Self:
        """The same statement over other loops, with its old indexes given by `values`."""
        moved = self.map(lambda expr: substitute(expr, values)).with_value(substitute(self.value, values))
        return replace(moved, loops=loops)


@dataclass(frozen=True, kw_only=True)
class _Formula(Statement):
    expr: Expr

    def expressions(self) -> tuple[Expr, ...]:
        return (self.expr,)

    def map(self, change: Change) -> Self:
        return replace(self, expr=change(self.expr))


@dataclass(frozen=True, kw_only=True)
class Define(_Formula):
    """`target = expr`."""


@dataclass(frozen=True, kw_only=True)
class Factor(_Formula):
    """`expr` is added to the log density. The target only names the term and its unit of observation."""

    likelihood: bool = True  # otherwise it is part of the prior


@dataclass(frozen=True, kw_only=True)
class Draw(Statement):
    """`target ~ distribution`: an observation where the data give the target, and a parameter elsewhere."""

    distribution: Distribution
    event: tuple[Loop, ...] = ()
    # A missing value is known to lie above the first bound and at or below the second.
    censored: tuple[Expr | None, Expr | None] = (None, None)
    truncates_prior: bool = False  # BUGS's I(,): on a parameter the same bounds are a truncation
    simulated: bool = False  # nothing observed depends on it, so it is drawn after the engine has run
    default: bool = False  # it is a prior that a front end chose, and that the user has not replaced

    @property
    def core(self) -> tuple[Loop, ...]:
        return self.event

    def expressions(self) -> tuple[Expr, ...]:
        return (*self.distribution.expressions(), *(bound for bound in self.censored if bound is not None))

    def map(self, change: Change) -> Self:
        censored = (_optional(change, self.censored[0]), _optional(change, self.censored[1]))
        return replace(self, distribution=self.distribution.map(change), censored=censored)

    def with_value(self, value: Expr) -> Self:
        if isinstance(value, Over):
            return replace(super().with_value(value.body), event=value.loops)
        return super().with_value(value)


@dataclass(frozen=True, kw_only=True)
class Compound(Statement):
    """A statement that `lowering.expansion` turns into several definitions, draws and factors."""

    distribution: Distribution

    def expressions(self) -> tuple[Expr, ...]:
        return self.distribution.expressions()

    def map(self, change: Change) -> Self:
        return replace(self, distribution=self.distribution.map(change))


@dataclass(frozen=True, kw_only=True)
class Car(Compound):
    """Over its one loop, the target has a conditional autoregressive distribution on the map `adj` and `num`.

    A formula's families are `ICAR` and `L1CAR`, with an `sd`, and `CAR` and `BYM2`, with a `rho` too. GeoBUGS's are
    `car.normal`, `car.l1` and `car.proper`, with the arguments that they have there.
    """

    observed: bool = False


@dataclass(frozen=True, kw_only=True)
class CensoredTime(Compound):
    """The likelihood of a time to an event, which is `time` where `event` is 1, and later elsewhere.

    The distribution is an ordinary one, `COX` or `PIECEWISE`. The first loop runs over the rows. The target only names
    the likelihood, as that of a `Factor` does.
    """

    time: Expr
    event: Expr
    entry: Expr | None = None  # left truncation
    upper: Expr | None = None  # where the event is not seen, it came by this time
    log_hazard_ratio: Expr | None = None  # a further one, which changes with the time `Value()`
    follow_up: float = 1  # the longest in the data, which scales the integral of that ratio

    def expressions(self) -> tuple[Expr, ...]:
        optional = (self.entry, self.upper, self.log_hazard_ratio)
        return (*super().expressions(), self.time, self.event, *(expr for expr in optional if expr is not None))

    def map(self, change: Change) -> Self:
        return replace(
            super().map(change),
            time=change(self.time),
            event=change(self.event),
            entry=_optional(change, self.entry),
            upper=_optional(change, self.upper),
            log_hazard_ratio=_optional(change, self.log_hazard_ratio),
        )


@dataclass(frozen=True)
class Expansion:
    """A compound statement that has been expanded, and the names of the variables and factors that this added."""

    statement: Compound
    parts: Mapping[str, str]  # by their purpose

    def made(self, statement: Statement) -> bool:
        has_target = (statement.target, statement.loops) == (self.statement.target, self.statement.loops)
        return has_target or statement.target.name in self.parts.values()


@dataclass(frozen=True)
class Variable:
    """What is known of a name before the data arrive."""

    name: str
    # A node (from BUGS) is observed wherever the data give it a value. What is prepared only feeds the model.
    role: Literal["data", "index", "parameter", "observed", "derived", "node", "prepared"]
    dims: tuple[str, ...] | None = None  # None: the shape follows from the data or the statements
    description: str = ""
    unit: str = ""
    shaped_like: str = ""  # another variable, whose shape this one has even if it is defined only in part
    annotation: Annotation | None = None  # None: `compiler.structure.roles` infers it


@dataclass(frozen=True)
class Declaration:
    """A whole model. It holds no callables and no data."""

    name: str
    variables: tuple[Variable, ...] = ()
    statements: tuple[Statement, ...] = ()
    labels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of dimensions that the model fixes
    equal_sizes: tuple[tuple[str, str], ...] = ()  # pairs of dimensions that an operation lines up
    origin: int = 0  # the first subscript of every axis: 0 in Python, 1 in BUGS
    statistics: tuple[str, ...] = ()  # what the likelihood holds as numbers that were computed from the data
    regressions: tuple[Regression, ...] = ()  # one for each formula that the model was made from
    expansions: tuple[Expansion, ...] = ()  # of the compound statements that `statements` once held

    def as_written(self) -> Declaration:
        """For printing: with each compound statement back in the place of its parts."""
        statements: list[Statement] = []
        for statement in self.statements:
            written = next((each.statement for each in self.expansions if each.made(statement)), statement)
            if written is statement or written not in statements:
                statements.append(written)
        parts = {name for expansion in self.expansions for name in expansion.parts.values()}
        variables = tuple(variable for variable in self.variables if variable.name not in parts)
        return replace(self, variables=variables, statements=tuple(statements), expansions=())

    def with_statistic(self, description: str) -> Declaration:
        return replace(self, statistics=tuple(dict.fromkeys((*self.statistics, description))))

    def annotated(self, name: str, annotation: Annotation) -> Declaration:
        variables = (replace(v, annotation=annotation) if v.name == name else v for v in self.variables)
        return replace(self, variables=tuple(variables))

    def variable(self, name: str) -> Variable | None:
        return self._by_name.get(name)

    @cached_property
    def _by_name(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in reversed(self.variables)}


ROW = "row"  # the dimension of the table's rows
EVENT = "Surv.event"  # of a survival model: 1 in the rows whose event was seen
JUMPS = "Surv.jumps"  # of a Cox model: the times at which its cumulative hazard rises
COX, PIECEWISE = "Cox", "PiecewiseHazard"  # the distributions that only a `CensoredTime` has
FITTED = "fitted:"  # begins the name of a variable's copy from an earlier fit, from which statistics are taken


def base_dimension(dim: str) -> str:
    """A square matrix uses one dimension twice; its second use is primed."""
    return dim.rstrip("'")


def anonymous_size(dim: str) -> int | None:
    """A dimension given only by its length is called `#3`."""
    return int(base_dimension(dim)[1:]) if dim.startswith("#") else None
