"""`Reported`: one number of a fit as a reader meets it, whether it is a coefficient, an effect or an estimand."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..frontends.queries import parse_event
from ..inference.posterior import Posterior
from ..inference.summary import Row, summarise
from ..model.inputs import MAP_LABELS
from ..model.ir.expressions import Call, Const, Expr, Ref, map_children, names_read
from ..model.keys import ElementKey
from .areas import Areas
from .coefficients import Coefficient, coefficients
from .estimand import Estimand
from .monte_carlo import Probability, probability_of
from .shape.curves import Curve, curve_of_draws, posterior_curve

QUANTILES = ("median", "lower", "upper")


@dataclass(frozen=True, eq=False)
class Reported:
    label: str
    row: Row
    measure: str = ""  # what it is a value of, such as "odds ratio". Estimates of one measure share an axis
    null: float | None = None  # its value under no effect
    is_ratio: bool = False
    unit: str = ""
    section: str = ""  # a heading, such as the covariate whose levels are the subgroups
    exceedance: Callable[[], Probability] | None = None
    density: Callable[[], Curve | None] | None = None

    @cached_property
    def p_above(self) -> Probability | None:
        """The probability that it exceeds `null`."""
        return self.exceedance() if self.exceedance else None

    @property
    def excludes_null(self) -> bool:
        lower, upper = self.row["lower"], self.row["upper"]
        if self.null is None or lower is None or upper is None:
            return False
        return not lower <= self.null <= upper


def coefficient_estimates(fit: Posterior) -> list[Reported]:
    """The coefficients but for the intercept, as ratios where they have any."""
    return [coefficient_estimate(coefficient) for coefficient in coefficients(fit, intercept=False)]


def coefficient_estimate(coefficient: Coefficient) -> Reported:
    fit, key = coefficient.fit, coefficient.key
    exceedance = partial(getattr, coefficient, "p_above")
    if (ratio := coefficient.ratio_row) is None:
        density = partial(posterior_curve, fit, key)
        return Reported(coefficient.label, coefficient.row, "coefficient", 0, exceedance=exceedance, density=density)
    row = {name: ratio[name] for name in QUANTILES} | {"ess_bulk": coefficient.row["ess_bulk"]}
    measure = f"ratio of {coefficient.ratio}s" if coefficient.is_interaction else coefficient.ratio
    return Reported(coefficient.label, row, measure, 1, is_ratio=True, exceedance=exceedance)


def quantity_estimate(fit: Posterior, key: str, label: str, measure: str = "") -> Reported:
    return Reported(label, fit.table[key], measure, density=partial(posterior_curve, fit, key))


def estimand_estimates(fit: Posterior, estimand: Estimand) -> list[Reported]:
    """One estimate, or one for each element if the estimand's expression has a vector in it."""
    condition = parse_event(f"({estimand.of}) > 0")
    assert isinstance(condition, Call)
    expr = condition.args[0]
    names = [name for name in sorted(names_read(expr)) if not ElementKey(name).has_subscript]
    vectors = {name: keys for name in names if (keys := fit.keys(name)) != [name]}
    if all(len(keys) == 1 for keys in vectors.values()):
        only = _renamed(expr, {vector: keys[0] for vector, keys in vectors.items()})
        return [_estimate(fit, only, estimand, estimand.label, "", {})]
    rows = fit.rows([expr.name], fit.level) if isinstance(expr, Ref) and expr.name not in fit.names else {}
    estimates = []
    for position, name in enumerate(_element_names(fit, next(iter(vectors)))):
        element = _renamed(expr, {vector: keys[position] for vector, keys in vectors.items()})
        estimates.append(_estimate(fit, element, estimand, estimand.element.format(name), estimand.label, rows))
    return estimates


def _element_names(fit: Posterior, name: str) -> list[str]:
    """A value for each row of a spatial model is named by the row's area."""
    keys = fit.keys(name)
    if MAP_LABELS in fit.problem.inputs.labels and (places := (areas := Areas(fit)).places(name)) is not None:
        labels = areas.labels
        return [labels[place] for place in places]
    return [ElementKey(key).subscript.replace("_", " ") for key in keys]


def _renamed(expr: Expr, keys: Mapping[str, str]) -> Expr:
    if isinstance(expr, Ref):
        return Ref(keys.get(expr.name, expr.name))
    return map_children(expr, lambda child: _renamed(child, keys))


def _estimate(
    fit: Posterior, expr: Expr, estimand: Estimand, label: str, measure: str, rows: Mapping[str, Row]
) -> Reported:
    """An element that has a row keeps it, because that row may be exact."""
    density: Callable[[], Curve | None]
    if isinstance(expr, Ref) and expr.name in fit.table:
        row, density = fit.table[expr.name], partial(posterior_curve, fit, expr.name)
    else:
        row = rows.get(expr.name if isinstance(expr, Ref) else "") or _summary(fit, expr)
        density = partial(_density, fit, expr)
    null = estimand.null
    exceedance = None if null is None else partial(probability_of, fit, Call("greater", (expr, Const(null))))
    is_ratio = null == 1 and (row["lower"] or 0) > 0
    return Reported(label, row, measure, null, is_ratio, estimand.unit, exceedance=exceedance, density=density)


def _summary(fit: Posterior, expr: Expr) -> Row:
    draws = np.asarray(fit.evaluate(expr), float)
    return summarise(draws[None], fit.level, may_be_integer=False, independent=fit.independent)[0]


def _density(fit: Posterior, expr: Expr) -> Curve | None:
    return curve_of_draws(fit.evaluate(expr).ravel(), integer=False)
