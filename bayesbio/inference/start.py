"""Where the chains start, and whether the curvature at the mode can serve as their metric.

An engine's own start is uniform on (-2, 2) whatever the units, from which chains can stick far out in a tail with
no sign of trouble. Ours are spread, by the posterior's own scale, about every mode that was found and that matters.
"""

from functools import cached_property

import numpy as np

from ..errors import InputError
from ..model.binding.bound import Bound
from ..model.binding.checks import located
from ..model.binding.dependencies import written
from ..model.binding.graphs import reachable
from ..model.evaluation.run import cost, dimension, free_slices, run
from ..model.inputs import Array
from ..model.ir.statements import Define, Draw
from ..model.lowering.program import Program
from .mode import Climber, Summit, log_density
from .settings import Settings

LOCATIONS = ("mean", "meanlog", "location")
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


def group_scales(bound: Bound) -> set[str]:
    """The parameters that set the spread of other parameters. The joint density is often highest where they vanish."""
    dependencies, found = bound.dependencies, set[int]()
    through = {n: needs for n, needs in dependencies.needs.items() if isinstance(bound.statements[n], Define)}
    for statement in bound.statements:
        if (
            isinstance(statement, Draw)
            and bound.is_parameter(statement)
            and np.prod(bound.shapes[statement.target.name]) > 2
        ):
            spreads = [
                argument for keyword, argument in statement.distribution.arguments.items() if keyword not in LOCATIONS
            ]
            found |= reachable(dependencies.sources(dependencies.reads_of(statement, spreads)), through)
    return {bound.statements[number].target.name for number in found if bound.is_parameter(bound.statements[number])}


class Start:
    def __init__(self, bound: Bound, program: Program) -> None:
        self.bound, self.program = bound, program

    @cached_property
    def summits(self) -> list[Summit]:
        """The distinct modes that matter, highest first. The search is the same for every seed."""
        program, rng = self.program, np.random.default_rng(0)
        moving, held = np.ones(dimension(program), bool), group_scales(self.bound)
        for name in held:
            moving[free_slices(program)[name]] = False
        climber = Climber(program, moving)
        starts = scattered(program, 1, rng, spread=0.1)
        if not len(starts):
            self._refuse()
        if not held and cost(program) * len(climber.probes) < SEARCH_BUDGET:
            starts = np.vstack([starts, scattered(program, SEARCHES - 1, rng, spread=2)])
        found = sorted(climber.climb(starts), key=lambda summit: -summit.height)
        # A search that is still rising has found a spike, such as a mixture component shrinking onto one point.
        found = [summit for summit in found if summit.settled] or found[-1:] * bool(held) or found[:1]
        distinct: list[Summit] = []
        for summit in found:
            if summit.height > found[0].height - NEGLIGIBLE and not any(
                self._same(summit, other) for other in distinct
            ):
                distinct.append(summit)
        return distinct

    def _same(self, summit: Summit, other: Summit) -> bool:
        return bool(log_density(self.program, (summit.point + other.point)[None] / 2)[0] > summit.height - 0.5)

    @cached_property
    def metric(self) -> Array | None:
        """The covariance of the normal approximation, if there is one mode and the approximation is close."""
        summit, *others = self.summits
        if (
            others
            or summit.covariance is None
            or not summit.settled
            or any(p.constraint for p in self.program.parameters)
        ):
            return None
        noise = np.random.default_rng(0).standard_normal((40, len(summit.point)))
        heights = log_density(self.program, summit.point + noise @ np.linalg.cholesky(summit.covariance).T)
        errors = heights - summit.height + (noise**2).sum(axis=1) / 2
        return (
            summit.covariance
            if np.isfinite(errors).all() and np.quantile(abs(errors), 0.8) < 1 + 0.2 * len(summit.point)
            else None
        )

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
        values = run(self.program, free=centres + offsets).variables
        return {step.name: values[step.name] for step in self.program.parameters}

    def _refuse(self) -> None:
        """Name the term that is impossible most often."""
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
