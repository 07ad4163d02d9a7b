"""The total risk of the rows that are at risk at each time, on the log scale and with no subtraction.

The usual way takes those who have not yet entered from those who have not yet left, and loses every digit when the
late entrants have much higher risks. Here each row's span of times is cut in two at its roundest position, as in an
interval tree. Spans that start from one position and run the same way are nested, so a running total gives all their
sums. Each time then adds one total from each of the few positions that reach it. Without late entry there is one.
"""

import numpy as np

from ..model.binding.bound import Bound, new_variable
from ..model.inputs import Array
from ..model.ir.expressions import ZERO, Expr, Index, Loop, Over, Pick, Ref, call, indexes_of, substitute
from ..model.ir.statements import Define
from .units import unused_index


def nested_spans(first: Array, stop: Array) -> tuple[Array, Array, Array, Array]:
    """Arranges the spans `first <= time < stop` in runs, each from its longest half span to its shortest.

    Returns the span of each half and whether it continues a run. Then come pairs of a time and a half, in the order
    of the times: a time is in exactly the spans of those halves, and of the halves before them in their runs.
    """
    spans = np.flatnonzero(first < stop)
    first, last = first[spans], stop[spans] - 1
    low_bits = np.frexp((first - 1) ^ last)[1] - 1
    cut = np.where(first > 0, last >> low_bits.clip(0) << low_bits.clip(0), 0)
    # Odd runs go back in time from just before a cut, and even runs go forward from it.
    runs, lengths = np.r_[2 * cut, 2 * cut - 1], np.r_[last + 1 - cut, cut - first]
    order = np.lexsort((-lengths, runs))
    order = order[lengths[order] > 0]
    runs, lengths = runs[order], lengths[order]
    continues = np.r_[False, runs[1:] == runs[:-1]]
    following = np.r_[np.where(continues[1:], lengths[1:], 0), 0]
    counts = lengths - following  # of the times for which this half is the last of its run
    halves = np.repeat(np.arange(len(runs)), counts)
    distances = np.arange(len(halves)) + (lengths - np.cumsum(counts))[halves]
    times = runs[halves] // 2 + np.where(runs[halves] % 2, -distances, distances)
    by_time = np.argsort(times, kind="stable")
    return np.tile(spans, 2)[order], continues, times[by_time], halves[by_time]


def log_risk_totals(
    log_risk: Expr,
    rows: tuple[Loop, ...],
    spans: tuple[Array, Array],
    time: Loop,
    bound: Bound,
    shapes: dict[str, tuple[int, ...]],
) -> tuple[Define, Expr]:
    """A definition, and from it the log of the total risk at `time`. Some row must be at risk at every time."""
    constants = bound.constants
    row_of_half, continues, times, halves = nested_spans(*spans)
    half = constants.loop(unused_index("by_exit", bound).name, len(continues), "n_at_risk")
    here = Index(half.index)
    ordered = {
        index: constants.add(f"{index}_by_exit", points[row_of_half], here)
        for index, points in constants.points(rows).items()
    }
    running = call(
        "running_logsumexp",
        Over((half,), substitute(log_risk, ordered)),
        Over((half,), constants.add("continues", continues, here)),
    )
    totals = Define(
        target=new_variable("log_running_risk", (half,), constants, shapes), loops=(half,), expr=Pick(running, (here,))
    )
    now, counts = indexes_of((time,)), np.bincount(times)
    if counts.max() == 1:
        return totals, Ref(totals.target.name, (constants.add("last_at_risk", halves, *now),))
    run = unused_index("run", bound)
    position = constants.add("last_at_risk", halves, constants.add("start", np.cumsum(counts) - counts, *now) + run)
    runs = Loop(run.name, ZERO, constants.add("n_runs", counts, *now))
    return totals, call("logsumexp", Over((runs,), Ref(totals.target.name, (position,))))
