"""The effective sample size of a conjugate prior, and the robust mixture that the data can overrule."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..compiler.conjugacy.pairs import PAIRS
from ..errors import InputError, unknown
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.evaluation.evaluator import Evaluator
from ..numerics.arrays import Array
from .curve import evaluate, numeric_distribution
from .families import FITTABLE, POSITIVE, UNIT, number
from .mixtures import CONJUGATE


@dataclass(frozen=True)
class _Conjugate:
    """Components as pseudo-data: each has `sizes` observations with the mean `means`. A normal one's have SD 1."""

    family: str
    weights: Array
    means: Array
    sizes: Array

    @property
    def mean(self) -> float:
        return float(self.weights @ self.means)

    def variance_function(self, mean: Array | float) -> Array:
        return np.asarray({"Beta": mean * (1 - mean), "Gamma": mean, "Normal": mean**0}[self.family])

    def by_moments(self) -> float:
        extra = self.family == "Beta"
        within = self.variance_function(self.means) / (self.sizes + extra)
        variance = self.weights @ (within + (self.means - self.mean) ** 2)
        return float(self.variance_function(self.mean) / variance - extra)

    def by_information(self) -> float:
        """On the natural scale the local information is the components' mean minus the variance of their scores."""
        totals = self.means * self.sizes
        for shapes in {"Beta": (totals, self.sizes - totals), "Gamma": (totals,), "Normal": ()}[self.family]:
            if len(np.unique(shapes[shapes <= 1 + 1e-9].round(9))) > 1:
                raise InputError(
                    "This mixture's expected local information is not finite, because two components have different "
                    'shapes of 1 or less. Use method="moments".'
                )
        if len(self.weights) == 1:
            return float(self.sizes[0])
        centres = FITTABLE[self.family].domain.unconstrain(self.means)
        widths = (self.sizes * self.variance_function(self.means)) ** -0.5
        nodes = np.unique(centres[:, None] + widths[:, None] * np.sinh(np.linspace(-8, 8, 8001)))
        with np.errstate(all="ignore"):
            log_densities, log_variance, mean = self._on_natural_scale(nodes[:, None])
            joint = log_densities + np.log(self.weights)
            scores = totals - self.sizes * mean
            log_total = np.logaddexp.reduce(joint, axis=1)
            score_variance = 0.0
            for one, other in zip(*np.triu_indices(len(totals), 1), strict=True):
                log_gap = 2 * np.log(abs(scores[:, one] - scores[:, other]))
                terms = np.exp(joint[:, one] + joint[:, other] - log_total - log_variance[:, 0] + log_gap)
                score_variance += np.trapezoid(np.nan_to_num(terms, nan=0), nodes)
        return float(self.weights @ self.sizes - score_variance)

    def _on_natural_scale(self, eta: Array) -> tuple[Array, Array, Array]:
        """Each component's log density, the log of one observation's variance, and its mean."""
        if self.family == "Normal":
            return (np.log(self.sizes / (2 * math.pi)) - self.sizes * (eta - self.means) ** 2) / 2, 0 * eta, eta
        pair = PAIRS[self.family]
        arguments = pair.updated(0, 0, self.means * self.sizes, self.sizes)
        log_variance = -np.logaddexp(0, -eta) - np.logaddexp(0, eta) if self.family == "Beta" else eta
        return pair.log_density(eta, *arguments), log_variance, pair.mean(eta)


def _conjugate(prior: Dist) -> _Conjugate | None:
    distribution = numeric_distribution(prior)
    components = distribution.components or (distribution,)
    family = components[0].family
    if (
        distribution.truncated
        or family not in CONJUGATE
        or any(component.family != family or component.truncated for component in components)
    ):
        return None
    weights = np.array(
        Evaluator({}).evaluate(distribution.arguments["weights"], {}).data if distribution.components else [1.0]
    )
    first, second = np.array([[evaluate(value) for value in component.arguments.values()] for component in components])[
        weights > 0
    ].T
    weights = weights[weights > 0] / weights.sum()
    if family == "Normal":
        return _Conjugate(family, weights, first, second**-2)
    sizes = first + second if family == "Beta" else second
    return _Conjugate(family, weights, first / sizes, sizes)


def effective_sample_size(
    prior: Dist, *, sd: float | None = None, method: Literal["information", "moments"] = "information"
) -> float:
    """Return the number of observations that a conjugate prior is worth.

    Parameters
    ----------
    prior : Dist
        A Beta, Gamma or Normal distribution, or a mixture of one of these families.
    sd : float, optional
        The standard deviation of one observation. A Normal prior needs it, and no other prior takes it.
    method : {"information", "moments"}
        "information" is the expected local information ratio, of the prior to one observation. "moments" is the sample
        size of the single distribution with the same mean and variance. They differ only for a mixture.

    Returns
    -------
    float
        The number of binomial trials, the Poisson exposure or the number of normal observations.

    Examples
    --------
    >>> from bayesbio import dist, priors
    >>> priors.effective_sample_size(dist.Beta(alpha=9, beta=93))
    102.0
    >>> priors.effective_sample_size(dist.Normal(mean=120, sd=2), sd=10)
    25.0
    """
    if method not in (methods := ("information", "moments")):
        raise unknown("method", method, methods)
    if (mixture := _conjugate(prior)) is None:
        raise InputError(
            f"Only a Beta, Gamma or Normal prior, or a mixture of one of these, has a sample size; not {prior!r}. "
            "fit_mixture turns draws of any other into one."
        )
    variance = _unit_variance(mixture.family, sd)
    return variance * (mixture.by_moments() if method == "moments" else mixture.by_information())


def _unit_variance(family: str, sd: float | None) -> float:
    if (family == "Normal") != (sd is not None):
        raise InputError("A Normal prior needs sd=, the SD of one observation, and no other prior takes it.")
    return 1.0 if sd is None else number("sd", sd, POSITIVE) ** 2


def robust(prior: Dist, *, weight: float = 0.2, vague: Dist | None = None, sd: float | None = None) -> Dist:
    """Return a robust mixture of a prior and a vague one, which takes over if the data conflict with the prior.

    Parameters
    ----------
    prior : Dist
        The informative prior. It may be a mixture.
    weight : float
        The prior probability of the vague component.
    vague : Dist, optional
        The vague component. The default is Beta(1, 1), or a Gamma or Normal distribution that has the prior's mean and
        is worth one observation.
    sd : float, optional
        The standard deviation of one observation, which the default for a Normal prior needs.

    Returns
    -------
    Dist
        The mixture, with the vague component last.

    Examples
    --------
    >>> from bayesbio import dist, priors
    >>> priors.robust(dist.Beta(alpha=9, beta=93), weight=0.2)
    Mixture(weights=(0.8, 0.2), Beta(alpha=9, beta=93), Beta(alpha=1, beta=1))
    """
    weight = number("weight", weight, UNIT)
    if not isinstance(prior, Dist) or not isinstance(vague, Dist | None):
        raise InputError("robust takes distributions, as in robust(Beta(alpha=9, beta=93), weight=0.2).")
    if vague is None:
        vague = _unit_information_prior(prior, sd)
    elif sd is not None:
        raise InputError("Give vague= or sd=, not both.")
    if prior.components and prior.lower is None and prior.upper is None:
        weights = Evaluator({}).evaluate(numeric_distribution(prior).arguments["weights"], {}).data
        kept_weights = weights / weights.sum() * (1 - weight)
        components = prior.components
    else:
        kept_weights = [1 - weight]
        components = (prior,)
    return dist.Mixture(
        weights=[float(f"{value:.12g}") for value in (*kept_weights, weight)], components=[*components, vague]
    )


def _unit_information_prior(prior: Dist, sd: float | None) -> Dist:
    if (mixture := _conjugate(prior)) is None:
        raise InputError(f"Give the vague component as vague=. There is no default for {prior!r}.")
    variance = _unit_variance(mixture.family, sd)
    arguments = {
        "Beta": {"alpha": 1.0, "beta": 1.0},
        "Gamma": {"shape": mixture.mean, "rate": 1.0},
        "Normal": {"mean": mixture.mean, "sd": math.sqrt(variance)},
    }
    return FITTABLE[mixture.family].rounded(arguments[mixture.family])
