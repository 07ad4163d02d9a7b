"""Plan, sample, judge, and try again within a budget if the fit failed."""

import math
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import EngineError, EngineUnavailable, InputError
from .backends import Backend, GeneratesSource, backend_names, find_backend
from .exact import Exact
from .jobs import STATISTICS, Samples, versions
from .plan import Plan
from .posterior import Posterior, Timing
from .progress import Progress
from .quantities import random_elements, recover, reported_names
from .settings import Request, Settings
from .verdict import LEAST_ESS, Verdict

AUTOMATIC = ("exact", "numpyro")  # `auto` takes the first that does not decline
ATTEMPTS = 3
MAX_DRAWS = 16_000  # in each chain, unless the user asks for more
MAX_STORED = 500_000_000  # numbers in one fit
SHORT_WARMUP = 150  # enough when only the step size has to adapt


def choose_backend(name: str, plan: Plan) -> Backend:
    if name == "auto":
        return next(
            b for b in map(find_backend, filter(backend_names().__contains__, AUTOMATIC)) if not b.declines(plan)
        )
    backend = find_backend(name)
    if reason := backend.declines(plan):
        raise InputError(f"The {name} backend declines this model: {reason}")
    return backend


def with_seed(request: Request) -> Request:
    """Every fit has a seed that it can report."""
    return request if request.seed is not None else replace(request, seed=secrets.randbelow(2**31))


def fit(plan: Plan, backend: Backend, request: Request, progress: Progress, monitor: Sequence[str] = ()) -> Posterior:
    started, request = time.perf_counter(), with_seed(request)
    reported_names(plan.problem.bound, monitor)
    size = sum(map(len, random_elements(plan.problem.bound).values()))
    if request.chains * (request.draws or Settings.draws) * size > MAX_STORED:
        raise InputError(
            f"So many draws of {size:,} parameters would be more than {MAX_STORED:,} numbers. Ask for fewer."
        )
    if not (status := backend.status())[0]:
        raise EngineUnavailable(status[1])
    progress.begin(backend.name)
    try:
        settings, timing, retries = _first_settings(plan, backend, request), Timing(), list[str]()
        while True:
            samples = _sample(plan, backend, settings, progress)
            progress.stage("summarising")
            posterior = _assemble(plan, backend, settings, samples, request.level, tuple(monitor))
            timing = Timing(0, timing.compiling + samples.compile_seconds, timing.sampling + samples.sampling_seconds)
            most = min(MAX_DRAWS, MAX_STORED // (request.chains * max(size, 1)))
            retry = None if len(retries) + 1 == ATTEMPTS else _retry(settings, posterior.verdict, request, most)
            if retry is None:
                break
            settings, change = retry
            retries.append(f"{posterior.verdict.problems[0].partition('. ')[0]}. Tried again with {change}.")
            progress.notice(f"{backend.name}: {retries[-1]}")
        posterior.table  # noqa: B018  (the summary is part of what the user waits for)
    finally:
        progress.end()
    posterior.retries, posterior.timing = tuple(retries), replace(timing, total=time.perf_counter() - started)
    return posterior


def _first_settings(plan: Plan, backend: Backend, request: Request) -> Settings:
    settings = Settings(request.seed or 0, request.chains, request.draws or Settings.draws)
    if isinstance(backend, GeneratesSource) and plan.program.parameters:
        plan.differentiable  # noqa: B018  (refused before the engine starts)
        backend.prepare()
        if request.rewrite and not plan.inits and plan.start.metric is not None:
            settings = replace(settings, warmup=SHORT_WARMUP, use_curvature=True)
    return settings if request.warmup is None else replace(settings, warmup=request.warmup)


def _sample(plan: Plan, backend: Backend, settings: Settings, progress: Progress) -> Samples:
    if not plan.program.parameters and isinstance(backend, GeneratesSource):
        return Samples({}, {}, "independent draws: nothing is left for a sampler to do")
    samples = backend.run(plan, settings, progress)
    for values in (*samples.draws.values(), *samples.stats.values()):
        if values.shape[:2] != (settings.chains, settings.draws):
            raise EngineError(f"{backend.name} stopped early: it returned {values.shape[:2]} chains and draws.")
    return samples


def _assemble(
    plan: Plan, backend: Backend, settings: Settings, samples: Samples, level: float, monitor: tuple[str, ...]
) -> Posterior:
    plan, count = samples.plan or plan, settings.chains * settings.draws
    draws = {name: values.reshape(count, *values.shape[2:]) for name, values in samples.draws.items()}
    state = recover(plan.rewritten, plan.problem.bound, draws, count, settings.rng(f"recover {backend.name}"))
    return Posterior(
        plan.problem,
        backend.name,
        samples.algorithm,
        settings,
        {name: values.reshape(settings.chains, settings.draws, -1) for name, values in state.items()},
        {name: np.asarray(samples.stats[name], kind) for name, kind in STATISTICS.items() if samples.stats},
        level,
        monitor,
        plan.rewrites,
        versions=versions("bayesbio", "numpy") | dict(samples.versions),
        exact=samples.exact or Exact(),
    )


def _retry(settings: Settings, verdict: Verdict, request: Request, most_draws: int) -> tuple[Settings, str] | None:
    """What to change after a failure, if anything can be changed that the user did not fix."""
    if verdict.converged:
        return None
    changed, changes = settings, []
    if settings.use_curvature and (
        verdict.divergences or (verdict.ess_bulk or 0) < 0.05 * settings.chains * settings.draws
    ):
        changed = replace(
            changed, use_curvature=False, warmup=Settings.warmup if request.warmup is None else request.warmup
        )
        changes.append("a full warm-up")
    if verdict.divergences:
        changed = replace(changed, target_accept=0.95 if settings.target_accept < 0.95 else 0.99, max_depth=12)
        changes.append(f"a target acceptance of {changed.target_accept}")
    if request.draws is None and len(verdict.problems) > bool(verdict.divergences) and settings.draws < most_draws:
        least = min(verdict.ess_bulk or 1, verdict.ess_tail or 1)
        changed = replace(
            changed, draws=min(most_draws, settings.draws * min(4, max(2, math.ceil(2.5 * LEAST_ESS / least))))
        )
        changes.append(f"{changed.draws:,} draws in each chain")
    return (changed, " and ".join(changes)) if changes else None
