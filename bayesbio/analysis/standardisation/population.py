"""Random effects as functions of standard normal noise, and the mean of an expression over that noise.

Effects that enter through one linear predictor add up to one normal variable, whether they are crossed, nested or
correlated. So the integral usually has one dimension. Under the identity, log and probit links it has a closed form.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from ...compiler.structure.affine import linear_parts
from ...errors import InputError
from ...model.binding.constants import Constants
from ...model.evaluation.primitives import special
from ...model.ir.expressions import (
    ONE,
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Over,
    Pick,
    Ref,
    call,
    element,
    free_indexes,
    length,
    map_children,
    names_read,
    transform,
    walk,
)
from ...model.ir.statements import Distribution
from ...model.tables.densities import family_of, log_density, support
from ...model.tables.functions import exp, log, maximum, sqrt, total, where
from ...model.tables.moments import UNDEFINED, moments
from ...numerics.arrays import Array
from .sample import Source

NODE = "@node"  # the index of the quadrature's nodes, and the array of them
MAX_CLASSES = 20  # of a latent class, which is summed out
_WITH_MEAN = "@with_mean"  # a call of an effect that is not normal, and its mean

type Loadings = dict[Ref, Expr]  # the coefficient of each standard normal variable


def _by_tail(lower: Callable[..., Array], upper: Callable[..., Array]) -> Callable[..., Array]:
    """The quantile at a normal score, from whichever tail keeps its digits."""

    def quantile(score: Array, *arguments: Array) -> Array:
        tail = special("ndtr")(-abs(score))
        return np.where(score < 0, lower(*arguments, tail), upper(*arguments, tail))

    return quantile


def _square_root(matrix: Array) -> Array:
    """Unlike Cholesky's, this one also exists where rounding has made the matrix singular."""
    values, vectors = np.linalg.eigh(matrix)
    root: Array = vectors * np.sqrt(values.clip(0))[..., None, :]
    return root


# What the expressions of this module call, beside the functions of the language.
PRIMITIVES: dict[str, Callable[..., Any]] = {
    "@gamma": _by_tail(special("gammaincinv"), special("gammainccinv")),
    "@beta": _by_tail(special("betaincinv"), special("betainccinv")),
    "@student_t": _by_tail(special("stdtrit"), lambda df, tail: -special("stdtrit")(df, tail)),
    "@root": _square_root,
}


def _log_tail(score: Expr) -> Expr:
    return call("log_phi", -score)


# Each family's quantile at the normal score z.
_QUANTILES: dict[str, Callable[..., Expr]] = {
    "log_normal": lambda z, meanlog, sdlog: exp(meanlog + sdlog * z),
    "student_t": lambda z, df, location, scale: location + scale * Call("@student_t", (z, df)),
    "gamma": lambda z, shape, rate: Call("@gamma", (z, shape)) / rate,
    "exponential": lambda z, rate: -_log_tail(z) / rate,
    "beta": lambda z, alpha, beta: Call("@beta", (z, alpha, beta)),
    "logistic": lambda z, location, scale: location + scale * (_log_tail(-z) - _log_tail(z)),
    "laplace": lambda z, location, scale: location + scale * where(z < 0, 1, -1) * (log(2) + _log_tail(call("abs", z))),
    "uniform": lambda z, lower, upper: lower + (upper - lower) * call("phi", z),
}
_NORMAL = ("normal", "multivariate_normal", "multivariate_normal_precision", "multivariate_t")


def _is_class(distribution: Distribution) -> bool:
    return family_of(distribution).name in ("Bernoulli", "Categorical")


def is_integrable(distribution: Distribution) -> bool:
    known = family_of(distribution).key in (*_NORMAL, *_QUANTILES) or _is_class(distribution)
    return known and not distribution.truncated


@dataclass
class Noise:
    """Independent random variables. One effect has the same ones wherever it is read."""

    normals: dict[Hashable, Ref] = field(default_factory=dict)
    classes: dict[Hashable, tuple[Ref, dict[float, Expr]]] = field(default_factory=dict)  # with their probabilities

    def normal(self, key: Hashable) -> Ref:
        return self.normals.setdefault(key, Ref(f"@normal{len(self.normals)}"))

    def latent_class(self, key: Hashable, probabilities: dict[float, Expr]) -> Ref:
        return self.classes.setdefault(key, (Ref(f"@class{len(self.classes)}"), probabilities))[0]


def classes_of(distribution: Distribution, constants: Constants) -> dict[float, Expr]:
    """The probability of each value of a discrete distribution that has only a few."""
    ends = [None if end is None or not constants.is_data(end) else end for end in support(distribution)]
    first, last = (np.inf if end is None else float(constants.evaluate(end).data) for end in ends)
    if not last - first < MAX_CLASSES:
        raise InputError(f"A {distribution.family} distribution may have at most {MAX_CLASSES} values here.")
    return {k: exp(log_density(distribution, Const(k))) for k in np.arange(first, last + 1).tolist()}


def effect_value(distribution: Distribution, source: Source, key: Hashable, noise: Noise, constants: Constants) -> Expr:
    """The effect of a new group."""
    family = family_of(distribution).key
    arguments = distribution.arguments
    if _is_class(distribution):
        return noise.latent_class(key, classes_of(distribution, constants))
    if family == "normal":
        return arguments["mean"] + arguments["sd"] * noise.normal(key)
    if family in _QUANTILES:
        return Call(_WITH_MEAN, (_QUANTILES[family](noise.normal(key), *arguments.values()), moments(distribution)[0]))
    *df, centre, spread = arguments.values()
    size = int(constants.evaluate(length(centre)).data)
    root = Call("@root", (call("inverse", spread) if "precision" in arguments else spread,))
    deviation = reduce(add, (Pick(root, (*source.component, Const(k))) * noise.normal((key, k)) for k in range(size)))
    if df:
        deviation /= sqrt(Call("@gamma", (noise.normal((key, "scale")), df[0] / 2)) / (df[0] / 2))
    return element(centre, *source.component) + deviation


def typical_value(distribution: Distribution, source: Source) -> Expr:
    if source.component:
        return element(distribution.arguments.get("mean") or distribution.arguments["location"], *source.component)
    if (mean := moments(distribution)[0]) is UNDEFINED:
        raise InputError(f"The distribution of {source.identity[0]} has no mean, so no group is typical.")
    return mean


def shifted_effect(ref: Ref, fitted: Distribution, new: Distribution, source: Source) -> Expr:
    """A fitted effect whose distribution reads a covariate that is set. It keeps its deviation from its mean."""
    family = family_of(fitted).key
    if family not in (*_NORMAL, "student_t") or fitted.truncated:
        raise InputError(
            f"The covariate acts through the {fitted.family} distribution of {ref.name}, so the fitted values of "
            f"{ref.name} do not say what would happen at another value of the covariate."
        )
    spread = next((keyword for keyword in ("sd", "scale") if keyword in fitted.arguments and not source.component), "")
    stretch = new.arguments[spread] / fitted.arguments[spread] if spread else ONE
    return typical_value(new, source) + stretch * (ref - typical_value(fitted, source))


@dataclass(frozen=True)
class Integrand:
    """An expression that is still to be averaged over `dimensions` standard normals, `NODE[NODE, k]`."""

    expr: Expr
    dimensions: int = 0


def integrated(expr: Expr, noise: Noise) -> Integrand:
    for symbol, probabilities in reversed(noise.classes.values()):  # a later one may depend on an earlier one
        if symbol.name in names_read(expr):
            cases = (p * _with(expr, symbol, Const(value)) for value, p in probabilities.items())
            expr = reduce(add, cases)
    integral = _Integral({symbol.name for symbol in noise.normals.values()})
    exact = integral.closed_form(expr)
    if exact is not None:
        return Integrand(exact)
    return integral.reduced(transform(expr, _without_mean))


def _with(expr: Expr, symbol: Ref, value: Expr) -> Expr:
    return transform(expr, lambda node: value if node == symbol else node)


def _without_mean(expr: Expr) -> Expr:
    return expr.args[0] if isinstance(expr, Call) and expr.function == _WITH_MEAN else expr


def _covariance(first: Loadings, second: Loadings) -> Expr:
    return reduce(add, (first[symbol] * second[symbol] for symbol in first if symbol in second), ZERO)


class _Integral:
    def __init__(self, symbols: set[str]) -> None:
        self.symbols = symbols

    def _noise_in(self, expr: Expr) -> set[str]:
        return names_read(expr) & self.symbols

    def _affine(self, expr: Expr) -> tuple[Expr, Loadings] | None:
        """The mean and the loadings, if the expression is normal."""
        parts = linear_parts(expr, lambda part: not self._noise_in(part), lambda part: isinstance(part, Ref))
        if parts is None or any(isinstance(part.atom, Ref) and part.atom.name not in self.symbols for part in parts):
            return None
        sums: dict[Expr, Expr] = {ONE: ZERO}
        for part in parts:
            term = reduce(lambda inner, loop: total(Over((loop,), inner)), reversed(part.loops), part.coefficient)
            sums[part.atom] = sums.get(part.atom, ZERO) + term
        return sums[ONE], {atom: loading for atom, loading in sums.items() if isinstance(atom, Ref)}

    def closed_form(self, expr: Expr) -> Expr | None:
        if not self._noise_in(expr):
            return expr
        if normal := self._affine(expr):
            return normal[0]
        match expr:
            case Call("exp" | "phi" as function, (argument,)) if normal := self._affine(argument):
                mean, variance = normal[0], _covariance(normal[1], normal[1])
                return exp(mean + variance / 2) if function == "exp" else call("phi", mean / sqrt(1 + variance))
            case Call(function, (_, mean)) if function == _WITH_MEAN:
                return self.closed_form(mean)
            case Call("divide", (top, Call("divide", (inner, bottom)))):  # as in a gamma's shape / (shape / mean)
                return self.closed_form(top * bottom / inner)
            case Call(function, args) if self._passes_through(function, args):
                means = [self.closed_form(arg) for arg in args]
                return None if any(mean is None for mean in means) else call(function, *filter(None, means))
        return None

    def _passes_through(self, function: str, args: tuple[Expr, ...]) -> bool:
        """Whether the mean of the call is the call of its arguments' means."""
        noises = list(map(self._noise_in, args))
        return (
            function in ("add", "subtract", "negative")
            or (function == "multiply" and noises[0].isdisjoint(noises[1]))
            or (function == "divide" and not noises[1])
            or (function == "where" and not noises[0])
        )

    def reduced(self, expr: Expr) -> Integrand:
        """With one dimension for each distinct linear predictor, unless the effects themselves are fewer."""
        forms: list[Loadings] = []

        def marked(node: Expr) -> Expr:
            if not self._noise_in(node):
                return node
            if (normal := self._affine(node)) is None:
                return map_children(node, marked)
            mean, loadings = normal
            if (opposite := {symbol: -loading for symbol, loading in loadings.items()}) in forms:
                return mean - Ref(f"@form{forms.index(opposite)}")
            forms.extend([loadings] * (loadings not in forms))
            return mean + Ref(f"@form{forms.index(loadings)}")

        result = marked(expr)
        symbols = sorted(self._noise_in(expr))
        inner = {loop.index for node in walk(expr) if isinstance(node, Over) for loop in node.loops}
        in_sums = any(inner & free_indexes(*form.values()) for form in forms)
        if len(forms) >= len(symbols) or in_sums:
            values = {name: _node(k) for k, name in enumerate(symbols)}
            result = expr
        else:
            values = {f"@form{k}": value for k, value in enumerate(_correlated(forms))}
        result = transform(result, lambda node: values.get(node.name, node) if isinstance(node, Ref) else node)
        return Integrand(result, len(values))


def _node(dimension: int) -> Expr:
    return Ref(NODE, (Index(NODE), Const(dimension)))


def _correlated(forms: list[Loadings]) -> list[Expr]:
    """Normal variables with the forms' covariance, from its Cholesky factor."""
    factor: list[list[Expr]] = []
    for form in forms:
        row: list[Expr] = []
        for earlier, other in zip(factor, forms, strict=False):
            known = reduce(add, (a * b for a, b in zip(row, earlier, strict=False)), ZERO)
            row.append(where(earlier[-1] > 0, (_covariance(form, other) - known) / earlier[-1], 0))
        factor.append([*row, sqrt(maximum(_covariance(form, form) - reduce(add, (a * a for a in row), ZERO), 0))])
    return [reduce(add, (entry * _node(k) for k, entry in enumerate(row))) for row in factor]
