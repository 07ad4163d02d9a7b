"""The mixture of conjugate priors that fits some draws."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.builder import dist
from ..model.builder.dist import Dist
from ..model.evaluation.primitives import special
from ..numerics.arrays import Array
from .families import FITTABLE, FamilyLike, name_among, number

CONJUGATE = ("Beta", "Gamma", "Normal")
MOST_COMPONENTS = 4
_BLOCKS = 4000  # more draws than this are sorted and pooled, so that the cost stays the same
# Without these floors a component can collapse onto one outlying or repeated draw.
_NARROWEST = 0.01  # as a share of the draws' spread
_FEWEST_DRAWS = 5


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
    row = FITTABLE[name_among(family, CONJUGATE)]
    try:
        x = np.sort(np.asarray(draws, float), axis=None)
    except (TypeError, ValueError):
        raise InputError('The draws must be an array of numbers, such as fit["theta"].') from None
    if components is not None and (number("components", components) < 1 or components % 1):
        raise InputError(f"components must be a whole number, one or more, not {components!r}.")
    if len(x) < (needed := 20 * (components or 1)):
        raise InputError(f"Fitting this mixture takes at least {needed} draws, and there are {len(x)}.")
    row.check(x, "the draws")
    line = row.scale.to_line(x)
    low, centre, high = np.quantile(line, [0.16, 0.5, 0.84])
    if low == high:
        raise InputError("Most of the draws are equal, so no density fits them.")
    spread = (high - low) / 2
    standard = (line - centre) / spread
    loss = _loss(row.name, standard if row.name == "Normal" else x, centre, spread)
    fits = [_best(loss, standard, 1, None)]
    while len(fits) < (components or min(MOST_COMPONENTS, len(x) // 20)):
        larger = _best(loss, standard, len(fits) + 1, fits[-1][1])
        gain = 2 * len(x) * (fits[-1][0] - larger[0])
        if components is None and (gain < 3 * np.log(len(x)) or _collapsed(larger[1], len(x))):
            break
        fits.append(larger)
    logits, centres, log_spreads = fits[-1][1]
    weights, order = special("softmax")(logits), np.argsort(-logits)
    parts = [row.rounded(row.around(centre + spread * centres[k], spread * np.exp(log_spreads[k]))) for k in order]
    if len(parts) == 1:
        return parts[0]
    return dist.Mixture(weights=[float(f"{weights[k]:.6g}") for k in order], components=parts)


def _collapsed(fit: Array, draws: int) -> bool:
    return bool(special("softmax")(fit[0]).min() * draws < _FEWEST_DRAWS or fit[2].min() < np.log(2 * _NARROWEST))


def _loss(family: str, x: Array, centre: float, spread: float) -> Callable[[Array], Any]:
    """Minus the mean log likelihood, of rows of logits, standardised centres and log spreads."""
    import autograd.numpy as anp
    from autograd.scipy.special import betaln, gammaln, logsumexp

    edges = np.linspace(0, len(x), min(len(x), _BLOCKS) + 1).astype(int)
    counts = np.diff(edges)
    statistics = (x, x**2) if family == "Normal" else (np.log(x), np.log1p(-x) if family == "Beta" else x)
    first, second = ((np.add.reduceat(each, edges[:-1]) / counts)[:, None] for each in statistics)

    def loss(flat: Array) -> Any:
        logits, m, log_s = anp.reshape(flat, (3, -1))
        if family == "Normal":
            log_density = (first * m - (second + m**2) / 2) * anp.exp(-2 * log_s) - log_s
        else:
            m, size = centre + spread * m, anp.exp(-2 * log_s) / spread**2
            if family == "Beta":
                alpha, beta = size * (1 + anp.exp(m)), size * (1 + anp.exp(-m))
                log_density = first * alpha + second * beta - betaln(alpha, beta)
            else:
                log_density = size * (first - second * anp.exp(-m) + anp.log(size) - m) - gammaln(size)
        return logsumexp(logits) - anp.dot(logsumexp(logits + log_density, axis=1), counts) / len(x)

    return loss


def _best(loss: Callable[[Array], Any], standard: Array, size: int, smaller: Array | None) -> tuple[float, Array]:
    """The best of several starts: components side by side, one inside another, and the last fit with one split."""
    from autograd import value_and_grad
    from scipy.optimize import minimize

    pieces, equal = np.array_split(standard, size), np.zeros(size)
    starts = [np.array([equal, [piece.mean() for piece in pieces], [np.log(piece.std() + 0.05) for piece in pieces]])]
    if smaller is not None:
        starts.append(np.array([equal, equal, np.linspace(-0.7, 1, size)]))
        split = np.column_stack([smaller, smaller[:, smaller[0].argmax()] + [-1, 0.1, 0.3]])
        starts.append(split)
    limits = [(-20, 20), (standard[0] - 5, standard[-1] + 5), (np.log(_NARROWEST), np.log(np.ptp(standard)) + 1)]
    options: Any = {"bounds": np.repeat(limits, size, axis=0), "options": {"ftol": 1e-10, "gtol": 1e-6, "maxiter": 300}}
    with np.errstate(all="ignore"):
        found = [minimize(value_and_grad(loss), s.ravel(), jac=True, method="L-BFGS-B", **options) for s in starts]
    best = min(found, key=lambda r: (np.isnan(r.fun), _collapsed(r.x.reshape(3, size), len(standard)), r.fun))
    return float(best.fun), best.x.reshape(3, size)
