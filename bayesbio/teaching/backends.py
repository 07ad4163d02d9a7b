"""Gibbs and Metropolis sampling of any declared model. Loading this costs nothing until one of them runs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from .common import check_counts, check_positive

if TYPE_CHECKING:
    from ..inference.jobs import Samples
    from ..inference.plan import Plan
    from ..inference.posterior import Posterior
    from ..inference.progress import Progress
    from ..inference.settings import Settings


class _Teaching:
    only_when_named = True

    def status(self) -> tuple[bool, str]:
        return True, "built in, for teaching; used only when named"

    def declines(self, plan: Plan) -> str | None:
        from .target import Target

        target = Target(plan.problem)
        vectors = [name for name, prior in target.priors.items() if prior.event and target.coordinates[name].discrete]
        return (
            f"{vectors[0]} is a vector of counts with a fixed total, so no one of them can move." if vectors else None
        )


@dataclass(frozen=True, kw_only=True)
class Gibbs(_Teaching):
    """`bb.fit(model, backend=Gibbs(overrelax=16))`. With no options it is `backend="gibbs"`."""

    overrelax: int = 1  # the candidates in ordered overrelaxation of each normal, gamma and beta step
    random_scan: bool = False  # a new order of the steps in each iteration

    name: ClassVar = "gibbs"
    usual_draws: ClassVar = 2000
    usual_warmup: ClassVar = 500

    def __post_init__(self) -> None:
        check_counts(overrelax=self.overrelax)

    def run(self, plan: Plan, settings: Settings, progress: Progress) -> Samples:
        from .sweeps import gibbs_updates, sample

        title = "Gibbs sampling" + " in random order" * self.random_scan
        title += f", overrelaxed with {self.overrelax} candidates" * (self.overrelax > 1)
        return sample(
            plan, settings, progress, title, lambda target, *_: gibbs_updates(target, self.overrelax), self.random_scan
        )


@dataclass(frozen=True, kw_only=True)
class Metropolis(_Teaching):
    """`bb.fit(model, backend=Metropolis(step=0.1))`. With no options it is `backend="metropolis"`."""

    step: float | None = None  # a fixed SD of the proposal, on the log or logit scale for a bounded parameter
    together: bool = True  # otherwise one number moves at a time

    name: ClassVar = "metropolis"
    usual_draws: ClassVar = 5000
    usual_warmup: ClassVar = 2000

    def __post_init__(self) -> None:
        if self.step is not None:
            check_positive(step=self.step)

    def run(self, plan: Plan, settings: Settings, progress: Progress) -> Samples:
        from .sweeps import metropolis_updates, sample

        title = "Random-walk Metropolis" + (f" with steps of SD {self.step:g}" if self.step else "")
        return sample(
            plan, settings, progress, title, partial(metropolis_updates, step=self.step, together=self.together)
        )


def full_conditionals(fit: Posterior) -> list[str]:
    """A line for each step that Gibbs sampling takes in the model of a fit by any backend."""
    from .sweeps import gibbs_updates
    from .target import Target

    return [update.text for update in gibbs_updates(Target(fit.problem))]
