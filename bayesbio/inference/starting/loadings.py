"""Coefficients of unseen effects, such as those by which a joint model's hazard depends on each subject's slope.

The joint density rises without end as they grow, because the effects can then fit each observation at no cost. The
posterior mass is not there, so the search for a mode leaves them at 0.
"""

from ...model.binding.bound import Bound
from ...model.binding.graphs import reachable
from ...model.ir.expressions import ONE, ZERO, Call, Ref, names_read, walk
from ...model.ir.statements import Draw, Factor

FEWEST_EFFECTS = 10


def loadings(bound: Bound) -> set[str]:
    """Where `rewrites/sharing.py` has left standard noise beside a marginal likelihood."""
    normal = [s for s in bound.statements if isinstance(s, Draw) and bound.is_parameter(s)]
    normal = [s for s in normal if s.distribution.family == "Normal" and not s.distribution.truncated]
    many = [s for s in normal if bound.count(s) >= FEWEST_EFFECTS]
    noise = [s.target.name for s in many if tuple(s.distribution.arguments.values()) == (ZERO, ONE)]
    if not noise or not any(isinstance(s, Factor) and s.likelihood for s in bound.statements):
        return set()
    users: dict[str, list[str]] = {}
    for statement in bound.statements:
        for name in names_read(*statement.expressions()):
            users.setdefault(name, []).append(statement.target.name)
    unseen = reachable(noise, users)
    few = {s.target.name for s in normal if s not in many and bound.constants.is_data(*s.expressions())}
    nodes = (node for statement in bound.statements for expr in statement.expressions() for node in walk(expr))
    products = [node.args for node in nodes if isinstance(node, Call) and node.function == "multiply"]
    return {
        one.name
        for pair in products
        for one, other in (pair, pair[::-1])
        if isinstance(one, Ref) and one.name in few and names_read(other) & unseen
    }
