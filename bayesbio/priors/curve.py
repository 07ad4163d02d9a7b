"""The density, distribution function and quantiles of a prior whose arguments are numbers."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..model.binding.bind import bind
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.evaluation.evaluator import Evaluator
from ..model.inputs import Inputs
from ..model.ir.expressions import Const, Expr, Index, Ref, Size, names_read, transform
from ..model.ir.statements import Distribution, anonymous_size
from ..model.tables.densities import canonical, is_discrete, is_proper, log_density, log_probability, support
from ..numerics.arrays import Array

_X = Ref("@x", (Index("@point"),))
_SMALLEST = 1e-300


def evaluate(expr: Expr, x: Any = 0.0) -> Array:
    """The value of an expression at each of the points `x`."""
    points = np.asarray(x, float)
    with np.errstate(all="ignore"):
        values = Evaluator({_X.name: points.ravel()}).evaluate(expr, {"@point": points.size}).data
    return np.broadcast_to(values, points.size).reshape(points.shape)


def log_cdf(prior: Dist, x: Any) -> Array:
    """The log of the distribution function, without the checks of `Curve`."""
    return evaluate(log_probability(canonical(prior.attach("", (), (), set())), None, _X), x)


def _with_known_size(node: Expr) -> Expr:
    """The length of a mixture's list of weights, which binding would fill in."""
    return Const(anonymous_size(node.name) or 0) if isinstance(node, Size) else node


def numeric_distribution(prior: Dist) -> Distribution:
    """The prior in canonical form, if it is a proper density of one number and its arguments are valid numbers."""
    if not isinstance(prior, Dist):
        raise InputError(f"A prior is needed here, such as Beta(alpha=2, beta=8), not {prior!r}.")
    if prior.rank or prior.batch_dims() or is_discrete(prior.outline) or not is_proper(prior.outline):
        raise InputError(f"{prior!r} is not a proper density of a single number.")
    distribution = prior.attach("", (), (), set())
    if names := names_read(*distribution.expressions()):
        raise InputError(f"The arguments of {prior!r} must be numbers here, and {min(names)} is not one.")
    model = Model()
    model.parameter("the prior", prior)
    bind(model.declaration, Inputs({}))  # checks the arguments
    return canonical(distribution.map(lambda expr: transform(expr, _with_known_size)))


class Curve:
    """The density, distribution function and quantiles of a prior, before it is used in a model.

    Parameters
    ----------
    prior : Dist
        A proper, continuous distribution of a single number. Its arguments must be numbers.

    Attributes
    ----------
    prior : Dist
        The distribution that was given.
    support : tuple of float
        The lower and upper limits of its values, which may be infinite.

    Examples
    --------
    >>> from bayesbio import dist, priors
    >>> curve = priors.Curve(dist.Beta(alpha=9, beta=93))
    >>> curve
    Beta(alpha=9, beta=93): median 0.08555, 95% from 0.04156 to 0.1501
    >>> curve.support
    (0.0, 1.0)
    """

    def __init__(self, prior: Dist) -> None:
        self.prior = prior
        self._distribution = numeric_distribution(prior)
        lower, upper = support(self._distribution)
        self.support = (
            -math.inf if lower is None else float(evaluate(lower)),
            math.inf if upper is None else float(evaluate(upper)),
        )

    def __repr__(self) -> str:
        lower, median, upper = self.quantile([0.025, 0.5, 0.975])
        return f"{self.prior!r}: median {median:.4g}, 95% from {lower:.4g} to {upper:.4g}"

    def density(self, x: Any) -> Any:
        """Return the probability density.

        Parameters
        ----------
        x : float or array_like
            The values at which it is wanted.

        Returns
        -------
        float or numpy.ndarray
            The density at each value.

        Examples
        --------
        >>> from bayesbio import dist, priors
        >>> curve = priors.Curve(dist.Normal(mean=0, sd=1))
        >>> curve.density([0, 1]).round(3)
        array([0.399, 0.242])
        """
        return np.exp(evaluate(log_density(self._distribution, _X), x))

    def cdf(self, x: Any) -> Any:
        """Return the cumulative distribution function.

        Parameters
        ----------
        x : float or array_like
            The values at which it is wanted.

        Returns
        -------
        float or numpy.ndarray
            The probability at or below each value.

        Examples
        --------
        >>> from bayesbio import dist, priors
        >>> curve = priors.Curve(dist.Normal(mean=0, sd=1))
        >>> curve.cdf([0, 1.96]).round(3)
        array([0.5  , 0.975])
        """
        points = np.asarray(x, float)
        inside = np.exp(evaluate(log_probability(self._distribution, None, _X), points))
        return np.where(points <= self.support[0], 0, np.where(points >= self.support[1], 1, inside))[()]

    def quantile(self, p: Any) -> Any:
        """Return the quantiles.

        Parameters
        ----------
        p : float or array_like
            Probabilities from 0 to 1.

        Returns
        -------
        float or numpy.ndarray
            The value that has each probability below it.

        Examples
        --------
        >>> from bayesbio import dist, priors
        >>> curve = priors.Curve(dist.Normal(mean=0, sd=1))
        >>> curve.quantile([0.025, 0.975]).round(2)
        array([-1.96,  1.96])
        """
        target = np.asarray(p, float)
        if not ((target >= 0) & (target <= 1)).all():
            raise InputError(f"A quantile takes probabilities from 0 to 1, not {p!r}.")
        # Bisection, on a scale that is logarithmic both near zero and far from it.
        low, high = (np.full(target.shape, max(-1e300, min(end, 1e300))) for end in self.support)
        for _ in range(72):
            sizes = np.maximum(abs(low), _SMALLEST), np.maximum(abs(high), _SMALLEST)
            middle = np.where((low < 0) & (high > 0), 0, np.sign(low + high) * np.sqrt(sizes[0]) * np.sqrt(sizes[1]))
            reached = self.cdf(middle) >= target
            low, high = np.where(reached, low, middle), np.where(reached, middle, high)
        return np.where(target == 0, self.support[0], np.where(target == 1, self.support[1], high))[()]

    @cached_property
    def median(self) -> float:
        """The median of the prior."""
        return float(self.quantile(0.5))
