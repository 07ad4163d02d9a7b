"""A full conditional as a line of text, from the same terms that the sampler evaluates."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import and_

from ...model.binding.bound import Bound
from ...model.ir.expressions import (
    ONE,
    Call,
    Const,
    Expr,
    Index,
    Over,
    Pick,
    Ref,
    call,
    element,
    free_indexes,
    indexes_of,
    names_read,
    split_offset,
    substitute,
    transform,
)
from ...model.ir.notation import describe, number
from ..structure.statistics import added, product
from .conditionals import Argument, Conditional, Placed

_UNNAMED = re.compile(r"k(_\d+)*")  # the indexes of the sums inside a density


def formula(conditional: Conditional, names: Mapping[str, str] = {}) -> str:
    """`theta | rest ~ Gamma(shape = 3 + sum_row(dmft[row]), rate = 4352)`. `names` replace the declared names."""
    bound, arguments = conditional.bound, conditional.arguments
    indexes = {loop.index for argument in arguments.values() for _, term in argument.terms for loop in term.loops}
    taken = {index for index in indexes if not _UNNAMED.fullmatch(index)} | {*bound.shapes}
    letters = [Index(letter + "'" * primes) for primes in range(3) for letter in "jlmpqr" if letter not in taken]

    def text(expr: Expr) -> str:
        return describe(_as_declared(expr, bound), lambda name: names.get(name, name))

    def subscripted(keyword: str, rank: int) -> str:
        return keyword + (f"[{', '.join(letter.name for letter in letters[:rank])}]" if rank else "")

    values = {keyword: _written(argument, letters, bound) for keyword, argument in arguments.items()}
    family, power, target = conditional.family, conditional.power, names.get(conditional.name, conditional.name)
    if family in ("Normal", "Gamma", "Beta"):
        target = subscripted(target, len(bound.shapes[conditional.name]))
        if family == "Normal":
            values["mean"] = values.pop("shift") / Ref("precision")
        elif power == -1:
            family, values["scale"] = "InverseGamma", values.pop("rate")
        elif power != 1:
            target += f"^{number(power)}"
        parts = [f"{keyword} = {text(value)}" for keyword, value in values.items()]
    else:
        parts = [f"{subscripted(key, len(arguments[key].shape))} = {text(value)}" for key, value in values.items()]
        parts += ["mean = inverse(precision) @ shift"] * (family == "MultivariateNormal")
    return f"{target} | rest ~ {family}({', '.join(parts)})"


def _written(argument: Argument, letters: list[Index], bound: Bound) -> Expr:
    amounts = defaultdict[Expr, float](float)
    for placed in argument.terms:
        amount, expr = _term(placed, letters, bound)
        expr, offset = split_offset(expr)
        amounts[expr] += amount
        amounts[ONE] += amount * offset
    constant = {ONE: amounts.pop(ONE, 0) + argument.offset}
    rounded = {expr: float(f"{amount * argument.scale:.12g}") for expr, amount in (constant | amounts).items()}
    return added([(amount, expr) for expr, amount in rounded.items() if amount])


def _term(placed: Placed, letters: list[Index], bound: Bound) -> tuple[float, Expr]:
    """A number and an expression. A loop that runs along an axis of the parameter takes that axis's letter."""
    (at, term), origin = placed, bound.declaration.origin
    loops, lettered, conditions = {loop.index: loop for loop in term.loops}, dict[str, Expr](), list(term.conditions)
    shown = []
    for index, letter in zip(at, letters, strict=False):
        if isinstance(index, Index) and index.name in loops:
            lettered[index.name] = letter
            del loops[index.name]
        else:
            shown.append(call("equal", index + origin, letter + origin))
    for unnamed, letter in zip(list(filter(_UNNAMED.fullmatch, loops)), letters[len(at) :], strict=False):
        lettered[unnamed], loops[letter.name] = letter, loops.pop(unnamed)
    tests = [substitute(test, lettered) for test in conditions + shown]
    amount, inside, outside = term.number, dict[Expr, float](), dict[Expr, float]()
    for test in [test for test in tests if bound.constants.is_data(test) and not free_indexes(test)]:
        amount *= bool(bound.constants.evaluate(test).data)
        tests.remove(test)
    for base, power in term.known.items():
        base = substitute(base, lettered)
        if bound.constants.is_data(base) and not free_indexes(base) and names_read(base).isdisjoint(bound.shapes):
            amount *= float(bound.constants.evaluate(base).data) ** power
        else:
            part = inside if free_indexes(base) & loops.keys() else outside
            part[base] = part.get(base, 0) + power
    summed = [test for test in tests if free_indexes(test) & loops.keys()]
    used = free_indexes(*inside, *summed)
    amount *= math.prod(bound.constants.size(loop) for index, loop in loops.items() if index not in used)
    if summed:
        inside[reduce(and_, summed)] = 1
    if inside:
        over = ",".join(describe(Index(index)) for index in loops if index in used)
        outside = {
            Call(f"sum_{over}", (product(dict(sorted(inside.items(), key=lambda item: _order(item[0])))),)): 1,
            **outside,
        }
    return amount, product(outside | dict.fromkeys(sorted((t for t in tests if t not in summed), key=repr), 1))


def _order(factor: Expr) -> tuple[bool, str]:
    """Names first. Like terms can then be told by their text."""
    return not isinstance(factor, Ref), repr(factor)


def _as_declared(expr: Expr, bound: Bound) -> Expr:
    """Binding counts from 0. The reader sees the declared numbering and labels."""
    origin = bound.declaration.origin

    def change(node: Expr) -> Expr:
        if not isinstance(node, Ref) or not node.indices:
            return node
        if node.name in bound.shapes and all(isinstance(index, Const) for index in node.indices):
            places = (int(index.value) for index in node.indices if isinstance(index, Const))
            labels = (str(bound.labels(node.name, axis)[place]) for axis, place in enumerate(places))
            return Ref(f"{bound.declared_name(node.name)}[{','.join(labels)}]")
        return Ref(bound.declared_name(node.name), tuple(index + origin for index in node.indices))

    shifted = {index: Index(index) - origin for index in free_indexes(expr)}
    return transform(substitute(transform(expr, _without_double_inverse), shifted), change)


def _without_double_inverse(node: Expr) -> Expr:
    """A Wishart that is given by its inverse scale has one."""
    match node:
        case Pick(Call("inverse", (Over(loops, Pick(Call("inverse", (matrix,)), inner)),)), at):
            return element(matrix, *at) if inner == indexes_of(loops) else node
    return node
