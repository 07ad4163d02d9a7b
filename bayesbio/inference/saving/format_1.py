"""Format 1 did not record the roles of a formula's parameters. Its names and descriptions, now frozen, tell them."""

import itertools
from dataclasses import replace

from ...frontends.formulas.families import ratio_of
from ...frontends.formulas.wording import TIMES
from ...model.inputs import Inputs
from ...model.ir.annotations import Annotation, Ratio, Regression, Role
from ...model.ir.expressions import Call
from ...model.ir.statements import EVENT, Declaration, Define, Distribution, Draw, Variable

_FAMILIES = {
    "Normal": "normal", "StudentT": "student-t", "LogNormal": "lognormal", "Gamma": "gamma", "Beta": "beta",
    "Bernoulli": "binomial", "Binomial": "binomial", "Poisson": "poisson", "NegativeBinomial": "negative-binomial",
}  # fmt: skip
_LINKS = {"exp": "log", "inv_logit": "logit", "phi": "probit", "inv_cloglog": "cloglog"}
_SURVIVAL_RATIOS: dict[str, Ratio] = {
    **dict.fromkeys(("weibull", "exponential", "piecewise", "cox"), "hazard ratio"),
    **dict.fromkeys(("weibull-aft", "lognormal", "loglogistic"), "time ratio"),
}
_ROLES: dict[Role, tuple[str, ...]] = {
    "intercept": ("intercept",),
    "coefficient": ("beta_",),
    "ratio": ("hazard_ratio_", "time_ratio_"),
    "scale": ("sd_", "var_", "sigma"),
    "correlation": ("cor_", "rho_"),
    "auxiliary": ("nu", "shape", "phi", "size", "p_zero"),
    "group effect": ("b_",),
    "baseline": ("increment", "log_hazard"),
}


def with_annotations(declaration: Declaration, inputs: Inputs) -> Declaration:
    """Only a model that is named by its formula changes. The roles in any other are inferred when they are needed."""
    if "~" not in declaration.name or declaration.origin or not (regression := _regression(declaration, inputs)):
        return declaration
    ratio = ratio_of(regression.family, regression.link) if regression.link else _SURVIVAL_RATIOS[regression.family]
    for variable in declaration.variables:
        role = next((role for role, starts in _ROLES.items() if variable.name.startswith(starts)), None)
        if role and variable.role in ("parameter", "derived"):
            about = _coefficient(variable, declaration, ratio) if role == "coefficient" else Annotation(role)
            declaration = declaration.annotated(variable.name, about)
    return replace(declaration, regressions=(regression,))


def _regression(declaration: Declaration, inputs: Inputs) -> Regression | None:
    effects = (v for v in declaration.variables if v.role == "parameter" and v.name.startswith("b_"))
    dims = dict.fromkeys(v.dims[0] for v in effects if v.dims and len(v.dims) == 1)
    groups = tuple((dim, len(inputs.labels[dim])) for dim in dims if dim in inputs.labels)
    if declaration.variable(EVENT):
        family = declaration.name.rpartition(", ")[2]
        return Regression("Surv", family, "", groups) if family in _SURVIVAL_RATIOS else None
    outcomes = [v.name for v in declaration.variables if v.role == "observed"]
    statements = {statement.target.name: statement for statement in declaration.statements}
    if len(outcomes) != 1 or not isinstance(mean := statements.get("mu"), Define):
        return None
    likelihood = statements[outcomes[0]]
    if not isinstance(likelihood, Draw) or not (family := _family(likelihood.distribution)):
        return None
    link = _LINKS.get(mean.expr.function) if isinstance(mean.expr, Call) else None
    return Regression(outcomes[0], family, link or "identity", groups) if link or "eta" not in statements else None


def _family(distribution: Distribution) -> str:
    if distribution.components:
        counts = _family(distribution.components[-1])
        return f"zero-inflated-{counts}" if counts in ("poisson", "negative-binomial") else ""
    return _FAMILIES.get(distribution.family, "")


def _coefficient(variable: Variable, declaration: Declaration, ratio: Ratio) -> Annotation:
    """Its description is "against arm = a", "coefficient of log(x)" or empty."""
    dims = variable.dims or ()
    stem = variable.name.removeprefix("beta_")
    term = variable.description.removeprefix("coefficient of ") if "coefficient of " in variable.description else stem
    contrasts = all("_contrast" in dim for dim in dims)
    if not dims:
        labels: tuple[str, ...] = (term.replace(":", TIMES),)
    elif (
        len(dims) == 1
        and (reference := variable.description.removeprefix(f"against {stem} = ")) != variable.description
    ):
        labels = tuple(f"{stem} ({level} vs {reference})" for level in declaration.labels[dims[0]])
    else:
        cells = itertools.product(*(declaration.labels[dim] for dim in dims))
        labels = tuple(f"{term} ({', '.join(cell)})" for cell in cells)
    is_curve = term.startswith("the linear part")
    interaction = ":" in term or (bool(dims) and not variable.description.startswith(f"against {stem} = "))
    has_ratio = contrasts and not is_curve
    return Annotation("coefficient", labels, ratio if has_ratio else "", term, interaction and has_ratio)
