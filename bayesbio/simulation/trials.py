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
from .findings import Design, Estimate, Outlook, share_error
from .generation import Outcomes, is_censored
from .rules import Rule
from .truths import Scenario, Truth

IMPORTANCE = "importance"  # as a backend's name, it simulates even what could be enumerated
BATCH, ENGINE_BATCH = 50, 5
PILOTS = 3


@dataclass(frozen=True)
class Analysis:
    met: list[bool]  # by rule
    means: list[float]  # by quantity
    covered: list[bool]


@dataclass(frozen=True)
class Trials:
    accrual: Accrual
    rules: tuple[Rule, ...]
    keys: tuple[str, ...]
    truth: Truth
    backend: str
    request: Request
    in_hand: Outcomes | None = None  # from which every trial goes on. Each is then also analysed at the last look
    batched: bool = False

    @property
    def batch_size(self) -> int:
        return BATCH if self.batched else ENGINE_BATCH

    def _rng(self, first: int, purpose: int) -> np.random.Generator:
        """Priors share their simulated data, so that the differences between them are known more precisely."""
        return np.random.default_rng([self.request.seed or 0, first, purpose])

    def prepared(self) -> "Trials":
        """With the method chosen, by a look at a few trials. A truth that gives no data is refused here."""
        accrual, last = self.accrual, self.accrual.looks[-1]
        whole, (*earlier, data) = accrual.draw(self.truth, 0, PILOTS, self._rng(0, 0), self.in_hand)
        if accrual.counters and (earlier or self.in_hand):
            accrual.refuse_unless_additive(whole)
        plain = self.backend in ("auto", IMPORTANCE) and not is_censored(accrual.problem)
        if plain and importance.Sampler.of(accrual.blank(last), accrual.outcomes, self.keys):
            return replace(self, batched=True)
        problems = (accrual.observing(last, {name: own[at] for name, own in data.items()}) for at in range(PILOTS))
        programs = [Plan(problem, self.request.rewrite).program for problem in problems]
        # A rewrite that pools equal outcomes changes an array's length with the data, and NumPyro would compile anew.
        shapes = {tuple(given.values.shape for given in program.inputs.values()) for program in programs}
        return self if len(shapes) == 1 else replace(self, request=replace(self.request, rewrite=False))

    def batch(self, first: int, count: int) -> list[Record]:
        whole, data = self.accrual.draw(self.truth, first, self.batch_size, self._rng(first, 0), self.in_hand)
        true = np.zeros((self.batch_size, len(self.keys)))
        for at, (name, column) in enumerate(find_element(whole.bound, key) for key in self.keys):
            true[:, at] = whole.shown(name)[:, column]
        records: list[Record] = [{"truth": own.tolist()} for own in true[:count]]
        for number, (look, drawn) in enumerate(zip(self.accrual.looks, data, strict=True)):
            everyone = self.in_hand is not None and look is self.accrual.looks[-1]
            going = [at for at, record in enumerate(records) if everyone or "rule" not in record]
            outcomes = [{name: own[at] for name, own in drawn.items()} for at in going]
            analyses = self._analyses(look, outcomes, [records[at] for at in going], self._rng(first, 1 + number))
            for at, analysis in zip(going, analyses, strict=True):
                record = records[at]
                if everyone and analysis:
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
        sampler = importance.Sampler.of(self.accrual.blank(look), self.accrual.outcomes, self.keys) if batched else None
        quick = sampler.posteriors(data, rng) if sampler else [None] * len(data)
        for outcomes, record, weighted in zip(data, records, quick, strict=True):
            if weighted is not None:
                record.setdefault("fits", []).append(importance.NAME)
                yield self._of_weighted(weighted, record["truth"])
                continue
            problem = partial(self.accrual.observing, look, outcomes)
            backend = "auto" if self.backend == IMPORTANCE else self.backend
            request, before = replace(self.request, seed=int(rng.integers(2**31))), dict(record)
            posterior = fit_replicate(problem, backend, request, record)
            if "status" in record and "status" not in before and not request.rewrite:
                del record["status"], record["reason"]
                posterior = fit_replicate(problem, backend, replace(request, rewrite=True), record)
            yield self._of_fit(posterior, record["truth"]) if posterior else None

    def _of_weighted(self, posterior: importance.Weighted, truth: Sequence[float]) -> Analysis:
        values, weights = posterior.values, posterior.weights
        with np.errstate(all="ignore"):
            met = [
                bool(
                    rule.met(
                        [weights @ (Evaluator({}).on_arrays(event, values) != 0) for event in rule.events.values()]
                    )
                )
                for rule in self.rules
            ]
            means = [float(weights @ values[key]) for key in self.keys]
        tail = (1 - self.request.level) / 2
        covered = [
            bool(min(weights @ (values[key] <= true), weights @ (values[key] >= true)) >= tail)
            for key, true in zip(self.keys, truth, strict=True)
        ]
        return Analysis(met, means, covered)

    def _of_fit(self, posterior: Posterior, truth: Sequence[float]) -> Analysis:
        met = [bool(rule.met([posterior.probability(event) for event in rule.events.values()])) for rule in self.rules]
        table, bound = posterior.table, posterior.problem.bound
        keys = [posterior.keys(name)[at] for name, at in (find_element(bound, key) for key in self.keys)]
        table = table | posterior.rows({ElementKey(key).variable for key in keys if key not in table}, posterior.level)
        rows = [{name: math.nan if own is None else own for name, own in table[key].items()} for key in keys]
        covered = [row["lower"] <= true <= row["upper"] for row, true in zip(rows, truth, strict=True)]
        return Analysis(met, [row["mean"] for row in rows], covered)

    def _stops(self, records: Sequence[Record]) -> list[list[float]]:
        counts = np.zeros((len(self.rules), len(self.accrual.looks)))
        for record in records:
            if "rule" in record:
                counts[record["rule"], record["look"]] += 1
        return (counts / len(records)).tolist()  # type: ignore[no-any-return]

    def design(self, scenario: Scenario, records: Sequence[Record], judged: Sequence[str]) -> Design:
        """A failed fit decides nothing, so its trial goes on. If it was the last, its interval counts as a miss."""
        counted, answered = tally(records), [record for record in records if record["mean"] is not None]
        estimates = []
        for at in map(self.keys.index, judged):
            true = np.array([record["truth"][at] for record in records])
            errors = np.array([record["mean"][at] - record["truth"][at] for record in answered])
            coverage = sum(record["covered"][at] for record in answered) / len(records)
            bias, rmse, error = _moments(errors)
            fixed = float(true[0]) if np.isfinite(true).all() and np.ptp(true) == 0 else None
            if np.isfinite(true).all():
                estimates.append(
                    Estimate(self.keys[at], fixed, bias, rmse, coverage, error, share_error(coverage, counted))
                )
        looks = [look.n for look in self.accrual.looks]
        return Design(self.accrual.problem.prior, scenario, looks, self._stops(records), estimates, None, counted)

    def outlook(self, records: Sequence[Record]) -> Outlook:
        at_end = np.sum([record.get("met_at_end", [False] * len(self.rules)) for record in records], axis=0)
        return Outlook([sum(own) for own in self._stops(records)], (at_end / len(records)).tolist(), tally(records))


def _moments(errors: Array) -> tuple[float | None, float | None, float | None]:
    """The bias, the root mean square and the bias's Monte Carlo error."""
    with np.errstate(all="ignore"):
        if len(errors) < 2 or not np.isfinite(square := (errors**2).mean()):
            return None, None, None
    return float(errors.mean()), math.sqrt(square), float(errors.std(ddof=1)) / math.sqrt(len(errors))
