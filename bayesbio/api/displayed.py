"""What one fit and several have in common: plots, the page and their display."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.findings import Findings
from ..report.labels import Labels
from ..report.outputs import PAGES, PICTURES, TEXTS, PathLike, checked_output
from ..report.overview import overview
from ..report.terminal import blocks_text
from .effects import EffectMethods, Effects

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..inference.posterior import Posterior
    from ..model.ir.expressions import Expr


class Displayed(EffectMethods):
    def _fit_of(self, posterior: Posterior) -> object:
        """The fit that holds one of the posteriors in `findings`."""
        raise NotImplementedError

    def __dir__(self) -> list[str]:
        """Leaves out `findings`, which only bayesbio's tables and figures read."""
        return [name for name in super().__dir__() if name != "findings"]

    def plot(self, kind: str | None = None, *, quantities: Sequence[str] = (), path: PathLike | None = None) -> Figure:
        """Plot the posterior, or draw a diagnostic plot.

        Parameters
        ----------
        kind : str, optional
            "posterior", "forest", "effects", "updating", "prior-predictive", "trace", "rank", "caterpillar",
            "residuals" or another of the kinds in docs/commands.md. By default, the posterior densities.
        quantities : list of str, optional
            Quantities or single elements, such as "effect[p17]". By default, the main ones. For the kind
            "effects" they are covariates.
        path : str or path, optional
            A .png, .svg or .pdf file in which to save the plot.

        Returns
        -------
        matplotlib.figure.Figure
            The plot.

        Examples
        --------
        >>> plot = bb.fit("stroke", progress=False).plot("updating", path="stroke.png")
        """
        from ..report.figures import draw, save

        target = None if path is None else checked_output(path, PICTURES)
        figure = draw(self.findings, kind, [quantities] if isinstance(quantities, str) else quantities)
        if target:
            save(figure, target)
        return figure

    def report(self, path: PathLike, *, prob: Sequence[str] = (), effect: Effects | str | None = None) -> Path:
        """Write one self-contained HTML page with the model, the results and the checks.

        Parameters
        ----------
        path : str or path
            The file, whose name ends in .html.
        prob : list of str, optional
            Events such as "theta > 0.2", whose posterior probabilities are added to the page.
        effect : Effects or str, optional
            What `effect` or `means` returned, or a covariate's name. The page then opens with that effect.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> bb.fit("stroke", progress=False).report("stroke.html", prob=["theta > 0.2"]).name
        'stroke.html'
        """
        from ..frontends.queries import parse_event
        from ..report.page import write_page

        target = checked_output(path, PAGES)
        events = {text: parse_event(text) for text in ([prob] if isinstance(prob, str) else prob)}
        write_page(self._asking(effect, events), target, self._fit_of)
        return target

    def _asking(self, effect: Effects | str | None, events: Mapping[str, Expr]) -> Findings:
        """The findings, with an effect and some events that were asked for."""
        if effect is None and not events:
            return self.findings
        effects = [] if effect is None else [effect if isinstance(effect, Effects) else self.effect(effect)]
        questions = [each.answers.question for each in effects]
        return Findings(self.findings.fits, self.findings.skipped, events, questions=questions)

    def methods(self, path: PathLike | None = None, *, effect: Effects | str | None = None) -> str:
        """Describe what was done, in a paragraph for the methods section of a paper.

        It gives the model, the priors, the missing data, the sampler and its diagnostics, the sensitivity to the prior
        and the versions of the software.

        Parameters
        ----------
        path : str or path, optional
            A Word (.docx), LaTeX (.tex), Markdown (.md) or .txt file to which the text is also written.
        effect : Effects or str, optional
            What `effect` or `means` returned, or a covariate's name. The text then says how that was computed.

        Returns
        -------
        str
            The paragraph, as plain text. A comparison of several models has a paragraph for each.

        Examples
        --------
        >>> print(bb.fit("stroke", progress=False).methods("methods.docx"))
        We fitted a Bayesian model ... Beta(...9, ...93) ... in closed form, without Markov chains. ...
        """
        from ..report.export import write_blocks
        from ..report.methods import methods_blocks

        target = None if path is None else checked_output(path, TEXTS)
        blocks = methods_blocks(self._asking(effect, {}))
        if target:
            write_blocks(blocks, target)
        return "\n\n".join(block.text for block in blocks)

    def sensitivity(self) -> pd.DataFrame:
        """Measure how far the main quantities move when the prior, or the likelihood, is raised to a power.

        This is power-scaling sensitivity analysis. It needs no further fit.

        Returns
        -------
        pandas.DataFrame
            `prior_sensitivity`, `likelihood_sensitivity` and a `diagnosis`, by model, prior and quantity.

        Examples
        --------
        >>> bb.fit("stroke", seed=1, progress=False).sensitivity().columns.tolist()
        ['prior_sensitivity', 'likelihood_sensitivity', 'diagnosis']
        """
        import pandas as pd

        rows = [
            (group.model, group.prior, key, sensitivity.prior, sensitivity.likelihood, sensitivity.diagnosis)
            for group in self.findings.groups
            for key, sensitivity in group.sensitivity.items()
        ]
        index = ["model", "prior", "quantity"]
        columns = [*index, "prior_sensitivity", "likelihood_sensitivity", "diagnosis"]
        return self._marked(pd.DataFrame(rows, columns=columns).set_index(index))

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        return Labels(self.findings).marked(frame)

    def __repr__(self) -> str:
        return blocks_text(overview(self.findings))

    def _repr_html_(self) -> str:
        from ..report.markup import notebook_html

        return notebook_html(overview(self.findings))
