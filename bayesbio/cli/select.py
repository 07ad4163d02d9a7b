from dataclasses import asdict, dataclass, field
from typing import Annotated

from cyclopts import Parameter

from ..errors import InputError
from .options import UNTRUSTWORTHY, Data, Json, NoInstall, attempt_all, forbid_install, notice, print_json


@Parameter(name="*", group="Priors")
@dataclass(frozen=True)
class Priors:
    inclusion: Annotated[
        str | None, Parameter(help='Each candidate\'s prior probability, or a prior for it: "Beta(alpha=1, beta=1)".')
    ] = None
    keep: Annotated[list[str], Parameter(help="A term of every model. May be repeated.")] = field(default_factory=list)
    g: Annotated[str | None, Parameter(name="--g", help="Zellner's g (the number of observations), or its prior.")] = (
        None
    )
    slab: Annotated[float | None, Parameter(help="The SD of a standardised coefficient in the model.")] = None
    spike: Annotated[float | None, Parameter(help="The SD of one outside it, under ssvs.")] = None
    penalty: Annotated[str | None, Parameter(help='For a shrinkage method: "Gamma(shape=1, rate=0.1)".')] = None


@Parameter(name="*", group="Search")
@dataclass(frozen=True)
class Search:
    search: Annotated[str, Parameter(help="auto, all or mc3.")] = "auto"
    window: Annotated[float | None, Parameter(help="Keep only models within this ratio of the best, as 20.")] = None
    razor: Annotated[bool, Parameter(help="Drop models that have a better submodel.")] = False
    backend: Annotated[str | None, Parameter(help="The engine for a shrinkage method or ssvs.")] = None
    draws: Annotated[int | None, Parameter(help="Draws in each of the engine's chains.")] = None
    seed: Annotated[int | None, Parameter(help="The same seed gives the same result.")] = None


def command(
    model: Annotated[str, Parameter(help='A formula, as "y ~ age + sex" or "y ~ .", or a case (diabetes).')],
    /,
    *,
    method: Annotated[str, Parameter(help="g, bic, hyper-g, spike-and-slab, ssvs, lasso, ridge or elastic-net.")] = "g",
    no_heredity: Annotated[bool, Parameter(help="Allow an interaction without its parts.")] = False,
    no_standardise: Annotated[bool, Parameter(help="Take --slab and --spike in the data's own units.")] = False,
    level: Annotated[float, Parameter(help="The probability of each interval (0.95).")] = 0.95,
    predict: Annotated[str | None, Parameter(help="A file of new data, to predict by the averaged model.")] = None,
    plot: Annotated[str | None, Parameter(help="Write a figure to FILE.png, .svg or .pdf.")] = None,
    plot_kind: Annotated[str | None, Parameter(help="inclusion, coefficients, models or size (all).")] = None,
    as_json: Json = False,
    no_install: NoInstall = False,
    priors: Priors = Priors(),
    search: Search = Search(),
    data: Data = Data(),
) -> int:
    """Find which terms of a regression matter, and average over the models."""
    from ..report.outputs import PICTURES, checked_output
    from ..report.terminal import blocks_text
    from ..selection import select
    from ..selection.text import prediction_table

    forbid_install(no_install)
    if plot is not None:
        checked_output(plot, PICTURES, [*data.data, *filter(None, [predict])])
    elif plot_kind is not None:
        raise InputError("--plot-kind needs --plot FILE.png.")
    options = {**asdict(priors), **asdict(search), **data.arguments}
    found = select(
        model, method=method, heredity=not no_heredity, standardise=not no_standardise, level=level, **options
    )
    for line in (found.design.problem.data.read, *found.design.problem.data.notes):
        notice(line)

    def print_result() -> None:
        prediction = found.predict(predict, encoding=data.encoding) if predict else None
        if as_json:
            print_json(found.record() | {"prediction": prediction and prediction.table})
        else:
            print(found)
            if prediction:
                print(f"\n{blocks_text([[prediction_table(found, prediction)]])}")

    def write_picture() -> None:
        if plot is not None:
            found.plot(plot_kind, path=plot)
            notice(f"Wrote {plot}")

    attempt_all(print_result, write_picture)
    return 0 if found.converged else UNTRUSTWORTHY
