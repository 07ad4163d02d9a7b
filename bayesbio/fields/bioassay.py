"""Dose and response: fitted curves, lethal doses, natural mortality, and mutagens that are also toxic."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, unknown
from ..inference.quantities import Draws
from ..model.binding.bound import Bound
from ..model.builder import dist, fn
from ..model.builder.model import Model
from ..model.builder.term import Like, Term
from ..model.ir.statements import Draw
from ..model.tables.densities import family_of, is_discrete, support
from ..numerics.arrays import Array
from . import outcomes, sweeps
from .sweeps import Group, Settings

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..api.fit import Fit
    from ..report.outputs import PathLike

__all__ = ["curve", "lethal_dose_draws", "lethal_doses", "plot", "revertants", "with_natural_response"]

_REACH = np.sinh(np.linspace(-9, 9, 121))  # in half ranges of the doses: close together inside them, sparse far away
HALVINGS = 40
NARROWINGS = 6
FAR_DOSE = 1e6  # times the largest dose: only a pole takes a lethal dose so far
_INDUCED = "induced"


def with_natural_response(model: Model, *, responded: int, controls: int) -> Model:
    """Return a copy of a dose-response model with Abbott's correction for subjects that respond at any dose.

    Parameters
    ----------
    model : Model
        A model with a binary or binomial response. Leave the controls out of its data.
    responded : int
        The number of untreated controls that responded.
    controls : int
        The number of untreated controls.

    Returns
    -------
    Model
        It has the further parameter `natural`, whose prior is the posterior from the controls under a flat prior.

    Examples
    --------
    >>> from bayesbio.fields import bioassay
    >>> model = bioassay.with_natural_response(bb.formula("dead | trials(n) ~ log(dose)"), responded=2, controls=40)
    >>> [v.name for v in model.declaration.variables if v.role == "parameter"]
    ['intercept', 'beta_log_dose', 'natural']
    """
    if not sweeps.is_count_of(responded, controls):
        raise InputError(f"responded must be a count from 0 to controls, not {responded!r} of {controls!r}.")

    def either(own: Model, p: Term) -> Term:
        prior = dist.Beta(alpha=1 + responded, beta=1 + controls - responded)
        natural = own.parameter("natural", prior, description="probability of a response without the agent")
        return natural + (1 - natural) * own.derive(_INDUCED, p, description="probability due to the agent")

    return outcomes.with_probability(model, either)


def revertants(dose: Like, background: Like, potency: Like, toxicity: Like, exponent: Like, *, exposure: str) -> Term:
    """Return the mean count of revertant colonies on a plate of the Ames test (Krewski et al. 1993).

    The number of mutants is `background + potency * dose`. With `h = toxicity * dose ** exponent`, the proportion of
    them that survives is `exp(-h)` after a short exposure, and `2 - exp(h)` after a long one.

    Parameters
    ----------
    dose : Term
        The dose on each plate, which is 0 for a control.
    background : float or Term
        The mean count without the mutagen.
    potency : float or Term
        The increase in the count for one unit of dose.
    toxicity, exponent : float or Term
        The coefficient and the power of the dose in `h`.
    exposure : {"short", "long"}
        The length of the exposure to the mutagen.

    Returns
    -------
    Term
        The mean, for a Poisson or negative binomial likelihood.

    Examples
    --------
    >>> from bayesbio import dist
    >>> from bayesbio.fields import bioassay
    >>> model = bb.Model("Ames test")
    >>> potency = model.parameter("potency", dist.HalfNormal(sd=10))
    >>> mean = bioassay.revertants(model.data("dose"), 20, potency, 0.001, 1, exposure="short")
    >>> colonies = model.observe("colonies", dist.Poisson(mean=mean))
    >>> fit = bb.fit(model, data={"dose": [0, 10, 100], "colonies": [21, 39, 200]}, progress=False)
    >>> print(fit.summary().loc["potency", "mean"].round(1))
    2.0
    """
    if exposure not in ("short", "long"):
        raise unknown("exposure", exposure, ("short", "long"))
    # The slope of 0 ** exponent is undefined, so the controls are kept away from the power.
    harm = toxicity * fn.where(dose > 0, fn.where(dose > 0, dose, 1) ** exponent, 0)  # type: ignore[operator]
    return (fn.exp(-harm) if exposure == "short" else 2 - fn.exp(harm)) * (background + potency * dose)  # type: ignore[operator]


def _doses(fit: Fit, dose: str) -> Array:
    values = sweeps.column(fit, dose)
    if dose in fit.problem.inputs.labels or not np.ptp(values):
        raise InputError(f"{dose} must be a number that varies, and not a factor, to serve as the dose.")
    return values


def _fitted(fit: Fit, dose: str, grid: Array, groups: Sequence[Group]) -> list[Array]:
    return sweeps.sweep(fit, outcomes.centre(fit.problem.declaration).expr, dose, grid, groups)


def curve(
    fit: Fit,
    dose: str,
    doses: Sequence[float] | None = None,
    *,
    by: str | None = None,
    at: Settings | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Return the fitted probability or mean of the response at some doses.

    Parameters
    ----------
    fit : Fit
        A fit of a formula or a Python model.
    dose : str
        The column that holds the dose.
    doses : sequence of float, optional
        The doses at which the curve is wanted. The default is the doses in the data.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    level : float, optional
        The probability of the equal-tailed credible intervals. The default is that of the fit.

    Returns
    -------
    pandas.DataFrame
        It has a row for each group and dose.
        The columns are the posterior `mean`, `sd` and `median`, and the `lower` and `upper` credible limits.

    Examples
    --------
    >>> from bayesbio.fields import bioassay
    >>> moths = {"dose": [1, 2, 4, 8, 16, 32], "n": [20] * 6, "dead": [1, 4, 9, 13, 18, 20]}
    >>> fit = bb.fit("dead | trials(n) ~ log(dose)", data=moths, seed=1, progress=False)
    >>> bioassay.curve(fit, "dose", [2, 16])["median"].round(1).tolist()
    [0.2, 0.9]
    """
    used, groups = _doses(fit, dose), sweeps.groups(fit, by, at)
    grid = np.unique(used) if doses is None else sweeps.numbers(doses, "The doses")
    fitted = zip(groups, _fitted(fit, dose, grid, groups), strict=True)
    draws = {(group.label, x): own[:, place] for group, own in fitted for place, x in enumerate(grid)}
    return sweeps.estimates(fit, draws, ["group", dose], level)


def lethal_dose_draws(
    fit: Fit, dose: str, percents: float | Sequence[float] = 50, *, by: str | None = None, at: Settings | None = None
) -> dict[tuple[str, str], Array]:
    """Return the posterior draws of lethal doses.

    Parameters
    ----------
    fit : Fit
        A fit of a formula or a Python model.
    dose : str
        The column that holds the dose.
    percents : float or sequence of float
        The percentages that respond, such as 50 for the LD50.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.

    Returns
    -------
    dict
        An array of draws for each group and name, such as `("all", "LD50")`. The dose is infinite in a draw whose curve
        never reaches the percentage.

    Examples
    --------
    >>> from bayesbio.fields import bioassay
    >>> moths = {"dose": [1, 2, 4, 8, 16, 32], "n": [20] * 6, "dead": [1, 4, 9, 13, 18, 20]}
    >>> fit = bb.fit("dead | trials(n) ~ log(dose)", data=moths, seed=1, progress=False)
    >>> draws = bioassay.lethal_dose_draws(fit, "dose")
    >>> print((draws["all", "LD50"] > 4).mean().round(1))
    0.9
    """
    return _lethal_doses(fit, dose, percents, by, at)


def _lethal_doses(
    fit: Fit,
    dose: str,
    percents: float | Sequence[float],
    by: str | None,
    at: Settings | None,
    *,
    where_flat: bool = False,
) -> dict[tuple[str, str], Array]:
    """With `where_flat` the doses are not those of the draws, but of coefficients that make the curve nearly flat."""
    declaration, used, groups = fit.problem.declaration, _doses(fit, dose), sweeps.groups(fit, by, at)
    if not outcomes.is_quantal(outcomes.response(declaration)):
        raise InputError("A lethal dose needs a binary or binomial response.")
    wanted = sweeps.numbers(percents, "The percentages")
    if ((wanted <= 0) | (wanted >= 100)).any():
        raise InputError(f"The percentages must lie between 0 and 100, not {percents!r}.")
    grid = _search_grid(used)
    p = Model.of(declaration)[_INDUCED] if declaration.variable(_INDUCED) else outcomes.centre(declaration)
    sweep = sweeps.Sweep(fit, p.expr, dose, groups, len(grid) + HALVINGS * len(wanted))
    draws: dict[tuple[str, str], Array] = {}
    for number, group in enumerate(groups):
        curves = _nearly_flat(fit, sweep, number, used) if where_flat else sweep
        found = _crossings(partial(curves.at, number), grid, wanted / 100, float(np.median(used[group.rows])))
        draws |= {(group.label, f"LD{percent:g}"): own for percent, own in zip(wanted, found, strict=True)}
    return draws


def _is_unbounded(bound: Bound, name: str) -> bool:
    """Whether the variable is a parameter that may take any real values."""
    laws = [s.distribution if isinstance(s, Draw) else None for s in bound.statements if s.target.name == name]
    return all(
        law and not is_discrete(law) and not family_of(law).constraint and all(end is None for end in support(law))
        for law in laws
    )


def _nearly_flat(fit: Fit, sweep: sweeps.Sweep, group: int, used: Array) -> sweeps.Sweep:
    """The curves on both sides of a zero slope, which unbounded coefficients reach. If there is none, one curve."""
    free = [name for name in fit.posterior.state if _is_unbounded(fit.problem.bound, name)]
    ends = np.array([used[used > 0].min() if used.min() >= 0 else used.min(), used.max()])

    # The line runs from the flatter half of the draws through the steeper half.
    kept = np.linspace(0, fit.posterior.draws.count - 1, sweep.count).astype(int)
    flatter, steeper = np.array_split(kept[np.diff(sweep.at(group, ends))[:, 0].argsort()], 2)

    def along(distances: Array) -> sweeps.Sweep:
        state = {
            name: values[0]
            + np.multiply.outer(distances, (values[steeper].mean(0) - values[flatter].mean(0)) * (name in free))
            for name, values in fit.posterior.draws.state.items()
        }
        moved, line = copy(sweep), Draws(fit.problem.bound, state, len(distances))
        moved.count, moved.draws = line.count, {name: line.completed(name) for name in sweep.draws}
        return moved

    distances = _REACH
    for _ in range(NARROWINGS):
        signs = np.sign(np.diff(along(distances).at(group, ends))[:, 0])
        if not len(turns := np.flatnonzero(signs[:-1] * signs[1:] < 0)):
            return along(np.zeros(1) if distances is _REACH else distances[[0, -1]])
        distances = np.linspace(distances[turns[0]], distances[turns[0] + 1], len(_REACH))
    return along(distances[[0, -1]])


def _search_grid(used: Array) -> Array:
    """The model may take the dose's log or root, so the grid also closes in on 0, where such a curve ends."""
    if used.min() < 0:
        return _spread(used)
    logs = np.log(used[used > 0])
    logs = logs if np.ptp(logs) else logs[0] + np.array([-1, 0])  # a control and one dose
    return np.unique(np.r_[_spread(used), used.min(), np.exp(_spread(logs).clip(-300, 300))])


def _spread(values: Array) -> Array:
    spread: Array = (values.min() + values.max() + np.ptp(values) * _REACH) / 2
    return spread


def _crossings(curve_at: Callable[[Array], Array], grid: Array, shares: Array, middle: float) -> Iterator[Array]:
    """Where each draw's curve passes each share: of several such doses, the nearest to `middle`."""
    defined = ~np.isnan(curves := curve_at(grid)).any(axis=0)
    grid, curves = grid[defined], curves[:, defined]
    for share in shares:
        above = curves > share
        passes = above[:, 1:] != above[:, :-1]
        place = np.where(passes, abs(grid[1:] - middle), np.inf).argmin(axis=1)
        low, high, began_above = grid[place], grid[place + 1], above[np.arange(len(above)), place]
        for _ in range(HALVINGS):
            half = (low + high) / 2
            is_beyond = (curve_at(half[:, None])[:, 0] > share) == began_above
            low, high = np.where(is_beyond, half, low), np.where(is_beyond, high, half)
        nearer_at_the_top = abs(curves[:, -1] - share) <= abs(curves[:, 0] - share)
        yield np.where(passes.any(axis=1), (low + high) / 2, np.where(nearer_at_the_top, np.inf, -np.inf))


def lethal_doses(
    fit: Fit,
    dose: str,
    percents: float | Sequence[float] = 50,
    *,
    by: str | None = None,
    at: Settings | None = None,
    level: float | None = None,
) -> pd.DataFrame:
    """Return the doses at which the given percentages of subjects respond, such as the LD50.

    Each later group is compared with the first by a difference and, if no dose is negative, by a ratio.

    Parameters
    ----------
    fit : Fit
        A fit of a formula or a Python model.
    dose : str
        The column that holds the dose.
    percents : float or sequence of float
        The percentages that respond, such as 50 for the LD50.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    level : float, optional
        The probability of the equal-tailed credible intervals. The default is that of the fit.

    Returns
    -------
    pandas.DataFrame
        It has a row for each group and quantity.
        The columns are the posterior `mean`, `sd` and `median`, and the `lower` and `upper` credible limits.
        If the slope may be zero, a lethal dose has no mean or SD, and those cells are NaN.

    Examples
    --------
    >>> from bayesbio.fields import bioassay
    >>> moths = {"dose": [1, 2, 4, 8, 16, 32], "n": [20] * 6, "dead": [1, 4, 9, 13, 18, 20]}
    >>> fit = bb.fit("dead | trials(n) ~ log(dose)", data=moths, seed=1, progress=False)
    >>> bioassay.lethal_doses(fit, "dose", [50, 75])["median"].round()
    group  quantity
    all    LD50        5.0
           LD75        9.0
    Name: median, dtype: float64
    """
    draws = lethal_dose_draws(fit, dose, percents, by=by, at=at)
    # Where the slope may be zero, a dose is a ratio whose denominator has positive density at zero.
    flat = _lethal_doses(fit, dose, percents, by, at, where_flat=True)
    far = FAR_DOSE * abs(_doses(fit, dose)).max()
    meanless = {key for key, doses in flat.items() if len(doses) > 1 and (abs(doses) > far).any()}
    first, positive = next(iter(draws))[0], _doses(fit, dose).min() >= 0
    with np.errstate(all="ignore"):
        for (label, name), own in list(draws.items()):
            if label != first:
                draws[label, f"{name} difference"] = own - draws[first, name]
                draws |= {(label, f"{name} ratio"): own / draws[first, name]} if positive else {}
                if meanless & {(label, name), (first, name)}:
                    meanless |= {(label, f"{name} difference"), (label, f"{name} ratio")}
    labels = list(dict.fromkeys(label for label, _ in draws))
    ordered: dict[Any, Array] = dict(sorted(draws.items(), key=lambda item: labels.index(item[0][0])))
    return sweeps.estimates(fit, ordered, ["group", "quantity"], level, meanless)


def _seen(fit: Fit, used: Array, rows: Array) -> tuple[Array, Array]:
    """The share that responded at each dose or, for any other response, each row's own value."""
    draw, bound = outcomes.response(fit.problem.declaration), fit.problem.bound
    y = np.broadcast_to(fit.problem.inputs.values[draw.target.name], used.shape)
    rows = rows[~np.isnan(y[rows])]
    if not outcomes.is_quantal(draw):
        return used[rows], y[rows]
    trials = outcomes.trials(bound, draw)[rows]
    doses, place = np.unique(used[rows], return_inverse=True)
    with np.errstate(all="ignore"):
        return doses, np.bincount(place, y[rows]) / np.bincount(place, trials)


def plot(
    fit: Fit,
    dose: str,
    *,
    by: str | None = None,
    at: Settings | None = None,
    percents: float | Sequence[float] = 50,
    path: PathLike | None = None,
) -> Figure:
    """Plot the fitted dose-response curves and their credible bands over the data.

    Parameters
    ----------
    fit : Fit
        A fit of a formula or a Python model.
    dose : str
        The column that holds the dose.
    by : str, optional
        A column of the model. There is one curve for each of its values, averaged over the rows that have that value.
    at : mapping, optional
        For some columns, a value or a list of values that every row is given in turn, as in `{"age": [40, 60]}`.
    percents : float or sequence of float
        The percentages whose lethal doses are marked, with their credible intervals. An empty list marks none.
    path : str or path, optional
        A file, such as "curves.png", in which to save the figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure.

    Examples
    --------
    >>> from bayesbio.fields import bioassay
    >>> moths = {"dose": [1, 2, 4, 8, 16, 32], "n": [20] * 6, "dead": [1, 4, 9, 13, 18, 20]}
    >>> fit = bb.fit("dead | trials(n) ~ log(dose)", data=moths, seed=1, progress=False)
    >>> figure = bioassay.plot(fit, "dose", percents=[50, 90], path="curve.png")
    """
    from ..report.figures.canvas import Panel, Sheet
    from ..report.labels import explained
    from . import bands

    used, groups = _doses(fit, dose), sweeps.groups(fit, by, at)
    outcome, logged = outcomes.response(fit.problem.declaration), used.max() >= 30 * used.min() > 0
    grid = (np.geomspace if logged else np.linspace)(used.min(), used.max(), 120)
    fitted, quantal = _fitted(fit, dose, grid, groups), outcomes.is_quantal(outcome)
    marked = lethal_dose_draws(fit, dose, percents, by=by, at=at) if quantal and np.size(percents) else {}

    def draw(axes: Axes) -> None:
        axes.set_xscale("log" if logged else "linear")
        for number, (group, own) in enumerate(zip(groups, fitted, strict=True)):
            bands.band(axes, grid, own, fit.level, number)
            if not group.fixed:
                axes.plot(*_seen(fit, used, group.rows), "o", color=bands.colour(number), markersize=5, mec="white")
        axes.set_xlim(axes.get_xlim())  # an interval may reach far beyond the doses
        for (label, name), doses in marked.items():
            number, (median, *ends) = [group.label for group in groups].index(label), sweeps.interval(doses, fit.level)
            if grid[0] <= median <= grid[-1]:
                height = np.interp(median, grid, np.median(fitted[number], axis=0))
                axes.plot(np.clip(ends, *axes.get_xlim()), [height] * 2, "|-", color="black", linewidth=1)
                axes.annotate(f"{name} {median:.4g}", (median, height), (6, -14), textcoords="offset points", size=8.5)

    up = f"{outcome.target.name}: probability" if quantal else explained(fit.problem, outcome.target.name)
    keys = bands.legend([g.label for g in groups], fit.level, "" if at else "observed", marker="o", linestyle="")
    panel = Panel(draw, "", explained(fit.problem, dose), up)
    return bands.finished(Sheet("Dose and response", [panel], keys, height=3.2), fit.findings, path)
