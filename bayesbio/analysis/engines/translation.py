"""Checks each engine's log density against the evaluator's."""

from dataclasses import dataclass

import numpy as np

from ...inference.backends import GradientSampler
from ...inference.plan import Plan
from ...inference.progress import Progress
from ...inference.settings import Settings
from ...inference.starting.start import scattered
from ...model.evaluation.run import run

TOLERANCE = 1e-8


@dataclass(frozen=True)
class TranslationCheck:
    backend: str
    rewritten: bool
    points: int
    error: float  # the largest difference, relative to the log density, or to 1 where that is smaller

    @property
    def equal(self) -> bool:
        return self.error <= TOLERANCE


def check_translation(
    plan: Plan, engine: GradientSampler, points: int, seed: int, progress: Progress
) -> TranslationCheck:
    """At random unconstrained points, with every constant and without the Jacobian, which differs between engines."""
    plan = plan.for_engines
    if not plan.program.parameters:
        return TranslationCheck(engine.name, plan.optional_rewrites, 0, 0.0)
    progress.begin(engine.name)
    try:
        engine.prepare()
        free = scattered(plan.program, points, np.random.default_rng(seed), spread=1.5)
        if len(free):
            reference = run(plan.program, free=free)
        else:  # the possible region is too narrow to hit by chance
            reference = run(plan.program, plan.starting_points(Settings(seed, chains=points)))
        engine_log_density = engine.log_density(
            plan, {step.name: reference.variables[step.name] for step in plan.program.parameters}, progress
        )
    finally:
        progress.end()
    errors = abs(engine_log_density - reference.log_density) / np.maximum(abs(reference.log_density), 1)
    return TranslationCheck(
        engine.name, plan.optional_rewrites, len(errors), float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())
    )
