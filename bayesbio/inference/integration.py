"""Decides whether to integrate a random effect out numerically, and checks the error afterwards."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..compiler.rewrites.eliminate.prune import sampled_part
from ..compiler.rewrites.eliminate.quadrature import integrate_numerically
from ..compiler.rewrites.pieces import public_name
from ..model.binding.bound import Bound
from ..model.evaluation.run import run, run_in_chunks
from ..model.ir.statements import Draw
from ..model.lowering.lower import lower
from ..model.lowering.program import Program
from ..numerics.arrays import Array
from ..numerics.quadrature import MOST_NODES, Trapezoid
from .starting.start import Start
from .starting.tuning import data_weights

FEWEST_GROUPS = 50
REACH, SPACING = 7.0, 0.9  # in prior SDs each side, and in SDs of the narrowest conditional posterior
TOLERANCE = 1e-3  # in the log density, so a relative error of 0.1% in the posterior density
CHECKED_DRAWS = 200


@dataclass(frozen=True)
class Integration:
    bound: Bound
    finer: Bound
    notes: tuple[str, ...]
    unsummed: Bound  # from which the model was rewritten

    def error(self, draws: Mapping[str, Array], sampled: Program) -> float:
        """The largest change in the log density on a finer, wider grid: at some draws, and at every extreme one."""
        flat = np.hstack([values.reshape(len(values), -1) for values in draws.values()])
        spread = np.linspace(0, len(flat) - 1, CHECKED_DRAWS).astype(int)
        rows = np.unique(np.r_[spread, flat.argmin(axis=0)[:CHECKED_DRAWS], flat.argmax(axis=0)[:CHECKED_DRAWS]])
        chosen = {name: values[rows] for name, values in draws.items()}
        chosen = run(sampled, chosen).variables  # the engine may have sampled other coordinates
        chosen = {step.name: chosen[step.name] for step in lower(sampled_part(self.bound)).parameters}
        coarse, fine = (
            np.concatenate([each.log_density for each in run_in_chunks(lower(sampled_part(bound)), chosen, len(rows))])
            for bound in (self.bound, self.finer)
        )
        return float(np.nan_to_num(abs(coarse - fine), nan=np.inf).max())


def plan_integration(bound: Bound, start: Start) -> Integration | None:
    """The grid must resolve the best-informed group at the largest scale that is plausible."""
    for draw in sorted(start.bound.statements, key=bound.count, reverse=True):
        normal = isinstance(draw, Draw) and draw.distribution.family == "Normal" and bound.is_parameter(draw)
        if not (isinstance(draw, Draw) and normal and start.held and bound.count(draw) >= FEWEST_GROUPS):
            continue
        if (
            integrate_numerically(bound, draw, Trapezoid.spaced(REACH, SPACING)) is None
        ):  # not even on the coarsest grid
            continue
        ratios, weights = data_weights(draw, start)[1], start.scale_grid[1]
        spacing = SPACING / np.sqrt(1 + ratios[np.r_[True, weights.max(axis=0) > 1e-4]].max())
        if 2 * REACH / spacing > MOST_NODES:
            continue
        coarse = integrate_numerically(bound, draw, rule := Trapezoid.spaced(REACH, spacing))
        finer = coarse and integrate_numerically(bound, draw, rule.finer(), must_pay=False)
        if coarse and finer:
            note = (
                f"Integrated out {public_name(draw, bound)} on {rule.size} nodes, "
                "checked the error at the draws, and drew it afterwards."
            )
            return Integration(coarse, finer, (note,), start.unsummed)
    return None
