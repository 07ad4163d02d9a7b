"""A formula in which one covariate stands for its unseen true value."""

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
from ..composing import filled, reading

# By these names `attenuation` finds the correction in a fit, and undoes it.
TRUE, APPARENT, ACTUAL = "true_", "p_apparent", "p_true"


def other_terms(text: str, covariate: str) -> str:
    """The fixed terms that do not hold the covariate. Leaving out one that it depends on would bias both slopes."""
    products = expand(parse(text)[1]).products
    kept = (p for p in products if not any(is_grouped(n) or n.calls("offset") or covariate in names_in(n) for n in p))
    return " + ".join(":".join(map(str, product)) for product in kept) or "1"


def truth_model(text: str, family: str, covariate: str, inputs: Inputs | None) -> Model:
    """A regression of the true values, which are its unknowns, with all that it declares named after them."""
    own = _settled(formula(f"`{covariate}` ~ {text}", family=family), covariate, inputs).declaration
    true = TRUE + covariate
    names = {v.name: f"{true}_{v.name}" for v in own.variables if v.role not in ("data", "index")} | {covariate: true}
    own = reading(own, names, targets=True)
    changes: dict[str, Any] = {
        true: {"role": "parameter", "description": "true value"},
        f"{true}_mu": {"role": "prepared"},
        f"{true}_sigma": {"description": "SD of the true values about their regression"},
    }
    return Model.of(replace(own, variables=tuple(replace(v, **changes.get(v.name, {})) for v in own.variables)))


def _settled(model: Model, covariate: str, inputs: Inputs | None) -> Model:
    """The measured values set the scales of the priors. Some may be missing, since they have a distribution."""
    return model.suited_to(filled(covariate, inputs)) if inputs else Model.of(model.declaration)


def with_latent(
    text: str, covariate: str, options: Mapping[str, Any], measurement: Callable[[Inputs | None], Model]
) -> Model:
    """`measurement` declares the covariate, its true value, and how the two are related."""
    naive = formula(text, **options)
    columns = [variable.name for variable in naive.declaration.variables if variable.role == "data"]
    if covariate not in columns:
        raise unknown("covariate of the formula", covariate, columns)

    def build(inputs: Inputs | None) -> Model:
        first = measurement(inputs).declaration
        second = reading(_settled(naive, covariate, inputs).declaration, {covariate: TRUE + covariate})
        shared = [v for v in second.variables if first.variable(v.name)]
        if twice := [v.name for v in shared if v.name != covariate and v.role not in ("data", "index")]:
            raise InputError(f"{twice[0]} is both in the formula and in the model of the measurement.")
        statements = first.statements + second.statements
        few = {
            v.name for v in first.variables + second.variables if v.role != "observed" and "row" not in (v.dims or ())
        }
        outcome = {s.target.name for s in second.statements}
        ordered = sorted(statements, key=lambda s: 2 if s.target.name not in few else s.target.name not in outcome)
        variables = first.variables + tuple(v for v in second.variables if v not in shared)
        labels, ties = {**first.labels, **second.labels}, first.equal_sizes + second.equal_sizes
        corrected = Declaration(
            f"{second.name}, corrected",
            variables,
            tuple(ordered),
            labels,
            ties,
            statistics=first.statistics + second.statistics,
        )
        return Model.of(corrected)

    assert isinstance(naive, FormulaModel)
    provisional = build(None)
    extra = {v.name for v in provisional.declaration.variables if v.description == "" and v.role == "data"} - {*columns}
    return FormulaModel.until_data(provisional, build, (naive.undecided | extra) - {covariate})
