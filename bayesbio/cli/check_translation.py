"""`bayesbio check-translation`: each engine's log density against bayesbio's."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from .options import (
    UNTRUSTWORTHY,
    Data,
    Json,
    Model,
    NoInstall,
    Prior,
    TableFile,
    forbid_install,
    print_json,
    table_writer,
)


def command(
    model: Model,
    /,
    *,
    backend: Annotated[
        list[str] | None, Parameter(help="An engine to check. May be repeated. By default, all.")
    ] = None,
    prior: Prior = None,
    points: Annotated[int, Parameter(help="How many random points (10).")] = 10,
    seed: Annotated[int, Parameter(help="Chooses the points.")] = 0,
    no_install: NoInstall = False,
    as_json: Json = False,
    table: TableFile = None,
    data: Data = Data(),
) -> int:
    """Check each engine's log density against bayesbio's, at random points."""
    from ..analysis.engines.translation import TOLERANCE
    from ..api import calls
    from ..report.blocks import Line, Table
    from ..report.terminal import table_text

    forbid_install(no_install)
    write_table = table_writer(table, [model, *data.data])
    checks = calls.check_translation(
        model, backends=backend or [], prior=prior, points=points, seed=seed, **data.arguments
    )
    equal = all(check.equal for check in checks)
    lines = [
        Line(
            [
                check.backend,
                "rewritten" if check.rewritten else "as declared",
                str(check.points),
                f"{check.error:.1e}",
                "equal" if check.equal else "DIFFERS",
            ]
        )
        for check in checks
    ]
    errors = Table("", ["engine", "model", "points", "relative error", f"to {TOLERANCE:g}"], lines, left=(0, 1))
    if as_json:
        records = [asdict(check) | {"error": min(check.error, 1e300), "equal": check.equal} for check in checks]
        print_json({"model": model, "tolerance": TOLERANCE, "equal": equal, "checks": records})
    else:
        print(table_text(errors))
    write_table(lambda: [errors])
    return 0 if equal else UNTRUSTWORTHY
