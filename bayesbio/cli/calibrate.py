"""`bayesbio calibrate`: simulation-based calibration."""

from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from .options import Data, Model, Prior, names
from .studying import Running


def command(
    model: Model,
    /,
    *,
    backend: Annotated[str, Parameter(help="auto, exact, native, pymc, numpyro or stan.")] = "auto",
    prior: Prior = None,
    replicates: Annotated[int, Parameter(help="How many data sets to simulate and fit (200).")] = 200,
    monitor: Annotated[
        list[str] | None, Parameter(help="Also check the rank of every element of this quantity.")
    ] = None,
    no_rewrite: Annotated[bool, Parameter(help="Sample the model as declared, wherever an engine can.")] = False,
    data: Data = Data(),
    running: Running = Running(),  # noqa: B008
) -> int:
    """Check a model's fits by simulation-based calibration."""
    from ..simulation import calibrate

    options: dict[str, Any] = {"backend": backend, "prior": prior, "replicates": replicates, "rewrite": not no_rewrite}
    study = partial(calibrate, model, monitor=names(monitor), **options, **data.arguments)
    return running.present(study, [model, *data.data])
