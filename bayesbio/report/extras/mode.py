"""`--mode`: the posterior's mode, beside its normal approximation and maximum likelihood."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ...analysis.shape.likelihood import likelihood_of
from ...analysis.shape.modes import marginal_mode, normal_approximation
from ...errors import InputError
from ...inference.posterior import Posterior
from ...inference.summary import Row
from .. import numbers
from ..blocks import Block, Line, Table
from ..estimates import TRUNCATED_ROWS
from ..labels import Labels

METHODS = {"laplace": "normal approximation", "maximum_likelihood": "maximum likelihood"}
COLUMNS = ("estimate", "sd", "lower", "upper")
NOTE = (
    "The posterior row gives the marginal mode, and the normal approximation the joint mode. The maximum likelihood "
    "row gives the estimate, its standard error and its profile-likelihood confidence interval."
)


def _keys(fit: Posterior) -> list[str]:
    """Long vectors are left out, unless they are monitored."""
    keys_by_name = {name: fit.keys(name) for name in fit.names}
    return [
        key for name, keys in keys_by_name.items() if len(keys) <= TRUNCATED_ROWS or name in fit.monitor for key in keys
    ]


def _maximisation_record(method: str, fit: Posterior, keys: Sequence[str], level: float) -> dict[str, Any]:
    try:
        likelihood = likelihood_of(fit) if method == "maximum_likelihood" else None
        optimum = likelihood or normal_approximation(fit.problem)
    except InputError as error:
        return {"refused": str(error)}
    estimates = optimum.estimates
    sds = optimum.sds
    intervals = optimum.intervals(level)
    limits = {
        key: likelihood.profile_interval(key, level) if likelihood else intervals[key] for key in keys if key in sds
    }
    rows = {
        key: dict(zip(COLUMNS, (estimates[key], sds[key], *interval), strict=True)) for key, interval in limits.items()
    }
    return {"summary": rows, "notes": optimum.notes} | (
        {"log_likelihood": likelihood.log_likelihood, "parameters": likelihood.parameters} if likelihood else {}
    )


def record(fit: Posterior, arguments: Sequence[str]) -> Any:
    keys = _keys(fit)
    marginal = {key: asdict(marginal_mode(fit, key)) for key in keys}
    return {"marginal": marginal} | {method: _maximisation_record(method, fit, keys, fit.level) for method in METHODS}


def _format_estimate(value: float, decimals: int | None, posterior: Row) -> str:
    """With the posterior's digits, unless a long tail makes those too few for a positive quantity."""
    coarse = decimals is not None and 0 < value < 10 ** (1 - decimals) and (posterior["lower"] or 0) > 0
    return numbers.significant(value) if coarse and "mode" not in posterior else numbers.fixed(value, decimals)


def _table(labels: Labels, fits: Sequence[Posterior], title: str) -> Table:
    keys = _keys(fits[0])
    level = labels.findings.level
    lines: list[Line] = []
    maxima = {name: _maximisation_record(method, fits[0], keys, level) for method, name in METHODS.items()}
    for key in keys:
        rows = []
        decimals = numbers.decimals_of(fits[0].table[key])
        for fit in (fit for fit in fits if key in fit.table):
            mode = marginal_mode(fit, key)
            row = fit.table[key]
            mode_decimals = numbers.decimals_for(mode.mcse) if mode.mcse else 0 if "mode" in row else decimals
            error = numbers.significant(mode.mcse, 1) if mode.mcse else ""
            name = f"posterior, {labels.backend(fit)}" if fits[1:] else "posterior"
            rows.append(
                [
                    name,
                    numbers.fixed(mode.value, mode_decimals)
                    if mode.mcse
                    else _format_estimate(mode.value, mode_decimals, row),
                    *numbers.estimates(row, COLUMNS[1:]),
                    error,
                ]
            )
        for name, maximum in maxima.items():
            if row := maximum.get("summary", {}).get(key):
                rows.append(
                    [name, *(_format_estimate(row[column], decimals, fits[0].table[key]) for column in COLUMNS), ""]
                )
        names, *columns = zip(*rows, strict=True)
        aligned = zip(names, *map(numbers.align_decimal_points, columns), strict=True)
        lines += [Line([key]), *(Line(cells, indented=True) for cells in aligned)]
    notes = [NOTE, *dict.fromkeys(note for maximum in maxima.values() for note in maximum.get("notes", ()))]
    refusals = {name: maximum["refused"] for name, maximum in maxima.items() if "refused" in maximum}
    for reason in dict.fromkeys(refusals.values()):
        notes.append(f"No {' or '.join(name for name in refusals if refusals[name] == reason)}: {reason}")
    limit_names = [numbers.percent((1 + side * level) / 2) for side in (-1, 1)]
    return Table(title, ["", "mode", "SD", *limit_names, "MCSE"], lines, notes=notes).without_empty_columns()


def blocks(labels: Labels, arguments: Sequence[str]) -> list[Block]:
    return [
        _table(labels, group.fits, ": ".join(filter(None, ("Modes", labels.group(group)))) + labels.flags(group.fits))
        for group in labels.findings.groups
    ]
