"""A fit's modes, approximations, tests of hypotheses and updates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from ..analysis.forecast.prediction import caveat_of
from ..analysis.keys import named_keys
from ..analysis.monte_carlo import warn_if_unconverged
from ..errors import InputError
from .base import FitBase

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.monte_carlo import Probability
    from ..analysis.shape.normal_approximation import NormalApproximation
    from ..analysis.testing.bayes_factor import BayesFactor
    from ..data import Source
    from ..inference.backends import Backend
    from ..model.builder.dist import Dist


class Inferring(FitBase):
    def _frame(self, rows: Mapping[str, Sequence[float | None]], columns: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        return self._marked(pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=float))

    def mode(self, *names: str) -> pd.DataFrame:
        """The peak of each element's own posterior, with its Monte Carlo error. `laplace` gives the joint mode."""
        from ..analysis.shape.modes import marginal_mode

        found = {key: marginal_mode(self.posterior, key) for key in named_keys(self.problem, names or self.names)}
        return self._frame({key: (own.value, own.mcse) for key, own in found.items()}, ["mode", "mcse"])

    def _peak_frame(
        self, peak: NormalApproximation, names: Sequence[str], level: float | None, columns: Sequence[str]
    ) -> pd.DataFrame:
        estimates, sds, intervals = peak.estimates, peak.sds, peak.intervals(self.level if level is None else level)
        keys = named_keys(self.problem, names) or list(estimates)
        if absent := [key for key in keys if key not in estimates]:
            notes = " ".join(peak.notes)
            raise InputError(f"The maximum of the {peak.objective.name} gives no value of {absent[0]}. {notes}".strip())
        frame = self._frame({key: (estimates[key], sds[key], *intervals[key]) for key in keys}, columns)
        at = list(map(list(estimates).index, keys))
        frame.attrs |= {"notes": peak.notes, "covariance": peak.covariance[at][:, at].tolist()}
        return frame

    def laplace(self, *names: str, level: float | None = None) -> pd.DataFrame:
        """The normal approximation: the joint mode, the SD that the curvature there gives, and its interval."""
        from ..analysis.shape.modes import normal_approximation

        return self._peak_frame(normal_approximation(self.problem), names, level, ["mode", "sd", "lower", "upper"])

    def maximum_likelihood(self, *names: str, level: float | None = None, share: float | None = None) -> pd.DataFrame:
        """Estimates without the priors. `lower` and `upper` are the profile-likelihood interval or, with `share`, the
        range in which the likelihood exceeds that share of its maximum.
        """
        from ..analysis.shape.likelihood import likelihood_of

        found = likelihood_of(self.posterior)
        frame = self._peak_frame(found, names, level, ["estimate", "se", "wald_lower", "wald_upper"])
        limits = [
            found.profile_interval(key, self.level if level is None else level, share=share) for key in frame.index
        ]
        frame["lower"], frame["upper"] = zip(*limits, strict=True)
        frame.attrs |= {"log_likelihood": found.log_likelihood, "parameters": found.parameters}
        return frame

    def likelihood_ratio(self, point: str) -> float:
        """The likelihood at a point such as "theta = 0.5", maximised over the rest, as a share of its maximum."""
        from ..analysis.shape.likelihood import likelihood_of
        from ..analysis.testing.hypotheses import read_point

        if len(values := read_point(self.problem, point).values) != 1:
            raise InputError(f'A likelihood ratio needs the value of one quantity, as in "theta = 0.5"; not "{point}".')
        return likelihood_of(self.posterior).ratio(*values.popitem())

    def contour(self, point: str) -> Probability:
        """The probability outside the smallest HPD region that reaches a point such as "theta = 0.5"."""
        from ..analysis.testing.hypotheses import contour_probability

        warn_if_unconverged(caveat := caveat_of(self.posterior))
        return replace(contour_probability(self.posterior, point), caveat=caveat)

    def bayes_factor(self, hypothesis: str, against: str | None = None) -> BayesFactor:
        """For "theta = 0.5" or "theta < 0.5", against another hypothesis or the rest of the prior."""
        from ..analysis.testing.bayes_factor import bayes_factor

        warn_if_unconverged(caveat_of(self.posterior))
        return bayes_factor(self.posterior, hypothesis, against)

    def as_prior(self, *, approximate: bool = False) -> dict[str, Dist]:
        """The posterior, to give as the `prior` of the next fit. Without a closed form it needs `approximate=True`."""
        from ..analysis.updating.next_prior import approximate_prior, exact_prior, refuse_if_centred

        refuse_if_centred(self.problem)
        if (priors := exact_prior(self.problem)) is None and not approximate:
            raise InputError(
                "This posterior cannot be written exactly as a prior. fit.update(data) carries all of it, and "
                "as_prior(approximate=True) matches its moments."
            )
        if priors is None:
            warn_if_unconverged(caveat_of(self.posterior))
        return approximate_prior(self.posterior) if priors is None else priors

    def update(
        self,
        data: Source | None = None,
        *,
        columns: Mapping[str, str] = {},
        values: Mapping[str, object] = {},
        backend: str | Backend | None = None,
        seed: int | None = None,
        progress: bool = True,
        encoding: str | None = None,
    ) -> Self:
        """The fit after these further data, with this posterior as its prior. Nothing is approximated."""
        from ..analysis.updating.sequential import updated_problem
        from ..data import with_encoding
        from ..inference import fitting
        from ..inference.backends import engine_names
        from ..inference.plan import Plan
        from ..inference.settings import Request
        from ..report.progress import progress_display

        plan = Plan(updated_problem(self.problem, with_encoding(data, encoding), columns, values))
        chosen = fitting.choose_backend(backend or (self.backend if self.backend in engine_names() else "auto"), plan)
        seed = int(self.settings.rng("update").integers(2**31)) if seed is None else seed
        request = Request(seed, self.settings.chains, level=self.level)
        return type(self)(fitting.fit(plan, chosen, request, progress_display(progress), self.posterior.monitor))
