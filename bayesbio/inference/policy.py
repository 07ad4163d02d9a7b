"""How long and how carefully to sample: at first, and after an attempt that fell short. Every function is pure."""

import math
from dataclasses import replace
from typing import NamedTuple

from ..model.evaluation.run import cost
from .exploring.explore import may_renew
from .plan import Plan
from .quantities import random_elements
from .settings import Request, Settings

RESTARTS = 2
TARGET_ESS = 1000  # bulk, for every reported element, unless the user fixes the draws
HOPELESS_ESS = 25  # after 4,000 draws in each chain: more would not help
STUCK = 0.02  # an ESS, for each draw
FEWEST_DRAWS = 500  # the first batch, for a nearly normal posterior whose draws are costly
COSTLY, SUMMARY_COST = 5000, 50  # in elements of the density; summarising one unknown costs about as much as 50
TUNED_WARMUP = 500  # enough from near the mode, in good coordinates
SHORT_WARMUP = 150  # enough when only the step size has to adapt
SHALLOW, DEEP = 6, 12  # tree depths


class Attempt(NamedTuple):
    """What the diagnostics said of one run."""

    least_ess: float
    divergences: int = 0
    renewed: bool = False  # jumps replaced every draw


class Restart(NamedTuple):
    settings: Settings
    reason: str  # for the user; empty if the first attempt was only a short cut


def first_settings(plan: Plan, request: Request, settings: Settings) -> Settings:
    """From the shape of the posterior. `plan` is the one that was analysed, before any change of coordinates."""
    if request.rewrite:
        start, density_cost = plan.start, cost(plan.program)
        fixed_metric = start.metric is not None
        warmup = Settings.warmup if plan.inits else SHORT_WARMUP if fixed_metric else TUNED_WARMUP
        settings = replace(settings, warmup=warmup, use_curvature=fixed_metric)
        unknowns = sum(map(len, random_elements(plan.problem.bound).values()))
        if request.draws is None and fixed_metric and density_cost + SUMMARY_COST * unknowns > COSTLY:
            settings = replace(settings, draws=min(FEWEST_DRAWS, settings.draws))
        if start.has_unlike_modes and may_renew(start):  # the jumps will do what long trajectories would
            settings = replace(settings, max_depth=SHALLOW)
        elif not start.nearly_normal and not start.held and density_cost < COSTLY:
            # Long steps can pass by a thin tail without diverging. Short ones cost little where the model is small.
            settings = replace(settings, target_accept=0.95)
        elif start.has_funnel:  # cheaper than finding out, by divergences, that it is needed
            settings = replace(settings, target_accept=0.9)
    return settings if request.warmup is None else replace(settings, warmup=request.warmup)


def restart(settings: Settings, attempt: Attempt, request: Request, restarts: int) -> Restart | None:
    """More careful settings for chains that diverged or stuck, unless there have been enough `restarts`."""
    divergences = 0 if attempt.renewed else attempt.divergences
    stuck = attempt.least_ess < STUCK * settings.chains * settings.draws
    full_warmup = Settings.warmup if request.warmup is None else request.warmup
    careful, changes = settings, []
    if settings.max_depth == SHALLOW and not attempt.renewed:
        careful = replace(careful, max_depth=DEEP)
    elif restarts >= RESTARTS:
        return None
    # A few divergences more often call for a smaller step than for another metric.
    keep_metric = settings.use_curvature and not stuck and settings.target_accept == Settings.target_accept
    if (settings.use_curvature or settings.warmup < full_warmup) and (divergences or stuck) and not keep_metric:
        careful = replace(careful, use_curvature=False, warmup=full_warmup, stuck_before=stuck)
        changes.append("a full warm-up")
    if divergences:
        target = 0.95 if settings.target_accept < 0.9 else 0.97 if settings.target_accept < 0.95 else 0.995
        careful = replace(careful, target_accept=target, max_depth=DEEP)
        changes.append(f"a target acceptance rate of {target}")
    if not changes:
        return None if careful is settings else Restart(careful, "")
    cause = f"{divergences} transition{'s' * (divergences > 1)} diverged" if divergences else "The chains mixed poorly"
    return Restart(careful, f"{cause}. Sampling was repeated with {' and '.join(changes)}.")


def further_draws(settings: Settings, least_ess: float, most_draws: int) -> int:
    """In each chain, to reach the target ESS as far as the budget allows."""
    if least_ess >= TARGET_ESS or (least_ess < HOPELESS_ESS and settings.draws >= 4 * Settings.draws):
        return 0
    wanted = settings.draws * min(4, 1.25 * TARGET_ESS / max(least_ess, 1))
    return max(0, min(most_draws, 100 * math.ceil(wanted / 100)) - settings.draws)
