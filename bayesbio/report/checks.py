"""Whether the results can be trusted, in tables and in plain words: agreement, convergence, cost and the prior."""

from collections.abc import Iterable

from ..analysis.engines.agreement import LEAST_SIZE, SHIFT, Gap
from ..analysis.findings import Group
from ..analysis.monte_carlo import effective_draws_per_second
from ..analysis.updating.sensitivity import THRESHOLD
from ..inference.posterior import Posterior
from . import numbers
from .blocks import Block, Line, Table, Text
from .estimates import fit_line
from .labels import MARK, Labels, listed


def _about(labels: Labels, group: Group, text: str) -> str:
    return f"{own}: {text}" if (own := labels.group(group)) else text


def _merged(labels: Labels, sayings: Iterable[tuple[Posterior, str]], lead: str, *, named: bool = False) -> list[str]:
    """Each sentence once, with the fits that it is true of unless it is true of all and need not be `named`."""
    fits: dict[str, list[Posterior]] = {}
    for fit, text in sayings:
        fits.setdefault(text, []).append(fit)
    merged = []
    for text, own in fits.items():
        backends = {fit.backend for fit in own}
        whole_backends = all(fit in own for fit in labels.findings.fits if fit.backend in backends)
        who = listed(f.backend for f in own) if whole_backends else "; ".join(labels.fit(f, marked=False) for f in own)
        everyone = len(own) == len(labels.findings.fits) and not named
        merged.append(f"{lead}{'' if everyone else f' ({who})'}: {text}")
    return merged


def _gap(labels: Labels, group: Group, gap: Gap) -> str:
    digits = next((n for n in range(3, 12) if len({numbers.significant(value, n) for value in gap.values}) > 1), 3)
    sides = (
        f"{numbers.significant(value, digits)} by {labels.backend(group.fits[place])}"
        for value, place in zip(gap.values, gap.fits, strict=True)
    )
    figure = gap.figure if gap.figure.startswith("P(") else f"the {gap.figure} of {gap.key}"
    return f"{figure} is {' and '.join(sides)}, {gap.errors:.1f} Monte Carlo standard errors apart"


def agreement_verdicts(labels: Labels) -> list[Text]:
    return [_agreement(labels, group) for group in labels.findings.groups if len(group.fits) > 1]


def _agreement(labels: Labels, group: Group) -> Text:
    found = group.agreement
    sampled = [labels.backend(fit) for place, fit in enumerate(group.fits) if place != found.reference]
    chance = f"With {found.comparisons:,} comparisons, chance explains up to {found.limit:.1f}"
    if found.agree is False:
        gaps = "; ".join(_gap(labels, group, gap) for gap in found.gaps)
        advice = (
            "A real difference persists with more draws. Check the trace plots, and run check-translation on the model."
        )
        return Text(_about(labels, group, f"THE FITS DISAGREE: {gaps}. {chance}. {advice}"), "bad")
    if found.agree:
        verb = "agrees" if len(sampled) == 1 else "agree"
        text = f"{listed(sampled)} {verb}{'' if found.reference is None else ' with the exact answer'}."
        if found.gaps:
            text += f" The largest difference is {found.gaps[0].errors:.1f} Monte Carlo standard errors. {chance}."
        return Text(_about(labels, group, text), "good")
    if (visible := found.visible_shift or 0) <= SHIFT:
        reason = "no difference was found, but a fit that has not converged has no reliable Monte Carlo error."
    elif not found.comparisons:
        reason = f"the effective sample size of {found.weakest} is below {LEAST_SIZE}. Take more draws."
    else:
        reason = (
            f"no difference was found, but a shift in {found.weakest} of less than {visible:.2f} posterior SDs could "
            f"have been missed. To detect a shift of {SHIFT} SDs, take about "
            f"{numbers.significant(1.2 * (visible / SHIFT) ** 2)} times as many draws."
        )
    return Text(_about(labels, group, f"Cannot tell whether the fits agree: {reason}"), "caution")


def convergence_table(labels: Labels) -> Table | None:
    fits, lines = [fit for fit in labels.findings.fits if not fit.independent], []
    for fit in fits:
        own = fit.verdict
        counts = map(numbers.whole, (own.ess_bulk, own.ess_tail, own.divergences, own.deepest_tree))
        bfmi = "" if own.e_bfmi is None else numbers.fixed(own.e_bfmi, 2)
        lines.append(fit_line(labels, fit, [numbers.r_hat(own.r_hat), *counts, bfmi]))
    header = ["", "R-hat", "bulk ESS", "tail ESS", "divergences", "tree depth", "E-BFMI"]
    title = f"Convergence diagnostics: the worst value over all quantities{labels.flags(fits)}"
    return Table(title, header, lines, optional=("E-BFMI", "tree depth")).without_empty_columns() if fits else None


def convergence_verdicts(labels: Labels) -> list[Text]:
    fits = labels.findings.fits
    problems = _merged(labels, ((fit, text) for fit in fits for text in fit.verdict.problems), "NOT CONVERGED")
    warnings = _merged(labels, ((fit, text) for fit in fits for text in fit.verdict.warnings), "Warning")
    retries = _merged(labels, ((fit, text) for fit in fits for text in fit.retries), "Retried")
    passed = []
    if not problems and not all(fit.independent for fit in fits):
        lead = "Converged" if len(fits) == 1 else "Every fit converged"
        found = ["mixed", "reached a large enough effective sample size"]
        divergences = [fit.verdict.divergences for fit in fits if "diverging" in fit.stats]
        found += ["had no divergent transitions"] if divergences and not any(divergences) else []
        passed.append(Text(f"{lead}: the chains {listed(found)}.", "good"))
    return [*passed, *(Text(text, "bad") for text in problems), *(Text(text, "caution") for text in warnings + retries)]


def cost_table(labels: Labels) -> Table:
    lines = []
    for fit in labels.findings.fits:
        settings, timing, speed = fit.settings, fit.timing, effective_draws_per_second(fit)
        run = [f"{settings.chains} x {settings.draws}", "" if fit.independent else str(settings.warmup)]
        seconds = [
            "" if fit.problem.bare else f"{each:.2f}" for each in (timing.compiling, timing.sampling, timing.total)
        ]
        lines.append(fit_line(labels, fit, [*run, *seconds, numbers.significant(speed) if speed else ""]))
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
    """What ran, and what did not."""
    findings = labels.findings
    lines = {fit: fit.algorithm.split("\n") for fit in findings.fits}  # a summary, then any steps of an iteration
    texts = _merged(labels, ((fit, f"{own[0].rstrip('.')}.") for fit, own in lines.items()), "Algorithm", named=True)
    texts += _merged(labels, ((fit, step) for fit, own in lines.items() for step in own[1:]), "Step")
    texts += _merged(labels, ((fit, text) for fit in findings.fits for text in fit.rewrites), "Rewrite")
    for each in findings.skipped:
        group = next((g for g in findings.groups if (g.problem.name, g.prior) == (each.model, each.prior)), None)
        everywhere = sum(other.reason == each.reason for other in findings.skipped) >= len(findings.groups)
        where = "" if everywhere else f" ({labels.group(group) if group else f'{each.model}, {each.prior}'})"
        texts.append(f"Skipped {each.backend}{where}: {each.reason}")
    texts += _merged(labels, ((fit, str(fit.settings.seed)) for fit in findings.fits if not fit.problem.bare), "Seed")
    return [Text(text) for text in dict.fromkeys(texts)]


def improper_priors(labels: Labels) -> list[Text]:
    texts = []
    for group in labels.findings.groups:
        for kind in dict.fromkeys(group.doubtful_priors.values()):
            names = [name for name, own in group.doubtful_priors.items() if own == kind]
            subject = f"The priors of {listed(names)} are" if names[1:] else f"The prior of {names[0]} is"
            texts.append(Text(_about(labels, group, f"{subject} {kind}.")))
    return texts


def prior_blocks(labels: Labels) -> list[Block]:
    """Power-scaling, and the data among the prior's predictions."""
    groups, scaling, checks, reasons = labels.findings.groups, list[Line](), list[Line](), list[Block]()
    for group in groups:
        failed, name = not group.best.converged, labels.group(group)

        def line(subject: str, cells: list[str], name: str = name, failed: bool = failed) -> Line:
            return Line([", ".join(filter(None, (name, subject))) + f" {MARK}" * failed, *cells], failed=failed)

        for key, own in group.sensitivity.items():
            scaling.append(line(key, [f"{own.prior:.2f}", f"{own.likelihood:.2f}", own.diagnosis]))
        for check in group.prior_checks:
            subject = f"{check.statistic} {check.outcome}".strip()
            observed, lower, upper = (f"{value:.4g}" for value in (check.observed, *check.interval))
            reading = "conflict" if check.conflict else "no conflict"
            checks.append(line(subject, [observed, lower, upper, numbers.probability(check.tail), reading]))
        if isinstance(why := group.prior_predictive, str) and not group.doubtful_priors:
            reasons.append(Text(_about(labels, group, f"No prior predictive check. {why}")))
        elif not isinstance(why, str) and (names := listed(group.unchecked_outcomes)):
            text = f"No prior predictive check of {names}: the predicted mean overflows, or does not vary."
            reasons.append(Text(_about(labels, group, text)))
    if any(group.doubtful_priors and isinstance(group.prior_predictive, str) for group in groups):
        reasons.append(Text("There is no prior predictive check under an improper prior."))
    flags = labels.flags([group.best for group in groups])
    tables = [
        Table(
            f"Power-scaling sensitivity to the prior and the likelihood{flags}",
            ["", "prior", "likelihood", "conclusion"],
            scaling,
            left=(0, 3),
            notes=[
                f"A value of {THRESHOLD} or more means that the posterior is sensitive to that part of the model. It "
                "is sensitive to both when an informative prior and the data differ, even if only by chance."
            ],
        ),
        Table(
            f"Prior predictive check{flags}",
            ["", "observed", "2.5%", "97.5%", "two-sided p", "conclusion"],
            checks,
            left=(0, 5),
            notes=["The quantiles are those of the prior predictive distribution."],
        ),
    ]
    return [*(table for table in tables if table.lines), *reasons]
