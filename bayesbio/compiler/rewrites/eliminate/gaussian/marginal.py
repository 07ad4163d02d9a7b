"""The joint prior of a block of normal effects, the marginal density of its uses, and its conditional posterior."""

from dataclasses import replace

from .....model.binding.bound import Draft
from .....model.binding.inline import inline
from .....model.binding.ranges import Ranges
from .....model.ir.expressions import ONE, ZERO, Const, Expr, Index, Loop, Over, Pick, call, free_indexes, substitute
from .....model.ir.statements import Define, Distribution, Draw
from .....model.tables.families import guard
from .....model.tables.functions import sqrt
from ....structure.blocks import Block, Use, common_factors
from ....structure.units import unused_index
from ...pieces import public_name
from ...vectors import Algebra, Matrix, Update, Vector, columns_of, components, dot, unlisted

_STANDARD = Distribution("Normal", {"mean": ZERO, "sd": ONE})


def sd_conditions(block: Block) -> list[Expr]:
    """That the prior SDs are positive, where that is not known. Their signs would be lost in a covariance."""
    sds = (draw.distribution.arguments["sd"] for draw in block.priors if not draw.event)
    return [sd > 0 for sd in sds if Ranges(block.bound).of(sd)[0] < 0]


def _prior(block: Block, algebra: Algebra) -> tuple[Vector, Matrix]:
    """The mean of one unit's components, and a lower triangular root of their covariance."""
    location: list[Expr] = []
    root: list[Vector] = []
    means = iter(block.means or ())
    for draw in block.priors:
        first = len(root)
        for row in algebra.root(draw):
            rest, slopes = next(means)
            location.append(unlisted(rest) + dot(slopes[:first], location[:first]))
            inherited = (dot(slopes[:first], column) for column in columns_of(root[:first])[:first])
            root.append(
                [*(algebra.named("root", x) for x in inherited), *row, *[ZERO] * (len(slopes) - first - len(row))]
            )
    return location, root


def marginalised(bound: Draft, block: Block, uses: list[Use], *, simulated: bool = True) -> Draft:
    """The uses get their marginal density, and the effects are their conditional mean plus scaled standard noise.

    If the noise is `simulated`, the sampler never sees it. Otherwise it is sampled in place of the effects.
    """
    algebra = Algebra(bound, block.loops, public_name(block.draws[0], bound), block.draws[0].place)
    location, root = _prior(block, algebra)
    alone = _is_one_to_one(uses, bound)
    residuals = [_residual(use, location, columns_of(root) if alone else [], algebra) for use in uses]

    def weighted_sum(hint: str, place: int, others: list[Expr]) -> Expr:
        total: Expr = ZERO
        for use, other in zip(uses, others, strict=True):
            variance = use.term.distribution.arguments["sd"] ** 2
            by_row, common = (variance, ONE) if free_indexes(variance) else (ONE, variance)
            if ZERO not in (use.slopes[place], other):
                total += block.total(use, use.slopes[place] * other / by_row) / common
        return algebra.named(hint, total)

    places = range(len(root))
    lower = [[weighted_sum("information", i, [use.slopes[j] for use in uses]) for j in range(i + 1)] for i in places]
    information = [[lower[max(i, j)][min(i, j)] for j in places] for i in places]
    update = Update(algebra, root, information, [weighted_sum("score", i, residuals) for i in places])
    noise = [algebra.variable("noise", block.loops) for _ in places]
    algebra.statements += [
        Draw(target=z, loops=block.loops, distribution=_STANDARD, simulated=simulated) for z in noise
    ]
    algebra.define(block.components, update.effects(location, update.standardised(noise)))
    algebra.add_term("marginal", guard(sd_conditions(block), ZERO if alone else update.log_marginal))
    return algebra.replacing(*block.draws, *(use.term for use in uses))


def _is_one_to_one(uses: list[Use], bound: Draft) -> bool:
    """With one observation of each unit the variances add. The general form loses its digits as the error vanishes."""
    use, *others = uses
    distinct = use.units is not None and len(set(use.units.tolist())) == len(use.units)
    return not others and distinct and Ranges(bound).of(use.term.distribution.arguments["sd"])[0] >= 0


def _residual(use: Use, location: Vector, absorbed: Matrix, algebra: Algebra) -> Expr:
    """The observation stays, with the effects at `location` and with the columns `absorbed` of their root in its SD."""
    term = use.term
    shift, *spreads = (dot(use.slopes, [substitute(x, use.subscripts) for x in each]) for each in (location, *absorbed))
    mean = inline(use.rest + shift, term.loops, algebra.bound)
    if common_factors(mean, algebra.bound) is None:  # it is needed row by row, so it is computed once
        mean = algebra.variable("centre", term.loops)
        algebra.statements.append(Define(target=mean, loops=term.loops, expr=use.rest + shift))
    sd = term.distribution.arguments["sd"]
    sd = sqrt(sum((spread**2 for spread in spreads), sd**2)) if spreads else sd
    algebra.statements.append(replace(term, distribution=Distribution("Normal", {"mean": mean, "sd": sd})))
    return term.target - mean


def as_one_vector(bound: Draft, block: Block) -> Draft:
    """The same effects, as the components of one multivariate normal vector for each unit."""
    algebra = Algebra(bound, block.loops, block.draws[0].target.name, block.draws[0].place)
    location, root = _prior(block, algebra)
    row, column = (Loop(unused_index(hint, bound).name, ZERO, Const(len(root))) for hint in ("effect", "other"))
    entries = call("stack", *(dot(first, second) for first in root for second in root))
    mean = Over((row,), Pick(call("stack", *location), (Index(row.index),)))
    covariance = Over((row, column), Pick(entries, (Index(row.index) * len(root) + Index(column.index),)))
    law = Distribution("MultivariateNormal", {"mean": mean, "covariance": covariance})
    vector = algebra.variable("joint", (*block.loops, row))
    algebra.statements.append(
        Draw(target=vector, loops=block.loops, event=(row,), distribution=law, place=algebra.place)
    )
    algebra.define(block.components, components(vector, len(root)))
    return algebra.replacing(*block.draws)
