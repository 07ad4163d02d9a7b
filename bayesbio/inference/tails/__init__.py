"""Which means and SDs do not exist. Draws cannot tell, so it is worked out from the model.

If a moment is infinite when one unknown varies and the others are held, it is infinite in the whole posterior too. So
each unknown is followed to where a quantity might grow without limit: to the ends of its range (`ends`), and to the
zeros of denominators (`poles`). There the quantity's growth is set against the decay of the density. Both are measured
on the model's own formulas, so a pole that cancels, as in `(exp(x) - 1) / x`, takes no moment away.

An element's *order* is the least power of it that is shown to have no mean: 1 for a Cauchy variable, and infinite where
nothing is shown. The search can miss a heavy tail. Pareto's k then marks the mean as unreliable.
"""

from collections.abc import Collection
from contextlib import suppress

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..quantities import Draws
from .ends import follow_scales_to_zero, follow_to_ends
from .families import apply_known_tails
from .poles import follow_to_poles
from .probe import Carried, Probe

__all__ = ["Carried", "finite_moments"]

ROUNDING = 1e-6


def finite_moments(draws: Draws, names: Collection[str], carried: Carried | None = None) -> dict[str, Array]:
    """For each shown element of the quantities: 0 if it has no mean, 1 if it has no SD, and otherwise 2."""
    probe = Probe(draws, names, carried)
    for search in (apply_known_tails, follow_to_ends, follow_to_poles, follow_scales_to_zero):
        # Far from the draws, a subscript that is computed from an unknown may be out of range.
        with np.errstate(all="ignore"), suppress(InputError):
            search(probe)
    return {name: (order > 1 + ROUNDING).astype(int) + (order > 2 + ROUNDING) for name, order in probe.orders.items()}
