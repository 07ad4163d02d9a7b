"""Posterior modes: of each quantity alone, and of the parameters together with the normal approximation there."""

import numpy as np

from ...inference.posterior import Posterior
from ...inference.problem import Problem
from ..monte_carlo import effective_size
from .density import Estimate, ExactDensity, SplineDensity
from .normal_approximation import NormalApproximation
from .objective import Objective

ATOM = 0.05  # a value that this share of the draws have is not a sampler's repeat


def discrete_mode(draws: np.ndarray) -> float | None:
    """The likeliest value of a quantity that has values of positive probability; None if it has only a density."""
    values, counts = np.unique(draws, return_counts=True)
    discrete = (values == np.floor(values)).all() or counts.max() > max(ATOM * draws.size, 1)
    return float(values[counts.argmax()]) if discrete else None


def marginal_mode(fit: Posterior, key: str) -> Estimate:
    if (marginal := fit.exact.marginals.get(key)) is not None:
        return Estimate(
            float(marginal.values[marginal.density.argmax()]) if marginal.discrete else ExactDensity(marginal).mode()
        )
    if not np.isfinite(draws := fit.element(key)).all():
        return Estimate(np.nan)
    if (value := discrete_mode(draws)) is not None:
        return Estimate(value)
    return SplineDensity(draws, effective_size(fit, draws < np.median(draws))).mode()


def normal_approximation(problem: Problem) -> NormalApproximation:
    """Laplace's approximation, centred on the joint posterior mode of the parameters as declared."""
    return NormalApproximation.of(Objective(problem, priors=True))
