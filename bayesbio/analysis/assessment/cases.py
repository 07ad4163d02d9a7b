"""Which observations are outlying, and which move the posterior."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...inference.posterior import Posterior
from ...inference.quantities import find_element
from ...numerics.arrays import Array
from .deviance import as_declared, discrete_parents, plugged_in
from .left_out import LeftOut, affordable, observations_of
from .points import Points, log_sum_exp, log_term, mean_and_variance

OUTLYING = 2  # SDs


@dataclass(frozen=True, eq=False)
class Columns:
    """A table with a row for each key."""

    keys: Sequence[str]
    values: dict[str, Array]

    def taking(self, rows: Array) -> "Columns":
        return replace(self, keys=[self.keys[row] for row in rows], values={n: v[rows] for n, v in self.values.items()})


def residuals(fit: Posterior) -> Columns:
    """Each observation's fitted value, standardised residual, predictive ordinate and share of the DIC."""
    draws = as_declared(affordable(fit.draws, observations_of(fit)))
    points = Points.observations(draws.bound)
    columns = np.empty((6, points.count))
    with np.errstate(all="ignore"):
        for part, (terms, mean, variance) in points.by_points(
            draws, lambda s, _: (*log_term(s), *mean_and_variance(s))
        ):
            standardised = (points.values[part] - mean) / np.sqrt(variance)
            beyond = np.where(np.isnan(standardised[0]), np.nan, (abs(standardised) > OUTLYING).mean(axis=0))
            ppo = np.exp(log_sum_exp(terms)) / len(terms)
            columns[:, part] = (
                mean.mean(axis=0),
                standardised.mean(axis=0),
                standardised.std(axis=0),
                beyond,
                ppo,
                terms.mean(axis=0),
            )
    fitted, residual, spread, beyond, ppo, mean_term = columns
    at_mean = math.nan if discrete_parents(fit) else points.evaluator(log_term)(plugged_in(draws))[0][0]
    p_dic = 2 * (at_mean - mean_term)
    values = {"observed": points.values, "fitted": fitted, "residual": residual, "residual_sd": spread}
    values |= {"p_outlier": beyond, "ppo": ppo, "dic": p_dic - 2 * mean_term, "p_dic": p_dic}
    return Columns(points.keys, values).taking(points.order)


def influence(fit: Posterior, keys: Sequence[str], by: str | None = None) -> Columns:
    """Case-deletion diagnostics: the CPO, the Kullback-Leibler divergence and the shift in each of `keys`."""
    left_out = LeftOut(fit, by)
    draws = left_out.with_redrawn_effects
    shown = [find_element(fit.problem.bound, key) for key in keys]
    quantities = np.array([draws.shown(name)[:, column] for name, column in shown]).reshape(len(keys), draws.count)
    columns = np.full((4 + len(keys), left_out.count), np.nan)
    with np.errstate(all="ignore"):
        quantities = (quantities - quantities.mean(axis=1, keepdims=True)) / quantities.std(axis=1, keepdims=True)
        for part, terms, log_weights, k in left_out.blocks():
            log_cpo = log_sum_exp(terms + log_weights)
            weights = np.exp(log_weights)
            columns[1:4, part] = log_cpo, terms.mean(axis=0) - log_cpo, k
            columns[4:, part] = quantities @ weights
            if by is None:
                mean, variance = left_out.points.evaluator(mean_and_variance, part)(draws)
                centre = (weights * mean).sum(axis=0)
                spread = np.sqrt((weights * (variance + (mean - centre) ** 2)).sum(axis=0))
                columns[0, part] = (left_out.points.values[part] - centre) / spread
    names = ["loo_residual", "log_cpo", "kl", "pareto_k", *(f"shift {key}" for key in keys)]
    values = dict(zip(names, columns, strict=True))
    return Columns(left_out.keys, {n: v for n, v in values.items() if by is None or n != names[0]}).taking(
        left_out.order
    )
