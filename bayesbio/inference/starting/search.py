"""Looks for every mode that holds mass, in a posterior that is not known to be log-concave."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ...model.compilation.density import LogDensity, log_density
from ...model.evaluation.run import cost
from ...model.lowering.program import Program
from ...numerics.arrays import Array
from ...numerics.newton import NEGLIGIBLE, Mode, NewtonOptimiser, is_hopeless
from .approximation import Approximation, Mixture
from .candidates import Candidates
from .symmetries import Symmetry

BUDGET = 6_000_000  # elements in all the steps of one Newton iteration, over all the starts of a round
STARTS_EACH, MOST_STARTS = 8, 24  # dispersed, for each varied coordinate and in all
MOST_SUGGESTED = 10  # for each new mode, among its mirror images and the like
RUGGED_STARTS = 128
FEWEST_STARTS = 4  # in a nonlinear model, whatever they cost
ROUNDS, ITERATIONS = 6, 40
MOST_MODES = 120
WORTH_EXPANDING = 7.0  # in log mass below the best
MOST_WEIGHED = 30  # coordinates, beyond which importance sampling is no better than Laplace's approximation
WEIGHING_DRAWS, WEIGHING_BUDGET = 400, 50_000_000
BETWEEN = np.array([0.1, 0.3, 0.5, 0.7, 0.9])[:, None]


def search_modes(
    optimiser: NewtonOptimiser[LogDensity],
    candidates: Candidates,
    first: Mode,
    symmetries: list[Symmetry],
    *,
    nonlinear: bool,
) -> tuple[list[Mode], bool]:
    """The distinct modes by decreasing mass, and whether the search stopped finding new ones that matter."""
    program, rng = optimiser.density.program, np.random.default_rng(1)
    affordable = max(
        BUDGET // (cost(program) * len(program.steps) * (len(optimiser.probes) + 11)), FEWEST_STARTS * nonlinear
    )
    wanted = STARTS_EACH * (len(candidates.coordinates) if nonlinear else 1)
    dispersed = min(affordable, wanted, MOST_STARTS)
    modes, fresh = [first], [first]
    if not (affordable or symmetries):
        return modes, True
    for turn in range(ROUNDS):
        best = modes[0].point
        suggested = [symmetry(np.array([mode.point for mode in fresh])) for symmetry in symmetries if fresh]
        suggested += [candidates.components(mode.point) for mode in fresh]
        suggested += [candidates.peaks(best)] if modes[0] in fresh and affordable > FEWEST_STARTS else []
        starts = _most_promising(
            program,
            np.vstack([np.empty((0, len(best))), *suggested]),
            modes,
            min(affordable, MOST_SUGGESTED * len(fresh), MOST_MODES),
        )
        scattered = candidates.dispersed(best, dispersed, rng)
        starts = np.vstack([starts, np.where(optimiser.moving, scattered, best)])
        if not len(starts):
            return modes, True
        known, modes = modes, distinct(program, [*modes, *_searched(optimiser, starts, modes)], modes)
        new = [mode for mode in modes if not any(_on_one_hill(program, mode, other) for other in _nearest(mode, known))]
        fresh = [mode for mode in new if mode.log_mass > modes[0].log_mass - WORTH_EXPANDING]
        minor = sum(mode.stationary for mode in new)
        if not fresh and minor <= (dispersed / 10 if turn else 0):
            return modes, True
        if len(modes) > 2:  # a rugged density, in which few starts lead to each mode
            dispersed = min(affordable, RUGGED_STARTS, 4 * dispersed)
        if len(modes) > MOST_MODES and fresh and turn:
            break
    return modes, not fresh


def _searched(optimiser: NewtonOptimiser[LogDensity], starts: Array, known: list[Mode]) -> list[Mode]:
    """A search is dropped once it nears a known mode, or lags hopelessly."""
    nearby = [Approximation.about(mode) for mode in known[:4]]
    best = max(mode.log_density for mode in known)

    def abandon(mode: Mode, gain: float) -> bool:
        arrived = any((each.standardised(mode.point[None]) ** 2).sum() < 2 for each in nearby)
        return (arrived and mode.log_density < best + 1) or is_hopeless(mode, gain, best)

    return [mode for mode in optimiser.maximise(starts, ITERATIONS, tolerance=1e-4, abandon=abandon) if mode.sound]


def _most_promising(program: Program, points: Array, modes: list[Mode], count: int) -> Array:
    """The `count` highest of those that are not at a known mode, or more if they are about as high as one."""
    points = np.unique(points, axis=0)
    for mode in modes:
        points = points[(Approximation.about(mode).standardised(points) ** 2).sum(axis=1) > 4]
    if not len(points):
        return points
    values = log_density(program, points)
    count = max(count, min(int((values > modes[0].log_density - NEGLIGIBLE).sum()), 2 + 2 * count))
    return np.asarray(points[np.argsort(-values)[: min(count, np.isfinite(values).sum())]])


def distinct(program: Program, modes: list[Mode], known: Collection[Mode] = ()) -> list[Mode]:
    """One for each hill, by decreasing mass. One that is `known` gives way only to a clearly higher one."""
    finite = sorted(
        (mode for mode in modes if np.isfinite(mode.log_mass)), key=lambda mode: -mode.log_density - (mode in known)
    )
    # A search that is still rising may have found a pole, such as a mixture component shrinking onto one point.
    usable = [mode for mode in finite if (mode in known or not mode.rising) and mode.directions is not None]
    kept: list[Mode] = []
    for mode in usable:
        genuine = mode.stationary and mode.weakest > 1e-8
        if (genuine or mode.log_density > usable[0].log_density - NEGLIGIBLE) and not any(
            _on_one_hill(program, mode, other) for other in _nearest(mode, kept)
        ):
            kept.append(mode)
    return sorted(kept, key=lambda mode: -mode.log_mass) or finite[:1] or modes[:1]


def _nearest(mode: Mode, others: list[Mode]) -> list[Mode]:
    return sorted(others, key=lambda other: (((mode.point - other.point) / other.scale) ** 2).sum())[:3]


def _on_one_hill(program: Program, mode: Mode, other: Mode) -> bool:
    """Whether there is no valley between them."""
    if (abs(mode.point - other.point) < 0.5 * np.minimum(mode.scale, other.scale)).all():
        return True
    between = log_density(program, mode.point + BETWEEN * (other.point - mode.point))
    return bool(between.min() > min(mode.log_density, other.log_density) - 0.5)


def merged(by_state: list[Mode], searched: list[Mode]) -> list[Mode]:
    """Both kinds, where one that overlaps a heavier one adds its mass to it. A searched mode stands for its states."""
    groups = [(mode, Approximation.about(mode), list[float]()) for mode in searched]
    for mode in sorted(by_state, key=lambda mode: -mode.log_mass):
        approximation = Approximation.about(mode)
        if (masses := next((masses for _, other, masses in groups if approximation.overlaps(other)), None)) is None:
            groups.append((mode, approximation, masses := []))
        masses.append(mode.log_mass)
    return [with_mass(mode, np.logaddexp.reduce(masses)) if masses else mode for mode, _, masses in groups]


def weighed(program: Program, modes: list[Mode]) -> list[Mode]:
    """Those that matter, by decreasing mass. Where it can be, the mass is estimated again by importance sampling."""
    modes = sorted(modes, key=lambda mode: -mode.log_mass)
    modes = [mode for mode in modes if mode.log_mass > modes[0].log_mass - 2 * NEGLIGIBLE][: 2 * MOST_MODES] or modes[
        :1
    ]
    count = min(WEIGHING_DRAWS, 20 * WEIGHING_DRAWS // len(modes), WEIGHING_BUDGET // (cost(program) * len(modes)))
    if len(modes) > 1 and len(modes[0].point) <= MOST_WEIGHED and count >= 20:
        mixture = Mixture(list(map(Approximation.about, modes)), np.full(len(modes), 1 / len(modes)))
        chosen = np.repeat(np.arange(len(modes)), count)
        with np.errstate(all="ignore"):
            points = mixture.located(mixture.base.draw(len(chosen), np.random.default_rng(0)), chosen)
            terms = mixture.log_terms(points)
            proposal = np.logaddexp.reduce(terms, axis=1, keepdims=True)
            weights = np.nan_to_num(log_density(program, points)[:, None] + terms - 2 * proposal, nan=-np.inf)
        masses = np.logaddexp.reduce(weights, axis=0)
        modes = sorted(map(with_mass, modes, masses), key=lambda mode: -mode.log_mass)
    return [mode for mode in modes if mode.log_mass > modes[0].log_mass - NEGLIGIBLE][:MOST_MODES] or modes[:1]


def with_mass(mode: Mode, log_mass: float) -> Mode:
    return replace(mode, log_volume=log_mass - mode.log_density)


def probabilities(modes: list[Mode]) -> Array:
    shares = np.nan_to_num(np.exp([mode.log_mass - modes[0].log_mass for mode in modes]), nan=1)
    return np.asarray(shares / shares.sum())
