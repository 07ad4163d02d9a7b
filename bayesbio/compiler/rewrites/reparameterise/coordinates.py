"""Changes of variable that make a posterior easier to explore. Whether one helps is judged in `inference/starting`.

before:  b[j] ~ Normal(m, s)
after:   b_raw[j] ~ Normal(0, 1); b[j] = m + s * b_raw[j]
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ....model.binding.bound import Bound, new_variable
from ....model.ir.expressions import ONE, ZERO, Const, Expr, Index, Over, Ref, element, indexes_of
from ....model.ir.statements import Define, Distribution, Draw, Factor, Statement
from ....model.tables.continuous import LOG_ROOT_TWO_PI
from ....model.tables.densities import log_density
from ....model.tables.functions import exp, log, log1p, log_rising, total
from ....numerics.arrays import Array
from ...structure.units import sum_all, unused_index
from ..vectors import Algebra, Update, Vector, components, dot, unlisted

# The keywords of the location and the scale.
LOCATION_SCALE = {"Normal": ("mean", "sd")} | dict.fromkeys(("StudentT", "Laplace", "Logistic"), ("location", "scale"))


@dataclass(frozen=True)
class Centring:
    """How far each element of an effect stays centred, from 0 to 1, and the typical value of its scale."""

    weights: Array
    scales: Array


def non_centre(bound: Bound, effects: Mapping[str, Centring | None]) -> tuple[Bound, dict[str, str]]:
    """Sample `effect_raw` and define the effect from it. Also returns the new names.

    With no `Centring`, the raw effect has location 0 and scale 1. With one, it keeps the share `weights` of its
    location, and that power of its scale (Gorinova, Moore and Hoffman 2020).
    """
    bound = bound.draft()
    statements, shapes, raw_names = list[Statement](), dict[str, tuple[int, ...]](), {}
    for s in bound.statements:
        if not (isinstance(s, Draw) and (name := s.target.name) in effects):
            statements.append(s)
            continue
        keywords, raw = (
            LOCATION_SCALE[s.distribution.family],
            new_variable(f"{name}_raw", s.loops, bound.constants, shapes, name),
        )
        location, scale = (s.distribution.arguments[keyword] for keyword in keywords)
        kept: tuple[Expr, Expr] = (ZERO, ONE)
        if (centring := effects[name]) is not None:
            weight = bound.constants.add(f"{name}_centring", centring.weights, *s.target.indices)
            typical = bound.constants.add(f"{name}_typical_scale", centring.scales, *s.target.indices)
            raw_scale = new_variable(f"{name}_raw_scale", s.loops, bound.constants, shapes)
            statements.append(Define(target=raw_scale, loops=s.loops, expr=exp(weight * (log(scale) - log(typical)))))
            kept, scale = (
                (ZERO if location == ZERO else weight * location, typical * raw_scale),
                scale / raw_scale / typical,
            )
        raw_names[name], arguments = raw.name, {**s.distribution.arguments, **dict(zip(keywords, kept, strict=True))}
        statements += [
            replace(s, target=raw, distribution=Distribution(s.distribution.family, arguments)),
            Define(target=s.target, loops=s.loops, expr=location + scale * (raw - kept[0]), place=s.place),
        ]
    return bound.with_statements(statements, shapes).finished(), raw_names


@dataclass(frozen=True)
class GroupLikelihood:
    """For each group, the log likelihood of its effects b is roughly `score @ b - b @ information @ b / 2`."""

    information: Array
    score: Array  # where the coefficients are zero
    loadings: Mapping[str, Array]  # its slopes in them


def _standard_log_density(law: Distribution, values: Vector) -> Expr:
    """At location 0 and scale 1."""
    if keywords := LOCATION_SCALE.get(law.family):
        return log_density(replace(law, arguments={**law.arguments, keywords[0]: ZERO, keywords[1]: ONE}), values[0])
    squares, size = dot(values, values), len(values)
    if (df := law.arguments.get("df")) is None:
        return -0.5 * squares - size * LOG_ROOT_TWO_PI
    return log_rising(0.5 * df, 0.5 * size) - 0.5 * (size * log(math.pi * df) + (df + size) * log1p(squares / df))


def whiten(bound: Bound, name: str, likelihood: GroupLikelihood) -> tuple[Bound, str]:
    """Sample, for each group, a vector that would be standard normal if `likelihood` were exact. Also returns its name.

    It is the non-centred effect where the prior is narrow and the centred one where it is wide, so there is no funnel.
    """
    bound = bound.draft()
    draw = next(s for s in bound.statements if isinstance(s, Draw) and s.target.name == name)
    algebra, constants, group = Algebra(bound, draw.loops, name, draw.place), bound.constants, indexes_of(draw.loops)
    law, keywords = draw.distribution, LOCATION_SCALE.get(draw.distribution.family)
    root = [[law.arguments[keywords[1]]]] if keywords else algebra.root(draw)
    places, centre = range(len(root)), list(law.arguments.values())[-2]
    location = [law.arguments[keywords[0]]] if keywords else [unlisted(element(centre, Const(i))) for i in places]
    information = [
        [constants.add(f"{name}_information", likelihood.information[..., i, j], *group) for j in places]
        for i in places
    ]
    score: list[Expr] = [constants.add(f"{name}_score", likelihood.score[..., i], *group) for i in places]
    for coefficient, loading in likelihood.loadings.items():
        sizes = enumerate(bound.shapes[coefficient])
        loops = tuple(constants.loop(unused_index(f"axis{at}", bound).name, size, "n_axis") for at, size in sizes)
        for i in places:
            slope = constants.add(f"{name}_loading", loading.take(i, len(group)), *group, *indexes_of(loops))
            score[i] += sum_all(slope * Ref(coefficient, indexes_of(loops)), loops)
    score = [algebra.named(f"score_{i}", score[i] - dot(information[i], location)) for i in places]
    update = Update(algebra, root, information, score)
    raw = new_variable(f"{name}_raw", draw.loops + draw.event, constants, algebra.shapes, name)
    noise, targets = ([each] if keywords else components(each, len(places)) for each in (raw, draw.target))
    standard = update.standardised(noise)
    algebra.statements.insert(0, Draw(target=raw, loops=draw.loops + draw.event, distribution=Distribution("Flat")))
    algebra.define(targets, update.effects(location, standard))
    log_prior = _standard_log_density(law, standard) - 0.5 * update.log_determinant  # with the Jacobian
    algebra.add_term("prior", log_prior, likelihood=False)
    return algebra.replacing(draw).finished(), raw.name


def rotate(
    bound: Bound, centres: Mapping[str, Array], loadings: Mapping[str, Array]
) -> tuple[Bound, str, dict[str, str]]:
    """Sample one new vector `z`, with each unbounded parameter in `loadings` defined as a base plus `loading @ z`.

    The base is the constant in `centres` if there is one, and otherwise a new parameter of the same shape.
    Also returns the name of `z`, and those of the new bases.
    """
    bound = bound.draft()
    constants, shapes, bases = bound.constants, dict[str, tuple[int, ...]](), {}
    axis = constants.loop(
        unused_index("direction", bound).name, next(iter(loadings.values())).shape[-1], "n_directions"
    )
    z = new_variable("rotated", (axis,), constants, shapes)
    statements: list[Statement] = [Draw(target=z, loops=(axis,), distribution=Distribution("Flat"))]
    for s in bound.statements:
        if not (isinstance(s, Draw) and (name := s.target.name) in loadings):
            statements.append(s)
            continue
        loops = s.loops + s.event
        if name in centres:
            base = constants.add(f"{name}_centre", centres[name], *s.target.indices)
        else:
            base = new_variable(f"{name}_residual", loops, constants, shapes, name)
            bases[name] = base.name
            statements.append(Draw(target=base, loops=loops, distribution=Distribution("Flat")))
        loading = constants.add(f"{name}_loading", np.asarray(loadings[name]), *s.target.indices, Index(axis.index))
        statements += [
            Define(target=s.target, loops=loops, expr=base + total(Over((axis,), loading * z))),
            Factor(
                target=s.target,
                loops=s.loops,
                expr=log_density(s.distribution, s.value),
                likelihood=False,
                place=s.place,
            ),
        ]
    return bound.with_statements(statements, shapes).finished(), z.name, bases
