"""`bayesbio simulate`: a trial design's operating characteristics."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from cyclopts import Parameter

from ..errors import InputError
from ..model.keys import ElementKey
from .options import Data, Model, names
from .studying import Running


def _numbers[T](text: str | None, separator: str, convert: Callable[[str], T], usage: str) -> list[T]:
    try:
        return [] if text is None else [convert(item) for item in text.split(separator)]
    except ValueError:
        raise InputError(f"{usage}, not '{text}'.") from None


def _truth(items: list[str]) -> dict[str, list[str]]:
    true_values: dict[str, list[str]] = {}
    for item in items:
        name, _, values = item.rpartition("=")
        if not name.strip() or "=" in ElementKey(name).variable:
            raise InputError(
                f"--truth takes one NAME=VALUE,VALUE, as theta=0.12,0.20, not '{item}'. It may be repeated."
            )
        true_values.setdefault(name.strip(), []).extend(values.split(","))
    return true_values


def command(
    model: Model,
    /,
    *,
    looks: Annotated[
        str | None, Parameter(help="The total sample size at each interim analysis and at the end, as 50,100,150.")
    ] = None,
    stop: Annotated[
        list[str] | None, Parameter(help='A stopping rule, as "P(theta > 0.12) > 0.95". May be repeated.')
    ] = None,
    truth: Annotated[
        list[str] | None, Parameter(help="True values, as theta=0.12,0.20. One for each parameter.")
    ] = None,
    prior: Annotated[
        list[str] | None, Parameter(help="A named prior or your own. Repeat it to compare priors.")
    ] = None,
    size: Annotated[
        list[str] | None, Parameter(help="What the sample size counts: rows, or data such as exposure.")
    ] = None,
    allocation: Annotated[str | None, Parameter(help="The allocation ratio of arms given as counts, as 1:2.")] = None,
    monitor: Annotated[list[str] | None, Parameter(help="Also give this quantity's bias and coverage.")] = None,
    level: Annotated[float, Parameter(help="The probability of each credible interval (0.95).")] = 0.95,
    replicates: Annotated[int, Parameter(help="Simulated trials, if the outcomes cannot be enumerated (1000).")] = 1000,
    backend: Annotated[
        str, Parameter(help="Fit every simulated trial with this backend (the quickest method).")
    ] = "auto",
    data: Data = Data(),
    running: Running = Running(),  # noqa: B008
) -> int:
    """Find the operating characteristics of a trial's design and stopping rules."""
    from ..simulation import simulate

    if running.plot is not None and not stop:
        raise InputError("--plot shows the stopping boundaries and probabilities, so it needs a rule. Give --stop.")
    design = partial(
        simulate,
        model,
        looks=_numbers(looks, ",", int, "--looks takes whole numbers, as 50,100,150"),
        stop=stop or [],
        truth=_truth(truth or []),
        priors=prior or [],
        size=names(size),
        allocation=_numbers(allocation, ":", float, "--allocation takes a ratio, as 1:2"),
        monitor=names(monitor),
        level=level,
        replicates=replicates,
        backend=backend,
        **data.arguments,
    )
    return running.present(design, [model, *data.data])
