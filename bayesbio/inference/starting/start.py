"""Where the chains start, and whether the curvature at the mode can serve as their metric.

An engine's own start is uniform on (-2, 2) whatever the units, from which chains can stick far out in a tail with
no sign of trouble. Ours are spread, by the posterior's own scale, about every mode that was found and that matters.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...model.binding.bound import Bound
from ...model.binding.checks import located
from ...model.binding.dependencies import written
from ...model.binding.graphs import reachable
from ...model.evaluation.run import cost, dimension, free_slices, run
from ...model.inputs import Array
from ...model.ir.expressions import ZERO, names_read
from ...model.ir.statements import Define, Draw, Statement
from ...model.lowering.program import Program
from ...model.tables.densities import support
from ...rewrites.groups import is_per_observation
from ...rewrites.lone_scales import has_lone_scale
from ..settings import Settings
from .loadings import find_loadings
from .mode import Climber, Summit, log_density

LOCATIONS = ("mean", "meanlog", "location")
SCALES = ("sd", "sdlog", "scale")
MAX_DENSE = 120
SCAN_OFFSETS = ((-9, -5, -2, 0, 2, 5, 9), (-2.2, 2.2), (-1.2, -0.6, -0.25, 0.25, 0.6, 1.2))
SCAN_BUDGET = 2_000_000  # elements in one Hessian evaluation times the coordinates to scan
WIDE_SCALE = 0.25  # the posterior SD of the log of a scale
WIDENING = 4.0  # of a scale, on its unconstrained axis
SEARCHES = 6
SEARCH_BUDGET = 300_000  # elements in one Hessian evaluation, above which a single search must do
NEGLIGIBLE = 12.0  # a mode this much lower, in log density, is left out


def scattered(program: Program, count: int, rng: np.random.Generator, spread: float = 1.0) -> Array:
    """Unconstrained points at which the density is positive, as near to the spread asked for as there are any."""
    found = np.empty((0, dimension(program)))
    for factor in (1, 0.1, 1, 3, 10, 0.001, 3, 10, 100, 1000):
        tries = count if factor == 1 and not len(found) else 64
        points = rng.uniform(-spread * factor, spread * factor, (tries, dimension(program)))
        found = np.vstack([found, points[np.isfinite(log_density(program, points))]])
        if len(found) >= count:
            break
    return found[np.arange(count) % len(found)] if len(found) else found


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


def _is_positive_scalar(s: Statement) -> bool:
    return isinstance(s, Draw) and not s.loops and not s.event and support(s.distribution)[0] == ZERO


class Start:
    def __init__(self, bound: Bound, program: Program) -> None:
        self.bound, self.program, self.held = bound, program, group_scales(bound)
        self.most_dense = MAX_DENSE if dimension(program) <= MAX_DENSE and not self.held else MAX_DENSE // 4
        coefficients, self.unseen = find_loadings(bound)
        self.loadings = coefficients - self.held
        self.moving, self.at_zero = ~self._mask(self.held), self._mask(self.loadings)

    def _mask(self, names: set[str]) -> Array:
        mask = np.zeros(dimension(self.program), bool)
        for name in names:
            mask[free_slices(self.program)[name]] = True
        return mask

    @cached_property
    def _climber(self) -> Climber:
        return Climber(self.program, self.moving & ~self.at_zero, self.most_dense)

    @cached_property
    def _first(self) -> Array:
        self.check_possible()
        return np.where(self.at_zero, 0, self._possible)

    @cached_property
    def _possible(self) -> Array:
        found = scattered(self.program, 1, np.random.default_rng(0), spread=0.1)
        return found if len(found) else _at_prior_locations(self.bound, self.program)

    @cached_property
    def _scan(self) -> tuple[Summit, list[Summit], list[Array]]:
        scan = self._scanned(self._searched[0])
        if not self.loadings:
            return scan
        fixed = Climber(self.program, self.moving & ~self._mask(self.unseen), self.most_dense)
        calibrated = fixed.climb(scan[0].point[None])[0]
        best, visited, weights = self._scanned(self._climber.climb(calibrated.point[None])[0])
        return replace(best, scale=np.where(self.at_zero, calibrated.scale, best.scale)), visited, weights

    def _scanned(self, best: Summit) -> tuple[Summit, list[Summit], list[Array]]:
        """Moves each scale in turn to where the Laplace approximation, over everything else, is highest."""
        visited, weights = list[Summit](), []
        coordinates = np.flatnonzero(~self.moving)
        if len(coordinates) * cost(self.program) * (len(self._climber.probes) + 1) > SCAN_BUDGET:
            coordinates = coordinates[:0]
        spreads = np.ones(len(best.point))
        for coordinate in coordinates:
            line: list[Summit] = []
            for offsets in SCAN_OFFSETS:
                starts = np.tile(best.point, (len(offsets), 1))
                starts[:, coordinate] += offsets
                line += self._climber.climb(starts, iterations=5)
                best = max(line, key=lambda summit: summit.height + summit.log_volume)
            line.sort(key=lambda summit: summit.point[coordinate])
            places, masses = np.array(
                [(summit.point[coordinate], summit.height + summit.log_volume) for summit in line]
            ).T
            share = np.exp(masses - masses.max()) * np.gradient(places)
            weights.append(share / share.sum())
            spreads[coordinate] = max(0.1, np.sqrt(weights[-1] @ (places - best.point[coordinate]) ** 2))
            visited += line
        return replace(best, scale=np.where(self.moving, best.scale, spreads), covariance=None), visited, weights

    @cached_property
    def scale_grid(self) -> tuple[Array, Array]:
        """Points along each group scale's coordinate, and for each coordinate a row of their posterior weights."""
        best, visited, weights = self._scan if self.held else (self.summits[0], [], [])
        if not visited:
            return best.point[None], np.ones((1, 1))
        return np.array([summit.point for summit in visited]), np.array(
            [np.kron(row, own) for row, own in zip(np.eye(len(weights)), weights, strict=True)]
        )

    @cached_property
    def summits(self) -> list[Summit]:
        """The distinct modes that matter, highest first. The search is the same for every seed."""
        return [self._scan[0], *self._searched[1:]] if self.held or self.loadings else self._searched

    @cached_property
    def _searched(self) -> list[Summit]:
        """With the scales held. Those of single coefficients are held wide, so that they hide no mode."""
        starts = self._first
        if self.loadings or (self.held and not self._only_lone_scales()):
            return self._climber.climb(starts)[:1]
        if cost(self.program) * len(self._climber.probes) < SEARCH_BUDGET:
            starts = np.vstack([starts, scattered(self.program, SEARCHES - 1, np.random.default_rng(1), spread=2)])
        starts = np.where(self.moving, starts, self._first + WIDENING)
        found = sorted(self._climber.climb(starts), key=lambda summit: -summit.height)
        # A search that is still rising may have found a spike, such as a mixture component shrinking onto one point.
        found = [summit for summit in found if summit.settled] or found[:1]
        distinct: list[Summit] = []
        for summit in found:
            if summit.height > found[0].height - NEGLIGIBLE and not any(
                self._same(summit, other) for other in distinct
            ):
                distinct.append(summit)
        return distinct

    def _only_lone_scales(self) -> bool:
        others = [s for s in self.bound.statements if not has_lone_scale(s, self.bound)]
        read = names_read(*(expr for s in others if not isinstance(s, Define) for expr in s.expressions()))
        through = {s.target.name: names_read(s.expr) for s in others if isinstance(s, Define)}
        return self.held.isdisjoint(reachable(read, through))

    @property
    def has_funnel(self) -> bool:
        """Whether some group scale is so uncertain that no one step size suits the whole posterior."""
        return bool((self.summits[0].scale[~self.moving] > WIDE_SCALE).any())

    def _same(self, summit: Summit, other: Summit) -> bool:
        return bool(log_density(self.program, (summit.point + other.point)[None] / 2)[0] > summit.height - 0.5)

    @cached_property
    def _misfit(self) -> float:
        """How far the log density is from its normal approximation, at the 80th percentile of that approximation."""
        summit, *others = self.summits
        constrained = any(parameter.constraint for parameter in self.program.parameters)
        if others or summit.covariance is None or not summit.settled or constrained:
            return np.inf
        noise = np.random.default_rng(0).standard_normal((40, len(summit.point)))
        heights = log_density(self.program, summit.point + noise @ np.linalg.cholesky(summit.covariance).T)
        errors = heights - summit.height + (noise**2).sum(axis=1) / 2
        return float(np.quantile(abs(errors), 0.8)) if np.isfinite(errors).all() else np.inf

    @property
    def metric(self) -> Array | None:
        """The covariance of the normal approximation, if there is one mode and the approximation is close."""
        return self.summits[0].covariance if self._misfit < 1 + 0.2 * len(self.moving) else None

    @property
    def nearly_normal(self) -> bool:
        return self._misfit < 0.3 + 0.05 * len(self.moving)

    def points(self, settings: Settings) -> dict[str, Array]:
        """Constrained values of each parameter, with a row for each chain."""
        summits = [self.summits[chain % len(self.summits)] for chain in range(settings.chains)]
        centres, heights = np.array([s.point for s in summits]), np.array([s.height for s in summits])
        noise = settings.rng("start").uniform(-1, 1, centres.shape)
        if self.metric is not None:
            offsets = 3 * noise @ np.linalg.cholesky(self.metric).T
        else:
            offsets = 2 * noise * np.minimum([summit.scale for summit in summits], 1)
        for _ in range(30):
            if not (far := log_density(self.program, centres + offsets) < heights - 50 - 10 * centres.shape[1]).any():
                break
            offsets[far] /= 2
        return self.constrained(centres + offsets)

    def constrained(self, free: Array) -> dict[str, Array]:
        values = run(self.program, free=free).variables
        return {step.name: values[step.name] for step in self.program.parameters}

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
