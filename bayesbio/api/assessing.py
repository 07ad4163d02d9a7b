"""How well a fit's model describes its data. docs/assessment.md defines every figure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..analysis.forecast.prediction import caveat_of
from ..analysis.keys import named_keys
from ..analysis.monte_carlo import warn_if_unconverged
from .base import FitBase

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.assessment.cases import Columns
    from ..analysis.assessment.checks import Discrepancies
    from ..analysis.assessment.criteria import Criteria
    from ..analysis.assessment.marginal_likelihood import MarginalLikelihood


class Assessing(FitBase):
    def criteria(self, *, plug_in: Mapping[str, float] = {}, integrate: bool = True) -> Criteria:
        """DIC, AIC, BIC, WAIC, LOO and the rest, by name: `fit.criteria()["dic"]`.

        `plug_in={"sigma2": -1}` averages that power of a parameter for the DIC. With `integrate=False`, LOO and WAIC
        are the naive ones, which are wrong where each observation has its own effect.
        """
        from ..analysis.assessment.criteria import Criteria, criteria_of

        warn_if_unconverged(caveat_of(self.posterior))
        if plug_in or not integrate:
            return Criteria(self.posterior, plug_in, integrate=integrate)
        return criteria_of(self.posterior)

    def marginal_likelihood(self) -> MarginalLikelihood:
        """Its `log`, with an `error`. It is refused under an improper prior."""
        from ..analysis.assessment.marginal_likelihood import marginal_likelihood
        from ..analysis.assessment.marginalised import Marginalised

        warn_if_unconverged(caveat := caveat_of(self.posterior))
        return replace(marginal_likelihood(Marginalised(self.posterior)), caveat=caveat)

    def residuals(self) -> pd.DataFrame:
        """For each observation: its fitted value, standardised residual, chance of being outlying and share of DIC."""
        from ..analysis.assessment.cases import residuals

        return self._columns(residuals(self.posterior))

    def influence(self, *quantities: str, by: str | None = None) -> pd.DataFrame:
        """What leaving out each observation, or each group of the column `by`, would do to the posterior."""
        from ..analysis.assessment.cases import influence

        keys = named_keys(self.problem, quantities)
        return self._columns(influence(self.posterior, keys or self.findings.groups[0].leading, by))

    def predictive_check(
        self, discrepancies: Discrepancies = (), *, of: str | None = None, fresh: bool = False
    ) -> pd.DataFrame:
        """The outcomes, or the effects `of`, beside their replicates. With `fresh`, these are of new groups.

        `discrepancies` are names, or one's own functions by name: of `y` and, if they take them, `mean` and `sd`.
        """
        import pandas as pd

        from ..analysis.assessment.checks import check, check_outcomes

        chosen: Discrepancies = [discrepancies] if isinstance(discrepancies, str) else discrepancies
        if of:
            checks = check(self.posterior, of, chosen, fresh=fresh)
        else:
            checks = check_outcomes(self.posterior, chosen, fresh=fresh)
        rows = [(c.name, c.of, c.observed.mean(), c.replicated.mean(), c.p.value, c.p.mcse) for c in checks]
        names: Sequence[str] = ("discrepancy", "of", "observed", "replicated", "p", "mcse")
        return self._marked(pd.DataFrame(rows, columns=list(names)).set_index("discrepancy"))

    def hierarchy(self, effect: str | None = None) -> pd.DataFrame:
        """For each group: its own estimate, its shrinkage, and full beside empirical Bayes.

        `attrs` has the intraclass correlation (`icc`) and the hyperparameters of empirical Bayes (`estimates`).
        """
        from ..analysis.assessment.hierarchy import Hierarchy

        found = Hierarchy(self.posterior, effect)
        frame = self._columns(found.groups)
        frame.attrs |= {"icc": found.icc, "estimates": found.estimates, "notes": found.notes}
        return frame

    def _columns(self, columns: Columns) -> pd.DataFrame:
        import pandas as pd

        return self._marked(pd.DataFrame(columns.values, index=list(columns.keys)))
