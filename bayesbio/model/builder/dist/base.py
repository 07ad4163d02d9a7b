"""`Dist`, and how a call such as `Normal(mean=0, sd=1)` makes one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import wraps

from ....errors import InputError
from ...ir.expressions import ZERO, Const, Expr
from ...ir.notation import describe_distribution
from ...ir.statements import Distribution, base_dimension
from ...tables.densities import SPELLINGS, family_of, spelling_of
from ..term import Like, Term, as_term, distinct, joint_dims


@dataclass(frozen=True, eq=False, repr=False)
class Dist:
    """A distribution, as made by `dist.Normal`, `dist.Beta` and the other functions of `dist`.

    Attributes
    ----------
    family : str
        The distribution's name.
    arguments : mapping of str to Term
        Its arguments, under the keywords that were given.
    lower, upper : Term or None
        The points at which it is truncated.
    components : tuple of Dist
        The components, if it is a mixture.

    Examples
    --------
    >>> bb.dist.Normal(mean=0, sd=10).family
    'Normal'
    """

    family: str
    arguments: Mapping[str, Term] = field(default_factory=dict)
    lower: Term | None = None
    upper: Term | None = None
    components: tuple[Dist, ...] = ()

    def __repr__(self) -> str:
        return describe_distribution(self.attach("", self.batch_dims(), (), set()))

    def truncated(self, *, lower: Like | None = None, upper: Like | None = None) -> Dist:
        """The distribution restricted to a range of values, and renormalised.

        Parameters
        ----------
        lower, upper : float or Term, optional
            The ends of the range, which are both included. They may be parameters. An end that is not given stays as it
            was.

        Returns
        -------
        Dist
            A new distribution.

        Examples
        --------
        >>> bb.dist.Normal(mean=1, sd=2).truncated(lower=0)
        Normal(mean=1, sd=2) within (0, inf)
        """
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
        candidates = [term.dims[-self.rank :] for _, term, rank in self._ranked() if rank >= self.rank > 0]
        return min(candidates, key=lambda dims: dims[-1].startswith("#"), default=())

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
            self.family,
            arguments,
            lower,
            upper,
            tuple(component.attach(name, batch, event, ties) for component in self.components),
        )


def named(family: str, /, *positional: Like, **keywords: Like) -> Dist:
    """The distribution with a given name, for programs that choose one as they run.

    Parameters
    ----------
    family : str
        The name of a distribution in `dist`, such as "Gamma".
    *positional
        Refused with an example of the right call, because every argument must be a keyword.
    **keywords : float, array_like or Term
        The distribution's arguments.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    >>> bb.dist.named("Gamma", shape=2, rate=0.1)
    Gamma(shape=2, rate=0.1)
    """
    if family == "Categorical":
        keywords.setdefault("first", 0)
    bounds = {
        end: keywords.pop(end)
        for end in ("lower", "upper")
        if end in keywords and family in ("Flat", "PowerLaw", "Kernel")
    }
    arguments = {keyword: as_term(value) for keyword, value in keywords.items()}
    dims = arguments["correlation"].dims if "correlation" in arguments else ()
    if len(dims) > 1 and base_dimension(dims[-1]) == base_dimension(dims[-2]):  # a square matrix
        arguments["correlation_matrix"] = arguments.pop("correlation")
    dist = Dist(family, arguments)
    if positional:
        example = ", ".join(f"{keyword}=..." for keyword in SPELLINGS[family][0].keywords)
        raise InputError(f"{family} takes keywords only, as in {family}({example}).")
    spelling_of(dist.outline)
    return dist.truncated(**bounds) if bounds else dist


def from_table[**P](declaration: Callable[P, Dist]) -> Callable[P, Dist]:
    """Give a distribution's signature and docstring their body.

    The table checks the keywords, not Python, so that a wrong call is told which sets of keywords are allowed.
    """

    @wraps(declaration)
    def construct(*positional: P.args, **keywords: P.kwargs) -> Dist:
        given = {keyword: value for keyword, value in keywords.items() if value is not None}
        return named(declaration.__name__, *positional, **given)

    return construct
