"""`--diagnostics`: the tests of WinBUGS and coda."""

from collections.abc import Callable, Sequence
from typing import Any

from ...analysis.convergence.classical import independent_draws_needed
from ...analysis.convergence.diagnosis import NO_CHAINS, TESTS, Record, diagnose, worst
from ...inference.posterior import Posterior
from ..blocks import Block, Line, Table, Text
from ..labels import Labels, fit_line
from ..numbers import align_decimal_points, fixed, significant

SLOWEST_SHOWN = 3  # the elements with the smallest ESS, which are shown as well as the leading ones


def record(fit: Posterior, arguments: Sequence[str]) -> Any:
    return None if fit.independent else {name: diagnose(fit, test) for name, test in TESTS.items()}


def _count(flags: Sequence[bool]) -> str:
    return f"{sum(flags)} of {len(flags)}"


def _stationarity(geweke: Record, heidelberger_welch: Record) -> list[str]:
    passed = _count([p > 0.05 for p in geweke["p"]])
    cells = [
        fixed(worst(geweke["z"]), 2),
        passed,
        _count(heidelberger_welch["stationary"]),
        fixed(worst(heidelberger_welch["discard"]), 0),
    ]
    return [*cells, significant(worst(heidelberger_welch["half_width"])), _count(heidelberger_welch["accurate"])]


def _run_length(result: Record) -> list[str]:
    return [fixed(worst(result[name]), digits) for name, digits in (("burn_in", 0), ("total", 0), ("dependence", 1))]


def _gelman_rubin(result: Record) -> list[str]:
    return [fixed(result[name], 3) for name in ("psrf", "upper", "interval_ratio")]


def _monte_carlo_errors(result: Record) -> list[str]:
    errors = (significant(result[name]) for name in ("naive", "batch_means", "spectral"))
    return [*errors, fixed(result["ess"], 0), fixed(result["batch_correlation"], 2)]


def _shown_keys(labels: Labels, fit: Posterior) -> list[str]:
    group = labels.group_of[fit]
    monitored = (key for name in fit.monitor for key in fit.keys(name))
    chain_keys = (
        fit.table
        if fit.problem.bare and not fit.table.keys() & {*group.leading, *group.slowest[:SLOWEST_SHOWN]}
        else ()
    )
    return [
        key
        for key in dict.fromkeys([*group.leading, *group.slowest[:SLOWEST_SHOWN], *monitored, *chain_keys])
        if key in fit.table
    ]


def _lines(labels: Labels, fits: Sequence[Posterior], cells: Callable[..., list[str]], *tests: str) -> list[Line]:
    rows: dict[str, dict[Posterior, list[str]]] = {}
    for fit in fits:
        results = [diagnose(fit, TESTS[test], _shown_keys(labels, fit)) for test in tests]
        for key in results[0]:
            rows.setdefault(key, {})[fit] = cells(*(result[key] for result in results))
    columns = zip(*(texts for cells_by_fit in rows.values() for texts in cells_by_fit.values()), strict=True)
    aligned = zip(*map(align_decimal_points, columns), strict=True)
    lines = []
    for key, cells_by_fit in rows.items():
        if len(labels.findings.fits) == 1:
            lines.append(Line([key, *next(aligned)], failed=not fits[0].converged))
        else:
            lines += [Line([key]), *(fit_line(labels, fit, next(aligned), indented=True) for fit in cells_by_fit)]
    return lines


def blocks(labels: Labels, arguments: Sequence[str]) -> Sequence[Block]:
    if not (fits := [fit for fit in labels.findings.fits if not fit.independent]):
        return [Text(NO_CHAINS)]
    min_draws = independent_draws_needed()
    flags = labels.flags(fits)
    long_enough = [fit for fit in fits if fit.settings.draws >= min_draws]
    multi_chain = [fit for fit in fits if fit.settings.chains > 1]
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
            _lines(labels, long_enough, _run_length, "raftery_lewis"),
            notes=[
                f"For the worst chain. Independent draws would need {min_draws:,}; over 5 times that is poor mixing."
            ],
        ),
        Table(
            f"Gelman and Rubin's potential scale reduction factor (PSRF){flags}",
            ["", "PSRF", "97.5% limit", "80% interval ratio"],
            _lines(labels, multi_chain, _gelman_rubin, "gelman_rubin"),
            notes=["Each is a ratio of the pooled spread to the within-chain spread, and should be below 1.1."],
        ),
        Table(
            f"Monte Carlo standard error of the mean{flags}",
            ["", "naive", "batch means", "spectral", "ESS", "batch correlation"],
            _lines(labels, fits, _monte_carlo_errors, "monte_carlo_errors"),
            optional=("naive", "ESS"),
            notes=[
                "The naive error ignores autocorrelation. The batch means error is too small if the "
                "batch correlation is above 0.1."
            ],
        ),
    ]
    remarks = []
    if len(long_enough) < len(fits):
        remarks.append(f"Raftery and Lewis's run length needs {min_draws:,} draws in each chain.")
    if len(multi_chain) < len(fits):
        remarks.append("Gelman and Rubin's diagnostic needs two chains or more.")
    return [*(table for table in tables if table.lines), *map(Text, remarks)]
