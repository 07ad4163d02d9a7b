"""Finds the parameters that set the spread of other parameters."""

import numpy as np

from ...compiler.rewrites.eliminate.groups import is_per_observation
from ...compiler.rewrites.reparameterise.lone_scales import has_lone_scale
from ...model.binding.bound import Bound
from ...model.binding.graphs import reachable
from ...model.ir.expressions import ZERO, names_read
from ...model.ir.statements import Define, Draw, Statement
from ...model.tables.densities import support

LOCATIONS = ("mean", "meanlog", "location")
SCALES = ("sd", "sdlog", "scale")
DISPERSIONS = (*SCALES, "covariance", "precision", "shape", "size", "df")


def group_scales(bound: Bound) -> set[str]:
    """The parameters that set the spread of other parameters. The joint density is often highest where they vanish."""
    dependencies, found = bound.dependencies, set[int]()
    through = {n: needs for n, needs in dependencies.needs.items() if isinstance(bound.statements[n], Define)}
    latent = {number for number, s in enumerate(bound.statements) if is_per_observation(s, bound)}
    for statement in bound.statements:
        if latent and isinstance(statement, Draw) and bound.is_observed(statement):
            # With an unknown for each observation, the outcome's own scale can vanish in the same way.
            scales = [own for keyword, own in statement.distribution.arguments.items() if keyword in SCALES]
            spread = reachable(dependencies.sources(dependencies.reads_of(statement, scales)), through)
            if (latent - spread) & reachable(dependencies.needs[bound.statements.index(statement)], through):
                found |= spread
        elif latent and bound.is_likelihood(statement):  # a custom term does not say which its scales are
            read = reachable(dependencies.needs[bound.statements.index(statement)], through)
            found |= {n for n in read if _is_positive_scalar(bound.statements[n]) and latent & read}
        if (
            isinstance(statement, Draw)
            and bound.is_parameter(statement)
            and (np.prod(bound.shapes[statement.target.name]) > 2 or has_lone_scale(statement, bound))
        ):
            spreads = [
                argument for keyword, argument in statement.distribution.arguments.items() if keyword not in LOCATIONS
            ]
            found |= reachable(dependencies.sources(dependencies.reads_of(statement, spreads)), through)
    return {bound.statements[number].target.name for number in found if bound.is_parameter(bound.statements[number])}


def dispersions(bound: Bound) -> set[str]:
    """The parameters that reach other terms only through their spread or shape, and never through a location."""
    through, spread, located = dict[str, set[str]](), set[str](), set[str]()
    for statement in bound.statements:
        if isinstance(statement, Draw):
            for keyword, argument in statement.distribution.arguments.items():
                (spread if keyword in DISPERSIONS else located).update(names_read(argument))
        elif isinstance(statement, Define):
            through.setdefault(statement.target.name, set()).update(names_read(statement.expr))
    return group_scales(bound) | (reachable(spread, through) - reachable(located, through))


def _is_positive_scalar(s: Statement) -> bool:
    return isinstance(s, Draw) and not s.loops and not s.event and support(s.distribution)[0] == ZERO


def are_lone_scales(scales: set[str], bound: Bound) -> bool:
    """Whether they only set the spread of single coefficients."""
    others = [s for s in bound.statements if not has_lone_scale(s, bound)]
    read = names_read(*(expr for s in others if not isinstance(s, Define) for expr in s.expressions()))
    through = {s.target.name: names_read(s.expr) for s in others if isinstance(s, Define)}
    return scales.isdisjoint(reachable(read, through))
