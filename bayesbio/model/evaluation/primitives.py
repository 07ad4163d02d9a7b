"""The primitive functions on NumPy arrays."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..tables.functions import COMPARISONS, LOGICAL
from .neighbours import MAP_FUNCTIONS

type Primitives = dict[str, Callable[..., Any]]

SHORT_RUN = 32
FEW_VALUES = 2000
SPECIAL = {
    "phi": "ndtr",
    "log_phi": "log_ndtr",
    "probit": "ndtri",
    "gamma_p": "gammainc",
    "gamma_q": "gammaincc",
    "inc_beta": "betainc",
}
_SAME_NAME = (
    "add subtract multiply divide power negative exp log log1p expm1 sqrt abs floor minimum maximum "
    "sin cos tan arcsin arccos arctan sinh cosh tanh transpose reshape broadcast_to einsum logaddexp where"
)


def special(name: str) -> Callable[..., Any]:
    def evaluate(*args: Any) -> Any:
        import scipy.special  # a quarter of a second, which many commands never need

        return getattr(scipy.special, name)(*args)

    return evaluate


def store(array: Array, where: tuple[Any, ...], values: Array) -> Array:
    array[where] = values
    return array


def segment_sum(terms: Array, segments: Array, count: int) -> Array:
    """Sums along the last axis. `segments` is sorted."""
    sums = np.zeros((*terms.shape[:-1], count))
    starts = np.flatnonzero(np.diff(segments, prepend=-1))
    if len(starts):
        sums[..., segments[starts]] = np.add.reduceat(terms, starts, axis=-1)
    return sums


def running_logsumexp(terms: Array, continues: Array) -> Array:
    """Along the last axis. The total starts afresh wherever `continues` is 0."""
    starts = np.flatnonzero(np.r_[True, np.ravel(continues)[1:] == 0])
    largest = terms.max(axis=-1, keepdims=True)
    if not (terms[..., starts] > largest - 600).all():  # a total could underflow, so it stays on the slower log scale
        return _accumulated(np.logaddexp, terms.copy(), starts)
    totals = terms - largest
    totals = np.log(_accumulated(np.add, np.exp(totals, out=totals), starts), out=totals)
    return np.asarray(np.add(totals, largest, out=totals))


def _accumulated(add: np.ufunc, terms: Array, starts: Array) -> Array:
    """In place. The many short runs take their steps together, and the few long ones go one by one."""
    lengths = np.diff(starts, append=terms.shape[-1])
    short = lengths <= SHORT_RUN
    for start, length in zip(starts[~short].tolist(), lengths[~short].tolist(), strict=True):
        add.accumulate(terms[..., start : start + length], axis=-1, out=terms[..., start : start + length])
    for step in range(1, lengths[short].max(initial=0)):
        places = starts[short & (lengths > step)] + step
        terms[..., places] = add(terms[..., places - 1], terms[..., places])
    return terms


def _condition(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: function(*args).astype(float)


def _along_last(name: str) -> Callable[[Array], Any]:
    return lambda x: getattr(np, name)(x, axis=-1)


def _logsumexp(x: Array) -> Any:
    largest = np.nan_to_num(np.max(x, axis=-1), posinf=0, neginf=0)
    return largest + np.log(np.sum(np.exp(x - largest[..., None]), axis=-1))


def _softplus(x: Array) -> Any:
    return np.maximum(x, 0.0) + np.log1p(np.exp(-abs(x)))


def _inverse(matrix: Array) -> Any:
    """A singular or overflowed matrix in one draw must not stop the others."""
    usable = np.isfinite(np.linalg.slogdet(matrix)[1])[..., None, None]
    safe = matrix if usable.all() else np.where(usable, matrix, np.eye(matrix.shape[-1]))
    return np.linalg.inv(safe) * np.where(usable, 1, np.nan)


def _logdet(matrix: Array) -> Any:
    sign, magnitude = np.linalg.slogdet(matrix)
    return np.where(np.isfinite(magnitude) & (sign > 0), magnitude, np.nan)


def _lgamma(x: Array) -> Any:
    """The few values that a model's data need are not worth loading SciPy for."""
    if np.size(x) > FEW_VALUES or not np.all((x > 0) & (x < 1e300)):
        return special("gammaln")(x)
    return np.vectorize(math.lgamma, otypes=[float])(x)


NUMPY: Primitives = {
    **{name: getattr(np, name) for name in _SAME_NAME.split()},
    **{name: special(scipy_name) for name, scipy_name in SPECIAL.items()},
    **{name: _condition(getattr(np, name)) for name in COMPARISONS},
    **{name: _condition(getattr(np, f"logical_{name}")) for name in LOGICAL},
    **{name: _along_last(name) for name in ("sum", "prod", "max", "min", "cumsum", "sort")},
    "lgamma": _lgamma,
    "softplus": _softplus,
    "inv_logit": lambda x: np.exp(-_softplus(-x)),
    "logit": lambda p: np.log(p) - np.log1p(-p),
    "logsumexp": _logsumexp,
    "softmax": lambda x: np.exp(x - _logsumexp(x)[..., None]),
    "stack": lambda *parts: np.stack(parts, axis=-1),
    "inverse": _inverse,
    "logdet": _logdet,
    "segment_sum": segment_sum,
    "running_logsumexp": running_logsumexp,
    "count_up_to": lambda ordered, limit: np.searchsorted(np.ravel(ordered), limit, side="right").astype(float),
    **MAP_FUNCTIONS,
    "store": store,
    "plain": lambda array: array,  # in floats, for a table whose numbers are not
}


@cache
def keeping_missing() -> Primitives:
    """The table for data, where a condition on a missing value is itself missing."""

    def keeping(function: Callable[..., Any], watched: int) -> Callable[..., Any]:
        return lambda *args: np.where(sum(map(np.isnan, args[:watched])), np.nan, function(*args))

    return NUMPY | {name: keeping(NUMPY[name], 2) for name in COMPARISONS | LOGICAL} | {"where": keeping(np.where, 1)}
