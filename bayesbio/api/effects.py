"""`Effects`, and the calls that return one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..analysis.findings import Findings
from ..errors import InputError, unknown
from ..report.blocks import Block
from ..report.labels import Labels
from ..report.outputs import PICTURES, TABLES, PathLike, checked_output
from ..report.overview import prior_legend, warnings
from ..report.terminal import blocks_text

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd
    from matplotlib.figure import Figure

    from ..analysis.effects.answers import Answers
    from ..analysis.effects.estimates import Estimate
    from ..numerics.arrays import Array


class Effects:
    """Effects or means, as `effect` and `means` of a fit or a comparison return them. It prints as a table.

    Examples
    --------
    >>> trial = {"arm": ["placebo", "new"], "cured": [30, 45], "n": [100, 100]}  # made up
    >>> fit = bb.fit("cured | trials(n) ~ arm", data=trial, seed=1, progress=False)
    >>> fit.effect("arm", reference="placebo").summary()["measure"].tolist()
    ['difference', 'ratio', 'odds_ratio', 'nnt']
    """

    def __init__(self, findings: Findings, answers: Answers) -> None:
        self.findings = findings
        self.answers = answers

    def __dir__(self) -> list[str]:
        """Leaves out what only bayesbio's tables and figures read."""
        return [name for name in super().__dir__() if name not in ("findings", "answers")]

    @property
    def outcome(self) -> str:
        """The name of the outcome."""
        return self.answers.first.design.outcome.name

    @property
    def agree(self) -> bool | None:
        """Whether the fits of each model and prior agree on these rows. None if there is no pair, or too few draws."""
        return self.answers.agree

    @property
    def draws(self) -> Array:
        """The posterior draws, with a column for each row of `summary`. They are those of one fit."""
        if len(self.answers.of) > 1:
            raise InputError("These are several fits. Ask one of `comparison.fits` for its effect.")
        with np.errstate(divide="ignore"):
            return np.column_stack([1 / e.draws if e.measure == "nnt" else e.draws for e in self._estimates])

    @property
    def _estimates(self) -> list[Estimate]:
        return [estimate for answer in self.answers.of.values() for estimate in answer.estimates]

    def _fit_columns(self, estimate: Estimate) -> dict[str, str]:
        if len(self.findings.fits) == 1:
            return {}
        labels = Labels(self.findings)
        group = labels.group_of[estimate.fit]
        return {"model": group.model, "prior": group.prior, "backend": labels.backend(estimate.fit)}

    def _frame(self, estimates: Sequence[Estimate]) -> pd.DataFrame:
        import pandas as pd

        from ..inference.summary import COLUMNS

        records = [self._fit_columns(estimate) | estimate.record() for estimate in estimates]
        frame = pd.DataFrame(records or None, columns=None if records else [*COLUMNS, "p_above"])
        return Labels(self.findings).marked(frame.astype(dict.fromkeys((*COLUMNS, "p_above"), float)))

    def summary(self) -> pd.DataFrame:
        """Summarise each effect or mean.

        Returns
        -------
        pandas.DataFrame
            A row for each level, subgroup and measure. It has `term`, `level`, `reference` (not for means), `by`,
            `measure`, the columns of `Fit.summary`, and `p_above`, the probability that the measure exceeds its value
            under no effect. Survival adds `quantity` and `time`, and a comparison `model`, `prior` and `backend`.

        Examples
        --------
        >>> trial = {"arm": ["placebo", "new"], "cured": [30, 45], "n": [100, 100]}  # made up
        >>> fit = bb.fit("cured | trials(n) ~ arm", data=trial, seed=1, progress=False)
        >>> fit.means("arm").summary()["level"].tolist()
        ['new', 'placebo']
        """
        return self._frame(self._estimates)

    def between_subgroups(self) -> pd.DataFrame:
        """Summarise how the effect in each subgroup differs from that in the first, which is effect modification.

        Returns
        -------
        pandas.DataFrame
            The columns of `summary`, and `by_reference`. A `difference` is here a difference of differences, and a
            `ratio` or `odds_ratio` a ratio of them. It is empty if there are no subgroups.

        Examples
        --------
        >>> trial = {"arm": list("abab"), "sex": list("FFMM"), "cured": [30, 45, 30, 32], "n": [100] * 4}  # made up
        >>> fit = bb.fit("cured | trials(n) ~ arm * sex", data=trial, seed=1, progress=False)
        >>> fit.effect("arm", by="sex").between_subgroups().loc[0, ["by", "by_reference"]].tolist()
        [{'sex': 'M'}, {'sex': 'F'}]
        """
        return self._frame([estimate for answer in self.answers.of.values() for estimate in answer.between])

    def prob(self, event: str) -> float | pd.Series[float]:
        """Compute the posterior probability of a condition on the measures.

        Parameters
        ----------
        event : str
            A condition on `difference`, `ratio`, `odds_ratio` or `mean`, such as "difference > 0.05". A subscript picks
            one level, subgroup or time, as in "difference[F] > difference[M]".

        Returns
        -------
        float or pandas.Series
            One probability or, if the condition applies to several contrasts or fits, one for each.

        Examples
        --------
        >>> trial = {"arm": ["placebo", "new"], "cured": [30, 45], "n": [100, 100]}  # made up
        >>> fit = bb.fit("cured | trials(n) ~ arm", data=trial, seed=1, progress=False)
        >>> round(fit.effect("arm", reference="placebo").prob("difference > 0.05"), 1)
        0.9
        """
        import pandas as pd

        from ..analysis.effects.events import probabilities
        from ..analysis.forecast.prediction import caveat_of
        from ..analysis.monte_carlo import marked, probability_caveat, warn_if_unconverged
        from ..frontends.queries import parse_event

        labels, condition = Labels(self.findings), parse_event(event)
        values = {}
        for fit, answer in self.answers.of.items():
            warn_if_unconverged(caveat := caveat_of(fit))
            for label, probability in probabilities(answer, condition).items():
                key = label if len(self.findings.fits) == 1 else (labels.fit(fit), label)
                values[key] = marked(probability.value, probability_caveat(probability, caveat))
        if len(values) == 1:
            return next(iter(values.values()))
        return pd.Series(values, name=f"P({event}){labels.flags()}")

    def plot(
        self, kind: str | None = None, *, measure: str | Sequence[str] = (), path: PathLike | None = None
    ) -> Figure:
        """Draw a forest plot of the effects, or the means with their intervals over the data.

        Parameters
        ----------
        kind : str, optional
            "forest", which is the default for effects and for a comparison; or "effects", for the fitted means and
            curves over the data, which is the default for one fit's means.
        measure : str or list of str, optional
            "difference", "ratio" or "odds_ratio", for a forest plot. By default, the difference and the ratio or, in
            subgroups, the ratio if there is one.
        path : str or path, optional
            A .png, .svg or .pdf file in which to save the plot.

        Returns
        -------
        matplotlib.figure.Figure
            The plot.

        Examples
        --------
        >>> trial = {"arm": list("abab"), "sex": list("FFMM"), "cured": [30, 45, 30, 32], "n": [100] * 4}  # made up
        >>> fit = bb.fit("cured | trials(n) ~ arm * sex", data=trial, seed=1, progress=False)
        >>> figure = fit.effect("arm", by="sex").plot(path="subgroups.png")
        """
        from ..report.figures import save
        from ..report.figures.effects import effect_forest, means_sheet

        target = None if path is None else checked_output(path, PICTURES)
        labels, question = Labels(self.findings), self.answers.question
        if kind not in (None, "forest", "effects"):
            raise unknown("kind of plot", kind, ("forest", "effects"))
        if kind == "effects" or (kind is None and question.kind == "means" and len(self.findings.fits) == 1):
            sheet = means_sheet(labels, [question])
        else:
            sheet = effect_forest(labels, [self.answers], [measure] if isinstance(measure, str) else measure)
        figure = sheet.figure(labels)
        if target:
            save(figure, target)
        return figure

    def table(self, path: PathLike) -> Path:
        """Write the table for a paper. That of an effect also has the means that it compares.

        Parameters
        ----------
        path : str or path
            A Word (.docx), LaTeX (.tex), Markdown (.md) or .csv file.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> trial = {"arm": ["placebo", "new"], "cured": [30, 45], "n": [100, 100]}  # made up
        >>> fit = bb.fit("cured | trials(n) ~ arm", data=trial, seed=1, progress=False)
        >>> fit.effect("arm").table("results.tex").name
        'results.tex'
        """
        from ..report.export import tables_and_warnings, write_blocks
        from ..report.paper import effect_paper_blocks

        target, labels = checked_output(path, TABLES), Labels(self.findings)
        return write_blocks(
            tables_and_warnings([*warnings(labels), *effect_paper_blocks(labels, self.answers)]), target
        )

    def _blocks(self) -> list[Sequence[Block]]:
        from ..report.effects import effect_blocks

        labels = Labels(self.findings)
        opening = [*prior_legend(labels), *warnings(labels)]
        return [*([opening] if opening else []), *([block] for block in effect_blocks(labels, self.answers))]

    def __repr__(self) -> str:
        return blocks_text(self._blocks())

    def _repr_html_(self) -> str:
        from ..report.markup import notebook_html

        return notebook_html(self._blocks())


class EffectMethods:
    @property
    def findings(self) -> Findings:
        raise NotImplementedError

    def _answer(self, kind: Any, term: str | None, values: object, **options: Any) -> Effects:
        from ..analysis.effects.question import Question

        return Effects(self.findings, self.findings.answer(Question(kind, term, values, **options)))

    def effect(
        self,
        term: str,
        values: Sequence[str | float] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        subgroups: str | Sequence[str] | None = None,
        reference: str | float | None = None,
        pairs: bool = False,
        weights: str = "sample",
        random_effects: str = "population",
        bootstrap: bool = False,
        times: float | Sequence[float] | None = None,
        until: float | None = None,
        outcome: str | None = None,
    ) -> Effects:
        """Estimate the effect of a covariate on the expected outcome, by standardisation.

        Every row is given each level of the covariate in turn, and the expected outcome is averaged over the rows. The
        averages are then compared, by their difference and, as suits the outcome, their ratio, odds ratio and number
        needed to treat.

        Parameters
        ----------
        term : str
            The covariate, such as "arm". It may carry its values, as in "age=60,70". A number without values gets its
            average slope.
        values : list, optional
            The values to compare. The first is the reference. By default, every level of a factor.
        by : str or list of str, optional
            Columns whose combinations are the subgroups, such as "sex" or "visit".
        at : dict, optional
            A value, or a list of values, that every row is given, as in ``{"age": 60}``.
        subgroups : str or list of str, optional
            Columns that each divide the rows in turn, as in a trial's forest plot.
        reference : str or float, optional
            The level that the others are compared with. By default, the model's reference level.
        pairs : bool
            Whether to compare all pairs of levels.
        weights : str
            "sample" averages over the rows. "equal" compares least-squares means: see `means`.
        random_effects : str
            "population" integrates the random effects out. "typical" sets them to their means, and "fitted" leaves
            each row in its own group. To name a group, give it in `at` or `by`.
        bootstrap : bool
            Whether to allow for the uncertain distribution of the covariates, by the Bayesian bootstrap.
        times : list of float, optional
            For a time to an event, the times at which to compare the survival.
        until : float, optional
            The horizon of the restricted mean survival time. With neither this nor `times`, it is the shortest of the
            groups' follow-up times.
        outcome : str, optional
            The outcome, if the model has several, or a quantity that the model derives for each row.

        Returns
        -------
        Effects
            It prints as a table, and has `summary`, `prob`, `plot` and `table`.

        Examples
        --------
        >>> trial = {"arm": ["placebo", "new"], "cured": [30, 45], "n": [100, 100]}  # made up
        >>> fit = bb.fit("cured | trials(n) ~ arm", data=trial, seed=1, progress=False)
        >>> effect = fit.effect("arm", reference="placebo")
        >>> print(effect.summary().set_index("measure").loc["ratio", "median"].round(1))
        1.5
        """
        return self._answer(
            "effects",
            term,
            values,
            by=by,
            at=at,
            subgroups=subgroups,
            reference=reference,
            pairs=pairs,
            weights=weights,
            random_effects=random_effects,
            bootstrap=bootstrap,
            times=times,
            until=until,
            outcome=outcome,
        )

    def means(
        self,
        term: str | None = None,
        values: Sequence[str | float] | None = None,
        *,
        by: str | Sequence[str] | None = None,
        at: Mapping[str, Any] | None = None,
        subgroups: str | Sequence[str] | None = None,
        weights: str | None = None,
        random_effects: str = "population",
        bootstrap: bool = False,
        times: float | Sequence[float] | None = None,
        until: float | None = None,
        outcome: str | None = None,
    ) -> Effects:
        """Estimate the expected outcome at each level of a covariate.

        Parameters
        ----------
        term : str, optional
            The covariate, such as "arm". It may carry its values, as in "age=60,70". Without one, every row keeps its
            own covariates.
        values : list, optional
            The values to give it. By default, every level of a factor.
        by : str or list of str, optional
            Columns whose combinations are the subgroups, such as "sex" or "visit".
        at : dict, optional
            A value, or a list of values, that every row is given, as in ``{"age": 60}``.
        subgroups : str or list of str, optional
            Columns that each divide the rows in turn.
        weights : str, optional
            "sample" averages over the rows. "equal" gives least-squares means, as emmeans does: numbers are held at
            their means, and the linear predictor is averaged with equal weights over the levels of the other factors.
            The default is "equal" for a formula with a normal outcome, and otherwise "sample".
        random_effects : str
            "population" integrates the random effects out. "typical" sets them to their means, and "fitted" leaves
            each row in its own group. To name a group, give it in `at` or `by`.
        bootstrap : bool
            Whether to allow for the uncertain distribution of the covariates, by the Bayesian bootstrap.
        times : list of float, optional
            For a time to an event, the times at which to give the survival.
        until : float, optional
            The horizon of the restricted mean survival time. With neither this nor `times`, it is the shortest of the
            groups' follow-up times.
        outcome : str, optional
            The outcome, if the model has several, or a quantity that the model derives for each row.

        Returns
        -------
        Effects
            It prints as a table, and has `summary`, `prob`, `plot` and `table`.

        Examples
        --------
        >>> trial = {"arm": ["placebo", "new"], "cured": [30, 50], "n": [100, 100]}  # made up
        >>> fit = bb.fit("cured | trials(n) ~ arm", data=trial, seed=1, progress=False)
        >>> fit.means("arm", ["placebo", "new"]).summary()["median"].round(1).tolist()
        [0.3, 0.5]
        """
        return self._answer(
            "means",
            term,
            values,
            by=by,
            at=at,
            subgroups=subgroups,
            weights=weights,
            random_effects=random_effects,
            bootstrap=bootstrap,
            times=times,
            until=until,
            outcome=outcome,
        )
