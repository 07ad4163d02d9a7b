"""What a row of the distribution table holds, and how a `Distribution` finds its row."""

import math
from collections import ChainMap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal

from ...errors import InputError, unknown
from ..ir.expressions import INFINITY, Expr, Operand, wrap
from ..ir.statements import Distribution
from .functions import branch, define, where


@dataclass(frozen=True)
class Domain:
    """The values that an argument may take."""

    rule: str  # completes "... must be"
    lower: float = -math.inf
    upper: float = math.inf
    closed: bool = False
    integer: bool = False
    rank: int = 0
    positive_definite: bool = False
    unit_diagonal: bool = False


REAL = Domain("a finite number")
POSITIVE = Domain("positive", 0)
NONNEGATIVE = Domain("zero or more", 0, closed=True)
PROBABILITY = Domain("between 0 and 1", 0, 1, closed=True)
CORRELATION = Domain("between -1 and 1", -1, 1, closed=True)
COUNT = Domain("a whole number, zero or more", 0, closed=True, integer=True)
INTEGER = Domain("a whole number", integer=True)
REALS, POSITIVES, WEIGHTS = (replace(domain, rank=1) for domain in (REAL, POSITIVE, NONNEGATIVE))
COVARIANCE = Domain("a symmetric, positive definite matrix", rank=2, positive_definite=True)
CORRELATIONS = replace(COVARIANCE, rule=f"{COVARIANCE.rule} with ones on its diagonal", unit_diagonal=True)

type Formula = Callable[..., Expr]
type Bounds = tuple[Operand | None, Operand | None]


@dataclass(frozen=True, eq=False)
class Family:
    """A distribution in one canonical form. Every formula takes the arguments in the order of `parameters`."""

    key: str  # names the row in the backends' tables and in generated source
    name: str
    parameters: Mapping[str, Domain]
    log_density: Formula  # of x, with all its constants, for valid arguments and x in the support
    draw: Callable[..., Any] | None = None  # (generator, size, *arrays); an improper distribution has none
    support: Callable[..., Bounds] = field(default=lambda *_: (None, None))
    log_cdf: Formula | None = None
    log_survival: Formula | None = None
    discrete: bool = False
    closed: bool = False  # an observation may lie on the edge of the support
    rank: int = 0
    constraint: Literal["simplex", "positive_definite", "correlation", ""] = ""
    inline: bool = False  # the density takes arrays, so it cannot be a scalar function

    @property
    def density_function(self) -> str:
        """The name of its log density among the functions of the language, unless it is `inline`."""
        return f"{self.key}_log_density"

    def bounds(self, *args: Expr) -> tuple[Expr | None, Expr | None]:
        lower, upper = self.support(*args)
        return None if lower is None else wrap(lower), None if upper is None else wrap(upper)


@dataclass(frozen=True)
class Spelling:
    """One parameterisation of a distribution: its keywords, and their conversion to the canonical ones."""

    keywords: Mapping[str, Domain]
    family: Family
    convert: Callable[..., tuple[Operand, ...]] | None = None


FAMILIES: dict[str, Family] = {}
FAMILY_OF_DENSITY: dict[str, Family] = {}  # by the name of the log density function
FAMILY_OF_CDF: dict[str, Family] = {}  # and likewise of the logs of its two tails
FAMILY_OF_SURVIVAL: dict[str, Family] = {}
FAMILY_OF_FUNCTION = ChainMap(FAMILY_OF_DENSITY, FAMILY_OF_CDF, FAMILY_OF_SURVIVAL)
SPELLINGS: dict[str, list[Spelling]] = {}


def register(family: Family) -> Family:
    """Add a row, and make its scalar formulas functions of the language: `gamma_log_density` and so on."""
    FAMILIES[family.key] = family
    SPELLINGS.setdefault(family.name, []).append(Spelling(family.parameters, family))
    parameters = ("x", *family.parameters)
    if not family.inline:
        FAMILY_OF_DENSITY[family.density_function] = family
        define(family.density_function, parameters, lambda x, *args: _guarded_density(family, x, args))
    if family.log_cdf and family.log_survival:
        FAMILY_OF_CDF[f"{family.key}_log_cdf"] = FAMILY_OF_SURVIVAL[f"{family.key}_log_survival"] = family
        define(f"{family.key}_log_cdf", parameters, _guarded_tail(family, family.log_cdf, -INFINITY, wrap(0)))
        define(f"{family.key}_log_survival", parameters, _guarded_tail(family, family.log_survival, wrap(0), -INFINITY))
    return family


def spell(name: str, family: Family, convert: Callable[..., tuple[Operand, ...]], **keywords: Domain) -> None:
    SPELLINGS.setdefault(name, []).append(Spelling(keywords, family, convert))


def spelling_of(distribution: Distribution) -> Spelling:
    if distribution.family not in SPELLINGS:
        raise unknown("distribution", distribution.family, SPELLINGS)
    options = SPELLINGS[distribution.family]
    for spelling in options:
        if spelling.keywords.keys() == distribution.arguments.keys():
            return spelling
    forms = " or ".join("(" + ", ".join(f"{key}=" for key in option.keywords) + ")" for option in options)
    given = ", ".join(f"{key}=" for key in distribution.arguments)
    raise InputError(f"{distribution.family} takes {forms}, not ({given}).")


def canonical(distribution: Distribution) -> Distribution:
    spelling = spelling_of(distribution)
    given = tuple(distribution.arguments[keyword] for keyword in spelling.keywords)
    values = spelling.convert(*given) if spelling.convert else given
    return replace(
        distribution,
        family=spelling.family.name,
        arguments=dict(zip(spelling.family.parameters, map(wrap, values), strict=True)),
        components=tuple(map(canonical, distribution.components)),
    )


def guard(conditions: list[Expr], density: Expr) -> Expr:
    return where(reduce(lambda a, b: a & b, conditions), density, -INFINITY) if conditions else density


def _guarded_density(family: Family, x: Expr, args: tuple[Expr, ...]) -> Expr:
    conditions = []
    for domain, argument in zip(family.parameters.values(), args, strict=True):
        if domain.lower > -math.inf and not domain.integer:
            conditions.append(argument >= domain.lower if domain.closed else argument > domain.lower)
        if domain.upper < math.inf:
            conditions.append(argument <= domain.upper)
    lower, upper = family.bounds(*args)
    closed = family.closed or family.discrete
    conditions += [] if lower is None else [x >= lower if closed else x > lower]
    conditions += [] if upper is None else [x <= upper if closed else x < upper]
    return guard(conditions, family.log_density(x, *args))


def _guarded_tail(family: Family, formula: Formula, below: Expr, above: Expr) -> Formula:
    def guarded(x: Expr, *args: Expr) -> Expr:
        lower, upper = family.bounds(*args)
        if lower is None:
            return formula(x, *args)
        reached = x >= lower if family.discrete else x > lower
        if upper is None:
            return branch(reached, x, lambda inside: formula(inside, *args), below, lower + 1)
        middle = lower if family.discrete else (lower + upper) / 2
        outside = where(reached, above, below)
        return branch(reached & (x < upper), x, lambda inside: formula(inside, *args), outside, middle)

    return guarded
