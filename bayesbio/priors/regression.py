"""Priors for regression coefficients, from the design or from beliefs about the mean at chosen points."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, unknown
from ..model.builder import dist, fn
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.builder.term import Like, Term, apply, as_term
from ..model.evaluation.evaluator import Evaluator
from ..model.ir.expressions import Size
from ..model.ir.statements import ROW
from ..numerics.arrays import Array
from .curve import Curve
from .families import FITTABLE, POSITIVE, REAL_LINE, UNIT, Domain, number, numbers
from .resolving import resolved

if TYPE_CHECKING:
    from ..data import Source

_LINKS: dict[str, tuple[Callable[[Like], Term], Domain]] = {
    "logit": (fn.logit, UNIT),
    "probit": (fn.probit, UNIT),
    "cloglog": (fn.cloglog, UNIT),
    "log": (fn.log, POSITIVE),
    "identity": (as_term, REAL_LINE),
}
_CORRELATION = Domain(-1, 1, float, "between -1 and 1")


def _link(name: str) -> tuple[Callable[[Like], Term], Domain]:
    if name not in _LINKS:
        raise unknown("link", name, _LINKS)
    return _LINKS[name]


def _normal(mean: float, variance: float) -> Dist:
    return FITTABLE["Normal"].rounded({"mean": mean, "sd": math.sqrt(variance)})


@dataclass(frozen=True, eq=False)
class Line:
    """A bivariate normal prior for a regression line. `line` makes one from two intervals.

    Parameters
    ----------
    points : tuple of float
        Two values of the covariate.
    means : numpy.ndarray
        The prior means of the linear predictor at those two values.
    covariance : numpy.ndarray
        The 2 by 2 covariance matrix of the linear predictor at those two values.

    Examples
    --------
    >>> from bayesbio import priors
    >>> line = priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9)
    >>> line.means.round(2)
    array([-0.27,  0.67])
    """

    points: tuple[float, float]
    means: Array
    covariance: Array

    def moments(self, origin: float = 0.0) -> tuple[Array, Array]:
        """Return the prior means and the covariance matrix of the intercept and the slope.

        Parameters
        ----------
        origin : float
            The value of the covariate at which the intercept is taken.

        Returns
        -------
        means, covariance : numpy.ndarray
            In both, the intercept comes first.

        Examples
        --------
        >>> from bayesbio import priors
        >>> line = priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9)
        >>> means, covariance = line.moments(origin=2)
        >>> means.round(2), covariance.diagonal().round(2)
        (array([-0.27,  0.47]), array([0.46, 0.1 ]))
        """
        first, second = self.points
        transformation = np.array([[second - origin, origin - first], [-1, 1]]) / (second - first)
        return transformation @ self.means, transformation @ self.covariance @ transformation.T

    def joint(self, origin: float = 0.0) -> Dist:
        """Return the prior of a vector that holds the intercept and the slope.

        Parameters
        ----------
        origin : float
            The value of the covariate at which the intercept is taken.

        Returns
        -------
        Dist
            A multivariate normal distribution.

        Examples
        --------
        >>> from bayesbio import priors
        >>> line = priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9)
        >>> line.joint(origin=2).family
        'MultivariateNormal'
        """
        mean, covariance = self.moments(origin)
        return dist.MultivariateNormal(mean=mean, covariance=(covariance + covariance.T) / 2)

    def priors(self, model: Model, intercept: str, slope: str, *, origin: float = 0.0) -> dict[str, Dist]:
        """Return priors for an intercept and a slope that are two separate parameters.

        Parameters
        ----------
        model : Model
            The model that has those parameters.
        intercept, slope : str
            Their names.
        origin : float
            The value of the covariate at which the intercept is taken.

        Returns
        -------
        dict of str to Dist
            The prior of the intercept given the slope, and that of the slope. Pass it to `bayesbio.fit` as `prior`.

        Examples
        --------
        >>> from bayesbio import priors
        >>> line = priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9)
        >>> line.priors(bb.case("side-effect").model, "beta2", "beta", origin=2)
        {'beta2': Normal(mean=-0.2694983, sd=0.6789638), 'beta': Normal(mean=0.4722308, sd=0.3144444)}
        """
        mean, covariance = self.moments(origin)
        regression = covariance[0, 1] / covariance[1, 1]
        intercept_prior = _normal(mean[0], covariance[0, 0] - regression * covariance[0, 1])
        slope_prior = _normal(mean[1], covariance[1, 1])
        if abs(covariance[0, 1]) > 1e-9 * math.sqrt(covariance[0, 0] * covariance[1, 1]):
            shift = float(f"{regression:.12g}") * (model[slope] - slope_prior.arguments["mean"])
            intercept_prior = dist.Normal(
                mean=intercept_prior.arguments["mean"] + shift, sd=intercept_prior.arguments["sd"]
            )
        return {intercept: intercept_prior, slope: slope_prior}


def line(
    intervals: Mapping[float, tuple[float, float]],
    *,
    link: str = "logit",
    level: float = 0.95,
    correlation: float | None = None,
) -> Line:
    """Return a prior for a regression line, from intervals for the mean response at two covariate values.

    Parameters
    ----------
    intervals : mapping
        For each of two values of the covariate, the limits of an equal-tailed interval for the mean response.
    link : str
        The link function: "logit", "probit", "cloglog", "log" or "identity".
    level : float
        The probability in each interval.
    correlation : float, optional
        The correlation between the linear predictor at the two values. By default the slope is independent of the
        linear predictor at the first value.

    Returns
    -------
    Line
        Its methods `priors`, `joint` and `moments` give the prior of the intercept and the slope.

    Examples
    --------
    An expert is 90% sure that the risk is from 0.2 to 0.7 at the dose 2, and from 0.3 to 0.9 at the dose 4.

    >>> from bayesbio import priors
    >>> line = priors.line({2: (0.2, 0.7), 4: (0.3, 0.9)}, level=0.9)
    >>> means, covariance = line.moments(origin=2)
    >>> means.round(2)
    array([-0.27,  0.47])
    """
    link_function, domain = _link(link)
    if not isinstance(intervals, Mapping) or len(intervals) != 2:
        raise InputError("Give intervals at two values of the covariate, as in {2: (0.2, 0.7), 4: (0.3, 0.9)}.")
    first, second = numbers("covariate's values", intervals)
    limits = [numbers("limits", interval, domain) for interval in intervals.values()]
    if any(len(pair) != 2 or pair[0] >= pair[1] for pair in limits):
        raise InputError("Each interval is a lower limit and a greater upper limit.")
    predictors = np.array(
        [[Evaluator({}).evaluate(link_function(end).expr, {}).data for end in pair] for pair in limits]
    )
    sds = np.ptp(predictors, axis=1) / (2 * NormalDist().inv_cdf((1 + number("level", level, UNIT)) / 2))
    if correlation is None and sds[1] <= sds[0] * (1 + 1e-9):
        raise InputError(
            f"On the {link} scale the interval at {second:g} is no wider than that at {first:g}, so the slope cannot "
            f"be independent of the linear predictor at {first:g}. Give the narrower interval first, or give "
            "correlation=."
        )
    covariance = sds[0] ** 2 if correlation is None else number("correlation", correlation, _CORRELATION) * sds.prod()
    return Line(
        (first, second), predictors.mean(axis=1), np.array([[sds[0] ** 2, covariance], [covariance, sds[1] ** 2]])
    )


def g_prior(design: Like, *, variance: Like, g: Like | None = None, mean: Like = 0) -> Dist:
    """Return Zellner's g-prior for a vector of coefficients: normal, with covariance g * variance * inverse(X'X).

    Parameters
    ----------
    design : Term or list
        The design matrix X, with one row for each row of the data, or a list of its columns.
    variance : float or Term
        The variance of the errors, which is usually a parameter of the model.
    g : float or Term, optional
        The larger it is, the weaker the prior. The default is the number of rows, which gives unit information.
    mean : float, sequence or Term
        The prior mean of the coefficients.

    Returns
    -------
    Dist
        A multivariate normal distribution.

    Examples
    --------
    >>> from bayesbio import priors
    >>> model = bb.Model("line")
    >>> prior = priors.g_prior([1, model.data("x")], variance=4)
    >>> prior.family
    'MultivariateNormal'
    >>> beta = model.parameter("beta", prior)
    """
    matrix = as_term(design)
    if len(matrix.dims) != 2 or ROW not in matrix.dims:
        raise InputError(
            f"The design must be a matrix over the rows, or a list of columns such as [1, x]; not {matrix}."
        )
    column = next(dim for dim in matrix.dims if dim != ROW)
    g_value = Term(Size(ROW)) if g is None else g if isinstance(g, Term) else number("g", g, POSITIVE)
    cross_products = fn.sum(apply("multiply", matrix, matrix.renamed(column, column + "'"), line_up=False), over=ROW)
    prior_mean = as_term(mean)
    prior_mean = prior_mean if prior_mean.dims else Term(prior_mean.expr, (column,))
    return dist.MultivariateNormal(
        mean=prior_mean, precision=apply("divide", cross_products, g_value * as_term(variance), line_up=False)
    )


def with_g_prior(
    model: Model,
    columns: Mapping[str, Like],
    *,
    variance: Like,
    g: Like | None = None,
    mean: Like = 0,
    data: Source | None = None,
) -> Model:
    """Return a copy of a model in which separate coefficients have Zellner's g-prior jointly.

    Parameters
    ----------
    model : Model
        A model from Python or a formula.
    columns : mapping
        For the name of each coefficient, the column of the design that multiplies it. That of an intercept is 1.
    variance : float or Term
        The variance of the errors, which is usually a parameter of the model.
    g : float or Term, optional
        The larger it is, the weaker the prior. The default is the number of rows, which gives unit information.
    mean : float, sequence or Term
        The prior mean of the coefficients.
    data : data frame, mapping or path, optional
        The current data. A model from a formula needs them, because they fix its levels, knots and centres.

    Returns
    -------
    Model
        The coefficients keep their names, and are the elements of a new parameter called `coefficients`.

    Examples
    --------
    >>> from bayesbio import priors
    >>> model = bb.case("osteoporosis").model
    >>> model = priors.with_g_prior(model, {"beta0": 1, "beta1": model["bmi"]}, variance=model["sigma2"])
    >>> "coefficients" in [v.name for v in model.declaration.variables if v.role == "parameter"]
    True
    """
    changed = resolved(model, data)
    prior = g_prior(list(columns.values()), variance=variance, g=g, mean=mean)
    joint = changed.parameter("coefficients", prior, description=f"{', '.join(columns)} as one vector")
    return _with_definitions(changed, {name: joint[position] for position, name in enumerate(columns)})


def with_conditional_means(
    model: Model,
    design: Mapping[str, Sequence[Any]],
    means: Mapping[str, Dist],
    *,
    link: str = "logit",
    data: Source | None = None,
) -> Model:
    """Return a copy of a model with a conditional means prior for its coefficients.

    The mean response gets an independent prior at each of as many points as there are coefficients.

    Parameters
    ----------
    model : Model
        A model from Python or a formula.
    design : mapping
        For the name of each coefficient, what multiplies it at each point. For a vector of coefficients this is a
        matrix, with a row for each point.
    means : mapping of str to Dist
        A name and a prior for the mean response at each point.
    link : str
        The link function: "logit", "probit", "cloglog", "log" or "identity".
    data : data frame, mapping or path, optional
        The current data. A model from a formula needs them, because they fix its levels, knots and centres.

    Returns
    -------
    Model
        The means are its parameters, and the coefficients are derived from them.

    Examples
    --------
    In this model the logit of the risk is `beta2 + beta * (dose - 2)`.

    >>> from bayesbio import dist, priors
    >>> case = bb.case("side-effect")
    >>> risks = {"risk_at_2": dist.Beta(alpha=4, beta=5), "risk_at_4": dist.Beta(alpha=4, beta=2)}
    >>> model = priors.with_conditional_means(case.model, {"beta2": [1, 1], "beta": [0, 2]}, risks)
    >>> fit = bb.fit(model, data=case.data, seed=1, progress=False)
    >>> fit.summary().loc[["risk_at_2", "risk_at_4"], "mean"].round(1).tolist()
    [0.5, 0.8]
    """
    link_function, domain = _link(link)
    try:
        blocks = [np.array(block, float).reshape(len(means), -1) for block in design.values()]
        matrix = np.hstack(blocks)
    except (TypeError, ValueError):
        raise InputError(f"Each coefficient needs a number for each of the {len(means)} means.") from None
    if matrix.shape[1] != len(means):
        raise InputError(f"{matrix.shape[1]} coefficients need priors on as many means, not on {len(means)}.")
    if not np.isfinite(matrix).all() or np.linalg.matrix_rank(matrix) < len(means):
        raise InputError("The means do not determine the coefficients: their points must be linearly independent.")
    changed = resolved(model, data)
    predictors = []
    for name, prior in means.items():
        lower, upper = Curve(prior).support
        if lower < domain.lower or upper > domain.upper:
            raise InputError(f"Under the {link} link {name} is {domain.description}, which {prior!r} does not ensure.")
        predictors.append(link_function(changed.parameter(name, prior, description="mean response at a chosen point")))
    values: list[Term] = []
    for row in np.linalg.inv(matrix):
        parts = [
            float(f"{w:.14g}") * predictor
            for w, predictor in zip(row, predictors, strict=True)
            if abs(w) > 1e-14 * abs(row).max()
        ]
        values.append(sum(parts[1:], parts[0]))
    ends = np.cumsum([block.shape[1] for block in blocks])
    by_coefficient = (values[end - block.shape[1] : end] for block, end in zip(blocks, ends, strict=True))
    return _with_definitions(
        changed,
        {
            name: as_term(elements) if changed[name].dims else elements[0]
            for name, elements in zip(design, by_coefficient, strict=True)
        },
        {name: block.shape[1] for name, block in zip(design, blocks, strict=True)},
    )


def _with_definitions(model: Model, values: Mapping[str, Term], widths: Mapping[str, int] = {}) -> Model:
    """The model with these parameters defined by others, in place of their priors."""
    for name, value in values.items():
        parameters = [variable for variable in model.declaration.variables if variable.role == "parameter"]
        if (old := next((variable for variable in parameters if variable.name == name), None)) is None:
            raise unknown("parameter", name, (variable.name for variable in parameters))
        if len(dims := old.dims or ()) != len(value.dims) or (not dims and widths.get(name, 1) > 1):
            raise InputError(f"{name} has {len(dims)} dimension(s), which does not fit its part of the design.")
        if dims:
            value = replace(value.renamed(value.dims[0], dims[0]), ties=value.ties | {(value.dims[0], dims[0])})
        order = [variable.name for variable in model.declaration.variables]
        model = model.without(name)
        model.derive(name, value, description=old.description, unit=old.unit)
        variables = sorted(model.declaration.variables, key=lambda variable: order.index(variable.name))
        model = model.of(replace(model.declaration, variables=tuple(variables)))
    return model
