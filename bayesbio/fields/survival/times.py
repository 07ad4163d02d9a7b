"""Censored times, and their likelihood.

Each row adds one term. No censored time is imputed, so a fit's size does not grow with the number of them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...analysis.event_times import ENTRY, LOG_SURVIVAL, TIME, UPPER, read_times, refuse_zero
from ...model.builder import fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Like, Term, apply, as_term
from ...model.inputs import Inputs
from ...model.ir.statements import EVENT, JUMPS, ROW
from ...model.tables.densities import canonical, log_density, log_probability


@dataclass(frozen=True)
class TimeDistribution:
    """The distribution of each row's time to the event."""

    log_survival: Callable[[Term], Term]
    log_density: Callable[[Term, Term], Term]  # from a time and the log survival to it

    @classmethod
    def of(cls, distribution: Dist) -> TimeDistribution:
        canonical_form = canonical(distribution.attach(TIME, (ROW,), (), set()))
        return cls(
            lambda t: Term(log_probability(canonical_form, t.expr, None), (ROW,)),
            lambda t, _: Term(log_density(canonical_form, t.expr), (ROW,)),
        )

    def from_zero(self, t: Term) -> Term:
        """The log survival, where `t` may be 0, at which the slope of a density may be undefined."""
        return fn.where(t > 0, self.log_survival(fn.where(t > 0, t, 1)), 0)


class SurvivalModel(Model):
    """A `bayesbio.Model` whose outcome is a censored time, which is declared with `observe_times`.

    The curves, summaries and plots of `bayesbio.fields.survival` all work on its fits.

    Parameters
    ----------
    name : str
        The name of the model.

    Examples
    --------
    With 3 deaths in a total time of 25, the posterior of the rate is Gamma(4, 30).

    >>> from bayesbio import dist
    >>> from bayesbio.fields import survival
    >>> model = survival.SurvivalModel("constant hazard")
    >>> rate = model.parameter("rate", dist.Gamma(shape=1, rate=5))
    >>> model.observe_times(dist.Exponential(rate=rate), model.data("time"), model.data("death"))
    >>> fit = bb.fit(model, data={"time": [2, 3, 5, 7, 8], "death": [1, 0, 1, 1, 0]}, progress=False)
    >>> print(fit.summary().loc["rate", "mean"].round(3))
    0.133
    """

    def observe_times(
        self,
        distribution: Dist | TimeDistribution,
        time: Like,
        event: Like = 1,
        *,
        entry: Like | None = None,
        upper: Like | None = None,
    ) -> None:
        """Add the likelihood of censored times to the model.

        Parameters
        ----------
        distribution : Dist
            The distribution of each row's time to the event.
        time : Term
            The time of the event, or the time at which the row was censored.
        event : Term or int
            1 if the event came at `time`, and 0 if it came later. By default no row is censored.
        entry : Term, optional
            The time of delayed entry (left truncation). The row is in the data only if it had no event before then.
        upper : Term, optional
            Where `event` is 0, the time by which the event had come. It is infinite in a right-censored row.

        Examples
        --------
        >>> from bayesbio import dist
        >>> from bayesbio.fields import survival
        >>> model = survival.SurvivalModel("constant hazard")
        >>> rate = model.parameter("rate", dist.Gamma(shape=1, rate=5))
        >>> time, death = model.data("time"), model.data("death")
        >>> model.observe_times(dist.Exponential(rate=rate), time, death, entry=model.data("entry"))
        """
        self.declare_times(time, event, entry, upper)
        self.score_times(
            distribution if isinstance(distribution, TimeDistribution) else TimeDistribution.of(distribution)
        )

    def declare_times(self, time: Like, event: Like, entry: Like | None, upper: Like | None) -> None:
        """Record the times under the reserved names by which `read_times` finds them. `observe_times` calls this."""
        for name, value in ((TIME, time), (EVENT, event), (ENTRY, entry), (UPPER, upper)):
            if value is not None:
                self.derive(name, Term(as_term(value).expr, (ROW,)), reported=False)

    def score_times(self, distribution: TimeDistribution) -> None:
        """Add the log likelihood of the times that `declare_times` recorded. `observe_times` calls this."""
        time, event = self[TIME], self[EVENT]
        has_upper = self.declaration.variable(UPPER) is not None
        log_censored = self.derive(
            LOG_SURVIVAL, (distribution.from_zero if has_upper else distribution.log_survival)(time), reported=False
        )
        if has_upper:
            in_interval = (self[UPPER] < np.inf) & ~event
            log_survival_ratio = fn.where(
                in_interval, distribution.log_survival(fn.where(in_interval, self[UPPER], 1)) - log_censored, -1
            )
            log_censored = log_censored + fn.where(in_interval, apply("log1mexp", log_survival_ratio), 0)
            time = fn.where(event, time, 1)
        log_likelihood = fn.where(event, distribution.log_density(time, self[LOG_SURVIVAL]), log_censored)
        name = "Surv.counts" if self.declaration.variable(JUMPS) else "Surv"  # a Cox model is not comparable
        self.factor(
            name,
            log_likelihood - distribution.from_zero(self[ENTRY])
            if self.declaration.variable(ENTRY)
            else log_likelihood,
        )

    def suited_to(self, inputs: Inputs) -> Model:
        """Check the times in the data, and return the model unchanged. A fit calls this first."""
        refuse_zero(read_times(self.declaration, inputs))
        return self
