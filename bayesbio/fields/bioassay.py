"""Dose and response: fitted curves, lethal doses, natural mortality, and mutagens that are also toxic."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis.standardisation.covariates import numbers
from ..analysis.standardisation.curves import Curves, Group, curves_at
from ..errors import InputError, unknown
from ..inference.quantities import Draws
from ..model.binding.bound import Bound
from ..model.builder import dist, fn
from ..model.builder.model import Model
from ..model.builder.term import Like, Term
from ..model.ir.statements import Draw
from ..model.tables.densities import family_of, is_discrete, support
from ..numerics.arrays import Array
from . import grouping, outcomes
from .grouping import CovariateValues

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ..api.fit import Fit
    from ..report.outputs import PathLike

__all__ = ["curve", "lethal_dose_draws", "lethal_doses", "plot", "revertants", "with_natural_response"]

_GRID_OFFSETS = np.sinh(np.linspace(-9, 9, 121))  # in half ranges of the doses: dense inside them, sparse far away
BISECTIONS = 40
REFINEMENTS = 6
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
    if not grouping.is_count_of(responded, controls):
        raise InputError(f"responded must be a count from 0 to controls, not {responded!r} of {controls!r}.")

    def abbott(corrected: Model, p: Term) -> Term:
        prior = dist.Beta(alpha=1 + responded, beta=1 + controls - responded)
        natural = corrected.parameter("natural", prior, description="probability of a response without the agent")
        return natural + (1 - natural) * corrected.derive(_INDUCED, p, description="probability due to the agent")

    return outcomes.with_probability(model, abbott)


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
    toxic_effect = toxicity * fn.where(dose > 0, fn.where(dose > 0, dose, 1) ** exponent, 0)  # type: ignore[operator]
    return (fn.exp(-toxic_effect) if exposure == "short" else 2 - fn.exp(toxic_effect)) * (background + potency * dose)  # type: ignore[operator]


def _doses(fit: Fit, dose: str) -> Array:
    values = grouping.column(fit, dose)
    if dose in fit.problem.inputs.labels or not np.ptp(values):
        raise InputError(f"{dose} must be a number that varies, and not a factor, to serve as the dose.")
    return values


def _fitted_curves(fit: Fit, dose: str, grid: Array, groups: Sequence[Group]) -> list[Array]:
    return curves_at(fit.posterior, outcomes.expected_value(fit.problem.declaration).expr, dose, grid, groups)


def curve(
    fit: Fit,
    dose: str,
    doses: Sequence[float] | None = None,
    *,
    by: str | None = None,
    at: CovariateValues | None = None,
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
    observed_doses = _doses(fit, dose)
    groups = grouping.groups(fit, by, at)
    grid = np.unique(observed_doses) if doses is None else numbers(doses, "The doses")
    fitted = zip(groups, _fitted_curves(fit, dose, grid, groups), strict=True)
    draws = {
        (group.label, value): responses[:, column] for group, responses in fitted for column, value in enumerate(grid)
    }
    return grouping.estimates(fit, draws, ["group", dose], level)


def lethal_dose_draws(
    fit: Fit,
    dose: str,
    percents: float | Sequence[float] = 50,
    *,
    by: str | None = None,
    at: CovariateValues | None = None,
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
    at: CovariateValues | None,
    *,
    near_zero_slope: bool = False,
) -> dict[tuple[str, str], Array]:
    """With `near_zero_slope` the doses are not those of the draws, but of coefficients that flatten the curve."""
    declaration = fit.problem.declaration
    observed_doses = _doses(fit, dose)
    groups = grouping.groups(fit, by, at)
    if not outcomes.is_quantal(outcomes.response(declaration)):
        raise InputError("A lethal dose needs a binary or binomial response.")
    percentages = numbers(percents, "The percentages")
    if ((percentages <= 0) | (percentages >= 100)).any():
        raise InputError(f"The percentages must lie between 0 and 100, not {percents!r}.")
    grid = _search_grid(observed_doses)
    p = Model.of(declaration)[_INDUCED] if declaration.variable(_INDUCED) else outcomes.expected_value(declaration)
    fitted = Curves(fit.posterior, p.expr, dose, groups, len(grid) + BISECTIONS * len(percentages))
    draws: dict[tuple[str, str], Array] = {}
    for position, group in enumerate(groups):
        curves = _curves_near_zero_slope(fit, fitted, position, observed_doses) if near_zero_slope else fitted
        crossings = _crossings(
            partial(curves.at, position), grid, percentages / 100, float(np.median(observed_doses[group.rows]))
        )
        draws |= {(group.label, f"LD{percent:g}"): doses for percent, doses in zip(percentages, crossings, strict=True)}
    return draws


def _is_unbounded(bound: Bound, name: str) -> bool:
    """Whether the variable is a parameter that may take any real values."""
    priors = [s.distribution if isinstance(s, Draw) else None for s in bound.statements if s.target.name == name]
    return all(
        prior
        and not is_discrete(prior)
        and not family_of(prior).constraint
        and all(end is None for end in support(prior))
        for prior in priors
    )


def _curves_near_zero_slope(fit: Fit, fitted: Curves, group: int, observed_doses: Array) -> Curves:
    """The curves on both sides of a zero slope, which unbounded coefficients reach. If there is none, one curve."""
    unbounded = [name for name in fit.posterior.state if _is_unbounded(fit.problem.bound, name)]
    lowest = observed_doses[observed_doses > 0].min() if observed_doses.min() >= 0 else observed_doses.min()
    dose_range = np.array([lowest, observed_doses.max()])

    # The line runs from the flatter half of the draws through the steeper half.
    kept = np.linspace(0, fit.posterior.draws.count - 1, fitted.draws.count).astype(int)
    flatter, steeper = np.array_split(kept[np.diff(fitted.at(group, dose_range))[:, 0].argsort()], 2)

    def along(distances: Array) -> Curves:
        state = {
            name: values[0]
            + np.multiply.outer(distances, (values[steeper].mean(0) - values[flatter].mean(0)) * (name in unbounded))
            for name, values in fit.posterior.draws.state.items()
        }
        return fitted.with_draws(Draws(fitted.draws.bound, state, len(distances)))

    distances = _GRID_OFFSETS
    for _ in range(REFINEMENTS):
        signs = np.sign(np.diff(along(distances).at(group, dose_range))[:, 0])
        if not len(sign_changes := np.flatnonzero(signs[:-1] * signs[1:] < 0)):
            return along(np.zeros(1) if distances is _GRID_OFFSETS else distances[[0, -1]])
        distances = np.linspace(distances[sign_changes[0]], distances[sign_changes[0] + 1], len(_GRID_OFFSETS))
    return along(distances[[0, -1]])


def _search_grid(observed_doses: Array) -> Array:
    """The model may take the dose's log or root, so the grid also closes in on 0, where such a curve ends."""
    if observed_doses.min() < 0:
        return _extended_grid(observed_doses)
    logs = np.log(observed_doses[observed_doses > 0])
    logs = logs if np.ptp(logs) else logs[0] + np.array([-1, 0])  # a control and one dose
    return np.unique(
        np.r_[_extended_grid(observed_doses), observed_doses.min(), np.exp(_extended_grid(logs).clip(-300, 300))]
    )


def _extended_grid(values: Array) -> Array:
    grid: Array = (values.min() + values.max() + np.ptp(values) * _GRID_OFFSETS) / 2
    return grid


def _crossings(
    curve_at: Callable[[Array], Array], grid: Array, probabilities: Array, median_dose: float
) -> Iterator[Array]:
    """The dose at which each draw's curve crosses each probability: if there are several, the nearest to the median."""
    defined = ~np.isnan(curves := curve_at(grid)).any(axis=0)
    grid = grid[defined]
    curves = curves[:, defined]
    for probability in probabilities:
        above = curves > probability
        crosses = above[:, 1:] != above[:, :-1]
        bracket = np.where(crosses, abs(grid[1:] - median_dose), np.inf).argmin(axis=1)
        low, high = grid[bracket], grid[bracket + 1]
        began_above = above[np.arange(len(above)), bracket]
        for _ in range(BISECTIONS):
            midpoint = (low + high) / 2
            is_beyond = (curve_at(midpoint[:, None])[:, 0] > probability) == began_above
            low, high = np.where(is_beyond, midpoint, low), np.where(is_beyond, high, midpoint)
        nearer_at_the_top = abs(curves[:, -1] - probability) <= abs(curves[:, 0] - probability)
        yield np.where(crosses.any(axis=1), (low + high) / 2, np.where(nearer_at_the_top, np.inf, -np.inf))


def lethal_doses(
    fit: Fit,
    dose: str,
    percents: float | Sequence[float] = 50,
    *,
    by: str | None = None,
    at: CovariateValues | None = None,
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
    doses_near_zero_slope = _lethal_doses(fit, dose, percents, by, at, near_zero_slope=True)
    far_dose = FAR_DOSE * abs(_doses(fit, dose)).max()
    without_mean = {
        key for key, doses in doses_near_zero_slope.items() if len(doses) > 1 and (abs(doses) > far_dose).any()
    }
    reference = next(iter(draws))[0]
    has_ratios = _doses(fit, dose).min() >= 0
    with np.errstate(all="ignore"):
        for (label, name), values in list(draws.items()):
            if label != reference:
                draws[label, f"{name} difference"] = values - draws[reference, name]
                draws |= {(label, f"{name} ratio"): values / draws[reference, name]} if has_ratios else {}
                if without_mean & {(label, name), (reference, name)}:
                    without_mean |= {(label, f"{name} difference"), (label, f"{name} ratio")}
    labels = list(dict.fromkeys(label for label, _ in draws))
    ordered: dict[Any, Array] = dict(sorted(draws.items(), key=lambda item: labels.index(item[0][0])))
    return grouping.estimates(fit, ordered, ["group", "quantity"], level, without_mean)


def _observed_points(fit: Fit, observed_doses: Array, rows: Array) -> tuple[Array, Array]:
    """The proportion that responded at each dose or, for any other response, each row's value."""
    draw = outcomes.response(fit.problem.declaration)
    y = np.broadcast_to(fit.problem.inputs.values[draw.target.name], observed_doses.shape)
    rows = rows[~np.isnan(y[rows])]
    if not outcomes.is_quantal(draw):
        return observed_doses[rows], y[rows]
    trials = outcomes.trials(fit.problem.bound, draw)[rows]
    doses, dose_of_row = np.unique(observed_doses[rows], return_inverse=True)
    with np.errstate(all="ignore"):
        return doses, np.bincount(dose_of_row, y[rows]) / np.bincount(dose_of_row, trials)


def plot(
    fit: Fit,
    dose: str,
    *,
    by: str | None = None,
    at: CovariateValues | None = None,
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

    observed_doses = _doses(fit, dose)
    groups = grouping.groups(fit, by, at)
    outcome = outcomes.response(fit.problem.declaration)
    log_scale = observed_doses.max() >= 30 * observed_doses.min() > 0
    grid = (np.geomspace if log_scale else np.linspace)(observed_doses.min(), observed_doses.max(), 120)
    fitted = _fitted_curves(fit, dose, grid, groups)
    quantal = outcomes.is_quantal(outcome)
    marked = lethal_dose_draws(fit, dose, percents, by=by, at=at) if quantal and np.size(percents) else {}

    def draw(axes: Axes) -> None:
        axes.set_xscale("log" if log_scale else "linear")
        for position, (group, responses) in enumerate(zip(groups, fitted, strict=True)):
            bands.band(axes, grid, responses, fit.level, position)
            if not group.fixed:
                axes.plot(
                    *_observed_points(fit, observed_doses, group.rows),
                    "o",
                    color=bands.colour(position),
                    markersize=5,
                    mec="white",
                )
        axes.set_xlim(axes.get_xlim())  # an interval may reach far beyond the doses
        for (label, name), doses in marked.items():
            position = [group.label for group in groups].index(label)
            median, *limits = grouping.median_and_interval(doses, fit.level)
            if grid[0] <= median <= grid[-1]:
                response = np.interp(median, grid, np.median(fitted[position], axis=0))
                axes.plot(np.clip(limits, *axes.get_xlim()), [response] * 2, "|-", color="black", linewidth=1)
                axes.annotate(
                    f"{name} {median:.4g}", (median, response), (6, -14), textcoords="offset points", size=8.5
                )

    y_label = f"{outcome.target.name}: probability" if quantal else explained(fit.problem, outcome.target.name)
    legend = bands.legend([g.label for g in groups], fit.level, "" if at else "observed", marker="o", linestyle="")
    panel = Panel(draw, "", explained(fit.problem, dose), y_label)
    return bands.render(Sheet("Dose-response curve", [panel], legend, height=3.2), fit.findings, path)
