"""A model, its priors and its missing data in sentences, for a methods paragraph."""

from collections.abc import Iterator, Mapping

import numpy as np

from ..analysis.description import summarise_data
from ..analysis.updating.priors import doubtful_priors
from ..analysis.updating.sensitivity import observed_outcomes
from ..inference.problem import Problem
from ..model.ir.annotations import Regression
from ..model.ir.notation import describe_distribution, describe_model
from ..model.ir.statements import EVENT, ROW, Car, Define, Draw, Statement
from .labels import explained, listed, listed_in_part
from .words import in_words

MAX_NAMED = 8  # parameters that share a prior
MAX_STATEMENTS = 12  # a longer model is left to the report
_BY_LINK = {
    ("normal", "identity"): "linear regression",
    ("binomial", "logit"): "logistic regression",
    ("binomial", "probit"): "probit regression",
}
_SURVIVAL = {
    "cox": "Cox proportional hazards model",
    "weibull": "Weibull proportional hazards model",
    "exponential": "proportional hazards model with a constant hazard",
    "piecewise": "piecewise exponential proportional hazards model",
    "lognormal": "log-normal accelerated failure time model",
    "loglogistic": "log-logistic accelerated failure time model",
}


def model_sentences(problem: Problem, name: str = "") -> Iterator[str]:
    """`name` tells the model from others in the same text."""
    regressions = problem.declaration.regressions
    called = f" ({name})" if name and "~" not in name else ""
    counts = [f"{count:,} groups by {group}" for regression in regressions for group, count in regression.groups]
    sample = _sample(problem) + f", in {listed(counts)}" * bool(counts)
    if len(regressions) == 1 and "~" in problem.name:
        formula = problem.name.removesuffix(f", {regressions[0].family}")
        yield f"We fitted a Bayesian {_kind(regressions[0])}, {formula}, to {sample}."
        return
    kinds = listed(map(_kind, regressions)) if len(regressions) == 1 else "model"
    yield f"We fitted a Bayesian {kinds}{called} to {sample}."
    texts = [text for statement, text in _statements(problem) if not _is_prior(problem, statement)]
    if 0 < len(texts) <= MAX_STATEMENTS:
        yield f"The model was: {'; '.join(texts)}."
    elif texts:
        yield f"Its {len(texts)} statements, other than the priors, are in the report that bayesbio writes."


def _kind(regression: Regression) -> str:
    family = regression.family.replace("poisson", "Poisson").replace("student-t", "Student t")
    if not regression.link:
        kind = _SURVIVAL.get(family, f"{family} survival model")
    else:
        kind = _BY_LINK.get((family, regression.link), f"{family} regression with the {regression.link} link")
    return f"mixed-effects {kind}" if regression.groups else kind


def _sample(problem: Problem) -> str:
    bound = problem.bound
    given = problem.inputs.values
    if given and not problem.prior_only and all(values.size == 1 for values in given.values()):
        return f"the data {listed(f'{name} = {values.item():.6g}' for name, values in given.items())}"
    counts = [
        f"{(count := int(np.isfinite(values).sum())):,} observation{'s' * (count != 1)} of {name}"
        for name, values in observed_outcomes(bound).items()
    ]
    if EVENT in bound.constants:
        events = bound.constants.arrays[EVENT]
        counts.append(f"{events.size:,} times to an event, of which {int((events == 0).sum()):,} were censored")
    if not counts and not problem.prior_only and isinstance(rows := bound.dimensions.get(ROW), int):
        counts = [f"{rows:,} rows of data"]
    return listed(counts) or ("no data" if problem.prior_only else "the data")


def _statements(problem: Problem) -> list[tuple[Statement, str]]:
    """Those that the likelihood and the priors need, without the quantities that are only reported."""
    bound = problem.bound
    needed = bound.needed_by(k for k, statement in enumerate(bound.statements) if not isinstance(statement, Define))
    names = {bound.declared_name(statement.target.name) for statement in needed.statements}
    declaration = problem.declaration.as_written()
    return [
        (statement, text)
        for statement, (text, _) in zip(declaration.statements, describe_model(declaration), strict=True)
        if not isinstance(statement, Define) or statement.target.name in names
    ]


def _is_prior(problem: Problem, statement: Statement) -> bool:
    name = statement.target.name
    variable = problem.declaration.variable(name)
    is_data = name in problem.inputs.values or (variable is not None and variable.role == "observed")
    return isinstance(statement, Draw | Car) and not is_data


def prior_sentences(problems: Mapping[str, Problem]) -> Iterator[str]:
    """By the name of each prior. What they all share is said once."""
    priors = {name: _priors(problem) for name, problem in problems.items()}
    first = next(iter(priors.values()))
    shared = {
        subject: text for subject, text in first.items() if all(own.get(subject) == text for own in priors.values())
    }
    if len(priors) > 1:
        yield f"The analysis was repeated under {len(priors)} priors."
        for name, own in priors.items():
            if differing := {subject: text for subject, text in own.items() if subject not in shared}:
                yield f'The prior "{name}" was {_by_distribution(differing)}.'
    if shared:
        subject = (
            "The other priors were" if len(priors) > 1 else "The priors were" if len(shared) > 1 else "The prior was"
        )
        yield f"{subject} {_by_distribution(shared)}."


def _priors(problem: Problem) -> dict[str, str]:
    """The distribution of each parameter, by its name in words."""
    doubtful = doubtful_priors(problem.declaration)
    priors: dict[str, str] = {}
    for statement, _ in _statements(problem):
        if _is_prior(problem, statement):
            assert isinstance(statement, Draw | Car)
            name = statement.target.name
            text = describe_distribution(statement.distribution) + (
                f", which is {doubtful[name]}," if name in doubtful else ""
            )
            subject = _subject(problem, name)
            priors[subject] = listed([priors[subject], text]) if subject in priors else text
    return priors


def _subject(problem: Problem, name: str) -> str:
    """With the parameter's name, unless it is a formula's coefficient, which no other statement mentions."""
    variable = problem.declaration.variable(name)
    about = variable.annotation if variable else None
    if about and about.role == "coefficient" and about.term and "~" in problem.name:
        return about.term
    words = in_words(problem, name, with_unit=False)
    return name if words in (name, explained(problem, name)) else f"{name} ({words})"


def _by_distribution(priors: Mapping[str, str]) -> str:
    subjects: dict[str, list[str]] = {}
    for subject, text in priors.items():
        subjects.setdefault(text, []).append(subject)
    return "; ".join(f"{text} for {listed_in_part(names, MAX_NAMED, 'others')}" for text, names in subjects.items())


def missing_data_sentence(problem: Problem) -> str:
    """A missing value that has a distribution is an unknown of the model. No row is ever dropped silently."""
    draws = [statement for statement in problem.declaration.statements if isinstance(statement, Draw)]
    censored = {draw.target.name for draw in draws if draw.censored != (None, None)}
    modelled = {draw.target.name for draw in draws}
    sentences = []
    for column in summarise_data(problem):
        values = f"{column.missing:,} of the {column.count:,} values of {column.name}"
        if column.missing and column.name in censored:
            sentences.append(f"The model allowed for {values} being censored or missing.")
        elif column.missing and column.name in modelled:
            sentences.append(f"The model treated {values}, which were missing, as unknown quantities.")
        elif column.missing:
            sentences.append(f"In the data, {values} were blank.")
    return " ".join(sentences) or "No values were missing."
