"""The summary of each element's draws."""

import math

import numpy as np

from ..model.inputs import Array
from .diagnostics import diagnose

COLUMNS = (
    "mean",
    "sd",
    "median",
    "lower",
    "upper",
    "hpd_lower",
    "hpd_upper",
    "mcse_mean",
    "ess_bulk",
    "ess_tail",
    "r_hat",
)

# A figure that does not apply is None. An integer quantity also has a `mode`, and its quantiles are integers.
type Row = dict[str, float | None]


def summarise(draws: Array, level: float, *, may_be_integer: bool, independent: bool) -> list[Row]:
    """`draws` has the axes element, chain and draw."""
    ordered = np.sort(draws.reshape(len(draws), -1), axis=1)
    count, probabilities = ordered.shape[1], (0.5, (1 - level) / 2, (1 + level) / 2)
    varying = (ordered[:, 0] != ordered[:, -1]) & ~np.isnan(ordered[:, -1])
    integer = may_be_integer & (ordered == np.floor(ordered)).all(axis=1) & (abs(ordered) < 2**53).all(axis=1)
    with np.errstate(all="ignore"):
        columns = {
            "mean": np.where(varying, ordered.mean(axis=1), ordered[:, -1]),
            "sd": ordered.std(axis=1, ddof=1) * varying,
        }
        steps = ordered[:, np.ceil(np.multiply(probabilities, count) - 1e-9).astype(int).clip(1) - 1].T
        if not integer.all():
            steps[:, ~integer] = np.quantile(ordered[~integer], probabilities, axis=1)
        columns |= zip(("median", "lower", "upper"), steps, strict=True)
        span = min(math.floor(level * count), count - 1)
        shortest = (ordered[:, span:] - ordered[:, : count - span]).argmin(axis=1)
    rows = np.arange(len(draws))
    columns |= {"hpd_lower": ordered[rows, shortest], "hpd_upper": ordered[rows, shortest + span]}
    columns |= {name: np.full(len(draws), np.nan) for name in COLUMNS if name not in columns}
    if independent:
        columns["mcse_mean"][varying] = columns["sd"][varying] / math.sqrt(count)
        columns["ess_bulk"][varying] = columns["ess_tail"][varying] = count
    elif varying.any():
        for name, values in diagnose(draws[varying]).items():
            columns[name][varying] = values
    figures = np.column_stack([columns[name] for name in COLUMNS])
    cells = figures.astype(object)
    cells[~np.isfinite(figures)] = None
    table = [dict(zip(COLUMNS, row, strict=True)) for row in cells.tolist()]
    for row, mode in zip(np.flatnonzero(integer).tolist(), _modes(ordered[integer]).tolist(), strict=True):
        table[row] |= {name: int(table[row][name]) for name in COLUMNS[2:7]} | {"mode": int(mode)}
    return table


def _modes(ordered: Array) -> Array:
    """The value of the first longest run in each row."""
    starts = np.flatnonzero(np.insert(ordered[:, 1:] != ordered[:, :-1], 0, True, axis=1))
    rows = starts // ordered.shape[1]
    longest = np.lexsort((-np.diff(starts, append=ordered.size), rows))[np.searchsorted(rows, np.arange(len(ordered)))]
    return np.asarray(ordered.ravel()[starts[longest]])
