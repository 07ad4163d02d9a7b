"""The meta-analytic predictive prior (Schmidli et al. 2014): what earlier trials say of the next one.

The trials' average and heterogeneity are integrated on a grid, because a prior should not change with a seed, and
because with one or two trials their posterior is a funnel that samplers explore badly.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..errors import InputError
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.evaluation.primitives import special
from ..numerics.arrays import Array
from ..numerics.quadrature import Trapezoid, integrate
from .curve import Curve
from .families import POSITIVE, numbers
from .mixtures import fit_mixture

_FAMILIES = {("events", "n"): "Beta", ("events", "exposure"): "Gamma", ("means", "errors"): "Normal"}
_QUANTILES = 4000  # to which the mixture is fitted
_MAX_EFFECT = 30  # on the logit or log scale


def meta_analytic(
    *,
    events: Iterable[float] | None = None,
    n: Iterable[float] | None = None,
    exposure: Iterable[float] | None = None,
    means: Iterable[float] | None = None,
    errors: Iterable[float] | None = None,
    heterogeneity: Dist | None = None,
    average: Dist | None = None,
    components: int | None = None,
) -> Dist:
    """Return the meta-analytic predictive prior for the risk, rate or mean in a new trial.

    The earlier trials follow a normal random-effects model on the logit scale, the log scale or the scale of the data.
    Give `events` with `n` for a risk, `events` with `exposure` for a rate, or `means` with `errors` for a mean.

    Parameters
    ----------
    events : iterable of float, optional
        The number of events in each earlier trial.
    n : iterable of float, optional
        The number of patients in each trial.
    exposure : iterable of float, optional
        The exposure in each trial, such as its person-years.
    means, errors : iterable of float, optional
        Each trial's mean and its standard error.
    heterogeneity : Dist, optional
        The prior of the between-trial standard deviation. The default is `HalfNormal(sd=1)`. It is required for means.
    average : Dist, optional
        The prior of the trials' overall mean. By default it is normal with SD 2 about a logit of 0 or about the log of
        the pooled rate, and flat for means.
    components : int, optional
        The number of components of the mixture. By default BIC chooses from one to four.

    Returns
    -------
    Dist
        A mixture of Beta distributions for a risk, of Gamma ones for a rate, or of Normal ones for a mean.

    Examples
    --------
    >>> from bayesbio import priors
    >>> prior = priors.meta_analytic(events=[23, 12, 19, 9], n=[107, 44, 51, 39], components=2)
    >>> round(priors.Curve(prior).median, 2)
    0.27
    """
    given = {"events": events, "n": n, "exposure": exposure, "means": means, "errors": errors}
    if (pair := tuple(name for name, values in given.items() if values is not None)) not in _FAMILIES:
        raise InputError("Give the earlier trials as events= and n=, events= and exposure=, or means= and errors=.")
    trials = _Trials(_FAMILIES[pair], numbers(pair[0], given[pair[0]]), numbers(pair[1], given[pair[1]], POSITIVE))
    if len(trials.results) != len(trials.sizes):
        raise InputError(f"{pair[0]} has {len(trials.results)} values, but {pair[1]} has {len(trials.sizes)}.")
    if events is not None and ((trials.results < 0) | ((trials.results > trials.sizes) & (n is not None))).any():
        raise InputError("The events of a trial cannot be negative, or more than its patients.")
    if heterogeneity is None and means is not None:
        raise InputError("Means have no natural scale, so give heterogeneity=, such as dist.HalfNormal(sd=...).")
    if (heterogeneity_curve := Curve(heterogeneity or dist.HalfNormal(sd=1))).cdf(0) > 0:
        raise InputError(f"The heterogeneity is an SD, but {heterogeneity!r} allows negative values.")
    if average is None and means is None:
        pooled = 0 if exposure is None else np.log(max(trials.results.sum(), 0.5) / trials.sizes.sum())
        average = dist.Normal(mean=pooled, sd=2)
    quantiles = _predicted_quantiles(trials, heterogeneity_curve, None if average is None else Curve(average))
    if trials.family != "Normal":
        quantiles = quantiles.clip(min(np.median(quantiles), 0) - _MAX_EFFECT, _MAX_EFFECT)
        quantiles = special("expit")(quantiles) if trials.family == "Beta" else np.exp(quantiles)
    return fit_mixture(quantiles, trials.family, components=components)


@dataclass(frozen=True)
class _Trials:
    family: str
    results: Array  # events, or means
    sizes: Array  # patients, exposures, or standard errors

    def normal_approximation(self) -> tuple[Array, Array]:
        """Each trial's estimate and its variance, which only place the grids."""
        if self.family == "Normal":
            return self.results, self.sizes**2
        events, others = self.results + 0.5, self.sizes - self.results + 0.5
        if self.family == "Gamma":
            return np.log(events / self.sizes), 1 / events
        return np.log(events / others), 1 / events + 1 / others

    def log_likelihood(self, average: Array, sd: Array) -> Array:
        """The marginal log likelihood, up to a constant."""
        total = np.zeros(average.shape)
        for result, size, estimate, variance in zip(
            self.results, self.sizes, *self.normal_approximation(), strict=True
        ):
            spread = variance + sd**2
            if self.family == "Normal":
                total -= ((result - average) ** 2 / spread + np.log(spread)) / 2
            else:
                integrand = partial(self._log_joint, result, size, average, sd)
                total += integrate(
                    integrand, sd * (estimate - average) / spread, np.sqrt(variance / spread)
                ).log_integral
        return total

    def _log_joint(
        self, result: float, size: float, average: Array, sd: Array, rows: Array, z: Array
    ) -> tuple[Array, Array]:
        """Of one trial's events and its standardised effect z."""
        effect = average[rows] + sd[rows] * z
        expected = np.logaddexp(0, effect) if self.family == "Beta" else np.exp(effect)
        return result * effect - size * expected - z**2 / 2, effect


def _predicted_quantiles(trials: _Trials, heterogeneity: Curve, average: Curve | None) -> Array:
    """The quantiles of a new trial's effect. The grid has a row for each heterogeneity, of likely averages."""
    probabilities = special("expit")(np.linspace(-12, 20, 241))[:, None]
    sd = np.clip(heterogeneity.quantile(probabilities.ravel())[:, None], 1e-30, 1e30)
    estimates, variances = trials.normal_approximation()
    precisions = 1 / (variances + sd**2)
    if average is not None:
        low, middle, high = average.quantile([0.16, 0.5, 0.84])
        estimates = np.r_[estimates, middle]
        precisions = np.c_[precisions, np.full(len(sd), 4 / (high - low) ** 2)]
    scale = precisions.sum(axis=1, keepdims=True) ** -0.5
    rule = Trapezoid(3.5, 81, stretched=True)
    means = (precisions @ estimates)[:, None] * scale**2 + scale * rule.nodes
    with np.errstate(all="ignore"):
        log_weights = (
            trials.log_likelihood(means, sd) + np.log(probabilities * (1 - probabilities) * scale) + rule.log_weights
        )
        log_weights += 0 if average is None else np.log(average.density(means.ravel())).reshape(means.shape)
        weights = special("softmax")(np.nan_to_num(log_weights, nan=-np.inf, neginf=-np.inf))
    if not weights[[0, -1]].sum() + weights[:, [0, -1]].sum() < 1e-3 or weights.max() > 0.2:
        raise InputError("The earlier trials conflict too sharply with the prior of their heterogeneity or average.")
    # Each node stands for the cell of the grid around it, which adds the variance of a uniform.
    spreads = np.hypot(sd, np.gradient(means, axis=1) / 12**0.5)
    kept = weights > 1e-10
    modal_row = weights.sum(axis=1).argmax()
    effects = (weights * means).sum() + np.hypot(sd, scale)[modal_row] * Trapezoid(8, 600, stretched=True).nodes
    cdf = [weights[kept] @ special("ndtr")((effect - means[kept]) / spreads[kept]) for effect in effects]
    return np.asarray(np.interp((np.arange(_QUANTILES) + 0.5) / _QUANTILES, cdf, effects))
