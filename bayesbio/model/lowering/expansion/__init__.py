"""Expands CAR priors and censored times to the definitions, draws and factors that everything later works on.

    T[i] ~ Exponential(rate), seen at time[i] if death[i] and else censored there

becomes

    log_survival[i] = -rate * time[i]
    log density += where(death[i], log(rate) - rate * time[i], log_survival[i])

The expanded declaration keeps each statement that it replaced, for printing and for the structure of the map.
"""

from dataclasses import replace

from ...ir.statements import Car, CensoredTime, Compound, Declaration, Expansion, Statement
from .car import expand_car
from .censoring import expand_censored_time
from .parts import Parts


def expand(declaration: Declaration) -> Declaration:
    """The same model without compound statements. One that has none is returned as it is."""
    if not any(isinstance(statement, Compound) for statement in declaration.statements):
        return declaration
    taken = {variable.name for variable in declaration.variables}
    taken |= {statement.target.name for statement in declaration.statements}
    variables, labels = list(declaration.variables), dict(declaration.labels)
    expansions = list(declaration.expansions)
    statements: list[Statement] = []
    for statement in declaration.statements:
        if not isinstance(statement, Compound):
            statements.append(statement)
            continue
        parts = Parts(taken)
        if isinstance(statement, Car):
            variable = declaration.variable(statement.target.name)
            expand_car(statement, parts, declaration.origin, variable.dims if variable else None)
        elif isinstance(statement, CensoredTime):
            expand_censored_time(statement, parts)
        statements += (replace(part, place=statement.place) for part in parts.statements)
        variables += parts.variables
        labels |= parts.labels
        expansions.append(Expansion(statement, parts.names))
    return replace(
        declaration,
        variables=tuple(variables),
        statements=tuple(statements),
        labels=labels,
        expansions=tuple(expansions),
    )
