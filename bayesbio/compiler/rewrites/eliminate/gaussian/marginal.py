"""The joint prior of a block of normal effects, the marginal density of its uses, and its conditional posterior."""

from dataclasses import replace

from .....model.binding.bound import Draft, new_variable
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


def sd_conditions(block: Block) -> list[Expr]:
    """That the prior SDs are positive, where that is not known. Their signs would be lost in a covariance."""
    sds = (draw.distribution.arguments["sd"] for draw in block.priors if not draw.event)
    return [sd > 0 for sd in sds if Ranges(block.bound).of(sd)[0] < 0]


def _prior(block: Block, algebra: Algebra) -> tuple[Vector, Matrix]:
    """The mean of one unit's components, and a lower triangular root of their covariance."""
    size, location, root = len(block.components), list[Expr](), list[Vector]()
    assert block.means is not None
    for draw in block.priors:
        first = len(root)
        for row in (
            algebra.root(draw) if draw.event else [[algebra.named("sd", unlisted(draw.distribution.arguments["sd"]))]]
        ):
            mean = block.means[len(root)]
            slopes = mean.slopes[:first]
            location.append(unlisted(mean.rest) + dot(slopes, location[:first]))
            inherited = [algebra.named("loading", dot(slopes, column)) for column in columns_of(root[:first])[:first]]
            root.append([*inherited, *row, *[ZERO] * (size - first - len(row))])
    return location, root


def marginalised(bound: Draft, block: Block, uses: list[Use], *, simulated: bool) -> Draft:
    """The uses get their marginal density, and the effects are their conditional mean plus scaled standard noise.

    If the noise is `simulated`, the sampler never sees it. Otherwise it is sampled in place of the effects.
    """
    algebra = Algebra(bound, block.loops, public_name(block.draws[0], bound))
    location, root = _prior(block, algebra)
    # With one observation of each unit the variances add. The general form loses its digits as the error SD vanishes.
    units, sd = uses[0].units, uses[0].term.distribution.arguments["sd"]
    alone = (
        len(uses) == 1 and units is not None and len(set(units.tolist())) == len(units) and Ranges(bound).of(sd)[0] >= 0
    )
    residuals = [_residual(use, location, columns_of(root) if alone else [], algebra) for use in uses]

    def weighted_sum(hint: str, place: int, others: list[Expr]) -> Expr:
        total: Expr = ZERO
        for use, other in zip(uses, others, strict=True):
            if (product := dot([use.slopes[place]], [other])) != ZERO:
                variance = use.term.distribution.arguments["sd"] ** 2
                total += (
                    block.total(use, product / variance)
                    if free_indexes(variance)
                    else block.total(use, product) / variance
                )
        return algebra.named(hint, total)

    places = range(len(root))
    lower = [[weighted_sum("information", i, [use.slopes[j] for use in uses]) for j in range(i + 1)] for i in places]
    information = [[lower[max(i, j)][min(i, j)] for j in places] for i in places]
    update = Update(algebra, root, information, [weighted_sum("score", i, residuals) for i in places])
    noise, standard = (
        [algebra.variable("noise", block.loops) for _ in places],
        Distribution("Normal", {"mean": ZERO, "sd": ONE}),
    )
    algebra.statements += [Draw(target=z, loops=block.loops, distribution=standard, simulated=simulated) for z in noise]
    _define(block, update.effects(location, update.standardised(noise)), algebra)
    algebra.add_term(
        "marginal", guard(sd_conditions(block), ZERO if alone else update.log_marginal), block.draws[0].place
    )
    return algebra.replacing(*block.draws, *(use.term for use in uses))


def _residual(use: Use, location: Vector, absorbed: Matrix, algebra: Algebra) -> Expr:
    """From the mean with the effects at `location`, about which the observation stays in the model.

    Its SD takes in the columns `absorbed` of the root of the effects' covariance.
    """
    term, bound = use.term, algebra.bound
    centre, *spreads = (
        dot(use.slopes, [substitute(x, use.subscripts) for x in each]) for each in (location, *absorbed)
    )
    mean = inline(use.rest + centre, term.loops, bound)
    if common_factors(mean, bound) is None:  # it is needed row by row, so it is computed once
        mean = new_variable(
            f"{bound.declared_name(term.target.name)}_centre", term.loops, bound.constants, algebra.shapes
        )
        algebra.statements.append(Define(target=mean, loops=term.loops, expr=use.rest + centre))
    sd = term.distribution.arguments["sd"]
    sd = sqrt(sum((spread**2 for spread in spreads), sd**2)) if spreads else sd
    algebra.statements.append(replace(term, distribution=Distribution("Normal", {"mean": mean, "sd": sd})))
    return term.target - mean


def _define(block: Block, values: Vector, algebra: Algebra) -> None:
    for target, value in zip(block.components, values, strict=True):
        algebra.statements.append(Define(target=target, loops=block.loops, expr=value, place=block.draws[0].place))


def as_one_vector(bound: Draft, block: Block) -> Draft:
    """before:  a[j] ~ Normal(0, s); b[j] ~ Normal(0, t)
    after:   (a[j], b[j]) ~ MultivariateNormal(0, diag(s^2, t^2))
    """
    algebra, size = Algebra(bound, block.loops, block.draws[0].target.name), len(block.components)
    location, root = _prior(block, algebra)
    row, column = (Loop(unused_index(hint, bound).name, ZERO, Const(size)) for hint in ("effect", "other"))
    entries = call("stack", *(dot(first, second) for first in root for second in root))
    mean = Over((row,), Pick(call("stack", *location), (Index(row.index),)))
    covariance = Over((row, column), Pick(entries, (Index(row.index) * size + Index(column.index),)))
    vector, law = (
        algebra.variable("joint", (*block.loops, row)),
        Distribution("MultivariateNormal", {"mean": mean, "covariance": covariance}),
    )
    algebra.statements.append(
        Draw(target=vector, loops=block.loops, event=(row,), distribution=law, place=block.draws[0].place)
    )
    _define(block, components(vector, size), algebra)
    return algebra.replacing(*block.draws)
