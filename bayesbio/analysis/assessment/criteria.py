"""Every criterion of one fit. Each is worked out when it is first asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError, unknown
from ...inference.posterior import Posterior
from ...numerics.arrays import Array
from ..forecast.prediction import caveat_of
from .checks import predictive_loss
from .deviance import Deviance, conditional_deviance, discrete_parents, marginal_deviance
from .left_out import HIGH_K, LeftOut, observations_of
from .marginal_likelihood import MarginalLikelihood, marginal_likelihood
from .marginalised import Marginalised
from .points import log_sum_exp


@dataclass(frozen=True, eq=False)
class Pointwise:
    """A value for each observation, in the order of the data."""

    lppd: Array
    p_waic: Array
    elpd_loo: Array
    pareto_k: Array
    integrated: str  # the effect that was integrated out, if any


def standard_error(terms: Array) -> float:
    """The standard error of the sum of the terms."""
    return math.sqrt(len(terms) * terms.var(ddof=1)) if len(terms) > 1 else math.nan


class Criteria:
    """The information criteria of one fit, as `fit.criteria` returns them.

    Read it as a dictionary: `criteria["waic"]` gives one value, `criteria.keys()` lists the names, and
    `dict(criteria)` gives them all. Each is computed when it is first read. A criterion that the model does not have
    is NaN, and `notes` says why.

    Parameters
    ----------
    fit : Posterior
        The fit to assess.
    plug_in : mapping of str to float, optional
        For the DIC, the power of a parameter whose posterior mean is plugged in. The power 0 stands for the log.
    integrate : bool, default True
        Whether LOO and WAIC integrate out an effect that only one observation informs.

    Examples
    --------
    >>> criteria = bb.fit("osteoporosis", seed=0, progress=False).criteria()
    >>> round(criteria["p_dic"]), criteria["parameters"]
    (3, 3.0)
    """

    def __init__(self, fit: Posterior, plug_in: Mapping[str, float] = {}, *, integrate: bool = True) -> None:
        self.fit = fit
        self.plug_in = plug_in
        self.integrate = integrate
        self._missing: dict[str, str] = {}

    def _attempt[T](self, what: str, compute: Callable[[], T], otherwise: T) -> T:
        try:
            return compute()
        except InputError as error:
            self._missing[what] = str(error)
            return otherwise

    @cached_property
    def _marginalised(self) -> Marginalised:
        return Marginalised(self.fit)

    @cached_property
    def conditional(self) -> Deviance:
        """The deviance given every random effect, from which WinBUGS computes its DIC."""
        if names := discrete_parents(self.fit):
            self._missing["conditional DIC"] = f"{names[0]} is discrete, so its mean cannot be plugged in."
        return conditional_deviance(self.fit, self.plug_in)

    @cached_property
    def marginal(self) -> Deviance | None:
        """The deviance with the random effects integrated out. It is None if there are none, or if that fails."""

        def compute() -> Deviance | None:
            model = self._marginalised
            return marginal_deviance(model, self.plug_in) if model.integrated or model.left else None

        return self._attempt("marginal DIC", compute, None)

    @cached_property
    def pointwise(self) -> Pointwise:
        """Each observation's contribution to WAIC and LOO, with its Pareto k."""
        left_out = LeftOut(self.fit, integrate=self.integrate)
        columns = np.empty((4, left_out.count))
        for part, terms, log_weights, k in left_out.blocks():
            lppd = log_sum_exp(terms) - math.log(len(terms))
            columns[:, part] = lppd, terms.var(axis=0, ddof=1), log_sum_exp(terms + log_weights), k
        lppd, p_waic, elpd, k = columns[:, left_out.order]
        return Pointwise(lppd, p_waic, elpd, k, left_out.effect.name if left_out.effect else "")

    @cached_property
    def _maximum(self) -> tuple[float, float]:
        """The least deviance, and the number of parameters."""
        from ..shape.likelihood import likelihood_of

        def compute() -> tuple[float, float]:
            maximum = likelihood_of(self.fit)
            return -2 * maximum.log_likelihood, maximum.parameters

        return self._attempt("AIC or BIC", compute, (math.nan, math.nan))

    @cached_property
    def marginal_likelihood(self) -> MarginalLikelihood | None:
        """The marginal likelihood, or None if the model has none, as under an improper prior."""
        return self._attempt("marginal likelihood", lambda: marginal_likelihood(self._marginalised), None)

    @cached_property
    def _loss(self) -> tuple[float, float]:
        return self._attempt("predictive loss", lambda: predictive_loss(self.fit), (math.nan, math.nan))

    def _values(self) -> dict[str, Callable[[], float]]:
        def marginal(name: str) -> Callable[[], float]:
            return lambda: getattr(self.marginal, name, math.nan)

        def count() -> int:
            return observations_of(self.fit).count

        return {
            "dic": lambda: self.conditional.dic,
            "dic_mcse": lambda: self.conditional.mcse,
            "p_dic": lambda: self.conditional.p_dic,
            "p_v": lambda: self.conditional.p_v,
            "d_bar": lambda: self.conditional.mean,
            "d_hat": lambda: self.conditional.at_mean,
            "marginal_dic": marginal("dic"),
            "marginal_dic_mcse": marginal("mcse"),
            "marginal_p_dic": marginal("p_dic"),
            "marginal_d_bar": marginal("mean"),
            "aic": lambda: self._maximum[0] + 2 * self._maximum[1],
            "bic": lambda: self._maximum[0] + math.log(count()) * self._maximum[1],
            "parameters": lambda: self._maximum[1],
            "waic": lambda: -2 * (self.pointwise.lppd - self.pointwise.p_waic).sum(),
            "p_waic": lambda: self.pointwise.p_waic.sum(),
            "elpd_loo": lambda: self.pointwise.elpd_loo.sum(),
            "elpd_loo_se": lambda: standard_error(self.pointwise.elpd_loo),
            "p_loo": lambda: (self.pointwise.lppd - self.pointwise.elpd_loo).sum(),
            "high_pareto_k": lambda: (self.pointwise.pareto_k > HIGH_K).sum(),
            "mspe": lambda: self._loss[0],
            "mape": lambda: self._loss[1],
            "log_marginal_likelihood": lambda: getattr(self.marginal_likelihood, "log", math.nan),
            "log_marginal_likelihood_error": lambda: getattr(self.marginal_likelihood, "error", math.nan),
        }

    def keys(self) -> list[str]:
        """List the names of the criteria, without computing any."""
        return list(self._values())

    def __getitem__(self, name: str) -> float:
        if name not in (values := self._values()):
            raise unknown("criterion", name, values)
        return float(values[name]())

    def __repr__(self) -> str:
        lines = [f"{name:30}{value:10.2f}" for name, value in dict(self).items() if not math.isnan(value)]
        return "\n".join(filter(None, (caveat_of(self.fit), *lines, *self.notes)))

    @property
    def notes(self) -> list[str]:
        """What must be known to read the values that have been asked for."""
        pointwise = self.pointwise
        notes = []
        if marginal := vars(self).get("marginal"):
            notes.append(f"The marginal DIC, AIC and BIC have {', '.join(marginal.integrated)} integrated out.")
        if pointwise.integrated:
            notes.append(f"LOO and WAIC integrate out each {pointwise.integrated} that only one observation informs.")
        if high := self["high_pareto_k"]:
            notes.append(
                f"LOO and WAIC may be too optimistic: {high:.0f} of {len(pointwise.lppd)} Pareto k exceed {HIGH_K}."
            )
        return notes + [f"No {what}: {why}" for what, why in self._missing.items()]


def criteria_of(fit: Posterior) -> Criteria:
    """The fit's criteria with the default settings. They are computed once and kept on the fit."""
    criteria: Criteria = vars(fit).setdefault("_criteria", Criteria(fit))
    return criteria
