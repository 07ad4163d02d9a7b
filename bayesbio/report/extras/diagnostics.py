"""`--diagnostics`: the tests of WinBUGS and coda."""

from collections.abc import Callable, Sequence
from typing import Any

from ...analysis.convergence.classical import independent_draws_needed
from ...analysis.convergence.diagnosis import NO_CHAINS, TESTS, Record, diagnose, worst
from ...inference.posterior import Posterior
from ..blocks import Block, Line, Table, Text
from ..estimates import fit_line
from ..labels import Labels
from ..numbers import fixed, on_the_point, significant

SLOWEST = 3  # elements that are shown as well as the leading ones


def record(fit: Posterior, arguments: Sequence[str]) -> Any:
    return None if fit.independent else {name: diagnose(fit, test) for name, test in TESTS.items()}


def _count(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def _stationarity(geweke: Record, welch: Record) -> list[str]:
    passed = _count([p > 0.05 for p in geweke["p"]])
    found = [fixed(worst(geweke["z"]), 2), passed, _count(welch["stationary"]), fixed(worst(welch["discard"]), 0)]
    return [*found, significant(worst(welch["half_width"])), _count(welch["accurate"])]


def _run_length(own: Record) -> list[str]:
    return [fixed(worst(own[name]), digits) for name, digits in (("burn_in", 0), ("total", 0), ("dependence", 1))]


def _between(own: Record) -> list[str]:
    return [fixed(own[name], 3) for name in ("psrf", "upper", "interval_ratio")]


def _errors(own: Record) -> list[str]:
    errors = (significant(own[name]) for name in ("naive", "batch_means", "spectral"))
    return [*errors, fixed(own["ess"], 0), fixed(own["batch_correlation"], 2)]


def _shown(labels: Labels, fit: Posterior) -> list[str]:
    group = labels.group_of[fit]
    monitored = (key for name in fit.monitor for key in fit.keys(name))
    own = fit.table if fit.problem.bare and not fit.table.keys() & {*group.leading, *group.slowest[:SLOWEST]} else ()
    return [
        key for key in dict.fromkeys([*group.leading, *group.slowest[:SLOWEST], *monitored, *own]) if key in fit.table
    ]


def _lines(labels: Labels, fits: Sequence[Posterior], cells: Callable[..., list[str]], *tests: str) -> list[Line]:
    rows: dict[str, dict[Posterior, list[str]]] = {}
    for fit in fits:
        found = [diagnose(fit, TESTS[test], _shown(labels, fit)) for test in tests]
        for key in found[0]:
            rows.setdefault(key, {})[fit] = cells(*(each[key] for each in found))
    columns = zip(*(texts for own in rows.values() for texts in own.values()), strict=True)
    aligned, lines = zip(*map(on_the_point, columns), strict=True), []
    for key, own in rows.items():
        if len(labels.findings.fits) == 1:
            lines.append(Line([key, *next(aligned)], failed=not fits[0].converged))
        else:
            lines += [Line([key]), *(fit_line(labels, fit, next(aligned), indented=True) for fit in own)]
    return lines


def blocks(labels: Labels, arguments: Sequence[str]) -> Sequence[Block]:
    if not (fits := [fit for fit in labels.findings.fits if not fit.independent]):
        return [Text(NO_CHAINS)]
    least, flags = independent_draws_needed(), labels.flags(fits)
    long = [fit for fit in fits if fit.settings.draws >= least]
    several = [fit for fit in fits if fit.settings.chains > 1]
    tables = [
        Table(
            f"Geweke's and Heidelberger and Welch's tests of each chain{flags}",
            ["", "Geweke z", "pass", "stationary", "discard", "half-width", "accurate"],
            _lines(labels, fits, _stationarity, "geweke", "heidelberger_welch"),
            optional=("half-width", "discard"),
            notes=[
                "Each value is that of the worst chain, and each count is a number of chains. One converged chain in "
                "20 fails Geweke's test by chance. Accurate means that the half-width is within 10% of the mean, "
                "which is not possible for a mean near 0."
            ],
        ),
        Table(
            f"Raftery and Lewis's run length for the 2.5% quantile, to within 0.005{flags}",
            ["", "burn-in", "total", "dependence"],
            _lines(labels, long, _run_length, "raftery_lewis"),
            notes=[f"For the worst chain. Independent draws would need {least:,}; over 5 times that is poor mixing."],
        ),
        Table(
            f"Gelman and Rubin's potential scale reduction factor (PSRF){flags}",
            ["", "PSRF", "97.5% limit", "80% interval ratio"],
            _lines(labels, several, _between, "gelman_rubin"),
            notes=["Each is a ratio of the pooled spread to the within-chain spread, and should be below 1.1."],
        ),
        Table(
            f"Monte Carlo standard error of the mean{flags}",
            ["", "naive", "batch means", "spectral", "ESS", "batch correlation"],
            _lines(labels, fits, _errors, "monte_carlo_errors"),
            optional=("naive", "ESS"),
            notes=[
                "The naive error ignores autocorrelation. The batch means error is too small if the "
                "batch correlation is above 0.1."
            ],
        ),
    ]
    remarks = [f"Raftery and Lewis's run length needs {least:,} draws in each chain."] * (len(long) < len(fits))
    remarks += ["Gelman and Rubin's diagnostic needs two chains or more."] * (len(several) < len(fits))
    return [*(table for table in tables if table.lines), *map(Text, remarks)]
