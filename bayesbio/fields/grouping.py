"""The groups of rows that a field's curves are averaged over, and the table of their estimates."""

from __future__ import annotations

import itertools
from collections.abc import Container, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis.standardisation.covariates import Covariate
from ..analysis.standardisation.curves import Group
from ..errors import InputError, unknown
from ..inference.settings import Request
from ..model.ir.statements import ROW
from ..numerics.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

    from ..api.fit import Fit

type CovariateValues = Mapping[str, Any]  # for each column one value, or a list of them

MAX_GROUPS = 100


def columns_of(fit: Fit) -> list[str]:
    """The covariates that have a value in each row."""
    variables = fit.problem.declaration.variables
    if not any(ROW in (variable.dims or ()) for variable in variables):
        raise InputError("Curves need a model of a table's rows, from a formula or Python, and not from BUGS.")
    given = fit.problem.inputs.values
    return [v.name for v in variables if v.role in ("data", "index") and v.dims == (ROW,) and v.name in given]


def column(fit: Fit, name: str) -> Array:
    if not isinstance(name, str):
        raise InputError(f"This needs the name of one column, not {name!r}.")
    if name not in (known := columns_of(fit)):
        raise unknown("column of the model", name, known)
    return fit.problem.bound.constants.arrays[name]


def groups(fit: Fit, by: str | None = None, at: CovariateValues | None = None) -> list[Group]:
    """The groups to compare. `by` splits the rows by their observed values, and `at` gives every row the same ones."""
    labels = fit.problem.inputs.labels
    if not isinstance(at, Mapping | None):
        raise InputError(f'at= maps columns to their values, as in {{"age": [40, 60]}}; not {at!r}.')

    def title(name: str, code: float) -> str:
        return f"{name} = {labels[name][int(code)] if name in labels else format(code, 'g')}"

    codes = [None] if by is None else np.unique(column(fit, by)).tolist()
    choices = {name: _coded_values(fit, name, given) for name, given in (at or {}).items()}
    if (count := len(codes) * np.prod([len(values) for values in choices.values()], dtype=float)) > MAX_GROUPS:
        raise InputError(f"That is {count:,.0f} curves, and the limit is {MAX_GROUPS}. Use at= for a few values.")
    result = []
    all_rows = np.arange(_row_count(fit))
    for code, *chosen in itertools.product(codes, *choices.values()):
        fixed = dict(zip(choices, chosen, strict=True))
        rows = all_rows if by is None else all_rows[column(fit, by) == code]
        stratum = [] if by is None else [(by, code)]
        result.append(Group(", ".join(itertools.starmap(title, [*stratum, *fixed.items()])) or "all", rows, fixed))
    return result


def _row_count(fit: Fit) -> int:
    rows = fit.problem.bound.dimensions[ROW]
    return rows if isinstance(rows, int) else len(rows)


def _coded_values(fit: Fit, name: str, given: Any) -> list[float]:
    return Covariate(name, name, column(fit, name), fit.problem.inputs.labels.get(name, ())).codes(given)


def is_count_of(part: Any, total: Any) -> bool:
    return all(isinstance(value, Real) and float(value).is_integer() for value in (part, total)) and 0 <= part <= total


def median_and_interval(draws: Array, level: float) -> Array:
    """The median and the limits of the equal-tailed credible interval. Any of them may be infinite."""
    probabilities = (0.5, (1 - level) / 2, (1 + level) / 2)
    return np.quantile(draws, probabilities, axis=0, method="linear" if np.isfinite(draws).all() else "inverted_cdf")


def estimates(
    fit: Fit,
    draws: Mapping[tuple[Any, ...], Array],
    index: list[str],
    level: float | None,
    without_mean: Container[tuple[Any, ...]] = (),
) -> pd.DataFrame:
    """Posterior summaries, with a row for each key.

    The mean and SD are NaN for the keys in `without_mean`, and wherever some draws are infinite or undefined.
    """
    import pandas as pd

    level = fit.level if level is None else Request(level=level).level
    rows = [
        (
            *key,
            *(
                (values.mean(), values.std(ddof=1))
                if np.isfinite(values).all() and key not in without_mean
                else (np.nan, np.nan)
            ),
            *median_and_interval(values, level),
        )
        for key, values in draws.items()
    ]
    return fit._marked(pd.DataFrame(rows, columns=[*index, "mean", "sd", "median", "lower", "upper"]).set_index(index))
