"""Conditions normal effects on the measurements to which they are conjugate, where something else reads them too.

    before:  b[j] ~ Normal(0, s); y[i] ~ Normal(b[g[i]], sd); time[j] ~ Exponential(exp(b[j]))
    after:   z[j] ~ Normal(0, 1); b[j] = E(b[j] | y) + SD(b[j] | y) * z[j]; y has its marginal density

A joint model's effects cannot be integrated out, because the hazard shares them. But given the measurements alone
they are normal, so each is its conditional mean plus standard noise, and the measurements have their marginal density.
"""

from collections.abc import Iterator
from dataclasses import replace

from ....model.binding.bound import Draft, new_variable
from ....model.ir.expressions import ONE, ZERO, names_read
from ....model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ...structure.graph import FactorGraph
from ..pieces import public_name
from .groups import Dependents, _may_be_conjugate, _use
from .marginals import Integration, Use
from .prune import sampled_part

FEWEST_REPEATS = 2  # measurements for each group
_NORMAL = ("Normal", "MultivariateNormal")


def condition_shared_effects(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    for draw in [s for s in bound.statements if isinstance(s, Draw) and s.distribution.family in _NORMAL]:
        if _may_be_conjugate(draw, bound) and not draw.distribution.truncated and (uses := _measurements(draw, bound)):
            notes.append(f"Sampled {public_name(draw, bound)} as departures from what the measurements say of them.")
            bound = _with_noise_sampled(Integration(bound, draw, uses).result(), bound)
    return bound, notes


def _measurements(draw: Draw, bound: Draft) -> list[Use]:
    """The conjugate ones, if a custom likelihood or a missing measurement also reads the effects."""
    part = sampled_part(bound)
    graph, statements = FactorGraph(part), part.statements
    if (effects := graph.number(draw)) is None:
        return []
    if effects in (later := graph.descendants(graph.users[effects], stopping_at=_seen(part))):
        return []
    reached = [statements[number] for number in sorted(later)]
    terms = [s for s in reached if isinstance(s, Draw) and bound.is_observed(s) and not s.distribution.truncated]
    changing = {draw.target.name, *(statements[n].target.name for n in later.difference(_seen(part)))}
    uses = [use for term in terms if (use := _use(term, draw, Dependents(terms, part, changing), bound))]
    measured = [_unknowns(use.original, bound) for use in uses]
    shared = any(
        s.likelihood if isinstance(s, Factor) else bound.is_parameter(s) and _unknowns(s, bound) in measured
        for s in reached
    )
    return uses if shared and sum(bound.count(u.original) for u in uses) >= FEWEST_REPEATS * bound.count(draw) else []


def _unknowns(statement: Statement, bound: Draft) -> set[str]:
    return {name for name in names_read(*statement.expressions()) if name not in bound.constants}


def _seen(bound: Draft) -> set[int]:
    return {number for number, statement in enumerate(bound.statements) if bound.is_likelihood(statement)}


def _with_noise_sampled(integrated: Draft, before: Draft) -> Draft:
    shapes: dict[str, tuple[int, ...]] = {}

    def sampled(statement: Statement) -> Iterator[Statement]:
        if not (isinstance(statement, Draw) and statement.simulated) or any(statement is s for s in before.statements):
            yield statement
        elif statement.target.name not in before.shapes:
            yield replace(statement, simulated=False)
        else:
            (mean, sd), loops = statement.distribution.arguments.values(), statement.loops
            noise = new_variable(
                f"{statement.target.name}_noise", loops, integrated.constants, shapes, statement.target.name
            )
            yield Draw(target=noise, loops=loops, distribution=Distribution("Normal", {"mean": ZERO, "sd": ONE}))
            yield Define(target=statement.target, loops=loops, expr=mean + sd * noise, place=statement.place)

    return integrated.with_statements([new for old in integrated.statements for new in sampled(old)], shapes)
