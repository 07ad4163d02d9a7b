"""A quantity of each row as a curve in one covariate, averaged over the rows of a group."""

from __future__ import annotations

import itertools
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, unknown
from ..inference.settings import Request
from ..model.evaluation.evaluator import DRAW, Evaluator
from ..model.ir.expressions import Const, Expr, Index, Label, Ref, Size, names_read, substitute, transform, walk
from ..model.ir.statements import ROW, Define, anonymous_size, base_dimension
from ..numerics.arrays import Array

if TYPE_CHECKING:
    import pandas as pd

    from ..api.fit import Fit

type CovariateValues = Mapping[str, Any]  # for each column one value, or a list of them

MAX_GROUPS = 100
MAX_NUMBERS = 50_000_000  # a larger sweep uses fewer of the fit's draws
MIN_DRAWS = 400
CHUNK = 1_000_000
_ROW, _POINT = Ref("@rows", (Index("@row"),)), Ref("@grid", (Index("@point"),))


@dataclass(frozen=True)
class Group:
    """The rows over which one curve is averaged."""

    label: str
    rows: Array
    fixed: Mapping[str, float]  # covariate values that replace the observed ones in these rows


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
    all_rows = np.arange(_dimension_size(fit, ROW))
    for code, *chosen in itertools.product(codes, *choices.values()):
        fixed = dict(zip(choices, chosen, strict=True))
        rows = all_rows if by is None else all_rows[column(fit, by) == code]
        stratum = [] if by is None else [(by, code)]
        result.append(Group(", ".join(itertools.starmap(title, [*stratum, *fixed.items()])) or "all", rows, fixed))
    return result


def _coded_values(fit: Fit, name: str, given: Any) -> list[float]:
    column(fit, name)
    if not (values := np.ravel(np.array(given, object)).tolist()):
        raise InputError(f"at= gives no value for {name}.")
    if (levels := fit.problem.inputs.labels.get(name)) is None:
        return numbers(values, f"The values of {name}").tolist()  # type: ignore[no-any-return]
    texts = as_labels(values)
    if unknown_levels := [text for text in texts if text not in levels]:
        raise unknown(f"level of {name}", unknown_levels[0], levels)
    return [levels.index(text) for text in texts]


def numbers(given: Any, what: str) -> Array:
    try:
        values = np.ravel(np.array(given, float))
    except (TypeError, ValueError):
        values = np.zeros(0)
    if not len(values) or not np.isfinite(values).all():
        raise InputError(f"{what} must be finite numbers, not {given!r}.")
    return values


def is_count_of(part: Any, total: Any) -> bool:
    return all(isinstance(value, Real) and float(value).is_integer() for value in (part, total)) and 0 <= part <= total


def as_labels(given: Any) -> list[str]:
    """One label or several, as a data file spells them."""
    return [f"{label:.15g}" if isinstance(label, Real) else str(label) for label in np.ravel(np.array(given, object))]


def _dimension_size(fit: Fit, dim: str) -> int:
    size_or_labels = anonymous_size(dim) or fit.problem.bound.dimensions[base_dimension(dim)]
    return size_or_labels if isinstance(size_or_labels, int) else len(size_or_labels)


def _inlined(fit: Fit, expr: Expr, replacements: Mapping[str, Expr]) -> Expr:
    """`expr` at the chosen rows, with row-wise definitions inlined so that the `replacements` reach all of it."""
    definitions = {s.target.name: s for s in fit.problem.declaration.statements if isinstance(s, Define)}

    def inline(node: Expr) -> Expr:
        match node:
            case Size(dim):
                return Const(_dimension_size(fit, dim))
            case Label(dim, text):
                return Const(fit.problem.bound.dimensions[dim].index(text))  # type: ignore[union-attr]
            case Ref(name, indices) if _ROW in indices and name in replacements:
                return replacements[name]
            case Ref(name, indices) if _ROW in indices and name in definitions:
                index_values = {loop.index: index for loop, index in zip(definitions[name].loops, indices, strict=True)}
                return transform(substitute(definitions[name].expr, index_values), inline)
        return node

    return transform(substitute(expr, {ROW: _ROW}), inline)


def _covariate_patterns(fit: Fit, expr: Expr, rows: Array) -> tuple[Array, Array]:
    """One row for each covariate pattern that `expr` can tell apart, and the proportion of rows with that pattern."""
    constants = fit.problem.bound.constants
    read = {node.name for node in walk(expr) if isinstance(node, Ref) and _ROW in node.indices}
    if not all(name in constants and fit.problem.bound.dims(name) == (ROW,) for name in read):
        return rows, np.full(len(rows), 1 / len(rows))
    table = np.column_stack([np.zeros(len(rows)), *(constants.arrays[name][rows] for name in sorted(read))])
    _, first, counts = np.unique(table, axis=0, return_index=True, return_counts=True)
    return rows[first], counts / len(rows)


class Sweep:
    """`expr` as a function of `along`, for each group. All use the same draws, thinned to suit a grid of `points`."""

    def __init__(self, fit: Fit, expr: Expr, along: str, row_groups: Sequence[Group], points: int) -> None:
        replacements = (
            {along: _POINT} | {name: Const(value) for name, value in group.fixed.items()} for group in row_groups
        )
        self.exprs = [_inlined(fit, expr, replacement) for replacement in replacements]
        self.constants = fit.problem.bound.constants
        if _POINT not in walk(self.exprs[0]):
            raise InputError(f"The model's curve does not vary with {along}.")
        if unused := row_groups[0].fixed.keys() - names_read(_inlined(fit, expr, {along: _POINT})):
            raise InputError(f"The model's curve does not vary with {min(unused)}, so at= cannot set it.")
        self.patterns = [
            _covariate_patterns(fit, inlined, group.rows) for inlined, group in zip(self.exprs, row_groups, strict=True)
        ]
        max_draws = MAX_NUMBERS // (points * sum(len(rows) for rows, _ in self.patterns))
        self.count = min(fit.posterior.draws.count, max(MIN_DRAWS, max_draws))
        kept = np.linspace(0, fit.posterior.draws.count - 1, self.count).astype(int)
        unknowns = {name for name in names_read(*self.exprs) if name not in self.constants} - {_ROW.name, _POINT.name}
        self.draws = {name: fit.posterior.draws.completed(name)[kept] for name in unknowns}

    def at(self, group: int, grid: Array) -> Array:
        """The group's curve, by draw and point. If `grid` is a matrix, it has a row of points for each draw."""
        rows, weights = self.patterns[group]
        points = grid.shape[-1]
        arrays = {**self.constants.arrays, _ROW.name: rows, _POINT.name: grid}
        draws = self.draws | ({_POINT.name: grid} if grid.ndim == 2 else {})
        curve = np.empty((self.count, points))
        chunk_size = max(1, CHUNK // (len(rows) * points))
        for start in range(0, self.count, chunk_size):
            chunk = slice(start, start + chunk_size)
            size = min(chunk_size, self.count - start)
            evaluator = Evaluator(arrays, {name: values[chunk] for name, values in draws.items()}, size)
            sizes = {DRAW: size, "@row": len(rows), "@point": points}
            with np.errstate(all="ignore"):
                curve[chunk] = weights @ evaluator.spread(evaluator.evaluate(self.exprs[group], sizes), sizes)
        return curve


def sweep(fit: Fit, expr: Expr, along: str, grid: Array, row_groups: Sequence[Group]) -> list[Array]:
    """For each group, `expr` by draw and by value of `along`."""
    curves = Sweep(fit, expr, along, row_groups, len(grid))
    return [curves.at(position, grid) for position in range(len(row_groups))]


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
