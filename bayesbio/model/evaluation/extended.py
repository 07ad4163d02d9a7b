"""Arithmetic on numbers that a float cannot hold, such as exp(-2000) or 1 - exp(-2000).

Half the draws of Gamma(0.001, 0.001) are below the smallest float, and a third of those of Beta(0.01, 0.01) round to 1.
An extended number is `base + sign * exp(log)`. The second term, the offset, is either negligible beside the base, or
the base is zero. Arrays of them are NumPy's structured arrays, so that they are indexed and reshaped like any other.
Arbitrary-precision libraries work on one number at a time, and would need thousands of digits next to 1.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from ...numerics.arrays import Array
from ..tables.functions import COMPARISONS, FUNCTIONS
from .primitives import NUMPY, Primitives, special

NUMBER = np.dtype([("base", float), ("sign", float), ("log", float)])
LOG_RANGE = 230.0  # a base lies between 1e-100 and 1e100, so that the product of two is still a float
LOG_NEGLIGIBLE = -20.0  # of an offset over its base: the square of that ratio is lost in rounding
SMALLEST = 1e-300
MAX_PRODUCTS = 4_000_000  # a larger sum of products is done in floats

type Offset = tuple[Array, Array]  # the sign, and the log of the size

_NO_OFFSET = np.float64(0), np.float64(-np.inf)


def is_extended(values: Any) -> bool:
    return bool(getattr(values, "dtype", None) == NUMBER)


def rounded(values: Any) -> Any:
    """The nearest floats, which may be 0, 1 or infinite. Plain numbers pass through."""
    if not is_extended(values):
        return values
    with np.errstate(all="ignore"):
        return values["base"] + values["sign"] * np.exp(values["log"])


def rounded_inwards(values: Array) -> Array:
    """The nearest floats, except that nothing is rounded to 0 or 1, where a density may be undefined."""
    if not is_extended(values):
        return values
    floats = rounded(values)
    sign = values["sign"]
    floats = np.where((abs(floats) < SMALLEST) & (sign != 0), sign * SMALLEST, floats)
    return np.where((floats == 1) & (sign < 0), math.nextafter(1, 0), floats)


def compact(values: Array) -> Array:
    """Plain floats, which are much quicker, unless some of the numbers are extreme."""
    if is_extended(values) and not (values["sign"].any() or (abs(values["base"]) < math.exp(LOG_NEGLIGIBLE)).any()):
        return np.ascontiguousarray(values["base"])
    return values


def from_log(logs: Array, log_complements: Array | None = None) -> Array:
    """`exp(logs)`. For probabilities, the logs of their complements give the digits next to 1."""
    result = np.empty(np.shape(logs), NUMBER)
    outside = np.isfinite(logs) & (abs(logs) > LOG_RANGE)
    result["base"] = np.exp(np.where(outside, -np.inf, logs))
    result["sign"] = outside
    result["log"] = np.where(outside, logs, -np.inf)
    if log_complements is not None:
        near_one = np.isfinite(log_complements) & (log_complements < LOG_NEGLIGIBLE)
        result["base"][near_one] = 1
        result["sign"][near_one] = -1
        result["log"][near_one] = log_complements[near_one]
    return result


def extend(values: Any) -> Array:
    if is_extended(values):
        return np.asarray(values)
    floats = np.asarray(values, float)
    with np.errstate(all="ignore"):
        if (abs(np.log(abs(floats[floats != 0]))) > LOG_RANGE).any():
            return _number(floats, _NO_OFFSET)
    result = np.empty(floats.shape, NUMBER)
    result["base"] = floats
    (result["sign"], result["log"]) = _NO_OFFSET
    return result


def _as_offset(floats: Array) -> Offset:
    return np.sign(floats), np.log(abs(floats))


def _offset(x: Array) -> Offset:
    return x["sign"], x["log"]


def _sum(*offsets: Offset) -> Offset:
    def pair(a: Offset, b: Offset) -> Offset:
        if not b[0].any() or not a[0].any():  # most numbers have no offset
            sign, log = a if a[0].any() else b
            return sign, np.where(sign == 0, -np.inf, log)
        larger = np.maximum(a[1], b[1])
        gap = -abs(a[1] - b[1])
        change = np.where(a[0] * b[0] < 0, np.log(-np.expm1(gap)), np.log1p(np.exp(gap)))
        return np.where(a[1] > b[1], a[0], b[0]), np.where(larger > -np.inf, larger + change, larger)

    return reduce(pair, offsets)


def _product(a: Offset, b: Offset) -> Offset:
    return a[0] * b[0], a[1] + b[1]


def _number(base: Array, offset: Any) -> Array:
    """In the standard form: whatever a float holds well is in the base, and the rest is in the offset."""
    present = np.isfinite(base) & np.isfinite(offset[1]) & (offset[0] != 0)
    offset = np.where(present, offset[0], 0), np.where(present, offset[1], -np.inf)
    size = np.log(abs(base))
    if (outside := np.isfinite(size) & ((abs(size) > LOG_RANGE) | (offset[1] > LOG_RANGE))).any():
        offset = _sum(offset, _as_offset(np.where(outside, base, 0)))
        base = np.where(outside, 0, base)
    sign, log = offset
    merged = (log <= LOG_RANGE) & (log > np.where(base == 0, -LOG_RANGE, size + LOG_NEGLIGIBLE))
    result = np.empty(np.broadcast_shapes(np.shape(base), np.shape(log)), NUMBER)
    result["base"] = base + np.where(merged, sign * np.exp(log), 0)
    result["sign"] = np.where(merged | (log == -np.inf), 0, sign)
    result["log"] = np.where(merged, -np.inf, log)
    return result


def _where(test: Any, if_true: Any, if_false: Any) -> Array:
    return np.where(rounded(test) != 0, extend(if_true), extend(if_false))


def _sign(x: Array) -> Array:
    return np.where(x["base"] == 0, x["sign"], np.sign(x["base"]))


def _negative(x: Array) -> Array:
    return _number(-x["base"], (-x["sign"], x["log"]))


def _abs(x: Array) -> Array:
    return _where(_sign(x) < 0, _negative(x), x)


def _add(x: Array, y: Array) -> Array:
    swapped = abs(x["base"]) < abs(y["base"])
    larger, smaller = np.where(swapped, y["base"], x["base"]), np.where(swapped, x["base"], y["base"])
    apart = abs(smaller) < math.exp(LOG_NEGLIGIBLE) * abs(larger)
    offset = _sum(_offset(x), _offset(y), _as_offset(np.where(apart, smaller, 0)))
    return _number(larger + np.where(apart, 0, smaller), offset)


def _subtract(x: Array, y: Array) -> Array:
    return _add(x, _negative(y))


def _sign_and_log(x: Array) -> Offset:
    return _sum(_as_offset(x["base"]), _offset(x))


def _multiply(x: Array, y: Array) -> Array:
    offset = _sum(_product(_as_offset(x["base"]), _offset(y)), _product(_offset(x), _sign_and_log(y)))
    base = np.where(np.isinf(x["base"]) | np.isinf(y["base"]), _sign(x) * _sign(y) * np.inf, x["base"] * y["base"])
    return _number(base, offset)


def _divide(x: Array, y: Array) -> Array:
    sign, log = _sign_and_log(y)
    base = np.where(y["base"] != 0, x["base"] / y["base"], np.where(sign == 0, _sign(x) / 0.0, 0 * x["base"]))
    remainder = _sum(_offset(x), _product(_as_offset(-base), _offset(y)))
    remainder = _sum(remainder, _as_offset(np.where(y["base"] == 0, x["base"], 0)))
    return _number(
        np.where(np.isinf(x["base"]) & (y["base"] == 0), x["base"] * sign, base), _product(remainder, (sign, -log))
    )


def _log(x: Array) -> Array:
    base = np.where(x["base"] == 0, x["log"] + np.log(x["sign"]), np.log(x["base"]))
    return _number(base, (x["sign"] * (x["base"] != 0), x["log"] - base))


def _exp(x: Array) -> Array:
    value = rounded(x)
    ordinary = _number(np.exp(x["base"]), (x["sign"], x["log"] + x["base"]))
    near_one = abs(value) < math.exp(LOG_NEGLIGIBLE)
    return _where(near_one, _add(_ONE, x), _where(abs(value) < LOG_RANGE, ordinary, from_log(value)))


def _power(x: Array, y: Array) -> Array:
    floats = rounded(x) ** rounded(y)
    result = _multiply(extend(_sign(x) ** rounded(y)), _exp(_multiply(y, _log(_abs(x)))))
    in_range = (x["sign"] == 0) & (y["sign"] == 0) & (abs(np.log(abs(floats))) < LOG_RANGE)
    return _where(in_range | (_sign(x) == 0) | ~np.isfinite(x["base"]), floats, result)


def _smooth(name: str, x: Array) -> Array:
    """A function that has a derivative at the base."""
    function = NUMPY[name]
    base = x["base"]
    step = 1e-6 * np.where(base == 0, 1, abs(base))
    slope = (function(base + step) - function(base - step)) / (2 * step)
    tangent = _number(function(base), _product(_as_offset(slope), _offset(x)))
    return _where(x["log"] > LOG_RANGE, function(rounded(x)), tangent)


def _log1p(x: Array) -> Array:
    return _where(abs(rounded(x)) < 0.5, _smooth("log1p", x), _log(_add(_ONE, x)))


def _probit(p: Array) -> Array:
    inverse = special("ndtri_exp")
    return extend(np.where(rounded(p) < 0.5, inverse(rounded(_log(p))), -inverse(rounded(_log(_subtract(_ONE, p))))))


def _compare(name: str, x: Array, y: Array) -> Array:
    finite = np.isfinite(x["base"]) & np.isfinite(y["base"])
    compare = NUMPY[name]
    return np.asarray(np.where(finite, compare(_sign(_subtract(x, y)), 0), compare(x["base"], y["base"])))


def _sort(x: Array) -> Array:
    order = np.lexsort((np.nan_to_num(x["sign"] * x["log"]), x["sign"], x["base"], rounded(x)), axis=-1)
    return np.take_along_axis(x, order, axis=-1)


def _total(x: Array) -> Array:
    base = x["base"]
    apart = abs(base) < math.exp(LOG_NEGLIGIBLE) * abs(base).max(axis=-1, keepdims=True, initial=0)
    signs, logs = _sum(_offset(x), _as_offset(np.where(apart, base, 0)))
    largest_log = np.nan_to_num(logs.max(axis=-1, initial=-np.inf), neginf=0)
    offset = _product(
        _as_offset((signs * np.exp(logs - largest_log[..., None])).sum(axis=-1)), (np.ones(()), largest_log)
    )
    return _number(np.where(apart, 0, base).sum(axis=-1), offset)


def _prod(x: Array) -> Array:
    while x.shape[-1] > 1:
        half = x.shape[-1] // 2
        x = np.concatenate([_multiply(x[..., :half], x[..., half : 2 * half]), x[..., 2 * half :]], axis=-1)
    return x[..., 0] if x.shape[-1] else extend(np.ones(x.shape[:-1]))


def _cumsum(x: Array) -> Array:
    shift = 1
    while shift < x.shape[-1]:
        x = np.concatenate([x[..., :shift], _add(x[..., shift:], x[..., :-shift])], axis=-1)
        shift = 2 * shift
    return x


def _einsum(formula: str, x: Any, y: Any, **options: Any) -> Any:
    """The evaluator's sum of products: two factors, and one axis to sum over."""
    factors, result = formula.split("->")
    sizes = dict(zip(factors.replace(",", ""), (*np.shape(x), *np.shape(y)), strict=True))
    if not (is_extended(x) or is_extended(y)) or math.prod(sizes.values()) > MAX_PRODUCTS or len(sizes) == len(result):
        return np.einsum(formula, rounded(x), rounded(y), **options)
    order = [*result, *(sizes.keys() - set(result))]
    aligned = (
        extend(array)
        .transpose([axes.index(axis) for axis in order if axis in axes])
        .reshape([sizes[axis] if axis in axes else 1 for axis in order])
        for axes, array in zip(factors.split(","), (x, y), strict=True)
    )
    with np.errstate(all="ignore"):
        return _total(_multiply(*aligned))


def _store(array: Array, where: tuple[Any, ...], values: Array) -> Array:
    if is_extended(array) or is_extended(values):
        array = extend(array)
        values = extend(values)
    array[where] = values
    return array


_ONE = extend(1.0)
_RULES: Primitives = {
    **{name: partial(_compare, name) for name in COMPARISONS},
    **{name: partial(_smooth, name) for name in ("sin", "cos", "tan", "arcsin", "arctan", "tanh", "phi")},
    "add": _add,
    "subtract": _subtract,
    "multiply": _multiply,
    "divide": _divide,
    "negative": _negative,
    "abs": _abs,
    "log": _log,
    "exp": _exp,
    "power": _power,
    "log1p": _log1p,
    "probit": _probit,
    "sqrt": lambda x: _power(x, extend(0.5)),
    "expm1": lambda x: _where(abs(rounded(x)) < 0.5, _smooth("expm1", x), _subtract(_exp(x), _ONE)),
    "logit": lambda p: _subtract(_log(p), _log1p(_negative(p))),
    "inv_logit": lambda x: _divide(_ONE, _add(_ONE, _exp(_negative(x)))),
    "softplus": lambda x: _where(rounded(x) > LOG_RANGE, x, _log1p(_exp(x))),
    "lgamma": lambda x: _where((x["base"] == 0) & (x["log"] < 0), -x["log"], NUMPY["lgamma"](rounded(x))),
    "floor": lambda x: np.floor(rounded(x)) - ((x["sign"] < 0) & (rounded(x) == np.floor(x["base"]))),
    "minimum": lambda x, y: _where(_compare("less", x, y), x, y),
    "maximum": lambda x, y: _where(_compare("greater", x, y), x, y),
    "sum": _total,
    "prod": _prod,
    "cumsum": _cumsum,
    "sort": _sort,
    "min": lambda x: _sort(x)[..., 0],
    "max": lambda x: _sort(x)[..., -1],
    "logaddexp": lambda x, y: _log(_add(_exp(x), _exp(y))),
    "logsumexp": lambda x: _log(_total(_exp(x))),
    "softmax": lambda x: _divide(_exp(x), _total(_exp(x))[..., None]),
}


def _in_floats(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args, **options: function(*map(rounded, args), **options)


def _if_extended(rule: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*args: Any) -> Any:
        if not any(map(is_extended, args)):
            return plain(*args)
        with np.errstate(all="ignore"):
            return rule(*map(extend, args))

    return apply


# Extended numbers survive being copied, and are rounded by any arithmetic.
COPYING: Primitives = NUMPY | {
    **{name: _in_floats(function) for name, function in NUMPY.items() if name in FUNCTIONS or name == "einsum"},
    "where": _if_extended(_where, NUMPY["where"]),
    "stack": _if_extended(NUMPY["stack"], NUMPY["stack"]),
    "store": _store,
    "plain": rounded,
}
# Plain arrays cost no more under this table than under the NumPy table.
EXTENDED: Primitives = COPYING | {name: _if_extended(rule, NUMPY[name]) for name, rule in _RULES.items()}
EXTENDED["einsum"] = _einsum
