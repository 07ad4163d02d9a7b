"""What a fit reads straight from the posterior that it holds: the draws, the verdict and how they were made."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Self

from ..analysis.findings import Findings
from ..model.builder.model import Model
from .displayed import Displayed
from .tables import SummaryTable, write_summary

if TYPE_CHECKING:
    from ..inference.exact import Exact
    from ..inference.posterior import Posterior, Timing
    from ..inference.problem import Problem
    from ..inference.settings import Settings
    from ..inference.summary import Row
    from ..inference.verdict import Verdict
    from ..numerics.arrays import Array


class FitBase(Displayed):
    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    @cached_property
    def findings(self) -> Findings:
        return Findings([self.posterior])

    def _hold(self, posterior: Posterior) -> None:
        """Take another posterior, and forget whatever was worked out from the last."""
        vars(self).clear()
        self.posterior = posterior

    def _fit_of(self, posterior: Posterior) -> Self:
        return self

    def __getitem__(self, name: str) -> Array:
        """Return the draws of a quantity, by chain, draw and the quantity's axes.

        Parameters
        ----------
        name : str
            A quantity such as "theta", or one element such as "effect[p17]".

        Returns
        -------
        numpy.ndarray
            The draws. An element that is observed or undefined is NaN.

        Examples
        --------
        >>> bb.fit("stroke", draws=500, progress=False)["theta"].shape
        (4, 500)
        """
        return self.posterior[name]

    def keys(self, name: str) -> list[str]:
        """List the elements of a quantity, as they are named in the summary.

        Parameters
        ----------
        name : str
            The name of a parameter or a derived quantity.

        Returns
        -------
        list of str
            One key for each element, such as "effect[p17]". A single number has just its name.

        Examples
        --------
        >>> bb.fit("stroke", progress=False).keys("theta")
        ['theta']
        """
        return self.posterior.keys(name)

    def element(self, key: str) -> Array:
        """Return the draws of one element.

        Parameters
        ----------
        key : str
            The element, such as "theta" or "b[2,3]".

        Returns
        -------
        numpy.ndarray
            The draws, by chain and draw.

        Examples
        --------
        >>> bb.fit("stroke", draws=500, progress=False).element("theta").shape
        (4, 500)
        """
        return self.posterior.element(key)

    def log_likelihood(self) -> dict[str, Array]:
        """Compute the pointwise log likelihood at each draw.

        Returns
        -------
        dict of str to numpy.ndarray
            For each outcome, an array by chain, draw and observation, in the order of the data. Missing values are
            left out.

        Examples
        --------
        >>> bb.fit("stroke", draws=500, progress=False).log_likelihood()["events"].shape
        (4, 500, 1)
        """
        return self.posterior.log_likelihood()

    def log_prior(self) -> dict[str, Array]:
        """Compute the log prior density at each draw.

        Returns
        -------
        dict of str to numpy.ndarray
            For each parameter, an array by chain, draw and element. An improper prior gives its kernel.

        Examples
        --------
        >>> bb.fit("stroke", draws=500, progress=False).log_prior()["theta"].shape
        (4, 500, 1)
        """
        return self.posterior.log_prior()

    @property
    def converged(self) -> bool:
        """Whether the draws passed every convergence check. Do not trust a fit that has not converged."""
        return self.posterior.converged

    @property
    def verdict(self) -> Verdict:
        """The convergence checks: R-hat, the effective sample sizes, and each problem that was found."""
        return self.posterior.verdict

    @property
    def names(self) -> list[str]:
        """The names of the quantities in the summary."""
        return self.posterior.names

    @property
    def table(self) -> SummaryTable[Row]:
        """The summary table. Call it to write it to a file, or index it to read an element's row.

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
        >>> fit = bb.fit("stroke", progress=False)
        >>> fit.table("results.docx").name
        'results.docx'
        >>> round(fit.table["theta"]["mean"], 3)
        0.125
        """
        return self._summary_table

    @cached_property
    def _summary_table(self) -> SummaryTable[Row]:
        return SummaryTable(self.posterior.table, partial(write_summary, self.findings))

    @property
    def level(self) -> float:
        """The probability of the credible intervals."""
        return self.posterior.level

    @property
    def backend(self) -> str:
        """The name of the backend that made the draws."""
        return self.posterior.backend

    @property
    def algorithm(self) -> str:
        """The method that the backend used."""
        return self.posterior.algorithm

    @property
    def settings(self) -> Settings:
        """The seed, and the numbers of chains, draws and warm-up iterations, of the run that was kept."""
        return self.posterior.settings

    @property
    def stats(self) -> Mapping[str, Array]:
        """The sampler's statistics, such as `diverging`, by chain and draw."""
        return self.posterior.stats

    @property
    def independent(self) -> bool:
        """Whether the draws are independent, as the exact backend's are, and not Markov chains."""
        return self.posterior.independent

    @property
    def rewrites(self) -> tuple[str, ...]:
        """How the model was rewritten for sampling. The posterior is that of the model as declared."""
        return self.posterior.rewrites

    @property
    def retries(self) -> tuple[str, ...]:
        """Why each earlier run was dropped, and what was changed for the next."""
        return self.posterior.retries

    @property
    def timing(self) -> Timing:
        """The seconds spent in all, in compiling and in sampling."""
        return self.posterior.timing

    @property
    def versions(self) -> Mapping[str, str]:
        """The versions of the software that made the draws."""
        return self.posterior.versions

    @property
    def exact(self) -> Exact:
        """What is known without Monte Carlo error: marginal posteriors and the log marginal likelihood."""
        return self.posterior.exact

    @property
    def model(self) -> Model:
        """The model as it was fitted, with the levels, knots and default priors that the data gave it.

        It prints as equations, and `fit.model.to_latex()` writes these for a paper.
        """
        return Model.of(self.problem.declaration)

    @property
    def problem(self) -> Problem:
        """The model, the prior and the data that were fitted."""
        return self.posterior.problem
