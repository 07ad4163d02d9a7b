"""What can be read from a model's priors alone: whether each is proper, and its density."""

from typing import Literal

import numpy as np

from ...compiler.structure.graph import FactorGraph
from ...model.binding.bound import Bound
from ...model.evaluation.evaluator import Evaluator
from ...model.ir.expressions import Const, Expr, Index, Ref, free_indexes, names_read, substitute
from ...model.ir.statements import Declaration, Distribution, Draw, Factor
from ...model.tables.densities import canonical, is_proper, log_density, support
from ...numerics.arrays import Array

type Propriety = Literal["proper", "improper", "possibly improper"]

_X = Ref("@x", (Index("@point"),))


def _at(expr: Expr, x: Array, constants: dict[str, Array]) -> Array:
    with np.errstate(all="ignore"):
        values = Evaluator(constants | {_X.name: x}).evaluate(expr, {"@point": len(x)}).data
    return np.broadcast_to(values, x.shape)


def propriety(distribution: Distribution) -> Propriety:
    """A density that is given only up to a constant is improper if its mass does not die away towards both ends."""
    if is_proper(distribution):
        return "proper"
    standard_form = canonical(distribution)
    if names_read(*standard_form.expressions()) or free_indexes(*standard_form.expressions()):
        return "improper" if standard_form.family == "Flat" and None in support(standard_form) else "possibly improper"
    density = log_density(standard_form, _X)
    for end, inwards in zip(support(standard_form), (1, -1), strict=True):
        edge = -inwards * np.inf if end is None else float(_at(end, np.zeros(1), {})[0])
        if np.isfinite(edge):
            x = edge + inwards * max(abs(edge), 1) * np.array([1e-7, 1e-13])
            distance = abs(x - edge)
        else:
            distance = np.array([1e20, 1e40])
            x = -inwards * distance
        nearer, further = _at(density, x, {}) + np.log(distance)  # the mass for each unit of log distance
        if further > nearer - 1e-5:
            return "improper"
    return "proper"


def doubtful_priors(declaration: Declaration) -> dict[str, Propriety]:
    """The parameters whose priors are not known to be proper. One that a factor adds to is not judged."""
    outcomes = {variable.name for variable in declaration.variables if variable.role == "observed"}
    scored = names_read(*(s.expr for s in declaration.statements if isinstance(s, Factor) and not s.likelihood))
    draws = (s for s in declaration.statements if isinstance(s, Draw) and s.target.name not in outcomes | scored)
    return {s.target.name: verdict for s in draws if (verdict := propriety(s.distribution)) != "proper"}


def fixed_prior(bound: Bound, name: str, element: int) -> Distribution | None:
    """The prior of one element, if it is a scalar distribution that no other parameter and no prior factor enters."""
    dependencies = bound.dependencies
    if name not in dependencies.owner or (number := dependencies.owner[name][element]) < 0:
        return None
    statement = bound.statements[number]
    if not isinstance(statement, Draw) or statement.core or dependencies.reads[number]:
        return None
    factors = [n for n, s in enumerate(bound.statements) if isinstance(s, Factor) and not s.likelihood]
    if number in FactorGraph(bound).ancestors(factors):
        return None
    place = np.unravel_index(dependencies.point[name][element], bound.constants.shape(statement.loops))
    indices = {loop.index: Const(int(at)) for loop, at in zip(statement.loops, place, strict=True)}
    return statement.distribution.map(lambda expr: substitute(expr, indices))


def log_prior_density(bound: Bound, prior: Distribution, x: Array) -> Array:
    """The log density at `x` of a prior from `fixed_prior`. It is -inf outside the support."""
    return np.nan_to_num(_at(log_density(prior, _X), x, dict(bound.constants.arrays)), nan=-np.inf, neginf=-np.inf)
