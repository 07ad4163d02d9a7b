"""Takes what no observation depends on away from the sampler. It is simulated afterwards, from each draw.

before:  y[i] ~ Normal(mu, sd); y_new ~ Normal(mu, sd)
after:   y[i] ~ Normal(mu, sd); y_new is drawn afterwards
"""

from dataclasses import replace

import numpy as np

from ....errors import InputError
from ....model.binding.bound import Bound, Draft, restrict
from ....model.binding.checks import located
from ....model.ir.statements import Define, Draw, Factor, Statement
from ....model.tables.densities import is_proper, support


def _is_root(statement: Statement, bound: Bound) -> bool:
    improper = isinstance(statement, Draw) and not is_proper(statement.distribution)
    return improper or isinstance(statement, Factor) or bound.is_observed(statement)


def sampled_part[B: Bound](bound: B) -> B:
    """The statements that make up the engine's log density."""
    return bound.needed_by(n for n, s in enumerate(bound.statements) if _is_root(s, bound) or bound.is_parameter(s))


def simulate_leaves(bound: Draft) -> tuple[Bound, list[str]]:
    dependencies = bound.dependencies
    needed = dependencies.backward(n for n, statement in enumerate(bound.statements) if _is_root(statement, bound))
    _refuse_unused_flat_priors(bound)
    late: dict[str, np.ndarray] = {}
    for number, statement in enumerate(bound.statements):
        if bound.is_parameter(statement) and not needed[number].all():
            marks = late.setdefault(
                statement.target.name, np.zeros(len(dependencies.owner[statement.target.name]), int)
            )
            marks[dependencies.writes[number][~needed[number]]] = 1
    names = list(late)
    reached = dependencies.forward(late, 0, lambda number: isinstance(bound.statements[number], Define))
    statements: list[Statement] = []
    for number, statement in enumerate(bound.statements):
        keep, hint = needed[number], statement.target.name
        if isinstance(statement, Draw) and bound.is_parameter(statement):
            statements += restrict(statement, keep, bound.constants, f"{hint}_sampled")
            statements += restrict(replace(statement, simulated=True), ~keep, bound.constants, f"{hint}_new")
        elif number in reached and reached[number].any():
            keep = reached[number] == 0  # a statement that stays whole may read a point that nothing needs
            statements += restrict(statement, keep, bound.constants, hint)
            statements += restrict(statement, ~keep, bound.constants, f"{hint}_new")
        else:
            statements.append(statement)
    notes = [f"Simulated {', '.join(names)} after sampling, where no observation depends on it."] if names else []
    return bound.with_statements(statements), notes


def _refuse_unused_flat_priors(bound: Bound) -> None:
    informed = bound.dependencies.backward(
        n for n, s in enumerate(bound.statements) if isinstance(s, Factor) or bound.is_observed(s)
    )
    for number, statement in enumerate(bound.statements):
        if not isinstance(statement, Draw) or statement.distribution.family not in ("Flat", "PowerLaw"):
            continue
        unbounded = None in support(statement.distribution) and not statement.distribution.truncated
        unbounded |= statement.distribution.family == "Flat" and None in support(statement.distribution)
        if bound.is_parameter(statement) and unbounded and not informed[number].all():
            element = int(bound.dependencies.writes[number][informed[number].argmin(), 0])
            with located(statement):
                raise InputError(
                    f"{bound.element_name(statement.target.name, element)} has an improper prior and no observation "
                    "depends on it, so its posterior is improper too. Give it a proper prior."
                )
