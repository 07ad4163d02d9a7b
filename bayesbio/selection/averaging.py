"""Bayesian model averaging of the coefficients."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array
from .marginal_likelihood import MarginalLikelihood
from .space import ModelProbabilities

DRAWS = 10_000
NEGLIGIBLE = 1e-9  # the probability of all the models that the moments leave out


@dataclass(frozen=True, eq=False)
class AveragedCoefficients:
    """The model-averaged posterior of the intercept (at the columns' means) and the standardised coefficients."""

    mean: Array
    sd: Array
    draws: Array
    sigma: Array
    g: Array | None = None


def average_coefficients(
    weighted: ModelProbabilities, marginal: MarginalLikelihood, rng: np.random.Generator
) -> AveragedCoefficients:
    """The moments are exact given the models' probabilities. Intervals and predictions come from the draws."""
    ascending = np.argsort(weighted.probabilities)
    kept = ascending[weighted.probabilities[ascending].cumsum() > NEGLIGIBLE]
    probabilities = weighted.probabilities[kept] / weighted.probabilities[kept].sum()
    # Systematic resampling: each model gets its expected number of draws, to within one.
    draw_counts = np.bincount(
        probabilities.cumsum().searchsorted((np.arange(DRAWS) + rng.random()) / DRAWS).clip(0, len(kept) - 1),
        minlength=len(kept),
    )
    size = len(marginal.design.columns) + 1
    mean = np.zeros(size)
    second_moment = np.zeros(size)
    batches = []
    for posteriors in marginal.solve(weighted.models[kept]):
        positions = np.insert(posteriors.columns + 1, 0, 0, axis=1)
        for total, moment in zip((mean, second_moment), posteriors.moments(), strict=True):
            np.add.at(total, positions, probabilities[posteriors.model_numbers, None] * moment)
        rows = np.repeat(np.arange(len(positions)), draw_counts[posteriors.model_numbers])
        for batch_rows in np.split(rows, range(500, len(rows), 500)):
            values, sigma, g = posteriors.draw(batch_rows, rng)
            padded = np.zeros((len(batch_rows), size))
            np.put_along_axis(padded, positions[batch_rows], values, axis=1)
            batches.append((padded, sigma, marginal.prior.g[g]))
    order = rng.permutation(DRAWS)
    draws, sigma, g = (np.concatenate(arrays)[order] for arrays in zip(*batches, strict=True))
    grid = marginal.prior.g
    # Each draw of g is spread uniformly over its cell of the logarithmic grid.
    g_draws = g * (grid[1] / grid[0]) ** rng.uniform(-0.5, 0.5, DRAWS) if len(grid) > 1 else None
    return AveragedCoefficients(mean, np.sqrt((second_moment - mean**2).clip(0)), draws, sigma, g_draws)
