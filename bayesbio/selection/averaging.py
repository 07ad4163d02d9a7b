"""Coefficients, averaged over models."""

from dataclasses import dataclass

import numpy as np

from ..numerics.arrays import Array
from .evidence import Evidence
from .space import Weighted

DRAWS = 10_000
NEGLIGIBLE = 1e-9  # the probability of all the models that the moments leave out


@dataclass(frozen=True, eq=False)
class Averaged:
    """Of the standardised columns, after the intercept at their centres."""

    mean: Array
    sd: Array
    draws: Array
    sigma: Array
    g: Array | None = None


def averaged(weighted: Weighted, evidence: Evidence, rng: np.random.Generator) -> Averaged:
    """The moments are exact given the models' probabilities. Intervals and predictions come from the draws."""
    rising = np.argsort(weighted.probabilities)
    kept = rising[weighted.probabilities[rising].cumsum() > NEGLIGIBLE]
    shares = weighted.probabilities[kept] / weighted.probabilities[kept].sum()
    # Each model gets its share of the draws to within one.
    counts = np.bincount(
        shares.cumsum().searchsorted((np.arange(DRAWS) + rng.random()) / DRAWS).clip(0, len(kept) - 1),
        minlength=len(kept),
    )
    size = len(evidence.design.columns) + 1
    mean, square, parts = np.zeros(size), np.zeros(size), []
    for solved in evidence.solve(weighted.models[kept]):
        places = np.insert(solved.columns + 1, 0, 0, axis=1)
        for total, own in zip((mean, square), solved.moments(), strict=True):
            np.add.at(total, places, shares[solved.places, None] * own)
        rows = np.repeat(np.arange(len(places)), counts[solved.places])
        for some in np.split(rows, range(500, len(rows), 500)):
            values, sigma, g = solved.draw(some, rng)
            whole = np.zeros((len(some), size))
            np.put_along_axis(whole, places[some], values, axis=1)
            parts.append((whole, sigma, evidence.prior.g[g]))
    order = rng.permutation(DRAWS)
    draws, sigma, g = (np.concatenate(part)[order] for part in zip(*parts, strict=True))
    grid = evidence.prior.g
    spread = g * (grid[1] / grid[0]) ** rng.uniform(-0.5, 0.5, DRAWS) if len(grid) > 1 else None  # over its cell
    return Averaged(mean, np.sqrt((square - mean**2).clip(0)), draws, sigma, spread)
