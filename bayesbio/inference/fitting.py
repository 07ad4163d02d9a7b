"""Plan, sample, judge, and try again within a budget if the fit failed."""

import math
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from ..compiler.conjugacy import has_proper_priors
from ..errors import EngineError, EngineUnavailable, InputError
from ..numerics.convergence import bulk_ess
from . import policy
from .backends import Backend, FixedLength, GradientSampler, backend_names, find_backend
from .exact import Exact
from .exploring.explore import explore, improper_problems, is_unimodal
from .integration import TOLERANCE
from .jobs import STATISTICS, Samples, joined, versions
from .plan import Plan
from .posterior import Posterior, Timing
from .progress import Progress
from .quantities import random_elements, recover, reported_names
from .settings import Request, Settings
from .verdict import LEAST_ESS, Exploration, r_hat_limit

AUTOMATIC = ("exact", "native", "numpyro")  # `auto` takes the first that does not decline
MAX_DRAWS = 16_000  # in each chain, unless the user asks for more
MAX_STORED = 500_000_000  # numbers in one fit


def choose_backend(name: str | Backend, plan: Plan) -> Backend:
    if name == "auto":
        return next(
            b for b in map(find_backend, filter(backend_names().__contains__, AUTOMATIC)) if not b.declines(plan)
        )
    backend = name if hasattr(name, "declines") and not isinstance(name, str) else find_backend(str(name))
    if reason := backend.declines(plan):
        raise InputError(f"The {backend.name} backend declines this model: {reason}")
    return backend


def with_seed(request: Request) -> Request:
    """Every fit has a seed that it can report."""
    return request if request.seed is not None else replace(request, seed=secrets.randbelow(2**31))


def fit(plan: Plan, backend: Backend, request: Request, progress: Progress, monitor: Sequence[str] = ()) -> Posterior:
    started, request = time.perf_counter(), with_seed(request)
    reported_names(plan.problem.bound, monitor)
    size = max(1, sum(map(len, random_elements(plan.problem.bound).values())))
    if (most := MAX_STORED // (request.chains * size)) < (request.draws or policy.FEWEST_DRAWS):
        raise InputError(
            f"So many draws of {size:,} unknowns would be more than {MAX_STORED:,} numbers. Ask for fewer."
        )
    if not (status := backend.status())[0]:
        raise EngineUnavailable(status[1])
    progress.begin(backend.name)
    try:
        fitting = _Fitting(plan, backend, request, progress, tuple(monitor), request.draws or min(most, MAX_DRAWS))
        posterior = fitting.result()
    finally:
        progress.end()
    posterior.retries, posterior.timing = (
        tuple(fitting.retries),
        replace(fitting.timing, total=max(time.perf_counter() - started, fitting.timing.sampling)),
    )
    return posterior


@dataclass
class _Fitting:
    plan: Plan
    backend: Backend
    request: Request
    progress: Progress
    monitor: tuple[str, ...]
    most_draws: int
    timing: Timing = field(default_factory=Timing)
    retries: list[str] = field(default_factory=list)

    def result(self) -> Posterior:
        draws = min(self.request.draws or Settings.draws, self.most_draws)
        settings = Settings(self.request.seed or 0, self.request.chains, draws, stream=self.plan.problem.fingerprint)
        if isinstance(self.backend, FixedLength):
            warmup = self.backend.usual_warmup if self.request.warmup is None else self.request.warmup
            draws = self.request.draws or min(self.backend.usual_draws, self.most_draws)
            settings = replace(settings, draws=draws, warmup=warmup)
        if not isinstance(self.backend, GradientSampler):
            return self._single_run(settings)
        if not self.plan.suits_engines:
            return self._posterior(settings, Samples({}, {}, "independent draws: nothing is left for a sampler to do"))
        self.backend.prepare()
        analysed = self.plan.for_engines.untuned or self.plan.for_engines
        analysed.start.profiles  # noqa: B018  (found while the engine loads)
        return self._with_retries(self.backend, policy.first_settings(analysed, self.request, settings))

    def _single_run(self, settings: Settings) -> Posterior:
        samples = self._checked(self.backend.run(self.plan, settings, self.progress), settings.draws)
        exploration = Exploration()
        if samples.markov and not has_proper_priors(self.plan.problem.bound):
            with suppress(InputError):  # a model that only a sampler without gradients can take
                exploration = Exploration(improper_problems(self.plan))
        return self._posterior(settings, samples, exploration)

    def _with_retries(self, engine: GradientSampler, settings: Settings) -> Posterior:
        """Chains that are only short are extended. Those that diverge or stick start again, more carefully."""
        chains, restarts = self._checked(engine.run(self.plan, settings, self.progress), settings.draws), 0
        while True:
            unimodal = is_unimodal(chains)
            dropped = unimodal and chains.stats["diverging"].any() and restarts < policy.RESTARTS
            samples, exploration = (chains, Exploration()) if dropped else explore(chains, settings)
            if exploration.problems and not unimodal:  # which neither more draws nor shorter steps would mend
                return self._posterior(settings, samples, exploration)
            # A look at the few top-level parameters often settles what comes next, and spares a whole summary.
            attempt = policy.Attempt(_least_ess(samples), int(samples.stats["diverging"].sum()), exploration.renewed)
            if restart := policy.restart(settings, attempt, self.request, restarts):
                if restart.reason:
                    self._report(restart.reason)
                settings, restarts = restart.settings, restarts + 1
                chains = self._checked(engine.run(self.plan, settings, self.progress), settings.draws)
                continue
            converged = attempt.least_ess >= LEAST_ESS
            if not (more := policy.further_draws(settings, attempt.least_ess, self.most_draws)):
                if (error := _integration_error(samples)) > TOLERANCE:
                    return self._without_integration(error)
                posterior = self._posterior(settings, samples, exploration)
                if not (more := policy.further_draws(settings, _effective_size(posterior), self.most_draws)):
                    return posterior
                converged = posterior.converged
            if not converged:
                self._report(
                    f"The chains had not converged in {settings.draws:,} draws each, "
                    f"so they were extended to {settings.draws + more:,}."
                )
            chains = joined(chains, self._checked(engine.resume(chains, settings, more, self.progress), more))
            settings = replace(settings, draws=settings.draws + more)

    def _without_integration(self, error: float) -> Posterior:
        self._report(
            f"Numerical integration erred by {error:.1g} in the log density, so the effects were sampled instead."
        )
        self.plan = replace(self.plan, may_integrate=False)
        return self.result()

    def _report(self, text: str) -> None:
        self.retries.append(text)
        self.progress.notice(f"{self.backend.name}: {text}")

    def _checked(self, samples: Samples, draws: int) -> Samples:
        for values in (*samples.draws.values(), *samples.stats.values()):
            if values.shape[:2] != (self.request.chains, draws):
                raise EngineError(
                    f"{self.backend.name} stopped early: it returned {values.shape[:2]} chains and draws."
                )
        self.timing = Timing(
            0, self.timing.compiling + samples.compile_seconds, self.timing.sampling + samples.sampling_seconds
        )
        return samples

    def _posterior(self, settings: Settings, samples: Samples, exploration: Exploration | None = None) -> Posterior:
        self.progress.stage("summarising")
        plan, count = samples.plan or self.plan, settings.chains * settings.draws
        draws = {name: values.reshape(count, *values.shape[2:]) for name, values in samples.draws.items()}
        state = recover(plan.rewritten, plan.problem.bound, draws, count, settings.rng(f"recover {self.backend.name}"))
        posterior = Posterior(
            plan.problem,
            self.backend.name,
            samples.algorithm,
            settings,
            {name: values.reshape(settings.chains, settings.draws, -1) for name, values in state.items()},
            {name: np.asarray(samples.stats[name], kind) for name, kind in STATISTICS.items() if name in samples.stats},
            self.request.level,
            self.monitor,
            plan.rewrites,
            versions=versions("bayesbio", "numpy") | dict(samples.versions),
            exact=samples.exact or Exact(),
            markov=samples.markov,
            exploration=exploration or Exploration(),
        )
        posterior.table  # noqa: B018  (the summary is part of what the user waits for)
        return posterior


def _effective_size(posterior: Posterior) -> float:
    """On the scale of the target for the bulk ESS. Chains that disagree fall short of it, whatever their ESS."""
    verdict, target = posterior.verdict, policy.TARGET_ESS
    size = min(verdict.ess_bulk or math.inf, (verdict.ess_tail or math.inf) * target / LEAST_ESS)
    judged = sum(row["r_hat"] is not None for row in posterior.table.values())
    return min(size, 0.6 * target) if (verdict.r_hat or 1) > r_hat_limit(judged) else size


def _integration_error(samples: Samples) -> float:
    if samples.plan is None or samples.plan.integration is None:
        return 0.0
    draws = {name: values.reshape(-1, *values.shape[2:]) for name, values in samples.draws.items()}
    return samples.plan.integration.error(draws, samples.plan.program)


def _least_ess(samples: Samples) -> float:
    small = [values.reshape(*values.shape[:2], -1) for values in samples.draws.values() if values[0, 0].size <= 20]
    return float(np.nan_to_num(bulk_ess(np.concatenate(small, axis=2).transpose(2, 0, 1))).min()) if small else math.inf
