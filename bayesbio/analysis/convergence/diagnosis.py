"""The classical diagnostics of a fit's elements."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.quantities import find_element
from ...model.keys import ElementKey
from ...numerics.arrays import Array
from . import classical

MOST_NUMBERS = 2_000_000  # at a time, to bound memory
NO_CHAINS = "These draws are independent: there are no chains to look at."

type Record = dict[str, Any]
type Test = Callable[[Array], classical.Columns]

TESTS: dict[str, Test] = {
    "geweke": classical.geweke,
    "heidelberger_welch": classical.heidelberger_welch,
    "raftery_lewis": classical.raftery_lewis,
    "gelman_rubin": classical.gelman_rubin,
    "monte_carlo_errors": classical.monte_carlo_errors,
}


def _chunks(fit: Posterior, quantities: Sequence[str]) -> Iterator[tuple[list[str], Array]]:
    """Keys, and draws by element, chain and draw. What is constant or undefined has nothing to diagnose."""
    step = max(1, MOST_NUMBERS // fit.draws.count)
    for quantity in quantities or fit.names:
        name, column = (
            find_element(fit.problem.bound, quantity) if ElementKey(quantity).has_subscript else (quantity, None)
        )
        keys = fit.keys(name)
        values = fit.draws.shown(name).T
        varying = np.flatnonzero(np.isfinite(spread := np.ptp(values, axis=1)) & (spread > 0))
        varying = varying if column is None else varying[varying == column]
        for start in range(0, len(varying), step):
            chunk = varying[start : start + step]
            yield [keys[at] for at in chunk], values[chunk].reshape(len(chunk), fit.settings.chains, -1)


def diagnose(fit: Posterior, test: Test, quantities: Sequence[str] = ()) -> dict[str, Record]:
    """For each element, each of the test's statistics: a list, if the test is of one chain at a time."""
    if fit.independent:
        raise InputError(NO_CHAINS)
    records: dict[str, Record] = {}
    for keys, draws in _chunks(fit, quantities):
        columns = test(draws)
        records |= {key: {name: column[at].tolist() for name, column in columns.items()} for at, key in enumerate(keys)}
    return records


def worst(values: Sequence[float]) -> float:
    """The furthest from zero of those that are defined."""
    return max((value for value in values if not math.isnan(value)), key=abs, default=math.nan)
