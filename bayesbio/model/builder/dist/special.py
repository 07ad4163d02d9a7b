"""Improper priors, and mixtures."""

# mypy: disable-error-code="empty-body"

from collections.abc import Callable, Sequence

from ....errors import InputError
from ...ir.expressions import Value
from ...tables.densities import is_discrete, is_proper
from ..term import Like, Term, as_term
from .base import Dist, from_table


@from_table
def Flat(*, lower: Like | None = None, upper: Like | None = None) -> Dist:
    """The improper prior whose density is constant.

    Parameters
    ----------
    lower, upper : float or Term, optional
        The ends of the range of values. An end that is not given is open.

    Returns
    -------
    Dist
        The distribution, to use as a prior.

    Examples
    --------
    >>> bb.dist.Flat()
    Flat()
    >>> bb.dist.Flat(lower=0)
    Flat() within (0, inf)
    """


@from_table
def PowerLaw(*, exponent: Like, lower: Like | None = None, upper: Like | None = None) -> Dist:
    """The improper prior on the positive numbers whose density is proportional to `x ** exponent`.

    Parameters
    ----------
    exponent : float or Term
        The power of x.
    lower, upper : float or Term, optional
        The ends of the range of values. An end that is not given is open.

    Returns
    -------
    Dist
        The distribution, to use as a prior.

    Examples
    --------
    Jeffreys' prior for a variance, 1 / x.

    >>> bb.dist.PowerLaw(exponent=-1)
    PowerLaw(exponent=-1)
    """


def Kernel(log_density: Callable[[Term], Like], *, lower: Like | None = None, upper: Like | None = None) -> Dist:
    """A prior given by the logarithm of its density, up to a constant. It need not be proper.

    Parameters
    ----------
    log_density : callable
        A function of the parameter's value, written with arithmetic and the functions of `fn`. It is called once, here,
        to build the formula.
    lower, upper : float or Term, optional
        The ends of the range of values. An end that is not given is open.

    Returns
    -------
    Dist
        The distribution, to use as a prior. It is treated as improper.

    Examples
    --------
    Jeffreys' prior for a Poisson mean.

    >>> prior = bb.dist.Kernel(lambda x: -0.5 * bb.fn.log(x), lower=0)
    >>> rate = bb.Model().parameter("rate", prior)
    """
    return Dist("Kernel", {"log_density": as_term(log_density(Term(Value())))}).truncated(lower=lower, upper=upper)


def Mixture(*, weights: Like, components: Sequence[Dist]) -> Dist:
    """A finite mixture of distributions.

    Parameters
    ----------
    weights : array_like or Term
        The probability of each component. They are scaled to add up to one.
    components : sequence of Dist
        Two or more proper distributions of a single number, either all discrete or all continuous.

    Returns
    -------
    Dist
        The distribution, to use as a prior or as a likelihood.

    Examples
    --------
    A prior from earlier trials, made robust by a vague component.

    >>> informative, vague = bb.dist.Beta(alpha=20, beta=80), bb.dist.Beta(alpha=1, beta=1)
    >>> prior = bb.dist.Mixture(weights=[0.8, 0.2], components=[informative, vague])
    >>> theta = bb.Model().parameter("theta", prior)
    """
    if len(components) < 2 or any(
        not isinstance(part, Dist) or part.rank or not is_proper(part.outline) for part in components
    ):
        raise InputError("A mixture needs two or more components, each a proper distribution of a single number.")
    if len({is_discrete(part.outline) for part in components}) > 1:
        raise InputError("The components of a mixture must be all discrete or all continuous.")
    term = as_term(weights)
    ties = term.ties | {(dim, f"#{len(components)}") for dim in term.dims[-1:]}
    return Dist("Mixture", {"weights": Term(term.expr, term.dims, ties)}, components=tuple(components))


