"""A backend that generates source and has a worker run it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.resources import files
from typing import Any, ClassVar

import numpy as np

from bayesbio.inference.jobs import Job, Samples, to_json, versions
from bayesbio.inference.plan import Plan
from bayesbio.inference.progress import Progress
from bayesbio.inference.settings import Settings
from bayesbio.inference.workers import cache
from bayesbio.inference.workers.worker import Environment, Worker
from bayesbio.model.binding.ranges import Ranges
from bayesbio.model.ir.statements import Distribution
from bayesbio.model.lowering.program import Program
from bayesbio.numerics.arrays import Array

from .names import Names


class Engine(ABC):
    """The module `sampler` beside a subclass has `sample` and `log_density`, and is imported only in the worker."""

    name: ClassVar[str]
    source_file: ClassVar[str]
    drawable: ClassVar[Collection[str]]  # the rows of the distribution table that exported code can draw from
    _last_warning: str | None = None

    @abstractmethod
    def trusts(self, distribution: Distribution, ranges: Ranges) -> bool:
        """Whether to use the engine's own density. Otherwise ours is printed."""

    @abstractmethod
    def emit(self, program: Program, names: Names) -> str: ...

    def encode(self, program: Program, names: Names) -> dict[str, Any]:
        """The inputs as the source expects them."""
        inputs = program.inputs.items()
        return {names[name]: int(given.values) if given.kind == "size" else given.values for name, given in inputs}

    def environment(self) -> Environment:
        """Variables that must be set before the engine is imported."""
        return {}

    def declines(self, plan: Plan) -> str | None:
        return None

    def status(self) -> tuple[bool, str]:
        """Whether the engine can be used, and its version or how to get it."""
        try:
            return True, f"{self.name} {versions(self.name)[self.name]}"
        except ImportError:
            return False, f"{self.name} is not installed. Install it with: pip install {self.name}"

    def prepare(self) -> None:
        self._worker()

    @contextmanager
    def compiling(self, plans: Sequence[Plan], progress: Progress) -> Iterator[None]:
        self.prepare()
        yield

    def _worker(self) -> Worker:
        return Worker.running(f"bayesbio.backends.{self.name}.sampler", self.environment())

    def code(self, plan: Plan) -> str:
        program = plan.for_engines.standalone(self.trusts, self.drawable)
        return self.emit(program, _names(program))

    def export(self, plan: Plan) -> dict[str, str]:
        """The text of each file of a program that runs without bayesbio."""
        program = plan.for_engines.standalone(self.trusts, self.drawable)
        names = _names(program)
        return {
            self.source_file: self.emit(program, names),
            "data.json": to_json(self.encode(program, names)),
            "names.json": json.dumps({names[name]: name for name in program.outputs}, indent=1) + "\n",
            "run.py": (files(f"bayesbio.backends.{self.name}") / "run.py.txt").read_text("utf-8"),
        }

    def _job(self, plan: Plan, points: dict[str, Array]) -> tuple[Job, Names]:
        program = plan.lowered(self.trusts)
        names = _names(program)
        renamed = {names[name]: values for name, values in points.items()}
        return Job(self.emit(program, names), self.encode(program, names), renamed), names

    def run(self, plan: Plan, settings: Settings, progress: Progress) -> Samples:
        if (warning := cache.why_passed_over(self.name)) and warning != self._last_warning:
            progress.notice(warning)
        self._last_warning = warning
        return self._sample(plan.for_engines, settings, (), progress)

    def resume(self, earlier: Samples, settings: Settings, draws: int, progress: Progress) -> Samples:
        assert earlier.plan is not None
        return self._sample(earlier.plan, replace(settings, draws=draws), earlier.resume, progress)

    def _sample(self, plan: Plan, settings: Settings, resume: Sequence[Any], progress: Progress) -> Samples:
        job, names = self._job(plan, plan.starting_points(settings))
        job = replace(
            job, settings=settings, metric=plan.start.metric if settings.use_curvature else None, resume=resume
        )
        samples: Samples = self._worker().call("sample", job, progress)
        draws = {step.name: samples.draws[names[step.name]] for step in plan.program.parameters}
        return replace(samples, draws=draws, plan=plan)

    def log_density(self, plan: Plan, points: dict[str, Array], progress: Progress) -> Array:
        """At constrained points, with all constants and no Jacobian."""
        return np.asarray(self._worker().call("log_density", self._job(plan, points)[0], progress))


def _names(program: Program) -> Names:
    return Names((*program.outputs, *(step.name for step in program.parameters), *program.shapes, *program.inputs))
