"""What the fields share when they make one model of several formulas."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..frontends.formulas import FormulaModel
from ..model.builder.model import Model
from ..model.inputs import Inputs
from ..model.ir.expressions import Expr, Ref, transform
from ..model.ir.statements import Declaration


def reading(declaration: Declaration, names: Mapping[str, str], *, targets: bool = False) -> Declaration:
    """With other names in what the statements read and, if `targets`, in what they declare."""

    def rename(expr: Expr) -> Expr:
        return transform(expr, lambda n: Ref(names.get(n.name, n.name), n.indices) if isinstance(n, Ref) else n)

    statements = [s.map(rename) for s in declaration.statements]
    if not targets:
        return replace(declaration, statements=tuple(statements))
    variables = tuple(replace(v, name=names.get(v.name, v.name)) for v in declaration.variables)
    return replace(
        declaration, variables=variables, statements=tuple(s.with_value(rename(s.value)) for s in statements)
    )


def undecided_in(model: Model) -> frozenset[str]:
    return model.undecided if isinstance(model, FormulaModel) else frozenset()


def filled(covariate: str, inputs: Inputs) -> Inputs:
    """With a covariate's missing values at its mean: only to set the scales of default priors."""
    if np.isnan(values := inputs.values[covariate]).all():
        raise InputError(f"{covariate} is missing in every row.")
    whole = {**inputs.values, covariate: np.where(np.isnan(values), np.nanmean(values), values)}
    return replace(inputs, values=whole, labels={k: own for k, own in inputs.labels.items() if k != covariate})
