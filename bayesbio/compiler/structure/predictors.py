"""Finds the linear predictors of a model that declares none, such as a BUGS program.

logit(p[i]) <- a + b * x[i]; y[i] ~ dbern(p[i])     a is an intercept, and exp(b) is an odds ratio
logit(p[i, k]) <- mu[i] + delta[i, k]                mu is a baseline: each trial has one, which few rows inform
"""

import math
from collections.abc import Iterator

from ...model.binding.bound import Bound, Draft
from ...model.binding.inline import inline
from ...model.ir.annotations import Annotation, Ratio
from ...model.ir.expressions import ONE, Call, Expr, Ref, free_indexes, names_read
from ...model.ir.statements import Draw
from .affine import linear_parts

_LOCATIONS = ("mean", "meanlog", "location")
_PROPORTIONS: dict[str, Ratio] = {"inv_logit": "odds ratio", "inv_cloglog": "hazard ratio", "phi": ""}
# The argument that exp(predictor) multiplies, and what a coefficient's exponential then is.
_MULTIPLIED: dict[tuple[str, str], Ratio] = {
    ("Poisson", "mean"): "rate ratio",
    ("NegativeBinomial", "mean"): "rate ratio",
    ("Exponential", "rate"): "hazard ratio",
    ("Weibull", "multiplier"): "hazard ratio",
    ("WeibullMultiplier", "multiplier"): "hazard ratio",
}
MOST_ARMS = 4  # on average, of a trial that has its own baseline
_LINEAR = ("add", "subtract", "negative", "multiply", "divide", "sum")


def inferred_coefficients(bound: Bound) -> dict[str, Annotation]:
    """The parameters that enter a linear predictor with a covariate, and the intercepts beside them."""
    bound = bound.draft()
    uses: dict[str, set[Annotation]] = {}
    observed = [s for s in bound.statements if isinstance(s, Draw) and bound.is_observed(s)]
    observations = sum(map(bound.count, observed))
    for draw in observed:
        for predictor, ratio in _predictors(draw, bound):
            for name, annotation in _parameters_in(predictor, ratio, observations, bound):
                uses.setdefault(name, set()).add(annotation)
    # A vector that holds both the intercept and the slopes has no one ratio.
    return {name: roles.pop() if len(roles) == 1 else Annotation("coefficient") for name, roles in uses.items()}


def _predictors(draw: Draw, bound: Draft) -> Iterator[tuple[Expr, Ratio]]:
    for keyword, argument in draw.distribution.arguments.items():
        multiplied = _MULTIPLIED.get((draw.distribution.family, keyword))
        if not (multiplied or keyword in (*_LOCATIONS, "p")):
            continue
        argument = inline(argument, draw.loops, bound)
        if multiplied:
            yield from ((exponent, multiplied) for exponent in _exponents(argument))
        elif keyword != "p":
            yield argument, ""
        elif isinstance(argument, Call) and argument.function in _PROPORTIONS:
            yield argument.args[0], _PROPORTIONS[argument.function]


def _exponents(expr: Expr) -> list[Expr]:
    match expr:
        case Call("exp", (exponent,)):
            return [exponent]
        case Call("multiply", factors):
            return [exponent for factor in factors for exponent in _exponents(factor)]
    return []


def _parameters_in(predictor: Expr, ratio: Ratio, observations: int, bound: Bound) -> list[tuple[str, Annotation]]:
    def is_atom(expr: Expr) -> bool:
        return not (isinstance(expr, Call) and expr.function in _LINEAR)

    uses = []
    parts = linear_parts(predictor, bound.constants.is_data, is_atom) or []
    unknowns = [part for part in parts if part.atom != ONE]
    for part in unknowns:
        if not isinstance(part.atom, Ref):
            continue
        size = math.prod(bound.shapes[part.atom.name])
        is_subtracted = any(other.coefficient != ONE and part.atom.name in names_read(other.atom) for other in unknowns)
        if len(unknowns) > 1 and not is_subtracted and size > 1 and size * MOST_ARMS >= observations:
            uses.append((part.atom.name, Annotation("baseline")))
        elif not free_indexes(part.coefficient):
            uses.append((part.atom.name, Annotation("intercept")))
        else:
            # A design matrix may have a column of ones, and a minus sign inverts the ratio.
            negated = isinstance(part.coefficient, Call) and part.coefficient.function == "negative"
            uses.append((part.atom.name, Annotation("coefficient", ratio="" if part.loops or negated else ratio)))
    is_regression = any(annotation.role == "coefficient" for _, annotation in uses)
    return [(name, annotation) for name, annotation in uses if is_regression or annotation.role == "baseline"]
