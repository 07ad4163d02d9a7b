"""A coefficient whose normal prior has an unknown SD of its own, as in `b ~ N(0, s); s ~ U(0, 5)`.

    before:  b ~ Normal(0, s)
    after:   b_raw ~ Normal(0, w); b = b_raw * s / w, where w = sqrt(s^2 + se^2)

One value says little about a scale. If the coefficient may be near zero, `s` ranges from far below its standard error
to far above it, and neither the centred form nor the non-centred one suits both ends.
"""

from dataclasses import replace

from ....model.binding.bound import Bound, new_variable
from ....model.ir.expressions import ZERO
from ....model.ir.statements import Define, Distribution, Draw
from ....model.tables.functions import sqrt
from ....numerics.arrays import Array


def soften(bound: Bound, name: str, errors: Array) -> tuple[Bound, str]:
    """Sample a coefficient's departure from its prior mean, with a prior SD that never falls below its `errors`.

    Also returns the new name.
    """
    bound = bound.draft()
    draw = next(s for s in bound.statements if isinstance(s, Draw) and s.target.name == name)
    shapes: dict[str, tuple[int, ...]] = {}
    mean, sd = (draw.distribution.arguments[keyword] for keyword in ("mean", "sd"))
    raw = new_variable(f"{name}_raw", draw.loops, bound.constants, shapes, name)
    wide = sqrt(sd * sd + bound.constants.add(f"{name}_squared_error", errors**2, *draw.target.indices))
    added = [
        replace(draw, target=raw, distribution=Distribution("Normal", {"mean": ZERO, "sd": wide})),
        Define(target=draw.target, loops=draw.loops, expr=mean + raw * sd / wide, place=draw.place),
    ]
    return bound.with_statements([*(s for s in bound.statements if s is not draw), *added], shapes).finished(), raw.name
