"""`simulate`: enumerates what can be enumerated, and simulates the rest."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

from ..analysis.monte_carlo import Probability, probability_of
from ..api.arguments import DataLike, ModelKeywords, expand_keywords
from ..compiler.conjugacy.forms import NotConjugate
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
    left_to_chance,
    posterior_truth,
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
    data, columns, values, book_data, family, link, encoding, distinct
        The data and how to read them, as for `bayesbio.fit`.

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
    rules, truths = tuple(map(parse_rule, _listed(stop))), scenarios(truth)
    check_replicates(replicates)
    if backend not in (known := ["auto", IMPORTANCE, *backend_names()]):
        raise unknown("backend", backend, known)
    if not rules and truths == [{}]:
        raise InputError('Give a rule, as --stop "P(theta > 0.12) > 0.95", or true values, as --truth theta=0.2.')
    request, executor = Request(seed, level=level), Executor(workers, scheduler)
    problems = [
        problem_to_study(model, prior, {"data": data, **keywords}, truths) for prior in _listed(priors) or [None]
    ]
    accruals = [
        accrual_of(problem, _listed(looks), _listed(size), _listed(allocation))
        for problem in {problem.prior: problem for problem in problems}.values()
    ]
    runner = Runner.of(executor, progress_display(progress), seed, out)
    request = replace(request, seed=runner.seed)
    parts = [_UnderPrior(accrual, rules, truths, _listed(monitor), backend, request, runner) for accrual in accruals]
    studies = [study for part in parts for study in part.studies()]
    records = dict(zip(map(id, studies), runner.records(studies, replicates), strict=True))
    designs = [part.design(at, records) for part in parts for at in range(len(truths))]
    interims = [interim for part in parts if (interim := part.interim(records))]
    drawn = tuple(left_to_chance(truths, parts[0].bound, accruals[0].outcomes))
    return Simulation(tuple(accruals), rules, tuple(designs), tuple(interims), level, runner.seed, drawn)


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | Mapping) or not hasattr(items, "__iter__") else list(items)


@dataclass
class _UnderPrior:
    accrual: Accrual
    rules: tuple[Rule, ...]
    scenarios: list[Scenario]
    monitor: list[str]
    backend: str
    request: Request
    runner: Runner

    def __post_init__(self) -> None:
        accrual, self.bound = self.accrual, self.accrual.blank(self.accrual.looks[-1]).bound
        check_keys(self.bound, [event for rule in self.rules for event in rule.events.values()])
        self.truths = [fixed_truth(each, self.bound, accrual.outcomes) for each in self.scenarios]
        placed = ((name, at) for truth in self.truths for name, at in truth.placed.items() if len(at) <= MOST_ELEMENTS)
        given = [key for name, at in placed for key in self.bound.element_names(name, at)]
        self.judged = estimands(self.bound, accrual.outcomes, [*keys_read(self.rules), *self.monitor, *given])
        self.keys = tuple(dict.fromkeys([*self.judged, *keys_read(self.rules)]))
        self.later = accrual.later_looks() if self.rules else None
        self.designs: list[Design | Trials] = []
        self.outlook: Outlook | Trials | None = None
        self.present: tuple[Posterior, list[list[Probability]]] | None = None

    def studies(self) -> list[Trials]:
        """Does all that needs no replicates, and gives what does."""
        exact: list[list[Probability]] = []
        if self.backend in ("auto", "exact"):
            with suppress(NotConjugate):
                exact = self._enumerate()
        self.designs = self.designs or [self._trials(self.accrual, truth=truth) for truth in self.truths]
        if self.later is not None:
            plan = Plan(self.accrual.problem)
            backend = fitting.choose_backend("auto" if self.backend == IMPORTANCE else self.backend, plan)
            fit = fitting.fit(plan, backend, self.request, self.runner.progress)
            sampled = ([probability_of(fit, event) for event in rule.events.values()] for rule in self.rules)
            self.present = fit, exact or list(sampled)
            if self.later and self.outlook is None:
                truth = posterior_truth(fit, self.bound, self.accrual.outcomes)
                rest = replace(self.accrual, looks=self.later)
                self.outlook = self._trials(rest, truth=truth, in_hand=self.accrual.in_hand)
        return [each for each in (*self.designs, self.outlook) if isinstance(each, Trials)]

    def _trials(self, accrual: Accrual, **own: Any) -> Trials:
        accrual = replace(accrual, problem=replace(accrual.problem))  # without its binding, which need not be sent
        return Trials(accrual, self.rules, self.keys, backend=self.backend, request=self.request, **own).prepared()

    def _enumerate(self) -> list[list[Probability]]:
        """Sets the designs and the outlook only if all can be enumerated. Gives the probabilities now."""
        found = Enumeration(self.accrual, self.rules, list(self.keys), self.request.level)
        found.cover([*map(found.source, self.truths), *([found.present_source()] if self.later else [])])
        designs = [found.design(*each, self.judged) for each in zip(self.scenarios, self.truths, strict=True)]
        now = [] if self.later is None else [list(map(Probability, own)) for own in found.present_probabilities()]
        self.outlook = found.outlook(len(self.accrual.looks) - len(self.later)) if self.later else None
        self.designs = [*designs]
        return now

    def design(self, at: int, records: Mapping[int, list[Record]]) -> Design:
        own = self.designs[at]
        return own if isinstance(own, Design) else own.design(self.scenarios[at], records[id(own)], self.judged)

    def interim(self, records: Mapping[int, list[Record]]) -> Interim | None:
        if self.present is None or self.accrual.present is None:
            return None
        fit, probabilities = self.present
        met = [bool(rule.met([p.value for p in own])) for rule, own in zip(self.rules, probabilities, strict=True)]
        outlook = self.outlook.outlook(records[id(self.outlook)]) if isinstance(self.outlook, Trials) else self.outlook
        return Interim(fit, self.accrual.present.n, probabilities, met, outlook)
