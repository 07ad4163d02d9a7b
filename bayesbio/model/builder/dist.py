"""The distributions. Every argument is a keyword, so that an SD is never taken for a precision.

They are made from the table's rows: `Normal(mean=, sd= | variance= | precision=)` and so on. docs/models.md lists them.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...errors import InputError
from ..ir.expressions import ZERO, Const, Expr, Value
from ..ir.notation import describe_distribution
from ..ir.statements import Distribution
from ..tables.densities import SPELLINGS, family_of, is_discrete, is_proper, spelling_of
from .term import Like, Term, as_term, distinct, joint_dims


@dataclass(frozen=True, eq=False, repr=False)
class Dist:
    """A distribution whose arguments are terms."""

    family: str
    arguments: Mapping[str, Term] = field(default_factory=dict)
    lower: Term | None = None
    upper: Term | None = None
    components: tuple[Dist, ...] = ()

    def __repr__(self) -> str:
        return describe_distribution(self.attach("", self.batch_dims(), (), set()))

    def truncated(self, *, lower: Like | None = None, upper: Like | None = None) -> Dist:
        """The distribution renormalised to the values from `lower` to `upper`, both included."""
        if self.rank:
            raise InputError(f"The {self.family} distribution cannot be truncated.")
        return replace(
            self,
            lower=self.lower if lower is None else as_term(lower),
            upper=self.upper if upper is None else as_term(upper),
        )

    @property
    def outline(self) -> Distribution:
        """Enough to find the row of the table."""
        parts = tuple(part.outline for part in self.components)
        return Distribution(self.family, dict.fromkeys(self.arguments, ZERO), components=parts)

    @property
    def rank(self) -> int:
        return family_of(self.outline).rank

    def _ranked(self) -> list[tuple[str, Term, int]]:
        keywords = spelling_of(self.outline).keywords
        for keyword, term in self.arguments.items():
            if len(term.dims) < keywords[keyword].rank:
                shape = ("vector", "matrix")[keywords[keyword].rank - 1]
                raise InputError(f"The argument {keyword} of {self.family} must be a {shape}, which {term} is not.")
        return [(keyword, term, keywords[keyword].rank) for keyword, term in self.arguments.items()]

    def batch_dims(self) -> tuple[str, ...]:
        terms = [Term(ZERO, term.dims[: len(term.dims) - rank]) for _, term, rank in self._ranked()]
        terms += [bound for bound in (self.lower, self.upper) if bound is not None]
        return joint_dims(terms + [Term(ZERO, part.batch_dims()) for part in self.components])

    def event_dims(self) -> tuple[str, ...]:
        size = self.arguments.get("size") if self.family == "LKJ" else None
        if size is not None and isinstance(size.expr, Const):
            return distinct([f"#{size.expr.value:g}"] * 2)
        found = [term.dims[-self.rank :] for _, term, rank in self._ranked() if rank >= self.rank > 0]
        return min(found, key=lambda dims: dims[-1].startswith("#"), default=())

    def attach(self, name: str, batch: Sequence[str], event: Sequence[str], ties: set[tuple[str, str]]) -> Distribution:
        """The distribution of a variable over those dimensions. What must be equally long is added to `ties`."""

        def expression(term: Term, rank: int = 0) -> Expr:
            core = term.dims[len(term.dims) - rank :]
            outer = Term(term.array(core), term.dims[: len(term.dims) - rank], term.ties).lined_up(batch)
            if extra := [dim for dim in outer.dims if dim not in batch]:
                raise InputError(
                    f"The distribution of {name} varies over '{extra[0]}', but {name} does not: see {term}. "
                    f"Index that term, or add the dimension to the dims of {name}."
                )
            ties.update(outer.ties, [(dim, event[-1]) for dim in core if event])
            return outer.expr

        lower, upper = (None if bound is None else expression(bound) for bound in (self.lower, self.upper))
        arguments = {keyword: expression(term, rank) for keyword, term, rank in self._ranked()}
        return Distribution(
            self.family, arguments, lower, upper, tuple(p.attach(name, batch, event, ties) for p in self.components)
        )


def named(family: str, /, *positional: Like, **keywords: Like) -> Dist:
    """The distribution called `family`, with its keywords checked."""
    if family == "Categorical":
        keywords.setdefault("first", 0)
    bounds = {
        end: keywords.pop(end)
        for end in ("lower", "upper")
        if end in keywords and family in ("Flat", "PowerLaw", "Kernel")
    }
    dist = Dist(family, {keyword: as_term(value) for keyword, value in keywords.items()})
    if positional:
        example = ", ".join(f"{keyword}=..." for keyword in SPELLINGS[family][0].keywords)
        raise InputError(f"{family} takes keywords only, as in {family}({example}).")
    spelling_of(dist.outline)
    return dist.truncated(**bounds) if bounds else dist


def _constructor(family: str) -> Callable[..., Dist]:
    def construct(*positional: Like, **keywords: Like) -> Dist:
        return named(family, *positional, **keywords)

    forms = (f"{family}({', '.join(f'{key}=' for key in spelling.keywords)})" for spelling in SPELLINGS[family])
    construct.__name__, construct.__doc__ = family, " or ".join(forms)
    return construct


def Kernel(log_density: Callable[[Term], Like], *, lower: Like | None = None, upper: Like | None = None) -> Dist:
    """A prior given by the log of its density, up to a constant. It need not be proper.

    `Kernel(lambda x: -0.5 * fn.log(x), lower=0)`. The function is called once, here, to build the formula.
    """
    return Dist("Kernel", {"log_density": as_term(log_density(Term(Value())))}).truncated(lower=lower, upper=upper)


def Mixture(*, weights: Like, components: Sequence[Dist]) -> Dist:
    """A finite mixture of proper scalar distributions. The weights are scaled to add up to one."""
    if len(components) < 2 or any(
        not isinstance(part, Dist) or part.rank or not is_proper(part.outline) for part in components
    ):
        raise InputError("A mixture needs two or more components, each a proper distribution of a single number.")
    if len({is_discrete(part.outline) for part in components}) > 1:
        raise InputError("The components of a mixture must be all discrete or all continuous.")
    term = as_term(weights)
    ties = term.ties | {(dim, f"#{len(components)}") for dim in term.dims[-1:]}
    return Dist("Mixture", {"weights": Term(term.expr, term.dims, ties)}, components=tuple(components))


def ScaledInverseChiSquared(*, df: Like, variance: Like) -> Dist:
    """The book's Inv-chi2(df, variance): InverseGamma(shape=df / 2, scale=df * variance / 2)."""
    return named("InverseChiSquared", df=df, variance=variance)


Normal = _constructor("Normal")
HalfNormal = _constructor("HalfNormal")
LogNormal = _constructor("LogNormal")
StudentT = _constructor("StudentT")
Cauchy = _constructor("Cauchy")
HalfCauchy = _constructor("HalfCauchy")
Laplace = _constructor("Laplace")
Logistic = _constructor("Logistic")
LogLogistic = _constructor("LogLogistic")
Gamma = _constructor("Gamma")
GeneralisedGamma = _constructor("GeneralisedGamma")
ChiSquared = _constructor("ChiSquared")
Exponential = _constructor("Exponential")
InverseGamma = _constructor("InverseGamma")
InverseChiSquared = _constructor("InverseChiSquared")
Weibull = _constructor("Weibull")
Pareto = _constructor("Pareto")
F = _constructor("F")
ScaledGamma = _constructor("ScaledGamma")
Beta = _constructor("Beta")
Uniform = _constructor("Uniform")
Flat = _constructor("Flat")
PowerLaw = _constructor("PowerLaw")
Bernoulli = _constructor("Bernoulli")
Binomial = _constructor("Binomial")
Poisson = _constructor("Poisson")
NegativeBinomial = _constructor("NegativeBinomial")
BetaBinomial = _constructor("BetaBinomial")
Geometric = _constructor("Geometric")
Hypergeometric = _constructor("Hypergeometric")
DiscreteUniform = _constructor("DiscreteUniform")
Categorical = _constructor("Categorical")
Dirichlet = _constructor("Dirichlet")
Multinomial = _constructor("Multinomial")
MultivariateNormal = _constructor("MultivariateNormal")
MultivariateT = _constructor("MultivariateT")
Wishart = _constructor("Wishart")
InverseWishart = _constructor("InverseWishart")
LKJ = _constructor("LKJ")
