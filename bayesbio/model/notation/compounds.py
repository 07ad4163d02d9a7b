"""Lays out censored times, CAR priors and correlated effects, with what a reader must know of each."""

from dataclasses import replace

from ..ir.correlated import CorrelatedEffects
from ..ir.expressions import ONE, Call, Expr, Over, fresh
from ..ir.statements import COX, PIECEWISE, Car, CensoredTime
from .distributions import NORMAL, distribution, keyword
from .formulas import Formulas, matrix, number, power, series, times
from .layout import (
    BREAK,
    Either,
    Equation,
    Meaning,
    Name,
    Node,
    Token,
    applied,
    fenced,
    listed,
    operator,
    row,
    subscripted,
    words,
)
from .names import symbol

type Part = Equation | Meaning

_SUMS_TO_ZERO = "The effects sum to zero in each connected part of the map"
_CAR_MEANINGS = {
    "ICAR": "the intrinsic conditional autoregressive (CAR) prior. Given the others, an area's effect is normal, with "
    f"the mean of its n neighbours and variance sd^2 / n. {_SUMS_TO_ZERO}",
    "L1CAR": "the intrinsic conditional autoregressive prior whose log density is minus the sum of the absolute "
    f"differences between neighbours, divided by sd. {_SUMS_TO_ZERO}",
    "CAR": "the proper conditional autoregressive prior. Given the others, an area's effect is normal, with rho times "
    "the mean of its n neighbours and variance sd^2 / n",
    "car.normal": "the intrinsic conditional autoregressive prior. Given the others, an area's effect is normal, with "
    "its neighbours' weighted mean and a precision of tau times the sum of their weights. The effects sum to zero",
    "car.l1": "the intrinsic conditional autoregressive prior whose log density is -tau times the weighted sum of the "
    "absolute differences between neighbours. The effects sum to zero",
    "car.proper": "the proper conditional autoregressive prior: multivariate normal, with mean mu and covariance "
    "(I - gamma C)^-1 M / tau",
}


def _new(formulas: Formulas, *hints: str) -> Name:
    """A symbol that the model does not use."""
    unused = (hint for hint in hints if hint not in formulas.symbols)
    return symbol(next(unused, None) or fresh(hints[0], formulas.symbols))


def car(formulas: Formulas, statement: Car, each: tuple[Node, ...]) -> list[Part]:
    given = statement.distribution
    whole = formulas.expr(Over(statement.loops, statement.target))
    if given.family != "BYM2":
        if "sd" in given.arguments:  # a formula's map is not among the terms that its author wrote
            given = replace(given, arguments={k: v for k, v in given.arguments.items() if k not in ("adj", "num")})
        equation = Equation(whole, row(operator("~"), distribution(formulas, given)))
        return [equation, Meaning(words(given.family), _CAR_MEANINGS[given.family])]
    spatial, unstructured = _new(formulas, "u"), _new(formulas, "v")
    area = formulas.index(statement.loops[0].index)
    sd, rho = given.arguments["sd"], given.arguments["rho"]
    mixed = row(
        times(formulas.expr(Call("sqrt", (rho,))), subscripted(spatial, area)),
        *(BREAK, operator("+")),
        times(formulas.expr(Call("sqrt", (1 - rho,))), subscripted(unstructured, area)),
    )
    zero, one = number(0)[0], number(1)[0]
    standard = Either(applied(NORMAL, zero, one), applied("Normal", keyword("mean", zero), keyword("sd", one)))
    return [
        Equation(formulas.expr(statement.target), row(operator("="), times(formulas.expr(sd), fenced(mixed))), each),
        Equation(spatial, row(operator("~"), words("scaled ICAR"))),
        Equation(subscripted(unstructured, area), row(operator("~"), standard), each),
        Meaning(
            spatial,
            "the spatial part of the BYM2 model: an intrinsic conditional autoregressive (ICAR) effect on the map. In "
            "each connected part it sums to zero, and the geometric mean of its variances is 1",
        ),
        Meaning(unstructured, "the unstructured part"),
    ]


def correlated(formulas: Formulas, group: CorrelatedEffects, covariance: Name, each: tuple[Node, ...]) -> list[Part]:
    effects = fenced(listed(formulas.expr(draw.target) for draw in group.draws))
    zero = number(0)[0]
    normal = Either(
        applied(NORMAL, zero, covariance),
        applied("MultivariateNormal", keyword("mean", zero), keyword("covariance", covariance)),
    )
    correlation = formulas.expr(group.correlation)
    sds = applied("diag", *(formulas.expr(sd) for sd in group.sds))
    if len(group.sds) == 2:
        correlation = matrix([[number(1)[0], correlation], [correlation, number(1)[0]]])
    entries = times(sds, correlation, sds)
    return [Equation(effects, row(operator("~"), normal), each), Equation(covariance, row(operator("="), entries))]


def censored_time(formulas: Formulas, statement: CensoredTime, each: tuple[Node, ...]) -> list[Part]:
    """The distribution or the hazard of the time, and then what the data say of it."""
    index = formulas.index(statement.loops[0].index)
    name, t = _new(formulas, "T", "T_event"), _new(formulas, "t", "s")
    formulas.value = t
    time = subscripted(name, index)
    given = statement.distribution
    first: list[Part] = [Meaning(name, "the time to the event")]
    if given.family in (COX, PIECEWISE) or statement.log_hazard_ratio is not None:
        hazard, baseline = _new(formulas, "h", "lambda"), _new(formulas, "h0", "lambda0")
        log_ratios = [given.arguments.get("predictor"), statement.log_hazard_ratio]
        ratio = applied("exp", formulas.expr(sum(filter(None, log_ratios), ONE - 1)))
        is_shared = given.family in (COX, PIECEWISE)
        at_baseline = applied(baseline if is_shared else subscripted(baseline, index), t)
        parts: list[Part] = [
            Equation(applied(subscripted(hazard, index), t), row(operator("="), times(at_baseline, ratio)), each),
            Meaning(applied(hazard, t), f"its hazard at time {t.text}"),
            *_baseline(formulas, statement, baseline, at_baseline),
        ]
    else:
        parts = [Equation(time, row(operator("~"), distribution(formulas, given)), each)]
    if given.family == "Weibull" and given.arguments.keys() & {"multiplier", "scale"}:
        parts.append(_weibull_survival(t, has_scale="scale" in given.arguments))
    return [*first, *parts, *_observations(formulas, statement, time)]


def _weibull_survival(t: Node, *, has_scale: bool) -> Meaning:
    if has_scale:
        cumulative_hazard: Node = power(fenced(row(t, operator("/"), words("scale"))), words("shape"))
    else:
        cumulative_hazard = times(words("multiplier"), power(t, words("shape")))
    return Meaning(applied("exp", row(Token("symbol", "-"), cumulative_hazard)), "the Weibull survival function")


def _baseline(formulas: Formulas, statement: CensoredTime, baseline: Name, at_baseline: Node) -> list[Part]:
    given, t = statement.distribution, formulas.value
    if given.family == COX:
        increments = given.arguments["increments"]
        assert isinstance(increments, Over)
        jump = formulas.index(increments.loops[0].index)
        before = row(subscripted(t, jump), operator("<="), t)
        cumulative = applied(_new(formulas, "H0", "Lambda0"), t)
        meaning = (
            "the cumulative baseline hazard, which rises only at the event times. Under a prior of 1 / x for each "
            "increment x, integrating them out leaves Cox's partial likelihood, with Breslow's rule for ties"
        )
        total = series("sum", formulas.expr(increments.body), before, before)
        return [Equation(cumulative, row(operator("="), total)), Meaning(cumulative, meaning)]
    if given.family == PIECEWISE:
        log_hazards = given.arguments["log_hazards"]
        assert isinstance(log_hazards, Over)
        piece = formulas.index(log_hazards.loops[0].index)
        labels = formulas.declaration.labels[log_hazards.loops[0].index]
        right = row(operator("="), applied("exp", formulas.expr(log_hazards.body)))
        return [
            Equation(at_baseline, right, (row(words("for "), t, words(" in piece "), piece),)),
            Meaning(applied(baseline, t), f"the baseline hazard, which is constant in each piece: {', '.join(labels)}"),
        ]
    return [Equation(at_baseline, row(operator("="), words("the hazard of "), BREAK, distribution(formulas, given)))]


def _observations(formulas: Formulas, statement: CensoredTime, time: Node) -> list[Equation]:
    def relation(sign: str, limit: Expr, *asides: Node) -> Equation:
        return Equation(time, row(operator(sign), formulas.expr(limit)), asides)

    event, lower, upper = statement.event, statement.time, statement.upper
    if event == ONE:
        lines = [relation("=", lower, words("(none is censored)"))]
    else:
        is_condition = isinstance(event, Call)
        seen = row(words("if "), formulas.condition(event if is_condition else Call("equal", (event, ONE))))
        is_left = upper is not None and lower == Call("where", (Call("equal", (event, ONE)), upper, ONE - 1))
        lines = [relation("=", upper if is_left and upper else lower, seen)]
        if upper is None:
            lines.append(relation(">", lower, words("otherwise (right censoring)")))
        elif is_left:
            lines.append(relation("<=", upper, words("otherwise (left censoring)")))
        else:
            interval = fenced(listed((formulas.expr(lower), formulas.expr(upper))), "(]")
            remark = words("otherwise (interval censoring; a missing limit is open)")
            lines.append(Equation(time, row(operator("in"), interval), (remark,)))
    if statement.entry is not None:
        lines.append(relation(">", statement.entry, words("is a condition of the likelihood (delayed entry)")))
    return lines
