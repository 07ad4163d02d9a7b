"""The total risk of the rows that are at risk at each time, on the log scale and with no subtraction.

    before:  R[j] = the sum of exp(eta[i]) over the rows with entry[i] < t[j] <= time[i]
    after:   log R[j] = the logsumexp of a few running totals of eta

The usual way takes those who have not yet entered from those who have not yet left, and loses every digit when the
late entrants have much higher risks. Here each row's span of times is cut in two at its roundest position, as in an
interval tree. Spans that start from one position and run the same way are nested, so a running total gives all their
sums. Each time then adds one total from each of the few positions that reach it. Without late entry there is one.
"""

from dataclasses import replace

import numpy as np

from ....model.binding.bound import Draft, new_variable
from ....model.ir.expressions import Expr, Index, Loop, Over, Pick, Ref, call, substitute
from ....model.ir.statements import Define
from ....numerics.arrays import Array
from ...structure.units import unused_index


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
    bound: Draft,
    shapes: dict[str, tuple[int, ...]],
) -> tuple[list[Define], Expr]:
    """Definitions, and from them the log of the total risk at `time`. Some row must be at risk at every time."""
    constants, definitions = bound.constants, list[Define]()
    row_of_half, continues, times, halves = nested_spans(*spans)
    here, end = unused_index("place", bound), unused_index("up_to", bound)

    def running_totals(name: str, terms: Expr, continuing: Array) -> str:
        loops = (constants.loop(here.name, len(continuing), f"n_{name}"),)
        flags = constants.add(f"{name}_continues", continuing, here)
        totals = Pick(call("running_logsumexp", Over(loops, terms), Over(loops, flags)), (end,))
        ends = (replace(loops[0], index=end.name),)  # another index, or each total would seem to read only one term
        definitions.append(Define(target=new_variable(name, ends, constants, shapes), loops=ends, expr=totals))
        return definitions[-1].target.name

    ordered = {
        index: constants.add(f"{index}_by_exit", points[row_of_half], here)
        for index, points in constants.points(rows).items()
    }
    totals, last = running_totals("log_risk", substitute(log_risk, ordered), continues), halves
    if (same_time := np.diff(times, prepend=-1) == 0).any():
        of_runs = Ref(totals, (constants.add("end_of_run", halves, here),))
        totals, last = running_totals("log_risk_of_runs", of_runs, same_time), np.cumsum(np.bincount(times)) - 1
    return definitions, Ref(totals, (constants.add("last_at_risk", last, Index(time.index)),))
