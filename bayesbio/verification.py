"""Recomputes the cases' published figures, through the public calls."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from . import api
from .analysis.monte_carlo import effective_size, probability_of, value_probabilities
from .errors import InputError
from .inference.diagnostics import array_stats
from .inference.posterior import Posterior
from .inference.summary import Row
from .registry.case import Case
from .registry.figures import Figure
from .results import Fit

ERRORS = 4.5  # Monte Carlo errors allowed: a false alarm in about one of a thousand runs of 150 figures
DRAWS = 4000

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
) -> list[Check]:
    """Every figure of the given cases, or of all of them, on each backend."""
    chosen = [api.case(case) if isinstance(case, str) else case for case in cases] or api.cases()
    names = [backends] if isinstance(backends, str) else backends or ["auto"]
    return [check for case in chosen for name in names for check in _checks(case, name, seed, book_data, progress)]


def _checks(
    case: Case, backend: str, seed: int | None, book_data: str | os.PathLike[str] | None, progress: bool
) -> Iterator[Check]:
    fits: dict[object, Fit] = {}
    for figure in case.figures:
        setting = (figure.variant, figure.prior, repr(figure.values), figure.derived and (figure.of, figure.derived))
        if setting not in fits:
            fits[setting] = api.fit(
                _subject(case, figure),
                backend=backend,
                prior=figure.prior,
                values=figure.values,
                seed=seed,
                draws=DRAWS,
                book_data=book_data,
                progress=progress,
            )
        fit, ours, note = fits[setting], None, figure.erratum.why if figure.erratum else ""
        origin = fit.problem.data.origin
        status: Status = "needs-data"
        if not figure.needs_data or origin == "real":
            source = fit if figure.predicted_at is None else fit.predict(values=figure.predicted_at).simulated
            ours, agrees = _compare(figure, source)
            made_so = figure.surrogate_input and origin == "surrogate"
            status = "erratum" if figure.erratum else "surrogate-input" if made_so else "match"
            if not agrees or not fit.converged:
                status, note = "differs", note if fit.converged else "The fit did not converge."
        if status == "erratum" and figure.erratum:
            note = f"The right value is {figure.erratum.right}. {note}"
        yield Check(
            case.name,
            figure.example,
            figure.title,
            float(figure.published),
            ours,
            status,
            fit.backend,
            figure.published,
            origin,
            note,
        )


def _subject(case: Case, figure: Figure) -> Case:
    own = case.only(figure.variant)
    if figure.derived is None:
        return own
    model = own.model.copy()
    model.derive(figure.of, figure.derived(model))
    return replace(own, model=model)


def _compare(figure: Figure, fit: Posterior) -> tuple[float, bool]:
    """Ours, and whether it is the target to within the rounding and the Monte Carlo error of both."""
    target = Decimal(figure.erratum.right if figure.erratum else figure.published)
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
    rounding = float(Decimal(1).scaleb(int(target.as_tuple().exponent))) / 2
    return ours, abs(ours - float(target)) <= rounding + ERRORS * math.hypot(0 if exact else error, published_error)


def _row(figure: Figure, fit: Posterior) -> Row:
    fit.element(figure.of)  # refuses an unknown key, with the nearest one
    return fit.rows([figure.of.partition("[")[0]], figure.level)[figure.of]


def _estimate(figure: Figure, fit: Posterior) -> tuple[float, float, float, bool]:
    """The figure, its Monte Carlo error were it from the draws, what they are worth, and whether it is exact."""
    if figure.statistic == "probability":
        from .readers.queries import parse_event

        found = probability_of(fit, event := parse_event(figure.of))
        size = effective_size(fit, fit.evaluate(event))
        return found.value, found.mcse or math.sqrt(found.value * (1 - found.value) / size), size, found.mcse is None
    row, draws = _row(figure, fit), fit.element(figure.of)
    exact, size = figure.of in fit.exact.marginals, effective_size(fit, draws)
    if figure.statistic in _SIDES:
        below = (1 + _SIDES[figure.statistic] * figure.level) / 2
        error = float(array_stats().mcse(draws, method="quantile", prob=below))
        # The shortest interval of a sample can slide, so its ends vary about twice as much as a quantile does.
        return row[figure.statistic] or 0.0, error * (2 if figure.statistic.startswith("hpd") else 1), size, exact
    mean, sd, formula = row["mean"], row["sd"], _OF_MOMENTS[figure.statistic]
    if mean is None or sd is None:
        raise InputError(f"{figure.of} has no finite mean and SD, so only its quantiles can be verified.")
    shifted = (
        formula(mean + sd / math.sqrt(size), sd),
        formula(mean, sd + float(array_stats().mcse(draws, method="sd"))),
    )
    return (ours := formula(mean, sd)), math.hypot(*(value - ours for value in shifted)), size, exact
