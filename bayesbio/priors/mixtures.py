"""The mixture of conjugate priors that fits some draws."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.evaluation.primitives import special
from ..numerics.arrays import Array
from .families import FITTABLE, FamilyLike, family_name, number

CONJUGATE = ("Beta", "Gamma", "Normal")
MAX_COMPONENTS = 4
_BLOCKS = 4000  # more draws than this are sorted and pooled, so that the cost stays the same
# Without these floors a component can collapse onto one outlying or repeated draw.
_MIN_SPREAD = 0.01  # as a proportion of the draws' spread
_MIN_DRAWS = 5


def fit_mixture(draws: Any, family: FamilyLike, *, components: int | None = None) -> Dist:
    """Fit a mixture of Beta, Gamma or Normal distributions to draws, by maximum likelihood.

    This turns the posterior of one study into a conjugate prior for the next.

    Parameters
    ----------
    draws : array_like
        Draws of one quantity, such as `fit["theta"]`. Each component needs at least 20.
    family : str or distribution constructor
        The family of the components: "Beta", "Gamma" or "Normal".
    components : int, optional
        The number of components. By default BIC chooses from one to four.

    Returns
    -------
    Dist
        The mixture, with its heaviest component first. A single component is returned as a plain distribution.

    Examples
    --------
    >>> import numpy as np
    >>> from bayesbio import priors
    >>> draws = np.random.default_rng(1).beta(20, 80, size=2000)
    >>> prior = priors.fit_mixture(draws, "Beta", components=1)
    >>> round(priors.Curve(prior).median, 2)
    0.2
    """
    fittable = FITTABLE[family_name(family, CONJUGATE)]
    try:
        x = np.sort(np.asarray(draws, float), axis=None)
    except (TypeError, ValueError):
        raise InputError('The draws must be an array of numbers, such as fit["theta"].') from None
    if components is not None and (number("components", components) < 1 or components % 1):
        raise InputError(f"components must be a whole number, one or more, not {components!r}.")
    if len(x) < (needed := 20 * (components or 1)):
        raise InputError(f"Fitting this mixture takes at least {needed} draws, and there are {len(x)}.")
    fittable.check(x, "the draws")
    unconstrained = fittable.domain.unconstrain(x)
    low, centre, high = np.quantile(unconstrained, [0.16, 0.5, 0.84])
    if low == high:
        raise InputError("Most of the draws are equal, so no density fits them.")
    spread = (high - low) / 2
    standardised = (unconstrained - centre) / spread
    loss = _loss(fittable.name, standardised if fittable.name == "Normal" else x, centre, spread)
    fits = [_best_fit(loss, standardised, 1, None)]
    while len(fits) < (components or min(MAX_COMPONENTS, len(x) // 20)):
        larger = _best_fit(loss, standardised, len(fits) + 1, fits[-1][1])
        deviance_drop = 2 * len(x) * (fits[-1][0] - larger[0])
        if components is None and (deviance_drop < 3 * np.log(len(x)) or _collapsed(larger[1], len(x))):
            break
        fits.append(larger)
    logits, centres, log_spreads = fits[-1][1]
    weights = special("softmax")(logits)
    order = np.argsort(-logits)
    members = [
        fittable.rounded(fittable.near(centre + spread * centres[k], spread * np.exp(log_spreads[k]))) for k in order
    ]
    if len(members) == 1:
        return members[0]
    return dist.Mixture(weights=[float(f"{weights[k]:.6g}") for k in order], components=members)


def _collapsed(fit: Array, draws: int) -> bool:
    return bool(special("softmax")(fit[0]).min() * draws < _MIN_DRAWS or fit[2].min() < np.log(2 * _MIN_SPREAD))


def _loss(family: str, x: Array, centre: float, spread: float) -> Callable[[Array], Any]:
    """Minus the mean log likelihood and its gradient, in rows of logits, standardised centres and log spreads."""
    edges = np.linspace(0, len(x), min(len(x), _BLOCKS) + 1).astype(int)
    counts = np.diff(edges)
    statistics = (x, x**2) if family == "Normal" else (np.log(x), np.log1p(-x) if family == "Beta" else x)
    first_statistic, second_statistic = (
        (np.add.reduceat(statistic, edges[:-1]) / counts)[:, None] for statistic in statistics
    )

    def components(m: Array, log_s: Array) -> tuple[Array, Array, Array]:
        """Each component's log density in each block, and its derivatives in the centre and in the log spread."""
        if family == "Normal":
            precision = np.exp(-2 * log_s)
            kernel = (first_statistic * m - (second_statistic + m**2) / 2) * precision
            return kernel - log_s, (first_statistic - m) * precision, -2 * kernel - 1
        digamma, m, size = special("digamma"), centre + spread * m, np.exp(-2 * log_s) / spread**2
        if family == "Beta":
            alpha, beta = size * (1 + np.exp(m)), size * (1 + np.exp(-m))
            in_alpha = first_statistic - digamma(alpha) + digamma(alpha + beta)
            in_beta = second_statistic - digamma(beta) + digamma(alpha + beta)
            return (
                first_statistic * alpha + second_statistic * beta - special("betaln")(alpha, beta),
                spread * (in_alpha * (alpha - size) - in_beta * (beta - size)),
                -2 * (in_alpha * alpha + in_beta * beta),
            )
        relative = second_statistic * np.exp(-m)
        kernel = size * (first_statistic - relative + np.log(size) - m)
        in_size = kernel + size * (1 - digamma(size))
        return kernel - special("gammaln")(size), spread * size * (relative - 1), -2 * in_size

    def loss(flat: Array) -> tuple[float, Array]:
        logits, m, log_s = flat.reshape(3, -1)
        log_weights = logits - np.logaddexp.reduce(logits)
        log_density, in_centre, in_spread = components(m, log_s)
        log_mixture = np.logaddexp.reduce(log_weights + log_density, axis=1, keepdims=True)
        shares = np.exp(log_weights + log_density - log_mixture) * counts[:, None] / len(x)
        gradient = -np.array([shares, shares * in_centre, shares * in_spread]).sum(axis=1)
        gradient[0] += np.exp(log_weights)
        return float(-counts @ log_mixture[:, 0] / len(x)), gradient.ravel()

    return loss


def _best_fit(
    loss: Callable[[Array], Any], standardised: Array, size: int, smaller: Array | None
) -> tuple[float, Array]:
    """The best of several starts: components side by side, one inside another, and the last fit with one split."""
    from scipy.optimize import minimize

    pieces = np.array_split(standardised, size)
    zeros = np.zeros(size)
    starts = [np.array([zeros, [piece.mean() for piece in pieces], [np.log(piece.std() + 0.05) for piece in pieces]])]
    if smaller is not None:
        starts.append(np.array([zeros, zeros, np.linspace(-0.7, 1, size)]))
        split = np.column_stack([smaller, smaller[:, smaller[0].argmax()] + [-1, 0.1, 0.3]])
        starts.append(split)
    limits = [
        (-20, 20),
        (standardised[0] - 5, standardised[-1] + 5),
        (np.log(_MIN_SPREAD), np.log(np.ptp(standardised)) + 1),
    ]
    options: Any = {"bounds": np.repeat(limits, size, axis=0), "options": {"ftol": 1e-10, "gtol": 1e-6, "maxiter": 300}}
    with np.errstate(all="ignore"):
        solutions = [minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", **options) for start in starts]
    best = min(solutions, key=lambda r: (np.isnan(r.fun), _collapsed(r.x.reshape(3, size), len(standardised)), r.fun))
    return float(best.fun), best.x.reshape(3, size)
