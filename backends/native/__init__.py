"""The default sampler: the model as machine code, sampled by nutpie's NUTS in this process."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesbio.inference.jobs import Samples, nuts_description, versions
from bayesbio.inference.plan import Plan
from bayesbio.inference.progress import Progress
from bayesbio.inference.settings import Settings
from bayesbio.model.compilation.density import kernel_of, log_density
from bayesbio.model.compilation.kernel import Coordinates, Kernel
from bayesbio.model.evaluation.run import free_values, parameter_values
from bayesbio.numerics.arrays import Array

from .chains import Chain, advance

PACKAGES = ("nutpie", "llvmlite")


class Native:
    name = "native"
    only_when_named = True  # `compare` is of the engines that run generated source

    def status(self) -> tuple[bool, str]:
        try:
            return True, ", ".join(f"{package} {version}" for package, version in versions(*PACKAGES).items())
        except ImportError:
            return False, f"The native backend needs two packages. Install them with: pip install {' '.join(PACKAGES)}"

    def declines(self, plan: Plan) -> str | None:
        return None

    def prepare(self) -> None:
        """There is nothing to load."""

    def run(self, plan: Plan, settings: Settings, progress: Progress) -> Samples:
        plan, started = plan.for_engines, time.perf_counter()
        starts = free_values(plan.program, plan.starting_points(settings))
        progress.stage("compiling")
        if (coordinates := _coordinates(plan, settings)) is None:
            kernel = kernel_of(plan.program)
        else:
            kernel = Kernel(plan.program, coordinates=coordinates)
            starts = np.linalg.solve(coordinates.root, (starts - coordinates.centre).T).T
        chains = [Chain(kernel, *each, settings) for each in zip(starts, settings.chain_seeds, strict=True)]
        compiling = time.perf_counter() - started
        return replace(_sample(plan, chains, settings, progress), compile_seconds=compiling)

    def resume(self, earlier: Samples, settings: Settings, draws: int, progress: Progress) -> Samples:
        assert earlier.plan is not None
        return _sample(earlier.plan, earlier.resume, replace(settings, draws=draws), progress)

    def log_density(self, plan: Plan, points: dict[str, Array], progress: Progress) -> Array:
        """At constrained points, with all constants and no Jacobian."""
        return log_density(plan.program, free_values(plan.program, points), jacobian=False)


def _coordinates(plan: Plan, settings: Settings) -> Coordinates | None:
    """nutpie takes no metric, so it is given coordinates in which the normal approximation is the standard normal.

    It still adapts each coordinate's scale, so chains that were stuck lose nothing by keeping them.
    """
    wanted = settings.use_curvature or (settings.stuck_before and plan.optional_rewrites and plan.untuned is None)
    if not wanted or plan.start.metric is None:
        return None
    return Coordinates(plan.start.modes[0].point, np.linalg.cholesky(plan.start.metric))


def _sample(plan: Plan, chains: Sequence[Chain], settings: Settings, progress: Progress) -> Samples:
    started = time.perf_counter()
    free, stats = advance(chains, settings.draws, progress)
    free = free.reshape(-1, free.shape[-1])
    if (coordinates := _coordinates(plan, settings)) is not None:
        free = coordinates.centre + free @ coordinates.root.T
    draws = {
        name: values.reshape(len(chains), settings.draws, *values.shape[1:])
        for name, values in parameter_values(plan.program, free).items()
    }
    algorithm = nuts_description(from_curvature=coordinates is not None)
    return Samples(draws, stats, algorithm, 0.0, time.perf_counter() - started, versions(*PACKAGES), chains, plan=plan)


backend = Native()
