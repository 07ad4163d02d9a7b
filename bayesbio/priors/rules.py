"""Priors that follow from a formal rule: Jeffreys's, and the sceptic's and the enthusiast's."""

from collections.abc import Callable
from statistics import NormalDist

from ..errors import InputError, unknown
from ..model.builder import dist, fn
from ..model.builder.dist import Dist
from .families import FITTABLE, Domain, FamilyLike, family_name, number

_TAIL = Domain(0, 0.5, float, "between 0 and 0.5")

type Rule = Callable[[], Dist]


def _power_law(exponent: float) -> Rule:
    return lambda: dist.PowerLaw(exponent=exponent)


def _negative_binomial_risk() -> Dist:
    return dist.Kernel(lambda p: -fn.log(p) - fn.log1p(-p) / 2, lower=0, upper=1)


_SCALE = _power_law(-1)
_RISK: dict[str, Rule] = {
    "p": lambda: dist.Beta(alpha=0.5, beta=0.5),
    "logit": lambda: dist.Kernel(lambda x: x / 2 - fn.softplus(x)),
}
_LOCATION_AND_SCALE: dict[str, Rule] = {"location": dist.Flat, "scale": _SCALE}
_RATE: dict[str, Rule] = {"rate": _SCALE, "scale": _SCALE}
# By likelihood, and by the argument that is unknown.
_JEFFREYS: dict[str, dict[str, Rule]] = {
    "Binomial": _RISK,
    "Bernoulli": _RISK,
    "Poisson": {"mean": _power_law(-0.5), "log_mean": lambda: dist.Kernel(lambda x: x / 2)},
    "NegativeBinomial": {"p": _negative_binomial_risk},
    "Geometric": {"p": _negative_binomial_risk},
    "Normal": {"mean": dist.Flat, "sd": _SCALE, "variance": _SCALE, "precision": _SCALE},
    "LogNormal": {"meanlog": dist.Flat, "sdlog": _SCALE, "precision": _SCALE},
    "Exponential": _RATE,
    "Gamma": _RATE,
    "Weibull": {"scale": _SCALE, "multiplier": _SCALE},
    **dict.fromkeys(("StudentT", "Cauchy", "Laplace", "Logistic"), _LOCATION_AND_SCALE),
}
_MULTINOMIALS = ("Multinomial", "Categorical")


def jeffreys(likelihood: FamilyLike, *, of: str | None = None, size: int | None = None) -> Dist:
    """Return Jeffreys's prior for one argument of a likelihood, when its other arguments are known.

    The prior is proportional to the square root of the Fisher information. Most such priors are improper.

    Parameters
    ----------
    likelihood : str or distribution constructor
        The family of the data, such as "Binomial", "Poisson" or "Normal".
    of : str, optional
        The unknown argument, such as "sd". It is required for a family that has a location and a scale.
    size : int, optional
        The number of categories of a Multinomial or Categorical likelihood.

    Returns
    -------
    Dist
        The prior.

    Examples
    --------
    >>> from bayesbio import priors
    >>> priors.jeffreys("Binomial")
    Beta(alpha=0.5, beta=0.5)
    >>> priors.jeffreys("Normal", of="sd")
    PowerLaw(exponent=-1)
    """
    name = family_name(likelihood, (*_JEFFREYS, *_MULTINOMIALS))
    rules = _JEFFREYS.get(name, {"p": lambda: dist.Dirichlet(alpha=[0.5] * int(size or 0))})
    if name in _MULTINOMIALS and (size is None or not 2 <= number("size", size) <= 10_000 or size % 1):
        raise InputError(f"Give the number of the {name} distribution's categories, from 2 to 10,000, as size=.")
    if name not in _MULTINOMIALS and size is not None:
        raise InputError(f"size= is for {' and '.join(_MULTINOMIALS)} only.")
    if of is None and dist.Flat in rules.values():
        raise InputError(f"Say which argument of the {name} distribution is meant, with of=: {', '.join(rules)}.")
    if of is not None and str(of) not in rules:
        raise unknown(f"argument of {name} with a Jeffreys prior", str(of), rules)
    return rules[of or next(iter(rules))]()


def sceptical(*, effect: float, null: float = 0.0, tail: float = 0.05) -> Dist:
    """Return a sceptical prior: a normal distribution that is centred on no effect.

    Parameters
    ----------
    effect : float
        The effect that the trial hopes for. Give a ratio as its logarithm.
    null : float
        The value that means no effect.
    tail : float
        The prior probability beyond `effect`.

    Returns
    -------
    Dist
        The normal prior.

    Examples
    --------
    A trial hopes for a hazard ratio of 0.75. The prior is for its logarithm.

    >>> import math
    >>> from bayesbio import priors
    >>> priors.sceptical(effect=math.log(0.75))
    Normal(mean=0, sd=0.1748983)
    """
    return _normal_with_tail(null, effect, null, tail)


def enthusiastic(*, effect: float, null: float = 0.0, tail: float = 0.05) -> Dist:
    """Return an enthusiastic prior: a normal distribution that is centred on the effect that a trial hopes for.

    Parameters
    ----------
    effect : float
        The effect that the trial hopes for. Give a ratio as its logarithm.
    null : float
        The value that means no effect.
    tail : float
        The prior probability of no effect or of harm.

    Returns
    -------
    Dist
        The normal prior.

    Examples
    --------
    A trial hopes for a hazard ratio of 0.75. The prior is for its logarithm.

    >>> import math
    >>> from bayesbio import priors
    >>> priors.enthusiastic(effect=math.log(0.75))
    Normal(mean=-0.2876821, sd=0.1748983)
    """
    return _normal_with_tail(effect, effect, null, tail)


def _normal_with_tail(mean: float, effect: float, null: float, tail: float) -> Dist:
    if not (distance := abs(number("effect", effect) - number("null", null))):
        raise InputError(f"The effect must differ from no effect, which is {null:g}. Give a ratio as its logarithm.")
    sd = distance / -NormalDist().inv_cdf(number("tail", tail, _TAIL))
    return FITTABLE["Normal"].rounded({"mean": mean, "sd": sd})
