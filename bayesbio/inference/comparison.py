"""Several fits: every plan on every backend."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from ..errors import EngineUnavailable, InputError
from .backends import GeneratesSource, find_backend, usual_backend_names
from .fitting import choose_backend, fit, with_seed
from .plan import Plan
from .posterior import Posterior
from .progress import Progress
from .settings import Request


@dataclass(frozen=True)
class Skipped:
    model: str
    prior: str
    backend: str
    reason: str


def fit_all(
    plans: Sequence[Plan], backends: Sequence[str], request: Request, progress: Progress, monitor: Sequence[str] = ()
) -> tuple[list[Posterior], list[Skipped]]:
    """A backend that is named must run. If none is, those that decline or cannot be had are skipped."""
    request, fits, skipped = with_seed(request), list[Posterior](), list[Skipped]()
    grid = [(plan, choose_backend(name, plan)) for plan in plans for name in dict.fromkeys(backends)]
    grid = grid or [(plan, find_backend(name)) for plan in plans for name in usual_backend_names()]
    with ExitStack() as background:
        for engine in dict.fromkeys(backend for _, backend in grid) if len(grid) > 1 else ():
            if isinstance(engine, GeneratesSource) and engine.status()[0]:
                own = [plan for plan, backend in grid if backend is engine and plan.suits_engines]
                background.enter_context(engine.compiling(own, progress))
        for plan, backend in grid:
            try:
                if (reason := None if backends else backend.declines(plan)) is None:
                    fits.append(fit(plan, backend, request, progress, monitor))
            except EngineUnavailable as error:
                if backends:
                    raise
                reason = str(error)
            if reason is not None:
                skipped.append(Skipped(plan.problem.name, plan.problem.prior, backend.name, reason))
    if not fits:
        raise InputError("No backend can run this model. " + " ".join(dict.fromkeys(each.reason for each in skipped)))
    return fits, skipped
