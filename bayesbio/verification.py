"""Recomputes the cases' published figures, through the public calls."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from . import api
from .analysis.monte_carlo import effective_size, probability_of, value_probabilities
from .inference.diagnostics import array_stats
from .inference.posterior import Posterior
from .registry.case import Case
from .registry.figures import Figure

ERRORS = 4.5  # Monte Carlo errors allowed: a false alarm in about one of a thousand runs of 150 figures
DRAWS = 4000

type Status = Literal["match", "erratum", "surrogate-input", "needs-data", "differs"]

_OF_MOMENTS = {
    "mean": lambda mean, sd: mean,
    "sd": lambda mean, sd: sd,
    "variance": lambda mean, sd: sd**2,
    "gamma_shape": lambda mean, sd: (mean / sd) ** 2,
    "gamma_rate": lambda mean, sd: mean / sd**2,
    "beta_alpha": lambda mean, sd: mean * (mean * (1 - mean) / sd**2 - 1),
    "beta_beta": lambda mean, sd: (1 - mean) * (mean * (1 - mean) / sd**2 - 1),
}
_QUANTILES = {"median": 0.5, "lower": 0.025, "upper": 0.975, "hpd_lower": 0.025, "hpd_upper": 0.975}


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
    names = [backends] if isinstance(backends, str) else backends
    return [check for case in chosen for name in names for check in _checks(case, name, seed, book_data, progress)]


def _checks(
    case: Case, backend: str, seed: int | None, book_data: str | os.PathLike[str] | None, progress: bool
) -> Iterator[Check]:
    fits = {
        (variant, prior): api.fit(
            case.only(variant),
            backend=backend,
            prior=prior,
            seed=seed,
            draws=DRAWS,
            book_data=book_data,
            progress=progress,
        )
        for variant, prior in dict.fromkeys((figure.variant, figure.prior) for figure in case.figures)
    }
    for figure in case.figures:
        fit, ours, note = fits[figure.variant, figure.prior], None, figure.erratum.why if figure.erratum else ""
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


def _compare(figure: Figure, fit: Posterior) -> tuple[float, bool]:
    """Ours, and whether it is the target to within the rounding and the Monte Carlo error of both."""
    target = Decimal(figure.erratum.right if figure.erratum else figure.published)
    if figure.statistic == "mode":
        shares = value_probabilities(fit, figure.of)
        mode, theirs = max(shares, key=lambda value: shares[value].value), shares.get(int(target))
        return mode, theirs is not None and shares[mode].value - theirs.value <= ERRORS * (shares[mode].mcse or 0)
    ours, error, size, exact = _estimate(figure, fit)
    published_error = error * math.sqrt(size / figure.draws) if figure.draws and not figure.erratum else 0
    rounding = float(Decimal(1).scaleb(int(target.as_tuple().exponent))) / 2
    return ours, abs(ours - float(target)) <= rounding + ERRORS * math.hypot(0 if exact else error, published_error)


def _estimate(figure: Figure, fit: Posterior) -> tuple[float, float, float, bool]:
    """The figure, its Monte Carlo error were it from the draws, what they are worth, and whether it is exact."""
    if figure.statistic == "probability":
        from .readers.queries import parse_event

        found = probability_of(fit, event := parse_event(figure.of))
        size = effective_size(fit, fit.evaluate(event))
        return found.value, found.mcse or math.sqrt(found.value * (1 - found.value) / size), size, found.mcse is None
    row, draws = fit.rows([figure.of.partition("[")[0]], 0.95)[figure.of], fit.element(figure.of)
    exact, size = figure.of in fit.exact.marginals, effective_size(fit, draws)
    if figure.statistic in _QUANTILES:
        error = float(array_stats().mcse(draws, method="quantile", prob=_QUANTILES[figure.statistic]))
        # The shortest interval of a sample can slide, so its ends vary about twice as much as a quantile does.
        return row[figure.statistic] or 0.0, error * (2 if figure.statistic.startswith("hpd") else 1), size, exact
    mean, sd, formula = row["mean"] or 0.0, row["sd"] or 0.0, _OF_MOMENTS[figure.statistic]
    shifted = (
        formula(mean + sd / math.sqrt(size), sd),
        formula(mean, sd + float(array_stats().mcse(draws, method="sd"))),
    )
    return (ours := formula(mean, sd)), math.hypot(*(value - ours for value in shifted)), size, exact
