"""Choosing a step for each parameter of a declared model, and running the chains."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from ..compiler.conjugacy.conditionals import full_conditional
from ..errors import InputError
from ..inference.jobs import Samples
from ..inference.plan import Plan
from ..inference.progress import Progress
from ..inference.settings import Settings
from ..numerics.arrays import Array
from .target import State, Target
from .updates import Conjugate, Enumeration, JointRandomWalk, RandomWalk, Slice, Update

MOST_TOGETHER = 16  # numbers in one joint random walk


def _enumeration(target: Target, name: str) -> Enumeration | None:
    return update if target.coordinates[name].discrete and (update := Enumeration(target, name)).affordable else None


def gibbs_updates(target: Target, overrelax: int = 1) -> list[Update]:
    return [
        Conjugate(target, conditional, overrelax)
        if (conditional := full_conditional(target.sampled, prior))
        else _enumeration(target, name) or Slice(target, name)
        for name, prior in target.priors.items()
    ]


def metropolis_updates(
    target: Target, state: State, rng: np.random.Generator, step: float | None, together: bool
) -> list[Update]:
    """The smallest continuous parameters move together, as far as there is room."""
    updates = {name: _enumeration(target, name) or RandomWalk(target, name, state, step, rng) for name in target.priors}
    room = MOST_TOGETHER * together
    joint = set()
    for name, coordinates in sorted(target.coordinates.items(), key=lambda item: item[1].size):
        if not coordinates.discrete and (room := room - coordinates.size) >= 0:
            joint.add(name)
    walks = [update for name, update in updates.items() if name in joint and isinstance(update, RandomWalk)]
    others: list[Update] = [update for name, update in updates.items() if name not in joint]
    return [JointRandomWalk(target, walks), *others] if walks else others


def sample(
    plan: Plan,
    settings: Settings,
    progress: Progress,
    title: str,
    choose: Callable[[Target, State, np.random.Generator], Sequence[Update]],
    random_scan: bool = False,
) -> Samples:
    """With no warm-up, the first draw is the starting point."""
    target = Target(plan.problem, inits=plan.inits)
    rng = settings.rng(title)
    started = time.perf_counter()
    if not target.priors:
        return Samples({}, {}, "independent draws: nothing is left for a sampler to do", plan=target)
    with np.errstate(all="ignore"):
        state = target.starting_points(settings)
        updates = choose(target, state, rng)
        prepared = time.perf_counter()
        draws = {
            name: np.empty((settings.chains, settings.draws, *current.shape[1:])) for name, current in state.items()
        }
        acceptance = np.full((settings.chains, settings.draws), np.nan)
        total = settings.warmup + settings.draws
        for iteration in range(-settings.warmup, settings.draws):
            for name, values in state.items() if iteration >= 0 else ():
                draws[name][:, iteration] = values
            order = rng.permutation(len(updates)) if random_scan else range(len(updates))
            rates = [_apply_update(updates[number], state, rng, tuning=iteration < 0) for number in order]
            if iteration >= 0 and (reported := [rate for rate in rates if rate is not None]):
                acceptance[:, iteration] = sum(reported) / len(reported)
            if iteration % 100 == 0:
                progress.advance(settings.chains * (settings.warmup + iteration), settings.chains * total)
    stats = {} if np.isnan(acceptance).any() else {"acceptance_rate": acceptance}
    summary = title + (f", which accepted {acceptance.mean():.0%} of its proposals" if stats else "")
    algorithm = "\n".join([summary, *(update.text for update in updates)])
    return Samples(
        draws, stats, algorithm, prepared - started, time.perf_counter() - prepared, plan=target, markov=True
    )


def _apply_update(update: Update, state: State, rng: np.random.Generator, *, tuning: bool) -> Array | None:
    try:
        acceptance_rate = update(state, rng, tuning)
        if not isinstance(update, Conjugate) or np.isfinite(state[update.conditional.name]).all():
            return acceptance_rate
    except InputError:
        raise
    except ValueError:  # NumPy's, for a negative shape or a singular matrix
        pass
    raise InputError(
        f"The posterior may be improper, because this step had no distribution to draw from: {update.text}"
    )
