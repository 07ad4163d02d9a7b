"""Figures. matplotlib is loaded only when one is drawn."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...analysis.findings import Findings
from ...errors import InputError, unknown
from ..labels import Labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .canvas import Sheet

KINDS = ("posterior", "priors", "updating", "prior-predictive", "data", "trace", "rank", "autocorrelation")


class NothingToDraw(InputError):
    """The fits have nothing that this kind of figure shows."""


def check_kind(kind: str) -> None:
    if kind not in KINDS:
        raise unknown("kind of figure", kind, KINDS)


def sheet(labels: Labels, kind: str, quantities: Sequence[str] = ()) -> Sheet:
    from . import chains, data, posteriors, priors

    check_kind(kind)
    makers = (
        *(posteriors.posteriors, priors.several_priors, priors.updating, priors.prior_predictive, data.data),
        *(chains.traces, chains.ranks, chains.autocorrelations),
    )
    return dict(zip(KINDS, makers, strict=True))[kind](labels, quantities)


def draw(findings: Findings, kind: str | None = None, quantities: Sequence[str] = ()) -> Figure:
    """By default, the posteriors: of each prior if there are several, and otherwise by each backend."""
    labels, reported = Labels(findings), dict.fromkeys(name for fit in findings.fits for name in fit.names)
    if absent := [name for name in quantities if name.partition("[")[0] not in reported]:
        raise unknown("reported quantity", absent[0], reported)
    kind = ("priors" if findings.several_priors else "posterior") if kind is None else kind
    return sheet(labels, kind, quantities).figure(labels)


def save(figure: Figure, path: Path) -> None:
    from ...inference.files import atomically
    from .canvas import encoded

    content = encoded(figure, path.suffix[1:].lower())
    with atomically(path) as temporary:
        temporary.write_bytes(content)
