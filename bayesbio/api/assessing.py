"""How well a fit's model describes its data. docs/assessment.md defines every statistic."""

from __future__ import annotations

from collections.abc import Mapping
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


class AssessmentMethods(FitBase):
    def criteria(self, *, plug_in: Mapping[str, float] = {}, integrate: bool = True) -> Criteria:
        """Compute information criteria: DIC, WAIC, leave-one-out cross-validation (LOO), AIC, BIC and others.

        Parameters
        ----------
        plug_in : dict of str to float, optional
            The power of a parameter whose posterior mean is plugged into the DIC. ``{"sigma2": -1}`` averages the
            precision, as a BUGS program would, and the power 0 is the logarithm.
        integrate : bool, default True
            Whether LOO and WAIC integrate out a random effect that only one observation informs. Without that they are
            too optimistic for such a model.

        Returns
        -------
        Criteria
            The criteria by name, such as "dic", "waic" and "elpd_loo". Each is computed when it is first asked for.
            docs/assessment.md defines them all.

        Examples
        --------
        >>> fit = bb.fit("osteoporosis", backend="exact", seed=1, progress=False)
        >>> round(fit.criteria()["p_dic"])
        3
        """
        from ..analysis.assessment.criteria import Criteria, criteria_of

        warn_if_unconverged(caveat_of(self.posterior))
        if plug_in or not integrate:
            return Criteria(self.posterior, plug_in, integrate=integrate)
        return criteria_of(self.posterior)

    def marginal_likelihood(self) -> MarginalLikelihood:
        """Compute the marginal likelihood: exactly if the backend knows it, and otherwise by bridge sampling.

        It is refused under an improper prior.

        Returns
        -------
        MarginalLikelihood
            The `log` of the marginal likelihood, with the Monte Carlo standard `error` of that.

        Examples
        --------
        >>> round(bb.fit("stroke", prior="flat", progress=False).marginal_likelihood().log, 3)  # log(1 / 51)
        -3.932
        """
        from ..analysis.assessment.marginal_likelihood import marginal_likelihood
        from ..analysis.assessment.marginalised import Marginalised

        warn_if_unconverged(caveat := caveat_of(self.posterior))
        return replace(marginal_likelihood(Marginalised(self.posterior)), caveat=caveat)

    def residuals(self) -> pd.DataFrame:
        """Compute the fitted value and the standardised residual of each observation.

        Returns
        -------
        pandas.DataFrame
            The `observed` and `fitted` values, the residual's posterior mean and SD, its probability of lying
            beyond 2 (`p_outlier`), the posterior predictive ordinate (`ppo`), and the contributions to `dic` and
            `p_dic`.

        Examples
        --------
        >>> fit = bb.fit("osteoporosis", backend="exact", seed=1, progress=False)
        >>> fit.residuals().columns.tolist()
        ['observed', 'fitted', 'residual', 'residual_sd', 'p_outlier', 'ppo', 'dic', 'p_dic']
        """
        from ..analysis.assessment.cases import residuals

        return self._columns(residuals(self.posterior))

    def influence(self, *quantities: str, by: str | None = None) -> pd.DataFrame:
        """Estimate how the posterior would change if each observation, or each group, were left out.

        Parameters
        ----------
        *quantities : str
            The quantities or elements whose change is given. By default, the main ones.
        by : str, optional
            A grouping column, such as "patient". Whole groups are then left out.

        Returns
        -------
        pandas.DataFrame
            The leave-one-out residual (`loo_residual`), the log conditional predictive ordinate (`log_cpo`), the
            Kullback-Leibler divergence (`kl`), the shift of each posterior mean in posterior SDs, and `pareto_k`.

        Examples
        --------
        >>> fit = bb.fit("osteoporosis", backend="exact", seed=1, progress=False)
        >>> bool(fit.influence("beta1")["shift beta1"].abs().max() < 1)
        True
        """
        from ..analysis.assessment.cases import influence

        keys = named_keys(self.problem, quantities)
        return self._columns(influence(self.posterior, keys or self.findings.groups[0].leading, by))

    def predictive_check(
        self, discrepancies: Discrepancies = (), *, of: str | None = None, fresh: bool = False
    ) -> pd.DataFrame:
        """Make a posterior predictive check: compare the data with replicates that the model generates.

        Parameters
        ----------
        discrepancies : list of str, or dict of str to function, optional
            Test statistics by name, such as "mean", "skewness" or "chi-square", or your functions of `y` and, if they
            take them, `mean` and `sd`. By default, those that suit the outcome.
        of : str, optional
            Random effects to check against their distribution, in place of the outcomes.
        fresh : bool, default False
            Whether the replicates are of new groups. That mixed predictive check also tests the distribution of the
            random effects.

        Returns
        -------
        pandas.DataFrame
            For each discrepancy: its mean in the `observed` and the `replicated` data, the posterior predictive
            p-value `p`, and the Monte Carlo standard error of that (`mcse`).

        Examples
        --------
        >>> fit = bb.fit("osteoporosis", backend="exact", seed=1, progress=False)
        >>> fit.predictive_check(["mean"])["p"].round(1).tolist()
        [0.5]
        """
        import pandas as pd

        from ..analysis.assessment.checks import check, check_outcomes

        chosen: Discrepancies = [discrepancies] if isinstance(discrepancies, str) else discrepancies
        if of:
            checks = check(self.posterior, of, chosen, fresh=fresh)
        else:
            checks = check_outcomes(self.posterior, chosen, fresh=fresh)
        rows = [
            (result.name, result.of, result.observed.mean(), result.replicated.mean(), result.p.value, result.p.mcse)
            for result in checks
        ]
        columns = ["discrepancy", "of", "observed", "replicated", "p", "mcse"]
        return self._marked(pd.DataFrame(rows, columns=columns).set_index("discrepancy"))

    def hierarchy(self, effect: str | None = None) -> pd.DataFrame:
        """Show how a hierarchical model shrinks each group's estimate towards the population mean.

        Parameters
        ----------
        effect : str, optional
            The random effect, if the model has several.

        Returns
        -------
        pandas.DataFrame
            For each group: the `unpooled` estimate, the `population` mean, the posterior `mean` and `sd`, the
            `shrinkage` factor, and the empirical Bayes posterior (`eb_mean`, `eb_sd`). `attrs` has the intraclass
            correlation (`icc`) and the empirical Bayes `estimates` of the hyperparameters.

        Examples
        --------
        >>> groups = bb.fit("lip-cancer", backend="exact", draws=250, seed=1, progress=False).hierarchy()
        >>> bool(groups["shrinkage"].between(0, 1).all())
        True
        """
        from ..analysis.assessment.hierarchy import Hierarchy

        hierarchy = Hierarchy(self.posterior, effect)
        frame = self._columns(hierarchy.groups)
        frame.attrs |= {"icc": hierarchy.icc, "estimates": hierarchy.estimates, "notes": hierarchy.notes}
        return frame

    def _columns(self, columns: Columns) -> pd.DataFrame:
        import pandas as pd

        return self._marked(pd.DataFrame(columns.values, index=list(columns.keys)))
