"""Gaussian elimination: integrates out the normal effects that enter the means of normal outcomes linearly.

    before:  t[j] ~ Normal(mu, tau); y[j] ~ Normal(t[j], se[j])
    after:   y[j] ~ Normal(mu, sqrt(tau^2 + se[j]^2)); t[j] is drawn afterwards, given y

A joint model's hazard shares the effects, so they stay. But given the measurements alone they are still normal:

    before:  b[j] ~ Normal(0, s); y[i] ~ Normal(b[g[i]], sd); time[j] ~ Exponential(exp(b[j]))
    after:   z[j] ~ Normal(0, 1); b[j] = E(b[j] | y) + SD(b[j] | y) * z[j]; y has its marginal density
"""

from .....model.binding.bound import Draft
from .....model.ir.expressions import names_read
from .....model.ir.statements import Draw, Factor, Statement
from ....structure.blocks import Block, Use, possible_blocks
from ....structure.roles import is_per_observation, random_effects
from ...pieces import public_name
from ..prune import sampled_part
from .marginal import as_one_vector, marginalised, sd_conditions
from .rotation import rotated

FEWEST_REPEATS = 2  # measurements of each unit, for shared effects to be centred on them


def eliminate_normal_effects(bound: Draft) -> tuple[Draft, list[str]]:
    notes = []
    draws = _normal_effects(bound)
    while draws and (step := _step(bound, _blocks(draws, sampled_part(bound)))):
        bound, block, note = step
        notes.append(note.format(" and ".join(dict.fromkeys(public_name(draw, bound) for draw in block.draws))))
        draws = [draw for draw in draws if draw.target.name not in block.axes]
    return bound, notes


def _step(bound: Draft, blocks: dict[Block, list[Use]]) -> tuple[Draft, Block, str] | None:
    """The best method that suits any block.

    Crossed or nested effects are several blocks with the same uses. Integrating out the largest leaves a term that
    reads the others, which are then only centred. A sparse method that takes them all at once would come first here.
    """
    for block, uses in blocks.items():
        if _is_conjugate(block, uses):
            note = "Integrated out the group effects {}, and drew them afterwards."
            return marginalised(bound, block, uses), block, note
    for block, uses in blocks.items():
        if _is_shared(block, uses):
            note = "Centred {} on the conditional mean given the normal outcomes."
            return marginalised(bound, block, uses, simulated=False), block, note
    for block in blocks:
        if orthogonal := rotated(bound, block):
            return marginalised(*orthogonal), block, "Integrated out the coefficients {}, and drew them afterwards."
    for block in filter(_is_joinable, blocks):
        return as_one_vector(bound, block), block, "Took {} together, as one vector for each group."
    return None


def _normal_effects(bound: Draft) -> list[Draw]:
    """Those with unknowns in their prior, the true values behind an outcome, and the noise of non-centred effects."""
    draws = (s for s in bound.statements if isinstance(s, Draw) and bound.is_parameter(s) and bound.count(s) > 1)
    normal = [s for s in draws if s.distribution.family in ("Normal", "MultivariateNormal")]
    effects = random_effects(bound) if normal else set()
    effects |= {
        s.target.name for s in normal if is_per_observation(s, bound) or not bound.constants.is_data(*s.expressions())
    }
    return [s for s in normal if s.target.name in effects and not s.distribution.truncated]


def _blocks(draws: list[Draw], bound: Draft) -> dict[Block, list[Use]]:
    """Each draw goes to the largest block that some method suits, or else stays by itself."""
    blocks: dict[Block, list[Use]] = {}
    for block in possible_blocks(draws, bound):
        if all(block.axes.keys().isdisjoint(other.axes) for other in blocks) and block.means is not None:
            uses = block.uses({"Normal": "mean"})
            if len(block.priors) == 1 or _is_conjugate(block, uses) or _is_shared(block, uses) or _is_joinable(block):
                blocks[block] = uses
    return blocks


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
    """Effects that stay are standardised better as one vector, if several have an unknown spread."""
    spreads = (list(draw.distribution.arguments.values())[-1] for draw in block.draws)
    unknown = sum(not block.bound.constants.is_data(spread) for spread in spreads)
    return unknown > 1 and block.count > 2 and not sd_conditions(block)
