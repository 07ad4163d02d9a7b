"""The primitive functions on NumPy arrays, or on arrays of a library with the same interface."""

from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..tables.functions import COMPARISONS, LOGICAL
from .neighbours import MAP_FUNCTIONS

type Primitives = dict[str, Callable[..., Any]]

SHORT_RUN = 32
SPECIAL = {
    "lgamma": "gammaln",
    "phi": "ndtr",
    "log_phi": "log_ndtr",
    "probit": "ndtri",
    "gamma_p": "gammainc",
    "gamma_q": "gammaincc",
    "inc_beta": "betainc",
}
_SAME_NAME = (
    "add subtract multiply divide power negative exp log log1p expm1 sqrt abs floor minimum maximum "
    "sin cos tan arcsin arccos arctan sinh cosh tanh transpose reshape broadcast_to einsum"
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


def primitives(xp: ModuleType, plain: Callable[[Any], Any] = lambda array: array) -> Primitives:
    """The table for the array library `xp`. `plain` strips an array of whatever `xp` tracks."""

    def condition(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *args: function(*map(plain, args)).astype(float)

    def logsumexp(x: Any) -> Any:
        largest = np.nan_to_num(np.max(plain(x), axis=-1), posinf=0, neginf=0)
        return largest + xp.log(xp.sum(xp.exp(x - largest[..., None]), axis=-1))

    def softplus(x: Any) -> Any:
        positive = plain(x) > 0
        return xp.where(positive, x, 0.0) + xp.log1p(xp.exp(x * (1.0 - 2.0 * positive)))

    def invertible(matrix: Any) -> Any:
        """A singular or overflowed matrix in one draw must not stop the others."""
        values = plain(matrix)
        usable = np.isfinite(np.linalg.slogdet(values)[1])[..., None, None]
        return usable, matrix if usable.all() else where(usable, matrix, np.eye(values.shape[-1]))

    def inverse(matrix: Any) -> Any:
        usable, safe = invertible(matrix)
        return xp.linalg.inv(safe) * np.where(usable, 1, np.nan)

    def logdet(matrix: Any) -> Any:
        usable, safe = invertible(matrix)
        positive = usable[..., 0, 0] & (np.linalg.slogdet(plain(safe))[0] > 0)
        return xp.linalg.slogdet(safe)[1] + np.where(positive, 0, np.nan)

    def where(test: Any, if_true: Any, if_false: Any) -> Any:
        return xp.where(plain(test), if_true, if_false)

    def along_last(name: str) -> Callable[[Any], Any]:
        return lambda x: getattr(xp, name)(x, axis=-1)

    def sort(x: Any) -> Any:
        return x[(*np.indices(np.shape(plain(x)), sparse=True)[:-1], np.argsort(plain(x), axis=-1))]

    return {
        **{name: getattr(xp, name) for name in _SAME_NAME.split()},
        **{name: special(scipy_name) for name, scipy_name in SPECIAL.items()},
        **{name: condition(getattr(np, name)) for name in COMPARISONS},
        **{name: condition(getattr(np, f"logical_{name}")) for name in LOGICAL},
        **{name: along_last(name) for name in ("sum", "prod", "max", "min", "cumsum")},
        "logaddexp": xp.logaddexp,
        "where": where,
        "softplus": softplus,
        "inv_logit": lambda x: xp.exp(-softplus(-x)),
        "logit": lambda p: xp.log(p) - xp.log1p(-p),
        "logsumexp": logsumexp,
        "softmax": lambda x: xp.exp(x - logsumexp(x)[..., None]),
        "sort": sort,
        "stack": lambda *parts: xp.stack(parts, axis=-1),
        "inverse": inverse,
        "logdet": logdet,
        "segment_sum": segment_sum,
        "running_logsumexp": running_logsumexp,
        "count_up_to": lambda ordered, limit: np.searchsorted(np.ravel(ordered), limit, side="right").astype(float),
        **MAP_FUNCTIONS,
        "store": store,
        "plain": plain,
    }


NUMPY = primitives(np)


@cache
def keeping_missing() -> Primitives:
    """The table for data, where a condition on a missing value is itself missing."""

    def keeping(function: Callable[..., Any], watched: int) -> Callable[..., Any]:
        return lambda *args: np.where(sum(map(np.isnan, args[:watched])), np.nan, function(*args))

    return NUMPY | {name: keeping(NUMPY[name], 2) for name in COMPARISONS | LOGICAL} | {"where": keeping(np.where, 1)}
