"""What the samplers take and give."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Protocol

import numpy as np

from ..errors import InputError
from ..numerics.arrays import Array

type Seed = int | np.random.Generator | None
type LogDensity = Callable[[Any], Any]  # up to a constant


class Proposal(Protocol):
    """A frozen SciPy distribution is one, as `scipy.stats.gamma(26, scale=0.1)`."""

    def rvs(self, size: Any = None, random_state: Any = None) -> Any: ...

    def logpdf(self, x: Any) -> Any: ...


@dataclass(frozen=True)
class Accepted:
    """The result of a sampler that accepts or rejects its proposals.

    Attributes
    ----------
    draws : ndarray
        The draws, one in each row.
    acceptance : float
        The acceptance rate: the proportion of the proposals that were accepted.
    """

    draws: Array
    acceptance: float


def check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral) or count < 1:
            raise InputError(f"{name} must be a whole number, 1 or more, not {count!r}.")


def check_positive(**numbers: Any) -> None:
    for name, number in numbers.items():
        if not np.all(np.isfinite(number) & (np.asarray(number) > 0)):
            raise InputError(f"{name} must be positive, not {number!r}.")


def log_density_at(log_density: LogDensity, x: Any) -> Array:
    """Evaluates the log density. Where it is undefined, as `log(-1)` is, the density is taken to be zero."""
    with np.errstate(all="ignore"):
        return np.asarray(np.fmax(log_density(x), -np.inf))


def checked_start(log_density: LogDensity, start: Any) -> Array:
    x = np.array(start, float)
    if (value := log_density_at(log_density, x)).shape:
        raise InputError(f"The log density must give one number for a point, not an array of shape {value.shape}.")
    if not np.isfinite(value):
        raise InputError(f"The density is zero or undefined at the starting value {start!r}.")
    return x


def checked_design(design: Any, outcome: Any) -> tuple[Array, Array]:
    """Under a flat prior the columns must be independent."""
    x, y = np.asarray(design, float), np.asarray(outcome, float)
    if x.ndim != 2 or y.shape != x.shape[:1] or not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise InputError("The design must be a matrix with a row for each outcome, and no value may be missing.")
    if len(x) <= x.shape[1] or np.linalg.matrix_rank(x) < x.shape[1]:
        raise InputError("The posterior is improper: the design has too few rows, or collinear columns.")
    return x, y
