"""Everything that can be said about some fits. Each part is worked out when it is first asked for."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from ..errors import InputError
from ..inference.comparison import Skipped
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.quantities import Draws, element_keys, find_element
from ..inference.summary import Row
from ..model.ir.expressions import Expr
from ..model.keys import ElementKey
from ..numerics.arrays import Array
from .bare import NO_MODEL
from .derived import added_names, as_fitted
from .engines.agreement import Agreement, judge_agreement
from .forecast.prediction import Prediction, prior_predictive
from .monte_carlo import Probability, effective_draws_per_second, probability_of
from .shape.curves import Triplot, TriplotBuilder, posterior_curve
from .updating.default_priors import influential_defaults
from .updating.priors import Propriety, doubtful_priors
from .updating.sensitivity import (
    PriorCheck,
    Sensitivity,
    observation_count,
    observed_outcomes,
    power_scaling,
    prior_checks,
)

if TYPE_CHECKING:
    from .effects.answers import Answers
    from .effects.question import Question

SMALL = 8  # a quantity with no more elements than this is shown element by element
MOST_LEADING = 12
PRIOR_DRAWS = 4000
MOST_PRIOR_NUMBERS = 20_000_000


@dataclass(eq=False)
class Group:
    """The fits of one model, prior and data set, which ought to agree."""

    model: str
    prior: str
    fits: list[Posterior]

    @property
    def problem(self) -> Problem:
        return self.fits[0].problem

    @cached_property
    def agreement(self) -> Agreement:
        return judge_agreement(self.fits)

    @cached_property
    def best(self) -> Posterior:
        """The fit that speaks for the group: exact if any is, and otherwise with the most effective draws."""
        fits = [fit for fit in self.fits if not fit.problem.bare] or self.fits
        return max(fits, key=lambda fit: (bool(fit.exact.marginals), fit.converged, fit.verdict.ess_bulk or math.inf))

    @property
    def most_efficient(self) -> Posterior | None:
        """Among the samplers that converged, if there are two to choose from."""
        speeds = {fit: speed for fit in self.fits if fit.converged and (speed := effective_draws_per_second(fit))}
        return max(speeds, key=speeds.__getitem__) if len(speeds) > 1 else None

    @cached_property
    def keys(self) -> dict[str, list[str]]:
        """The elements of each reported quantity, leaving out those that are the same in every draw."""
        table = self.best.table
        varying = {
            name: [key for key in self.best.keys(name) if table[key]["sd"] != 0] for name in self.best.shown_names
        }
        return {name: keys for name, keys in varying.items() if keys}

    @cached_property
    def leading(self) -> list[str]:
        """The elements that a reader looks at first: single numbers, then short vectors, then missing values.

        What the user derived after the fit comes before all of these, and then a regression's fixed effects.
        """
        outcomes = observed_outcomes(self.problem.bound)
        small = [name for name, keys in self.keys.items() if len(keys) <= SMALL]
        small.sort(key=lambda name: (name in outcomes, ElementKey(self.keys[name][0]).has_subscript))
        declaration = self.best.problem.declaration
        fixed = [
            v.name for v in declaration.variables if v.annotation and v.annotation.role in ("intercept", "coefficient")
        ]
        first = [name for name in (*added_names(declaration), *fixed) if name in small]
        small = list(dict.fromkeys((*first, *small)))
        leading_keys = [key for name in small for key in self.keys[name]] or [
            key for keys in self.keys.values() for key in keys[:2]
        ]
        return leading_keys[:MOST_LEADING]

    @cached_property
    def leading_parameters(self) -> list[str]:
        """The same without derived quantities, which have no prior of their own."""
        return [key for key in self.leading if ElementKey(key).variable in self.best.state]

    @cached_property
    def slowest(self) -> list[str]:
        """Every varying element, from the one with the fewest effective draws in any fit."""
        keys = [key for keys_of_name in self.keys.values() for key in keys_of_name]
        tables = [fit.table for fit in self.fits if not fit.independent]
        return sorted(keys, key=lambda key: min((t[key]["ess_bulk"] or 0 for t in tables if key in t), default=0))

    @cached_property
    def doubtful_priors(self) -> dict[str, Propriety]:
        if self.problem.bare:
            return {}
        return {
            name: kind for name, kind in doubtful_priors(self.problem.declaration).items() if name in self.best.state
        }

    @cached_property
    def sensitivity(self) -> dict[str, Sensitivity]:
        return {} if self.problem.bare else power_scaling(self.best, self.leading)

    @cached_property
    def influential_defaults(self) -> dict[str, str]:
        return {} if self.problem.bare else influential_defaults(self.best)

    @cached_property
    def prior_predictive(self) -> Draws | str:
        """The draws, or why there are none."""
        if self.problem.bare:
            return NO_MODEL
        size = observation_count(self.problem.bound) + len(self.best.table)
        wanted = max(100, min(PRIOR_DRAWS, MOST_PRIOR_NUMBERS // max(size, 1)))
        try:
            return prior_predictive(self.problem, wanted, self.best.settings.seed)
        except InputError as error:
            return str(error)

    def prior_draws(self, key: str) -> Array | None:
        if isinstance(draws := self.prior_predictive, str):
            return None
        name, _ = find_element(self.problem.bound, key)
        keys = element_keys(draws.bound, name)
        return draws.shown(name)[:, keys.index(key)] if key in keys else None

    @cached_property
    def prior_checks(self) -> list[PriorCheck]:
        if isinstance(draws := self.prior_predictive, str):
            return []
        return prior_checks(self.problem.bound, draws.state)

    @property
    def unchecked_outcomes(self) -> list[str]:
        checked = {check.outcome for check in self.prior_checks}
        return [name for name in observed_outcomes(self.problem.bound) if name not in checked]


@dataclass(eq=False)
class Findings:
    fits: Sequence[Posterior]
    skipped: Sequence[Skipped] = ()
    events: Mapping[str, Expr] = field(default_factory=dict)  # by the text that the user gave
    predictions: Mapping[Posterior, Prediction] = field(default_factory=dict)
    predicted_at: str = ""
    extras: Mapping[str, Sequence[str]] = field(default_factory=dict)  # further tables, with their arguments
    questions: Sequence[Question] = ()  # the effects and means that were asked for
    _updated: dict[tuple[str, str], dict[Group, Triplot]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if sum(not groups[0].problem.bare for groups in self.models.values()) > 1:
            self.extras = {"criteria": ["ranking"], **self.extras}

    @cached_property
    def groups(self) -> list[Group]:
        """A name that stands for two models, or for two data sets, gets a number the second time."""
        groups: list[Group] = []
        for fit in sorted(self.fits, key=lambda fit: fit.problem.bare):
            problem = fit.problem
            if problem.bare and (host := _matching_group(fit, groups)):
                host.fits.append(fit)
                continue
            for number in count(1):
                name = problem.name if number == 1 else f"{problem.name} ({number})"
                namesakes = [group for group in groups if group.model == name]
                if namesakes and not _same_data(namesakes[0].problem, problem):
                    continue
                group = next((group for group in namesakes if group.prior == problem.prior), None)
                if group is None:
                    groups.append(Group(name, problem.prior, [fit]))
                    break
                if as_fitted(group.problem.declaration) == as_fitted(problem.declaration):
                    group.fits.append(fit)
                    break
        return groups

    @cached_property
    def models(self) -> dict[str, list[Group]]:
        """Each model's groups: one for each prior."""
        return {name: [g for g in self.groups if g.model == name] for name in (group.model for group in self.groups)}

    @property
    def several_priors(self) -> bool:
        return len(self.groups) > len(self.models)

    @property
    def level(self) -> float:
        return self.fits[0].level

    @property
    def agree(self) -> bool | None:
        """None if no two fits can be compared, or if their draws are too few to tell."""
        verdicts = [group.agreement.agree for group in self.groups if len(group.fits) > 1]
        return False if False in verdicts else True if verdicts and None not in verdicts else None

    @property
    def converged(self) -> bool:
        return all(fit.converged for fit in self.fits)

    @property
    def trustworthy(self) -> bool:
        disputed = any(not isinstance(answers, str) and answers.agree is False for answers in self.answers.values())
        return self.converged and self.agree is not False and not disputed

    def answer(self, question: Question) -> Answers:
        """The effects or means of every fit."""
        from .effects.answers import Answers

        return Answers([group.fits for group in self.groups], question)

    @cached_property
    def answers(self) -> dict[Question, Answers | str]:
        """To each of `questions`, or why there are none."""
        answers: dict[Question, Answers | str] = {}
        for question in self.questions:
            try:
                answers[question] = self.answer(question)
            except InputError as error:
                answers[question] = str(error)
        return answers

    def updating(self, model: str, key: str) -> dict[Group, Triplot]:
        """The prior, likelihood and posterior of one element under each of a model's priors, over one range."""
        if (model, key) not in self._updated:
            builders = {
                group: TriplotBuilder(group.best, key, curve, partial(group.prior_draws, key))
                for group in self.models[model]
                if not group.problem.bare and key in group.best.table and (curve := posterior_curve(group.best, key))
            }
            ends = [end for builder in builders.values() for end in builder.span]
            self._updated[model, key] = {
                group: builder.curves((min(ends), max(ends))) for group, builder in builders.items()
            }
        return self._updated[model, key]

    @cached_property
    def probabilities(self) -> dict[Posterior, dict[str, Probability]]:
        return {fit: {text: probability_of(fit, event) for text, event in self.events.items()} for fit in self.fits}

    @property
    def predicted(self) -> dict[Posterior, Mapping[str, Row]]:
        return {fit: prediction.table for fit, prediction in self.predictions.items()}


def _matching_group(chains: Posterior, groups: Sequence[Group]) -> Group | None:
    """Chains that came without a model are held to the first group that has the most of their quantities."""

    def shared(group: Group) -> list[str]:
        return [name for name in chains.names if name in group.fits[0].names]

    if (host := max(groups, key=lambda group: len(shared(group)), default=None)) is None or not shared(host):
        return None
    for name in shared(host) if not host.problem.bare else ():
        if unmatched := [key for key in chains.keys(name) if key not in host.fits[0].table]:
            raise InputError(
                f"The chains have {unmatched[0]}, but {host.model} starts at {host.fits[0].keys(name)[0]}. "
                "Read them with like=fit, which gives them that fit's labels."
            )
    return host


def _same_data(first: Problem, second: Problem) -> bool:
    a = first.inputs
    b = second.inputs
    same_names = a.values.keys() == b.values.keys() and a.labels == b.labels
    return same_names and all(np.array_equal(a.values[name], b.values[name], equal_nan=True) for name in a.values)
