"""Survival models from a formula whose left side is written as in R, `Surv(time, event)`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...analysis.event_times import Times, cox_increments, read_times, refuse_zero, with_open_limits
from ...analysis.standardisation.covariates import numbers
from ...errors import InputError, unknown
from ...frontends.formulas import FormulaModel
from ...frontends.formulas.building import Block, Builder, Formula
from ...frontends.formulas.defaults import COEFFICIENT_WIDTH
from ...frontends.formulas.syntax import Node, names_in, parse
from ...frontends.formulas.variables import labelled
from ...model.builder import fn
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.builder.term import Term, as_term
from ...model.inputs import Inputs
from ...model.ir.annotations import Annotation, Ratio, Regression
from ...model.ir.statements import CensoredTime
from ...numerics.arrays import Array
from .baselines import FAMILIES, Family
from .times import SurvivalModel

_FORMS = (
    'Surv(time, event), Surv(entry, time, event), Surv(time, event, type="left") '
    'or Surv(lower, upper, type="interval2")'
)
_ARGUMENT_COUNTS = {"right": (1, 2), "counting": (3,), "left": (2,), "interval2": (2,)}
_PLACEHOLDER_TIMES = Times(np.ones(1), np.ones(1), np.zeros(1))  # until there are data


@dataclass(frozen=True)
class _Outcome:
    kind: str
    parts: tuple[Node, ...]
    family: Family
    cuts: Array | None


def model(
    text: str,
    *,
    family: str | None = None,
    cuts: Sequence[float] | None = None,
    priors: Mapping[str, Dist] = {},
    coefficients: Dist | None = None,
    name: str | None = None,
    vague: bool = False,
) -> Model:
    """Return a survival regression model, from a formula whose left side is written as in R.

    Parameters
    ----------
    text : str
        A formula such as "Surv(time, death) ~ arm + age + (1 | centre)". The left side is `Surv(time, event)` for right
        censoring, `Surv(entry, time, event)` for delayed entry, `Surv(time, event, type="left")` for left censoring, or
        `Surv(lower, upper, type="interval2")` for interval censoring.
    family : str, optional
        "weibull" (the default), "exponential", "piecewise" or "cox" for proportional hazards. "weibull-aft",
        "lognormal" or "loglogistic" for an accelerated failure time.
    cuts : sequence of float, optional
        The times at which a piecewise hazard changes. The default is up to ten pieces with equally many events.
    priors : mapping of str to Dist, optional
        Priors that replace the defaults, by the names of the parameters.
    coefficients : Dist, optional
        One prior for the intercept and all the fixed effects.
    name : str, optional
        The name of the model. The default is the formula and the family.
    vague : bool, optional
        With True, the default priors of the coefficients are vague, and not weakly informative.

    Returns
    -------
    Model
        For each coefficient `beta_x` it also reports `hazard_ratio_x` or `time_ratio_x`.

    Examples
    --------
    >>> from bayesbio.fields import survival
    >>> model = survival.model("Surv(time, death) ~ arm", family="exponential")
    >>> fit = bb.fit(model, data=bb.case("gastric").data.values, seed=1, progress=False)
    >>> print(round(fit.prob("hazard_ratio_arm[radiation] > 1"), 1))
    0.9
    """
    by_letters = {known.replace("-", ""): known for known in FAMILIES}
    if (family_name := by_letters.get("".join(filter(str.isalpha, (family or "weibull").lower())))) is None:
        raise unknown("family of survival model", family or "", FAMILIES)
    if cuts is not None and family_name != "piecewise":
        raise InputError(f"Only the piecewise family has cuts, not the {family_name}.")
    left, right = parse(text)
    outcome = _Outcome(
        *_parse_surv(left), FAMILIES[family_name], None if cuts is None else np.unique(numbers(cuts, "The cuts"))
    )
    name = name or f"{' '.join(text.split())}, {family_name}"
    formula = Formula(
        name, next(names_in(outcome.parts[0])), None, right, family_name, "log", dict(priors), coefficients, vague
    )
    provisional = _Builder(formula, None, outcome)
    return FormulaModel.until_data(
        provisional.model, lambda inputs: _Builder(formula, inputs, outcome).model, provisional.undecided
    )


def _parse_surv(left: Node) -> tuple[str, tuple[Node, ...]]:
    """The kind of censoring, and the positional arguments of `Surv`."""
    parts = tuple(part for part in left.parts if part.kind != "keyword")
    options = {part.value: part.parts[0].value for part in left.parts if part.kind == "keyword"}
    named = {part.value: part.parts[0] for part in left.parts if part.kind == "keyword"}
    parts += tuple(named[name] for name in ("time", "time2", "event") if options.pop(name, None) is not None)
    kind = options.pop("type", "counting" if len(parts) == 3 else "right")
    if (
        not left.calls("Surv")
        or options
        or len(parts) not in _ARGUMENT_COUNTS.get(kind, ())
        or not any(names_in(parts[0]))
    ):
        raise InputError(f"The left of a survival formula is {_FORMS}; not {left}.")
    return kind, parts


class _Builder(Builder):
    def __init__(self, formula: Formula, inputs: Inputs | None, outcome: _Outcome) -> None:
        self.outcome = outcome
        self.cuts = outcome.cuts
        self.times = _PLACEHOLDER_TIMES
        super().__init__(formula, inputs)

    def _regression(self) -> Regression:
        return replace(super()._regression(), outcome="Surv", link="")

    @property
    def _ratio(self) -> Ratio:
        return "hazard ratio" if self.outcome.family.ratio == "hazard" else "time ratio"

    @property
    def level_width(self) -> float:
        """A steep hazard puts the intercept far from the crude rate."""
        return COEFFICIENT_WIDTH

    def _find_scale(self, inputs: Inputs, offset: Term) -> None:
        self._declare_times()
        self.times = read_times(self.model.declaration, inputs)
        family = self.outcome.family
        if family.intercept:
            refuse_zero(self.times)
            self.centre = family.intercept(self.times) - float(self.variables.values(offset, "The offset").mean())
        if self.cuts is not None and not 0 < self.cuts[0] <= self.cuts[-1] < self.times.end:
            raise InputError(f"The cuts must lie between 0 and the end of follow-up, {self.times.end:g}.")

    def _declare_times(self) -> None:
        kind = self.outcome.kind
        parts = self.outcome.parts
        if on_both_sides := [name for part in parts for name in names_in(part) if name in names_in(self.formula.right)]:
            raise InputError(
                f"{on_both_sides[0]} is part of the outcome, so it cannot also stand on the right of the formula."
            )
        self.variables.labels |= {name for part in parts for name in labelled(part)}
        terms = list(map(self.variables.number, parts))
        entry = terms.pop(0) if kind == "counting" else None
        upper = None
        time, event = (*terms, as_term(1))[:2]
        if entry is not None:
            entry = self._with_open_limits(entry, "entry")
        if kind == "left":
            time, upper = fn.where(event == 1, time, 0), time
        elif kind == "interval2":
            time = self._with_open_limits(time, "lower")
            upper = self._with_open_limits(event, "upper")
            event = time == upper
        self._as_survival(lambda survival_model: survival_model.declare_times(time, event, entry, upper))

    def _with_open_limits(self, limit: Term, end: Literal["entry", "lower", "upper"]) -> Term:
        return Term(with_open_limits(limit.expr, end, self.inputs), limit.dims) if self.inputs else limit

    def _as_survival(self, declare: Callable[[SurvivalModel], None]) -> None:
        declare(survival_model := SurvivalModel.of(self.model.declaration))
        self.model.declaration = survival_model.declaration

    def _fixed_effects(self, blocks: Sequence[Block]) -> Iterator[Term]:
        family = self.outcome.family
        declared_before = len(self.model.declaration.variables)
        terms = list(super()._fixed_effects(blocks))
        coefficients = [variable.name for variable in self.model.declaration.variables[declared_before:]]
        # The coefficients of a basis, or of a factor without a reference level, are not log ratios.
        without_ratios = self.variables.basis_dims | self.variables.reference_places.keys()
        for block, name in zip(blocks, coefficients, strict=True):
            if block.name and without_ratios.isdisjoint(block.dims):
                ratio = self._new_name(f"{family.ratio}_ratio_{block.name}")
                self.model.derive(ratio, fn.exp(self.model[name]), description=self._description(block))
                self.annotate(ratio, Annotation("ratio", block.words, self._ratio, block.title, block.is_interaction))
        if family.intercept:
            yield from terms
            return
        if not blocks or blocks[0].name:
            raise InputError(
                f"The baseline of the {self.formula.family} model is its intercept, and cannot be removed."
            )
        self.model.declaration = self.model.without(coefficients[0]).declaration
        if terms[1:]:  # centred, or the whole baseline would have to move with each coefficient
            linear = self.model.derive(self._new_name("linear"), sum(terms[1:], as_term(0)), reported=False)
            yield linear - self.model.derive(self._new_name("mean_linear"), fn.mean(linear), reported=False)

    def _finish(self, predictor: Term) -> None:
        if self.inputs is None:
            self._declare_times()
        eta_name = self._new_name("eta")
        eta = self.model.derive(eta_name, predictor, description="linear predictor", reported=False)
        distribution = self.outcome.family.distribution(eta, self)
        self._as_survival(lambda survival_model: survival_model.score_times(distribution))
        declaration = self.model.declaration  # the many effects come after the few parameters that describe them
        last = {eta_name, *self.effects, *cox_increments(declaration)}
        statements = sorted(declaration.statements, key=lambda s: s.target.name in last or isinstance(s, CensoredTime))
        self.model.declaration = replace(declaration, statements=tuple(statements))
        self._check_prior_names()
