"""The question that some fits answer, and the answer in sentences, with the estimates for its table and figure."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..analysis.areas import Areas
from ..analysis.coefficients import Coefficient, coefficients
from ..analysis.effects.answers import Answers
from ..analysis.effects.notes import notes as effect_notes
from ..analysis.effects.question import Question
from ..analysis.effects.reported import ALL_ROWS, COUNT_NOTE, effect_estimate, reported_effect, reported_effects
from ..analysis.estimand import Estimand
from ..analysis.findings import SMALL, Group
from ..analysis.monte_carlo import Probability
from ..analysis.reported import QUANTILES, Reported, coefficient_estimate, estimand_estimates, quantity_estimate
from ..compiler.structure.roles import annotations
from ..errors import InputError
from ..inference.posterior import Posterior
from ..inference.problem import Problem
from ..model.keys import ElementKey
from ..registry.case import Case
from ..registry.catalogue import case_names, find_case
from . import numbers
from .blocks import Table, Text
from .intervals import Estimates, interval_table, probability_text, with_interval
from .labels import Labels, listed, listed_in_part
from .words import distinct_words

MAX_STATED = 2  # estimands that get a sentence, if there is one fit
MAX_NAMED = 4  # elements or coefficients in a sentence
MAX_RANKED = 10  # elements of a vector in the table
MAX_COEFFICIENTS = 20
_CURVE = re.compile(r"\b(?:s|bs|ns|poly)\((\w+)[,)]")  # a term whose single coefficients mean nothing
_RISK_OF_AREAS = Estimand("risk", "relative risk", null=1)


@dataclass(frozen=True)
class Answer:
    sentences: Sequence[Text]
    table: Table
    estimates: Estimates  # of every fit, for the figure
    curves: Sequence[Question]  # whose means are worth drawing over the data


@dataclass(frozen=True)
class _Part:
    """What one fit says of one estimand, or of its coefficients."""

    sentence: str
    estimates: Sequence[Reported]  # all of them, from the one that matters most
    shown: int = MAX_COEFFICIENTS
    note: str = ""
    question: Question | None = None


def case_of(problem: Problem) -> Case | None:
    """The installed case, or the variant of one, that was fitted."""
    name, _, variant = problem.name.partition("/")
    if name not in case_names() or variant not in ("", *(case := find_case(name)).variants):
        return None
    chosen = case.only(variant or None)
    return chosen if problem.question in (chosen.question, case.question) else None


def question_of(problem: Problem, asked: Sequence[Question] = ()) -> str:
    """A formula asks how its outcome depends on its covariates, or on those whose effects were asked for."""
    if case := case_of(problem):
        return case.question
    if problem.question or problem.prior_only or len(regressions := problem.declaration.regressions) != 1:
        return problem.question
    declared = annotations(problem.bound).values()
    terms = [_column_of(part) for about in declared if about.role == "coefficient" for part in about.term.split(":")]
    terms = [question.term for question in asked if question.term] or list(dict.fromkeys(filter(None, terms)))
    outcome = "survival" if regressions[0].outcome == "Surv" else regressions[0].outcome
    if terms:
        return f"How does {outcome} depend on {listed_in_part(terms, SMALL, 'other terms')}?"
    groups = [name for name, _ in regressions[0].groups]
    return f"How does {outcome} vary by {listed(groups)}?" if groups else f"What is the distribution of {outcome}?"


def _column_of(term: str) -> str:
    """The covariate in a term such as s(age) or factor(period), and otherwise the term."""
    inner = _CURVE.search(term) or re.fullmatch(r"(?:factor|C|scale|center)\((\w+)(?:,.*)?\)", term)
    return inner[1] if inner else term.replace("`", "")


def answer(labels: Labels) -> Answer | None:
    """Each model and prior is answered by its most precise fit. The figure has all the fits."""
    groups = labels.findings.groups
    parts = {fit: _parts(group, fit) for group in groups for fit in group.fits}
    asked = [answers for answers in labels.findings.answers.values() if not isinstance(answers, str)]
    for fit, effects in _effect_parts(asked).items():
        parts[fit] = [*(parts[fit] if case_of(fit.problem) else ()), *effects]
    estimates = {}
    for model_groups in labels.findings.models.values():
        leading = parts[model_groups[0].best]
        shown = {(each.measure, each.section, each.label) for part in leading for each in part.estimates[: part.shown]}
        for fit in (fit for group in model_groups for fit in group.fits):
            every = (estimate for part in parts[fit] for estimate in part.estimates)
            estimates[fit] = [each for each in every if (each.measure, each.section, each.label) in shown]
    if not any(estimates.values()):
        return None
    sentences = [_sentences(labels, group, parts[group.best]) for group in groups if parts[group.best]]
    notes = list(dict.fromkeys(part.note for group in groups for part in parts[group.best] if part.note))
    title = f"{labels.distribution()} medians, with {numbers.percent(labels.findings.level)} credible intervals"
    table = interval_table(labels, title, {group.best: estimates[group.best] for group in groups}, notes)
    curves = {part.question.term: part.question for group in groups for part in parts[group.best] if part.question}
    return Answer(sentences, table.with_intervals(), estimates, list(curves.values()))


def _effect_parts(asked: Sequence[Answers]) -> dict[Posterior, list[_Part]]:
    parts: dict[Posterior, list[_Part]] = {}
    for answers in asked:
        for fit, estimates in reported_effects(answers).items():
            note = " ".join([*effect_notes(answers.of[fit].design), *[COUNT_NOTE] * ("(n = " in estimates[0].label)])
            sentence = _effect_sentence(fit, answers, estimates)
            parts.setdefault(fit, []).append(_Part(sentence, estimates, len(estimates), note, answers.question))
    return parts


def _effect_sentence(fit: Posterior, answers: Answers, estimates: Sequence[Reported]) -> str:
    """The first measure of each contrast, or of each level. Subgroups are left to the table."""
    every = [each for each in answers.of[fit].estimates if each.measure != "nnt"]
    if answers.question.kind == "effects" and estimates[0].label.startswith(ALL_ROWS):
        stated = [(f"the {each.measure.replace(', ', ' for ', 1)}", each) for each in estimates if not each.section]
        opening = "in all rows, "
    else:
        leading = (each for each in every if each.measure == every[0].measure)
        stated = [(f"the {each.measure_words} for {each.label}", reported_effect(each)) for each in leading]
        opening = ""
    if len(stated) == 1:
        return opening + statement(fit, *stated[0])
    return opening + _several(fit, stated[:MAX_NAMED]) + " The table has the others." * (len(stated) > MAX_NAMED)


def _several(fit: Posterior, stated: Sequence[tuple[str, Reported]]) -> str:
    clauses = (
        f"{subject} is {with_interval(estimate, '' if position else _interval_name(fit))}"
        for position, (subject, estimate) in enumerate(stated)
    )
    return f"{'; '.join(clauses)}."


def _curve_estimands(problem: Problem) -> list[Estimand]:
    """A covariate that enters through a curve is answered by its effect from its lower to its upper quartile."""
    terms = " ".join(about.term for about in annotations(problem.bound).values()) if not problem.bare else ""
    estimands = []
    for name in (name for name in dict.fromkeys(_CURVE.findall(terms)) if name in problem.inputs.values):
        low, high = (f"{value:.3g}" for value in np.nanquantile(problem.inputs.values[name], (0.25, 0.75)))
        label = f"change in the expected outcome as {name} goes from {low} to {high}"
        estimands.append(Estimand(f"{name}={low},{high}", label, null=0, measure="difference"))
    return estimands


def _sentences(labels: Labels, group: Group, parts: Sequence[_Part]) -> Text:
    first, *others = [part.sentence for part in parts[: 1 if len(labels.findings.groups) > 1 else MAX_STATED]]
    findings = labels.findings
    setting = [f"in the model {group.model}"] * (len(findings.models) > 1)
    has_choice = findings.several_priors or ((case := case_of(group.problem)) is not None and len(case.priors) > 1)
    setting += [f"under the prior {labels.prior(group)}"] * has_choice
    setting += ["before any data"] * group.problem.prior_only
    setting += [f"with {group.problem.data.origin} data"] * (group.problem.data.origin == "simulated")
    text = " ".join(each[0].upper() + each[1:] for each in (", ".join([*setting, first]), *others))
    return Text(text) if group.best.converged else Text(f"NOT CONVERGED, so do not rely on this: {text}", "bad")


def _parts(group: Group, fit: Posterior) -> list[_Part]:
    """The case's estimands; or else the coefficients and the areas' risks; or else the main quantities."""
    problem = fit.problem
    case = case_of(problem)
    estimands = case.answer if case else ()
    if problem.data.origin == "user":  # the case's words may be wrong for other data, as its arms' names are
        estimands = [replace(estimand, above="", below="") for estimand in estimands]
    parts = [part for estimand in estimands if (part := _estimand_part(fit, estimand))]
    if not parts:
        is_spatial = {"adj", "num"} <= problem.inputs.values.keys() and _RISK_OF_AREAS.of in Areas(fit).names
        further = (_estimand_part(fit, each) for each in (*_curve_estimands(problem), *[_RISK_OF_AREAS] * is_spatial))
        parts = [part for part in (_coefficient_part(fit), *further) if part]
    return parts or _quantity_parts(group, fit)


def _interval_name(fit: Posterior) -> str:
    return f"{numbers.percent(fit.level)} credible interval"


def _chance(p: Probability) -> str:
    return probability_text(p).replace("<", "below ").replace(">", "above ")


def statement(fit: Posterior, subject: str, estimate: Reported, above: str = "", below: str = "") -> str:
    """Such as "the probability that the drug works is 0.98: the odds ratio is 2.1 (95% credible interval ...)."."""
    value = f"{subject} is {with_interval(estimate, _interval_name(fit))}"
    if "mode" in estimate.row:
        value += f", and most probably {estimate.row['mode']}"
    if (p := estimate.p_above) is None:
        return f"{value}."
    if not (above or below):
        side, p = ("above", p) if p.value >= 0.5 else ("below", Probability(1 - p.value, p.mcse))
        return f"{value}. The probability that it is {side} {estimate.null:g} is {_chance(p)}."
    claim = f"the probability that {above or below} is {_chance(p if above else Probability(1 - p.value, p.mcse))}"
    is_binary = "mode" in estimate.row and {estimate.row["lower"], estimate.row["upper"]} <= {0, 1}
    return f"{claim}." if is_binary else f"{claim}: {value}."


def _estimand_part(fit: Posterior, estimand: Estimand) -> _Part | None:
    question = Question("effects", estimand.of) if estimand.measure else None
    try:
        estimates = [effect_estimate(fit, question, estimand)] if question else estimand_estimates(fit, estimand)
    except InputError:  # other data have other labels, and bare chains may lack the quantity
        return None
    if len(estimates) == 1 and not estimates[0].measure:
        sentence = statement(fit, f"the {estimand.label}", estimates[0], estimand.above, estimand.below)
        return _Part(sentence, estimates, question=question)
    ranked = sorted(estimates, key=lambda estimate: -(estimate.row["median"] or 0))
    top, bottom = ranked[0], ranked[-1]
    sentence = (
        f"the {estimand.label} is highest for {top.label}, at {with_interval(top, _interval_name(fit))}, "
        f"and lowest for {bottom.label}, at {with_interval(bottom)}."
    )
    if estimand.null is not None:
        sentence += f" {_clear_elements(ranked, estimand.null)}"
    if len(ranked) <= MAX_RANKED:
        return _Part(sentence, estimates)
    return _Part(sentence, ranked, MAX_RANKED, f"The {MAX_RANKED} highest of {len(ranked):,} are shown.")


def _clear_elements(ranked: Sequence[Reported], null: float) -> str:
    """Those whose intervals lie above the null value or, if there are none, below it."""
    if not (clear := [estimate for estimate in ranked if estimate.excludes_null]):
        return f"Every interval includes {null:g}."
    raised = [estimate for estimate in clear if (estimate.row["lower"] or 0) > null]
    names = [estimate.label for estimate in raised or clear[::-1]]
    opening = f"The whole interval is {'above' if raised else 'below'} {null:g} for"
    if len(names) == len(ranked):
        return f"{opening} all {len(ranked):,}."
    return f"{opening} {len(names):,} of the {len(ranked):,}: {listed_in_part(names, MAX_RANKED, 'more')}."


def _evidence(estimate: Reported) -> float:
    """How many interval widths the median is from no effect, on the scale of the predictor."""
    median, lower, upper = (estimate.row[name] for name in QUANTILES)
    if median is None or lower is None or upper is None or not lower < upper:
        return 0
    if estimate.is_ratio:
        return abs(math.log(median) / math.log(upper / lower)) if lower > 0 else 0
    return abs(median) / (upper - lower)


def _coefficient_part(fit: Posterior) -> _Part | None:
    if not (slopes := [each for each in coefficients(fit, intercept=False) if not _CURVE.search(each.term)]):
        return None
    estimates = list(map(coefficient_estimate, slopes))
    subjects = {
        estimate: f"the {estimate.measure} of {estimate.label}{_condition(slope, slopes)}"
        for estimate, slope in zip(estimates, slopes, strict=True)
    }
    ranked = sorted(estimates, key=_evidence, reverse=True)
    clear = [estimate for estimate in ranked if estimate.excludes_null]
    sentence = statement(fit, subjects[ranked[0]], ranked[0])
    if len(ranked) > 1:
        stated = _several(fit, [(subjects[estimate], estimate) for estimate in clear[:MAX_NAMED] or ranked[:1]])
        count = "all" if len(clear) == len(ranked) else f"{len(clear) or 'none'} of the"
        null = " or ".join(dict.fromkeys(f"{estimate.null:g}" for estimate in ranked))
        sentence = f"{stated} The interval excludes {null} (no effect) for {count} {len(ranked)} coefficients."
    notes = coefficient_notes(fit)
    if len(ranked) > MAX_COEFFICIENTS:
        notes.append(f"The {MAX_COEFFICIENTS} clearest of {len(ranked):,} are shown.")
    return _Part(sentence, ranked if len(ranked) > MAX_COEFFICIENTS else estimates, note=" ".join(notes))


def coefficient_notes(fit: Posterior) -> list[str]:
    """How to read a regression's coefficients."""
    slopes = coefficients(fit, intercept=False)
    has_groups = any(regression.groups for regression in fit.problem.declaration.regressions)
    notes = {
        "A numeric covariate's estimate is for one more unit of it.": any(each.label == each.term for each in slopes),
        "Each term is adjusted for the others.": len({each.term for each in slopes}) > 1,
        "A term that is part of an interaction is at the other term's reference level, or at 0.": any(
            each.is_interaction for each in slopes
        ),
        "The ratios compare observations that have the same group effects.": has_groups
        and any(each.ratio for each in slopes),
    }
    return [note for note, applies in notes.items() if applies]


def _condition(slope: Coefficient, slopes: Sequence[Coefficient]) -> str:
    """A term that interacts with others has its coefficient's effect only where those are at their reference."""
    columns = set(slope.term.split(":"))
    terms = (other.term.split(":") for other in slopes if other.is_interaction)
    others = [name for names in terms if columns < set(names) for name in names if name not in columns]
    return f", at the reference value of {listed(others)}," if others else ""


def _quantity_parts(group: Group, fit: Posterior) -> list[_Part]:
    """A scale or a group's effect is seldom what a model is for, so those come last."""
    declared = {} if fit.problem.bare else annotations(fit.problem.bound)
    nuisance = {name for name, about in declared.items() if about.role not in ("other", "ratio", "intercept")}
    keys = sorted((key for key in group.leading if key in fit.table), key=lambda k: ElementKey(k).variable in nuisance)
    parts = []
    for key, label in distinct_words(group.problem, keys[:SMALL], capitals=False).items():
        estimate = quantity_estimate(fit, key, label)
        subject = f"the estimate of {label}" if label.startswith(key) else f"the {label}"
        parts.append(_Part(statement(fit, subject, estimate), [estimate]))
    return parts
