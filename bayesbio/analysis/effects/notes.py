"""Sentences that say what was averaged over, and how."""

from collections.abc import Iterable, Iterator

from .design import Design

MOST_NAMED = 6


def _listed(names: Iterable[str]) -> str:
    *first, last = list(dict.fromkeys(names))
    if len(first) >= MOST_NAMED:
        first, last = first[: MOST_NAMED - 1], f"{len(first) + 2 - MOST_NAMED} more"
    return f"{', '.join(first)} and {last}" if first else last


def title(design: Design) -> str:
    """Such as "Effect of arm on the probability of cured"."""
    question, outcome = design.question, design.outcome
    words = f"survival ({outcome.name})" if design.is_over_time else f"the {outcome.words}"
    if design.scale == "probability" and outcome.scale is None:
        words = f"the probability {outcome.name}"
    fixed = [f"{column.name} = {column.label(codes[0])}" for column, codes in design.at.items() if len(codes) == 1]
    at = f", at {_listed(fixed)}" if fixed else ""
    if question.kind == "effects":
        return f"Effect of {question.term} on {words}{at}"
    kind = "Least-squares" if question.weights == "equal" else "Adjusted"
    return f"{kind} {words.removeprefix('the ')}" + f" by {question.term}" * bool(question.term) + at


def notes(design: Design) -> list[str]:
    return [*_rows(design), *_random_effects(design)]


def _rows(design: Design) -> Iterator[str]:
    question = design.question
    free = {effect.name for effect in design.effects} - set(design.kept(design.subgroups[0]))
    groupings = [column for effect in design.effects if effect.name in free for column in effect.columns]
    taken = [*design.at, *design.by, *groupings, *([] if design.is_slope else [design.term])]
    others = [column for column in design.covariates.values() if column.is_read and column not in taken]
    if question.weights == "equal":
        if factors := [column.name for column in others if column.is_factor]:
            yield f"The levels of {_listed(factors)} have equal weights, on the scale of the linear predictor."
        if numbers := [column.name for column in others if not column.is_factor]:
            yield f"{_listed(numbers)} {'are held at their means' if numbers[1:] else 'is held at its mean'}."
    elif others:
        rows = f"the {len(design.counted):,} rows"
        if design.visit:
            rows = f"all subjects at each {design.visit[0].name}, seen there or not"
        elif design.by or design.each:
            rows = "the rows of each subgroup"
        weighted = ", weighted by their trials" * bool((design.trials != 1).any())
        yield f"Averaged over {rows}{weighted}, each with its own {_listed(column.name for column in others)}."
    if design.reads_outcome:
        yield f"Earlier values of {design.outcome.name} stay as they were observed."
    if question.bootstrap:
        yield "The intervals allow for the uncertain distribution of the covariates, by the Bayesian bootstrap."
    if design.is_over_time and not (question.times or question.until):
        yield "The restricted mean runs to the end of the shortest follow-up. Choose with --until, or add --times."


def _random_effects(design: Design) -> Iterator[str]:
    kept = {name: None for subgroup in design.subgroups[:1] + design.subgroups[-1:] for name in design.kept(subgroup)}
    free = [effect for effect in design.effects if effect.name not in kept]
    typical = [e.name for e in free if design.question.random_effects == "typical" and not e.is_discrete]
    if integrated := [effect.name for effect in free if effect.name not in typical]:
        yield f"Population average: {_listed(integrated)} {'are' if integrated[1:] else 'is'} integrated out."
    if typical:
        yield f"For a typical group: {_listed(typical)} {'are at their means' if typical[1:] else 'is at its mean'}."
    if kept:
        yield f"Each group keeps its fitted {_listed(kept)}."
