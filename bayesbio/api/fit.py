"""`Fit`: a posterior, with every question that can be put to it."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..analysis.derived import with_derived
from ..analysis.forecast.prediction import caveat_of
from ..analysis.frames import summary_frame
from ..analysis.keys import named_keys
from ..analysis.monte_carlo import marked, probability_caveat, probability_of, warn_if_unconverged
from ..inference.settings import Request
from ..model.keys import ElementKey
from ..report.outputs import FITS, PathLike, checked_output
from .assessing import AssessmentMethods
from .diagnosing import DiagnosticMethods
from .inferring import InferenceMethods

if TYPE_CHECKING:
    import pandas as pd
    from xarray import DataTree

    from ..analysis.forecast.prediction import Prediction
    from ..data import Source


class Fit(InferenceMethods, DiagnosticMethods, AssessmentMethods):
    """The posterior of one model, as one backend computed it.

    `bb.fit`, `bb.load` and `bb.read_chains` return one. `fit["theta"]` gives the draws of a quantity. Check
    `converged` before you rely on any result.

    Parameters
    ----------
    posterior : Posterior
        The draws, with the model and data that they belong to. The fit keeps it as `posterior`.

    Examples
    --------
    >>> fit = bb.fit("stroke", progress=False)
    >>> fit.converged, fit.backend, fit.names
    (True, 'exact', ['theta'])
    """

    def summary(self, *names: str, level: float | None = None) -> pd.DataFrame:
        """Summarise the posterior, with a row for each element.

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        level : float, optional
            The probability of the credible intervals. By default, that of the fit.

        Returns
        -------
        pandas.DataFrame
            The `mean`, `sd` and `median`, the equal-tailed credible interval (`lower`, `upper`), the highest posterior
            density interval (`hpd_lower`, `hpd_upper`), and the Monte Carlo errors and convergence statistics.

        Examples
        --------
        >>> fit = bb.fit("stroke", progress=False)
        >>> fit.summary().loc["theta", ["mean", "lower", "upper"]].round(3).tolist()
        [0.125, 0.077, 0.182]
        """
        level = self.level if level is None else Request(level=level).level
        keys = named_keys(self.problem, names)
        variables = dict.fromkeys(ElementKey(key).variable for key in keys) if names else self.names
        rows = self.table if not names and level == self.level else self.posterior.rows(variables, level)
        return self._marked(summary_frame({key: rows[key] for key in keys or rows}))

    def prob(self, event: str) -> float:
        """Compute the posterior probability of an event.

        Parameters
        ----------
        event : str
            A condition on the model's quantities, such as "theta > 0.2" or "b[1] > 0 and b[2] > 0".

        Returns
        -------
        float
            The probability, which is exact where the backend knows it. It prints with a mark if the fit has not
            converged, or if the condition held in no draw or in every draw.

        Examples
        --------
        >>> round(bb.fit("stroke", progress=False).prob("theta > 0.15"), 2)
        0.17
        """
        from ..frontends.queries import parse_event

        probability = probability_of(self.posterior, parse_event(event))
        warn_if_unconverged(caveat := caveat_of(self.posterior))
        return marked(probability.value, probability_caveat(probability, caveat))

    def derive(self, *definitions: str) -> Self:
        """Add quantities that are computed from the fit's own, without sampling again.

        Parameters
        ----------
        *definitions : str
            Each is a name, "=" and an expression, such as "ratio = p1 / p2". The expression may use quantities,
            single elements, data, arithmetic, conditions, and functions such as `exp` and `inv_logit`. A whole vector
            gives a vector, unless it stands in `sum`, `mean`, `min` or `max`.

        Returns
        -------
        Fit
            This fit, which now has the new quantities in its summaries, plots and saved file.

        Examples
        --------
        >>> fit = bb.fit("stroke", seed=1, progress=False).derive("odds = theta / (1 - theta)")
        >>> fit.names, round(fit.prob("odds > 0.1"), 1)
        (['theta', 'odds'], 0.9)
        """
        self._hold(with_derived(self.posterior, definitions))
        return self

    def predict(
        self,
        data: Source | None = None,
        *,
        columns: Mapping[str, str] = {},
        values: Mapping[str, object] = {},
        seed: int | None = None,
        encoding: str | None = None,
    ) -> Prediction:
        """Draw from the posterior predictive distribution.

        Parameters
        ----------
        data : DataFrame, dict or path, optional
            The new data. With neither these nor `values`, the draws are replicates of the fitted data.
        columns : dict of str to str, optional
            The column of `data` that holds each of the model's variables, where the names differ.
        values : dict, optional
            Values given directly, such as ``{"n": 50}``. They override `data`.
        seed : int, optional
            The same seed gives the same draws.
        encoding : str, optional
            The encoding of a text file, such as "cp1252", if it is not UTF-8.

        Returns
        -------
        Prediction
            The `draws` of each outcome, with their `summary()`.

        Examples
        --------
        >>> prediction = bb.fit("stroke", seed=1, progress=False).predict({"n": 50}, seed=1)
        >>> round(prediction.table["events"]["mean"])
        6
        """
        from ..analysis.forecast.prediction import predict
        from ..data import with_encoding

        return predict(self.posterior, with_encoding(data, encoding), columns=columns, values=values, seed=seed)

    @cached_property
    def idata(self) -> DataTree:
        """The fit as an `xarray.DataTree`, which ArviZ takes as it is."""
        from ..analysis.arviz_groups import checking_draws
        from ..inference.saving.datatree import to_datatree

        return to_datatree(self.posterior, checking_draws(self.posterior))

    def save(self, path: PathLike) -> Path:
        """Write the fit to a netCDF file that `bb.load` and ArviZ both open.

        Parameters
        ----------
        path : str or path
            The file, whose name ends in .nc.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> bb.fit("stroke", progress=False).save("stroke.nc").name
        'stroke.nc'
        """
        from ..analysis.arviz_groups import checking_draws
        from ..inference.saving.storage import save

        save(self.posterior, target := checked_output(path, FITS), checking_draws(self.posterior))
        return target
