"""What a regression was fitted to, and the order in which a summary gives any model's quantities."""

from dataclasses import dataclass

import numpy as np

from ..compiler.structure.roles import NUISANCE, annotations
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.quantities import shown_elements
from ..model.ir.annotations import Regression
from ..model.ir.statements import EVENT, ROW

SHORT = 8  # elements. The effects of so few groups may be what a Python or BUGS model is about
FEW_MISSING = 3  # and so few missing values may be the predictions that it was written for


@dataclass(frozen=True)
class Sample:
    rows: int
    missing: int  # outcomes
    events: int | None  # of a binary or survival outcome, or a binomial count
    event_label: str  # the level that is coded 1, if the outcome was text


def sample_of(problem: Problem, regression: Regression) -> Sample:
    bound = problem.bound
    rows = bound.dimensions.get(ROW, 0)
    count = rows if isinstance(rows, int) else len(rows)
    if not regression.link:
        events = bound.constants.arrays.get(EVENT)
        exact = events is not None and len(problem.declaration.regressions) == 1  # a joint model repeats each event
        return Sample(count, 0, int(np.broadcast_to(events, count).sum()) if events is not None and exact else None, "")
    if (outcome := problem.inputs.values.get(regression.outcome)) is None:
        return Sample(count, 0, None, "")
    total = int(np.nansum(outcome)) if regression.family == "binomial" else None
    return Sample(count, int(np.isnan(outcome).sum()), total, problem.inputs.labels.get(regression.outcome, ("",))[-1])


def condensed_names(fit: Posterior) -> list[str]:
    """The group effects and nuisance vectors that get one line each. If there is nothing else, none does."""
    if fit.problem.bare:
        return []
    bound = fit.problem.bound
    roles = annotations(bound)

    def most_shown(name: str) -> int:
        variable = bound.declaration.variable(name)
        if variable and variable.annotation:
            return 1
        return FEW_MISSING if roles[name].role in ("missing value", "baseline") else SHORT

    names = fit.shown_names
    nuisance = (name for name in names if roles[name].role in NUISANCE and name not in fit.monitor)
    condensed = [name for name in nuisance if len(shown_elements(bound, name)) > most_shown(name)]
    return condensed if len(condensed) < len(names) else []


def in_reading_order(fit: Posterior) -> list[str]:
    """The shown quantities: the top-level ones, then the short vectors of effects, then the long vectors."""
    bound = fit.problem.bound
    roles = {} if fit.problem.bare else annotations(bound)

    def rank(name: str) -> int:
        size = len(shown_elements(bound, name))
        return 2 if size > SHORT else int(size > 1 and name in roles and roles[name].role in NUISANCE)

    return sorted(fit.shown_names, key=rank)
