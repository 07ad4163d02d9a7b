"""A draw's arguments and observations, checked against its distribution.

The engines would truncate a fractional count or wrap a large one.
"""

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..ir.expressions import Expr, Over, length, names_read
from ..ir.notation import number
from ..ir.statements import Distribution, Draw
from ..tables.densities import canonical, family_of, is_discrete, spelling_of, support
from ..tables.families import Domain
from ..tables.functions import total
from .checks import MAX_COUNT, Checker
from .dependencies import written

_SHAPES = ("number", "vector", "matrix")


class DrawChecker(Checker):
    statement: Draw

    def arguments(self, distribution: Distribution) -> None:
        name = self.bound.declared_name(self.statement.target.name)
        lengths = set(self.constants.shape(self.statement.event))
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
            matrices, _ = self.values_of(argument)
            wrong_diagonal = domain.unit_diagonal and not np.allclose(np.linalg.diagonal(matrices), 1)
            if wrong_diagonal or not np.allclose(matrices, matrices.mT) or (np.linalg.eigvalsh(matrices) <= 0).any():
                raise InputError(f"The argument {what} must be {domain.rule}.")
            return
        scalar, inner = (argument.body, argument.loops) if isinstance(argument, Over) else (argument, ())
        values, coordinates = self.values_of(scalar, inner)
        inside = (values >= domain.lower) & (values <= domain.upper) if domain.closed else values > domain.lower
        inside &= np.isfinite(values) & ((values == np.floor(values)) | (not domain.integer))
        rule = domain.rule
        if inside.all() and domain.integer:
            inside = abs(values) <= MAX_COUNT
            rule = f"at most {MAX_COUNT:,}"
        if not inside.all():
            point = int(inside.argmin())
            subject = self.describe_at(scalar, coordinates, point) if names_read(scalar) else "it"
            raise InputError(f"The argument {what} must be {rule}, but {subject} is {number(values[point])}.")

    def _joint_rules(self, distribution: Distribution, name: str) -> None:
        arguments = distribution.arguments
        family = family_of(distribution)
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
        if family.name == "Hypergeometric" and not self.constants.is_data(*(rule for rule, _ in rules)):
            raise InputError(f"The margins in the Hypergeometric distribution of {name} must be data.")
        if "covariance" in arguments and self.constants.is_data(arguments["covariance"]):  # perhaps from correlations
            what = f"covariance in the {family.name} distribution of {name}"
            self._within(arguments["covariance"], family.parameters["covariance"], what)
        for keyword in ("p", "weights"):
            if isinstance(weights := arguments.get(keyword), Over):
                rules.append((total(weights) > 0, f"some {keyword} above zero"))
        for rule, wording in rules:
            if self.constants.is_data(rule) and (self.values_of(rule)[0] == 0).any():
                raise InputError(f"The {family.name} distribution of {name} must have {wording}.")

    def observed(self) -> None:
        draw = self.statement
        family = family_of(draw.distribution)
        name = draw.target.name
        elements = written(draw, self.constants, self.bound.shapes)
        values = self.constants.arrays[name].ravel()[elements]
        coordinates = self.constants.points(draw.loops)

        def require(valid: Array, rule: str, limit: Expr | None = None) -> None:
            if valid.all():
                return
            point, component = np.unravel_index(np.broadcast_to(valid, values.shape).argmin(), values.shape)
            if limit is not None:
                amount = number(self.constants.at(limit, coordinates)[point])
                rule += (
                    f" {amount} ({self.describe_at(limit, coordinates, int(point))})"
                    if names_read(limit)
                    else f" {amount}"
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
        family_bounds = family.bounds(*draw.distribution.arguments.values())
        closed = discrete or family.closed
        for (lower, upper), inclusive in (
            (family_bounds, closed),
            (support(draw.distribution), True),
            (draw.censored, True),
        ):
            if (lower_limit := limit_of(lower)) is not None:
                require(
                    ~(values < lower_limit) if inclusive else values > lower_limit,
                    "be at least" if inclusive else "be above",
                    lower,
                )
            if (upper_limit := limit_of(upper)) is not None:
                require(
                    ~(values > upper_limit) if inclusive else values < upper_limit,
                    "be at most" if inclusive else "be below",
                    upper,
                )
        sums = values.sum(axis=1, keepdims=True)
        if family.name == "Multinomial" and (trials := limit_of(draw.distribution.arguments["n"])) is not None:
            require(sums == trials, "have counts that add up to", draw.distribution.arguments["n"])
        if family.constraint == "simplex":
            require(np.isclose(sums, 1, 0, 1e-8), "have components that add up to 1")
