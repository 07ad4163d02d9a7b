"""Coefficients of unseen values: the slope on a covariate that is measured with error, or on each subject's effect.

The joint density rises without end as they grow, because the unseen values can then fit each observation at no cost.
The posterior mass is not there. So the search for a mode first leaves the coefficients at 0, and then finds them with
the unseen values held, as regression calibration does.
"""

import math
from typing import NamedTuple

from ...model.binding.bound import Bound
from ...model.binding.ranges import Ranges
from ...model.ir.expressions import Call, Ref, names_read, walk
from .graph import VariableGraph

FEWEST_UNSEEN = 10  # values for each coefficient


class Loadings(NamedTuple):
    coefficients: set[str]
    unseen: set[str]  # the parameters that they multiply


def find_loadings(bound: Bound) -> Loadings:
    names = (s.target.name for s in bound.statements if bound.is_parameter(s))
    sizes = {name: math.prod(bound.shapes[name]) for name in names}
    loadings = Loadings(set(), set())
    if max(sizes.values(), default=0) < FEWEST_UNSEEN:
        return loadings
    graph = VariableGraph.of_definitions(bound.statements)
    ranges = Ranges(bound)

    def may_run_away(name: str) -> bool:
        """A scale is held anyway, and a correlation cannot go far."""
        low, high = ranges.of(Ref(name))
        return bool(low < -1 and high > 1)

    nodes = (node for statement in bound.statements for expr in statement.expressions() for node in walk(expr))
    for pair in (node.args for node in nodes if isinstance(node, Call) and node.function == "multiply"):
        for one, other in (pair, pair[::-1]):
            coefficients = graph.ancestors([one.name]) & sizes.keys() if isinstance(one, Ref) else set()
            if coefficients and isinstance(one, Ref) and all(map(may_run_away, {one.name, *coefficients})):
                least = FEWEST_UNSEEN * max(sizes[name] for name in coefficients)
                if unseen := {name for name in graph.ancestors(names_read(other)) if sizes.get(name, 0) >= least}:
                    loadings.coefficients.update(coefficients)
                    loadings.unseen.update(unseen)
    return loadings
