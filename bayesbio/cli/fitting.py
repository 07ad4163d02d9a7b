"""What `run` and `compare` share: check everything, fit, and present."""

from collections.abc import Sequence

from .options import Data, Results, Sampling, forbid_install, notice


def fit_and_print(
    models: Sequence[str],
    backends: Sequence[str],
    priors: Sequence[str | None],
    data: Data,
    sampling: Sampling,
    results: Results,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    from ..inference.backends import start_engines

    forbid_install(sampling.no_install)
    start_engines(backends if scheduler is None else [])

    from ..api import calls
    from ..inference.comparison import fit_all
    from ..inference.settings import Request
    from ..inference.workers.executor import Executor
    from ..report.progress import progress_display
    from .presenting import Presenter

    executor = Executor(workers, scheduler)
    presenter = Presenter(results, data.arguments["columns"], [*models, *data.data, *sampling.inits], data.encoding)
    level = presenter.level or Request.level
    request = Request(sampling.seed, sampling.chains, sampling.draws, sampling.warmup, level, not sampling.no_rewrite)
    plans = [
        calls.plan(model, prior, request.rewrite, data.arguments, list(sampling.inits))
        for model in dict.fromkeys(models)
        for prior in priors
    ]
    presenter.check([plan.problem for plan in plans])
    for line in dict.fromkeys(line for plan in plans for line in (plan.problem.data.read, *plan.problem.data.notes)):
        notice(line)
    monitor = presenter.monitored_in(plans[0].problem)
    return presenter.present(*fit_all(plans, backends, request, progress_display(), monitor, executor))
