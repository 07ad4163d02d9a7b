"""Takes the log of a lognormal outcome, so that everything known of normal outcomes applies to it.

before:  y[i] ~ LogNormal(m[i], s)
after:   log(y[i]) ~ Normal(m[i], s); log density -= log(y[i])
"""

from dataclasses import replace

from ....model.binding.bound import Draft
from ....model.ir.expressions import indexes_of
from ....model.ir.statements import Distribution, Draw, Statement
from ....model.tables.functions import log
from ...structure.units import sum_all
from ..compress.collapse import constant_term


def take_logs(bound: Draft) -> tuple[Draft, list[str]]:
    statements, shapes, constants = list[Statement](), dict[str, tuple[int, ...]](), bound.constants
    for s in bound.statements:
        lognormal = isinstance(s, Draw) and s.distribution.family == "LogNormal" and not s.distribution.truncated
        if not (isinstance(s, Draw) and lognormal and bound.is_observed(s) and bound.count(s) > 1):
            statements.append(s)
            continue
        name, (mean, sd) = bound.declared_name(s.target.name), s.distribution.arguments.values()
        values = constants.at(log(s.target), constants.points(s.loops)).reshape(constants.shape(s.loops))
        logs = constants.add(f"log_{name}", values, *indexes_of(s.loops))
        shapes[logs.name] = values.shape
        statements += [
            replace(s, target=logs, distribution=Distribution("Normal", {"mean": mean, "sd": sd})),
            constant_term(-sum_all(logs, s.loops), name, bound),
        ]
    return (bound.with_statements(statements, shapes) if shapes else bound), []
