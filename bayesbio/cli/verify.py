"""`bayesbio verify`: the cases' published values, recomputed."""

from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from .options import (
    UNTRUSTWORTHY,
    BookData,
    Json,
    NoInstall,
    Scheduler,
    TableFile,
    Workers,
    forbid_install,
    print_json,
    table_writer,
)

if TYPE_CHECKING:
    from ..api.verification import Check
    from ..report.blocks import Table


def _recomputed_text(check: "Check") -> str:
    """With one digit more than was printed."""
    if check.ours is None or isinstance(check.ours, int):
        return "" if check.ours is None else str(check.ours)
    digits, exponent, _ = check.printed.lower().partition("e")
    return f"{check.ours:.{len(digits.partition('.')[2]) + 1}{exponent or 'f'}}"


def command(
    *cases: Annotated[str, Parameter(help="The cases to check. By default, all.")],
    backend: Annotated[
        list[str] | None, Parameter(help="auto, exact, native, pymc, numpyro or stan. May be repeated (auto).")
    ] = None,
    seed: Annotated[int | None, Parameter(help="The same seed gives the same draws.")] = None,
    book_data: BookData = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    no_install: NoInstall = False,
    as_json: Json = False,
    table: TableFile = None,
) -> int:
    """Recompute the published values of the cases."""
    from ..api.verification import verify
    from ..report.blocks import Text
    from ..report.terminal import blocks_text

    forbid_install(no_install)
    write_table = table_writer(table, ())
    checks = verify(
        *cases, backends=backend or ["auto"], seed=seed, book_data=book_data, workers=workers, scheduler=scheduler
    )
    counts = Counter(check.status for check in checks)
    groups: dict[tuple[str, str, str], list[Check]] = {}
    for check in checks:
        groups.setdefault((check.case, check.backend, check.data), []).append(check)
    totals = ", ".join(f"{count} {status}" for status, count in counts.items()) or "There are no published values."
    if as_json:
        print_json({"checks": list(map(asdict, checks))})
    else:
        print(blocks_text([*([_table(group)] for group in groups.values()), [Text(totals)]]))
    write_table(lambda: map(_table, groups.values()))
    return UNTRUSTWORTHY if counts["differs"] else 0


def _table(checks: "list[Check]") -> "Table":
    """The checks of one case by one backend on one kind of data, under a heading for each variant and prior."""
    from ..report.blocks import Line, Table

    sections: dict[str, list[Line]] = {"": []}  # the default fit has no heading, so it must come first
    for check in checks:
        quantity, _, setting = check.figure.partition("; ")
        cells = [check.example, quantity, check.printed, _recomputed_text(check), check.status]
        sections.setdefault(setting, []).append(Line(cells))
    lines = []
    for setting, rows in sections.items():
        lines += [Line([f"({setting})"]), *rows] if setting else rows
    first = checks[0]
    title = ", ".join(filter(None, (first.case, first.backend and f"by {first.backend}", f"on {first.data} data")))
    notes = [f"{check.example}, {check.figure}: {check.note}" for check in checks if check.note]
    return Table(title, ["example", "quantity", "published", "ours", "status"], lines, (0, 1, 4), notes=notes)
