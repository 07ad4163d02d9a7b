"""Integrates the increments of a cumulative hazard out of a counting-process likelihood.

    before:  d[j] ~ Gamma(a, b); log density += event[i] * log(d[time[i]] * risk[i]) - risk[i] * sum(d[1:time[i]])
    after:   log density += event[i] * log(risk[i]) - (a + events[j]) * log(b + R[j]); d[j] is drawn afterwards

A row with an event at time j adds log(increment[j]), and every row takes away its risk times the increments during
which it was at risk. With d events and a total risk R at one time, a Gamma(a, b) increment is Gamma(a + d, b + R)
afterwards, and leaves the factor (b + R)^-(a + d). At a = b = 0 that is Breslow's partial likelihood.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from ....model.binding.bound import Draft, new_variable
from ....model.binding.inline import inline
from ....model.ir.expressions import ONE, ZERO, Call, Expr, Index, Over, Pick, Ref, call, indexes_of, names_read
from ....model.ir.statements import Define, Distribution, Draw, Factor
from ....model.tables.functions import exp, lgamma, log, where
from ....numerics.arrays import Array
from ...structure.affine import summands
from ...structure.graph import FactorGraph
from ...structure.units import sum_all
from ..compress.collapse import constant_term
from ..pieces import public_name
from .prune import sampled_part
from .risk_sets import log_risk_totals


class _Part(NamedTuple):
    """`weight * exp(log_risk) * value`. The value is free of the increments, or is the position that is read."""

    kind: Literal["free", "log increment", "running total", "other"]
    value: Expr
    weight: Expr  # data
    log_risk: Expr = ZERO


def integrate_increments(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    for draw in bound.statements:
        if isinstance(draw, Draw) and _has_gamma_kernel(draw, bound) and (integrated := _integrated(draw, bound)):
            notes.append(
                f"Integrated out {public_name(draw, bound)}, which leaves the partial likelihood, "
                "and drew it afterwards."
            )
            bound = integrated
    return bound, notes


def _has_gamma_kernel(draw: Draw, bound: Draft) -> bool:
    prior = draw.distribution
    if prior.family not in ("Gamma", "PowerLaw") or prior.truncated or not bound.is_parameter(draw):
        return False
    return len(draw.loops) == 1 and bound.is_whole(draw) and bound.constants.is_data(*draw.expressions())


def _only_term(draw: Draw, bound: Draft) -> tuple[Factor, list[_Part]] | None:
    """The one custom term that reads the increments, as a sum of parts."""
    sampled = sampled_part(bound)
    graph = FactorGraph(sampled)
    if (increments := graph.number(draw)) is None:
        return None
    terms = [sampled.statements[number] for number in graph.blanket([increments]) - graph.definitions - {increments}]
    if len(terms) != 1 or not isinstance(term := terms[0], Factor):
        return None
    changing = graph.changing([increments])

    def parts(expr: Expr, weight: Expr, log_risk: Expr) -> Iterator[_Part]:
        is_data, name = bound.constants.is_data, draw.target.name
        match expr:
            case _ if changing.isdisjoint(names_read(expr)):
                yield _Part("free", expr, weight, log_risk)
            case Call("where", (test, yes, no)) if is_data(test):
                yield from parts(yes, where(test, weight, 0), log_risk)
                yield from parts(no, where(test, 0, weight), log_risk)
            case Call("multiply", (Call("exp", (power,)), inner)) if changing.isdisjoint(names_read(power)):
                yield from parts(inner, weight, log_risk + power)
            case Call("log", (Ref(read, (position,)),)) if read == name and is_data(position) and log_risk == ZERO:
                yield _Part("log increment", position, weight)
            case Pick(Call("cumsum", (Over((loop,), body),)), (position,)) if is_data(position):
                whole = body == Ref(name, (Index(loop.index),)) and loop.start == ZERO
                yield _Part("running total" if whole else "other", position, weight, log_risk)
            case _ if (linear := summands(expr, is_data)) and not linear[0].loops:
                for summand in linear:
                    yield from parts(summand.operand, summand.scaled(weight), log_risk)
            case _:
                yield _Part("other", expr, weight)

    return term, list(parts(inline(term.expr, term.loops, sampled, changing - {draw.target.name}), ONE, ZERO))


def _spans(weights: Array, stops: Array) -> tuple[Array, Array] | None:
    """The increments that each row subtracts, if its running totals come to one unbroken span of them.

    Both arguments have a row for each running total, and a column for each row of the data.
    """
    added, subtracted = weights == 1, weights == -1
    if ((weights != 0) & ~added & ~subtracted).any() or max(added.sum(0).max(), subtracted.sum(0).max()) > 1:
        return None
    first, stop = (stops * added).sum(axis=0), (stops * subtracted).sum(axis=0)
    return (first, stop) if (first <= stop).all() else None


def _integrated(draw: Draw, bound: Draft) -> Draft | None:
    if (split := _only_term(draw, bound)) is None:
        return None
    (term, parts), constants, name = split, bound.constants, draw.target.name
    totals = [part for part in parts if part.kind == "running total"]
    if any(part.kind == "other" for part in parts) or len({part.log_risk for part in totals}) != 1:
        return None
    rows, size = constants.points(term.loops), bound.count(draw)
    spans = _spans(
        np.array([constants.at(part.weight, rows) for part in totals]),
        np.array([constants.at(part.value, rows) + 1 for part in totals], int),
    )
    events = np.zeros(size)
    for part in parts:
        if part.kind == "log increment":
            events += np.bincount(constants.at(part.value, rows).astype(int), constants.at(part.weight, rows), size)
    if spans is None or (events <= 0).any():
        return None
    at_risk = np.cumsum(np.bincount(spans[0], minlength=size + 1) - np.bincount(spans[1], minlength=size + 1))
    shape = constants.add(f"{name}_events", events, *indexes_of(draw.loops)) + _prior_shape(draw.distribution)
    if not at_risk[:size].all() or (constants.at(shape, constants.points(draw.loops)) <= 0).any():
        return None

    shapes: dict[str, tuple[int, ...]] = {}
    running, log_rate = log_risk_totals(totals[0].log_risk, term.loops, spans, draw.loops[0], bound, shapes)
    owed = lgamma(shape)
    if draw.distribution.family == "Gamma":
        prior_shape, prior_rate = draw.distribution.arguments.values()
        log_rate = call("logaddexp", log_rate, log(prior_rate))
        owed += prior_shape * log(prior_rate) - lgamma(prior_shape)
    rate = Define(
        target=new_variable(f"{name}_log_rate", draw.loops, constants, shapes), loops=draw.loops, expr=log_rate
    )
    marginal = Ref(constants.new_name(f"{name}_marginal"), indexes_of(draw.loops))
    added = [
        replace(term, expr=_without_increments(parts)),
        *running,
        rate,
        Factor(target=marginal, loops=draw.loops, expr=-shape * rate.target, place=draw.place),
        constant_term(sum_all(owed, draw.loops), name, bound),
        replace(draw, distribution=Distribution("Gamma", {"shape": shape, "rate": exp(rate.target)}), simulated=True),
    ]
    return bound.with_statements([s for s in bound.statements if s is not draw and s is not term] + added, shapes)


def _prior_shape(prior: Distribution) -> Expr:
    return prior.arguments["shape"] if prior.family == "Gamma" else prior.arguments["exponent"] + 1


def _without_increments(parts: list[_Part]) -> Expr:
    free = (part for part in parts if part.kind == "free" and part.value != ZERO)
    return sum((p.weight * (p.value if p.log_risk == ZERO else exp(p.log_risk) * p.value) for p in free), ZERO)
