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

type Settings = Mapping[str, Any]  # for each column one value, or a list of them

MOST_GROUPS = 100
MOST_NUMBERS = 50_000_000  # a larger sweep uses fewer of the fit's draws
FEWEST_DRAWS = 400
CHUNK = 1_000_000
_ROW, _POINT = Ref("@rows", (Index("@row"),)), Ref("@grid", (Index("@point"),))


@dataclass(frozen=True)
class Group:
    label: str
    rows: Array
    fixed: Mapping[str, float]  # what these rows are given in place of their own values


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


def groups(fit: Fit, by: str | None = None, at: Settings | None = None) -> list[Group]:
    """`by` splits the rows by their own values. `at` gives every row the same ones."""
    labels = fit.problem.inputs.labels
    if not isinstance(at, Mapping | None):
        raise InputError(f'at= maps columns to their values, as in {{"age": [40, 60]}}; not {at!r}.')

    def title(name: str, code: float) -> str:
        return f"{name} = {labels[name][int(code)] if name in labels else format(code, 'g')}"

    codes = [None] if by is None else np.unique(column(fit, by)).tolist()
    choices = {name: _codes(fit, name, given) for name, given in (at or {}).items()}
    if (count := len(codes) * np.prod([len(own) for own in choices.values()], dtype=float)) > MOST_GROUPS:
        raise InputError(f"That is {count:,.0f} curves, and the limit is {MOST_GROUPS}. Use at= for a few values.")
    found, every = [], np.arange(_size(fit, ROW))
    for code, *chosen in itertools.product(codes, *choices.values()):
        fixed = dict(zip(choices, chosen, strict=True))
        rows, named = (every, []) if by is None else (every[column(fit, by) == code], [(by, code)])
        found.append(Group(", ".join(itertools.starmap(title, [*named, *fixed.items()])) or "all", rows, fixed))
    return found


def _codes(fit: Fit, name: str, given: Any) -> list[float]:
    column(fit, name)
    if not (values := np.ravel(np.array(given, object)).tolist()):
        raise InputError(f"at= gives no value for {name}.")
    if (levels := fit.problem.inputs.labels.get(name)) is None:
        return numbers(values, f"The values of {name}").tolist()  # type: ignore[no-any-return]
    texts = label_texts(values)
    if strange := [text for text in texts if text not in levels]:
        raise unknown(f"level of {name}", strange[0], levels)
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
    return all(isinstance(own, Real) and float(own).is_integer() for own in (part, total)) and 0 <= part <= total


def label_texts(given: Any) -> list[str]:
    """One label or several, as a data file spells them."""
    return [f"{own:.15g}" if isinstance(own, Real) else str(own) for own in np.ravel(np.array(given, object))]


def _size(fit: Fit, dim: str) -> int:
    own = anonymous_size(dim) or fit.problem.bound.dimensions[base_dimension(dim)]
    return own if isinstance(own, int) else len(own)


def _spelt_out(fit: Fit, expr: Expr, given: Mapping[str, Expr]) -> Expr:
    """`expr` at the chosen rows, with what is defined row by row written out, so that `given` reaches all of it."""
    defines = {s.target.name: s for s in fit.problem.declaration.statements if isinstance(s, Define)}

    def change(node: Expr) -> Expr:
        match node:
            case Size(dim):
                return Const(_size(fit, dim))
            case Label(dim, text):
                return Const(fit.problem.bound.dimensions[dim].index(text))  # type: ignore[union-attr]
            case Ref(name, indices) if _ROW in indices and name in given:
                return given[name]
            case Ref(name, indices) if _ROW in indices and name in defines:
                at = {loop.index: index for loop, index in zip(defines[name].loops, indices, strict=True)}
                return transform(substitute(defines[name].expr, at), change)
        return node

    return transform(substitute(expr, {ROW: _ROW}), change)


def _patterns(fit: Fit, expr: Expr, rows: Array) -> tuple[Array, Array]:
    """One of each kind of row that `expr` can tell apart, and the share of that kind."""
    constants = fit.problem.bound.constants
    read = {node.name for node in walk(expr) if isinstance(node, Ref) and _ROW in node.indices}
    if not all(name in constants and fit.problem.bound.dims(name) == (ROW,) for name in read):
        return rows, np.full(len(rows), 1 / len(rows))
    table = np.column_stack([np.zeros(len(rows)), *(constants.arrays[name][rows] for name in sorted(read))])
    _, first, counts = np.unique(table, axis=0, return_index=True, return_counts=True)
    return rows[first], counts / len(rows)


class Sweep:
    """`expr` as a function of `along`, for each group. All use the same draws: as many as suit a grid of `points`."""

    def __init__(self, fit: Fit, expr: Expr, along: str, chosen: Sequence[Group], points: int) -> None:
        givens = ({along: _POINT} | {name: Const(value) for name, value in group.fixed.items()} for group in chosen)
        self.exprs, self.constants = [_spelt_out(fit, expr, given) for given in givens], fit.problem.bound.constants
        if _POINT not in walk(self.exprs[0]):
            raise InputError(f"The model's curve does not vary with {along}.")
        if idle := chosen[0].fixed.keys() - names_read(_spelt_out(fit, expr, {along: _POINT})):
            raise InputError(f"The model's curve does not vary with {min(idle)}, so at= cannot set it.")
        self.patterns = [_patterns(fit, own, group.rows) for own, group in zip(self.exprs, chosen, strict=True)]
        affordable = MOST_NUMBERS // (points * sum(len(rows) for rows, _ in self.patterns))
        self.count = min(fit.posterior.draws.count, max(FEWEST_DRAWS, affordable))
        kept = np.linspace(0, fit.posterior.draws.count - 1, self.count).astype(int)
        unknowns = {name for name in names_read(*self.exprs) if name not in self.constants} - {_ROW.name, _POINT.name}
        self.draws = {name: fit.posterior.draws.completed(name)[kept] for name in unknowns}

    def at(self, group: int, grid: Array) -> Array:
        """By draw and point. A matrix gives each draw points of its own."""
        (rows, shares), points = self.patterns[group], grid.shape[-1]
        arrays = {**self.constants.arrays, _ROW.name: rows, _POINT.name: grid}
        draws = self.draws | ({_POINT.name: grid} if grid.ndim == 2 else {})
        curve, step = np.empty((self.count, points)), max(1, CHUNK // (len(rows) * points))
        for start in range(0, self.count, step):
            part, size = slice(start, start + step), min(step, self.count - start)
            evaluator = Evaluator(arrays, {name: values[part] for name, values in draws.items()}, size)
            sizes = {DRAW: size, "@row": len(rows), "@point": points}
            with np.errstate(all="ignore"):
                curve[part] = shares @ evaluator.spread(evaluator.evaluate(self.exprs[group], sizes), sizes)
        return curve


def sweep(fit: Fit, expr: Expr, along: str, grid: Array, chosen: Sequence[Group]) -> list[Array]:
    """For each group, `expr` by draw and by value of `along`."""
    own = Sweep(fit, expr, along, chosen, len(grid))
    return [own.at(number, grid) for number in range(len(chosen))]


def interval(draws: Array, level: float) -> Array:
    """The median and the equal tails, which may be infinite."""
    shares = (0.5, (1 - level) / 2, (1 + level) / 2)
    return np.quantile(draws, shares, axis=0, method="linear" if np.isfinite(draws).all() else "inverted_cdf")


def estimates(
    fit: Fit,
    draws: Mapping[tuple[Any, ...], Array],
    index: list[str],
    level: float | None,
    meanless: Container[tuple[Any, ...]] = (),
) -> pd.DataFrame:
    """A row for each key. Those in `meanless` have no mean, nor has one that is infinite or undefined in some draws."""
    import pandas as pd

    level = fit.level if level is None else Request(level=level).level
    rows = [
        (
            *key,
            *((own.mean(), own.std(ddof=1)) if np.isfinite(own).all() and key not in meanless else (np.nan, np.nan)),
            *interval(own, level),
        )
        for key, own in draws.items()
    ]
    return fit._marked(pd.DataFrame(rows, columns=[*index, "mean", "sd", "median", "lower", "upper"]).set_index(index))
