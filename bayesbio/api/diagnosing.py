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


class Diagnosing(FitBase):
    def geweke(self, *names: str, first: float = 0.1, last: float = 0.5) -> pd.DataFrame:
        """For each chain, a z-test that its `first` and `last` parts have one mean."""
        return self._by_chain(partial(classical.geweke, first=first, last=last), names)

    def heidelberger_welch(self, *names: str, accuracy: float = 0.1, alpha: float = 0.05) -> pd.DataFrame:
        """For each chain, the draws to discard, and whether the mean of the rest has the relative `accuracy`."""
        return self._by_chain(partial(classical.heidelberger_welch, accuracy=accuracy, alpha=alpha), names)

    def raftery_lewis(
        self, *names: str, quantile: float = 0.025, accuracy: float = 0.005, probability: float = 0.95
    ) -> pd.DataFrame:
        """For each chain, the burn-in and the run that fix the probability below a quantile to within `accuracy`."""
        least = classical.independent_draws_needed(quantile, accuracy, probability)
        if self.settings.draws < least and not self.independent:
            raise InputError(
                f"Even independent draws would need {least:,} in a chain for that accuracy, and these chains have "
                f"{self.settings.draws:,}. Fit again with draws={least}, or give a larger accuracy=."
            )
        test = partial(classical.raftery_lewis, quantile=quantile, accuracy=accuracy, probability=probability)
        return self._by_chain(test, names)

    def gelman_rubin(self, *names: str, confidence: float = 0.95, interval: float = 0.8) -> pd.DataFrame:
        """The potential scale reduction factor with its upper limit, and the ratio of interval lengths."""
        if self.settings.chains < 2 and not self.independent:
            raise InputError("Gelman and Rubin's diagnostic compares chains, and there is only one.")
        return self._pooled(partial(classical.gelman_rubin, confidence=confidence, interval=interval), names)

    def monte_carlo_errors(self, *names: str, batch: int | None = None) -> pd.DataFrame:
        """The error of each mean: as if the draws were independent, by batch means and by the spectral density."""
        return self._pooled(partial(classical.monte_carlo_errors, batch=batch), names)

    def _pooled(self, test: Test, names: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        return self._marked(pd.DataFrame.from_dict(diagnose(self.posterior, test, names), orient="index"))

    def _by_chain(self, test: Test, names: Sequence[str]) -> pd.DataFrame:
        import pandas as pd

        found, chains = diagnose(self.posterior, test, names), range(1, self.settings.chains + 1)
        rows = [{name: own[chain - 1] for name, own in record.items()} for record in found.values() for chain in chains]
        index = pd.MultiIndex.from_product([list(found), chains], names=["quantity", "chain"])
        return self._marked(pd.DataFrame(rows, index))
