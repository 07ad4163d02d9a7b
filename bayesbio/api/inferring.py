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


class InferenceMethods(FitBase):
    def _frame(self, rows: Mapping[str, Sequence[float | None]], columns: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        return self._marked(pd.DataFrame(list(rows.values()), index=list(rows), columns=list(columns), dtype=float))

    def mode(self, *names: str) -> pd.DataFrame:
        """Find the mode of each element's marginal posterior. `laplace` gives the joint mode.

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.

        Returns
        -------
        pandas.DataFrame
            The `mode` and its Monte Carlo standard error (`mcse`), for each element.

        Examples
        --------
        >>> fit = bb.fit("crossover", progress=False)
        >>> fit.mode("theta")["mode"].round(2).tolist()
        [0.7]
        """
        from ..analysis.shape.modes import marginal_mode

        modes = {key: marginal_mode(self.posterior, key) for key in named_keys(self.problem, names or self.names)}
        return self._frame({key: (mode.value, mode.mcse) for key, mode in modes.items()}, ["mode", "mcse"])

    def _estimates_frame(
        self, maximum: NormalApproximation, names: Sequence[str], level: float | None, columns: Sequence[str]
    ) -> pd.DataFrame:
        estimates = maximum.estimates
        sds = maximum.sds
        intervals = maximum.intervals(self.level if level is None else level)
        keys = named_keys(self.problem, names) or list(estimates)
        if absent := [key for key in keys if key not in estimates]:
            message = f"The maximum of the {maximum.objective.name} gives no value of {absent[0]}."
            raise InputError(" ".join([message, *maximum.notes]))
        frame = self._frame({key: (estimates[key], sds[key], *intervals[key]) for key in keys}, columns)
        positions = list(map(list(estimates).index, keys))
        frame.attrs |= {"notes": maximum.notes, "covariance": maximum.covariance[positions][:, positions].tolist()}
        return frame

    def laplace(self, *names: str, level: float | None = None) -> pd.DataFrame:
        """Compute the normal (Laplace) approximation to the posterior.

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        level : float, optional
            The probability of the intervals. By default, that of the fit.

        Returns
        -------
        pandas.DataFrame
            The joint `mode`, the `sd` from the curvature there, and the interval (`lower`, `upper`).
            `attrs["covariance"]` is the covariance matrix.

        Examples
        --------
        >>> fit = bb.fit("crossover", progress=False)
        >>> fit.laplace().loc["theta"].round(3).tolist()
        [0.7, 0.084, 0.536, 0.864]
        """
        from ..analysis.shape.modes import normal_approximation

        return self._estimates_frame(normal_approximation(self.problem), names, level, ["mode", "sd", "lower", "upper"])

    def maximum_likelihood(self, *names: str, level: float | None = None, share: float | None = None) -> pd.DataFrame:
        """Compute the maximum likelihood estimates, which ignore the priors. Random effects are integrated out.

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        level : float, optional
            The confidence level of the intervals. By default, the level of the fit.
        share : float, optional
            Makes `lower` and `upper` the likelihood interval in which the profile likelihood exceeds this fraction of
            its maximum.

        Returns
        -------
        pandas.DataFrame
            The `estimate`, its standard error (`se`), the Wald interval (`wald_lower`, `wald_upper`) and the
            profile-likelihood interval (`lower`, `upper`). `attrs` has the `covariance` matrix, the `log_likelihood`
            and the number of `parameters`.

        Examples
        --------
        >>> fit = bb.fit("crossover", progress=False)
        >>> fit.maximum_likelihood().loc["theta", ["estimate", "lower", "upper"]].round(3).tolist()
        [0.7, 0.524, 0.843]
        """
        from ..analysis.shape.likelihood import likelihood_of

        maximum = likelihood_of(self.posterior)
        frame = self._estimates_frame(maximum, names, level, ["estimate", "se", "wald_lower", "wald_upper"])
        limits = [
            maximum.profile_interval(key, self.level if level is None else level, share=share) for key in frame.index
        ]
        frame["lower"], frame["upper"] = zip(*limits, strict=True)
        frame.attrs |= {"log_likelihood": maximum.log_likelihood, "parameters": maximum.parameters}
        return frame

    def likelihood_ratio(self, point: str) -> float:
        """Compute the profile likelihood at a value of one quantity, relative to the maximum likelihood.

        Parameters
        ----------
        point : str
            The value, as in "theta = 0.5".

        Returns
        -------
        float
            The likelihood ratio, from 0 to 1.

        Examples
        --------
        >>> fit = bb.fit("crossover", progress=False)
        >>> round(fit.likelihood_ratio("theta = 0.5"), 3)
        0.085
        """
        from ..analysis.shape.likelihood import likelihood_of
        from ..analysis.testing.hypotheses import read_point

        if len(values := read_point(self.problem, point).values) != 1:
            raise InputError(f'A likelihood ratio needs the value of one quantity, as in "theta = 0.5"; not "{point}".')
        return likelihood_of(self.posterior).ratio(*values.popitem())

    def contour(self, point: str) -> Probability:
        """Compute a contour probability: the posterior probability outside the smallest HPD region with a point.

        Parameters
        ----------
        point : str
            The point, as in "theta = 0.5" or "beta0 = 0.8 and beta1 = 0.04".

        Returns
        -------
        Probability
            Its `value`, with the Monte Carlo standard error `mcse`. A small value is evidence against the point.

        Examples
        --------
        >>> fit = bb.fit("crossover", progress=False)
        >>> round(fit.contour("theta = 0.5").value, 3)
        0.023
        """
        from ..analysis.testing.hypotheses import contour_probability

        warn_if_unconverged(caveat := caveat_of(self.posterior))
        return replace(contour_probability(self.posterior, point), caveat=caveat)

    def bayes_factor(self, hypothesis: str, against: str | None = None) -> BayesFactor:
        """Compute the Bayes factor for a hypothesis. The quantities in it need proper priors.

        Parameters
        ----------
        hypothesis : str
            A point such as "theta = 0.5", or a region such as "theta < 0.5".
        against : str, optional
            The alternative hypothesis. By default, the rest of the prior.

        Returns
        -------
        BayesFactor
            Its `value`, which is above 1 if the data favour `hypothesis`, with `mcse`, `log_value` and Jeffreys's
            grade of the `evidence`.

        Examples
        --------
        >>> fit = bb.fit("crossover", progress=False)
        >>> round(fit.bayes_factor("theta = 0.5").value, 3)
        0.413
        """
        from ..analysis.testing.bayes_factor import bayes_factor

        warn_if_unconverged(caveat_of(self.posterior))
        return bayes_factor(self.posterior, hypothesis, against)

    def as_prior(self, *, approximate: bool = False) -> dict[str, Dist]:
        """Write the posterior as a prior for the next fit.

        Parameters
        ----------
        approximate : bool, default False
            Whether a posterior that has no closed form may be replaced by distributions with the same moments.

        Returns
        -------
        dict of str to distribution
            A distribution for each parameter, to give as `prior` to `bb.fit`.

        Examples
        --------
        >>> bb.fit("stroke", prior="flat", values={"events": 8, "n": 100}, progress=False).as_prior()
        {'theta': Beta(alpha=9, beta=93)}
        """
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
        """Update the posterior with further data. Nothing is approximated.

        Parameters
        ----------
        data : DataFrame, dict or path, optional
            The further data. With `values`, they must give everything that the model reads.
        columns : dict of str to str, optional
            The column of `data` that holds each of the model's variables, where the names differ.
        values : dict, optional
            Values given directly, such as ``{"n": 50}``. They override `data`.
        backend : str or Backend, optional
            By default, this fit's engine if it used one, and otherwise "auto".
        seed : int, optional
            By default, one that follows from this fit's seed.
        progress : bool, default True
            Whether to show a progress bar.
        encoding : str, optional
            The encoding of a text file, such as "cp1252", if it is not UTF-8.

        Returns
        -------
        Fit
            The posterior given both the earlier and the further data.

        Examples
        --------
        >>> first = bb.fit("stroke", prior="flat", values={"events": 8, "n": 100}, progress=False)
        >>> first.update({"events": 10, "n": 50}, progress=False).as_prior()
        {'theta': Beta(alpha=19, beta=133)}
        """
        from ..analysis.updating.sequential import updated_problem
        from ..data import with_encoding
        from ..inference import fitting
        from ..inference.backends import sampler_names
        from ..inference.plan import Plan
        from ..inference.settings import Request
        from ..report.progress import progress_display

        plan = Plan(updated_problem(self.problem, with_encoding(data, encoding), columns, values))
        default_backend = self.backend if self.backend in sampler_names() else "auto"
        chosen_backend = fitting.choose_backend(backend or default_backend, plan)
        seed = int(self.settings.rng("update").integers(2**31)) if seed is None else seed
        request = Request(seed, self.settings.chains, level=self.level)
        return type(self)(
            fitting.fit(plan, chosen_backend, request, progress_display(progress), self.posterior.monitor)
        )
