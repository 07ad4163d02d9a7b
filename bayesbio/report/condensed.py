"""The table that gives group effects and nuisance vectors one line each."""

from collections.abc import Mapping, Sequence

from ..compiler.structure.roles import annotations
from ..inference.posterior import Posterior
from ..inference.summary import Row
from . import numbers
from .blocks import Line, Table
from .labels import Labels, explained, fit_line


def condensed_table(labels: Labels, condensed: Mapping[Posterior, Sequence[str]]) -> Table:
    """`condensed` has the names of each fit's vectors."""
    several = len(labels.findings.fits) > 1
    names = list(dict.fromkeys(name for names in condensed.values() for name in names))
    lines = []
    notes = []
    for name in names:
        fits = [fit for fit in condensed if name in condensed[fit]]
        is_missing = annotations(fits[0].problem.bound)[name].role == "missing value"
        meant = f"{name}: missing values" if is_missing else explained(fits[0].problem, name)
        lines += [Line([meant])] * several
        notes += [meant] * (not several and meant != name)
        for fit in fits:
            cells = _condensed_cells([fit.table[key] for key in fit.keys(name)])
            lines.append(
                fit_line(labels, fit, cells, indented=True)
                if several
                else Line([name, *cells], failed=not fit.converged)
            )
    notes.append(f"To see every element, use --monitor {names[0]}, or summary({names[0]!r}) in Python.")
    title = (
        f"Group effects and other vectors, one line each{labels.flags([fit for fit in condensed if condensed[fit]])}"
    )
    header = ["", "elements", "lowest median", "highest median", "min ESS", "max R-hat"]
    return Table(title, header, lines, optional=("min ESS", "max R-hat"), notes=notes).without_empty_columns()


def _condensed_cells(rows: Sequence[Row]) -> list[str]:
    defined = sorted((row for row in rows if row["median"] is not None), key=lambda row: row["median"] or 0) or rows
    sizes, r_hats = ([value for row in rows if (value := row[name]) is not None] for name in ("ess_bulk", "r_hat"))
    return [
        f"{len(rows):,}",
        *(numbers.estimates(row, ["median"])[0] for row in (defined[0], defined[-1])),
        numbers.whole(min(sizes, default=None)),
        numbers.r_hat(max(r_hats, default=None)),
    ]
