"""Shrinkage priors and SSVS as declared models, which the engines sample."""

import math
from typing import Any

import numpy as np

from ..api import calls
from ..api.fit import Fit
from ..frontends.formulas.families import INVERSE_LINKS
from ..model.builder import dist, fn
from ..model.builder.dist import Dist
from ..model.builder.model import Model
from ..model.builder.term import Term, apply, as_term
from ..numerics.arrays import Array
from ..registry.case import Data
from .averaging import AveragedCoefficients
from .design import Design
from .marginal_likelihood import CoefficientPrior
from .space import ModelProbabilities, ModelSpace

SERIES_FROM = 20


class Regression:
    """A regression on the standardised columns, which lacks only the prior of its coefficients."""

    def __init__(self, design: Design, method: str) -> None:
        self.design = design
        self.model = Model(f"{design.problem.name}, {method}")
        self.values: dict[str, Any] = {}
        self.model.dimension("column", design.columns)
        self.intercept = self.model.parameter("intercept", dist.Flat(), description="at the columns' means")
        self.sigma = as_term(1)
        if design.normal:
            self.sigma = self.model.parameter("sigma", dist.PowerLaw(exponent=-1), description="residual SD")

    def add_data(self, name: str, values: Array, dims: Any = "row") -> Term:
        self.values[name] = values
        return self.model.data(name, dims=dims)

    def coefficients(self, prior: Dist) -> Term:
        return self.model.parameter("beta", prior, dims="column", description="for one SD of the column")

    def fit(self, **options: Any) -> Fit:
        design = self.design
        model = self.model
        eta = self.intercept + self.add_data("x", design.x, ("row", "column")) @ model["beta"]
        mean = INVERSE_LINKS[design.link](eta + self.add_data("offset", design.offset) if design.offset.any() else eta)
        if design.normal:
            model.observe("y", dist.Normal(mean=mean, sd=self.sigma))
        elif design.family == "poisson":
            model.observe("y", dist.Poisson(mean=mean))
        elif (design.trials == 1).all():
            model.observe("y", dist.Bernoulli(p=mean))
        else:
            model.observe("y", dist.Binomial(n=self.add_data("trials", design.trials), p=mean))
        values = self.values | {"y": design.y}
        original = design.problem.data
        if original.origin == "user":
            return calls.fit(model, data=values, **options)
        data = Data(values=values, origin=original.origin, source=original.source)  # type: ignore[arg-type]
        return calls.fit(model, data=data, **options)


def fit_shrinkage(design: Design, method: str, penalty: Dist, **options: Any) -> Fit:
    """The Bayesian lasso, ridge or elastic net. As in Park and Casella, penalties refer to columns of unit length."""
    regression = Regression(design, method)
    model = regression.model
    unit_scale = regression.sigma / math.sqrt(len(design.y) - 1)

    def parameter(name: str, description: str) -> Term:
        return model.parameter(name, penalty, description=description)

    if method == "ridge":
        regression.coefficients(
            dist.Normal(mean=0, sd=unit_scale / fn.sqrt(parameter("lambda2", "the L2 (ridge) penalty")))
        )
        return regression.fit(**options)
    rate = model.derive("lambda1", fn.sqrt(parameter("lambda1_squared", "")), description="the L1 (lasso) penalty")
    if method == "lasso":
        regression.coefficients(dist.Laplace(location=0, scale=unit_scale / rate))
    else:  # not as a Laplace prior with a correction: rewrites would take its scale for that of the coefficients
        ridge = parameter("lambda2", "the L2 (ridge) penalty")
        model.factor(
            "net",
            elastic_net_log_density(regression.coefficients(dist.Flat()) / unit_scale, rate, ridge)
            - fn.log(unit_scale),
            prior=True,
        )
    return regression.fit(**options)


def elastic_net_log_density(z: Term, rate: Term, ridge: Term) -> Term:
    """The log of the elastic net's density, whose constant depends on both penalties."""
    t = rate / fn.sqrt(ridge)
    # For large t two large terms cancel, and the rounding error traps a sampler. An asymptotic series is used there.
    capped = fn.minimum(t, SERIES_FROM)
    log_constant = fn.log(capped * math.sqrt(2 * math.pi)) + capped**2 / 2 + apply("log_phi", -capped)
    tail_correction = _tail_series(fn.maximum(t, SERIES_FROM)) - _tail_series(as_term(SERIES_FROM))
    return fn.log(rate / 2) - rate * abs(z) - ridge * z**2 / 2 - log_constant - tail_correction


def _tail_series(t: Term) -> Term:
    """The log of t times Mills's ratio."""
    u = 1 / t**2
    return fn.log1p(-u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u))))


def fit_ssvs(
    design: Design, prior: CoefficientPrior, space: ModelSpace, **options: Any
) -> tuple[Fit, ModelProbabilities]:
    """Stochastic search variable selection (George and McCulloch). The indicators are summed out, and drawn later."""
    assert prior.slab is not None
    assert prior.spike is not None
    regression = Regression(design, "ssvs")
    model = regression.model
    if isinstance(space.inclusion, tuple):
        alpha, beta = space.inclusion
        omega = model.parameter(
            "omega", dist.Beta(alpha=alpha, beta=beta), description="the prior inclusion probability"
        )
    else:
        omega = as_term(space.inclusion)
    regression.values["term"] = [design.terms[term] for term in design.term_of]
    term = model.index("term", dims="column")
    gamma = model.parameter("gamma", dist.Bernoulli(p=omega), dims="term", description="1 if the term is in the slab")
    slab = regression.add_data("slab", prior.slab, "column")
    spike = regression.add_data("spike", np.where(space.kept[design.term_of], prior.slab, prior.spike), "column")
    regression.coefficients(dist.Normal(mean=0, sd=regression.sigma * fn.where(gamma[term] == 1, slab, spike)))
    fit = regression.fit(**options)
    labels = fit.problem.inputs.labels["term"]
    indicators = fit["gamma"][..., [labels.index(term) for term in design.terms]].astype(bool) | space.kept
    models, visits = np.unique(np.concatenate(indicators), axis=0, return_counts=True)
    order = np.argsort(-visits, kind="stable")
    errors = np.array([fit.table[f"gamma[{term}]"]["mcse_mean"] or 0 for term in design.terms]) * ~space.kept
    return fit, ModelProbabilities(models[order], visits[order] / visits.sum(), None, errors)


def coefficients_of(fit: Fit) -> AveragedCoefficients:
    draws = np.column_stack([fit["intercept"].ravel(), np.concatenate(fit["beta"])])
    sigma = fit["sigma"].ravel() if "sigma" in fit.posterior.state else np.ones(len(draws))
    return AveragedCoefficients(draws.mean(axis=0), draws.std(axis=0, ddof=1), draws, sigma)
