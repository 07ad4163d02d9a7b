"""Chooses coordinates for a gradient sampler from the shape of the posterior near its mode."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ...compiler.rewrites.eliminate.prune import sampled_part
from ...compiler.rewrites.pieces import public_name
from ...compiler.rewrites.reparameterise.coordinates import (
    LOCATION_SCALE,
    Centring,
    GroupLikelihood,
    non_centre,
    rotate,
    whiten,
)
from ...compiler.rewrites.reparameterise.lone_scales import soften
from ...compiler.rewrites.vectors import is_short_vector
from ...compiler.structure.graph import is_cyclic
from ...compiler.structure.roles import has_lone_scale
from ...model.binding.bound import Bound, new_variable
from ...model.binding.ranges import Ranges
from ...model.compilation.density import LogDensity
from ...model.evaluation.run import dimension, free_slices, run
from ...model.ir.statements import Define, Draw
from ...model.lowering.lower import lower
from ...model.lowering.program import Program
from ...numerics.arrays import Array
from ...numerics.newton import NewtonOptimiser
from .group_likelihoods import group_likelihood, without_prior
from .start import Start

type Points = dict[str, Array]  # constrained values of each parameter, with a row for each point
type Probe = Callable[[Points], tuple[Array, Array]]

FUNNEL_RISK = 0.01  # the posterior probability of a scale at which the prior says more about an effect than the data do
WELL_INFORMED = 10  # effects of which the data say this much more than the prior stay centred
REVERSE_FUNNEL = 4  # where the data say this much more than the prior, a non-centred effect is squeezed
LONGEST_CHAIN = 300  # of effects that depend on each other; non-centring them takes a recurrence
WEAKEST_DIRECTION = 0.2  # a smaller eigenvalue of the curvature, scaled to a unit diagonal, is worth rotating away
MAX_LOADINGS = 2_000_000


@dataclass(frozen=True)
class Tuning:
    bound: Bound
    notes: tuple[str, ...] = ()
    maps: tuple[Callable[[Points], Points], ...] = field(default=())

    def forward(self, points: Points) -> Points:
        """Points of the model that was tuned, in the new coordinates."""
        for change in self.maps:
            points = change(points)
        return points


def tune(bound: Bound, start: Start) -> Tuning:
    tuning = Tuning(bound)
    if start.metric is not None:  # which does the same, and more
        return tuning
    tuning, likelihoods = _non_centred(tuning, start)
    for draw in start.bound.statements:
        vector = isinstance(draw, Draw) and start.bound.is_parameter(draw) and _is_group_vector(draw, start.bound)
        if isinstance(draw, Draw) and (
            likelihood := group_likelihood(draw, start) if vector else likelihoods.get(draw.target.name)
        ):
            tuning = _whitened(tuning, draw, likelihood)
        elif isinstance(draw, Draw) and has_lone_scale(draw, start.bound):
            tuning = _softened(tuning, draw, start)
    return _rotated(tuning, start) if len(start.modes) == 1 else tuning


def _location_and_scale(draw: Draw, bound: Bound, program: Program) -> Probe:
    bound = bound.draft()
    shapes: dict[str, tuple[int, ...]] = {}
    probes = [
        Define(
            target=new_variable(keyword, draw.loops, bound.constants, shapes),
            loops=draw.loops,
            expr=draw.distribution.arguments[keyword],
        )
        for keyword in LOCATION_SCALE[draw.distribution.family]
    ]
    names = [step.name for step in program.parameters]
    probing = lower(
        bound.with_statements((*bound.statements, *probes), shapes).computing(shapes, known=names), known=names
    )

    def evaluate(points: Points) -> tuple[Array, Array]:
        values = run(probing, {name: points[name] for name in names}).variables
        return values[probes[0].target.name], values[probes[1].target.name]

    return evaluate


def _non_centred(tuning: Tuning, start: Start) -> tuple[Tuning, dict[str, GroupLikelihood]]:
    """Non-centre the effects whose scale may well be too small for the data to tell them apart.

    Where it may also be large, neither form suits. The likelihood of those effects is returned, to standardise them by.
    """
    bound, program, likelihoods = start.bound, start.program, dict[str, GroupLikelihood]()
    chosen: dict[str, tuple[Draw, Probe, Centring | None]] = {}
    weights = start.scale_grid[1]
    for draw in bound.statements:
        if not isinstance(draw, Draw) or not bound.is_parameter(draw) or draw.distribution.truncated:
            continue
        keywords, count = LOCATION_SCALE.get(draw.distribution.family), bound.count(draw)
        chained = is_cyclic(draw, bound)
        if keywords is None or count < 3 or (chained and count > LONGEST_CHAIN):
            continue
        scale = draw.distribution.arguments[keywords[1]]
        if bound.constants.is_data(scale) or Ranges(bound).of(scale)[0] < 0:
            continue
        probe, shape = _location_and_scale(draw, bound, program), bound.shapes[draw.target.name]
        scales, ratios = data_weights(draw, start)
        if (weights * (np.median(ratios[1:], axis=1) < 1)).sum(axis=1).max() > FUNNEL_RISK:
            informed = (weights * (ratios[1:].max(axis=1) > REVERSE_FUNNEL)).sum(axis=1).max() > FUNNEL_RISK
            if informed and not chained and (likelihood := group_likelihood(draw, start)):
                likelihoods[draw.target.name] = likelihood
            else:
                chosen[draw.target.name] = draw, probe, None
        elif np.median(ratios[0]) < WELL_INFORMED and not chained:
            centring = Centring((ratios[0] / (1 + ratios[0])).reshape(shape), scales[0].reshape(shape))
            chosen[draw.target.name] = draw, probe, centring
    if not chosen:
        return tuning, likelihoods
    changed, raw = non_centre(tuning.bound, {name: centring for name, (*_, centring) in chosen.items()})

    def forward(points: Points) -> Points:
        moved = {name: values for name, values in points.items() if name not in raw}
        for name, (_, probe, centring) in chosen.items():
            (location, scale), degree = probe(points), centring or Centring(np.zeros(()), np.ones(()))
            moved[raw[name]] = degree.weights * location + (points[name] - location) * (scale / degree.scales) ** (
                degree.weights - 1
            )
        return moved

    notes = (
        f"Non-centred {public_name(draw, bound)}, "
        + ("each element as far as its data are weak." if centring else "about which the data say little.")
        for draw, _, centring in chosen.values()
    )
    return Tuning(changed, tuple(dict.fromkeys(notes)), (forward,)), likelihoods


def data_weights(draw: Draw, start: Start) -> tuple[Array, Array]:
    """Each effect's prior scale, and the ratio of what the data say of it to what its prior says.

    The first row is at the mode, and the others are at the points of `start.scale_grid`.
    """
    points = start.constrained(np.vstack([start.modes[0].point, start.scale_grid[0]]))
    scales = _location_and_scale(draw, start.bound, start.program)(points)[1]
    scales = scales.reshape(len(scales), -1)
    return scales, scales**2 * _information(draw, start)


def _information(draw: Draw, start: Start) -> Array:
    """The curvature of the log density in each element of an effect, without the effect's own prior."""
    program, point = without_prior(draw, start)
    coordinates, moving = free_slices(program)[draw.target.name], np.zeros(dimension(program), bool)
    moving[coordinates] = True
    return (
        NewtonOptimiser(LogDensity(program), moving, most_dense=0)
        .maximise(point[None], iterations=1)[0]
        .scale[coordinates]
        ** -2.0
    )


def _is_group_vector(draw: Draw, bound: Bound) -> bool:
    return (
        is_short_vector(draw, bound) and not is_cyclic(draw, bound) and not bound.constants.is_data(*draw.expressions())
    )


def _whitened(tuning: Tuning, draw: Draw, likelihood: GroupLikelihood) -> Tuning:
    name = draw.target.name
    changed, raw = whiten(tuning.bound, name, likelihood)
    program = lower(sampled_part(changed))

    def forward(points: Points) -> Points:
        others, shape = {each: values for each, values in points.items() if each != name}, points[name].shape
        effects = points[name] if draw.event else points[name][..., None]
        origin, *ends = (
            run(program, others | {raw: np.broadcast_to(corner, shape)}).variables[name].reshape(effects.shape)
            for corner in np.eye(effects.shape[-1] + 1, effects.shape[-1], -1)
        )
        stretch = np.stack(ends, axis=-1) - origin[..., None]  # the map is linear within each group
        return others | {raw: np.linalg.solve(stretch, (effects - origin)[..., None]).reshape(shape)}

    note = f"Standardised each group's {public_name(draw, changed)} by its approximate posterior."
    return Tuning(changed, (*tuning.notes, note), (*tuning.maps, forward))


def _softened(tuning: Tuning, draw: Draw, start: Start) -> Tuning:
    name, errors = draw.target.name, _information(draw, start).reshape(start.bound.shapes[draw.target.name]) ** -0.5
    changed, raw = soften(tuning.bound, name, errors)
    program = lower(sampled_part(changed))

    def forward(points: Points) -> Points:
        others, values = {each: array for each, array in points.items() if each != name}, points[name]
        origin, end = (run(program, others | {raw: np.full(values.shape, x)}).variables[name] for x in (0.0, 1.0))
        return others | {raw: (values - origin) / (end - origin)}

    note = f"Non-centred {public_name(draw, start.bound)} where its prior is narrower than its likelihood."
    return Tuning(changed, (*tuning.notes, note), (*tuning.maps, forward))


def _rotated(tuning: Tuning, start: Start) -> Tuning:
    """Make the unbounded coefficients uncorrelated with each other, and with the group effects."""
    part = sampled_part(tuning.bound)
    program = lower(part)
    slices, old = free_slices(program), free_slices(start.program)
    values = tuning.forward(start.constrained(start.modes[0].point[None]))
    point, moving = np.empty(dimension(program)), np.zeros(dimension(program), bool)
    for step in program.parameters:
        unbounded = step.lower is None and step.upper is None and not step.constraint
        point[slices[step.name]] = values[step.name].ravel() if unbounded else start.modes[0].point[old[step.name]]
        moving[slices[step.name]] = unbounded and step.name not in start.held
    optimiser = NewtonOptimiser(LogDensity(program), moving, most_dense=start.most_dense)
    if not len(optimiser.dense) or len(optimiser.dense) * moving.sum() > MAX_LOADINGS:
        return tuning
    mode = optimiser.maximise(point[None], iterations=1 if start.loadings else 3)[0]  # they would run away
    if mode.directions is None or mode.weakest > WEAKEST_DIRECTION or not np.isfinite(mode.directions).all():
        return tuning
    dense, directions, centre = optimiser.dense, mode.directions, mode.point
    moving_slices = {name: each for name, each in slices.items() if moving[each].all()}
    loadings = {name: directions[each].reshape(*program.shape(name), -1) for name, each in moving_slices.items()}
    centres = {
        name: centre[each].reshape(program.shape(name)) for name, each in moving_slices.items() if each.start in dense
    }
    changed, z, bases = rotate(tuning.bound, centres, loadings)

    def forward(points: Points) -> Points:
        free = np.tile(centre, (len(next(iter(points.values()))), 1))
        for name, each in moving_slices.items():
            free[:, each] = points[name].reshape(len(free), -1)
        rotated = np.linalg.solve(directions[dense], (free - centre)[:, dense].T).T
        residuals = {
            base: points[name] - np.moveaxis(loadings[name] @ rotated.T, -1, 0) for name, base in bases.items()
        }
        return {name: array for name, array in points.items() if name not in moving_slices} | residuals | {z: rotated}

    draws = (s for s in part.statements if isinstance(s, Draw) and s.target.name in centres)
    note = f"Decorrelated {', '.join(dict.fromkeys(public_name(draw, part) for draw in draws))}."
    return replace(tuning, bound=changed, notes=(*tuning.notes, note), maps=(*tuning.maps, forward))
