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
from ..model.evaluation.run import cost
from ..numerics.convergence import bulk_ess
from .backends import Backend, FixedLength, GeneratesSource, backend_names, find_backend
from .exact import Exact
from .exploring.explore import explore, improper_problems, may_renew
from .integration import TOLERANCE
from .jobs import STATISTICS, Samples, joined, versions
from .plan import Plan
from .posterior import Posterior, Timing
from .progress import Progress
from .quantities import random_elements, recover, reported_names
from .settings import Request, Settings
from .verdict import LEAST_ESS, Exploration

AUTOMATIC = ("exact", "numpyro")  # `auto` takes the first that does not decline
RESTARTS = 2
TARGET_ESS = 1000  # bulk, for every reported element, unless the user fixes the draws
HOPELESS_ESS = 25  # after 4,000 draws in each chain: more would not help
FEWEST_DRAWS = 500  # the first batch, for a nearly normal posterior whose draws are costly
COSTLY, SUMMARY_COST = 5000, 50  # in elements of the density; summarising one unknown costs about as much as 50
MAX_DRAWS = 16_000  # in each chain, unless the user asks for more
MAX_STORED = 500_000_000  # numbers in one fit
TUNED_WARMUP = 500  # enough from near the mode, in good coordinates
SHALLOW = 6  # a tree depth
SHORT_WARMUP = 150  # enough when only the step size has to adapt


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
    if (most := MAX_STORED // (request.chains * size)) < (request.draws or FEWEST_DRAWS):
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
        """Chains that are only short are run on. Those that diverge or stick start again, more carefully."""
        engine = self.backend if isinstance(self.backend, GeneratesSource) else None
        draws = min(self.request.draws or Settings.draws, self.most_draws)
        settings = Settings(self.request.seed or 0, self.request.chains, draws, stream=self.plan.problem.fingerprint)
        if isinstance(self.backend, FixedLength):
            warmup = self.backend.usual_warmup if self.request.warmup is None else self.request.warmup
            draws = self.request.draws or min(self.backend.usual_draws, self.most_draws)
            settings = replace(settings, draws=draws, warmup=warmup)
        if engine is None:
            samples = self._checked(self.backend.run(self.plan, settings, self.progress), settings.draws)
            problems: tuple[str, ...] = ()
            if samples.markov and not has_proper_priors(self.plan.problem.bound):
                with suppress(InputError):  # a model that only a sampler without gradients can take
                    problems = improper_problems(self.plan)
            return self._posterior(settings, samples, Exploration(problems))
        if not self.plan.suits_engines:
            return self._posterior(settings, Samples({}, {}, "independent draws: nothing is left for a sampler to do"))
        engine.prepare()
        (self.plan.for_engines.untuned or self.plan.for_engines).start.profiles  # noqa: B018  (while the engine loads)
        settings, restarts = self._tuned(settings), 0
        chains = self._checked(engine.run(self.plan, settings, self.progress), settings.draws)
        while True:
            samples, exploration = explore(chains, settings)
            if exploration.problems:  # which neither more draws nor shorter steps would mend
                return self._posterior(settings, samples, exploration)
            # A look at the few top-level parameters often settles what comes next, and spares a whole summary.
            least, posterior = _least_ess(samples), None
            divergences = 0 if exploration.renewed else int(samples.stats["diverging"].sum())
            careful = self._more_careful(settings, divergences, least) if restarts < RESTARTS else None
            if settings.max_depth == SHALLOW and not exploration.renewed:
                careful = replace(careful or settings, max_depth=12)
            more = 0 if careful else self._shortfall(settings, least)
            if not careful and not more and (error := _integration_error(samples)) > TOLERANCE:
                self._report(
                    f"Numerical integration erred by {error:.1g} in the log density. Sampled the effects instead."
                )
                self.plan = replace(self.plan, may_integrate=False)
                return self.result()
            if not careful and not more:
                verdict = (posterior := self._posterior(settings, samples, exploration)).verdict
                least = min(verdict.ess_bulk or math.inf, (verdict.ess_tail or math.inf) * TARGET_ESS / LEAST_ESS)
                unsettled = len(verdict.problems) > bool(divergences)
                more = self._shortfall(settings, min(least, 0.6 * TARGET_ESS) if unsettled else least)
                if not more:
                    return posterior
            if careful:
                settings, restarts = careful, restarts + 1
                chains = self._checked(engine.run(self.plan, settings, self.progress), settings.draws)
            else:
                if least < LEAST_ESS or (posterior is not None and not posterior.converged):
                    self._report(
                        f"The chains had not converged in {settings.draws:,} draws each. "
                        f"Ran them on to {settings.draws + more:,}."
                    )
                chains = joined(chains, self._checked(engine.resume(chains, settings, more, self.progress), more))
                settings = replace(settings, draws=settings.draws + more)

    def _tuned(self, settings: Settings) -> Settings:
        plan, request = self.plan.for_engines.untuned or self.plan.for_engines, self.request
        if request.rewrite:
            frozen = plan.start.metric is not None
            warmup = Settings.warmup if plan.inits else SHORT_WARMUP if frozen else TUNED_WARMUP
            settings = replace(settings, warmup=warmup, use_curvature=frozen)
            unknowns = sum(map(len, random_elements(plan.problem.bound).values()))
            if request.draws is None and frozen and cost(plan.program) + SUMMARY_COST * unknowns > COSTLY:
                settings = replace(settings, draws=min(FEWEST_DRAWS, settings.draws))
            # Long steps can pass by a thin tail without diverging. Short ones cost little where the model is small.
            if plan.start.has_unlike_modes and may_renew(plan.start):  # the jumps will do what long trajectories would
                settings = replace(settings, max_depth=SHALLOW)
            elif not plan.start.nearly_normal and not plan.start.held and cost(plan.program) < COSTLY:
                settings = replace(settings, target_accept=0.95)
            elif plan.start.has_funnel:  # cheaper than finding out, by divergences, that it is needed
                settings = replace(settings, target_accept=0.9)
        return settings if request.warmup is None else replace(settings, warmup=request.warmup)

    def _shortfall(self, settings: Settings, least: float) -> int:
        """The further draws in each chain that should reach the target, as far as the budget allows."""
        if least >= TARGET_ESS or (least < HOPELESS_ESS and settings.draws >= 4 * Settings.draws):
            return 0
        wanted = settings.draws * min(4, 1.25 * TARGET_ESS / max(least, 1))
        return max(0, min(self.most_draws, 100 * math.ceil(wanted / 100)) - settings.draws)

    def _more_careful(self, settings: Settings, divergences: int, least: float) -> Settings | None:
        changed, changes = settings, []
        warmup = Settings.warmup if self.request.warmup is None else self.request.warmup
        stuck = least < 0.02 * settings.chains * settings.draws
        # A few divergences more often call for a smaller step than for another metric.
        keep_metric = settings.use_curvature and not stuck and settings.target_accept == Settings.target_accept
        if (settings.use_curvature or settings.warmup < warmup) and (divergences or stuck) and not keep_metric:
            changed = replace(changed, use_curvature=False, warmup=warmup)
            changes.append("a full warm-up")
        if divergences:
            changed = replace(
                changed,
                target_accept=0.95
                if settings.target_accept < 0.9
                else 0.97
                if settings.target_accept < 0.95
                else 0.995,
                max_depth=12,
            )
            changes.append(f"a target acceptance of {changed.target_accept}")
        if not changes:
            return None
        cause = (
            f"{divergences} transition{'s' * (divergences > 1)} diverged" if divergences else "The chains mixed poorly"
        )
        self._report(f"{cause}. Tried again with {' and '.join(changes)}.")
        return changed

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


def _integration_error(samples: Samples) -> float:
    if samples.plan is None or samples.plan.integration is None:
        return 0.0
    draws = {name: values.reshape(-1, *values.shape[2:]) for name, values in samples.draws.items()}
    return samples.plan.integration.error(draws, samples.plan.program)


def _least_ess(samples: Samples) -> float:
    small = [values.reshape(*values.shape[:2], -1) for values in samples.draws.values() if values[0, 0].size <= 20]
    return float(np.nan_to_num(bulk_ess(np.concatenate(small, axis=2).transpose(2, 0, 1))).min()) if small else math.inf
