"""Applies jumps to every draw, if the draws are not already in balance under them.

A jump leaves the posterior unchanged. So draws from the whole posterior stay so, and as many jump into a region as out
of it. If the chains missed a mode or a neck, there is a net flow into it, which ends when its probability is right.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ...model.compilation.density import log_density
from ...model.evaluation.run import cost, free_slices, free_values, run_in_chunks
from ...model.lowering.lower import lower
from ...numerics.arrays import Array
from ...numerics.convergence import mean_ess
from ..jobs import Samples
from ..plan import Plan
from ..settings import Settings
from ..starting.approximation import MOST_FITTED
from ..starting.start import Start
from ..verdict import Exploration
from .choice import MATTERS, choose_jumps
from .jumps import Jump, ModeJump, NeckJump

FIRST_SWEEPS, FEWEST_SWEEPS, MOST_SWEEPS = 2, 8, 256
ENOUGH_FOR_A_NECK = 16  # sweeps, once the flow has stopped. Longer chains then help more than further sweeps would
BUDGET = 300_000_000  # elements of the density, over all the sweeps
COSTLY_SWEEP = 10_000_000
AT_ONCE = 200_000  # coordinates of the points that are moved together, so that they stay in the cache
FLOWING, STILL_FLOWING = 3.0, 5.0  # standard errors of a net flow: to go on, and to mark the fit at the end
WELL_MIXED = 0.3  # the ESS of a region's indicator, for each draw
RENEWED = 0.998  # the share of the draws that must have been replaced by independent proposals
FEW_SWITCHES = 50  # between modes, in a chain
ONE_LABELLING = (
    "The posterior has modes that are mirror images of each other, as when the labels of a mixture are swapped. "
    "The results describe the one that the initial values chose."
)


def explore(samples: Samples, settings: Settings) -> tuple[Samples, Exploration]:
    """The same samples or, if they missed something, samples of the plan before it was tuned."""
    assert samples.plan is not None
    plan = samples.plan.untuned or samples.plan
    problems, start = improper_problems(plan), plan.start
    if problems or not (len(start.modes) > 1 or start.profiles or start.symmetries):
        return samples, Exploration(problems)
    drawn = _free_draws(samples, plan)
    with np.errstate(all="ignore"):
        choice = choose_jumps(start, drawn, settings.chains, keep_labelling=bool(plan.inits))
        population = Population(start, choice.jumps, drawn, settings.chains, settings.rng("jumps"))
        moved = bool(choice.jumps) and population.balance(renew=_struggled(samples, settings))
        exploration = population.exploration(moved)
    if choice.kept_labelling:
        exploration = replace(exploration, warnings=(*exploration.warnings, ONE_LABELLING))
    if not moved:
        return samples, exploration
    draws = {
        name: values.reshape(settings.chains, -1, *values.shape[1:])
        for name, values in start.constrained(population.points).items()
    }
    where = "between modes" if population.multimodal else f"along {population.subjects()}"
    algorithm = f"{samples.algorithm}, then {population.sweeps} Metropolis-Hastings jumps {where} from each draw"
    return replace(samples, draws=draws, plan=plan, algorithm=algorithm), exploration


def is_unimodal(samples: Samples) -> bool:
    """Whether the posterior is proper and has one mode. Then better chains can mend what jumps cannot."""
    assert samples.plan is not None
    plan = samples.plan.untuned or samples.plan
    return len(plan.start.modes) == 1 and not improper_problems(plan)


def may_renew(start: Start) -> bool:
    """Whether independent proposals can stand in for the engine's draws. Any funnel must be known from a profile."""
    profiled = {profile.coordinate for profile in start.profiles}
    return len(start.moving) <= MOST_FITTED and profiled.issuperset(np.flatnonzero(~start.moving).tolist())


def _struggled(samples: Samples, settings: Settings) -> bool:
    return bool(samples.stats["diverging"].any() or (samples.stats["tree_depth"] >= settings.max_depth).mean() > 0.01)


def improper_problems(plan: Plan) -> tuple[str, ...]:
    if (name := plan.start.endless) is None:
        return tuple(plan.problems)
    return (
        f"The posterior density of {name} does not die away, so the posterior may be improper. "
        f"The chains saw only a part of it. Give {name} a proper prior.",
    )


def _free_draws(samples: Samples, plan: Plan) -> Array:
    """On the unconstrained scale of `plan`, although the engine may have sampled other coordinates."""
    assert samples.plan is not None
    draws = {name: values.reshape(-1, *values.shape[2:]) for name, values in samples.draws.items()}
    names, count = [step.name for step in plan.program.parameters], len(next(iter(draws.values())))
    program = lower(samples.plan.rewritten.computing(names, known=draws), known=draws.keys())
    parts = [{name: each.variables[name] for name in names} for each in run_in_chunks(program, draws, count)]
    priors = lower(plan.sampled.computing(names))  # which give the bounds
    order = np.concatenate([np.r_[free_slices(priors)[name]] for name in names])
    return np.vstack([free_values(priors, part) for part in parts])[:, order]


@dataclass
class Population:
    """Every draw, each as the state of a Markov chain of its own."""

    start: Start
    jumps: list[Jump]
    drawn: Array
    chains: int
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.points, self.sweeps, self.flow = self.drawn.copy(), 0, 0.0
        self.renewed = np.zeros(len(self.drawn), bool)
        # The number of modes among which the first jump moves, if it is of that kind.
        self.modes = sum(len(jump.expected) for jump in self.jumps if isinstance(jump, ModeJump))
        self.multimodal = any(not isinstance(jump, NeckJump) for jump in self.jumps)

    @cached_property
    def log_density(self) -> Array:
        return log_density(self.start.program, self.points)

    def balance(self, *, renew: bool) -> bool:
        """Sweeps in rounds, each as long as all before it. Returns whether the draws had to move.

        With `renew`, it goes on in the hope that no draw will owe anything to the chain that it came from.
        """
        program, renew = self.start.program, renew and self.modes > 1 and may_renew(self.start)
        each_sweep = len(self.points) * len(self.jumps) * (cost(program) + self.points.shape[1] * self.modes // 8)
        most = np.clip(BUDGET // each_sweep, FEWEST_SWEEPS, MOST_SWEEPS)
        before = self._regions(self.points)
        # Where jumps are costly, chains that are in balance but mix slowly are better made longer.
        mixed = self._mixed(before) or (not self.multimodal and each_sweep > COSTLY_SWEEP)
        while True:
            self.sweep(max(self.sweeps, FIRST_SWEEPS))
            after = self._regions(self.points)
            entered, left = (after & ~before).sum(axis=0), (before & ~after).sum(axis=0)
            variances = np.maximum(entered + left, 1) * self._inflation(1.0 * after - before)
            self.flow = float((abs(entered - left) / np.sqrt(variances)).max())
            balanced, first = self.flow < FLOWING, self.sweeps == FIRST_SWEEPS
            stuck = (entered + left).max() < 0.002 * len(after) and not first
            if first and balanced and mixed and not renew and not self._unreached(before).any():
                return False
            finished = self._mixed(after) and (not renew or self.renewed.mean() >= RENEWED)
            finished &= not self._unreached(after).any()
            finished |= not self.multimodal and self.sweeps >= ENOUGH_FOR_A_NECK
            if 2 * self.sweeps > most or (balanced and not first and (finished or stuck)):
                return True
            before = after

    def sweep(self, count: int) -> None:
        """Each half is moved by jumps that were adapted to the other, which keeps them exact."""
        odd = np.arange(len(self.points)) % 2 == 1
        for half in (odd, ~odd):
            jumps = [jump.adapted(self.points[~half]) for jump in self.jumps]
            parts = np.array_split(np.flatnonzero(half), 1 + self.points.size // (2 * AT_ONCE))
            for rows, jump in product(parts, jumps * count):
                proposal = jump.propose(self.points[rows], self.rng)
                values = log_density(self.start.program, proposal.points)
                accepted = np.log(self.rng.random(len(rows))) < values - self.log_density[rows] + proposal.log_ratio
                self.points[rows[accepted]], self.log_density[rows[accepted]] = (
                    proposal.points[accepted],
                    values[accepted],
                )
                self.renewed[rows] |= accepted & proposal.independent
        self.sweeps += count

    def _inflation(self, changes: Array) -> Array | float:
        """Of the variance of each net flow. A slow chain is in a tail for many draws on end, by chance alone.

        Chains that lie in separate modes would seem infinitely slow, and their flow must not be excused.
        """
        if self.multimodal:
            return 1.0
        return np.asarray(np.fmax(len(changes) / mean_ess(changes.T.reshape(changes.shape[1], self.chains, -1)), 1))

    def _regions(self, points: Array) -> Array:
        return np.hstack([jump.regions(points) for jump in self.jumps])

    def _mixed(self, regions: Array) -> bool:
        common = regions[:, (regions.sum(axis=0) >= 10) & ((~regions).sum(axis=0) >= 10)]
        sizes = mean_ess(common.T.reshape(common.shape[1], self.chains, -1)) if common.size else np.zeros(0)
        return bool((sizes >= WELL_MIXED * len(regions)).all())

    def _unreached(self, regions: Array) -> Array:
        """The regions that should matter and yet have next to no draws."""
        expected = np.concatenate([jump.expected for jump in self.jumps])
        return np.asarray((expected >= MATTERS) & ((regions.sum(axis=0) + 3) < expected * len(regions) / 10))

    def subjects(self) -> str:
        names = (self.start.name_of(jump.rough.coordinate) for jump in self.jumps if isinstance(jump, NeckJump))
        return ", ".join(dict.fromkeys(names))

    def exploration(self, moved: bool) -> Exploration:
        if not self.jumps:
            return Exploration()
        points, modes = self.points if moved else self.drawn, self.modes
        regions, problems, warnings = self._regions(points), [], []
        unreached, flowing = self._unreached(regions), self.flow > STILL_FLOWING
        if self.multimodal:
            labels = self.jumps[0].regions(self.drawn) @ np.arange(1, max(modes, 1) + 1)
            apart = (np.diff(labels.reshape(self.chains, -1)) != 0).sum(axis=1).min() < FEW_SWITCHES
            shares = regions[:, : max(modes, 1)].mean(axis=0)
            shares = np.sort(shares if modes else [shares[0], 1 - shares[0]])[::-1]
            if unreached[:modes].any() or flowing or (apart and not self.start.found_every_mode):
                problems.append(
                    "The posterior has several modes, and their probabilities could not be found. If the modes are "
                    "mirror images, as in a mixture, put the parameters in order. Otherwise try less vague priors."
                )
            elif apart and shares[1] >= MATTERS:
                warnings.append(
                    f"The posterior has separate modes. The two main ones have probabilities {shares[0]:.2f} and "
                    f"{shares[1]:.2f}. Look at the plots: a mean or an interval may describe none of the modes."
                )
        elif unreached.any() or flowing:
            problems.append(
                f"The chains missed a part of the posterior, in a tail of {self.subjects()}. "
                "Try a less vague prior for it."
            )
        renewed = moved and modes > 1 and may_renew(self.start) and self.renewed.mean() >= RENEWED
        return Exploration(tuple(problems), tuple(warnings), bool(renewed))
