"""Regression and mixed models in R's shorthand, as the same declarations that the Python builder makes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Self

from ...errors import InputError
from ...model.builder.dist import Dist
from ...model.builder.model import Model
from ...model.inputs import ROW_LABELS, Inputs, Need
from ...model.ir.statements import ROW, Declaration
from .building import Builder, Formula
from .changes import with_changes
from .families import family_name, link_of
from .outcomes import two_valued
from .syntax import Node, parse

PROVISIONAL = "Levels, knots, centres and the scales of default priors are placeholders until there are data."


class FormulaModel(Model):
    """Levels, knots and default priors come from the data. Until then they are placeholders."""

    provisional = True
    formula: Formula | None = None  # unless a field's own model was built on it
    build: Callable[[Inputs], Model]
    as_read: Declaration
    undecided: frozenset[str]  # columns that may hold numbers or labels

    @classmethod
    def until_data(cls, provisional: Model, build: Callable[[Inputs], Model], undecided: Collection[str]) -> Self:
        model = cls.of(provisional.declaration)
        model.build = build
        model.as_read = provisional.declaration
        model.undecided = frozenset(undecided)
        return model

    def __repr__(self) -> str:
        return f"{super().__repr__()}\n{PROVISIONAL}"

    def _repr_html_(self) -> str:
        return f"{super()._repr_html_()}<p>{PROVISIONAL}</p>"

    def to_latex(self) -> str:
        return f"% {PROVISIONAL}\n{super().to_latex()}"

    def needs(self) -> list[Need]:
        needs = [replace(need, kind="either") if need.name in self.undecided else need for need in super().needs()]
        if self.formula and not self.formula.family_stated:
            advice = two_valued(outcome := self.formula.outcome, "")
            needs = [replace(need, if_binary=advice) if need.name == outcome else need for need in needs]
        if ROW_LABELS not in self.undecided:
            return needs
        # (1 | row) takes the column of that name if there is one, and otherwise gives each row an effect.
        others = [need for need in needs if need.name not in (ROW, ROW_LABELS)]
        return [*others, Need(ROW_LABELS, "group", required=len(others) < len(needs))]

    def suited_to(self, inputs: Inputs) -> Model:
        return Model.of(with_changes(self.build(inputs).declaration, self.as_read, self.declaration))


def formula(
    text: str,
    *,
    family: str | None = None,
    link: str | None = None,
    priors: Mapping[str, Dist] = {},
    coefficients: Dist | None = None,
    name: str | None = None,
    vague: bool = False,
) -> Model:
    """A regression or mixed model, written as in R.

    The parameters are called `intercept`, `beta_x` for the fixed effect of `x`, `sigma` for the residual standard
    deviation, and `b_g` and `sd_g` for the random effects of `g` and their standard deviation. The default priors are
    weakly informative, and take their scales from the data.

    Parameters
    ----------
    text : str
        The formula, such as "y ~ month * treat + (1 + month | patient)". Write a binomial count as
        "events | trials(n) ~ dose".
    family : str, optional
        The outcome's distribution: "normal", "student-t", "lognormal", "gamma", "beta", "binomial", "poisson",
        "negative-binomial", "zero-inflated-poisson" or "zero-inflated-negative-binomial". The default is "normal", or
        "binomial" if the formula has `trials`. An outcome with only two values has no default.
    link : str, optional
        The link function. The normal and t families take "identity" or "log". The binomial and beta take "logit",
        "probit" or "cloglog". The first is the default, and each other family has only one.
    priors : mapping of str to Dist, optional
        Priors that replace the defaults, by the name of the parameter.
    coefficients : Dist, optional
        A prior for the intercept and for every coefficient that `priors` does not name.
    name : str, optional
        The title of the model. The default is the formula.
    vague : bool, optional
        With True, the default priors are vague under every link, as they are under the identity link.

    Returns
    -------
    Model
        The model, to fit or to add to.

    Examples
    --------
    >>> model = bb.formula("died ~ age + (1 | centre)", family="binomial")
    >>> odds_ratio = model.derive("odds_ratio", bb.fn.exp(model["beta_age"]))

    A Poisson regression of rates, with a prior for one coefficient.

    >>> priors = {"beta_age": bb.dist.Normal(mean=0, sd=0.1)}
    >>> bb.formula("deaths ~ age + offset(log(years))", family="poisson", priors=priors).name
    'deaths ~ age + offset(log(years))'
    """
    left, right = parse(text)
    outcome, trials, outcome_family = _response(left, family and family_name(family))
    name = name or " ".join(text.split())
    stated = family is not None or left.kind != "name"
    link = link_of(outcome_family, link)
    parsed = Formula(name, outcome, trials, right, outcome_family, link, dict(priors), coefficients, vague, stated)
    return model_of(parsed)


def model_of(parsed: Formula) -> FormulaModel:
    builder = Builder(parsed, None)
    model = FormulaModel.until_data(builder.model, partial(_built, parsed), builder.undecided)
    model.formula = parsed
    return model


def _built(parsed: Formula, inputs: Inputs) -> Model:
    builder = Builder(parsed, inputs)
    return (builder if builder.stretch_for_truths == 1 else Builder(parsed, inputs, builder.stretch_for_truths)).model


def _response(left: Node, family: str | None) -> tuple[str, Node | None, str]:
    if left.kind == "name":
        return left.value, None, family or "normal"
    first, last = (left.parts[0], left.parts[-1]) if left.parts else (left, left)
    if first.kind == "name" and left.calls("log") and len(left.parts) == 1 and family in (None, "normal"):
        return first.value, None, "lognormal"
    if first.kind == "name" and left.operators == ("|",) and last.calls("trials") and len(last.parts) == 1:
        if family not in (None, "binomial"):
            raise InputError(f"Only the binomial family has trials, not the {family}.")
        return first.value, last.parts[0], "binomial"
    if left.calls("cbind") and len(left.parts) == 2:
        events, failures = left.parts
        total = failures.parts[0] if failures.operators == ("-",) and failures.parts[1] == events else None
        raise InputError(f'Write {left} as "{events} | trials({total or f"{events} + {failures}"})".')
    raise InputError(f"The left of a formula is y, log(y) with normal errors, or events | trials(n); not {left}.")
