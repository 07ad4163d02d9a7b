"""Several fits: every plan on every backend."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from ..errors import EngineUnavailable, InputError
from .backends import Backend, GeneratesSource, find_backend, usual_backend_names
from .fitting import choose_backend, fit, with_seed
from .plan import Plan
from .posterior import Posterior
from .progress import Progress
from .settings import Request
from .workers.executor import Executor


@dataclass(frozen=True)
class Skipped:
    model: str
    prior: str
    backend: str
    reason: str


@dataclass(frozen=True)
class _Cell:
    plan: Plan
    backend: str
    request: Request
    monitor: tuple[str, ...]
    named: bool


def fit_all(
    plans: Sequence[Plan],
    backends: Sequence[str],
    request: Request,
    progress: Progress,
    monitor: Sequence[str] = (),
    executor: Executor = Executor(),  # noqa: B008
) -> tuple[list[Posterior], list[Skipped]]:
    """A backend that is named must run. If none is, those that decline or cannot be had are skipped."""
    request = with_seed(request)
    grid = [(plan, choose_backend(name, plan)) for plan in plans for name in dict.fromkeys(backends)]
    grid = grid or [(plan, find_backend(name)) for plan in plans for name in usual_backend_names()]
    sampled: list[tuple[Plan, Backend]] = [pair for pair in grid if isinstance(pair[1], GeneratesSource)]
    # Unasked, only an engine's fit is worth a process, and its chains run side by side already.
    executor = executor.suited_to(len(grid if executor.workers else sampled), cores_each=request.chains)
    cells = [
        _Cell(plan if executor.stays_here else _unworked(plan), backend.name, request, tuple(monitor), bool(backends))
        for plan, backend in grid
    ]
    with ExitStack() as background:
        for engine in dict.fromkeys(backend for _, backend in sampled) if len(grid) > 1 and executor.stays_here else ():
            if isinstance(engine, GeneratesSource) and engine.status()[0]:
                engine_plans = [plan for plan, backend in grid if backend is engine and plan.suits_engines]
                background.enter_context(engine.compiling(engine_plans, progress))
        results = executor.map(_fit_cell, cells, progress, "fits")
    skipped = [each for each in results if isinstance(each, Skipped)]
    if not (fits := [each for each in results if isinstance(each, Posterior)]):
        raise InputError("No backend can run this model. " + " ".join(dict.fromkeys(each.reason for each in skipped)))
    return fits, skipped


def _unworked(plan: Plan) -> Plan:
    """Without what has been worked out from it, which is quicker to find again than to send."""
    return replace(plan, problem=replace(plan.problem))


def _fit_cell(cell: _Cell, progress: Progress) -> Posterior | Skipped:
    backend, problem = find_backend(cell.backend), cell.plan.problem
    try:
        if (reason := None if cell.named else backend.declines(cell.plan)) is None:
            return fit(cell.plan, backend, cell.request, progress, cell.monitor)
    except EngineUnavailable as error:
        if cell.named:
            raise
        reason = str(error)
    return Skipped(problem.name, problem.prior, backend.name, reason)
