"""A covariate with missing values gets a distribution, so that no row is lost and none is filled in by guess."""

from dataclasses import replace

import numpy as np

from ...errors import unknown
from ...frontends.formulas import FormulaModel, formula
from ...model.builder.model import Model
from ...model.inputs import Inputs
from ...model.ir.expressions import Expr, Index, Ref, transform
from ...model.ir.statements import ROW, Declaration, Draw
from .. import outcomes
from ..composing import filled, undecided_in
from . import subjects
from .extending import as_model, few_first, joined, replaced, settled


def with_missing_covariate(
    model: str | Model,
    covariate: str,
    *,
    family: str | None = None,
    given: str | None = None,
    subject: str | None = None,
) -> Model:
    """Return a model that imputes a covariate which is missing at random, from a regression on other covariates.

    A covariate that never changes within a subject is imputed once for each subject.

    Parameters
    ----------
    model : str or Model
        A formula, or a model from a formula or Python, for a table with one row for each measurement.
    covariate : str
        The column that has missing values.
    family : str, optional
        The family of its regression. The default is binomial if it holds only 0 and 1, and otherwise normal.
    given : str, optional
        The terms of its regression, such as "age + sex". The default is the model's complete covariates.
    subject : str, optional
        The column that labels the subjects. The default is the one grouping factor that has random effects.

    Returns
    -------
    Model
        The names of the new parameters begin with the name of the covariate.

    Examples
    --------
    >>> from bayesbio.fields import longitudinal
    >>> model = longitudinal.with_missing_covariate("score ~ week + bmi + (1 | patient)", "bmi", given="age")
    >>> [v.name for v in model.declaration.variables if v.role == "parameter" and v.name.startswith("bmi")]
    ['bmi_intercept', 'bmi_beta_age', 'bmi_sigma']
    """
    base = as_model(model)
    who = subjects.subject_of(base.declaration, subject)
    if covariate not in (known := [v.name for v in base.declaration.variables if v.role == "data" and v.dims]):
        raise unknown("covariate of the model", covariate, known)

    def regression(terms: str, own_family: str | None) -> Model:
        return formula(f"`{covariate}` ~ {terms}", family=own_family)

    def build(inputs: Inputs | None) -> Model:
        whole = filled(covariate, inputs) if inputs else None
        own, steady, terms, binary = settled(base, whole), False, given, False
        response = outcomes.response(own.declaration)
        subjects.labels(own, who)
        if inputs:
            values = inputs.values[covariate]
            steady = subjects.differing_row(covariate, who, inputs) is None
            binary = bool(np.isin(values[~np.isnan(values)], (0, 1)).all())
            terms = given or _others(own.declaration, covariate, who if steady else None, inputs)
        described = settled(regression(terms or "1", family or ("binomial" if binary else None)), whole)
        if inputs and steady:
            subjects.refuse_changes(subjects.columns(described.declaration), who, inputs, f"{covariate} does not")
        rest = tuple(variable for variable in own.declaration.variables if variable.name != covariate)
        own = Model.of(replace(own.declaration, variables=rest))
        own = joined(own, described, f"{covariate}_", lambda name: name == covariate)
        own = replaced(own, response, response).copy(f"{base.name}, {covariate} imputed")
        return few_first(_once_each(own, covariate, who) if steady else own)

    new = {name for name in undecided_in(regression(given or "1", family)) if not base.declaration.variable(name)}
    return FormulaModel.until_data(build(None), build, (undecided_in(base) | new) - {covariate})


def _others(declaration: Declaration, covariate: str, subject: str | None, inputs: Inputs) -> str:
    """The complete covariates and factors: with a `subject`, those that do not change within one."""
    names = (
        v.name
        for v in declaration.variables
        if v.dims == (ROW,) and (v.role == "data" or v.name in declaration.labels) and v.name in inputs.values
    )
    varying = (name for name in names if name != covariate and np.ptp(inputs.values[name]) > 0)  # not so with a NaN
    steady = (name for name in varying if subject is None or subjects.differing_row(name, subject, inputs) is None)
    return " + ".join(f"`{name}`" for name in steady)


def _once_each(model: Model, covariate: str, subject: str) -> Model:
    def by_subject(node: Expr) -> Expr:
        return (
            Ref(covariate, (Ref(subject, node.indices),)) if isinstance(node, Ref) and node.name == covariate else node
        )

    first, _ = subjects.previous_rows(model, subject)
    statements = [s.map(lambda expr: transform(expr, by_subject)) for s in model.declaration.statements]
    for place, statement in enumerate(statements):
        if isinstance(statement, Draw) and statement.target.name == covariate:
            own = statement.with_value(by_subject(Ref(covariate, (Index(ROW),))))
            statements[place] = subjects.only_where(own, first.expr)
    variables = (replace(v, dims=(subject,)) if v.name == covariate else v for v in model.declaration.variables)
    return Model.of(replace(model.declaration, variables=tuple(variables), statements=tuple(statements)))
