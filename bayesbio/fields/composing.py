"""What the fields share when they make one model of several formulas."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..frontends.formulas import FormulaModel
from ..model.builder.model import Model
from ..model.inputs import Inputs
from ..model.ir.expressions import Expr, Ref, fresh, transform
from ..model.ir.statements import Declaration


def renamed(declaration: Declaration, names: Mapping[str, str], *, targets: bool = False) -> Declaration:
    """The declaration with new names in what its statements read and, if `targets`, in what they declare."""

    def rename(expr: Expr) -> Expr:
        return transform(
            expr, lambda node: Ref(names.get(node.name, node.name), node.indices) if isinstance(node, Ref) else node
        )

    statements = [s.map(rename) for s in declaration.statements]
    if not targets:
        return replace(declaration, statements=tuple(statements))
    variables = tuple(replace(v, name=names.get(v.name, v.name)) for v in declaration.variables)
    return replace(
        declaration,
        variables=variables,
        statements=tuple(s.with_value(rename(s.value)) for s in statements),
        regressions=tuple(replace(r, outcome=names.get(r.outcome, r.outcome)) for r in declaration.regressions),
    )


def with_label_prefix(declaration: Declaration, prefix: str) -> Declaration:
    """So that its coefficients can be told from those of another formula."""
    for variable in declaration.variables:
        if (annotation := variable.annotation) and annotation.labels:
            labels = tuple(prefix + label for label in annotation.labels)
            declaration = declaration.annotated(variable.name, replace(annotation, labels=labels))
    return declaration


def has_vague_priors(model: Model) -> bool:
    """Whether it is a formula that asked for vague default priors, which a formula added to it then has too."""
    return isinstance(model, FormulaModel) and model.formula is not None and model.formula.vague


def formula_name(declaration: Declaration, name: str) -> str:
    """What a formula calls its `eta` or `mu`: that, unless a column has taken the name."""
    return fresh(name, {v.name for v in declaration.variables if v.role in ("data", "index", "observed")})


def untyped_columns(model: Model) -> frozenset[str]:
    """The columns of a formula that may hold either numbers or labels, which only the data can decide."""
    return model.undecided if isinstance(model, FormulaModel) else frozenset()


def mean_imputed(covariate: str, inputs: Inputs) -> Inputs:
    """The inputs with a covariate's missing values set to its mean. They only set the scales of default priors."""
    if np.isnan(values := inputs.values[covariate]).all():
        raise InputError(f"{covariate} is missing in every row.")
    complete = {**inputs.values, covariate: np.where(np.isnan(values), np.nanmean(values), values)}
    return replace(
        inputs, values=complete, labels={name: levels for name, levels in inputs.labels.items() if name != covariate}
    )
