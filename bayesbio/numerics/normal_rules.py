"""Rules for the mean of a function of independent standard normal variables."""

from collections.abc import Iterator
from functools import cache, reduce

import numpy as np

from .arrays import Array

type Rule = tuple[Array, Array]  # the nodes, with a row for each, and their weights

HERMITE_SIZES = (6, 10, 16, 24, 40, 64, 100, 160, 260, 420, 700, 1200, 2000)
MOST_NODES = 70_000
SMALLEST_WEIGHT = 1e-24  # leaves the nodes within about 10 SDs
MOST_PRODUCT_DIMENSIONS = 4


def normal_rules(dimensions: int) -> Iterator[Rule]:
    """Ever finer rules: products of Gauss-Hermite rules or, in many dimensions, Sobol points."""
    if not dimensions:
        yield np.zeros((1, 0)), np.ones(1)
    elif dimensions <= MOST_PRODUCT_DIMENSIONS:
        for nodes, weights in map(_hermite, HERMITE_SIZES):
            if len(nodes) ** dimensions > MOST_NODES:
                return
            product = reduce(np.multiply.outer, [weights] * dimensions).ravel()
            grid = np.stack(np.meshgrid(*[nodes] * dimensions, indexing="ij"), axis=-1).reshape(-1, dimensions)
            yield grid[product > SMALLEST_WEIGHT], product[product > SMALLEST_WEIGHT]
    else:
        from scipy.stats import qmc

        for count in (2**13, 2**14):
            yield qmc.MultivariateNormalQMC(np.zeros(dimensions), rng=0).random(count), np.full(count, 1 / count)


@cache
def _hermite(size: int) -> Rule:
    from scipy.special import roots_hermitenorm

    nodes, weights = roots_hermitenorm(size)
    weights = weights / weights.sum()
    return nodes[weights > SMALLEST_WEIGHT], weights[weights > SMALLEST_WEIGHT]
