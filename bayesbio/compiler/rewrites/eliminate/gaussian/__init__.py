"""Gaussian elimination: integrates out the normal effects that enter the means of normal outcomes linearly.

    before:  t[j] ~ Normal(mu, tau); y[j] ~ Normal(t[j], se[j])
    after:   y[j] ~ Normal(mu, sqrt(tau^2 + se[j]^2)); t[j] is drawn afterwards, given y

`structure/blocks.py` finds the effects that are read together, however they are spelt. `METHODS` then lists what can be
done with a block, and the first that applies to any block is taken.
"""

from collections.abc import Callable, Iterator

from .....model.binding.bound import Draft
from .....model.ir.expressions import names_read
from .....model.ir.statements import Draw, Factor, Statement
from ....structure.blocks import Block, Use, possible_blocks
from ....structure.roles import is_per_observation, random_effects
from ...pieces import public_name
from ..prune import sampled_part
from .marginal import as_one_vector, marginalised, sd_conditions
from .rotation import rotated

FEWEST_REPEATS = 2  # measurements for each unit, for effects that cannot be integrated out to be centred on them
_NORMAL = ("Normal", "MultivariateNormal")

type Method = Callable[[Draft, Block, list[Use]], tuple[Draft, str] | None]


def eliminate_normal_effects(bound: Draft) -> tuple[Draft, list[str]]:
    notes, draws = [], _normal_effects(bound)
    while draws:
        blocks = list(_blocks(draws, sampled_part(bound)))
        results = (
            (block, result) for method in METHODS for block, uses in blocks if (result := method(bound, block, uses))
        )
        if (first := next(results, None)) is None:
            break
        block, (bound, note) = first
        notes += [note] if note else []
        draws = [draw for draw in draws if draw.target.name not in block.axes]
    return bound, notes


def _normal_effects(bound: Draft) -> list[Draw]:
    """Those with unknowns in their prior, the true values behind an outcome, and the noise of non-centred effects."""
    draws = (s for s in bound.statements if isinstance(s, Draw) and bound.is_parameter(s) and bound.count(s) > 1)
    normal = [s for s in draws if s.distribution.family in _NORMAL and not s.distribution.truncated]
    effects = random_effects(bound) if normal else set()
    return [
        s
        for s in normal
        if not bound.constants.is_data(*s.expressions()) or is_per_observation(s, bound) or s.target.name in effects
    ]


def _blocks(draws: list[Draw], bound: Draft) -> Iterator[tuple[Block, list[Use]]]:
    """Each draw goes to the largest block with which something can be done, or else stays by itself."""
    free, scaled = {draw.target.name for draw in draws}, {s.target.name for s in draws if _has_unknown_spread(s, bound)}
    for block in possible_blocks(draws, bound, scaled):
        if free.issuperset(block.axes) and block.means is not None:
            uses = block.uses({"Normal": "mean"})
            if len(block.priors) == 1 or _is_conjugate(block, uses) or _is_shared(block, uses) or _is_joinable(block):
                free.difference_update(block.axes)
                yield block, uses


def _has_unknown_spread(draw: Draw, bound: Draft) -> bool:
    return not bound.constants.is_data(list(draw.distribution.arguments.values())[-1])


def _is_conjugate(block: Block, uses: list[Use]) -> bool:
    return 0 < len(uses) == len(block.readers)


def _is_shared(block: Block, uses: list[Use]) -> bool:
    """Whether a custom likelihood, or a missing measurement, reads effects that are also measured repeatedly."""
    bound = block.bound

    def unknowns(statement: Statement) -> set[str]:
        return {name for name in names_read(*statement.expressions()) if name not in bound.constants}

    measured = [unknowns(use.term) for use in uses]
    return sum(bound.count(use.term) for use in uses) >= FEWEST_REPEATS * block.count and any(
        s.likelihood if isinstance(s, Factor) else bound.is_parameter(s) and unknowns(s) in measured
        for s in (bound.statements[number] for number in block.later)
    )


def _is_joinable(block: Block) -> bool:
    scaled = all(_has_unknown_spread(draw, block.bound) for draw in block.draws)
    return len(block.draws) > 1 and block.count > 2 and scaled and not sd_conditions(block)


def _names(block: Block) -> str:
    return " and ".join(dict.fromkeys(public_name(draw, block.bound) for draw in block.draws))


def _integrate(bound: Draft, block: Block, uses: list[Use]) -> tuple[Draft, str] | None:
    if not _is_conjugate(block, uses):
        return None
    note = f"Integrated out the group effects {_names(block)}, and drew them afterwards."
    return marginalised(bound, block, uses, simulated=True), note


def _centre(bound: Draft, block: Block, uses: list[Use]) -> tuple[Draft, str] | None:
    """A joint model's hazard shares the effects, so they stay. Given the measurements alone they are still normal.

    before:  b[j] ~ Normal(0, s); y[i] ~ Normal(b[g[i]], sd); time[j] ~ Exponential(exp(b[j]))
    after:   z[j] ~ Normal(0, 1); b[j] = E(b[j] | y) + SD(b[j] | y) * z[j]; y has its marginal density
    """
    if not _is_shared(block, uses):
        return None
    note = f"Centred {_names(block)} on the conditional mean given the normal outcomes."
    return marginalised(bound, block, uses, simulated=False), note


def _rotate(bound: Draft, block: Block, _: list[Use]) -> tuple[Draft, str] | None:
    if (orthogonal := rotated(bound, block)) is None:
        return None
    note = f"Integrated out the coefficients {_names(block)}, and drew them afterwards."
    return marginalised(*orthogonal, simulated=True), note


def _join(bound: Draft, block: Block, _: list[Use]) -> tuple[Draft, str] | None:
    """As one vector, effects that stay can be standardised together when the sampler's coordinates are chosen."""
    if not _is_joinable(block):
        return None
    several = len({public_name(draw, bound) for draw in block.draws}) > 1
    return as_one_vector(bound, block), f"Took {_names(block)} together, as one vector for each group." * several


# Crossed and nested effects form several blocks that the same observations use. Integrating out the largest leaves a
# term that reads the others, so they are only centred. A method that takes them all at once belongs before the rest.
METHODS: tuple[Method, ...] = (_integrate, _centre, _rotate, _join)
