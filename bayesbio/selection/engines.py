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
from .averaging import Averaged
from .design import Design
from .evidence import Prior
from .space import Space, Weighted

SERIES_FROM = 20


class Regression:
    """A regression on the standardised columns, which lacks only the prior of its coefficients."""

    def __init__(self, design: Design, method: str) -> None:
        self.design, self.model = design, Model(f"{design.problem.name}, {method}")
        self.values: dict[str, Any] = {}
        self.model.dimension("column", design.columns)
        self.intercept = self.model.parameter("intercept", dist.Flat(), description="at the columns' means")
        self.sigma = as_term(1)
        if design.normal:
            self.sigma = self.model.parameter("sigma", dist.PowerLaw(exponent=-1), description="residual SD")

    def given(self, name: str, values: Array, dims: Any = "row") -> Term:
        self.values[name] = values
        return self.model.data(name, dims=dims)

    def coefficients(self, prior: Dist) -> Term:
        return self.model.parameter("beta", prior, dims="column", description="for one SD of the column")

    def fit(self, **options: Any) -> Fit:
        design, model = self.design, self.model
        eta = self.intercept + self.given("x", design.x, ("row", "column")) @ model["beta"]
        mean = INVERSE_LINKS[design.link](eta + self.given("offset", design.offset) if design.offset.any() else eta)
        if design.normal:
            model.observe("y", dist.Normal(mean=mean, sd=self.sigma))
        elif design.family == "poisson":
            model.observe("y", dist.Poisson(mean=mean))
        elif (design.trials == 1).all():
            model.observe("y", dist.Bernoulli(p=mean))
        else:
            model.observe("y", dist.Binomial(n=self.given("trials", design.trials), p=mean))
        values, known = self.values | {"y": design.y}, design.problem.data
        data = values if known.origin == "user" else Data(values=values, origin=known.origin, source=known.source)  # type: ignore[arg-type]
        return calls.fit(model, data=data, **options)


def shrunk(design: Design, method: str, penalty: Dist, **options: Any) -> Fit:
    """The penalties are those of columns of unit length, as in Park and Casella's lasso."""
    own = Regression(design, method)
    model, unit = own.model, own.sigma / math.sqrt(len(design.y) - 1)

    def parameter(name: str, description: str) -> Term:
        return model.parameter(name, penalty, description=description)

    if method == "ridge":
        own.coefficients(dist.Normal(mean=0, sd=unit / fn.sqrt(parameter("lambda2", "the penalty on squares"))))
        return own.fit(**options)
    rate = model.derive("lambda1", fn.sqrt(parameter("lambda1_squared", "")), description="the penalty on sizes")
    if method == "lasso":
        own.coefficients(dist.Laplace(location=0, scale=unit / rate))
    else:  # not as a Laplace prior with a correction: rewrites would take its scale for that of the coefficients
        ridge = parameter("lambda2", "the penalty on squares")
        model.factor("net", net_density(own.coefficients(dist.Flat()) / unit, rate, ridge) - fn.log(unit), prior=True)
    return own.fit(**options)


def net_density(z: Term, rate: Term, ridge: Term) -> Term:
    """The log of the elastic net's density, whose constant depends on both penalties."""
    t = rate / fn.sqrt(ridge)
    # Far out, the two large terms would cancel into rounding error, whose peaks trap a sampler. A series takes over.
    near = fn.minimum(t, SERIES_FROM)
    exact = fn.log(near * math.sqrt(2 * math.pi)) + near**2 / 2 + apply("log_phi", -near)
    beyond = _tail_series(fn.maximum(t, SERIES_FROM)) - _tail_series(as_term(SERIES_FROM))
    return fn.log(rate / 2) - rate * abs(z) - ridge * z**2 / 2 - exact - beyond


def _tail_series(t: Term) -> Term:
    """The log of t times Mills's ratio."""
    u = 1 / t**2
    return fn.log1p(-u * (1 - 3 * u * (1 - 5 * u * (1 - 7 * u))))


def searched(design: Design, prior: Prior, space: Space, **options: Any) -> tuple[Fit, Weighted]:
    """George and McCulloch's mixture. The indicators are summed out before sampling, and drawn afterwards."""
    assert prior.slab is not None
    assert prior.spike is not None
    own = Regression(design, "ssvs")
    model = own.model
    if isinstance(space.inclusion, tuple):
        alpha, beta = space.inclusion
        omega = model.parameter("omega", dist.Beta(alpha=alpha, beta=beta), description="each term's prior probability")
    else:
        omega = as_term(space.inclusion)
    own.values["term"] = [design.terms[term] for term in design.term_of]
    term = model.index("term", dims="column")
    gamma = model.parameter("gamma", dist.Bernoulli(p=omega), dims="term", description="1 if the term is in the slab")
    slab = own.given("slab", prior.slab, "column")
    spike = own.given("spike", np.where(space.kept[design.term_of], prior.slab, prior.spike), "column")
    own.coefficients(dist.Normal(mean=0, sd=own.sigma * fn.where(gamma[term] == 1, slab, spike)))
    fit = own.fit(**options)
    labels = fit.problem.inputs.labels["term"]
    flags = fit["gamma"][..., [labels.index(term) for term in design.terms]].astype(bool) | space.kept
    models, visits = np.unique(np.concatenate(flags), axis=0, return_counts=True)
    order = np.argsort(-visits, kind="stable")
    errors = np.array([fit.table[f"gamma[{term}]"]["mcse_mean"] or 0 for term in design.terms]) * ~space.kept
    return fit, Weighted(models[order], visits[order] / visits.sum(), None, errors)


def of_fit(fit: Fit) -> Averaged:
    draws = np.column_stack([fit["intercept"].ravel(), np.concatenate(fit["beta"])])
    sigma = fit["sigma"].ravel() if "sigma" in fit.posterior.state else np.ones(len(draws))
    return Averaged(draws.mean(axis=0), draws.std(axis=0, ddof=1), draws, sigma)
