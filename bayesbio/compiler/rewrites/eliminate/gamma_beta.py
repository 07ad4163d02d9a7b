"""Integrates out gamma effects of Poisson counts and beta effects of binomial ones, and draws them afterwards.

before:  t[j] ~ Gamma(a, b); y[j] ~ Poisson(e[j] * t[j])
after:   y[j] has its negative binomial density; t[j] ~ Gamma(a + y[j], b + e[j]) is drawn afterwards
"""

from collections.abc import Callable
from dataclasses import replace

from ....model.binding.bound import Draft
from ....model.binding.ranges import Ranges
from ....model.ir.expressions import ONE, ZERO, Expr
from ....model.ir.statements import Distribution, Draw, Factor
from ....model.tables.families import guard
from ....model.tables.functions import lgamma, log, log1p, log_choose, log_rising, xlogy
from ...structure.blocks import Block, Use
from ...structure.units import sum_all
from ..compress.collapse import constant_term
from ..pieces import public_name
from ..vectors import Algebra
from .prune import sampled_part

# For each prior: the families that it is conjugate to, and the argument through which the effect must enter.
_CONJUGATE = {"Gamma": {"Poisson": "mean"}, "Beta": {"Binomial": "p", "Bernoulli": "p"}}


def integrate_gamma_and_beta_effects(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    for draw in sorted((s for s in bound.statements if isinstance(s, Draw)), key=bound.count, reverse=True):
        law = draw.distribution
        hierarchical = bound.is_parameter(draw) and not bound.constants.is_data(*draw.expressions())
        if law.family not in _CONJUGATE or law.truncated or not hierarchical or bound.count(draw) < 2:
            continue
        block = Block.of(draw, sampled_part(bound))
        uses = [use for use in block.uses(_CONJUGATE[law.family]) if _is_conjugate(use, bound)]
        if block.is_only_observed and 0 < len(uses) == len(block.readers):
            notes.append(f"Integrated out the group effects {public_name(draw, bound)}, and drew them afterwards.")
            bound = _integrated(bound, draw, block, uses)
    return bound, notes


def _is_conjugate(use: Use, bound: Draft) -> bool:
    if use.term.distribution.family == "Poisson":
        return use.rest == ZERO and Ranges(bound).of(use.slopes[0])[0] >= 0
    return use.rest == ZERO and use.slopes[0] == ONE


def _trials(use: Use) -> Expr:
    return use.term.distribution.arguments.get("n", ONE)


def _integrated(bound: Draft, draw: Draw, block: Block, uses: list[Use]) -> Draft:
    law = draw.distribution
    algebra = Algebra(bound, draw.loops, public_name(draw, bound), draw.place)

    def statistic(hint: str, each: Callable[[Use], Expr]) -> Expr:
        return algebra.named(hint, sum((block.total(use, each(use)) for use in uses), ZERO))

    a, b = law.arguments.values()
    events = statistic("events", lambda use: use.term.target)
    if law.family == "Gamma":
        gain = statistic("exposure", lambda use: use.slopes[0])
        marginal = log_rising(a, events) - a * log1p(gain / b) - events * log(b + gain)
        remainders = [xlogy(use.term.target, use.slopes[0]) - lgamma(use.term.target + 1) for use in uses]
    else:
        gain = statistic("failures", lambda use: _trials(use) - use.term.target)
        marginal = log_rising(a, events) + log_rising(b, gain) - log_rising(a + b, events + gain)
        remainders = [log_choose(_trials(use), use.term.target) for use in uses]
    terms = [use.term for use in uses]
    for term, expr in zip(terms, remainders, strict=True):  # the part of its density in which no effect appears
        algebra.statements.append(
            constant_term(sum_all(expr, term.loops), bound.declared_name(term.target.name), bound)
            if bound.constants.is_data(expr)
            else Factor(target=term.target, loops=term.loops, expr=expr, place=term.place)
        )
    conditional = Distribution(law.family, dict(zip(law.arguments, (a + events, b + gain), strict=True)))
    algebra.statements.append(replace(draw, distribution=conditional, simulated=True))
    algebra.add_term("marginal", guard([x > 0 for x in (a, b) if Ranges(bound).of(x)[0] < 0], marginal))
    return algebra.replacing(draw, *terms)
