"""A fit's classical convergence diagnostics. Each takes names or elements, or else all that is reported."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ..analysis.convergence import classical
from ..analysis.convergence.diagnosis import Test, diagnose
from ..errors import InputError
from .base import FitBase

if TYPE_CHECKING:
    import pandas as pd


class DiagnosticMethods(FitBase):
    def geweke(self, *names: str, first: float = 0.1, last: float = 0.5) -> pd.DataFrame:
        """Test whether the start and the end of each chain have the same mean (Geweke's diagnostic).

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        first, last : float, default 0.1 and 0.5
            The fractions of the chain, at its start and at its end, that are compared.

        Returns
        -------
        pandas.DataFrame
            `z` and its two-sided `p`, for each element and chain.

        Examples
        --------
        >>> import numpy as np
        >>> fit = bb.read_chains({"theta": np.random.default_rng(1).normal(10, 1, size=(2, 4000))})
        >>> bool((fit.geweke()["z"].abs() < 3).all())
        True
        """
        return self._by_chain(partial(classical.geweke, first=first, last=last), names)

    def heidelberger_welch(self, *names: str, accuracy: float = 0.1, alpha: float = 0.05) -> pd.DataFrame:
        """Apply Heidelberger and Welch's stationarity and half-width tests to each chain.

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        accuracy : float, default 0.1
            The largest acceptable half-width of the confidence interval for the mean, relative to the mean.
        alpha : float, default 0.05
            The significance level of the stationarity test.

        Returns
        -------
        pandas.DataFrame
            For each element and chain: whether it is `stationary`, the draws to `discard`, the test's `p`, the `mean`
            of the remaining draws, its `half_width`, and whether that is `accurate` enough.

        Examples
        --------
        >>> import numpy as np
        >>> fit = bb.read_chains({"theta": np.random.default_rng(1).normal(10, 1, size=(2, 4000))})
        >>> fit.heidelberger_welch()["mean"].round().tolist()
        [10.0, 10.0]
        """
        return self._by_chain(partial(classical.heidelberger_welch, accuracy=accuracy, alpha=alpha), names)

    def raftery_lewis(
        self, *names: str, quantile: float = 0.025, accuracy: float = 0.005, probability: float = 0.95
    ) -> pd.DataFrame:
        """Estimate the run length that a posterior quantile needs (Raftery and Lewis's diagnostic).

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        quantile : float, default 0.025
            The quantile to be estimated.
        accuracy : float, default 0.005
            The margin of error allowed in the posterior probability below that quantile.
        probability : float, default 0.95
            The probability of being within that margin.

        Returns
        -------
        pandas.DataFrame
            For each element and chain: the `burn_in`, the `total` length, the length that independent draws would
            need (`least`), the `dependence` factor, and the thinning interval (`thin`).

        Examples
        --------
        >>> import numpy as np
        >>> fit = bb.read_chains({"theta": np.random.default_rng(1).normal(10, 1, size=(2, 4000))})
        >>> fit.raftery_lewis()["least"].tolist()
        [3746, 3746]
        """
        needed = classical.independent_draws_needed(quantile, accuracy, probability)
        if self.settings.draws < needed and not self.independent:
            raise InputError(
                f"Even independent draws would need {needed:,} in a chain for that accuracy, and these chains have "
                f"{self.settings.draws:,}. Fit again with draws={needed}, or give a larger accuracy=."
            )
        test = partial(classical.raftery_lewis, quantile=quantile, accuracy=accuracy, probability=probability)
        return self._by_chain(test, names)

    def gelman_rubin(self, *names: str, confidence: float = 0.95, interval: float = 0.8) -> pd.DataFrame:
        """Compare the variation between and within chains (Gelman and Rubin's diagnostic).

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        confidence : float, default 0.95
            The confidence level of the upper limit.
        interval : float, default 0.8
            The probability of the intervals in Brooks and Gelman's ratio of interval lengths.

        Returns
        -------
        pandas.DataFrame
            For each element: the potential scale reduction factor (`psrf`), its `upper` limit, and the
            `interval_ratio`. All three are near 1 if the chains have converged.

        Examples
        --------
        >>> import numpy as np
        >>> fit = bb.read_chains({"theta": np.random.default_rng(1).normal(10, 1, size=(2, 4000))})
        >>> fit.gelman_rubin()["psrf"].round(2).tolist()
        [1.0]
        """
        if self.settings.chains < 2 and not self.independent:
            raise InputError("Gelman and Rubin's diagnostic compares chains, and there is only one.")
        return self._pooled(partial(classical.gelman_rubin, confidence=confidence, interval=interval), names)

    def monte_carlo_errors(self, *names: str, batch: int | None = None) -> pd.DataFrame:
        """Estimate the Monte Carlo standard error of each posterior mean in three ways.

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        batch : int, optional
            The number of draws in a batch. By default, the square root of a chain's length.

        Returns
        -------
        pandas.DataFrame
            For each element: the error if the draws were independent (`naive`), by `batch_means` with their
            `batch_correlation`, and from the `spectral` density at zero with the effective sample size (`ess`).

        Examples
        --------
        >>> import numpy as np
        >>> fit = bb.read_chains({"theta": np.random.default_rng(1).normal(10, 1, size=(2, 4000))})
        >>> fit.monte_carlo_errors()["naive"].round(3).tolist()
        [0.011]
        """
        return self._pooled(partial(classical.monte_carlo_errors, batch=batch), names)

    def _pooled(self, test: Test, names: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        return self._marked(pd.DataFrame.from_dict(diagnose(self.posterior, test, names), orient="index"))

    def _by_chain(self, test: Test, names: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        results = diagnose(self.posterior, test, names)
        chains = range(1, self.settings.chains + 1)
        rows = [
            {column: by_chain[chain - 1] for column, by_chain in record.items()}
            for record in results.values()
            for chain in chains
        ]
        index = pd.MultiIndex.from_product([list(results), chains], names=["quantity", "chain"])
        return self._marked(pd.DataFrame(rows, index))
