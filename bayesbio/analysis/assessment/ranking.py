"""Models in the order of how well they would predict an observation that was left out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...inference.posterior import Posterior
from ...model.ir.statements import Draw, Statement
from ...model.tables.densities import is_discrete
from .criteria import criteria_of, standard_error
from .left_out import observations_of


@dataclass(frozen=True)
class Rank:
    fit: Posterior
    difference: float  # of elpd_loo from the best: the log of the pseudo-Bayes factor
    error: float


def _gives_probabilities(statement: Statement) -> bool | None:
    """None for a custom term, unless its name tells: a Cox model scores the counts at each time, and not the times."""
    if isinstance(statement, Draw):
        return is_discrete(statement.distribution)
    return {"Surv": False, "Surv.counts": True}.get(statement.target.name)


def check_comparable(fits: Sequence[Posterior]) -> None:
    first, *others = map(observations_of, fits)
    for fit, own in zip(fits[1:], others, strict=True):
        pair = f"{fits[0].problem.name} and {fit.problem.name}"
        if not np.array_equal(first.values[first.order], own.values[own.order], equal_nan=True):
            raise InputError(f"{pair} do not have the same observations, so they cannot be ranked.")
        kinds = [set(map(_gives_probabilities, each.statements)) - {None} for each in (first, own)]
        if kinds[0] != kinds[1] and all(kinds):
            raise InputError(f"Of {pair} one gives probabilities and one densities, so they cannot be ranked.")


def rank(fits: Sequence[Posterior]) -> list[Rank]:
    check_comparable(fits)
    terms = {fit: criteria_of(fit).pointwise.elpd_loo for fit in fits}
    ordered = sorted(fits, key=lambda fit: -terms[fit].sum())
    gaps = {fit: terms[fit] - terms[ordered[0]] for fit in ordered}
    return [Rank(fit, float(gap.sum()), standard_error(gap)) for fit, gap in gaps.items()]
