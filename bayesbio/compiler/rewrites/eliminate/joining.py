"""Takes the normal effects of one group, such as an intercept and a slope, together as one multivariate normal vector.

    before:  a[j] ~ Normal(0, s); b[j] ~ Normal(0, t); y[i] ~ Normal(a[g[i]] + b[g[i]] * x[i], sd)
    after:   (a[j], b[j]) ~ MultivariateNormal(0, diag(s^2, t^2))

They may be independent, or each be normal given those before it. Later steps then treat them as any such vector.
"""

from collections import Counter

import numpy as np

from ....model.binding.bound import Draft, new_variable
from ....model.binding.inline import inline
from ....model.binding.ranges import Ranges
from ....model.ir.expressions import (
    ONE,
    ZERO,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    Ref,
    call,
    free_indexes,
    indexes_of,
    names_read,
    walk,
)
from ....model.ir.statements import Define, Distribution, Draw, Statement
from ...structure.affine import linear_parts
from ...structure.graph import FactorGraph
from ...structure.units import sum_all, unit_of, unused_index
from ..pieces import public_name
from ..vectors import MOST_COMPONENTS, Algebra, Matrix, Vector, components, dot


def join_effects(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    for names in _read_together(bound):
        draws = [s for s in bound.statements if isinstance(s, Draw) and s.target.name in names]
        if len(draws) == len(names) and (joined := _joined(draws, bound)) is not None:
            if len(public := dict.fromkeys(public_name(draw, bound) for draw in draws)) > 1:
                notes.append(f"Took {' and '.join(public)} together, as one vector for each group.")
            bound = joined
    return bound, notes


def _is_normal_effect(draw: Draw, bound: Draft) -> bool:
    law = draw.distribution
    plain = bound.is_parameter(draw) and law.family == "Normal" and not law.truncated and bound.count(draw) > 2
    return plain and not bound.constants.is_data(law.arguments["sd"]) and Ranges(bound).of(law.arguments["sd"])[0] >= 0


def _changing(names: set[str], bound: Draft) -> set[str]:
    graph = FactorGraph(bound)
    return graph.changing(graph.writers(*names))


def _read_together(bound: Draft) -> list[set[str]]:
    """The sets of effects of which some observation reads just one element each, all at the same place."""
    names = {s.target.name for s in bound.statements if isinstance(s, Draw) and _is_normal_effect(s, bound)}
    shapes = Counter(bound.shapes[name] for name in names)
    if not (names := {name for name in names if shapes[bound.shapes[name]] > 1}):
        return []
    changing, together = _changing(names, bound), []
    for term in filter(bound.is_likelihood, bound.statements):
        nodes = (node for expr in term.expressions() for node in walk(inline(expr, term.loops, bound, changing)))
        places: dict[str, set[object]] = {}
        for ref in dict.fromkeys(node for node in nodes if isinstance(node, Ref) and node.name in names):
            single = bound.constants.is_data(*ref.indices) and free_indexes(ref) <= {
                member.index for member in term.loops
            }
            place = (bound.shapes[ref.name], unit_of(ref, term, bound).tobytes()) if single else None
            places.setdefault(ref.name, set()).add(place)
        for shared in dict.fromkeys(each for member in places.values() for each in member if each):
            together.append({name for name, member in places.items() if member == {shared}})
    return sorted((member for member in together if 1 < len(member) <= MOST_COMPONENTS), key=len, reverse=True)


def _in_order(draws: list[Draw], bound: Draft) -> list[Draw] | None:
    """Each after those that it depends on. None if one depends on itself, or on another through a third unknown."""
    graph, numbers = FactorGraph(bound), [bound.statements.index(draw) for draw in draws]
    later = {number: graph.descendants(graph.users[number]) for number in numbers}
    between = {
        n for descendants in later.values() for n in descendants if isinstance(bound.statements[n], Draw)
    }.difference(numbers)
    if any(number in later[number] for number in numbers) or graph.descendants(between).intersection(numbers):
        return None
    return [draws[numbers.index(n)] for n in sorted(numbers, key=lambda n: -len(later[n].intersection(numbers)))]


def _location_and_root(draws: list[Draw], algebra: Algebra) -> tuple[Vector, Matrix] | None:
    bound, names = algebra.bound, [draw.target.name for draw in draws]
    changing, location, root = _changing(set(names), bound), list[Expr](), list[Vector]()
    for place, draw in enumerate(draws):
        mean, sd = draw.distribution.arguments.values()
        parts = linear_parts(
            inline(mean, draw.loops, bound, changing),
            lambda expr: not names_read(expr) & changing,
            lambda expr: isinstance(expr, Ref) and expr.name in names and bound.constants.is_data(*expr.indices),
        )
        if parts is None or names_read(sd) & changing:
            return None
        slopes: list[Expr] = [ZERO] * place
        for part in parts:
            if isinstance(part.atom, Ref):
                if part.loops or (unit_of(part.atom, draw, bound) != np.arange(bound.count(draw))).any():
                    return None
                slopes[names.index(part.atom.name)] += part.coefficient
        rest = sum((sum_all(part.coefficient, part.loops) for part in parts if part.atom == ONE), ZERO)
        location.append(rest + dot(slopes, location))
        row = [
            algebra.named("loading", dot(slopes, [earlier_row[column] for earlier_row in root]))
            for column in range(place)
        ]
        root.append([*row, sd, *[ZERO] * (len(draws) - place - 1)])
    return location, root


def _joined(draws: list[Draw], bound: Draft) -> Draft | None:
    if (ordered := _in_order(draws, bound)) is None:
        return None
    loops, size, name = ordered[0].loops, len(draws), ordered[0].target.name
    group = indexes_of(loops)
    ordered = [s.reindexed(loops, dict(zip((part.index for part in s.loops), group, strict=True))) for s in ordered]
    algebra = Algebra(bound, loops, name)
    if (joint := _location_and_root(ordered, algebra)) is None:
        return None
    location, root = joint
    row, column = (Loop(unused_index(hint, bound).name, ZERO, Const(size)) for hint in ("effect", "other"))
    entries = call("stack", *(dot(first, second) for first in root for second in root))
    arguments = {
        "mean": Over((row,), Pick(call("stack", *location), (Index(row.index),))),
        "covariance": Over((row, column), Pick(entries, (Index(row.index) * size + Index(column.index),))),
    }
    vector, place = (
        new_variable(f"{name}_joint", (*loops, row), bound.constants, algebra.shapes, name),
        ordered[0].place,
    )
    law = Distribution("MultivariateNormal", arguments)
    added: list[Statement] = [
        *algebra.statements,
        Draw(target=vector, loops=loops, event=(row,), distribution=law, place=place),
        *(
            Define(target=draw.target, loops=loops, expr=part, place=draw.place)
            for draw, part in zip(ordered, components(vector, size), strict=True)
        ),
    ]
    return bound.with_statements([*(s for s in bound.statements if s not in draws), *added], algebra.shapes)
