"""Recomputes the cases' published values, through the public calls."""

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

ALLOWED_MCSES = 4.5  # Monte Carlo standard errors: a false alarm in about one of a thousand runs of 150 values

type Status = Literal["match", "erratum", "surrogate-input", "needs-data", "differs"]

_FROM_MOMENTS: dict[str, Callable[[float, float], float]] = {
    "mean": lambda mean, sd: mean,
    "sd": lambda mean, sd: sd,
    "variance": lambda mean, sd: sd**2,
    "gamma_shape": lambda mean, sd: (mean / sd) ** 2,
    "gamma_rate": lambda mean, sd: mean / sd**2,
    "beta_alpha": lambda mean, sd: mean * (mean * (1 - mean) / sd**2 - 1),
    "beta_beta": lambda mean, sd: (1 - mean) * (mean * (1 - mean) / sd**2 - 1),
}
_QUANTILE_SIDES = {"median": 0, "lower": -1, "upper": 1, "hpd_lower": -1, "hpd_upper": 1}


@dataclass(frozen=True)
class Check:
    """One published value beside the value that bayesbio computes for it."""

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
    """Recompute the published values of case studies, and check that they agree.

    A value agrees if it is within the rounding of the published digits and 4.5 Monte Carlo standard errors.

    Parameters
    ----------
    *cases : str or Case
        The cases. By default, every installed case, which takes a long time.
    backends : list of str, default ["auto"]
        Each value is checked with each of these backends.
    seed : int, optional
        The same seed gives the same draws.
    book_data : path, optional
        The folder of the book's companion files, from which a case then reads its real data.
    progress : bool, default True
        Whether to show a progress bar.
    workers : int, optional
        The number of local processes. By default, as many as the cores and the work can use.
    scheduler : str, optional
        The address of a Dask cluster to use instead.

    Returns
    -------
    list of Check
        For each value: the `published` number, `ours`, and a `status` of "match", "erratum", "surrogate-input",
        "needs-data" or "differs".

    Examples
    --------
    >>> checks = bb.verify("screening", backends=["exact"], seed=1, progress=False)
    >>> any(check.status == "differs" for check in checks)
    False
    """
    chosen_cases = [calls.case(case) if isinstance(case, str) else case for case in cases] or calls.cases()
    backend_names = [backends] if isinstance(backends, str) else backends or ["auto"]
    executor = Executor(workers, scheduler)
    installed = all(isinstance(case, str) for case in cases)
    # A case holds functions, which only Dask can send. Local workers find an installed one by its name.
    executor = executor.suited_to(len(chosen_cases) * len(backend_names)) if installed or scheduler else Executor(1)
    folder = book_data or os.environ.get(BOOK_DATA)
    folder = Path(folder).absolute() if folder and scheduler else book_data
    subjects = cases or [case.name for case in chosen_cases]
    tasks = [
        (case, backend, seed, folder, progress and executor.stays_here)
        for case in subjects
        for backend in backend_names
    ]
    checked = executor.map(_check_case, tasks, progress_display(progress), "cases")
    return [check for checks in checked for check in checks]


def _check_case(task: tuple[str | Case, str, int | None, Any, bool], progress: Progress) -> list[Check]:
    case, *options = task
    bench = Workbench(calls.case(case) if isinstance(case, str) else case, *options)  # type: ignore[arg-type]
    return [_check(figure, bench) for figure in now(bench.case.figures)]


@dataclass
class Workbench:
    """One case's data and fits, each made only once, from which a `Computed` value is calculated.

    If a fit has not converged, every published value that uses it fails its check.

    Parameters
    ----------
    case : Case
        The case study.
    backend : str, default "auto"
        The backend of the fits.
    seed : int, optional
        The seed of the fits.
    book_data : path, optional
        The folder of the book's companion files.
    progress : bool, default False
        Whether to show a progress bar.

    Examples
    --------
    >>> bench = bb.Workbench(bb.case("stroke"))
    >>> bench.fit() is bench.fit()
    True
    """

    case: Case
    backend: str = "auto"
    seed: int | None = None
    book_data: str | os.PathLike[str] | None = None
    progress: bool = False
    used: list[Fit] = field(default_factory=list, init=False)  # the fits behind the value being checked
    _results: dict[object, Any] = field(default_factory=dict, init=False)

    def once[T](self, key: object, make: Callable[[], T]) -> T:
        """Compute a result the first time that it is asked for, and keep it for the other published values.

        Parameters
        ----------
        key : hashable
            Identifies the result.
        make : function
            Computes the result, from no arguments.

        Returns
        -------
        object
            What `make` returned.

        Examples
        --------
        >>> bench = bb.Workbench(bb.case("stroke"))
        >>> bench.once("mean", lambda: bench.fit().table["theta"]["mean"])
        0.125
        """
        if key not in self._results:
            before = len(self.used)
            self._results[key] = make(), self.used[before:]
        result: T = self._results[key][0]
        self.used += self._results[key][1]
        return result

    def problem(self, variant: str | None = None) -> Problem:
        """Return the case's model joined to its data, without fitting it.

        Parameters
        ----------
        variant : str, optional
            One of the case's variants. By default, the first.

        Returns
        -------
        Problem
            The model, its default prior and the data.

        Examples
        --------
        >>> bb.Workbench(bb.case("stroke")).problem().prior
        'ecass2'
        """
        arguments: DataArguments = {"book_data": self.book_data}
        return self.once(("data", variant), lambda: calls.plan(self.case.only(variant), None, False, arguments).problem)

    def data(self, variant: str | None = None) -> Mapping[str, Array]:
        """Return the case's data.

        Parameters
        ----------
        variant : str, optional
            One of the case's variants. By default, the first.

        Returns
        -------
        dict of str to numpy.ndarray
            The values that the model reads, by name.

        Examples
        --------
        >>> int(bb.Workbench(bb.case("stroke")).data()["n"])
        50
        """
        return self.problem(variant).inputs.values

    def fit(self, variant: str | None = None, prior: str | None = None, **options: Any) -> Fit:
        """Fit the case, or return the fit if it has already been made.

        Parameters
        ----------
        variant : str, optional
            One of the case's variants. By default, the first.
        prior : str, optional
            A named prior, or the text of one. By default, the case's first.
        **options
            Further arguments of `bb.fit`.

        Returns
        -------
        Fit
            The fit.

        Examples
        --------
        >>> bb.Workbench(bb.case("stroke")).fit(prior="flat").as_prior()
        {'theta': Beta(alpha=11, beta=41)}
        """
        return self._fit(("fit", variant, prior, repr(options)), lambda: self.case.only(variant), prior, options)

    def fit_for(self, figure: Figure) -> Fit:
        """Return the fit from which a published value is recomputed.

        Parameters
        ----------
        figure : Figure
            The published value, which names its variant, prior and data.

        Returns
        -------
        Fit
            The fit, with any quantity that `figure` derives.

        Examples
        --------
        >>> published = bb.Figure("notes, p. 3", "mean", "theta", "0.21", prior="flat")
        >>> bb.Workbench(bb.case("stroke")).fit_for(published).problem.prior
        'flat'
        """
        options = {"values": figure.values} if figure.values else {}
        if figure.derived is None:
            return self.fit(figure.variant, figure.prior, **options)
        key = (figure.variant, figure.prior, repr(options), figure.of, figure.derived)
        return self._fit(key, lambda: _with_derived_quantity(self.case, figure), figure.prior, options)

    def _fit(self, key: object, subject: Callable[[], Case], prior: str | None, options: Mapping[str, Any]) -> Fit:
        def make() -> Fit:
            defaults = {
                "backend": self.backend,
                "seed": self.seed,
                "book_data": self.book_data,
                "progress": self.progress,
            }
            self.used.append(fit := calls.fit(subject(), prior=prior, **{**defaults, **options}))
            return fit

        return self.once(key, make)


def _check(figure: Figure | Computed, bench: Workbench) -> Check:
    bench.used.clear()
    origin = bench.problem(figure.variant).data.origin
    ours = None
    note = figure.erratum.why if figure.erratum else ""
    status: Status = "needs-data"
    if not figure.needs_data or origin == "real":
        ours, agrees = _compute(figure, bench) if isinstance(figure, Computed) else _compare(figure, bench)
        origin = bench.used[0].problem.data.origin if isinstance(figure, Figure) else origin
        built_into_surrogate = figure.surrogate_input and origin == "surrogate"
        status = "erratum" if figure.erratum else "surrogate-input" if built_into_surrogate else "match"
        if not all(fit.converged for fit in bench.used):
            status = "differs"
            note = "The fit did not converge."
        elif not agrees:
            status = "differs"
    if status == "erratum" and figure.erratum:
        note = f"The right value is {figure.erratum.right}. {note}"
    backend = bench.used[0].backend if bench.used else ""
    printed = figure.published
    return Check(
        bench.case.name, figure.example, figure.title, float(printed), ours, status, backend, printed, origin, note
    )


def _target(figure: Figure | Computed) -> Decimal:
    return Decimal(figure.erratum.right if figure.erratum else figure.published)


def _agrees(figure: Figure | Computed, ours: float, mcse: float) -> bool:
    rounding = float(Decimal(1).scaleb(int(_target(figure).as_tuple().exponent))) * (0.5 + 1e-9)
    return abs(ours - float(_target(figure))) <= rounding + figure.slack + ALLOWED_MCSES * mcse


def _compute(figure: Computed, bench: Workbench) -> tuple[float, bool]:
    result = figure.compute(bench)
    ours, mcse = result if isinstance(result, tuple) else (result, 0.0)
    return float(ours), _agrees(figure, float(ours), mcse)


def _with_derived_quantity(case: Case, figure: Figure) -> Case:
    variant = case.only(figure.variant)
    assert figure.derived is not None
    model = variant.model.copy()
    model.derive(figure.of, figure.derived(model))
    return replace(variant, model=model)


def _compare(figure: Figure, bench: Workbench) -> tuple[float, bool]:
    """Our value, and whether it equals the target to within the rounding and the Monte Carlo error of both."""
    target = _target(figure)
    fit = bench.fit_for(figure)
    posterior = fit.posterior if figure.predicted_at is None else fit.predict(values=figure.predicted_at).simulated
    if figure.statistic == "mode":
        if "mode" not in _row(figure, posterior):
            raise InputError(f"Only an integer quantity has a mode that can be verified, and {figure.of} is not one.")
        probabilities = value_probabilities(posterior, figure.of)
        mode = max(probabilities, key=lambda value: probabilities[value].value)
        at_target = probabilities.get(int(target)) if target % 1 == 0 else None
        tolerance = ALLOWED_MCSES * (probabilities[mode].mcse or 0)
        return mode, at_target is not None and probabilities[mode].value - at_target.value <= tolerance
    ours, mcse, ess, is_exact = _estimate(figure, posterior)
    published_mcse = mcse * math.sqrt(ess / figure.draws) if figure.draws and not figure.erratum else 0
    return ours, _agrees(figure, ours, math.hypot(0 if is_exact else mcse, published_mcse))


def _row(figure: Figure, posterior: Posterior) -> Row:
    posterior.element(figure.of)  # refuses an unknown key, with the nearest one
    return posterior.rows([ElementKey(figure.of).variable], figure.level)[figure.of]


def _estimate(figure: Figure, posterior: Posterior) -> tuple[float, float, float, bool]:
    """The statistic, its Monte Carlo error had it come from the draws, their ESS, and whether it is exact."""
    if figure.statistic == "probability":
        from ..frontends.queries import parse_event

        probability = probability_of(posterior, event := parse_event(figure.of))
        ess = effective_size(posterior, posterior.evaluate(event))
        return (
            probability.value,
            probability.mcse or math.sqrt(probability.value * (1 - probability.value) / ess),
            ess,
            probability.mcse is None,
        )
    row = _row(figure, posterior)
    draws = posterior.element(figure.of)
    is_exact = figure.of in posterior.exact.marginals
    ess = effective_size(posterior, draws)
    if figure.statistic in _QUANTILE_SIDES:
        cumulative = (1 + _QUANTILE_SIDES[figure.statistic] * figure.level) / 2
        if is_exact:  # the draws would only add noise to it
            step = min(math.sqrt(cumulative * (1 - cumulative) / ess), cumulative / 2, (1 - cumulative) / 2)
            mcse = (
                float(
                    np.ptp(
                        posterior.exact.marginals[figure.of].quantile(np.array([cumulative - step, cumulative + step]))
                    )
                )
                / 2
            )
        else:
            mcse = float(array_stats().mcse(draws, method="quantile", prob=cumulative))
        # The shortest interval of a sample can slide, so its ends vary about twice as much as a quantile does.
        return row[figure.statistic] or 0.0, mcse * (2 if figure.statistic.startswith("hpd") else 1), ess, is_exact
    mean, sd = row["mean"], row["sd"]
    from_moments = _FROM_MOMENTS[figure.statistic]
    if mean is None or sd is None:
        # A publication may average the draws of a ratio. That can be repeated if its denominator stays far from zero.
        if not np.isfinite(draws).all() or pareto_k(np.sort(draws, axis=None)) > HIGH_PARETO_K:
            raise InputError(f"{figure.of} has no finite mean and SD, so only its quantiles can be verified.")
        mean, sd = float(draws.mean()), float(draws.std(ddof=1))
        is_exact = False
    shifted = (
        from_moments(mean + sd / math.sqrt(ess), sd),
        from_moments(mean, sd + float(array_stats().mcse(draws, method="sd"))),
    )
    ours = from_moments(mean, sd)
    return ours, math.hypot(*(value - ours for value in shifted)), ess, is_exact
