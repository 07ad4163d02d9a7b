"""What `run` and `compare` share: check everything, fit, and print."""

from collections.abc import Sequence
from dataclasses import asdict

from .options import UNTRUSTWORTHY, Data, Results, Sampling, forbid_install, notice, print_json


def fit_and_print(
    models: Sequence[str],
    backends: Sequence[str],
    priors: Sequence[str | None],
    data: Data,
    sampling: Sampling,
    results: Results,
) -> int:
    from .. import api
    from ..inference.comparison import fit_all
    from ..inference.quantities import check_keys
    from ..inference.settings import Request
    from ..report.progress import progress_display
    from ..report.records import FORMAT, fit_record
    from ..report.terminal import fits_text

    forbid_install(sampling.no_install)
    request = Request(
        sampling.seed, sampling.chains, sampling.draws, sampling.warmup, results.level, not sampling.no_rewrite
    )
    plans = [api.plan(model, prior, request.rewrite, data.arguments) for model in models for prior in priors]
    events = {}
    if results.prob:
        from ..readers.queries import parse_event

        events = {text: parse_event(text) for text in results.prob}
    for plan in plans:
        check_keys(plan.problem.bound, events.values())
    for line in dict.fromkeys(line for plan in plans for line in (plan.problem.data.read, *plan.problem.data.notes)):
        notice(line)
    monitor = [name.strip() for names in results.monitor for name in names.split(",")]
    fits, skipped = fit_all(plans, backends, request, progress_display(), monitor)
    for line in dict.fromkeys(f"Skipped {each.backend}: {each.reason}" for each in skipped):
        notice(line)
    probabilities = [{text: fit.probability(event) for text, event in events.items()} for fit in fits]
    if results.as_json:
        records = [fit_record(fit, own) for fit, own in zip(fits, probabilities, strict=True)]
        print_json({"format": FORMAT, "agree": None, "fits": records, "skipped": list(map(asdict, skipped))})
    else:
        print(fits_text(fits, probabilities))
    return 0 if all(fit.converged for fit in fits) else UNTRUSTWORTHY
