"""Figures. matplotlib is loaded only when one is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ...analysis.findings import Findings
from ...errors import InputError, unknown
from ...model.keys import ElementKey
from ..labels import Labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .canvas import Sheet

# Each kind's module in this folder, and its function from `Labels` and the chosen quantities to a `Sheet`.
KINDS = {
    "posterior": "posteriors.posteriors",
    "forest": "answers.forests",
    "effects": "effects.effects",
    "priors": "priors.several_priors",
    "updating": "priors.updating",
    "prior-predictive": "priors.prior_predictive",
    "data": "data.data",
    "trace": "chains.traces",
    "rank": "chains.ranks",
    "autocorrelation": "chains.autocorrelations",
    "running-mean": "chains.running_means",
    "cusum": "chains.cusums",
    "cross-correlation": "chains.cross_correlations",
    "geweke": "chains.gewekes",
    "gelman-rubin": "chains.gelman_rubins",
    "path": "paths.paths",
    "caterpillar": "hierarchy.caterpillars",
    "shrinkage": "hierarchy.shrinkage",
    "residuals": "assessment.residuals",
    "influence": "assessment.influence",
    "predictive-check": "assessment.predictive_checks",
    "map": "maps.maps",
}


class NothingToDraw(InputError):
    """The fits have nothing that this kind of plot shows."""


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise unknown("kind of plot", kind, KINDS)


def sheet(labels: Labels, kind: str, quantities: Sequence[str] = ()) -> Sheet:
    check_kind(kind)
    module, function = KINDS[kind].split(".")
    result: Sheet = getattr(import_module(f".{module}", __name__), function)(labels, quantities)
    return result


def draw(findings: Findings, kind: str | None = None, quantities: Sequence[str] = ()) -> Figure:
    """By default any effects that were asked for, or else the posteriors: by prior, or by backend if there is one."""
    labels = Labels(findings)
    reported = dict.fromkeys(name for fit in findings.fits for name in fit.names)
    if kind not in ("map", "effects") and (
        absent := [name for name in quantities if ElementKey(name).variable not in reported]
    ):
        raise unknown("reported quantity", absent[0], reported)
    kind = "forest" if kind is None and findings.questions else kind
    kind = ("priors" if findings.several_priors else "posterior") if kind is None else kind
    return sheet(labels, kind, quantities).figure(labels)


def save(figure: Figure, path: Path) -> None:
    from ...inference.saving.files import atomically
    from .encoding import encoded

    content = encoded(figure, path.suffix[1:].lower())
    with atomically(path) as temporary:
        temporary.write_bytes(content)
