"""`simulate`: enumerates what can be enumerated, and simulates the rest."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

from ..analysis.monte_carlo import Probability, probability_of
from ..api.arguments import DataLike, ModelKeywords, expand_keywords
from ..compiler.conjugacy import NotConjugate
from ..errors import InputError, unknown
from ..inference import fitting
from ..inference.backends import backend_names
from ..inference.plan import Plan
from ..inference.posterior import Posterior
from ..inference.quantities import check_keys
from ..inference.settings import Request
from ..inference.workers.executor import Executor
from ..registry.resolve import ModelLike, PriorLike
from ..report.progress import progress_display
from .accrual import Accrual, accrual_of
from .batches import Record, Runner, check_replicates
from .enumeration import Enumeration
from .findings import Design, Interim, Outlook
from .priors import problem_to_study
from .results import Simulation
from .rules import Rule, keys_read, parse_rule
from .trials import IMPORTANCE, Trials
from .truths import (
    MOST_ELEMENTS,
    Scenario,
    TruthLike,
    estimands,
    fixed_truth,
    posterior_truth,
    redrawn_variables,
    scenarios,
)


@expand_keywords(ModelKeywords)
def simulate(
    model: ModelLike,
    data: DataLike = None,
    *,
    looks: Sequence[int] = (),
    stop: str | Sequence[str] = (),
    truth: TruthLike | Sequence[TruthLike] | None = None,
    priors: Sequence[PriorLike] = (),
    size: str | Sequence[str] = (),
    allocation: Sequence[float] = (),
    monitor: Sequence[str] = (),
    level: float = 0.95,
    replicates: int = 1000,
    backend: str = "auto",
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **keywords: Unpack[ModelKeywords],
) -> Simulation:
    """Compute the operating characteristics of a trial's design, under each prior and each true value.

    These are the probability of stopping at each look, the expected sample size, and the bias, RMSE and coverage of
    the final estimate. They are exact for one or two conjugate arms, and simulated for any other design. If the data
    have outcomes, they are also analysed as an interim analysis of a trial that is under way.

    Parameters
    ----------
    model : str or Model
        A case, a formula, a model file or a model.
    looks : sequence of int, optional
        The total sample size at each analysis. By default there is one analysis, at the size of the data.
    stop : str or sequence of str, optional
        Stopping rules, such as `"P(theta > 0.12) > 0.95"`. A rule may begin with a name, as in `"harm: P(...) > 0.9"`.
    truth : mapping or sequence of mappings, optional
        The true values of the parameters, such as `{"theta": [0.12, 0.2]}`. Every combination is a scenario. The value
        "prior" draws the parameter anew in each trial. By default all are drawn, which gives the design's assurance.
    priors : sequence, optional
        The priors to compare. Each is the name of one of the case's priors, or a prior as `bayesbio.fit` takes it.
    size : str or sequence of str, optional
        What a look counts: "rows", or the names of data such as an exposure. By default it counts the trials of a
        binomial or multinomial outcome, and otherwise the rows.
    allocation : sequence of float, optional
        The allocation ratio of arms that are given as counts, such as `[1, 2]`. By default the arms are equal.
    monitor : sequence of str, optional
        Further quantities whose bias and coverage are wanted.
    level : float, default 0.95
        The probability of the credible intervals.
    replicates : int, default 1000
        The number of simulated trials in each scenario, if the design cannot be enumerated.
    backend : str, default "auto"
        What fits the simulated trials: a backend's name, or "importance" for importance sampling.
    seed : int, optional
        The same seed gives the same result, with any number of workers.
    out : str or path, optional
        A folder that keeps the finished replicates, so that an interrupted study can resume.
    workers : int, optional
        The number of processes. The default is one for each core, up to 16.
    scheduler : str, optional
        The address of a Dask scheduler, to run the replicates on a cluster.
    progress : bool, default True
        Whether to show progress.

    Returns
    -------
    Simulation
        The operating characteristics, and any interim analysis.

    Examples
    --------
    The type I error rate and the power of a safety rule with three looks:

    >>> study = bb.simulate(
    ...     "stroke",
    ...     looks=[50, 100, 150],
    ...     stop="P(theta > 0.12) > 0.95",
    ...     truth={"theta": [0.12, 0.2]},
    ...     priors=["flat"],
    ...     progress=False,
    ... )
    >>> [round(design.p_stop, 3) for design in study.designs]
    [0.118, 0.901]
    >>> study.designs[0].boundaries
    [10, 18, 25]
    """
    rules = tuple(map(parse_rule, _as_list(stop)))
    truths = scenarios(truth)
    check_replicates(replicates)
    if backend not in (backends := ["auto", IMPORTANCE, *backend_names()]):
        raise unknown("backend", backend, backends)
    if not rules and truths == [{}]:
        raise InputError('Give a rule, as --stop "P(theta > 0.12) > 0.95", or true values, as --truth theta=0.2.')
    request = Request(seed, level=level)
    executor = Executor(workers, scheduler)
    problems = [
        problem_to_study(model, prior, {"data": data, **keywords}, truths) for prior in _as_list(priors) or [None]
    ]
    accruals = [
        accrual_of(problem, _as_list(looks), _as_list(size), _as_list(allocation))
        for problem in {problem.prior: problem for problem in problems}.values()
    ]
    runner = Runner.of(executor, progress_display(progress), seed, out)
    request = replace(request, seed=runner.seed)
    prior_studies = [
        _PriorStudy(accrual, rules, truths, _as_list(monitor), backend, request, runner) for accrual in accruals
    ]
    studies = [study for prior_study in prior_studies for study in prior_study.studies()]
    records = dict(zip(map(id, studies), runner.records(studies, replicates), strict=True))
    designs = [
        prior_study.design(scenario, records) for prior_study in prior_studies for scenario in range(len(truths))
    ]
    interims = [interim for prior_study in prior_studies if (interim := prior_study.interim(records))]
    drawn = tuple(redrawn_variables(truths, prior_studies[0].bound, accruals[0].outcomes))
    return Simulation(tuple(accruals), rules, tuple(designs), tuple(interims), level, runner.seed, drawn)


def _as_list(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | Mapping) or not hasattr(items, "__iter__") else list(items)


@dataclass
class _PriorStudy:
    """The part of a study that uses one prior: its designs, one for each scenario, and its interim analysis."""

    accrual: Accrual
    rules: tuple[Rule, ...]
    scenarios: list[Scenario]
    monitor: list[str]
    backend: str
    request: Request
    runner: Runner

    def __post_init__(self) -> None:
        accrual = self.accrual
        self.bound = self.accrual.blank(self.accrual.looks[-1]).bound
        check_keys(self.bound, [event for rule in self.rules for event in rule.events.values()])
        self.truths = [fixed_truth(scenario, self.bound, accrual.outcomes) for scenario in self.scenarios]
        placed = (
            (name, elements)
            for truth in self.truths
            for name, elements in truth.placed.items()
            if len(elements) <= MOST_ELEMENTS
        )
        given = [key for name, elements in placed for key in self.bound.element_names(name, elements)]
        self.estimands = estimands(self.bound, accrual.outcomes, [*keys_read(self.rules), *self.monitor, *given])
        self.keys = tuple(dict.fromkeys([*self.estimands, *keys_read(self.rules)]))
        self.later_looks = accrual.later_looks() if self.rules else None
        self.designs: list[Design | Trials] = []
        self.outlook: Outlook | Trials | None = None
        self.present: tuple[Posterior, list[list[Probability]]] | None = None

    def studies(self) -> list[Trials]:
        """Computes what needs no simulation, and returns the sets of trials that must be simulated."""
        exact_probabilities: list[list[Probability]] = []
        if self.backend in ("auto", "exact"):
            with suppress(NotConjugate):
                exact_probabilities = self._enumerate()
        self.designs = self.designs or [self._trials(self.accrual, truth=truth) for truth in self.truths]
        if self.later_looks is not None:
            plan = Plan(self.accrual.problem)
            backend = fitting.choose_backend("auto" if self.backend == IMPORTANCE else self.backend, plan)
            fit = fitting.fit(plan, backend, self.request, self.runner.progress)
            sampled = ([probability_of(fit, event) for event in rule.events.values()] for rule in self.rules)
            self.present = fit, exact_probabilities or list(sampled)
            if self.later_looks and self.outlook is None:
                truth = posterior_truth(fit, self.bound, self.accrual.outcomes)
                rest = replace(self.accrual, looks=self.later_looks)
                self.outlook = self._trials(rest, truth=truth, observed_outcomes=self.accrual.observed_outcomes)
        return [study for study in (*self.designs, self.outlook) if isinstance(study, Trials)]

    def _trials(self, accrual: Accrual, **options: Any) -> Trials:
        accrual = replace(accrual, problem=replace(accrual.problem))  # without its binding, which need not be sent
        return Trials(accrual, self.rules, self.keys, backend=self.backend, request=self.request, **options).prepared()

    def _enumerate(self) -> list[list[Probability]]:
        """Sets the designs and the outlook only if all can be enumerated. Gives the current probabilities."""
        enumeration = Enumeration(self.accrual, self.rules, list(self.keys), self.request.level)
        enumeration.cover(
            [*map(enumeration.source, self.truths), *([enumeration.present_source()] if self.later_looks else [])]
        )
        designs = [enumeration.design(*pair, self.estimands) for pair in zip(self.scenarios, self.truths, strict=True)]
        current = (
            []
            if self.later_looks is None
            else [list(map(Probability, of_rule)) for of_rule in enumeration.present_probabilities()]
        )
        self.outlook = (
            enumeration.outlook(len(self.accrual.looks) - len(self.later_looks)) if self.later_looks else None
        )
        self.designs = [*designs]
        return current

    def design(self, scenario: int, records: Mapping[int, list[Record]]) -> Design:
        design = self.designs[scenario]
        return (
            design
            if isinstance(design, Design)
            else design.design(self.scenarios[scenario], records[id(design)], self.estimands)
        )

    def interim(self, records: Mapping[int, list[Record]]) -> Interim | None:
        if self.present is None or self.accrual.present is None:
            return None
        fit, probabilities = self.present
        met = [
            bool(rule.met([p.value for p in of_rule])) for rule, of_rule in zip(self.rules, probabilities, strict=True)
        ]
        outlook = self.outlook.outlook(records[id(self.outlook)]) if isinstance(self.outlook, Trials) else self.outlook
        return Interim(fit, self.accrual.present.n, probabilities, met, outlook)
