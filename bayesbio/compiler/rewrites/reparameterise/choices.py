"""Turns a subscript that depends on a continuous parameter into comparisons, which the engines can differentiate.

    before:  slope[1 + step(x - knot)]
    after:   where(x < knot, slope[1], slope[2])

`slope[1 + step(x - knot)]` is how BUGS writes a broken stick. Whether the density stays continuous is judged later.
"""

from ....model.binding.bound import Bound
from ....model.binding.ranges import Ranges
from ....model.ir.expressions import Const, Expr, Ref, transform
from ....model.tables.functions import where
from ..eliminate.prune import sampled_part

MOST_CHOICES = 12


def spell_out_choices(bound: Bound) -> tuple[Bound, list[str]]:
    ranges, sampled = Ranges(bound), set(map(id, sampled_part(bound).statements))

    def spelt(node: Expr) -> Expr:
        for axis, index in enumerate(node.indices if isinstance(node, Ref) else ()):
            if bound.constants.is_data(index):
                continue
            assert isinstance(node, Ref)
            low, high = ranges.of(index)
            if 0 <= low <= high < min(bound.shapes[node.name][axis], low + MOST_CHOICES):
                before, after = node.indices[:axis], node.indices[axis + 1 :]
                options = {
                    at: spelt(Ref(node.name, (*before, Const(at), *after))) for at in range(int(low), int(high) + 1)
                }
                chosen = options.pop(int(high))
                for at, option in reversed(options.items()):
                    chosen = where(index < at + 0.5, option, chosen)
                return chosen
        return node

    changed = [s.map(lambda expr: transform(expr, spelt)) if id(s) in sampled else s for s in bound.statements]
    return (bound if tuple(changed) == bound.statements else bound.with_statements(changed)), []
