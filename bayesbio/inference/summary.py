"""The summary of each element's draws."""

import math

import numpy as np

from ..numerics.arrays import Array
from ..numerics.convergence import diagnose, pareto_k, quantiles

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

ROUNDING = 16 * np.finfo(float).eps  # draws that differ by less than this share are one number
OUTLYING = 7  # SDs. Without a draw so far out, a tail is too light to be worth fitting
HIGH_PARETO_K = 0.7  # beyond this, an average of draws settles too slowly to be trusted (Vehtari et al. 2024)

# A statistic that does not apply is None. An integer quantity also has a `mode`, and its quantiles are integers.
# A row that lacks a mean or an SD has `finite_moments`, 0 or 1. One whose mean or SD cannot be trusted has
# `reliable_moments` likewise, and `pareto_k` if that is the reason.
type Row = dict[str, float | None]


def summarise(draws: Array, level: float, *, may_be_integer: bool, independent: bool) -> list[Row]:
    """`draws` has the axes element, chain and draw."""
    ordered = np.sort(draws.reshape(len(draws), -1), axis=1)
    count, probabilities = ordered.shape[1], (0.5, (1 - level) / 2, (1 + level) / 2)
    with np.errstate(all="ignore"):
        rounding_only = ordered[:, -1] - ordered[:, 0] < ROUNDING * abs(ordered[:, [0, -1]]).min(axis=1)
    ordered[rounding_only] = ordered[rounding_only, count // 2, None]
    varying = (ordered[:, 0] != ordered[:, -1]) & ~np.isnan(ordered[:, -1])
    integer = may_be_integer & (ordered == np.floor(ordered)).all(axis=1) & (abs(ordered) < 2**53).all(axis=1)
    with np.errstate(all="ignore"):
        columns = {
            "mean": np.where(varying, ordered.mean(axis=1), ordered[:, -1]),
            "sd": ordered.std(axis=1, ddof=1) * varying,
        }
        steps = ordered[:, np.ceil(np.multiply(probabilities, count) - 1e-9).astype(int).clip(1) - 1].T
        if not integer.all():
            steps[:, ~integer] = quantiles(ordered, probabilities)[:, ~integer]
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
    statistics = np.column_stack([columns[name] for name in COLUMNS])
    cells = statistics.astype(object)
    cells[~np.isfinite(statistics)] = None
    table = [dict(zip(COLUMNS, row, strict=True)) for row in cells.tolist()]
    for row, mode in zip(np.flatnonzero(integer).tolist(), _modes(ordered[integer]).tolist(), strict=True):
        table[row] |= {name: int(table[row][name]) for name in COLUMNS[2:7]} | {"mode": int(mode)}
    with np.errstate(all="ignore"):
        farthest = np.maximum(ordered[:, -1] - columns["mean"], columns["mean"] - ordered[:, 0])
    for row in np.flatnonzero(varying & (farthest > OUTLYING * columns["sd"])).tolist():
        if (k := pareto_k(ordered[row])) > HIGH_PARETO_K:
            table[row] |= {"reliable_moments": 0, "pareto_k": k}
    return table


def without_moments(row: Row, finite_moments: int) -> Row:
    """The row of a quantity that has no SD and, with no finite moments, no mean."""
    if finite_moments:
        return row | {"sd": None, "finite_moments": 1}
    kept = {name: value for name, value in row.items() if name not in ("reliable_moments", "pareto_k")}
    return kept | {"mean": None, "sd": None, "mcse_mean": None, "finite_moments": 0}


def unreliable_moments(row: Row) -> list[str]:
    """Those of "mean" and "sd" that the row gives, but that a few extreme draws may decide."""
    reliable = row.get("reliable_moments")
    return [] if reliable is None else [name for name in ("mean", "sd")[int(reliable) :] if row[name] is not None]


def never_varied(row: Row) -> bool:
    """Whether every draw had one value, although the model may allow others."""
    return row["sd"] == 0 and bool(row["mcse_mean"])


def _modes(ordered: Array) -> Array:
    """The value of the first longest run in each row."""
    starts = np.flatnonzero(np.insert(ordered[:, 1:] != ordered[:, :-1], 0, True, axis=1))
    rows = starts // ordered.shape[1]
    longest = np.lexsort((-np.diff(starts, append=ordered.size), rows))[np.searchsorted(rows, np.arange(len(ordered)))]
    return np.asarray(ordered.ravel()[starts[longest]])
