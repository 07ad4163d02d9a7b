"""The marginal density of some parameters at one point, from draws and the joint density (Chen 1994).

Each draw is carried to the point, with the other parameters following along their regression on those tested. The
mean change in the joint density gives the ordinate without smoothing, even far beyond the last draw.
"""

import math
from collections.abc import Callable, Mapping

import numpy as np

from ...errors import InputError
from ...inference.exact import Support
from ...inference.quantities import Draws
from ...model.evaluation.primitives import special
from ...model.ir.statements import Draw, Factor
from ...model.tables.densities import family_of, is_discrete, log_density, support
from ...numerics.arrays import Array
from .density import Estimate

INSIDE = 0.9  # the share of a normal approximation to which the weights are confined
LEAST_WEIGHT = 25  # effective draws

type Place = tuple[str, int]  # a variable, and a column of its state


def supports(draws: Draws) -> dict[str, Array]:
    """For each column of the state, its two ends. They are NaN for what cannot move alone: a count or a share."""
    bound = draws.bound
    ends = {name: np.full((math.prod(bound.shapes[name]), 2), np.nan) for name in draws.state}
    for number, s in enumerate(bound.statements):
        if not isinstance(s, Draw) or is_discrete(s.distribution):
            continue
        if not bound.constants.is_data(*(end for end in support(s.distribution) if end is not None)):
            raise InputError(f"The range of {s.target.name} depends on a parameter, so draws cannot give the density.")
        if s.target.name in ends and number in bound.dependencies.writes and not family_of(s.distribution).constraint:
            points = bound.constants.points(s.loops + s.event)
            elements = bound.dependencies.writes[number].ravel()
            for side, (end, open_end) in enumerate(zip(support(s.distribution), (-np.inf, np.inf), strict=True)):
                ends[s.target.name][elements, side] = open_end if end is None else bound.constants.at(end, points)
    return {name: variable_ends[draws.random[name]] for name, variable_ends in ends.items()}


def log_ordinate(draws: Draws, point: Mapping[Place, float], effective_size: Callable[[Array], float]) -> Estimate:
    """The log marginal density at the point. `effective_size` gives the ESS of a series along the draws."""
    ends = supports(draws)
    scales = {
        (name, at): Support(*limits) for name in ends for at, limits in enumerate(ends[name]) if not np.isnan(limits[0])
    }
    if not point.keys() <= scales.keys():
        raise InputError("Draws cannot give the density of one element of a simplex or a covariance matrix.")
    places = [*point, *(place for place in scales if place not in point)]
    free = np.nan_to_num(np.array([scales[name, at].free(draws.state[name][:, at]) for name, at in places]).T)
    target = np.array([scales[place].free(np.array(value)) for place, value in point.items()])
    tested = free[:, : len(point)]
    centred = free - free.mean(axis=0)
    root = np.linalg.cholesky(np.atleast_2d(np.cov(tested.T)))
    standard = np.linalg.solve(root, centred[:, : len(point)].T).T
    slopes = standard.T @ centred / len(free)
    # Among many parameters, the noise in slopes that are really zero would add up.
    noise = (3 if len(places) > 30 else 0) * free.std(axis=0) / math.sqrt(effective_size(tested[:, 0]))
    moved = free + np.linalg.solve(root, (target - tested).T).T @ (slopes * (abs(slopes) > noise))
    moved[:, : len(point)] = target

    state = {name: np.array(values) for name, values in draws.state.items()}
    log_ratio = np.zeros(len(free))
    with np.errstate(all="ignore"):
        for column, (name, at) in enumerate(places):
            scale = scales[name, at]
            before = draws.state[name][:, at]
            state[name][:, at] = after = scale.value(moved[:, column])
            log_ratio += (0 if column < len(point) else np.log(scale.stretch(after))) - np.log(scale.stretch(before))
        log_ratio += _log_joint(Draws(draws.bound, state, draws.count)) - _log_joint(draws)
    squares = (standard**2).sum(axis=1)
    reach = min(2 * special("gammaincinv")(len(point) / 2, INSIDE), *(-standard.min(0)) ** 2, *standard.max(0) ** 2)
    log_weights = -(squares + len(point) * math.log(2 * math.pi)) / 2 - np.log(np.diag(root)).sum()
    log_weights -= np.log(special("gammainc")(len(point) / 2, reach / 2))
    terms = np.where((squares < reach) & np.isfinite(log_ratio), log_weights + log_ratio, -np.inf)
    shares = np.exp(terms - terms.max()) if np.isfinite(terms.max()) else np.zeros(len(terms))
    if not shares.any() or shares.sum() ** 2 / (shares**2).sum() < LEAST_WEIGHT:
        raise InputError("The point lies too far from the draws for them to give its density.")
    return Estimate(
        float(terms.max() + np.log(shares.mean())), float(shares.std() / shares.mean() / effective_size(shares) ** 0.5)
    )


def _log_joint(draws: Draws) -> Array:
    """Missing outcomes count too, since their draws move with the rest."""
    bound = draws.bound
    terms = [
        Factor(target=s.target, loops=s.loops, expr=log_density(s.distribution, s.value)) if isinstance(s, Draw) else s
        for s in bound.statements
        if isinstance(s, Draw | Factor)
    ]
    joined = bound.with_statements([*terms, *(s for s in bound.statements if not isinstance(s, Factor))])
    return np.concatenate(
        [batch_run.log_density for batch_run in draws.runs(joined.needed_by(range(len(terms)), draws.state))]
    )
