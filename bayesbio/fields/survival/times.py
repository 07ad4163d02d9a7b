"""Censored times, and their likelihood.

Each row adds one term. No censored time is imputed, so a fit's size does not grow with the number of them.
"""

from __future__ import annotations

from ...analysis.event_times import ENTRY, TIME, UPPER, read_times, refuse_zero
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Like, Term, as_term, loops_over
from ...model.inputs import Inputs
from ...model.ir.expressions import Index, Ref
from ...model.ir.statements import COX, EVENT, PIECEWISE, ROW, CensoredTime, Distribution
from ...model.tables.densities import canonical, log_probability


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
        distribution: Dist,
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
        self.score_times(distribution)

    def declare_times(self, time: Like, event: Like, entry: Like | None, upper: Like | None) -> None:
        """Record the times under the reserved names by which `read_times` finds them. `observe_times` calls this."""
        for name, value in ((TIME, time), (EVENT, event), (ENTRY, entry), (UPPER, upper)):
            if value is not None:
                self.derive(name, Term(as_term(value).expr, (ROW,)), reported=False)

    def score_times(self, distribution: Dist | Distribution) -> None:
        """Add the likelihood of the times that `declare_times` recorded. `observe_times` calls this."""
        if isinstance(distribution, Dist):
            distribution = distribution.attach(TIME, (ROW,), (), set())
        if distribution.family not in (COX, PIECEWISE):
            log_probability(canonical(distribution), self[TIME].expr, None)  # refuses one that cannot be censored
        name = "Surv.counts" if distribution.family == COX else "Surv"  # a Cox model's likelihood is not comparable
        entry, upper = (self[limit].expr if self.declaration.variable(limit) else None for limit in (ENTRY, UPPER))
        likelihood = CensoredTime(
            target=Ref(name, (Index(ROW),)),
            loops=loops_over((ROW,)),
            distribution=distribution,
            time=self[TIME].expr,
            event=self[EVENT].expr,
            entry=entry,
            upper=upper,
        )
        self.extend((), [likelihood])

    def suited_to(self, inputs: Inputs) -> Model:
        """Check the times in the data, and return the model unchanged. A fit calls this first."""
        refuse_zero(read_times(self.declaration, inputs))
        return self
