"""Whether the results can be trusted, in tables and in plain words: agreement, convergence, timing and the prior."""

from collections.abc import Iterable, Sequence

from ..analysis.engines.agreement import LEAST_SIZE, SHIFT, Agreement, Gap
from ..analysis.event_times import cox_increments
from ..analysis.findings import Group
from ..analysis.monte_carlo import effective_draws_per_second
from ..analysis.updating.sensitivity import THRESHOLD
from ..inference.posterior import Posterior
from . import numbers
from .blocks import Block, Line, Table, Text
from .labels import MARK, Labels, fit_line, listed


def _with_group_label(labels: Labels, group: Group, text: str) -> str:
    return f"{label}: {text}" if (label := labels.group(group)) else text


def _merge_messages(
    labels: Labels, messages: Iterable[tuple[Posterior, str]], prefix: str, *, named: bool = False
) -> list[str]:
    """Each distinct message once, after `prefix`. It names its fits if it applies only to some, or if `named`."""
    fits_by_text: dict[str, list[Posterior]] = {}
    for fit, text in messages:
        fits_by_text.setdefault(text, []).append(fit)
    merged = []
    for text, fits in fits_by_text.items():
        backends = {fit.backend for fit in fits}
        whole_backends = all(fit in fits for fit in labels.findings.fits if fit.backend in backends)
        if whole_backends:
            subjects = listed(fit.backend for fit in fits)
        else:
            subjects = "; ".join(labels.fit(fit, marked=False) for fit in fits)
        omit_subjects = len(fits) == len(labels.findings.fits) and not named
        merged.append(f"{prefix}{'' if omit_subjects else f' ({subjects})'}: {text}")
    return merged


def _describe_difference(labels: Labels, fits: Sequence[Posterior], gap: Gap) -> str:
    digits = next((n for n in range(3, 12) if len({numbers.significant(value, n) for value in gap.values}) > 1), 3)
    estimates = (
        f"{numbers.significant(value, digits)} by {labels.backend(fits[position])}"
        for value, position in zip(gap.values, gap.fits, strict=True)
    )
    statistic = f"the {gap.figure} of {gap.key}" if gap.figure in ("mean", "SD") else gap.figure
    return f"{statistic} is {' and '.join(estimates)}, {gap.errors:.1f} Monte Carlo standard errors apart"


def agreement_verdicts(labels: Labels) -> list[Text]:
    compared = (group for group in labels.findings.groups if len(group.fits) > 1)
    return [agreement_verdict(labels, group, group.fits, group.agreement) for group in compared]


def agreement_verdict(labels: Labels, group: Group, fits: Sequence[Posterior], agreement: Agreement) -> Text:
    sampled = [labels.backend(fit) for position, fit in enumerate(fits) if position != agreement.reference]
    chance = f"With {agreement.comparisons:,} comparisons, chance explains up to {agreement.limit:.1f}"
    if agreement.agree is False:
        differences = "; ".join(_describe_difference(labels, fits, gap) for gap in agreement.gaps)
        advice = (
            "A real difference persists with more draws. Check the trace plots, and run check-translation on the model."
        )
        return Text(_with_group_label(labels, group, f"THE FITS DISAGREE: {differences}. {chance}. {advice}"), "bad")
    if agreement.agree:
        verb = "agrees" if len(sampled) == 1 else "agree"
        text = f"{listed(sampled)} {verb}{'' if agreement.reference is None else ' with the exact answer'}."
        if agreement.gaps:
            text += f" The largest difference is {agreement.gaps[0].errors:.1f} Monte Carlo standard errors. {chance}."
        return Text(_with_group_label(labels, group, text), "good")
    if (detectable_shift := agreement.visible_shift or 0) <= SHIFT:
        reason = "no difference was found, but a fit that has not converged has no reliable Monte Carlo error."
    elif not agreement.comparisons:
        reason = f"the effective sample size of {agreement.weakest} is below {LEAST_SIZE}. Take more draws."
    else:
        reason = (
            f"no difference was found, but a shift in {agreement.weakest} of less than {detectable_shift:.2f} "
            f"posterior SDs could have been missed. To detect a shift of {SHIFT} SDs, take about "
            f"{numbers.significant(1.2 * (detectable_shift / SHIFT) ** 2)} times as many draws."
        )
    return Text(_with_group_label(labels, group, f"Cannot tell whether the fits agree: {reason}"), "caution")


def convergence_table(labels: Labels) -> Table | None:
    fits = [fit for fit in labels.findings.fits if not fit.independent]
    lines = []
    for fit in fits:
        verdict = fit.verdict
        counts = map(numbers.whole, (verdict.ess_bulk, verdict.ess_tail, verdict.divergences, verdict.deepest_tree))
        bfmi = "" if verdict.e_bfmi is None else numbers.fixed(verdict.e_bfmi, 2)
        lines.append(fit_line(labels, fit, [numbers.r_hat(verdict.r_hat), *counts, bfmi]))
    header = ["", "R-hat", "bulk ESS", "tail ESS", "divergences", "tree depth", "E-BFMI"]
    title = f"Convergence diagnostics: the worst value over all quantities{labels.flags(fits)}"
    return Table(title, header, lines, optional=("E-BFMI", "tree depth")).without_empty_columns() if fits else None


def convergence_verdicts(labels: Labels) -> list[Text]:
    fits = labels.findings.fits
    problems = _merge_messages(labels, ((fit, text) for fit in fits for text in fit.verdict.problems), "NOT CONVERGED")
    warnings = _merge_messages(labels, ((fit, text) for fit in fits for text in fit.verdict.warnings), "Warning")
    retries = _merge_messages(labels, ((fit, text) for fit in fits for text in fit.retries), "Retried")
    passed = []
    if not problems and not all(fit.independent for fit in fits):
        prefix = "Converged" if len(fits) == 1 else "Every fit converged"
        checks_passed = ["mixed", "reached a large enough effective sample size"]
        divergences = [fit.verdict.divergences for fit in fits if "diverging" in fit.stats]
        checks_passed += ["had no divergent transitions"] if divergences and not any(divergences) else []
        passed.append(Text(f"{prefix}: the chains {listed(checks_passed)}.", "good"))
    return [*passed, *(Text(text, "bad") for text in problems), *(Text(text, "caution") for text in warnings + retries)]


def cost_table(labels: Labels) -> Table:
    lines = []
    for fit in labels.findings.fits:
        settings = fit.settings
        timing = fit.timing
        ess_per_second = effective_draws_per_second(fit)
        run_length = [f"{settings.chains} x {settings.draws}", "" if fit.independent else str(settings.warmup)]
        seconds = [
            "" if fit.problem.bare else f"{duration:.2f}"
            for duration in (timing.compiling, timing.sampling, timing.total)
        ]
        lines.append(
            fit_line(
                labels, fit, [*run_length, *seconds, numbers.significant(ess_per_second) if ess_per_second else ""]
            )
        )
    header = ["", "draws", "warm-up", "compile", "sample", "total", "ESS/s"]
    optional = ("total", "warm-up", "draws")
    title = f"Computing time, in seconds{labels.flags()}"
    return Table(title, header, lines, optional=optional, notes=_most_efficient(labels)).without_empty_columns()


def _most_efficient(labels: Labels) -> list[str]:
    winners = [(group.most_efficient, group) for group in labels.findings.groups]
    names = [f"{fit.backend} ({labels.group(group)})".removesuffix(" ()") for fit, group in winners if fit]
    if len(backends := {fit.backend for fit, _ in winners if fit}) == 1 and len(names) == len(winners):
        names = list(backends)
    return [f"Highest effective sample size per second of sampling: {listed(names)}."] if names else []


def methods(labels: Labels) -> list[Text]:
    """The algorithms, rewrites and seeds of the fits, and why any backend was skipped."""
    findings = labels.findings
    algorithms = {fit: fit.algorithm.split("\n") for fit in findings.fits}  # a summary, then any steps of an iteration
    texts = _merge_messages(
        labels,
        ((fit, f"{description[0].rstrip('.')}.") for fit, description in algorithms.items()),
        "Algorithm",
        named=True,
    )
    texts += _merge_messages(
        labels, ((fit, step) for fit, description in algorithms.items() for step in description[1:]), "Step"
    )
    texts += _merge_messages(labels, ((fit, text) for fit in findings.fits for text in fit.rewrites), "Rewrite")
    for skipped in findings.skipped:
        group = next((g for g in findings.groups if (g.problem.name, g.prior) == (skipped.model, skipped.prior)), None)
        everywhere = sum(other.reason == skipped.reason for other in findings.skipped) >= len(findings.groups)
        where = "" if everywhere else f" ({labels.group(group) if group else f'{skipped.model}, {skipped.prior}'})"
        texts.append(f"Skipped {skipped.backend}{where}: {skipped.reason}")
    texts += _merge_messages(
        labels, ((fit, str(fit.settings.seed)) for fit in findings.fits if not fit.problem.bare), "Seed"
    )
    return [Text(text) for text in dict.fromkeys(texts)]


def improper_priors(labels: Labels) -> list[Text]:
    texts = []
    for group in labels.findings.groups:
        # A Cox model's increments have an improper prior by design: that gives the partial likelihood.
        by_design = cox_increments(group.problem.declaration)
        doubtful = {name: kind for name, kind in group.doubtful_priors.items() if name not in by_design}
        for kind in dict.fromkeys(doubtful.values()):
            names = [name for name, propriety in doubtful.items() if propriety == kind]
            subject = f"The priors of {listed(names)} are" if names[1:] else f"The prior of {names[0]} is"
            texts.append(Text(_with_group_label(labels, group, f"{subject} {kind}.")))
    return texts


def _group_line(labels: Labels, group: Group, subject: str, cells: list[str]) -> Line:
    failed = not group.best.converged
    label = ", ".join(filter(None, (labels.group(group), subject))) + f" {MARK}" * failed
    return Line([label, *cells], failed=failed)


def _reconciliation(group: Group) -> str:
    """Why the two tables about a prior seem to differ, if they do."""
    if not (group.prior_checks and group.sensitivity):
        return ""
    sensitivities = group.sensitivity.values()
    conflict = any(check.conflict for check in group.prior_checks)
    if not conflict and any(min(each.prior, each.likelihood) >= THRESHOLD for each in sensitivities):
        return (
            "The prior and the data both move the posterior, because both are informative and their centres differ. "
            "The predictive check finds no conflict, because the prior expects such data often enough."
        )
    if conflict and all(each.prior < THRESHOLD for each in sensitivities):
        return "The prior did not expect these data, but it matters little, because the data outweigh it."
    return ""


def prior_blocks(labels: Labels) -> list[Block]:
    """The tables of power-scaling sensitivity and of the prior predictive check."""
    groups = labels.findings.groups
    scaling_lines: list[Line] = []
    check_lines: list[Line] = []
    reasons: list[Block] = []
    for group in groups:
        for key, sensitivity in group.sensitivity.items():
            # Where the prior predictive check has run, it alone says whether there is a conflict.
            diagnosis = sensitivity.diagnosis.partition(":")[0] if group.prior_checks else sensitivity.diagnosis
            cells = [f"{sensitivity.prior:.2f}", f"{sensitivity.likelihood:.2f}", diagnosis]
            scaling_lines.append(_group_line(labels, group, key, cells))
        for check in group.prior_checks:
            subject = f"{check.statistic} {check.outcome}".strip()
            observed, lower, upper = (f"{value:.4g}" for value in (check.observed, *check.interval))
            conclusion = "conflict" if check.conflict else "no conflict"
            cells = [observed, lower, upper, numbers.probability(check.tail), conclusion]
            check_lines.append(_group_line(labels, group, subject, cells))
        if text := _reconciliation(group):
            reasons.append(Text(_with_group_label(labels, group, text)))
        if isinstance(reason := group.prior_predictive, str) and not group.doubtful_priors:
            reasons.append(Text(_with_group_label(labels, group, f"No prior predictive check. {reason}")))
        elif not isinstance(reason, str) and (names := listed(group.unchecked_outcomes)):
            text = f"No prior predictive check of {names}: the predicted mean overflows, or does not vary."
            reasons.append(Text(_with_group_label(labels, group, text)))
    if any(group.doubtful_priors and isinstance(group.prior_predictive, str) for group in groups):
        reasons.append(Text("There is no prior predictive check under an improper prior."))
    flags = labels.flags([group.best for group in groups])
    tables = [
        Table(
            f"Sensitivity to the prior and the likelihood, by power-scaling{flags}",
            ["", "prior", "likelihood", "conclusion"],
            scaling_lines,
            left=(0, 3),
            notes=[
                f"A value of {THRESHOLD} or more means that the posterior is sensitive to that part of the model. It "
                "is sensitive to both when an informative prior and the data differ, even if only by chance."
            ],
        ),
        Table(
            f"Prior predictive check{flags}",
            ["", "observed", "2.5%", "97.5%", "two-sided p", "conclusion"],
            check_lines,
            left=(0, 5),
            notes=["The quantiles are those of the prior predictive distribution."],
        ),
    ]
    return [*(table for table in tables if table.lines), *reasons]
