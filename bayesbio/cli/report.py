from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from .options import Results, pairs


def command(
    file: Annotated[str, Parameter(help="A fit that --out saved.")],
    /,
    *more: Annotated[str, Parameter(help="Further fits.")],
    column: Annotated[list[str] | None, Parameter(help="Which column of --predict's file feeds a name.")] = None,
    results: Results = Results(),
) -> int:
    """Show or compare saved fits, without sampling."""
    from ..inference.storage import load
    from .presenting import Presenter

    presenter = Presenter(results, pairs("--column", column or []))
    saved = [load(path) for path in dict.fromkeys((file, *more))]
    presenter.check([fit.problem for fit in saved])
    level = presenter.level or saved[0].level
    return presenter.present([replace(fit, level=level, monitor=(*fit.monitor, *presenter.monitor)) for fit in saved])
