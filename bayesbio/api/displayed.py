"""What one fit and several have in common: figures, the page and their display."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.findings import Findings
from ..report.labels import MARK, Labels
from ..report.outputs import PAGES, PICTURES, PathLike, checked_output
from ..report.overview import overview
from ..report.terminal import blocks_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..inference.posterior import Posterior


class Displayed:
    @property
    def findings(self) -> Findings:
        raise NotImplementedError

    def _fit_of(self, posterior: Posterior) -> object:
        """The fit that holds one of the posteriors in `findings`."""
        raise NotImplementedError

    def __dir__(self) -> list[str]:
        """Leaves out `findings`, which only bayesbio's tables and figures read."""
        return [name for name in super().__dir__() if name != "findings"]

    def plot(self, kind: str | None = None, *, quantities: Sequence[str] = (), path: PathLike | None = None) -> Figure:
        """The posteriors, or another kind of figure, such as "trace"; docs/commands.md lists them.

        `quantities` are names or elements, such as "effect[p17]". With `path` the figure is also saved.
        """
        from ..report.figures import draw, save

        target = None if path is None else checked_output(path, PICTURES)
        figure = draw(self.findings, kind, [quantities] if isinstance(quantities, str) else quantities)
        if target:
            save(figure, target)
        return figure

    def report(self, path: PathLike, *, prob: Sequence[str] = ()) -> Path:
        """Write one self-contained HTML page. `prob` adds probabilities, such as "theta > 0.2"."""
        from ..frontends.queries import parse_event
        from ..report.page import write_page

        target, own = checked_output(path, PAGES), self.findings
        events = {text: parse_event(text) for text in ([prob] if isinstance(prob, str) else prob)}
        write_page(Findings(own.fits, own.skipped, events) if events else own, target, self._fit_of)
        return target

    def sensitivity(self) -> pd.DataFrame:
        """How far the leading quantities move when the prior, or the likelihood, is scaled by a power."""
        import pandas as pd

        rows = [
            (group.model, group.prior, key, own.prior, own.likelihood, own.diagnosis)
            for group in self.findings.groups
            for key, own in group.sensitivity.items()
        ]
        index = ["model", "prior", "quantity"]
        columns = [*index, "prior_sensitivity", "likelihood_sensitivity", "diagnosis"]
        return self._marked(pd.DataFrame(rows, columns=columns).set_index(index))

    def _marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A data frame has no caption, so what must be said of it heads its columns, where it is always printed."""
        labels = Labels(self.findings)
        failed = [labels.fit(fit, marked=False) for fit in self.findings.fits if not fit.converged]
        flags = labels.flags().strip(" []").replace(f"{MARK} ", "")
        frame.columns.name = (f"{flags}: {'; '.join(failed)}" if failed else flags) or None
        frame.attrs = {"converged": self.findings.converged, "caveats": labels.caveats}
        return frame

    def __repr__(self) -> str:
        return blocks_text(overview(self.findings))

    def _repr_html_(self) -> str:
        from ..report.markup import notebook_html

        return notebook_html(overview(self.findings))
