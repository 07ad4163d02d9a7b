"""Simulated trials: each is analysed at every look until a rule stops it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..inference.plan import Plan
from ..inference.posterior import Posterior
from ..inference.quantities import find_element
from ..inference.settings import Request
from ..model.evaluation.evaluator import Evaluator
from ..model.keys import ElementKey
from ..numerics.arrays import Array
from . import importance
from .accrual import Accrual, Look
from .batches import Record, fit_replicate, tally
from .findings import Design, Estimate, Outlook, proportion_error
from .generation import Outcomes, is_censored
from .rules import Rule
from .truths import Scenario, Truth

IMPORTANCE = "importance"  # as a backend's name, it simulates even what could be enumerated
BATCH = 50
ENGINE_BATCH = 5
PILOT_TRIALS = 3


@dataclass(frozen=True)
class Analysis:
    """The result of analysing one simulated trial at one look."""

    met: list[bool]  # by rule
    means: list[float]  # by quantity
    covered: list[bool]


@dataclass(frozen=True)
class Trials:
    """The simulated trials of one scenario under one prior."""

    accrual: Accrual
    rules: tuple[Rule, ...]
    keys: tuple[str, ...]
    truth: Truth
    backend: str
    request: Request
    observed_outcomes: Outcomes | None = (
        None  # from which every trial goes on. Each is then also analysed at the last look
    )
    batched: bool = False

    @property
    def batch_size(self) -> int:
        return BATCH if self.batched else ENGINE_BATCH

    def _rng(self, first: int, purpose: int) -> np.random.Generator:
        """Priors share their simulated data, so that the differences between them are known more precisely."""
        return np.random.default_rng([self.request.seed or 0, first, purpose])

    def prepared(self) -> "Trials":
        """With the method chosen, by a look at a few trials. A truth that gives no data is refused here."""
        accrual = self.accrual
        last = self.accrual.looks[-1]
        complete, (*earlier, data) = accrual.draw(self.truth, 0, PILOT_TRIALS, self._rng(0, 0), self.observed_outcomes)
        if accrual.counters and (earlier or self.observed_outcomes):
            accrual.refuse_unless_additive(complete)
        may_batch = self.backend in ("auto", IMPORTANCE) and not is_censored(accrual.problem)
        if may_batch and importance.ImportanceSampler.of(accrual.blank(last), accrual.outcomes, self.keys):
            return replace(self, batched=True)
        problems = (
            accrual.observing(last, {name: values[trial] for name, values in data.items()})
            for trial in range(PILOT_TRIALS)
        )
        programs = [Plan(problem, self.request.rewrite).program for problem in problems]
        # A rewrite that pools equal outcomes changes an array's length with the data, and NumPyro would compile anew.
        shapes = {tuple(given.values.shape for given in program.inputs.values()) for program in programs}
        return self if len(shapes) == 1 else replace(self, request=replace(self.request, rewrite=False))

    def batch(self, first: int, count: int) -> list[Record]:
        complete, data = self.accrual.draw(
            self.truth, first, self.batch_size, self._rng(first, 0), self.observed_outcomes
        )
        true_values = np.zeros((self.batch_size, len(self.keys)))
        for position, (name, column) in enumerate(find_element(complete.bound, key) for key in self.keys):
            true_values[:, position] = complete.shown(name)[:, column]
        records: list[Record] = [{"truth": row.tolist()} for row in true_values[:count]]
        for number, (look, drawn) in enumerate(zip(self.accrual.looks, data, strict=True)):
            analyse_all = self.observed_outcomes is not None and look is self.accrual.looks[-1]
            ongoing = [trial for trial, record in enumerate(records) if analyse_all or "rule" not in record]
            outcomes = [{name: values[trial] for name, values in drawn.items()} for trial in ongoing]
            analyses = self._analyses(
                look, outcomes, [records[trial] for trial in ongoing], self._rng(first, 1 + number)
            )
            for position, analysis in zip(ongoing, analyses, strict=True):
                record = records[position]
                if analyse_all and analysis:
                    record["met_at_end"] = analysis.met
                if "rule" not in record:
                    record |= {
                        "look": number,
                        "mean": analysis and analysis.means,
                        "covered": analysis and analysis.covered,
                    }
                    record |= {"rule": analysis.met.index(True)} if analysis and any(analysis.met) else {}
        return records

    def _analyses(
        self, look: Look, data: list[Outcomes], records: list[Record], rng: np.random.Generator
    ) -> Iterator[Analysis | None]:
        batched = self.batched and data
        sampler = (
            importance.ImportanceSampler.of(self.accrual.blank(look), self.accrual.outcomes, self.keys)
            if batched
            else None
        )
        importance_samples = sampler.posteriors(data, rng) if sampler else [None] * len(data)
        for outcomes, record, weighted in zip(data, records, importance_samples, strict=True):
            if weighted is not None:
                record.setdefault("fits", []).append(importance.NAME)
                yield self._analyse_weighted(weighted, record["truth"])
                continue
            problem = partial(self.accrual.observing, look, outcomes)
            backend = "auto" if self.backend == IMPORTANCE else self.backend
            request = replace(self.request, seed=int(rng.integers(2**31)))
            before = dict(record)
            posterior = fit_replicate(problem, backend, request, record)
            if "status" in record and "status" not in before and not request.rewrite:
                del record["status"], record["reason"]
                posterior = fit_replicate(problem, backend, replace(request, rewrite=True), record)
            yield self._analyse_fit(posterior, record["truth"]) if posterior else None

    def _analyse_weighted(self, posterior: importance.WeightedDraws, truth: Sequence[float]) -> Analysis:
        values = posterior.values
        weights = posterior.weights
        met = []
        with np.errstate(all="ignore"):
            for rule in self.rules:
                indicators = (Evaluator({}).on_arrays(event, values) != 0 for event in rule.events.values())
                met.append(bool(rule.met([weights @ indicator for indicator in indicators])))
            means = [float(weights @ values[key]) for key in self.keys]
        tail = (1 - self.request.level) / 2
        covered = [
            bool(min(weights @ (values[key] <= true_value), weights @ (values[key] >= true_value)) >= tail)
            for key, true_value in zip(self.keys, truth, strict=True)
        ]
        return Analysis(met, means, covered)

    def _analyse_fit(self, posterior: Posterior, truth: Sequence[float]) -> Analysis:
        met = [bool(rule.met([posterior.probability(event) for event in rule.events.values()])) for rule in self.rules]
        table = posterior.table
        bound = posterior.problem.bound
        keys = [posterior.keys(name)[position] for name, position in (find_element(bound, key) for key in self.keys)]
        table = table | posterior.rows({ElementKey(key).variable for key in keys if key not in table}, posterior.level)
        rows = [{name: math.nan if value is None else value for name, value in table[key].items()} for key in keys]
        covered = [row["lower"] <= true_value <= row["upper"] for row, true_value in zip(rows, truth, strict=True)]
        return Analysis(met, [row["mean"] for row in rows], covered)

    def _stops(self, records: Sequence[Record]) -> list[list[float]]:
        counts = np.zeros((len(self.rules), len(self.accrual.looks)))
        for record in records:
            if "rule" in record:
                counts[record["rule"], record["look"]] += 1
        return (counts / len(records)).tolist()  # type: ignore[no-any-return]

    def design(self, scenario: Scenario, records: Sequence[Record], estimands: Sequence[str]) -> Design:
        """A failed fit decides nothing, so its trial goes on. If it was the last, its interval counts as a miss."""
        counts = tally(records)
        answered = [record for record in records if record["mean"] is not None]
        estimates = []
        for position in map(self.keys.index, estimands):
            true_values = np.array([record["truth"][position] for record in records])
            errors = np.array([record["mean"][position] - record["truth"][position] for record in answered])
            coverage = sum(record["covered"][position] for record in answered) / len(records)
            bias, rmse, bias_error = _bias_and_rmse(errors)
            fixed = float(true_values[0]) if np.isfinite(true_values).all() and np.ptp(true_values) == 0 else None
            if np.isfinite(true_values).all():
                estimates.append(
                    Estimate(
                        self.keys[position], fixed, bias, rmse, coverage, bias_error, proportion_error(coverage, counts)
                    )
                )
        looks = [look.n for look in self.accrual.looks]
        return Design(self.accrual.problem.prior, scenario, looks, self._stops(records), estimates, None, counts)

    def outlook(self, records: Sequence[Record]) -> Outlook:
        at_end = np.sum([record.get("met_at_end", [False] * len(self.rules)) for record in records], axis=0)
        return Outlook(
            [sum(by_look) for by_look in self._stops(records)], (at_end / len(records)).tolist(), tally(records)
        )


def _bias_and_rmse(errors: Array) -> tuple[float | None, float | None, float | None]:
    """The bias, the root mean squared error and the bias's Monte Carlo error."""
    with np.errstate(all="ignore"):
        if len(errors) < 2 or not np.isfinite(mse := (errors**2).mean()):
            return None, None, None
    return float(errors.mean()), math.sqrt(mse), float(errors.std(ddof=1)) / math.sqrt(len(errors))
