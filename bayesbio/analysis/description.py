"""A first look at the data of a problem."""

from dataclasses import dataclass

import numpy as np

from ..inference.problem import Problem
from ..model.inputs import MAP_LABELS, MAP_OUTLINE
from ..numerics.arrays import Array
from .updating.sensitivity import observed_outcomes

MOST_POINTS = 3000


@dataclass(frozen=True)
class DataSummary:
    name: str
    count: int
    missing: int
    levels: int | None = None  # of a column of group labels, which has none of the statistics below
    mean: float | None = None
    least: float | None = None
    greatest: float | None = None


@dataclass(frozen=True, eq=False)
class Scatter:
    """An outcome, against a covariate if the model has one of the same shape."""

    outcome: str
    y: Array
    covariate: str | None = None
    x: Array | None = None
    total: int = 0  # the number of observations, of which a scatter keeps an even sample

    @property
    def integer(self) -> bool:
        return bool((self.y == np.floor(self.y)).all())


def summarise_data(problem: Problem) -> list[DataSummary]:
    summaries = []
    for name, values in problem.inputs.values.items():
        if name in (MAP_LABELS, MAP_OUTLINE):
            continue
        given = values[~np.isnan(values)]
        variable = problem.declaration.variable(name)
        counts = (name, values.size, values.size - given.size)
        if variable and variable.role == "index":
            summaries.append(DataSummary(*counts, levels=len(problem.inputs.labels.get(name, ()))))
        else:
            statistics = map(float, (given.mean(), given.min(), given.max())) if given.size else ()
            summaries.append(DataSummary(*counts, None, *statistics))
    return summaries


def scatters(problem: Problem) -> list[Scatter]:
    values = problem.inputs.values
    outcomes = observed_outcomes(problem.bound)
    plots = []
    for name, y in outcomes.items():
        given = np.flatnonzero(np.isfinite(y))
        if len(given) < 2 or name not in values:
            continue
        # The covariate with the most distinct values is the least likely to be a group's code or a constant.
        distinct = {
            other: len(np.unique(array))
            for other, array in values.items()
            if other not in outcomes and other not in problem.inputs.labels and array.shape == values[name].shape
        }
        covariate = max(distinct, key=distinct.__getitem__, default=None)
        if covariate is None or distinct[covariate] < 3 or values[name].size != y.size:
            plots.append(Scatter(name, y[given], total=len(given)))
        else:
            kept = given[np.linspace(0, len(given) - 1, min(len(given), MOST_POINTS)).astype(int)]
            plots.append(Scatter(name, y[kept], covariate, values[covariate].ravel()[kept], len(given)))
    return plots
