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
    """A backend that fits any model by Gibbs sampling. With no options it is the same as `backend="gibbs"`.

    A parameter is drawn from its full conditional if that is a standard distribution, and otherwise by slice sampling.

    Parameters
    ----------
    overrelax : int, default 1
        The number of candidates for ordered overrelaxation (Neal 1998) of each normal, gamma and beta step. With 1
        there is no overrelaxation.
    random_scan : bool, default False
        Whether the steps are taken in a new random order in each iteration.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> fit = bb.fit("stroke", backend=teaching.Gibbs(overrelax=4), seed=1, progress=False)
    >>> print(fit["theta"].mean().round(1))
    0.1
    """

    overrelax: int = 1
    random_scan: bool = False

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
    """A backend that fits any model by random-walk Metropolis. With no options it is `backend="metropolis"`.

    Parameters
    ----------
    step : float, optional
        A fixed SD of the proposal, on the log or logit scale for a bounded parameter. By default the proposal is tuned
        during the warm-up.
    together : bool, default True
        Whether the smallest parameters, up to 16 numbers, are proposed jointly. Otherwise one number moves at a time.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> fit = bb.fit("stroke", backend=teaching.Metropolis(step=0.6), draws=1000, warmup=100, seed=1, progress=False)
    >>> print(fit["theta"].mean().round(1))
    0.1
    """

    step: float | None = None
    together: bool = True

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
    """List the full conditional distributions that a Gibbs sampler would draw from.

    Parameters
    ----------
    fit : Fit
        A fit of the model, by any backend.

    Returns
    -------
    list of str
        A line for each step of the Gibbs sampler.

    Examples
    --------
    >>> from bayesbio import teaching
    >>> teaching.full_conditionals(bb.fit("stroke", progress=False))
    ['theta | rest ~ Beta(alpha = 9 + events, beta = 93 + (n - events))']
    """
    from .sweeps import gibbs_updates
    from .target import Target

    return [update.text for update in gibbs_updates(Target(fit.problem))]
