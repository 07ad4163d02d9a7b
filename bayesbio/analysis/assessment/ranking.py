"""Models in the order of how well they would predict an observation that was left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...model.ir.statements import Draw, Statement
from ...model.tables.densities import is_discrete
from ...numerics.arrays import Array
from .criteria import criteria_of, standard_error
from .left_out import observations_of
from .points import Points

_SURVIVAL_TERMS = {"Surv": False, "Surv.counts": True}  # whether each is a probability
_SURVIVAL_OUTCOME = ("Surv.time", "Surv.event", "Surv.entry", "Surv.upper")


@dataclass(frozen=True)
class Rank:
    fit: Posterior
    difference: float  # of elpd_loo from the best: the log of the pseudo-Bayes factor
    error: float


def _gives_probabilities(statement: Statement) -> bool | None:
    """None for a custom term, unless its name tells: a Cox model scores the counts at each time, and not the times."""
    if isinstance(statement, Draw):
        return is_discrete(statement.distribution)
    return _SURVIVAL_TERMS.get(statement.target.name)


def _unlisted_outcomes(fit: Posterior, points: Points) -> dict[str, Array]:
    """What was observed where an observation is no single value. Of a custom density, that may be any of the data."""
    arrays = points.bound.constants.arrays
    observed = dict[str, Array]()
    for s, name in zip(points.statements, points.names, strict=True):
        if isinstance(s, Draw):
            observed |= {f"@{len(observed)}": arrays[s.target.name]} if s.event else {}
        elif name in _SURVIVAL_TERMS:
            observed |= {part: arrays[part] for part in _SURVIVAL_OUTCOME if part in arrays}
        elif name not in points.bound.shapes:
            observed |= fit.problem.inputs.values
    return observed


def check_comparable(fits: Sequence[Posterior]) -> None:
    first, *others = map(observations_of, fits)
    for fit, other in zip(fits[1:], others, strict=True):
        pair = f"{fits[0].problem.name} and {fit.problem.name}"
        first_outcomes, other_outcomes = _unlisted_outcomes(fits[0], first), _unlisted_outcomes(fit, other)
        shared = [
            (first_outcomes[name], other_outcomes[name]) for name in first_outcomes.keys() & other_outcomes.keys()
        ]
        shared.append((first.values[first.order], other.values[other.order]))
        if not all(np.array_equal(a, b, equal_nan=True) for a, b in shared):
            raise InputError(f"{pair} do not have the same observations, so they cannot be ranked.")
        kinds = [set(map(_gives_probabilities, points.statements)) - {None} for points in (first, other)]
        if kinds[0] != kinds[1] and all(kinds):
            raise InputError(f"Of {pair} one gives probabilities and one densities, so they cannot be ranked.")


def rank(fits: Sequence[Posterior]) -> list[Rank]:
    """The fits from the best `elpd_loo` to the worst, each with its difference from the best."""
    check_comparable(fits)
    terms = {fit: criteria_of(fit).pointwise.elpd_loo for fit in fits}
    ordered = sorted(fits, key=lambda fit: -terms[fit].sum())
    gaps = {fit: terms[fit] - terms[ordered[0]] for fit in ordered}
    return [Rank(fit, float(gap.sum()), standard_error(gap)) for fit, gap in gaps.items()]
