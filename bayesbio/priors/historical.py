"""Conjugate power priors: the likelihood of earlier data, raised to a weight from 0 to 1."""

from numbers import Real
from typing import Any

from ..compiler.conjugacy.pairs import PAIRS, updated_normal
from ..errors import InputError
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.builder.term import Like, Term
from ..model.ir.expressions import names_read
from ..model.tables.densities import canonical
from .curve import evaluate
from .families import POSITIVE, number


def checked_weight(weight: Like) -> Any:
    if not isinstance(weight, Term) and not (isinstance(weight, Real) and 0 <= float(weight) <= 1):
        raise InputError(f"The weight of earlier data is from 0 to 1, not {weight!r}.")
    return weight


def power(
    initial: Dist,
    *,
    weight: Like,
    n: float,
    events: float | None = None,
    mean: float | None = None,
    sd: float | None = None,
) -> Dist:
    """Return the conjugate power prior: an initial prior, updated with earlier data that are given a weight.

    A Beta prior takes `events` and `n`, and so does a Gamma prior. A Normal or Flat prior takes `mean`, `sd` and `n`.
    For other models, see `with_power_prior`.

    Parameters
    ----------
    initial : Dist
        The Beta, Gamma, Normal or Flat prior that held before the earlier data.
    weight : float or Term
        The power to which the earlier likelihood is raised: 0 ignores the earlier data, and 1 counts them in full. It
        may be a parameter of the model, which gives the normalised power prior.
    n : float
        The number of trials (Beta), the exposure (Gamma) or the number of observations (Normal or Flat).
    events : float, optional
        The number of events in the earlier data.
    mean : float, optional
        The mean of the earlier observations.
    sd : float, optional
        The standard deviation of one observation.

    Returns
    -------
    Dist
        The prior for the current study.

    Examples
    --------
    An earlier trial had 8 events in 100 patients, and each of its patients counts as half.

    >>> from bayesbio import dist, priors
    >>> priors.power(dist.Beta(alpha=1, beta=1), events=8, n=100, weight=0.5)
    Beta(alpha=5, beta=47)
    """
    weight = checked_weight(weight)
    n = number("n", n, POSITIVE)
    families = ("Beta", "Gamma", "Normal", "Flat")
    if not isinstance(initial, Dist) or initial.family not in families or initial.batch_dims():
        raise InputError(f"The initial prior must be one Beta, Gamma, Normal or Flat distribution, not {initial!r}.")
    distribution = canonical(initial.attach("", (), (), set()))
    arguments: list[Any] = [Term(e) if names_read(e) else float(evaluate(e)) for e in distribution.arguments.values()]
    for key, value in zip(distribution.arguments, arguments, strict=True):
        if not isinstance(value, Term) and key != "mean":
            number(f"The initial prior's {key}", value, POSITIVE)
    if initial.family in PAIRS:
        if events is None or mean is not None or sd is not None:
            raise InputError(f"With a {initial.family} prior, give the earlier data as events= and n=.")
        if number("events", events) < 0 or (initial.family == "Beta" and events > n):
            raise InputError(f"There cannot be {events:g} events with n={n:g}.")
        first, second = PAIRS[initial.family].updated(arguments[0], arguments[1], events, n, weight)
        updated = (
            dist.Beta(alpha=first, beta=second) if initial.family == "Beta" else dist.Gamma(shape=first, rate=second)
        )
        return updated.truncated(lower=initial.lower, upper=initial.upper)
    if events is not None or mean is None or sd is None:
        raise InputError(f"With a {initial.family} prior, give the earlier data as mean=, sd= and n=.")
    mean = number("mean", mean)
    data_precision = weight * (n / number("sd", sd, POSITIVE) ** 2)
    if isinstance(weight, Real) and not weight:
        return initial
    if arguments:
        centre, spread = updated_normal(arguments[0], arguments[1], mean, data_precision)
        updated = dist.Normal(mean=centre, sd=spread)
    else:
        updated = dist.Normal(mean=mean, sd=data_precision**-0.5)
    return updated.truncated(lower=initial.lower, upper=initial.upper)
