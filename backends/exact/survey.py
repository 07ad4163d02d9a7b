"""Looks for mass that a grid about the mode could miss: in further modes, in narrow spikes and in the far tails."""

import itertools
from dataclasses import dataclass

import numpy as np

from bayesbio.inference.plan import Plan
from bayesbio.inference.starting.candidates import Candidates, is_peak
from bayesbio.inference.starting.tails import endless_rays, rays
from bayesbio.model.compilation.density import LogDensity, log_density
from bayesbio.model.evaluation.run import free_slices
from bayesbio.model.lowering.program import Program
from bayesbio.numerics.arrays import Array
from bayesbio.numerics.newton import Mode, NewtonOptimiser

from .grid import Frame

SEARCHES = 8


@dataclass(frozen=True, eq=False)
class Survey:
    """Points off the grid, as `t`, with their log densities. The grid must account for every one."""

    frame: Frame
    t: Array
    logs: Array
    diverges: bool  # along some ray the mass is still not falling where the density can last be computed


def survey(plan: Plan) -> Survey:
    program, modes = plan.program, plan.start.modes
    top, size = modes[0], len(modes[0].point)
    frame = _frame(program, top)
    alone = np.diag(1 / np.linalg.norm(np.linalg.inv(frame.root), axis=0))
    outward, moving = rays(top.point, frame.root, alone[: size * (size > 1)])
    lines = [*outward, *Candidates(plan.sampled, program, free_slices(program), top.point).lines(top.point)]
    mirrors = [
        np.multiply(signs, top.point[list(order)])
        for signs in itertools.product((-1, 1), repeat=size)
        for order in itertools.permutations(range(size))
    ]
    points = np.vstack([*lines, mirrors, [mode.point for mode in modes]])
    values = log_density(program, points)
    along = np.split(values, np.cumsum([len(line) for line in lines]))[:-1]
    peaks = np.flatnonzero(np.concatenate([is_peak(line) for line in along]))
    peaks = peaks[abs(frame.locate(points[peaks])).max(axis=1) > 1]
    if len(peaks):
        starts = points[peaks[np.argsort(-values[peaks])[:SEARCHES]]]
        further = NewtonOptimiser(LogDensity(program), np.ones(size, bool), size).maximise(starts)
        points = np.vstack([points, [mode.point for mode in further]])
        values = np.append(values, [mode.log_density for mode in further])
    t = frame.locate(points)
    return Survey(frame, t, values + frame.log_jacobian(t), bool(endless_rays(program, outward, moving).any()))


def _frame(program: Program, top: Mode) -> Frame:
    """At a kink or on a flat top the curvature says little of the spread, so each axis is also measured."""
    root = np.diag(top.scale) if top.covariance is None else _root(top.covariance)
    lengths = 2.0 ** np.arange(-30, 31, 2)
    steps = np.array([root.T, -root.T])[:, :, None] * lengths[:, None]
    values = log_density(program, top.point + steps.reshape(-1, len(root))).reshape(steps.shape[:-1])
    spreads = lengths[(values < top.log_density - 0.25).any(axis=0).argmax(axis=1)]
    return Frame(program, top.point, root * np.where((spreads > 4) | (spreads < 1), spreads, 1))


def _root(covariance: Array) -> Array:
    """A Cholesky factor without its slight entries, so that each parameter changes along as few axes as will do."""
    scale = np.sqrt(np.diag(covariance))
    root = np.linalg.cholesky(covariance / np.outer(scale, scale))
    return np.asarray(scale[:, None] * np.where(abs(root) < 0.15 * np.diag(root)[:, None], 0, root))
