"""`bayesbio compare`: several models, priors or backends side by side."""

from typing import Annotated

from cyclopts import Parameter

from .fitting import fit_and_print
from .options import Data, Model, Results, Sampling, Scheduler, Workers


def command(
    model: Model,
    /,
    *more: Annotated[str, Parameter(help="Further models.")],
    backend: Annotated[
        list[str] | None, Parameter(help="exact, native, pymc, numpyro or stan. May be repeated (all but native).")
    ] = None,
    prior: Annotated[
        list[str] | None, Parameter(help="A named prior or your own. Repeat it to compare priors.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    data: Data = Data(),
    sampling: Sampling = Sampling(),
    results: Results = Results(),
) -> int:
    """Fit a model with several backends and priors, side by side."""
    priors: list[str | None] = [*dict.fromkeys(prior or [])] or [None]
    return fit_and_print([model, *more], backend or [], priors, data, sampling, results, workers, scheduler)
