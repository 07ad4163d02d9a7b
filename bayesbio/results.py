"""`Fit` and `Comparison`: the objects that join a result to its display."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from .analysis.findings import Findings
from .errors import InputError
from .inference.comparison import Skipped
from .inference.posterior import Posterior
from .inference.settings import Request
from .report.labels import MARK, Labels
from .report.outputs import FITS, PAGES, PICTURES, PathLike, checked_output, fit_paths
from .report.overview import overview
from .report.terminal import blocks_text

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from xarray import DataTree

    from .analysis.agreement import Agreement
    from .analysis.prediction import Prediction
    from .data import Source


class _Displayed:
    """What one fit and several have in common."""

    @property
    def findings(self) -> Findings:
        raise NotImplementedError

    def plot(self, kind: str | None = None, *, quantities: Sequence[str] = (), path: PathLike | None = None) -> Figure:
        """The posteriors, or: "priors", "updating", "prior-predictive", "data", "trace", "rank", "autocorrelation".

        `quantities` are names or elements, such as "effect[p17]". With `path` the figure is also saved.
        """
        from .report.figures import draw, save

        target = None if path is None else checked_output(path, PICTURES)
        figure = draw(self.findings, kind, [quantities] if isinstance(quantities, str) else quantities)
        if target:
            save(figure, target)
        return figure

    def report(self, path: PathLike, *, prob: Sequence[str] = ()) -> Path:
        """Write one self-contained HTML page. `prob` adds probabilities, such as "theta > 0.2"."""
        from .readers.queries import parse_event
        from .report.page import write_page

        target, own = checked_output(path, PAGES), self.findings
        events = {text: parse_event(text) for text in ([prob] if isinstance(prob, str) else prob)}
        write_page(Findings(own.fits, own.skipped, events) if events else own, target)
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
        from .report.markup import notebook_html

        return notebook_html(overview(self.findings))


class Fit(_Displayed, Posterior):
    """One model, fitted by one backend."""

    @classmethod
    def of(cls, posterior: Posterior) -> Fit:
        own = cls.__new__(cls)
        vars(own).update(vars(posterior))
        return own

    @cached_property
    def findings(self) -> Findings:
        return Findings([self])

    def summary(self, *names: str, level: float | None = None) -> pd.DataFrame:
        """A row for each element of the given quantities, or of all that are reported."""
        import pandas as pd

        level = self.level if level is None else Request(level=level).level
        rows = self.table if not names and level == self.level else self.rows(names or self.names, level)
        return self._marked(pd.DataFrame.from_dict(rows, orient="index", dtype=float).loc[list(rows)])

    def prob(self, event: str) -> float:
        """The posterior probability of a condition such as `theta > 0.2`."""
        from .readers.queries import parse_event

        return self.probability(parse_event(event))

    def predict(
        self,
        data: Source | None = None,
        *,
        columns: Mapping[str, str] = {},
        values: Mapping[str, object] = {},
        seed: int | None = None,
    ) -> Prediction:
        """Draws of the outcomes at new data or, with none, replicates of the fitted data."""
        from .analysis.prediction import predict

        return predict(self, data, columns=columns, values=values, seed=seed)

    @cached_property
    def idata(self) -> DataTree:
        """The fit as ArviZ takes it."""
        from .inference.datatree import to_datatree

        return to_datatree(self)

    def save(self, path: PathLike) -> Path:
        """Write a netCDF file that `bayesbio.load` and plain ArviZ both open."""
        from .inference.storage import save

        save(self, target := checked_output(path, FITS))
        return target


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(_Displayed):
    """Fits of one or more models, under each prior, by each backend. `Comparison([a, b])` joins fits made apart."""

    fits: Sequence[Fit]
    skipped: Sequence[Skipped] = ()

    def __post_init__(self) -> None:
        if not self.fits or not all(isinstance(fit, Fit) for fit in self.fits):
            raise InputError("A comparison needs a list of one or more fits.")
        if len({fit.level for fit in self.fits}) > 1:
            raise InputError("The fits have intervals of different levels. Give them all the same `level`.")

    @cached_property
    def findings(self) -> Findings:
        return Findings(list(dict.fromkeys(self.fits)), self.skipped)

    @property
    def agree(self) -> bool | None:
        """Whether the fits of each model and prior agree. None if there are no two, or too few draws to tell."""
        return self.findings.agree

    @property
    def agreement(self) -> dict[tuple[str, str], Agreement]:
        """The evidence, for each model and prior."""
        return {(group.model, group.prior): group.agreement for group in self.findings.groups}

    @property
    def converged(self) -> bool:
        return self.findings.converged

    def summary(self, *names: str, level: float | None = None) -> pd.DataFrame:
        """`Fit.summary` of every fit, by model, prior and backend."""
        import pandas as pd

        labels = Labels(self.findings)
        frames = {
            (labels.group_of[fit].model, fit.problem.prior, labels.backend(fit)): fit.summary(*names, level=level)
            for fit in self.fits
        }
        return self._marked(pd.concat(frames, names=["model", "prior", "backend", "quantity"]))

    def save(self, path: PathLike) -> list[Path]:
        """Write each fit to a file of its own, whose name is `path` with the fit's label added."""
        from .inference.storage import save

        labels = Labels(self.findings)
        paths = fit_paths(checked_output(path, FITS), [labels.fit(fit, marked=False) for fit in self.fits])
        for fit, own in zip(self.fits, paths, strict=True):
            save(fit, own)
        return paths
