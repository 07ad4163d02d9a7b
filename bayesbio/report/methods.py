"""A methods paragraph. Every statement in it is read from the fits, so a saved fit gives the same text."""

from collections.abc import Iterator, Sequence

from ..analysis.effects.notes import notes, title
from ..analysis.engines.agreement import SHIFT
from ..analysis.findings import Findings, Group
from ..analysis.updating.sensitivity import THRESHOLD
from ..inference.posterior import Posterior
from . import numbers
from .blocks import Text
from .labels import Labels, listed, listed_in_part
from .specification import missing_data_sentence, model_sentences, prior_sentences
from .words import distinct_words

_NAMES = {"pymc": "PyMC", "numpyro": "NumPyro", "stan": "Stan", "native": "bayesbio's native backend"}
_PACKAGES = _NAMES | {"numpy": "NumPy", "cmdstan": "CmdStan", "pytensor": "PyTensor", "jax": "JAX"}
_EXTRAS = {
    "bayes_factor": "Hypotheses were compared by Bayes factors.",
    "criteria": "Predictive fit was measured by leave-one-out cross-validation, WAIC and DIC.",
    "predictive_check": "The fit was checked by comparing the data with replicates from the posterior predictive "
    "distribution.",
    "influence": "Outlying and influential observations were sought by leaving out each in turn.",
}
MAX_SENSITIVE = 5


def methods_blocks(findings: Findings, *, hpd: bool = False) -> list[Text]:
    """A paragraph for each model, after any warning that the results are not to be relied on."""
    labels = Labels(findings)
    models = [" ".join(_model_sentences(labels, groups)) for groups in findings.models.values()]
    shared = [
        *_merged(labels, [(fit, text) for fit in findings.fits for text in _computation(fit)]),
        *_diagnostics(labels),
        *_agreement(labels),
        *_effects(findings),
        _summaries(findings, hpd),
        *_sensitivity(labels),
        *(text for name, text in _EXTRAS.items() if name in findings.extras),
        *_software(findings.fits),
    ]
    paragraphs = [*models, " ".join(shared)] if len(models) > 1 else [" ".join([*models, *shared])]
    return [*(Text(alarm, "bad") for alarm in labels.alarms), *(Text(text.strip()) for text in paragraphs if text)]


def _model_sentences(labels: Labels, groups: Sequence[Group]) -> Iterator[str]:
    problem = groups[0].problem
    if problem.bare:
        return
    yield from model_sentences(problem, groups[0].model if len(labels.findings.models) > 1 else "")
    if problem.data.caveat:
        yield problem.data.caveat
    yield from prior_sentences({labels.prior(group): group.problem for group in groups})
    if not problem.prior_only:
        yield missing_data_sentence(problem)


def _merged(labels: Labels, sentences: Sequence[tuple[Posterior, str]]) -> Iterator[str]:
    """Each sentence once. It names the models and priors that it is about, unless it is about all."""
    groups_of: dict[str, list[Group]] = {}
    for fit, text in sentences:
        groups_of.setdefault(text, []).append(labels.group_of[fit])
    for text, groups in groups_of.items():
        names = "; ".join(dict.fromkeys(map(labels.group, groups)))
        yield text if set(groups) == set(labels.findings.groups) else f"{text.removesuffix('.')} (for {names})."


def _computation(fit: Posterior) -> Iterator[str]:
    settings = fit.settings
    total = f"{settings.chains * settings.draws:,}"
    algorithm = fit.algorithm.partition("\n")[0].rstrip(".")
    chains = f"{settings.chains} chain{'s' * (settings.chains > 1)} of {settings.draws:,} draws"
    if fit.problem.bare:
        yield f"We summarised {chains} that were made by another program."
        return
    if fit.backend == "exact":
        method = f"in {algorithm}" if algorithm.startswith("closed form") else f"by {algorithm}"
        yield f"The {'prior' if fit.problem.prior_only else 'posterior'} was computed {method}, without Markov chains."
        if any(row["mcse_mean"] for row in fit.table.values()):
            draws = f"{total} independent draws from it (seed {settings.seed})"
            yield f"Quantities without an exact distribution were summarised from {draws}."
    elif fit.independent:
        yield f"We took {total} independent draws from the posterior ({algorithm}; seed {settings.seed})."
    else:
        sampler = algorithm.replace("NUTS, ", "the No-U-Turn sampler (NUTS) with the ", 1)
        sampler = sampler if sampler != algorithm else f"Markov chain Monte Carlo ({algorithm})"
        tuning = f"target acceptance rate {settings.target_accept:g}, " * algorithm.startswith("NUTS")
        yield (
            f"We sampled the posterior by {sampler}, in {_NAMES.get(fit.backend, f'the backend {fit.backend}')}: "
            f"{chains}, after {settings.warmup:,} warm-up iterations ({tuning}seed {settings.seed})."
        )
    if fit.rewrites:
        yield f"The model was rewritten for computation, with the same posterior: {_clauses(fit.rewrites)}."
    if fit.retries:
        yield f"That run was reached after a first attempt fell short: {_clauses(fit.retries)}."


def _clauses(sentences: Sequence[str]) -> str:
    """Sentences as the clauses of one. A first word such as "R-hat" keeps its capital."""
    parts = (part for text in sentences for part in text.rstrip(".").split(". "))
    return "; ".join(part[0].lower() + part[1:] if part[1:2].islower() else part for part in parts)


def _diagnostics(labels: Labels) -> Iterator[str]:
    fits = labels.findings.fits
    verdicts = [fit.verdict for fit in fits if not fit.independent]
    r_hats = [verdict.r_hat for verdict in verdicts if verdict.r_hat]
    sizes = [(verdict.ess_bulk, verdict.ess_tail) for verdict in verdicts if verdict.ess_bulk and verdict.ess_tail]
    counts = [verdict.divergences for verdict in verdicts if verdict.divergences is not None]
    facts = [f"the largest rank-normalised split R-hat was {numbers.r_hat(max(r_hats))}"] if r_hats else []
    if sizes:
        bulk, tail = (f"{min(column):,.0f}" for column in zip(*sizes, strict=True))
        facts.append(f"the smallest effective sample size was {bulk} (bulk) or {tail} (tail)")
    if counts:
        total = sum(counts)
        facts.append(f"{total or 'no'} transition{'s' * (total != 1)} diverged")
    if facts:
        yield f"Over all quantities{' and fits' * (len(verdicts) > 1)}, {listed(facts)}."
    for fit in (fit for fit in fits if not fit.converged):
        subject = f"The fit {labels.fit(fit, marked=False)}" if len(fits) > 1 else "The fit"
        reasons = _clauses([problem.partition(". ")[0] for problem in fit.verdict.problems])
        yield f"{subject} did not converge, so its results are not reliable: {reasons}."


def _agreement(labels: Labels) -> Iterator[str]:
    conclusions = {
        True: f"they agreed, and a shift of {SHIFT} posterior SDs would have been detected",
        False: "they disagreed by more than Monte Carlo error",
        None: "the draws could not show whether they agreed",
    }
    compared = "The fits' means, SDs and quantiles were compared in units of their Monte Carlo errors"
    groups = [group for group in labels.findings.groups if len(group.fits) > 1]
    return _merged(labels, [(group.best, f"{compared}: {conclusions[group.agreement.agree]}.") for group in groups])


def _effects(findings: Findings) -> Iterator[str]:
    """How each effect or mean that was asked for was computed."""
    for answers in (answers for answers in findings.answers.values() if not isinstance(answers, str)):
        design = answers.first.design
        question = design.question
        subject = title(design)
        method = "from least-squares means" if question.weights == "equal" else "by standardisation (g-computation)"
        columns = listed((*question.by, *question.subgroups))
        by = f", by {columns}" if columns else ""
        yield f"The {subject[0].lower()}{subject[1:]} was computed at each draw {method}{by}."
        if design.until:
            yield f"Mean survival time was restricted to {design.until:g}."
        yield from (note.replace("Averaged", "It was averaged") for note in notes(design) if "--" not in note)


def _summaries(findings: Findings, hpd: bool) -> str:
    kind = "highest posterior density" if hpd else "equal-tailed"
    return f"Estimates are given with {numbers.percent(findings.level)} {kind} credible intervals."


def _sensitivity(labels: Labels) -> Iterator[str]:
    groups = [group for group in labels.findings.groups if group.sensitivity and not group.problem.prior_only]
    if groups:
        yield "Sensitivity to the prior was assessed by power-scaling (Kallioinen et al. 2024)."
    findings = []
    for group in groups:
        sensitive = [key for key, sensitivity in group.sensitivity.items() if sensitivity.prior >= THRESHOLD]
        names = listed_in_part(
            distinct_words(group.problem, sensitive, capitals=False).values(), MAX_SENSITIVE, "others"
        )
        text = f"It was {THRESHOLD} or more, so that the prior matters, for {names}."
        findings.append((group.best, text if names else f"It was below {THRESHOLD} for all the main quantities."))
        if moved := listed_in_part(distinct_words(group.problem, group.influential_defaults, capitals=False).values()):
            findings.append((group.best, f"The default priors affected the posterior of {moved}."))
    yield from _merged(labels, findings)


def _software(fits: Sequence[Posterior]) -> Iterator[str]:
    used = (f"{_PACKAGES.get(name, name)} {version}" for fit in fits for name, version in fit.versions.items())
    if versions := listed(used):
        yield f"The analysis used {versions}."
