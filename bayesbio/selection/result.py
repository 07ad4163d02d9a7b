"""`Selection`: which terms matter, and the coefficients averaged over that uncertainty."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..api.fit import Fit
from ..api.tables import SummaryTable
from ..errors import InputError, unknown
from ..inference.posterior import Posterior
from ..inference.quantities import random_elements
from ..inference.settings import Settings
from ..numerics.arrays import Array
from ..report.export import tables_and_warnings, write_blocks
from ..report.outputs import PICTURES, TABLES, PathLike, checked_output
from .averaging import AveragedCoefficients
from .design import Design
from .space import ModelProbabilities

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from ..analysis.forecast.prediction import Prediction
    from ..data import Source

MODELS_IN_RECORD = 100
SHRINKAGE_METHODS = ("lasso", "ridge", "elastic-net")  # they drop no term, so they give no models


def check_plot_kind(method: str, kind: str | None) -> None:
    """Refuses a plot that the method does not have. It needs no result, so it can be called before the search."""
    kinds = ["coefficients"] if method in SHRINKAGE_METHODS else ["inclusion", "coefficients", "models", "size"]
    if kind is not None and kind not in kinds:
        raise unknown(f"kind of plot for the method {method}", kind, kinds)


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """The result of `bayesbio.select`: which terms matter, and the coefficients averaged over the models.

    Print it to see its tables. After a shrinkage method it has coefficients, but no probabilities of terms or models.

    Attributes
    ----------
    inclusion : dict of str to float
        The posterior inclusion probability of each term.
    best_model, median_model : tuple of str
        The terms of the most probable model, and of the median-probability model.
    draws : dict of str to ndarray
        Posterior draws of the coefficients, averaged over the models.
    converged : bool
        Whether the result can be trusted. If it cannot, `problems` gives the reasons.
    notes : sequence of str
        The priors and the search, in words.
    fit : Fit or None
        The fit of the regression on the standardised columns, if an engine sampled it.

    Examples
    --------
    >>> selection = bb.select("diabetes", seed=1, progress=False)
    >>> selection.median_model
    ('sex', 'bmi', 'bp', 's1', 's3', 's5')
    >>> selection.converged
    True
    """

    design: Design
    method: str
    averaged: AveragedCoefficients
    weighted: ModelProbabilities | None  # a shrinkage prior drops no term
    notes: Sequence[str]  # the priors and the search, in words
    seed: int
    level: float
    problems: Sequence[str] = ()
    fit: Fit | None = None  # of the standardised regression, if an engine sampled it

    @property
    def converged(self) -> bool:
        """Whether the search, and any engine's chains, passed their convergence checks."""
        return not self.problems

    @property
    def _models(self) -> ModelProbabilities:
        if self.weighted is None:
            raise InputError(f"The {self.method} shrinks coefficients but drops no term. See its coefficients.")
        return self.weighted

    @property
    def inclusion(self) -> dict[str, float]:
        """The posterior probability that each term is in the model."""
        return dict(zip(self.design.terms, self._models.inclusion.tolist(), strict=True))

    @property
    def best_model(self) -> tuple[str, ...]:
        """The terms of the model with the highest posterior probability (the MAP model)."""
        return self.design.named(self._models.models[0])

    @property
    def median_model(self) -> tuple[str, ...]:
        """The terms whose posterior inclusion probability is at least one half."""
        return self.design.named(self._models.inclusion >= 0.5)

    def probability(self, terms: Sequence[str]) -> float:
        """Give the posterior probability of one model.

        Parameters
        ----------
        terms : sequence of str
            All the terms of the model, apart from the intercept.

        Returns
        -------
        float
            The probability of the model with exactly these terms.

        Examples
        --------
        >>> selection = bb.select("diabetes", progress=False)
        >>> round(selection.probability(["sex", "bmi", "bp", "s3", "s5"]), 2)
        0.28
        """
        return float(self._models.probabilities @ (self._models.models == self.design.mask(terms)).all(axis=1))

    def models(self, count: int = 10) -> pd.DataFrame:
        """List the most probable models.

        Parameters
        ----------
        count : int, default 10
            The number of models to list.

        Returns
        -------
        pandas.DataFrame
            A row for each model, the best first, with its `probability`, `size` and `terms`.

        Examples
        --------
        >>> bb.select("diabetes", progress=False).models(2)["probability"].round(2).tolist()
        [0.28, 0.22]
        """
        import pandas as pd

        rows = self.model_records(count)
        return self._with_flags(pd.DataFrame(rows, index=range(1, len(rows) + 1)))

    def model_records(self, count: int) -> list[dict[str, Any]]:
        """The rows of `models(count)`, as dictionaries."""
        best = zip(self._models.probabilities[:count].tolist(), self._models.models, strict=False)
        return [
            {"probability": probability, "size": int(model.sum()), "terms": self.design.named(model)}
            for probability, model in best
        ]

    @cached_property
    def draws(self) -> dict[str, Array]:
        """Posterior draws of the intercept and the coefficients in the data's units, and of any `sigma` and `g`."""
        named = dict(zip(("intercept", *self.design.columns), self._raw_draws.T, strict=True))
        others = {"sigma": self.averaged.sigma if self.design.normal else None, "g": self.averaged.g}
        return {name: values for name, values in others.items() if values is not None} | named

    @cached_property
    def _raw_draws(self) -> Array:
        slopes = self.averaged.draws[:, 1:] / self.design.sds
        return np.column_stack([self.averaged.draws[:, 0] - slopes @ self.design.centres, slopes])

    @cached_property
    def table(self) -> SummaryTable[dict[str, float]]:
        """The rows of `summary()`, by column. `table("terms.docx")` writes the tables to a file, as a fit's does."""
        design = self.design
        mean = self.averaged.mean[1:]
        sd = self.averaged.sd[1:]
        lower, upper = np.quantile(self._raw_draws[:, 1:], [(1 - self.level) / 2, (1 + self.level) / 2], axis=0)
        columns = {} if self.weighted is None else {"inclusion": self.weighted.inclusion[design.term_of]}
        columns |= {"mean": mean / design.sds, "sd": sd / design.sds, "lower": lower, "upper": upper}
        columns |= {"mean_per_sd": mean, "sd_per_sd": sd}
        rows = {
            key: {name: float(values[position]) for name, values in columns.items()}
            for position, key in enumerate(design.columns)
        }
        return SummaryTable(rows, self._write_tables)

    def _write_tables(self, path: PathLike) -> Path:
        from .text import paragraphs

        blocks = (block for blocks in paragraphs(self, whole=True) for block in blocks)
        return write_blocks(tables_and_warnings(blocks), checked_output(path, TABLES))

    def summary(self) -> pd.DataFrame:
        """Summarise the coefficients, averaged over the models. A coefficient is 0 in a model that lacks its term.

        Returns
        -------
        pandas.DataFrame
            A row for each column of the design matrix. It has the `inclusion` probability, the posterior `mean` and
            `sd`, and the `lower` and `upper` limits of the credible interval. `mean_per_sd` and `sd_per_sd` are for
            one SD of the column.

        Examples
        --------
        >>> summary = bb.select("diabetes", progress=False).summary()
        >>> summary.loc["bmi", ["mean", "sd"]].round(1).tolist()
        [5.7, 0.7]
        """
        import pandas as pd

        return self._with_flags(pd.DataFrame.from_dict(self.table, orient="index"))

    def _with_flags(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.columns.name = self.flags or None
        return frame

    @property
    def flags(self) -> str:
        """The warnings that head every table, such as "NOT CONVERGED". It is empty if there are none."""
        data = self.design.problem.data
        return "; ".join([f"{data.origin} data"] * bool(data.caveat) + ["NOT CONVERGED"] * (not self.converged))

    @cached_property
    def posterior(self) -> Posterior:
        """The draws under the formula's own names. Its declared priors are not the ones that were used."""
        design = self.design
        count = len(self._raw_draws)
        parts = np.split(self._raw_draws, np.cumsum([1, *design.widths[:-1]]), axis=1)
        state = dict(zip(design.parameters, parts, strict=True))
        for name, elements in random_elements(design.problem.bound).items():
            is_outcome = (variable := design.problem.declaration.variable(name)) and variable.role == "observed"
            placeholder = np.full((count, len(elements)), np.nan) if is_outcome else self.averaged.sigma[:, None]
            state.setdefault(name, placeholder)
        settings = Settings(self.seed, 1, count)
        chains = {name: values[None] for name, values in state.items()}
        return Posterior(design.problem, self.method, "", settings, chains, {}, self.level)

    def predict(
        self,
        data: Source | None = None,
        *,
        columns: Mapping[str, str] = {},
        values: Mapping[str, object] = {},
        encoding: str | None = None,
    ) -> Prediction:
        """Predict the outcome and its mean at new data, averaged over the models.

        Parameters
        ----------
        data : path, data frame or mapping, optional
            The covariates of the new rows. By default they are those of the fitted data.
        columns : mapping of str to str, optional
            For a name in the model, the column of the new data that holds it.
        values : mapping, optional
            Single values, which replace those in the data.
        encoding : str, optional
            The encoding of a text file, if it is not UTF-8.

        Returns
        -------
        Prediction
            The posterior predictive distribution for each row.

        Examples
        --------
        >>> data = {"x": [1, 2, 3, 4, 5, 6], "y": [2.1, 3.9, 6.2, 7.8, 10.1, 12.0]}
        >>> selection = bb.select("y ~ x", data=data, seed=1, progress=False)
        >>> round(selection.predict({"x": [3.5]}).table["y[1]"]["mean"])
        7
        """
        from ..analysis.forecast.prediction import predict
        from ..data import with_encoding

        prediction = predict(self.posterior, with_encoding(data, encoding), columns=columns, values=values, seed=None)
        return replace(prediction, caveat=self.flags or prediction.caveat)

    def plot(self, kind: str | None = None, *, path: PathLike | None = None) -> Figure:
        """Plot the inclusion probabilities, the coefficients, the most probable models and the model size.

        Parameters
        ----------
        kind : {"inclusion", "coefficients", "models", "size"}, optional
            One plot. The default is all the plots that the method has.
        path : str or path, optional
            A .png, .svg or .pdf file to write.

        Returns
        -------
        matplotlib.figure.Figure
            The figure.

        Examples
        --------
        >>> figure = bb.select("diabetes", progress=False).plot("inclusion", path="inclusion.png")
        """
        from ..report.figures import save
        from .figures import draw

        check_plot_kind(self.method, kind)
        target = None if path is None else checked_output(path, PICTURES)
        figure = draw(self, kind)
        if target:
            save(figure, target)
        return figure

    def record(self) -> dict[str, Any]:
        """Give the results as plain values, which is what `bayesbio select --json` prints.

        Returns
        -------
        dict
            The results, ready for `json.dump`.

        Examples
        --------
        >>> bb.select("diabetes", progress=False).record()["method"]
        'g'
        """
        record: dict[str, Any] = {"format": 1, "model": self.design.problem.name, "method": self.method}
        record |= {"converged": self.converged, "problems": list(self.problems), "notes": list(self.notes)}
        if models := self.weighted:
            errors = (
                None if models.errors is None else dict(zip(self.design.terms, models.errors.tolist(), strict=True))
            )
            record |= {
                "inclusion": self.inclusion,
                "inclusion_mcse": errors,
                "models": self.model_records(MODELS_IN_RECORD),
            }
            record |= {"best_model": self.best_model, "median_model": self.median_model}
        record |= {"coefficients": self.table, "summary": self.fit.table if self.fit else None}
        return record | {"level": self.level, "seed": self.seed, "data": asdict(self.design.problem.data)}

    def __repr__(self) -> str:
        from ..report.terminal import blocks_text
        from .text import paragraphs

        return blocks_text(paragraphs(self))

    def _repr_html_(self) -> str:
        from ..report.markup import notebook_html
        from .text import paragraphs

        return notebook_html(paragraphs(self))
