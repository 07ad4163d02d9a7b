"""The Monte Carlo error of statistics that are not in a fit's summary."""

import math
import warnings
from dataclasses import dataclass, field

import numpy as np

from ..inference.posterior import Posterior
from ..model.ir.expressions import Expr
from ..numerics.arrays import Array
from ..numerics.convergence import mean_ess


def effective_size(fit: Posterior, series: Array) -> float:
    """How many independent draws the mean of `series`, a function of each of the fit's draws, is worth."""
    values = np.asarray(series, float).reshape(fit.settings.chains, -1)
    if fit.independent or not values.std() > 0:
        return float(values.size)
    return size if (size := float(mean_ess(values[None])[0])) > 0 else 1.0


@dataclass(frozen=True)
class Probability:
    """A probability with its Monte Carlo standard error.

    Attributes
    ----------
    value : float
        The probability.
    mcse : float or None
        Its Monte Carlo standard error, or None if the value is exact.
    caveat : str
        A warning that belongs beside the result. It is usually empty.

    Examples
    --------
    >>> fit = bb.fit("crossover", seed=0, progress=False)
    >>> contour = fit.contour("theta = 0.5")
    >>> round(contour.value, 3), contour.mcse
    (0.023, None)
    """

    value: float
    mcse: float | None = None
    caveat: str = field(default="", compare=False)

    def __repr__(self) -> str:
        return f"Probability(value={self.value!r}, mcse={self.mcse!r})" + f" [{self.caveat}]" * bool(self.caveat)

    def record(self) -> dict[str, float | None]:
        """The value and its error as a dictionary, for JSON output."""
        return {"value": self.value, "mcse": self.mcse}

    @classmethod
    def from_draws(cls, value: float, size: float) -> "Probability":
        """A proportion among `size` effective draws. An event that no draw hit has an error of one in `size`."""
        return cls(value, math.sqrt(max(value * (1 - value), 1 / size) / size))


class MarkedNumber(float):
    """A float that shows a caveat wherever it is printed without a format."""

    caveat: str

    def __repr__(self) -> str:
        return f"{float(self)!r} [{self.caveat}]"


def warn_if_unconverged(caveat: str) -> None:
    """For public calls that give single numbers. A format or a sum would lose any mark on them."""
    if "NOT CONVERGED" in caveat:
        warnings.warn("NOT CONVERGED: do not rely on a number from this fit.", stacklevel=3)


def marked(value: float, caveat: str) -> float:
    if not caveat:
        return value
    number = MarkedNumber(value)
    number.caveat = caveat
    return number


def probability_caveat(probability: Probability, caveat: str) -> str:
    """The fit's caveat and, if the draws all fell on one side, the bound that they give (the rule of three)."""
    if probability.mcse is None or 0 < probability.value < 1:
        return caveat
    side = "every draw: it may be as low as 1 -" if probability.value else "no draw: it may be as high as"
    return "; ".join(filter(None, (caveat, f"true in {side} {3 * probability.mcse:.1g}")))


def probability_of(fit: Posterior, event: Expr) -> Probability:
    """The posterior probability of the event: exact where that is known, and otherwise from the draws."""
    if (exact := fit.exact.probability(event)) is not None:
        return Probability(exact)
    return probability_from_draws(fit, fit.evaluate(event))


def probability_from_draws(fit: Posterior, holds: Array) -> Probability:
    """The share of the fit's draws in which something holds."""
    share = float(holds.mean())
    size = effective_size(fit, holds) if 0 < share < 1 else min(holds.size, fit.verdict.ess_tail or holds.size)
    return Probability.from_draws(share, size)


def value_probabilities(fit: Posterior, key: str) -> dict[int, Probability]:
    """The probability of each value that an integer quantity takes."""
    if marginal := fit.exact.marginals.get(key):
        return {int(value): Probability(float(p)) for value, p in zip(marginal.values, marginal.density, strict=True)}
    values, counts = np.unique(fit.element(key), return_counts=True)
    total = int(counts.sum())
    size = min(total, fit.table[key]["ess_bulk"] or total)
    return {int(v): Probability.from_draws(int(count) / total, size) for v, count in zip(values, counts, strict=True)}


def effective_draws_per_second(fit: Posterior) -> float | None:
    """The least bulk ESS over the time spent sampling, with warm-up and dropped attempts but without compiling."""
    size = fit.verdict.ess_bulk
    seconds = fit.timing.sampling
    return size / seconds if size and seconds > 0 else None
