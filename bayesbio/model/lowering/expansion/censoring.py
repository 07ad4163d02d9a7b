"""The likelihood of censored times. Each row adds one term, so no censored time is imputed."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

from ...ir.expressions import (
    ZERO,
    Call,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    Ref,
    Size,
    Value,
    call,
    element,
    indexes_of,
    transform,
)
from ...ir.statements import COX, PIECEWISE, CensoredTime, Define, Factor, Variable
from ...tables.densities import canonical, log_density, log_probability
from ...tables.functions import exp, log, log1mexp, maximum, minimum, total, where
from .parts import Parts

LOG_SURVIVAL = "Surv.log_survival"  # to each row's time. Under this name a fit, even a saved one, has its curves
# A Cox model's cumulative hazard at the mean covariates: after each jump, and at each row's time.
CUMULATIVE_HAZARD, BASELINE = "Surv.cumulative_hazard", "Surv.baseline"
ROUND_OFF = math.sqrt(sys.float_info.epsilon)
PIECES = 10  # of each follow-up, over which a hazard ratio that changes with time is integrated
LATER_PIECES = 30  # of a curve beyond the end of follow-up. They grow in proportion to the time


@dataclass(frozen=True)
class _Hazard:
    log_survival: Callable[[Expr], Expr]
    log_density: Callable[[Expr, Expr], Expr]  # from a time and the log survival to it

    def from_zero(self, t: Expr) -> Expr:
        """The log survival, where `t` may be 0, at which the slope of a density may be undefined."""
        return where(t > 0, self.log_survival(where(t > 0, t, 1)), 0)


def expand_censored_time(statement: CensoredTime, parts: Parts) -> None:
    time, event, upper = statement.time, statement.event, statement.upper
    rows = statement.loops[:1]
    hazard = _hazard(statement, parts)
    if statement.log_hazard_ratio is None:
        at_time = (hazard.log_survival if upper is None else hazard.from_zero)(time)
        log_survival: Expr = _define(LOG_SURVIVAL, rows, at_time, parts)
    else:
        hazard, for_curves = _with_changing_ratio(hazard, statement.log_hazard_ratio, statement.follow_up, parts)
        _define(LOG_SURVIVAL, rows, for_curves(time), parts)
        log_survival = hazard.log_survival(time)  # written out, so that only the rows that count pay for the integral
    log_censored = log_survival
    if upper is not None:
        in_interval = (upper < math.inf) & call("not", event)
        log_survival_ratio = where(in_interval, hazard.log_survival(where(in_interval, upper, 1)) - log_survival, -1)
        log_censored = log_survival + where(in_interval, log1mexp(log_survival_ratio), 0)
        time = where(event, time, 1)
    log_likelihood = where(event, hazard.log_density(time, log_survival), log_censored)
    if statement.entry is not None:
        log_likelihood = log_likelihood - hazard.from_zero(statement.entry)
    parts.statements.append(Factor(target=statement.target, loops=statement.loops, expr=log_likelihood))


def _define(name: str, loops: tuple[Loop, ...], expr: Expr, parts: Parts) -> Ref:
    target = Ref(parts.new_name(name, name), indexes_of(loops))
    parts.variables.append(Variable(target.name, "prepared", tuple(loop.index for loop in loops)))
    parts.statements.append(Define(target=target, loops=loops, expr=expr))
    return target


def _hazard(statement: CensoredTime, parts: Parts) -> _Hazard:
    distribution = statement.distribution
    if distribution.family == COX:
        return _cox(statement, parts, **distribution.arguments)
    if distribution.family == PIECEWISE:
        return _piecewise(**distribution.arguments)
    family = canonical(distribution)
    return _Hazard(lambda t: log_probability(family, t, None), lambda t, _: log_density(family, t))


def _piecewise(predictor: Expr, log_hazards: Expr, starts: Expr, widths: Expr) -> _Hazard:
    assert isinstance(starts, Over)
    (piece,) = indexes_of(starts.loops)
    start, width = element(starts, piece), element(widths, piece)

    def log_survival(t: Expr) -> Expr:
        in_piece = exp(element(log_hazards, piece)) * minimum(maximum(t - start, 0), width)
        return -exp(predictor) * total(Over(starts.loops, in_piece))

    def density(t: Expr, log_survival_at_t: Expr) -> Expr:
        """An event at a cut belongs to the piece that ends there, even if round-off has put it a little later."""
        cuts_before = total(Over(starts.loops, (t > start * (1 + ROUND_OFF)) & (piece > 0)))
        return predictor + element(log_hazards, cuts_before) + log_survival_at_t

    return _Hazard(log_survival, density)


def _cox(statement: CensoredTime, parts: Parts, predictor: Expr, increments: Expr, jumps: Expr, first: Expr) -> _Hazard:
    """The counting-process likelihood. Summed over its risk sets, a row's Poisson terms need only a running total."""
    assert isinstance(increments, Over)
    running_total = Pick(call("cumsum", increments), indexes_of(increments.loops))
    cumulative_hazard = _define(CUMULATIVE_HAZARD, increments.loops, running_total, parts)

    def last_jump(t: Expr) -> Expr:
        """A jump is at the earliest of the times that are tied with it, so all of these find it."""
        return maximum(call("count_up_to", jumps, t) - 1, 0)

    def baseline(t: Expr) -> Expr:
        return where(Call("greater_equal", (t, first)), Ref(cumulative_hazard.name, (last_jump(t),)), 0)

    at_exit = _define(BASELINE, statement.loops[:1], baseline(statement.time), parts)
    return _Hazard(
        lambda t: -(exp(predictor) * (at_exit if t == statement.time else baseline(t))),
        lambda t, log_survival: predictor + log(element(increments, last_jump(t))) + log_survival,
    )


def _with_changing_ratio(
    base: _Hazard, log_ratio: Expr, follow_up: float, parts: Parts
) -> tuple[_Hazard, Callable[[Expr], Expr]]:
    """The hazard for the likelihood, and the log survival for curves, which may run far beyond the follow-up."""

    def log_ratio_at(t: Expr) -> Expr:
        return transform(log_ratio, lambda node: t if isinstance(node, Value) else node)

    def log_survival_over(piece_start: Callable[[Expr], Expr], dim: str, count: int) -> Expr:
        """Within each piece the baseline's cumulative hazard is exact, and the ratio is that at the middle."""
        parts.labels[dim] = tuple(map(str, range(count)))
        piece = Index(dim)
        increment = base.log_survival(piece_start(piece + 1)) - base.from_zero(piece_start(piece))
        return total(Over((Loop(dim, ZERO, Size(dim)),), increment * exp(log_ratio_at(piece_start(piece + 0.5)))))

    def log_survival(t: Expr) -> Expr:
        return log_survival_over(lambda position: t * position / PIECES, "Surv.piece", PIECES)

    def density(t: Expr, log_survival_at_t: Expr) -> Expr:
        baseline = base.log_survival(t)
        return base.log_density(t, baseline) - baseline + log_ratio_at(t) + log_survival_at_t

    def for_curves(t: Expr) -> Expr:
        """Tenths of a long horizon would step over the follow-up, where most of the hazard may lie."""
        growth = maximum(t / follow_up, 1)
        return log_survival(minimum(t, follow_up)) + log_survival_over(
            lambda position: follow_up * growth ** (position / LATER_PIECES), "Surv.later", LATER_PIECES
        )

    return _Hazard(log_survival, density), for_curves
