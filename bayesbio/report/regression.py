"""What makes a regression's summary read like one: its header, its fixed effects in words, and its default priors."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..analysis.coefficients import Coefficient, coefficients
from ..analysis.findings import Group
from ..analysis.monte_carlo import probability_of
from ..analysis.regressions import sample_of
from ..analysis.updating.default_priors import NARROWING, SHIFT
from ..inference.posterior import Posterior
from ..inference.summary import Row, summarise
from ..model.ir.annotations import Ratio, Regression
from ..model.ir.expressions import Ref
from . import numbers
from .blocks import Line, Table, Text
from .labels import Labels, fit_line, listed_in_part

MAX_LEVELS = 30  # of one term

_MODELS = {
    ("normal", "identity"): "linear",
    ("binomial", "logit"): "logistic",
    ("binomial", "probit"): "probit",
    ("poisson", "log"): "Poisson",
    ("negative-binomial", "log"): "negative binomial",
}
_SURVIVAL_MODELS = {
    "cox": "Cox proportional hazards",
    "weibull": "Weibull proportional hazards",
    "exponential": "Exponential proportional hazards",
    "piecewise": "Piecewise exponential proportional hazards",
    "weibull-aft": "Weibull accelerated failure time",
    "lognormal": "Log-normal accelerated failure time",
    "loglogistic": "Log-logistic accelerated failure time",
}
_SCALES = {"logit": "log odds", "log": "log", "probit": "probit", "cloglog": "complementary log-log"}


def headers(labels: Labels) -> list[Text]:
    """The family, link, rows and groups of each regression. Models that share them share the sentence."""
    groups = [groups[0] for groups in labels.findings.models.values()]
    texts = {group: [_header(group, each) for each in group.problem.declaration.regressions] for group in groups}
    if len(set(map(tuple, texts.values()))) == 1:
        return [Text(text) for text in texts[groups[0]]]
    return [Text(f"{group.model}: {text}") for group in groups for text in texts[group]]


def model_kind(regression: Regression) -> str:
    """Such as "mixed-effects logistic regression" or "Cox proportional hazards model"."""
    if not regression.link:
        return f"{_SURVIVAL_MODELS.get(regression.family, regression.family)} model"
    kind = _MODELS.get((regression.family, regression.link), "")
    return " ".join(filter(None, ("mixed-effects" * bool(regression.groups), kind, "regression")))


def _header(group: Group, regression: Regression) -> str:
    sample = sample_of(group.problem, regression)
    model = model_kind(regression)
    if regression.link:
        model = (
            f"{model[0].upper()}{model[1:]} of {regression.outcome}: {regression.family} family, {regression.link} link"
        )
    counts = [_counted(sample.rows, "row")]
    if sample.events is not None:
        counts.append(_counted(sample.events, "event") + f" ('{sample.event_label}')" * bool(sample.event_label))
    counts += [_counted(sample.missing, "missing outcome")] * bool(sample.missing)
    groupings = ", ".join(f"{name} ({count:,})" for name, count in regression.groups)
    return f"{model}. {', '.join(counts)}." + f" Groups: {groupings}." * bool(groupings)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def coefficient_scale(fits: Sequence[Posterior]) -> str:
    """Such as "log odds", if all the coefficients have one scale that is not the outcome's."""
    scales = {_scale(regression) for fit in fits for regression in fit.problem.declaration.regressions}
    return scales.pop() if len(scales) == 1 else ""


def _scale(regression: Regression) -> str:
    if regression.link:
        return "log" if regression.family == "lognormal" else _SCALES.get(regression.link, "")
    return "log hazard" if "hazards" in _SURVIVAL_MODELS.get(regression.family, "") else "log time"


def fixed_effect_tables(labels: Labels, intervals: Sequence[str]) -> list[Table]:
    """One table for each kind of ratio. Coefficients with no ratio get one if that is so for their whole model."""
    by_ratio: dict[Ratio, dict[str, list[Coefficient]]] = {}
    for fit in labels.findings.fits:
        regressions = fit.problem.declaration.regressions
        without_ratios = any(_scale(regression) in ("", "probit") for regression in regressions)
        for coefficient in coefficients(fit, intercept=False) if regressions else ():
            if coefficient.ratio or without_ratios:
                by_ratio.setdefault(coefficient.ratio, {}).setdefault(coefficient.label, []).append(coefficient)
    return [_fixed_effect_table(labels, ratio, rows, intervals[0]) for ratio, rows in by_ratio.items()]


def _fixed_effect_table(labels: Labels, ratio: Ratio, by_label: dict[str, list[Coefficient]], interval: str) -> Table:
    level, several = labels.findings.level, len(labels.findings.fits) > 1
    by_term: dict[str, list[str]] = {}
    for label, (first, *_) in by_label.items():
        by_term.setdefault(first.term, []).append(label)
    shown = [each for term in by_term.values() for label in term[:MAX_LEVELS] for each in by_label[label]]
    columns = zip(*(_cells(coefficient, hpd=interval == "HPD") for coefficient in shown), strict=True)
    cells = dict(zip(shown, zip(*map(numbers.align_decimal_points, columns), strict=True), strict=True))
    lines = []
    for term, term_labels in by_term.items():
        for label in term_labels[:MAX_LEVELS]:
            lines += [Line([label])] * several
            lines += [
                fit_line(labels, each.fit, cells[each], indented=True)
                if several
                else Line([label, *cells[each]], failed=not each.fit.converged)
                for each in by_label[label]
            ]
        if len(term_labels) > MAX_LEVELS:
            lines.append(Line([f"... and {len(term_labels) - MAX_LEVELS:,} more of {term}"], indented=True))
    limits = (
        ["HPD lower", "HPD upper"] if interval == "HPD" else [numbers.percent((1 + s * level) / 2) for s in (-1, 1)]
    )
    null = int(bool(ratio))
    notes = [f"Each {ratio or 'estimate'} is a posterior median. For a numeric covariate it is per unit."]
    if ratio and any(coefficient.is_interaction for coefficient in shown):
        notes.append(f"An interaction is a ratio of {ratio}s.")
    if any(coefficient.is_interaction for coefficient in shown):
        notes.append(
            "A variable that is in an interaction has its effect where the others are 0 or at their reference."
        )
    fits = list(dict.fromkeys(coefficient.fit for coefficient in shown))
    if ratio in ("odds ratio", "hazard ratio") and any(
        r.groups for f in fits for r in f.problem.declaration.regressions
    ):
        notes.append("With random effects, these are the ratios within a group, not population averages.")
    variables = (variable for fit in fits for variable in fit.problem.declaration.variables)
    if names := [v.name for v in variables if ratio and v.annotation and v.annotation.role == "ratio"]:
        notes.append(f"For --prob and --monitor, the ratios are called {listed_in_part(names)}.")
    title = f"Fixed effects{f' as {ratio}s' * bool(ratio)}, with {numbers.percent(level)} {interval} credible intervals"
    header = ["", ratio or "estimate", *limits, f"P(> {null})", f"P(< {null})"]
    return Table(title + labels.flags(fits), header, lines, optional=header[-1:], notes=notes)


def _cells(coefficient: Coefficient, *, hpd: bool) -> list[str]:
    names = ("median", "hpd_lower", "hpd_upper") if hpd else ("median", "lower", "upper")
    signs = _sign_probabilities(coefficient)
    if not coefficient.ratio:
        return [*numbers.estimates(coefficient.row, names), *signs]
    row = coefficient.ratio_row or {}
    log_precision = 10.0 ** -(numbers.decimals_of(coefficient.row) or 0)
    median = numbers.ratio(row["median"], log_precision)
    if hpd:  # from the draws, even in an exact fit
        row, log_precision = _hpd_of_ratio(coefficient), max(log_precision, (coefficient.row["sd"] or 0) / 10)
    return [median, *(numbers.ratio(row[name], log_precision) for name in names[1:]), *signs]


def _sign_probabilities(coefficient: Coefficient) -> list[str]:
    """They are rounded so that they add up to 1, unless a discrete prior lets the coefficient be exactly 0."""
    above, fit = coefficient.p_above, coefficient.fit
    if (coefficient.draws == 0).any():
        below = probability_of(fit, Ref(coefficient.key) < 0)
    else:
        shown = round(above.value, max(numbers.decimals_for(above.mcse), 1)) if above.mcse else above.value
        below = replace(above, value=1 - shown)
    return [numbers.probability(above), numbers.probability(below)]


def _hpd_of_ratio(coefficient: Coefficient) -> Row:
    """The shortest interval for a ratio is not the exponential of the shortest for its logarithm."""
    fit = coefficient.fit
    with np.errstate(over="ignore"):
        return summarise(np.exp(coefficient.draws)[None], fit.level, may_be_integer=False, independent=True)[0]


def default_prior_warnings(labels: Labels) -> list[Text]:
    texts = []
    for group in labels.findings.groups:
        if not (moved := group.influential_defaults):
            continue
        priors = list(dict.fromkeys(moved.values()))
        subject = f"priors of {listed_in_part(priors)} affect" if priors[1:] else f"prior of {priors[0]} affects"
        label = labels.group(group)
        texts.append(
            f"{label + ': the' if label else 'The'} default {subject} the posterior of {listed_in_part(list(moved))}: "
            f"it is moved by over {SHIFT} SDs, or its width is changed by over {numbers.percent(NARROWING)}. "
            "Choose a prior that suits your study with --prior, or compare several."
        )
    return [Text(text, "caution") for text in texts]
