"""Where the chains start, and whether the curvature at the mode can serve as their metric.

An engine's own start is uniform on (-2, 2) whatever the units, from which chains can stick far out in a tail with
no sign of trouble. Ours are spread, by the posterior's own scale, about every mode that was found and that matters.
"""

from collections.abc import Set
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...compiler.rewrites.eliminate.prune import sampled_part
from ...compiler.rewrites.pieces import public_name
from ...compiler.structure.concavity import non_concave_parameters
from ...compiler.structure.loadings import find_loadings
from ...compiler.structure.roles import LOCATIONS, are_lone_scales, dispersions, group_scales, possible_scales
from ...errors import InputError
from ...model.binding.bound import Bound
from ...model.binding.checks import located
from ...model.binding.dependencies import written
from ...model.compilation.density import LogDensity, log_density
from ...model.evaluation.run import cost, dimension, free_slices, parameter_values, run
from ...model.ir.statements import Draw
from ...model.lowering.program import Program
from ...model.tables.densities import is_discrete, is_proper
from ...numerics.arrays import Array
from ...numerics.newton import LOG_ROOT_TWO_PI, Mode, NewtonOptimiser
from ..settings import Settings
from .candidates import Candidates
from .profiles import Profile, locate_scale, profiles_about, with_tails
from .search import MOST_MODES, distinct, merged, probabilities, search_modes, weighed
from .states import modes_by_state
from .symmetries import Symmetry, symmetries
from .tails import endless_rays, rays

MAX_DENSE = 120
PROFILE_BUDGET = 2_000_000  # elements in one Hessian evaluation times the coordinates to profile
MOST_PROFILED = 12  # coordinates other than group scales
MOST_VARIED = 30  # coordinates of one parameter. A longer one is a vector of effects
MOST_RELOCATED = 6  # modes, for which the group scales are optimised again
WIDE_SCALE = 0.25  # the posterior SD of the log of a scale
WIDENING = 4.0  # of a scale, on its unconstrained axis
UNLIKE = 20  # a ratio of SDs
WORTH_A_CHAIN = 0.01  # the probability of a mode


def scattered(program: Program, count: int, rng: np.random.Generator, spread: float = 1.0) -> Array:
    """Unconstrained points at which the density is positive, as near to the spread asked for as there are any."""
    possible = np.empty((0, dimension(program)))
    for factor in (1, 0.1, 1, 3, 10, 0.001, 3, 10, 100, 1000):
        tries = count if factor == 1 and not len(possible) else 64
        points = rng.uniform(-spread * factor, spread * factor, (tries, dimension(program)))
        possible = np.vstack([possible, points[np.isfinite(log_density(program, points))]])
        if len(possible) >= count:
            break
    return possible[np.arange(count) % len(possible)] if len(possible) else possible


def _at_prior_locations(bound: Bound, program: Program) -> Array:
    """That point, if it is possible. It finds a region too narrow to hit, such as that of cut points in order."""
    point, constants = np.zeros((1, dimension(program))), bound.constants
    unbounded = {step.name for step in program.parameters if step.lower is None and step.upper is None}
    for draw in bound.statements:
        if isinstance(draw, Draw) and draw.target.name in unbounded:
            for keyword, argument in draw.distribution.arguments.items():
                if keyword in LOCATIONS and constants.is_data(argument):
                    values = constants.at(argument, constants.points(draw.loops))
                    point[0, free_slices(program)[draw.target.name]] = values.ravel()
    return point[np.isfinite(log_density(program, point))]


def find_start(bound: Bound, program: Program, unsummed: Bound | None = None) -> "Start":
    """If a scale that was not known to be one has drawn the search into a funnel, it is made again with that fixed."""
    start = Start(bound, program, unsummed)
    if not (start.held and (suspects := possible_scales(bound) - start.held)) or start.modes[0].stationary:
        return start
    second = Start(bound, program, unsummed, suspects)
    return second if second.modes[0].log_volume > start.modes[0].log_volume + dimension(program) else start


class Start:
    """What is known of a posterior's shape before sampling. It is the same for every seed.

    `unsummed` is the model before its discrete parameters were summed out and its effects integrated out.
    The parameters in `fixed` stay where the first search, with the group scales held, leaves them.
    """

    def __init__(
        self, bound: Bound, program: Program, unsummed: Bound | None = None, fixed: Set[str] = frozenset()
    ) -> None:
        self.unsummed = bound if unsummed is None else sampled_part(unsummed)
        self.bound, self.program, self.held = bound, program, group_scales(bound)
        self.most_dense = MAX_DENSE if dimension(program) <= MAX_DENSE and not self.held else MAX_DENSE // 4
        coefficients, self.unseen = find_loadings(bound)
        self.loadings = coefficients - self.held
        self.moving, self.at_zero = ~self._mask(self.held), self._mask(self.loadings)
        self.fixed = self._mask(set(fixed))
        self._scale_profiles: dict[bytes, list[Profile]] = {}  # by the point at which they ended

    def _mask(self, names: set[str]) -> Array:
        mask = np.zeros(dimension(self.program), bool)
        for name, part in free_slices(self.program).items():
            mask[part] = name in names
        return mask

    @cached_property
    def _optimiser(self) -> NewtonOptimiser[LogDensity]:
        return NewtonOptimiser(LogDensity(self.program), self.moving & ~self.at_zero & ~self.fixed, self.most_dense)

    @cached_property
    def _first(self) -> Array:
        self.check_possible()
        first = np.where(self.at_zero, 0, self._possible)
        if not self.fixed.any():
            return first
        optimiser = NewtonOptimiser(LogDensity(self.program), self.moving & ~self.at_zero, self.most_dense)
        return optimiser.maximise(first)[0].point[None]

    @cached_property
    def _possible(self) -> Array:
        points = scattered(self.program, 1, np.random.default_rng(0), spread=0.1)
        return points if len(points) else _at_prior_locations(self.bound, self.program)

    @cached_property
    def _varied(self) -> set[str]:
        """The short parameters in which the density is not known to be log-concave."""
        declared = {s.target.name for s in self.unsummed.statements if self.unsummed.is_parameter(s)}
        concave = declared - non_concave_parameters(self.unsummed)
        sizes = {name: part.stop - part.start for name, part in free_slices(self.program).items()}
        return {name for name, size in sizes.items() if size <= MOST_VARIED} - concave

    @cached_property
    def _search(self) -> tuple[list[Mode], bool]:
        """The modes that matter, and whether there is no sign that others were missed."""
        lone = bool(self.held) and not self.loadings and are_lone_scales(self.held, self.bound)
        # The scales of single coefficients are held wide, so that they hide no mode.
        first = self._optimiser.maximise(self._first + WIDENING * lone * ~self.moving)[0]
        first = first if lone else self._calibrated(self._with_scales(first))
        modes, complete = self._further_modes(first)
        if self.held or self.loadings:
            modes = [mode if mode is first and not lone else self._with_scales(mode) for mode in modes[:MOST_RELOCATED]]
            modes = distinct(self.program, [self._with_held_volume(mode, first) for mode in modes])
        by_state, all_states = modes_by_state(self.unsummed, self.program, modes[0], self.most_dense)
        modes = sorted(merged(by_state, modes), key=lambda mode: -mode.log_mass)
        complete &= all_states and probabilities(modes)[MOST_MODES:].sum() < WORTH_A_CHAIN
        return weighed(self.program, modes), bool(complete)

    @cached_property
    def _nonlinear(self) -> bool:
        """False if only dispersions, or one other positive number such as a Weibull shape, spoil log-concavity."""
        others = self._varied - self.held - dispersions(self.unsummed) - self.loadings
        unbounded = any(step.lower is None for step in self.program.parameters if step.name in others)
        return bool(unbounded or self._mask(others).sum() > 1)

    @cached_property
    def symmetries(self) -> list[Symmetry]:
        """That the posterior may have."""
        if not (self._nonlinear or self.loadings):
            return []
        varied = self._varied - self.held
        two_sided = {step.name for step in self.program.parameters if (step.lower is None) == (step.upper is None)}
        flippable = sorted(two_sided - self.held, key=lambda name: (name not in varied, name))
        return list(symmetries(self.program, varied, flippable))

    def _further_modes(self, first: Mode) -> tuple[list[Mode], bool]:
        if not (varied := self._varied - self.held):
            return [first], True
        candidates = Candidates(self.bound, self.program, varied, first.point)
        return search_modes(self._optimiser, candidates, first, self.symmetries, nonlinear=self._nonlinear)

    def _calibrated(self, mode: Mode) -> Mode:
        """With the coefficients of unseen values where regression calibration puts them."""
        if not self.loadings:
            return mode
        fixed = NewtonOptimiser(
            LogDensity(self.program), self.moving & ~self._mask(self.unseen) & ~self.fixed, self.most_dense
        )
        calibrated = fixed.maximise(mode.point[None])[0]
        mode = self._with_scales(self._optimiser.maximise(calibrated.point[None])[0])
        return replace(mode, scale=np.where(self.at_zero, calibrated.scale, mode.scale))

    def _with_held_volume(self, mode: Mode, calibrated: Mode) -> Mode:
        """With a mass that also counts the coordinates which the optimiser leaves alone."""
        scale = np.where(self.at_zero, calibrated.scale, mode.scale)
        log_volume = (np.log(scale[~self._optimiser.moving]) + LOG_ROOT_TWO_PI).sum()
        return replace(mode, scale=scale, log_volume=mode.log_volume + log_volume)

    def _with_scales(self, mode: Mode) -> Mode:
        """Moves each scale in turn to where the Laplace approximation, over everything else, is highest."""
        if self.moving.all() and not self.loadings:
            return mode
        spreads, profiles, coordinates = np.ones(len(mode.point)), [], self._affordable(~self.moving)
        for coordinate in coordinates:
            profiles.append(locate_scale(self._optimiser, coordinate, mode))
            mode = profiles[-1].best
        profiles = with_tails(profiles, self._improper)
        spreads[coordinates] = [max(0.1, profile.spread) for profile in profiles]
        self._scale_profiles[mode.point.tobytes()] = profiles
        return replace(mode, scale=np.where(self.moving, mode.scale, spreads), covariance=None, rising=False)

    def _affordable(self, mask: Array) -> list[int]:
        work = mask.sum() * cost(self.program) * (len(self._optimiser.probes) + 1)
        return np.flatnonzero(mask).tolist() if work <= PROFILE_BUDGET else []

    @cached_property
    def _improper(self) -> Array:
        """The coordinates of the short parameters whose priors may not integrate to one."""
        draws = (s for s in self.unsummed.statements if isinstance(s, Draw) and self.unsummed.is_parameter(s))
        return self._mask(
            {s.target.name for s in draws if not is_proper(s.distribution) and self.unsummed.count(s) <= MOST_VARIED}
        )

    @property
    def modes(self) -> list[Mode]:
        """The distinct modes that matter, by decreasing mass."""
        return self._search[0]

    @property
    def found_every_mode(self) -> bool:
        """False if the search was still finding modes that matter when it stopped."""
        return self._search[1]

    @property
    def _held_profiles(self) -> list[Profile]:
        known = (self._scale_profiles.get(mode.point.tobytes()) for mode in self.modes)
        return next((profiles for profiles in known if profiles is not None), [])

    @cached_property
    def profiles(self) -> list[Profile]:
        """About the main mode, for the group scales and the other coordinates that may have a neck."""
        plain = {step.name for step in self.program.parameters if not step.constraint}
        mask = self._mask(self._varied & plain) & self._optimiser.moving
        discrete = any(
            isinstance(s, Draw) and self.unsummed.is_parameter(s) and is_discrete(s.distribution)
            for s in self.unsummed.statements
        )
        if mask.sum() > MOST_PROFILED or (discrete and len(self.modes) > 1):  # each state's tails are its own mode's
            mask &= self._mask(group_scales(self.unsummed)) | self._improper
        # All but the last group scale were located while others were still far from their places.
        earlier = [profile.coordinate for profile in self._held_profiles[:-1]]
        coordinates = earlier + self._affordable(mask)[:MOST_PROFILED]
        profiles = with_tails(profiles_about(self._optimiser, coordinates, self.modes[0]), self._improper)
        profiles += self._held_profiles[-1:]
        return [profile for profile in profiles if profile.accurate]

    @cached_property
    def endless(self) -> str | None:
        """A parameter with an improper prior, along which the posterior does not die away."""
        if not self._improper.any():
            return None
        coordinates = [p.coordinate for p in self.profiles if self._improper[p.coordinate] and not p.dies_away]
        mode, free = self.modes[0], self._improper & self._optimiser.moving
        if not coordinates and self._affordable(free):
            alone = np.diag(mode.scale[free]) @ np.equal.outer(np.flatnonzero(free), np.arange(len(free)))
            points, moving = rays(mode.point, np.zeros((len(free), 0)), alone)
            coordinates = np.tile(np.flatnonzero(free), 2)[endless_rays(self.program, points, moving)].tolist()
        return self.name_of(coordinates[0]) if coordinates else None

    def name_of(self, coordinate: int) -> str:
        """The declared parameter to which a coordinate belongs."""
        name = next(name for name, part in free_slices(self.program).items() if coordinate < part.stop)
        return public_name(next(s for s in self.bound.statements if s.target.name == name), self.bound)

    @cached_property
    def scale_grid(self) -> tuple[Array, Array]:
        """Points along each group scale's coordinate, and for each coordinate a row of their posterior weights."""
        if not (profiles := self._held_profiles):
            return self.modes[0].point[None], np.ones((1, 1))
        weights = [np.concatenate([other.weights * (other is profile) for other in profiles]) for profile in profiles]
        return np.array([node.point for profile in profiles for node in profile.nodes]), np.array(weights)

    @property
    def has_unlike_modes(self) -> bool:
        """Whether the modes differ so much in width that a step which suits one would crawl through another."""
        widths = np.log([mode.scale for mode in self.modes])
        return bool(np.ptp(widths, axis=0).max() > np.log(UNLIKE))

    @property
    def has_funnel(self) -> bool:
        """Whether some group scale is so uncertain that no one step size suits the whole posterior."""
        return bool((self.modes[0].scale[~self.moving] > WIDE_SCALE).any())

    @cached_property
    def _misfit(self) -> float:
        """How far the log density is from its normal approximation, at the 80th percentile of that approximation."""
        mode, *others = self.modes
        constrained = any(parameter.constraint for parameter in self.program.parameters)
        if others or mode.covariance is None or not mode.stationary or constrained:
            return np.inf
        noise = np.random.default_rng(0).standard_normal((40, len(mode.point)))
        values = log_density(self.program, mode.point + noise @ np.linalg.cholesky(mode.covariance).T)
        errors = values - mode.log_density + (noise**2).sum(axis=1) / 2
        return float(np.quantile(abs(errors), 0.8)) if np.isfinite(errors).all() else np.inf

    @property
    def metric(self) -> Array | None:
        """The covariance of the normal approximation, if there is one mode and the approximation is close."""
        return self.modes[0].covariance if self._misfit < 1 + 0.2 * len(self.moving) else None

    @property
    def nearly_normal(self) -> bool:
        return self._misfit < 0.3 + 0.05 * len(self.moving)

    def points(self, settings: Settings) -> dict[str, Array]:
        """Constrained values of each parameter, with a row for each chain."""
        count = max(1, int((probabilities(self.modes) >= WORTH_A_CHAIN).sum()))
        modes = [self.modes[chain % count] for chain in range(settings.chains)]
        centres = np.array([mode.point for mode in modes])
        values = log_density(self.program, centres)
        noise = settings.rng("start").uniform(-1, 1, centres.shape)
        if self.metric is not None:
            offsets = 3 * noise @ np.linalg.cholesky(self.metric).T
        else:
            offsets = 2 * noise * np.minimum([mode.scale for mode in modes], 1)
        for _ in range(30):
            if not (far := log_density(self.program, centres + offsets) < values - 50 - 10 * centres.shape[1]).any():
                break
            offsets[far] /= 2
        return self.constrained(centres + offsets)

    def constrained(self, free: Array) -> dict[str, Array]:
        return parameter_values(self.program, free)

    def check_possible(self) -> None:
        """If the density is zero everywhere, name the term that is impossible most often."""
        if len(self._possible):
            return
        terms = run(self.program, free=np.random.default_rng(0).uniform(-2, 2, (16, dimension(self.program)))).terms
        source, failures = max(
            ((s, (~np.isfinite(values)).sum(axis=0).ravel()) for s, values in terms), key=lambda pair: pair[1].max()
        )
        name = place = source.target.name
        if name in self.bound.shapes:
            place = self.bound.element_place(
                name, int(written(source, self.bound.constants, self.bound.shapes)[failures.argmax(), 0])
            )
        with located(source):
            raise InputError(
                f"No values of the parameters were found under which the data are possible: the density of {place} "
                "is zero or undefined at every point tried. Check its value and the arguments of its distribution."
            )
