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
from ..composing import has_vague_priors, mean_imputed, untyped_columns
from . import subjects
from .extending import checked_model, joined, parameters_before_effects, replaced, resolved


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
    base = checked_model(model)
    subject_column = subjects.subject_of(base.declaration, subject)
    if covariate not in (covariates := [v.name for v in base.declaration.variables if v.role == "data" and v.dims]):
        raise unknown("covariate of the model", covariate, covariates)

    def regression(terms: str, covariate_family: str | None) -> Model:
        return formula(f"`{covariate}` ~ {terms}", family=covariate_family, vague=has_vague_priors(base))

    def build(inputs: Inputs | None) -> Model:
        complete = mean_imputed(covariate, inputs) if inputs else None
        combined = resolved(base, complete)
        terms = given
        time_invariant = binary = False
        response = outcomes.response(combined.declaration)
        subjects.labels(combined, subject_column)
        if inputs:
            values = inputs.values[covariate]
            time_invariant = subjects.differing_row(covariate, subject_column, inputs) is None
            binary = bool(np.isin(values[~np.isnan(values)], (0, 1)).all())
            terms = given or _complete_covariates(
                combined.declaration, covariate, subject_column if time_invariant else None, inputs
            )
        covariate_model = resolved(regression(terms or "1", family or ("binomial" if binary else None)), complete)
        if inputs and time_invariant:
            subjects.refuse_changes(
                subjects.columns(covariate_model.declaration), subject_column, inputs, f"{covariate} does not"
            )
        other_variables = tuple(variable for variable in combined.declaration.variables if variable.name != covariate)
        combined = Model.of(replace(combined.declaration, variables=other_variables))
        combined = joined(combined, covariate_model, f"{covariate}_", lambda name: name == covariate)
        combined = replaced(combined, response, response).copy(f"{base.name}, {covariate} imputed")
        return parameters_before_effects(
            _one_value_per_subject(combined, covariate, subject_column) if time_invariant else combined
        )

    new_columns = {
        name for name in untyped_columns(regression(given or "1", family)) if not base.declaration.variable(name)
    }
    return FormulaModel.until_data(build(None), build, (untyped_columns(base) | new_columns) - {covariate})


def _complete_covariates(declaration: Declaration, covariate: str, subject: str | None, inputs: Inputs) -> str:
    """The complete covariates and factors: with a `subject`, those that do not change within one."""
    names = (
        v.name
        for v in declaration.variables
        if v.dims == (ROW,) and (v.role == "data" or v.name in declaration.labels) and v.name in inputs.values
    )
    varying = (name for name in names if name != covariate and np.ptp(inputs.values[name]) > 0)  # not so with a NaN
    usable = (name for name in varying if subject is None or subjects.differing_row(name, subject, inputs) is None)
    return " + ".join(f"`{name}`" for name in usable)


def _one_value_per_subject(model: Model, covariate: str, subject: str) -> Model:
    def by_subject(node: Expr) -> Expr:
        return (
            Ref(covariate, (Ref(subject, node.indices),)) if isinstance(node, Ref) and node.name == covariate else node
        )

    is_first, _ = subjects.previous_rows(model, subject)
    statements = [s.map(lambda expr: transform(expr, by_subject)) for s in model.declaration.statements]
    for position, statement in enumerate(statements):
        if isinstance(statement, Draw) and statement.target.name == covariate:
            per_subject = statement.with_value(by_subject(Ref(covariate, (Index(ROW),))))
            statements[position] = subjects.only_where(per_subject, is_first.expr)
    variables = (replace(v, dims=(subject,)) if v.name == covariate else v for v in model.declaration.variables)
    return Model.of(replace(model.declaration, variables=tuple(variables), statements=tuple(statements)))
