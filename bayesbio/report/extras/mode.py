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
from ..estimates import FIRST_SHOWN
from ..labels import Labels

METHODS = {"laplace": "normal approximation", "maximum_likelihood": "maximum likelihood"}
COLUMNS = ("estimate", "sd", "lower", "upper")
NOTE = (
    "The posterior row gives the marginal mode, and the normal approximation the joint mode. The maximum likelihood "
    "row gives the estimate, its standard error and its profile-likelihood confidence interval."
)


def _keys(fit: Posterior) -> list[str]:
    """Long vectors are left to Python, unless they were asked for."""
    own = {name: fit.keys(name) for name in fit.names}
    return [key for name, keys in own.items() if len(keys) <= FIRST_SHOWN or name in fit.monitor for key in keys]


def _maximum(method: str, fit: Posterior, keys: Sequence[str], level: float) -> dict[str, Any]:
    try:
        likelihood = likelihood_of(fit) if method == "maximum_likelihood" else None
        peak = likelihood or normal_approximation(fit.problem)
    except InputError as error:
        return {"refused": str(error)}
    estimates, sds, intervals = peak.estimates, peak.sds, peak.intervals(level)
    limits = {
        key: likelihood.profile_interval(key, level) if likelihood else intervals[key] for key in keys if key in sds
    }
    rows = {key: dict(zip(COLUMNS, (estimates[key], sds[key], *ends), strict=True)) for key, ends in limits.items()}
    return {"summary": rows, "notes": peak.notes} | (
        {"log_likelihood": likelihood.log_likelihood, "parameters": likelihood.parameters} if likelihood else {}
    )


def record(fit: Posterior, arguments: Sequence[str]) -> Any:
    keys = _keys(fit)
    marginal = {key: asdict(marginal_mode(fit, key)) for key in keys}
    return {"marginal": marginal} | {method: _maximum(method, fit, keys, fit.level) for method in METHODS}


def _shown(value: float, decimals: int | None, posterior: Row) -> str:
    """With the posterior's digits, unless a long tail makes those too few for a positive quantity."""
    coarse = decimals is not None and 0 < value < 10 ** (1 - decimals) and (posterior["lower"] or 0) > 0
    return numbers.significant(value) if coarse and "mode" not in posterior else numbers.fixed(value, decimals)


def _table(labels: Labels, fits: Sequence[Posterior], title: str) -> Table:
    keys, level, lines = _keys(fits[0]), labels.findings.level, list[Line]()
    found = {name: _maximum(method, fits[0], keys, level) for method, name in METHODS.items()}
    for key in keys:
        rows, decimals = [], numbers.decimals_of(fits[0].table[key])
        for fit in (fit for fit in fits if key in fit.table):
            mode, row = marginal_mode(fit, key), fit.table[key]
            known = numbers.decimals_for(mode.mcse) if mode.mcse else 0 if "mode" in row else decimals
            error = numbers.significant(mode.mcse, 1) if mode.mcse else ""
            name = f"posterior, {labels.backend(fit)}" if fits[1:] else "posterior"
            rows.append(
                [
                    name,
                    numbers.fixed(mode.value, known) if mode.mcse else _shown(mode.value, known, row),
                    *numbers.estimates(row, COLUMNS[1:]),
                    error,
                ]
            )
        for name, own in found.items():
            if row := own.get("summary", {}).get(key):
                rows.append([name, *(_shown(row[column], decimals, fits[0].table[key]) for column in COLUMNS), ""])
        names, *columns = zip(*rows, strict=True)
        aligned = zip(names, *map(numbers.on_the_point, columns), strict=True)
        lines += [Line([key]), *(Line(cells, indented=True) for cells in aligned)]
    notes = [NOTE, *dict.fromkeys(note for own in found.values() for note in own.get("notes", ()))]
    refusals = {name: own["refused"] for name, own in found.items() if "refused" in own}
    for why in dict.fromkeys(refusals.values()):
        notes.append(f"No {' or '.join(name for name in refusals if refusals[name] == why)}: {why}")
    tails = [numbers.percent((1 + side * level) / 2) for side in (-1, 1)]
    return Table(title, ["", "mode", "SD", *tails, "MCSE"], lines, notes=notes).without_empty_columns()


def blocks(labels: Labels, arguments: Sequence[str]) -> list[Block]:
    return [
        _table(labels, group.fits, ": ".join(filter(None, ("Modes", labels.group(group)))) + labels.flags(group.fits))
        for group in labels.findings.groups
    ]
