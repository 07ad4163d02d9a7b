"""Recomputes the cases' published figures, through the public calls."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import numpy as np

from ..analysis.monte_carlo import effective_size, probability_of, value_probabilities
from ..errors import InputError
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..inference.progress import Progress
from ..inference.summary import HIGH_PARETO_K, Row
from ..inference.workers.executor import Executor
from ..model.keys import ElementKey
from ..numerics.arrays import Array
from ..numerics.convergence import array_stats, pareto_k
from ..registry.case import Case, now
from ..registry.figures import Computed, Figure
from ..registry.resolve import BOOK_DATA
from ..report.progress import progress_display
from . import calls
from .arguments import DataArguments
from .fit import Fit

ERRORS = 4.5  # Monte Carlo errors allowed: a false alarm in about one of a thousand runs of 150 figures

type Status = Literal["match", "erratum", "surrogate-input", "needs-data", "differs"]

_OF_MOMENTS: dict[str, Callable[[float, float], float]] = {
    "mean": lambda mean, sd: mean,
    "sd": lambda mean, sd: sd,
    "variance": lambda mean, sd: sd**2,
    "gamma_shape": lambda mean, sd: (mean / sd) ** 2,
    "gamma_rate": lambda mean, sd: mean / sd**2,
    "beta_alpha": lambda mean, sd: mean * (mean * (1 - mean) / sd**2 - 1),
    "beta_beta": lambda mean, sd: (1 - mean) * (mean * (1 - mean) / sd**2 - 1),
}
_SIDES = {"median": 0, "lower": -1, "upper": 1, "hpd_lower": -1, "hpd_upper": 1}


@dataclass(frozen=True)
class Check:
    case: str
    example: str
    figure: str
    published: float
    ours: float | None
    status: Status
    backend: str
    printed: str
    data: str  # their origin
    note: str = ""


def verify(
    *cases: str | Case,
    backends: Sequence[str] = ("auto",),
    seed: int | None = None,
    book_data: str | os.PathLike[str] | None = None,
    progress: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
) -> list[Check]:
    """Every figure of the given cases, or of all of them, on each backend."""
    chosen = [calls.case(case) if isinstance(case, str) else case for case in cases] or calls.cases()
    names = [backends] if isinstance(backends, str) else backends or ["auto"]
    executor, installed = Executor(workers, scheduler), all(isinstance(case, str) for case in cases)
    # A case holds functions, which only Dask can send. Local workers find an installed one by its name.
    executor = executor.suited_to(len(chosen) * len(names)) if installed or scheduler else Executor(1)
    folder = book_data or os.environ.get(BOOK_DATA)
    folder = Path(folder).absolute() if folder and scheduler else book_data
    subjects = cases or [case.name for case in chosen]
    tasks = [(case, name, seed, folder, progress and executor.stays_here) for case in subjects for name in names]
    checked = executor.map(_check_case, tasks, progress_display(progress), "cases")
    return [check for checks in checked for check in checks]


def _check_case(task: tuple[str | Case, str, int | None, Any, bool], progress: Progress) -> list[Check]:
    case, *options = task
    bench = Workbench(calls.case(case) if isinstance(case, str) else case, *options)  # type: ignore[arg-type]
    return [_check(figure, bench) for figure in now(bench.case.figures)]


@dataclass
class Workbench:
    """One case's data and fits, each made once. A fit that has not converged fails every figure that uses it."""

    case: Case
    backend: str = "auto"
    seed: int | None = None
    book_data: str | os.PathLike[str] | None = None
    progress: bool = False
    used: list[Fit] = field(default_factory=list)  # by the figure in hand
    _kept: dict[object, Any] = field(default_factory=dict)

    def once[T](self, key: object, make: Callable[[], T]) -> T:
        """For a result that several figures share."""
        if key not in self._kept:
            before = len(self.used)
            self._kept[key] = make(), self.used[before:]
        result: T = self._kept[key][0]
        self.used += self._kept[key][1]
        return result

    def problem(self, variant: str | None = None) -> Problem:
        arguments: DataArguments = {"book_data": self.book_data}
        return self.once(("data", variant), lambda: calls.plan(self.case.only(variant), None, False, arguments).problem)

    def data(self, variant: str | None = None) -> Mapping[str, Array]:
        return self.problem(variant).inputs.values

    def fit(self, variant: str | None = None, prior: str | None = None, **options: Any) -> Fit:
        """`options` are those of `bayesbio.fit`."""
        return self._fit(("fit", variant, prior, repr(options)), lambda: self.case.only(variant), prior, options)

    def fit_for(self, figure: Figure) -> Fit:
        options = {"values": figure.values} if figure.values else {}
        if figure.derived is None:
            return self.fit(figure.variant, figure.prior, **options)
        key = (figure.variant, figure.prior, repr(options), figure.of, figure.derived)
        return self._fit(key, lambda: _subject(self.case, figure), figure.prior, options)

    def _fit(self, key: object, subject: Callable[[], Case], prior: str | None, options: Mapping[str, Any]) -> Fit:
        def make() -> Fit:
            usual = {"backend": self.backend, "seed": self.seed, "book_data": self.book_data, "progress": self.progress}
            self.used.append(fit := calls.fit(subject(), prior=prior, **{**usual, **options}))
            return fit

        return self.once(key, make)


def _check(figure: Figure | Computed, bench: Workbench) -> Check:
    bench.used.clear()
    origin, ours, note = bench.problem(figure.variant).data.origin, None, figure.erratum.why if figure.erratum else ""
    status: Status = "needs-data"
    if not figure.needs_data or origin == "real":
        ours, agrees = _compute(figure, bench) if isinstance(figure, Computed) else _compare(figure, bench)
        origin = bench.used[0].problem.data.origin if isinstance(figure, Figure) else origin
        made_so = figure.surrogate_input and origin == "surrogate"
        status = "erratum" if figure.erratum else "surrogate-input" if made_so else "match"
        if not all(fit.converged for fit in bench.used):
            status, note = "differs", "The fit did not converge."
        elif not agrees:
            status = "differs"
    if status == "erratum" and figure.erratum:
        note = f"The right value is {figure.erratum.right}. {note}"
    backend, printed = bench.used[0].backend if bench.used else "", figure.published
    return Check(
        bench.case.name, figure.example, figure.title, float(printed), ours, status, backend, printed, origin, note
    )


def _target(figure: Figure | Computed) -> Decimal:
    return Decimal(figure.erratum.right if figure.erratum else figure.published)


def _agrees(figure: Figure | Computed, ours: float, error: float) -> bool:
    rounding = float(Decimal(1).scaleb(int(_target(figure).as_tuple().exponent))) * (0.5 + 1e-9)
    return abs(ours - float(_target(figure))) <= rounding + figure.slack + ERRORS * error


def _compute(figure: Computed, bench: Workbench) -> tuple[float, bool]:
    ours, error = found if isinstance(found := figure.compute(bench), tuple) else (found, 0.0)
    return float(ours), _agrees(figure, float(ours), error)


def _subject(case: Case, figure: Figure) -> Case:
    own = case.only(figure.variant)
    assert figure.derived is not None
    model = own.model.copy()
    model.derive(figure.of, figure.derived(model))
    return replace(own, model=model)


def _compare(figure: Figure, bench: Workbench) -> tuple[float, bool]:
    """Ours, and whether it is the target to within the rounding and the Monte Carlo error of both."""
    target, own = _target(figure), bench.fit_for(figure)
    fit = own.posterior if figure.predicted_at is None else own.predict(values=figure.predicted_at).simulated
    if figure.statistic == "mode":
        if "mode" not in _row(figure, fit):
            raise InputError(f"Only an integer quantity has a mode that can be verified, and {figure.of} is not one.")
        shares = value_probabilities(fit, figure.of)
        mode, theirs = (
            max(shares, key=lambda value: shares[value].value),
            shares.get(int(target)) if target % 1 == 0 else None,
        )
        return mode, theirs is not None and shares[mode].value - theirs.value <= ERRORS * (shares[mode].mcse or 0)
    ours, error, size, exact = _estimate(figure, fit)
    published_error = error * math.sqrt(size / figure.draws) if figure.draws and not figure.erratum else 0
    return ours, _agrees(figure, ours, math.hypot(0 if exact else error, published_error))


def _row(figure: Figure, fit: Posterior) -> Row:
    fit.element(figure.of)  # refuses an unknown key, with the nearest one
    return fit.rows([ElementKey(figure.of).variable], figure.level)[figure.of]


def _estimate(figure: Figure, fit: Posterior) -> tuple[float, float, float, bool]:
    """The figure, its Monte Carlo error were it from the draws, what they are worth, and whether it is exact."""
    if figure.statistic == "probability":
        from ..frontends.queries import parse_event

        found = probability_of(fit, event := parse_event(figure.of))
        size = effective_size(fit, fit.evaluate(event))
        return found.value, found.mcse or math.sqrt(found.value * (1 - found.value) / size), size, found.mcse is None
    row, draws = _row(figure, fit), fit.element(figure.of)
    exact, size = figure.of in fit.exact.marginals, effective_size(fit, draws)
    if figure.statistic in _SIDES:
        below = (1 + _SIDES[figure.statistic] * figure.level) / 2
        if exact:  # the draws would only add noise to it
            step = min(math.sqrt(below * (1 - below) / size), below / 2, (1 - below) / 2)
            error = float(np.ptp(fit.exact.marginals[figure.of].quantile(np.array([below - step, below + step])))) / 2
        else:
            error = float(array_stats().mcse(draws, method="quantile", prob=below))
        # The shortest interval of a sample can slide, so its ends vary about twice as much as a quantile does.
        return row[figure.statistic] or 0.0, error * (2 if figure.statistic.startswith("hpd") else 1), size, exact
    mean, sd, formula = row["mean"], row["sd"], _OF_MOMENTS[figure.statistic]
    if mean is None or sd is None:
        # A publication may average the draws of a ratio. That can be repeated if its denominator stays far from zero.
        if not np.isfinite(draws).all() or pareto_k(np.sort(draws, axis=None)) > HIGH_PARETO_K:
            raise InputError(f"{figure.of} has no finite mean and SD, so only its quantiles can be verified.")
        mean, sd, exact = float(draws.mean()), float(draws.std(ddof=1)), False
    shifted = (
        formula(mean + sd / math.sqrt(size), sd),
        formula(mean, sd + float(array_stats().mcse(draws, method="sd"))),
    )
    return (ours := formula(mean, sd)), math.hypot(*(value - ours for value in shifted)), size, exact
