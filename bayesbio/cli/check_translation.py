"""`bayesbio check-translation`: each engine's log density against bayesbio's."""

from dataclasses import asdict
from typing import Annotated

from cyclopts import Parameter

from .options import UNTRUSTWORTHY, Data, Json, Model, NoInstall, Prior, forbid_install, print_json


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
    data: Data = Data(),
) -> int:
    """Check each engine's log density against bayesbio's, at random points."""
    from ..analysis.engines.translation import TOLERANCE
    from ..api import calls
    from ..report.terminal import table

    forbid_install(no_install)
    checks = calls.check_translation(
        model, backends=backend or [], prior=prior, points=points, seed=seed, **data.arguments
    )
    equal = all(check.equal for check in checks)
    if as_json:
        records = [asdict(check) | {"error": min(check.error, 1e300), "equal": check.equal} for check in checks]
        print_json({"model": model, "tolerance": TOLERANCE, "equal": equal, "checks": records})
    else:
        rows = [
            [
                check.backend,
                "rewritten" if check.rewritten else "as declared",
                str(check.points),
                f"{check.error:.1e}",
                "equal" if check.equal else "DIFFERS",
            ]
            for check in checks
        ]
        print(table(["engine", "model", "points", "relative error", f"to {TOLERANCE:g}"], rows, left=2))
    return 0 if equal else UNTRUSTWORTHY
