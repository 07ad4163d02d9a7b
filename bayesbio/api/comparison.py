"""`Comparison`: several fits, side by side."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.findings import Findings
from ..errors import InputError
from ..inference.comparison import Skipped
from ..inference.posterior import Posterior
from ..report.labels import Labels
from ..report.outputs import FITS, PathLike, checked_output, fit_paths
from .displayed import Displayed
from .fit import Fit

if TYPE_CHECKING:
    import pandas as pd

    from ..analysis.engines.agreement import Agreement


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Displayed):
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
        return Findings(list(dict.fromkeys(fit.posterior for fit in self.fits)), self.skipped)

    def _fit_of(self, posterior: Posterior) -> Fit:
        return Fit(posterior)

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
        frames = {}
        for fit in self.fits:
            key = (labels.group_of[fit.posterior].model, fit.problem.prior, labels.backend(fit.posterior))
            frames[key] = fit.summary(*names, level=level)
        return self._marked(pd.concat(frames, names=["model", "prior", "backend", "quantity"]))

    def ranking(self) -> pd.DataFrame:
        """Each model and prior, from the best by LOO. `difference` is the log of the pseudo-Bayes factor."""
        import pandas as pd

        from ..analysis.assessment.criteria import criteria_of
        from ..analysis.assessment.ranking import rank

        groups = {group.best: (group.model, group.prior) for group in self.findings.groups}
        names = ("elpd_loo", "p_loo", "high_pareto_k", "waic", "dic", "p_dic")
        rows = {
            groups[own.fit]: {"difference": own.difference, "se": own.error}
            | {n: criteria_of(own.fit)[n] for n in names}
            for own in rank(list(groups))
        }
        return self._marked(pd.DataFrame.from_dict(rows, orient="index").rename_axis(["model", "prior"]))

    def save(self, path: PathLike) -> list[Path]:
        """Write each fit to a file of its own, whose name is `path` with the fit's label added."""
        from ..inference.saving.storage import save

        labels = Labels(self.findings)
        paths = fit_paths(checked_output(path, FITS), [labels.fit(fit.posterior, marked=False) for fit in self.fits])
        for fit, own in zip(self.fits, paths, strict=True):
            save(fit.posterior, own)
        return paths
