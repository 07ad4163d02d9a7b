"""`Comparison`: several fits, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ..analysis.derived import with_derived
from ..analysis.findings import Findings
from ..errors import InputError
from ..inference.comparison import Skipped
from ..inference.posterior import Posterior
from ..report.labels import Labels
from ..report.outputs import FITS, PathLike, checked_output, fit_paths
from .displayed import Displayed
from .fit import Fit
from .tables import write_summary

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.engines.agreement import Agreement


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Displayed):
    """Several fits side by side: of one or more models, under each prior, by each backend.

    `bb.compare` returns one. Make one yourself to join fits that were made separately.

    Parameters
    ----------
    fits : list of Fit
        The fits. Their credible intervals must have the same level.
    skipped : list, optional
        Each backend that did not run, with its reason.

    Examples
    --------
    >>> fits = [bb.fit("stroke", prior=prior, progress=False) for prior in ("ecass2", "flat")]
    >>> bb.Comparison(fits).converged
    True
    """

    fits: Sequence[Fit]
    skipped: Sequence[Skipped] = ()

    def __post_init__(self) -> None:
        if not self.fits or not all(isinstance(fit, Fit) for fit in self.fits):
            raise InputError("A comparison needs a list of one or more fits.")
        if len({fit.level for fit in self.fits}) > 1:
            raise InputError("The fits have intervals of different levels. Give them all the same `level`.")

    @property
    def findings(self) -> Findings:
        """They are kept until `derive` gives one of the fits another posterior."""
        posteriors = list(dict.fromkeys(fit.posterior for fit in self.fits))
        findings: Findings | None = vars(self).get("_findings")
        if findings is None or findings.fits != posteriors:
            findings = vars(self)["_findings"] = Findings(posteriors, self.skipped)
        return findings

    def _fit_of(self, posterior: Posterior) -> Fit:
        return Fit(posterior)

    @property
    def agree(self) -> bool | None:
        """Whether the fits of each model and prior agree. None if there is no pair, or too few draws to tell."""
        return self.findings.agree

    @property
    def agreement(self) -> dict[tuple[str, str], Agreement]:
        """The differences between the backends' posteriors on which `agree` rests, by model and prior."""
        return {(group.model, group.prior): group.agreement for group in self.findings.groups}

    @property
    def converged(self) -> bool:
        """Whether every fit has converged."""
        return self.findings.converged

    def summary(self, *names: str, level: float | None = None) -> pd.DataFrame:
        """Summarise every fit in one table.

        Parameters
        ----------
        *names : str
            Quantities such as "beta", or single elements such as "b[3]". By default, all that are in the summary.
        level : float, optional
            The probability of the credible intervals. By default, that of the fits.

        Returns
        -------
        pandas.DataFrame
            The columns of `Fit.summary`, by model, prior, backend and quantity.

        Examples
        --------
        >>> comparison = bb.compare("stroke", priors=["ecass2", "flat"], backends=["exact"], progress=False)
        >>> comparison.summary("theta")["mean"].round(3).tolist()
        [0.125, 0.212]
        """
        import pandas as pd

        labels = Labels(self.findings)
        frames = {}
        for fit in self.fits:
            key = (labels.group_of[fit.posterior].model, fit.problem.prior, labels.backend(fit.posterior))
            frames[key] = fit.summary(*names, level=level)
        return self._marked(pd.concat(frames, names=["model", "prior", "backend", "quantity"]))

    def table(self, path: PathLike, *, quantities: Sequence[str] = ()) -> Path:
        """Write the summary of every fit as a table for a paper, with the verdict on agreement.

        Parameters
        ----------
        path : str or path
            A Word (.docx), LaTeX (.tex), Markdown (.md) or .csv file.
        quantities : list of str, optional
            Quantities or single elements, such as "effect[p17]". By default, all but the long vectors.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> comparison = bb.compare("stroke", priors=["ecass2", "flat"], backends=["exact"], progress=False)
        >>> comparison.table("priors.tex").name
        'priors.tex'
        """
        return write_summary(self.findings, path, quantities=quantities)

    def derive(self, *definitions: str) -> Self:
        """Add the same quantities to every fit, without sampling again.

        Parameters
        ----------
        *definitions : str
            Each is a name, "=" and an expression, such as "ratio = p1 / p2". The expression may use quantities,
            single elements, data, arithmetic, conditions, and functions such as `exp` and `inv_logit`. A whole vector
            gives a vector, unless it stands in `sum`, `mean`, `min` or `max`.

        Returns
        -------
        Comparison
            This comparison, whose fits now have the new quantities.

        Examples
        --------
        >>> comparison = bb.compare("stroke", priors=["ecass2", "flat"], backends=["exact"], seed=1, progress=False)
        >>> comparison.derive("odds = theta / (1 - theta)").summary("odds")["median"].round(1).tolist()
        [0.1, 0.3]
        """
        posteriors = [with_derived(fit.posterior, definitions) for fit in self.fits]  # all of them, or none
        for fit, posterior in zip(self.fits, posteriors, strict=True):
            fit._hold(posterior)
        return self

    def ranking(self) -> pd.DataFrame:
        """Rank the models and priors by leave-one-out cross-validation (LOO), with the best first.

        Returns
        -------
        pandas.DataFrame
            The `difference` in `elpd_loo` from the best, which is the log of the pseudo-Bayes factor, its standard
            error (`se`), and each model's LOO, WAIC and DIC.

        Examples
        --------
        >>> models = ["lip-cancer/full-pooling", "lip-cancer"]
        >>> comparison = bb.compare(*models, backends=["exact"], draws=250, seed=1, progress=False)
        >>> comparison.ranking().index.get_level_values("model").tolist()
        ['lip-cancer', 'lip-cancer/full-pooling']
        """
        import pandas as pd

        from ..analysis.assessment.criteria import criteria_of
        from ..analysis.assessment.ranking import rank

        groups = {group.best: (group.model, group.prior) for group in self.findings.groups}
        criteria = ("elpd_loo", "p_loo", "high_pareto_k", "waic", "dic", "p_dic")
        rows = {
            groups[ranked.fit]: {"difference": ranked.difference, "se": ranked.error}
            | {criterion: criteria_of(ranked.fit)[criterion] for criterion in criteria}
            for ranked in rank(list(groups))
        }
        return self._marked(pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", "prior"]))

    def save(self, path: PathLike) -> list[Path]:
        """Write each fit to a separate netCDF file.

        Parameters
        ----------
        path : str or path
            A name that ends in .nc. Each fit's label is added to it.

        Returns
        -------
        list of pathlib.Path
            The files that were written, in the order of `fits`.

        Examples
        --------
        >>> comparison = bb.compare("stroke", priors=["ecass2", "flat"], backends=["exact"], progress=False)
        >>> len(comparison.save("stroke.nc"))
        2
        """
        from ..analysis.arviz_groups import checking_draws
        from ..inference.saving.storage import save

        labels = Labels(self.findings)
        paths = fit_paths(checked_output(path, FITS), [labels.fit(fit.posterior, marked=False) for fit in self.fits])
        for fit, fit_path in zip(self.fits, paths, strict=True):
            save(fit.posterior, fit_path, checking_draws(fit.posterior))
        return paths
