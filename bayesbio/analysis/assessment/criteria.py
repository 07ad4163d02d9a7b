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
from .evidence import Evidence, evidence
from .left_out import HIGH_K, LeftOut, observations_of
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
    """Of their sum."""
    return math.sqrt(len(terms) * terms.var(ddof=1)) if len(terms) > 1 else math.nan


class Criteria:
    """A criterion that the model does not have is NaN, and `notes` says why."""

    def __init__(self, fit: Posterior, plug_in: Mapping[str, float] = {}, *, integrate: bool = True) -> None:
        self.fit, self.plug_in, self.integrate = fit, plug_in, integrate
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
        if names := discrete_parents(self.fit):
            self._missing["conditional DIC"] = f"{names[0]} is discrete, so its mean cannot be plugged in."
        return conditional_deviance(self.fit, self.plug_in)

    @cached_property
    def marginal(self) -> Deviance | None:
        """None if there is nothing to integrate out, or if that cannot be done."""

        def compute() -> Deviance | None:
            model = self._marginalised
            return marginal_deviance(model, self.plug_in) if model.integrated or model.left else None

        return self._attempt("marginal DIC", compute, None)

    @cached_property
    def pointwise(self) -> Pointwise:
        left_out = LeftOut(self.fit, integrate=self.integrate)
        found = np.empty((4, left_out.count))
        for part, terms, log_weights, k in left_out.blocks():
            lppd = log_sum_exp(terms) - math.log(len(terms))
            found[:, part] = lppd, terms.var(axis=0, ddof=1), log_sum_exp(terms + log_weights), k
        lppd, p_waic, elpd, k = found[:, left_out.order]
        return Pointwise(lppd, p_waic, elpd, k, left_out.effect.name if left_out.effect else "")

    @cached_property
    def _maximum(self) -> tuple[float, float]:
        """The least deviance, and the number of parameters."""
        from ..shape.likelihood import likelihood_of

        def compute() -> tuple[float, float]:
            found = likelihood_of(self.fit)
            return -2 * found.log_likelihood, found.parameters

        return self._attempt("AIC or BIC", compute, (math.nan, math.nan))

    @cached_property
    def evidence(self) -> Evidence | None:
        return self._attempt("marginal likelihood", lambda: evidence(self._marginalised), None)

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
            "log_marginal_likelihood": lambda: getattr(self.evidence, "log", math.nan),
            "log_marginal_likelihood_error": lambda: getattr(self.evidence, "error", math.nan),
        }

    def keys(self) -> list[str]:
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
        pointwise, notes = self.pointwise, []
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
    """With the default settings, which a fit remembers."""
    found: Criteria = vars(fit).setdefault("_criteria", Criteria(fit))
    return found
