"""A fit's regression coefficients, with their labels in words and their ratios."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compiler.structure.roles import annotations
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.quantities import element_keys, shown_elements
from ..inference.summary import Row
from ..model.ir.annotations import Ratio
from ..model.ir.expressions import Ref
from ..model.keys import ElementKey
from ..numerics.arrays import Array
from .monte_carlo import Probability, probability_from_draws


@dataclass(frozen=True, eq=False)
class Coefficient:
    """One fixed effect. `row` summarises it on the scale of the linear predictor."""

    fit: Posterior
    key: str  # "beta_arm[high]"
    place: int  # among the shown elements of its variable
    label: str  # "arm (high vs placebo)"
    term: str  # "arm"
    ratio: Ratio  # what its exponential is called, such as "odds ratio". Empty if that means nothing
    is_intercept: bool
    is_interaction: bool  # its exponential is then a ratio of such ratios

    @property
    def row(self) -> Row:
        return self.fit.table[self.key]

    @property
    def draws(self) -> Array:
        """By chain and draw."""
        column = self.fit.draws.shown(ElementKey(self.key).variable)[:, self.place]
        return column.reshape(self.fit.settings.chains, -1)

    @cached_property
    def ratio_row(self) -> Row | None:
        """The `median`, `lower` and `upper` of the ratio, with the Monte Carlo error of that median as `mcse`."""
        if not self.ratio:
            return None
        with np.errstate(over="ignore"):
            limits = np.exp(np.array([self.row[name] for name in ("median", "lower", "upper")], float))
        median, lower, upper = (float(limit) if np.isfinite(limit) else None for limit in limits)
        error = self.row["mcse_mean"]
        return {"median": median, "lower": lower, "upper": upper, "mcse": error and median and error * median}

    @cached_property
    def p_above(self) -> Probability:
        """The probability that the coefficient is above 0, and so that its ratio is above 1."""
        exact = self.fit.exact.probability(Ref(self.key) > 0)
        return probability_from_draws(self.fit, self.draws > 0) if exact is None else Probability(exact)


def coefficients(fit: Posterior, *, intercept: bool = True) -> list[Coefficient]:
    """The fixed effects, in the model's order. A model that is not a regression has none."""
    if fit.problem.bare:
        return []
    wanted = ("intercept", "coefficient") if intercept else ("coefficient",)
    declared = annotations(fit.problem.bound)
    return [
        Coefficient(
            fit, key, place, label, about.term or name, about.ratio, about.role == "intercept", about.interaction
        )
        for name in fit.shown_names
        if (about := declared[name]).role in wanted
        for place, (key, label) in enumerate(element_labels(fit.problem, name).items())
    ]


def element_labels(problem: Problem, name: str) -> dict[str, str]:
    """Each element of any quantity in words, by its key. Where the model gives no words, the label is the key."""
    bound = problem.bound
    keys = element_keys(bound, name)
    labels = annotations(bound)[name].labels
    if len(labels) != np.prod(bound.shapes[name]):
        return dict(zip(keys, keys, strict=True))
    return {key: labels[place] for key, place in zip(keys, shown_elements(bound, name), strict=True)}
