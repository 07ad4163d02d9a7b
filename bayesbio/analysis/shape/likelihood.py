"""Maximum likelihood: what the data say without the priors, of which only the supports are kept."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from ...errors import InputError, unknown
from ...inference.exact import Support
from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ...inference.settings import Request
from ...numerics.arrays import Array
from ..keys import tidy_key
from .normal_approximation import SAME_ESTIMATE, NormalApproximation, around, differences
from .objective import Objective

FURTHEST = 1e4  # in SDs. A profile that has not fallen by then never does


@dataclass(frozen=True, eq=False)
class MaximumLikelihood(NormalApproximation):
    """`estimates` and `sds` (the standard errors) are by element key, and `intervals` are Wald's."""

    @property
    def log_likelihood(self) -> float:
        """At the maximum, with every constant. Random effects are integrated out."""
        return self.log_density

    @property
    def parameters(self) -> int:
        """How many were estimated, as AIC counts them."""
        return self.rank

    def _column(self, key: str) -> int:
        keys = list(self.objective.ranges)
        if (tidied := tidy_key(self.objective.problem, key)) not in keys:
            raise unknown("quantity with a maximum-likelihood estimate", key, keys)
        return keys.index(tidied)

    def _profile(self, column: int, value: float, start: Array) -> tuple[float, Array]:
        """The greatest log likelihood at which the element has that value, and where it is. NaN if none is found."""
        from scipy.optimize import minimize

        objective = self.objective
        unit = self._unit(column) or 1.0
        basis = self.principal_axes if len(self.principal_axes) == objective.size else np.diag(self.scale)

        def constraint(move: Array) -> float:
            return float(objective.values((start + move @ basis)[None])[0, column] - value) / unit

        def constraint_gradient(move: Array) -> Array:
            return differences(objective.values(around(start + move @ basis, basis))[:, column]) / unit

        with warnings.catch_warnings(action="ignore"):
            optimum = minimize(  # type: ignore[call-overload]
                lambda move: min(self.log_density - objective.log_density((start + move @ basis)[None])[0], 1e100),
                np.zeros(objective.size),
                jac=lambda move: -basis @ objective.gradient((start + move @ basis)[None])[0],
                constraints={"type": "eq", "fun": constraint, "jac": constraint_gradient},
                method="SLSQP",
                options={"ftol": 1e-9, "maxiter": 100},
            )
        reached = optimum.success and abs(constraint(optimum.x)) < 1e-6 and optimum.fun < 1e99
        return (self.log_density - optimum.fun, start + optimum.x @ basis) if reached else (math.nan, start)

    def _unit(self, column: int) -> float:
        """The element's standard error or, if the maximum is irregular, its spread where the search began."""
        return float(
            self._sds[column]
            if len(self.principal_axes) == self.objective.size
            else self._tolerances[column] / SAME_ESTIMATE
        )

    def _origin(self) -> Array:
        """A search cannot leave a maximum that lies at infinity, where the gradient is zero."""
        return self.point if len(self.principal_axes) == self.objective.size else self.start

    def ratio(self, key: str, value: float) -> float:
        """The likelihood at that value of an element, maximised over the rest, as a share of the maximum."""
        column = self._column(key)
        if math.isnan(profile := self._profile(column, value, self._origin())[0]):
            raise InputError(f"No values of the parameters were found at which {key} is {value:g}.")
        return min(1.0, math.exp(profile - self.log_density))

    def profile_interval(self, key: str, level: float = 0.95, *, share: float | None = None) -> tuple[float, float]:
        """Where `ratio` exceeds `share` or, without one, where the likelihood-ratio test does not reject."""
        if share is not None and not 0 < share < 1:
            raise InputError(f"share must lie between 0 and 1, as 0.05 does; {share!r} does not.")
        reach = NormalDist().inv_cdf((1 + Request(level=level).level) / 2)
        reach = reach if share is None else math.sqrt(-2 * math.log(share))
        column = self._column(key)
        return self._limit(column, -1, reach), self._limit(column, 1, reach)

    @cached_property
    def _rays(self) -> tuple[Array, Array]:
        """The log likelihood and the elements' values far along each ridge, and where the search diverged."""
        flat_directions = self._axes[1]
        onward = (flat_directions / self.scale) @ ((self.point - self.start) / self.scale) @ flat_directions
        lengths = 2.0 ** np.arange(math.log2(FURTHEST) + 4)
        points = self.point + np.vstack(
            [np.outer(lengths, way) for way in (onward, *flat_directions, *-flat_directions)]
        )
        with np.errstate(all="ignore"):
            return self.objective.log_density(points), self.objective.values(points)

    def _limit(self, column: int, side: int, reach: float) -> float:
        """Where the root of the deviance, which is nearly linear, is `reach`. NaN if the search fails."""
        from scipy.optimize import brentq

        ends = np.round(list(self.objective.ranges.values())[column], 15)
        support = Support(*ends)
        point = self._origin()
        end = float(ends[max(side, 0)])
        centre = self.objective.values(point[None])[0, column]
        unit = self._unit(column)
        if not unit:
            return float(centre)
        if self._estimates[column] == end:
            return end
        origin = support.free(centre)
        unit = unit / float(support.stretch(centre))
        if len(self.principal_axes) < self.objective.size:  # a flat profile needs no slow search
            log_likelihoods, values = self._rays
            with np.errstate(all="ignore"):
                far = (values[:, column] == end) | (side * (support.free(values[:, column]) - origin) > FURTHEST * unit)
            if (far & (abs(log_likelihoods - self.log_density) < reach**2 / 2)).any():
                return end
        seen: dict[float, float] = {}

        def excess(distance: float) -> float:
            nonlocal point
            if distance not in seen:
                profile, point = self._profile(column, float(support.value(origin + side * unit * distance)), point)
                seen[distance] = float(np.sqrt(2 * np.maximum(self.log_density - profile, 0))) - reach
            return seen[distance]

        # The start may lie outside the interval. Then there is a place inside it on the way to the maximum.
        to_maximum = side * (support.free(self.objective.values(self.point[None])[0, column]) - origin) / unit
        distances = (to_maximum * (1 - 0.8**k) if k else 0.0 for k in range(30))
        inside = next((distance for distance in distances if excess(distance) <= 0), math.nan)
        step = reach
        if math.isnan(inside):
            return math.nan
        while not excess(inside + step) > 0:
            if math.isnan(excess(inside + step)):
                if (step := step / 4) < reach / 100:
                    is_flat = inside > 0 and excess(inside) < -0.99 * reach
                    return end if is_flat or inside > 4 * reach else math.nan
            elif (inside := inside + step) > FURTHEST:
                return end
            else:
                step = max(step, inside / 2)
        try:
            return float(support.value(origin + side * unit * brentq(excess, inside, inside + step, xtol=1e-6)))
        except ValueError:
            return math.nan


def maximum_likelihood(problem: Problem) -> MaximumLikelihood:
    """Raises `InputError`, with the reason, for a model whose likelihood cannot be maximised."""
    return MaximumLikelihood.of(Objective(problem, priors=False))


def likelihood_of(fit: Posterior) -> MaximumLikelihood:
    """The maximum likelihood of the fit's model. It is computed once and kept on the fit."""
    if "_likelihood" not in vars(fit):
        vars(fit)["_likelihood"] = maximum_likelihood(fit.problem)
    maximum: MaximumLikelihood = vars(fit)["_likelihood"]
    return maximum
