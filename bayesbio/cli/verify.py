from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from .options import UNTRUSTWORTHY, BookData, Json, NoInstall, Scheduler, Workers, forbid_install, print_json

if TYPE_CHECKING:
    from ..api.verification import Check


def _ours(check: "Check") -> str:
    """With one digit more than was printed."""
    if check.ours is None or isinstance(check.ours, int):
        return "" if check.ours is None else str(check.ours)
    digits, exponent, _ = check.printed.lower().partition("e")
    return f"{check.ours:.{len(digits.partition('.')[2]) + 1}{exponent or 'f'}}"


def command(
    *cases: Annotated[str, Parameter(help="By default, every case.")],
    backend: Annotated[list[str] | None, Parameter(help="May be repeated. By default, auto.")] = None,
    seed: Annotated[int | None, Parameter(help="The same seed gives the same draws.")] = None,
    book_data: BookData = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    no_install: NoInstall = False,
    as_json: Json = False,
) -> int:
    """Recompute the published figures of the cases."""
    from ..api.verification import verify
    from ..report.blocks import Block, Line, Table, Text
    from ..report.terminal import blocks_text

    forbid_install(no_install)
    checks = verify(
        *cases, backends=backend or ["auto"], seed=seed, book_data=book_data, workers=workers, scheduler=scheduler
    )
    counts = Counter(check.status for check in checks)
    if as_json:
        print_json({"checks": list(map(asdict, checks))})
        return UNTRUSTWORTHY if counts["differs"] else 0
    blocks: list[list[Block]] = []
    for key in dict.fromkeys((check.case, check.backend, check.data) for check in checks):
        own = [check for check in checks if (check.case, check.backend, check.data) == key]
        ours = list(map(_ours, own))
        sections: dict[str, list[Line]] = {"": []}  # the default fit has no heading, so it must come first
        for check, text in zip(own, ours, strict=True):
            figure, _, setting = check.figure.partition("; ")
            sections.setdefault(setting, []).append(Line([check.example, figure, check.printed, text, check.status]))
        lines = [line for setting, rows in sections.items() for line in [Line([f"({setting})"])] * bool(setting) + rows]
        notes = [f"{check.example}, {check.figure}: {check.note}" for check in own if check.note]
        blocks.append(
            [
                Table(
                    ", ".join(filter(None, (key[0], key[1] and f"by {key[1]}", f"on {key[2]} data"))),
                    ["example", "figure", "printed", "ours", "status"],
                    lines,
                    (0, 1, 4),
                    notes=notes,
                )
            ]
        )
    blocks.append([Text(", ".join(f"{count} {status}" for status, count in counts.items()) or "There are no figures.")])
    print(blocks_text(blocks))
    return UNTRUSTWORTHY if counts["differs"] else 0
