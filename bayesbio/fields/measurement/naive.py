"""A corrected fit beside the one that ignores the error."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ...analysis.findings import Findings
from ...analysis.standardisation.curves import curves_at
from ...api.fit import Fit
from ...compiler.structure import roles
from ...compiler.structure.graph import VariableGraph
from ...errors import InputError, unknown
from ...inference import fitting
from ...inference.plan import Plan
from ...inference.settings import Request
from ...model.ir.expressions import Call, names_read, walk
from ...model.ir.statements import ROW, Declaration, Define
from ...model.keys import ElementKey
from ...report.progress import progress_display
from .. import grouping, outcomes
from ..composing import renamed
from .latent import ACTUAL, APPARENT, TRUE

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ...report.outputs import PathLike

MAX_PANELS = 9
_TITLES = ("uncorrected", "corrected")


def _mismeasured(declaration: Declaration) -> list[str]:
    return [v.name for v in declaration.variables if declaration.variable(TRUE + v.name)]


def _multipliers_of(names: set[str], declaration: Declaration) -> set[str]:
    """The variables that multiply one of `names`, or something that is computed from one."""
    following = VariableGraph.of_definitions(declaration.statements).descendants(names)
    nodes = (node for s in declaration.statements for expr in s.expressions() for node in walk(expr))
    products = (node.args for node in nodes if isinstance(node, Call) and node.function == "multiply")
    return {
        name
        for factors in products
        for one, other in (factors, factors[::-1])
        if names_read(other) & following
        for name in names_read(one)
    }


def uncorrected(declaration: Declaration) -> Declaration:
    """The model of the response alone, with the same priors, in which what was recorded is taken to be true."""
    measured = _mismeasured(declaration)
    replacements = {TRUE + name: name for name in measured} | (
        {APPARENT: ACTUAL} if declaration.variable(APPARENT) else {}
    )
    if not replacements:
        raise InputError(f"The model corrects no error: no column x has a true value called {TRUE}x.")
    outcome = outcomes.response(declaration).target.name
    naive = renamed(declaration, replacements)
    statements = [s for s in naive.statements if s.target.name not in measured]
    used = VariableGraph(statements).ancestors([outcome])
    for s in statements:  # what is derived from the remaining parameters is still reported
        if isinstance(s, Define) and s.target.name not in replacements and names_read(s.expr) <= used:
            used.add(s.target.name)
    variables = tuple(replace(v, role="data") if v.name in measured else v for v in naive.variables if v.name in used)
    return replace(naive, variables=variables, statements=tuple(s for s in statements if s.target.name in used))


def attenuation(fit: Fit, *, progress: bool = True) -> Attenuation:
    """Fit the same model and data again without the correction, to show how much the error biases the estimates.

    Parameters
    ----------
    fit : Fit
        A fit of a model that corrects for measurement error or misclassification.
    progress : bool
        Whether to show the progress of the second fit.

    Returns
    -------
    Attenuation
        The two fits, with a table and a plot that compare them.

    Examples
    --------
    >>> from bayesbio.fields import measurement
    >>> tests = {"exposed": [0, 1], "n": [200, 200], "positive": [40, 90]}
    >>> model = measurement.misclassified_response("positive | trials(n) ~ exposed", sensitivity=0.9, specificity=0.9)
    >>> fit = bb.fit(model, data=tests, seed=1, progress=False)
    >>> both = measurement.attenuation(fit, progress=False)
    >>> print(both.summary()["attenuation"]["beta_exposed"].round(1))
    0.7
    """
    name = f"{fit.problem.name.removesuffix(', corrected')}, uncorrected"
    plan = Plan(replace(fit.problem, name=name, declaration=uncorrected(fit.problem.declaration)))
    backend = fitting.choose_backend("auto", plan)
    request = Request(fit.settings.seed, level=fit.level)
    return Attenuation(Fit(fitting.fit(plan, backend, request, progress_display(progress))), fit)


@dataclass(frozen=True, repr=False)
class Attenuation:
    """A fit that corrects for error, beside the naive fit that ignores it. `attenuation` makes one.

    Parameters
    ----------
    naive : Fit
        The fit that takes the recorded values to be true.
    corrected : Fit
        The fit that allows for the error.

    Examples
    --------
    >>> from bayesbio.fields import measurement
    >>> tests = {"exposed": [0, 1], "n": [200, 200], "positive": [40, 90]}
    >>> model = measurement.misclassified_response("positive | trials(n) ~ exposed", sensitivity=0.9, specificity=0.9)
    >>> fit = bb.fit(model, data=tests, seed=1, progress=False)
    >>> both = measurement.attenuation(fit, progress=False)
    >>> print(both.naive.summary().loc["beta_exposed", "median"].round(1))
    1.2
    """

    naive: Fit
    corrected: Fit

    @property
    def keys(self) -> list[str]:
        """The names of the quantities that both fits estimate, apart from the effects of groups and rows."""
        declaration = self.naive.problem.declaration
        groups = {ROW, *(v.name for v in declaration.variables if v.role == "index")}
        names = (name for name in self.naive.names if groups.isdisjoint(self.naive.problem.bound.dims(name)))
        return [key for name in names for key in self.naive.keys(name) if key in self.corrected.table]

    def summary(self) -> pd.DataFrame:
        """Return a table that compares the two fits.

        Returns
        -------
        pandas.DataFrame
            For each quantity, the `median` and the `lower` and `upper` credible limits of the `uncorrected` and the
            `corrected` fit. The column `attenuation` is the uncorrected median divided by the corrected one.

        Examples
        --------
        >>> from bayesbio.fields import measurement
        >>> tests = {"exposed": [0, 1], "n": [200, 200], "positive": [40, 90]}
        >>> formula = "positive | trials(n) ~ exposed"
        >>> model = measurement.misclassified_response(formula, sensitivity=0.9, specificity=0.9)
        >>> fit = bb.fit(model, data=tests, seed=1, progress=False)
        >>> table = measurement.attenuation(fit, progress=False).summary()
        >>> table["corrected", "median"].round(1)
        intercept      -2.0
        beta_exposed    1.7
        Name: (corrected, median), dtype: float64
        """
        import pandas as pd

        columns = {
            (title, statistic): [fit.table[key][statistic] for key in self.keys]
            for title, fit in zip(_TITLES, (self.naive, self.corrected), strict=True)
            for statistic in ("median", "lower", "upper")
        }
        frame = pd.DataFrame(columns, index=self.keys, dtype=float)
        frame["attenuation", ""] = frame["uncorrected", "median"] / frame["corrected", "median"]
        warnings = (fit._marked(pd.DataFrame()).columns.name for fit in (self.naive, self.corrected))
        frame.columns.names = ["; ".join(dict.fromkeys(str(warning) for warning in warnings if warning)) or None, None]
        return frame

    def __repr__(self) -> str:
        return self.summary().to_string(float_format="{:.3g}".format)

    def _repr_html_(self) -> str:
        return self.summary().to_html(float_format="{:.3g}".format)

    def plot(self, quantities: Sequence[str] = (), *, path: PathLike | None = None) -> Figure:
        """Plot the posterior densities from the two fits and, for a continuous covariate, the two regression curves.

        Parameters
        ----------
        quantities : sequence of str, optional
            The quantities to show. The default is the coefficients that the error affects.
        path : str or path, optional
            A file, such as "curves.png", in which to save the figure.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.

        Examples
        --------
        >>> from bayesbio.fields import measurement
        >>> tests = {"exposed": [0, 1], "n": [200, 200], "positive": [40, 90]}
        >>> formula = "positive | trials(n) ~ exposed"
        >>> model = measurement.misclassified_response(formula, sensitivity=0.9, specificity=0.9)
        >>> fit = bb.fit(model, data=tests, seed=1, progress=False)
        >>> figure = measurement.attenuation(fit, progress=False).plot(path="attenuation.png")
        """
        from ...report.figures.canvas import Panel, Sheet
        from ...report.labels import explained
        from .. import bands

        problem = self.corrected.problem
        known = self.keys
        measured = _mismeasured(problem.declaration)
        quantities = [quantities] if isinstance(quantities, str) else quantities
        if unknown_names := [
            name for name in quantities if not any(name in (key, ElementKey(key).variable) for key in known)
        ]:
            raise unknown("quantity of both fits", unknown_names[0], known)
        coefficients = {name for name, about in roles.annotations(problem.bound).items() if about.role == "coefficient"}
        slopes = [key for key in known if ElementKey(key).variable in coefficients]
        of_true_values = _multipliers_of({TRUE + name for name in measured}, problem.declaration)
        chosen = [key for key in known if key in quantities or ElementKey(key).variable in quantities]
        affected = [key for key in slopes if ElementKey(key).variable in of_true_values]
        chosen = chosen or affected or slopes or known
        panels = [Panel(partial(self._densities, key), "", explained(problem, key), "density") for key in chosen]
        continuous = [name for name in measured if len(np.unique(problem.inputs.values[name])) > 3]
        outcome = explained(problem, outcomes.response(problem.declaration).target.name)
        curves = [Panel(partial(self._curves, name), "", name, outcome) for name in continuous]
        legend = bands.legend(_TITLES, self.corrected.level, "as measured" * bool(curves), marker=".", linestyle="")
        # The naive fit is named in the title and the warnings only if it did not converge.
        findings = Findings([self.corrected.posterior] + [self.naive.posterior] * (not self.naive.converged))
        return bands.render(Sheet("Attenuation", [*curves, *panels][:MAX_PANELS], legend), findings, path)

    def _densities(self, key: str, axes: Axes) -> None:
        from ...analysis.shape.curves import curve_of_draws
        from ..bands import colour

        for position, fit in enumerate((self.naive, self.corrected)):
            if (curve := curve_of_draws(fit.element(key).ravel(), integer=False)) is None:
                continue
            summary = fit.table[key]
            x, density = curve.x, curve.y
            inside = (x >= summary["lower"]) & (x <= summary["upper"])
            axes.plot(x, density, color=colour(position), linewidth=1.8)
            axes.fill_between(x[inside], density[inside], color=colour(position), alpha=0.16, linewidth=0)
        axes.set_ylim(0)

    def _curves(self, name: str, axes: Axes) -> None:
        from ...report.figures.canvas import GREY
        from ..bands import band

        measured = self.naive.problem.inputs.values[name]
        grid = np.linspace(measured.min(), measured.max(), 60)
        axes.plot(
            measured, outcomes.observed_values(self.naive.problem), ".", color=GREY, alpha=0.5, markersize=4, mew=0
        )
        for position, (fit, along) in enumerate(((self.naive, name), (self.corrected, TRUE + name))):
            mean = outcomes.expected_value(fit.problem.declaration).expr
            band(axes, grid, curves_at(fit.posterior, mean, along, grid, grouping.groups(fit))[0], fit.level, position)
