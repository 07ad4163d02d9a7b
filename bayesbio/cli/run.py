"""`bayesbio run`: one fit."""

from typing import Annotated

from cyclopts import Parameter

from .fitting import fit_and_print
from .options import Data, Model, Prior, Results, Sampling


def command(
    model: Model,
    /,
    *,
    backend: Annotated[str, Parameter(help="auto, exact, native, pymc, numpyro or stan.")] = "auto",
    prior: Prior = None,
    data: Data = Data(),
    sampling: Sampling = Sampling(),
    results: Results = Results(),
) -> int:
    """Fit one model."""
    return fit_and_print([model], [backend], [prior], data, sampling, results)
