from typing import Annotated

from cyclopts import Parameter

from .fitting import fit_and_print
from .options import Data, Model, Results, Sampling


def command(
    model: Model,
    /,
    *more: Annotated[str, Parameter(help="Further models.")],
    backend: Annotated[
        list[str] | None, Parameter(help="May be repeated. By default, every backend that applies.")
    ] = None,
    prior: Annotated[list[str] | None, Parameter(help="A named prior or your own. Each is one alternative.")] = None,
    data: Data = Data(),
    sampling: Sampling = Sampling(),
    results: Results = Results(),
) -> int:
    """Fit a model with several backends and priors, side by side."""
    return fit_and_print(
        [model, *more], backend or [], list(dict.fromkeys(prior or [])) or [None], data, sampling, results
    )
