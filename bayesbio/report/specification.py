"""A model, its priors and its missing data in sentences, for a methods paragraph."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from ..analysis.coefficients import element_labels
from ..analysis.description import summarise_data
from ..analysis.event_times import COUNTED
from ..analysis.updating.priors import doubtful_priors
from ..analysis.updating.sensitivity import observed_outcomes
from ..compiler.structure.roles import annotations
from ..inference.problem import Problem
from ..model.ir.annotations import Regression
from ..model.ir.expressions import ZERO, Expr, Ref, transform
from ..model.ir.statements import EVENT, ROW, Car, Define, Draw
from ..model.notation.equations import written
from ..model.notation.layout import Equation
from ..model.notation.text import equation_text, spelt
from .labels import explained, listed, listed_in_part
from .regression import model_kind
from .words import in_words

MAX_NAMED = 8  # parameters that share a prior
MAX_STATEMENTS = 20  # a longer model is too long for a paragraph


def model_sentences(problem: Problem, name: str = "") -> Iterator[str]:
    """`name` tells the model from others in the same text."""
    regressions = problem.declaration.regressions
    called = f" ({name})" if name and "~" not in name else ""
    counts = [f"{count:,} groups by {group}" for regression in regressions for group, count in regression.groups]
    sample = _sample(problem) + f", in {listed(counts)}" * bool(counts)
    is_regression = _is_one_regression(problem)
    if is_regression and "~" in problem.name:
        formula = problem.name.removesuffix(f", {regressions[0].family}")
        yield f"We fitted a Bayesian {_kind(regressions[0])}, {formula}, to {sample}."
        compound = (
            each for each in _equations(problem) if len(each.statements) > 1 or isinstance(each.statements[0], Car)
        )
        if texts := list(map(_one_line, compound)):
            yield f"The random effects were: {'; '.join(texts)}."
        return
    yield f"We fitted a Bayesian {_kind(regressions[0]) if is_regression else 'model'}{called} to {sample}."
    texts = [_one_line(each) for each in _equations(problem) if not _prior_of(problem, each)]
    if 0 < len(texts) <= MAX_STATEMENTS:
        yield f"The model was: {'; '.join(texts)}."
    elif texts:
        yield f"The model has {len(texts)} equations besides its priors, which `bayesbio show` prints."


def _is_one_regression(problem: Problem) -> bool:
    """Whether one formula is the whole model, with no further outcome or parameter."""
    declaration = problem.declaration.as_written()
    if len(declaration.regressions) != 1:
        return False
    all_declared = all(variable.annotation for variable in declaration.variables if variable.role == "parameter")
    return all_declared and observed_outcomes(problem.bound).keys() <= {declaration.regressions[0].outcome}


def _one_line(equation: Equation) -> str:
    return " ".join(equation_text(equation).split())


def _kind(regression: Regression) -> str:
    kind = re.sub(r"^(Exponential|Piecewise|Log-)", lambda word: word[0].lower(), model_kind(regression))
    return f"{kind} ({regression.family} family, {regression.link} link)" if regression.link else kind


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
        if COUNTED in bound.constants:  # a joint model repeats each subject's event in every row
            events = events[bound.constants.arrays[COUNTED] == 1]
        counts.append(f"{events.size:,} times to an event, of which {int((events == 0).sum()):,} were censored")
    if not counts and not problem.prior_only and isinstance(rows := bound.dimensions.get(ROW), int):
        counts = [f"{rows:,} rows of data"]
    return listed(counts) or ("no data" if problem.prior_only else "the data")


def _equations(problem: Problem) -> list[Equation]:
    """Those that the likelihood and the priors need, without the quantities that are only reported."""
    bound = problem.bound
    needed = bound.needed_by(k for k, statement in enumerate(bound.statements) if not isinstance(statement, Define))
    names = {bound.declared_name(statement.target.name) for statement in needed.statements}
    return [
        equation
        for equation in written(problem.declaration).equations
        if any(not isinstance(each, Define) or each.target.name in names for each in equation.statements)
    ]


def _prior_of(problem: Problem, equation: Equation) -> Draw | None:
    """The statement that the equation stands for, if that gives one parameter its distribution."""
    statement, *others = equation.statements
    if others or not isinstance(statement, Draw) or statement.target.name in problem.inputs.values:
        return None
    variable = problem.declaration.variable(statement.target.name)
    return None if variable and variable.role == "observed" else statement


def prior_sentences(problems: Mapping[str, Problem]) -> Iterator[str]:
    """By the name of each prior. What they all share is said once."""
    priors = {name: _priors(problem) for name, problem in problems.items()}
    first = next(iter(priors.values()))
    shared = {
        subject: text
        for subject, text in first.items()
        if all(sentences.get(subject) == text for sentences in priors.values())
    }
    if len(priors) > 1:
        yield f"The analysis was repeated under {len(priors)} priors."
        for name, sentences in priors.items():
            if differing := {subject: text for subject, text in sentences.items() if subject not in shared}:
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
    for equation in _equations(problem):
        if (draw := _prior_of(problem, equation)) is None:
            continue
        name = draw.target.name
        if by_element := _default_coefficient_priors(problem, name):
            priors |= by_element
            continue
        text = spelt(equation.right).strip().removeprefix("~ ") + f" ({doubtful.get(name)})" * (name in doubtful)
        subject = _subject(problem, name)
        priors[subject] = listed([priors[subject], text]) if subject in priors else text
    return priors


def _default_coefficient_priors(problem: Problem, name: str) -> dict[str, str]:
    """A default has an SD for each column, and that of the intercept is for the predictor at the columns' means."""
    bound = problem.bound
    role = annotations(bound)[name].role
    draws = [each for each in bound.statements if each.target.name == name]
    if role not in ("intercept", "coefficient") or len(draws) != 1 or not isinstance(draw := draws[0], Draw):
        return {}
    arguments = draw.distribution.arguments
    if not draw.default or arguments.keys() != {"mean", "sd"} or draw.distribution.family != "Normal":
        return {}

    def without_slopes(node: Expr) -> Expr:
        return ZERO if isinstance(node, Ref) and node.name not in bound.constants else node

    centre = transform(arguments["mean"], without_slopes)
    points = bound.constants.points(draw.loops)
    labels = element_labels(problem, name).values()
    means, sds = (np.broadcast_to(bound.constants.at(x, points), len(labels)) for x in (centre, arguments["sd"]))
    suffix = " at the means of the covariates" * (centre != arguments["mean"])
    return {
        label + suffix: f"Normal(mean={mean + 0.0:.6g}, sd={sd:.6g})"
        for label, mean, sd in zip(labels, means, sds, strict=True)
    }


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
    clauses = [f"{text} for {listed_in_part(names, MAX_NAMED, 'others')}" for text, names in subjects.items()]
    if len(clauses) > MAX_STATEMENTS:
        clauses[MAX_STATEMENTS:] = [f"and {len(clauses) - MAX_STATEMENTS:,} more, which `bayesbio show` prints"]
    return "; ".join(clauses)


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
