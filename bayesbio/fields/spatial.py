"""Disease maps and images. The spatial priors themselves are terms of a formula; see docs/maps.md."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from ..analysis.areas import Areas
from ..analysis.standardisation.covariates import numbers
from ..errors import InputError
from ..model.inputs import MAP_OUTLINE
from ..numerics.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

    from ..api.fit import Fit


def lattice(rows: int, columns: int) -> dict[str, Array]:
    """Return the map of a rectangular image, in which cells that share a side are neighbours.

    The cells are numbered from 1, row by row from the top left.

    Parameters
    ----------
    rows, columns : int
        The size of the image. It must have at least two cells.

    Returns
    -------
    dict
        Arrays to add to the data: `num` is each cell's number of neighbours, and `adj` lists those neighbours, cell
        after cell. A third array holds the outlines, for plots.

    Examples
    --------
    >>> from bayesbio.fields import spatial
    >>> image = spatial.lattice(2, 2)
    >>> image["num"].tolist(), image["adj"].tolist()
    ([2, 2, 2, 2], [2, 3, 1, 4, 1, 4, 2, 3])
    """
    if not all(isinstance(size, Integral) and size > 0 for size in (rows, columns)) or rows * columns < 2:
        raise InputError(f"A lattice needs whole rows and columns, and two cells or more; not {rows!r} by {columns!r}.")
    cell = np.arange(rows * columns)
    row, column = np.divmod(cell, columns)
    has_neighbour = np.c_[row > 0, column > 0, column < columns - 1, row < rows - 1]
    corners = np.c_[column, -row][:, None] + np.array([[0, 0], [1, 0], [1, -1], [0, -1]])
    return {
        "adj": (cell[:, None] + 1 + np.array([-columns, -1, 1, columns]))[has_neighbour],
        "num": has_neighbour.sum(axis=1),
        MAP_OUTLINE: np.c_[cell.repeat(4), cell.repeat(4), corners.reshape(-1, 2)],
    }


def exceedance(fit: Fit, threshold: float = 1, quantity: str = "risk") -> pd.Series[float]:
    """Return each area's exceedance probability: the posterior probability that a quantity is above a threshold.

    Parameters
    ----------
    fit : Fit
        A fit of a model that has a map.
    threshold : float
        The value to be exceeded.
    quantity : str
        A quantity that has one value for each area. The default is the relative risk.

    Returns
    -------
    pandas.Series
        The probabilities, indexed by the labels of the areas.

    Examples
    --------
    The counts are made up, for six areas in two rows.

    >>> from bayesbio.fields import spatial
    >>> areas = {"cases": [150, 200, 330, 170, 210, 350], "expected": [200] * 6} | spatial.lattice(2, 3)
    >>> formula = "cases ~ offset(log(expected)) + icar(row)"
    >>> fit = bb.fit(formula, family="poisson", data=areas, seed=1, progress=False)
    >>> spatial.exceedance(fit, threshold=1.35).round(1).tolist()
    [0.0, 0.0, 1.0, 0.0, 0.0, 1.0]
    """
    import pandas as pd

    areas = Areas(fit.posterior)
    threshold = numbers(threshold, "The threshold")[0]
    probabilities = areas.spread(quantity, (areas.draws(quantity) > threshold).mean(axis=0))
    caveat = f" ({warning})" if (warning := fit._marked(pd.DataFrame()).columns.name) else ""
    return pd.Series(probabilities, areas.labels, name=f"P({quantity} > {threshold:g}){caveat}")
