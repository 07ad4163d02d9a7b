"""`bayesbio select`: variable selection and model averaging."""

from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Annotated

from cyclopts import Parameter

from ..errors import InputError
from .options import (
    UNTRUSTWORTHY,
    Data,
    Json,
    NoInstall,
    TableFile,
    attempt_all,
    forbid_install,
    notice,
    print_json,
    table_writer,
)


@Parameter(name="*", group="Priors")
@dataclass(frozen=True)
class Priors:
    inclusion: Annotated[
        str | None, Parameter(help='The prior inclusion probability, or a prior for it: "Beta(alpha=1, beta=1)".')
    ] = None
    keep: Annotated[list[str], Parameter(help="A term to keep in every model. May be repeated.")] = field(
        default_factory=list
    )
    g: Annotated[str | None, Parameter(name="--g", help="Zellner's g (the number of observations), or its prior.")] = (
        None
    )
    slab: Annotated[float | None, Parameter(help="The prior SD of an included, standardised coefficient.")] = None
    spike: Annotated[float | None, Parameter(help="The prior SD of an excluded coefficient, under ssvs.")] = None
    penalty: Annotated[str | None, Parameter(help='The prior of a shrinkage penalty: "Gamma(shape=1, rate=0.1)".')] = (
        None
    )


@Parameter(name="*", group="Search")
@dataclass(frozen=True)
class Search:
    search: Annotated[str, Parameter(help="How to search the models: auto, all (enumeration) or mc3.")] = "auto"
    window: Annotated[
        float | None, Parameter(help="Occam's window: keep models within these odds of the best, as 20.")
    ] = None
    razor: Annotated[bool, Parameter(help="Occam's razor: drop models that have a more probable submodel.")] = False
    backend: Annotated[str | None, Parameter(help="The engine for a shrinkage method or ssvs.")] = None
    draws: Annotated[int | None, Parameter(help="Draws in each of the engine's chains.")] = None
    seed: Annotated[int | None, Parameter(help="The same seed gives the same result.")] = None


def command(
    model: Annotated[str, Parameter(help='A formula, as "y ~ age + sex" or "y ~ .", or a case (diabetes).')],
    /,
    *,
    method: Annotated[str, Parameter(help="g, bic, hyper-g, spike-and-slab, ssvs, lasso, ridge or elastic-net.")] = "g",
    no_heredity: Annotated[bool, Parameter(help="Allow an interaction without its main effects.")] = False,
    no_standardise: Annotated[bool, Parameter(help="Take --slab and --spike in the data's original units.")] = False,
    level: Annotated[float, Parameter(help="The probability of each credible interval (0.95).")] = 0.95,
    predict: Annotated[str | None, Parameter(help="A file of new data, to predict by model averaging.")] = None,
    plot: Annotated[str | None, Parameter(help="Write a plot to FILE.png, .svg or .pdf.")] = None,
    plot_kind: Annotated[str | None, Parameter(help="inclusion, coefficients, models or size (all).")] = None,
    table: TableFile = None,
    as_json: Json = False,
    no_install: NoInstall = False,
    priors: Priors = Priors(),
    search: Search = Search(),
    data: Data = Data(),
) -> int:
    """Select the variables of a regression, with Bayesian model averaging."""
    from ..report.outputs import PICTURES, checked_output
    from ..report.terminal import blocks_text
    from ..selection import select
    from ..selection.result import check_plot_kind
    from ..selection.text import paragraphs, prediction_table

    forbid_install(no_install)
    inputs = [*data.data, *filter(None, [predict])]
    write_table = table_writer(table, inputs)
    if plot is not None:
        checked_output(plot, PICTURES, inputs)
        check_plot_kind(method, plot_kind)
    elif plot_kind is not None:
        raise InputError("--plot-kind needs --plot FILE.png.")
    options = {**asdict(priors), **asdict(search), **data.arguments}
    selection = select(
        model, method=method, heredity=not no_heredity, standardise=not no_standardise, level=level, **options
    )
    for line in (selection.design.problem.data.read, *selection.design.problem.data.notes):
        notice(line)

    def print_result() -> None:
        prediction = selection.predict(predict, encoding=data.encoding) if predict else None
        if as_json:
            print_json(selection.record() | {"prediction": prediction and prediction.table})
        else:
            print(selection)
            if prediction:
                print(f"\n{blocks_text([[prediction_table(selection, prediction)]])}")

    def write_plot() -> None:
        if plot is not None:
            selection.plot(plot_kind, path=plot)
            notice(f"Wrote {plot}")

    attempt_all(print_result, lambda: write_table(lambda: chain(*paragraphs(selection, whole=True))), write_plot)
    return 0 if selection.converged else UNTRUSTWORTHY
