"""A formula in which one covariate stands for its latent true value."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ...errors import InputError, unknown
from ...frontends.formulas import FormulaModel, formula
from ...frontends.formulas.syntax import names_in, parse
from ...frontends.formulas.terms import expand, is_grouped
from ...model.builder.model import Model
from ...model.inputs import Inputs
from ...model.ir.statements import Declaration
from ..composing import mean_imputed, renamed, with_label_prefix

# By these names `attenuation` finds the correction in a fit, and undoes it.
TRUE = "true_"  # the prefix of a covariate's true value
APPARENT = "p_apparent"  # the probability that a response is classified as 1
ACTUAL = "p_true"  # the probability that it is truly 1


def other_terms(text: str, covariate: str) -> str:
    """The fixed effects that do not involve the covariate. To omit one that it depends on would bias both slopes."""
    products = expand(parse(text)[1]).products
    kept = (p for p in products if not any(is_grouped(n) or n.calls("offset") or covariate in names_in(n) for n in p))
    return " + ".join(":".join(map(str, product)) for product in kept) or "1"


def truth_model(text: str, family: str, covariate: str, inputs: Inputs | None, *, vague: bool) -> Model:
    """The exposure model: a regression of the latent true values, whose parameters are named after them."""
    declaration = _resolved(
        formula(f"`{covariate}` ~ {text}", family=family, vague=vague), covariate, inputs
    ).declaration
    true_name = TRUE + covariate
    names = {v.name: f"{true_name}_{v.name}" for v in declaration.variables if v.role not in ("data", "index")} | {
        covariate: true_name
    }
    declaration = with_label_prefix(renamed(declaration, names, targets=True), f"true {covariate}: ")
    changes: dict[str, Any] = {
        true_name: {"role": "parameter", "description": "true value"},
        f"{true_name}_mu": {"role": "prepared"},
        f"{true_name}_sigma": {"description": "SD of the true values about their regression"},
    }
    return Model.of(
        replace(declaration, variables=tuple(replace(v, **changes.get(v.name, {})) for v in declaration.variables))
    )


def _resolved(model: Model, covariate: str, inputs: Inputs | None) -> Model:
    """The measured values set the scales of the priors. Some may be missing, since they have a distribution."""
    return model.suited_to(mean_imputed(covariate, inputs)) if inputs else Model.of(model.declaration)


def with_latent(
    text: str, covariate: str, options: Mapping[str, Any], measurement: Callable[[Inputs | None], Model]
) -> Model:
    """`measurement` declares the covariate, its true value, and how the two are related."""
    naive = formula(text, **options)
    columns = [variable.name for variable in naive.declaration.variables if variable.role == "data"]
    if covariate not in columns:
        raise unknown("covariate of the formula", covariate, columns)

    def build(inputs: Inputs | None) -> Model:
        error_model = measurement(inputs).declaration
        response_model = renamed(_resolved(naive, covariate, inputs).declaration, {covariate: TRUE + covariate})
        shared = [v for v in response_model.variables if error_model.variable(v.name)]
        if duplicates := [v.name for v in shared if v.name != covariate and v.role not in ("data", "index")]:
            raise InputError(f"{duplicates[0]} is both in the formula and in the model of the measurement.")
        statements = error_model.statements + response_model.statements
        parameters = {
            v.name
            for v in error_model.variables + response_model.variables
            if v.role != "observed" and "row" not in (v.dims or ())
        }
        response_names = {s.target.name for s in response_model.statements}
        ordered = sorted(
            statements, key=lambda s: 2 if s.target.name not in parameters else s.target.name not in response_names
        )
        variables = error_model.variables + tuple(v for v in response_model.variables if v not in shared)
        labels = {**error_model.labels, **response_model.labels}
        equal_sizes = error_model.equal_sizes + response_model.equal_sizes
        corrected = Declaration(
            f"{response_model.name}, corrected",
            variables,
            tuple(ordered),
            labels,
            equal_sizes,
            statistics=error_model.statistics + response_model.statistics,
            regressions=response_model.regressions,
        )
        return Model.of(corrected)

    assert isinstance(naive, FormulaModel)
    provisional = build(None)
    new_columns = {v.name for v in provisional.declaration.variables if v.description == "" and v.role == "data"} - {
        *columns
    }
    return FormulaModel.until_data(provisional, build, (naive.undecided | new_columns) - {covariate})
