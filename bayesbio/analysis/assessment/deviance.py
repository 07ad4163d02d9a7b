"""The deviance information criterion of Spiegelhalter et al. (2002)."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np

from ...errors import InputError, unknown
from ...inference.posterior import Posterior
from ...inference.quantities import Draws
from ...model.ir.expressions import names_read
from ...model.ir.statements import Define, Distribution, Draw
from ...numerics.arrays import Array
from ..monte_carlo import effective_size
from .left_out import affordable, observations_of
from .marginalised import Marginalised
from .points import Points, log_term, thinned

MOST_MARGINAL_TERMS, LEAST_MARGINAL_DRAWS = 30_000_000, 100


@dataclass(frozen=True)
class Deviance:
    """The posterior mean of the deviance and the deviance at the posterior mean, from which the DIC follows."""

    mean: float  # Dbar
    at_mean: float  # Dhat
    p_v: float  # half the variance: a count of parameters that needs no plug-in
    mcse: float  # of the DIC
    integrated: tuple[str, ...] = ()

    @property
    def p_dic(self) -> float:
        """The effective number of parameters, pD."""
        return self.mean - self.at_mean

    @property
    def dic(self) -> float:
        """The deviance information criterion."""
        return self.mean + self.p_dic


def plugged_in(draws: Draws, powers: Mapping[str, float] = {}) -> Draws:
    """One draw: each parameter at its posterior mean, or at that of a power of it. The power 0 stands for the log."""
    if invalid := [name for name in powers if name not in draws.state]:
        raise unknown("parameter", invalid[0], draws.state)
    if invalid := [name for name, power in powers.items() if not (isinstance(power, Real) and math.isfinite(power))]:
        raise InputError(f"The power of {invalid[0]} must be a number, such as -1, not {powers[invalid[0]]!r}.")
    state = {}
    for name, values in draws.state.items():
        if (power := powers.get(name, 1)) != 1 and values.min() <= 0:
            raise InputError(f"{name} is not always positive, so it cannot be averaged on another scale.")
        mean = (values**power if power else np.log(values)).mean(axis=0, keepdims=True)
        mean = mean ** (1 / power) if power else np.exp(mean)
        state[name] = np.round(mean) if draws.is_discrete(name) else mean
    return replace(draws, state=state, count=1)


def as_declared(draws: Draws) -> Draws:
    """An effect that is sampled in hidden coordinates, as a spatial one is, counts as a parameter itself."""
    bound = draws.bound
    flat = Distribution("Flat")
    prepared = {variable.name for variable in bound.declaration.variables if variable.role == "prepared"}
    defines = [s for s in bound.statements if isinstance(s, Define) and s.target.name not in prepared]
    if not (effects := [s for s in defines if names_read(s.expr) & prepared & draws.state.keys()]):
        return draws
    statements = (
        Draw(target=s.target, loops=s.loops, distribution=flat) if s in effects else s for s in bound.statements
    )
    state = {s.target.name: draws.shown(s.target.name) for s in effects}
    return Draws(bound.with_statements(statements), {**draws.state, **state}, draws.count)


def discrete_parents(fit: Posterior) -> list[str]:
    """The discrete parameters that the likelihood reads. Their posterior means cannot be plugged in."""
    bound = fit.problem.bound
    part = bound.needed_by((n for n, s in enumerate(bound.statements) if bound.is_likelihood(s)), known=fit.state)
    read = {reference.name for reads in part.dependencies.reads for reference in reads}
    return [name for name in fit.state if name in read and fit.draws.is_discrete(name)]


def _deviance(fit: Posterior, draws: Draws, of: Callable[[Draws], Array], powers: Mapping[str, float]) -> Deviance:
    """The plug-in comes from the same draws as the mean, so that their errors largely cancel."""
    values = -2 * of(draws)
    at_mean = -2 * of(plugged_in(draws, powers))[0]
    whole = values[: len(values) - len(values) % fit.settings.chains]
    error = 2 * values.std() / math.sqrt(min(effective_size(fit, whole), len(values)))
    return Deviance(float(values.mean()), float(at_mean), float(values.var(ddof=1) / 2), float(error))


def conditional_deviance(fit: Posterior, powers: Mapping[str, float] = {}) -> Deviance:
    """Given every effect, as WinBUGS has it."""
    kept_draws = as_declared(affordable(fit.draws, observations_of(fit)))
    points = Points.observations(kept_draws.bound)

    def total(draws: Draws) -> Array:
        return np.concatenate([terms.sum(axis=1) for (terms,) in points.by_draws(draws, log_term)])

    deviance = _deviance(fit, kept_draws, total, powers)
    return replace(deviance, at_mean=math.nan) if discrete_parents(fit) else deviance


def marginal_deviance(model: Marginalised, powers: Mapping[str, float] = {}) -> Deviance:
    if model.left:
        raise InputError(f"{model.left[0]} cannot be integrated out.")
    draws = thinned(model.fit.draws, max(LEAST_MARGINAL_DRAWS, MOST_MARGINAL_TERMS / model.cost))
    deviance = _deviance(model.fit, draws, lambda batch: model.log_likelihood(model.placed(batch)), powers)
    return replace(deviance, integrated=tuple(model.integrated))
