"""Plain-text tables, 80 columns wide."""

import math
import textwrap
from collections.abc import Mapping, Sequence

from ..inference.posterior import Posterior
from ..inference.summary import Row

WIDTH = 80


def paragraph(text: str, indent: str = "") -> str:
    return textwrap.fill(text, WIDTH, initial_indent=indent, subsequent_indent=indent + "  ", break_on_hyphens=False)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """The first `left` columns are text, and the rest are numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = (
        "  ".join(
            (cell.ljust if at < left else cell.rjust)(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in (header, *rows)
    )
    return "\n".join(line.rstrip() for line in lines)


def _cells(row: Row) -> list[str]:
    error = row["mcse_mean"] or (row["sd"] or abs(row["mean"] or 1)) / 100
    decimals = max(0, -math.floor(math.log10(error)))
    values = (row[name] for name in ("mean", "sd", "lower", "upper"))
    cells = [
        "-" if v is None else str(v) if isinstance(v, int) else f"{v:.3g}" if abs(v) > 1e7 else f"{v:.{decimals}f}"
        for v in values
    ]
    return [
        *cells,
        "-" if row["ess_bulk"] is None else f"{row['ess_bulk']:.0f}",
        "-" if row["r_hat"] is None else f"{row['r_hat']:.3f}",
    ]


def fits_text(fits: Sequence[Posterior], probabilities: Sequence[Mapping[str, float]] = ()) -> str:
    first, tail = fits[0], 50 * (1 - fits[0].level)
    labels = [f"{fit.backend} {fit.problem.prior}" + ("" if fit.converged else " !") for fit in fits]
    keys = dict.fromkeys(key for fit in fits for key in fit.table)
    rows = [
        [key, label, *_cells(fit.table[key])]
        for key in keys
        for label, fit in zip(labels, fits, strict=True)
        if key in fit.table
    ]
    lines = [first.problem.name, *(paragraph(c) for c in dict.fromkeys(fit.problem.data.caveat for fit in fits) if c)]
    lines += ["", table(["", "fit", "mean", "sd", f"{tail:g}%", f"{100 - tail:g}%", "ESS", "R-hat"], rows, left=2), ""]
    lines += [
        f"P({event}) = {p:.4g} ({label})"
        for label, own in zip(labels, probabilities, strict=False)
        for event, p in own.items()
    ]
    for label, fit in zip(labels, fits, strict=True):
        lines += [paragraph(f"{label}: NOT CONVERGED. {problem}") for problem in fit.verdict.problems]
    return "\n".join(lines).rstrip()
