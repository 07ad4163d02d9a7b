"""Disease maps and images. The spatial priors themselves are terms of a formula; see docs/maps.md."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from ..analysis.areas import Areas
from ..errors import InputError
from ..model.inputs import MAP_OUTLINE
from ..numerics.arrays import Array
from .sweeps import numbers

if TYPE_CHECKING:
    import pandas as pd

    from ..api.fit import Fit


def lattice(rows: int, columns: int) -> dict[str, Array]:
    """The map of an image, numbered row by row from the top left. Cells that share a side are neighbours."""
    if not all(isinstance(size, Integral) and size > 0 for size in (rows, columns)) or rows * columns < 2:
        raise InputError(f"A lattice needs whole rows and columns, and two cells or more; not {rows!r} by {columns!r}.")
    cell = np.arange(rows * columns)
    row, column = np.divmod(cell, columns)
    inside = np.c_[row > 0, column > 0, column < columns - 1, row < rows - 1]
    corners = np.c_[column, -row][:, None] + np.array([[0, 0], [1, 0], [1, -1], [0, -1]])
    return {
        "adj": (cell[:, None] + 1 + np.array([-columns, -1, 1, columns]))[inside],
        "num": inside.sum(axis=1),
        MAP_OUTLINE: np.c_[cell.repeat(4), cell.repeat(4), corners.reshape(-1, 2)],
    }


def exceedance(fit: Fit, threshold: float = 1, quantity: str = "risk") -> pd.Series[float]:
    """For each area, the posterior probability that the quantity is above the threshold."""
    import pandas as pd

    areas, threshold = Areas(fit.posterior), numbers(threshold, "The threshold")[0]
    shares = areas.spread(quantity, (areas.draws(quantity) > threshold).mean(axis=0))
    caveat = f" ({own})" if (own := fit._marked(pd.DataFrame()).columns.name) else ""
    return pd.Series(shares, areas.labels, name=f"P({quantity} > {threshold:g}){caveat}")
