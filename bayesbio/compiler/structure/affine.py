"""Affine forms: an expression as a sum of coefficients times atoms.

    a + 2 * (b * x[i] - sum_k z[i, k] * c[k])     is     1 * a,  2 * x[i] * b,  sum_k -2 * z[i, k] * c[k]

`summands` is the only place that knows which operations are linear. Everything that looks for linearity takes an
expression apart with it, one operation at a time.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ...model.ir.expressions import ONE, Call, Expr, Loop, Over


@dataclass(frozen=True)
class Summand:
    """The sum, over `loops`, of `scaled(operand)`, which is the operand times a coefficient."""

    operand: Expr
    scaled: Callable[[Expr], Expr] = lambda operand: operand
    loops: tuple[Loop, ...] = ()

    @property
    def coefficient(self) -> Expr:
        return self.scaled(ONE)


def summands(expr: Expr, is_coefficient: Callable[[Expr], bool]) -> list[Summand]:
    """The operands of the outermost operation of `expr`, if that is linear. Otherwise the list is empty."""
    match expr:
        case Call("add", (left, right)):
            return [Summand(left), Summand(right)]
        case Call("subtract", (left, right)):
            return [Summand(left), Summand(-right)]
        case Call("negative", (inner,)):
            return [Summand(inner, lambda operand: -operand)]
        case Call("multiply", (factor, inner)) if is_coefficient(factor):
            return [Summand(inner, lambda operand: factor * operand)]
        case Call("multiply", (inner, factor)) if is_coefficient(factor):
            return [Summand(inner, lambda operand: operand * factor)]
        case Call("divide", (inner, factor)) if is_coefficient(factor):
            return [Summand(inner, lambda operand: operand / factor)]
        case Call("sum", (Over(loops, body),)):
            return [Summand(body, loops=loops)]
    return []


@dataclass(frozen=True)
class Product:
    """The sum, over `loops`, of `coefficient * atom`."""

    coefficient: Expr
    atom: Expr = ONE
    loops: tuple[Loop, ...] = ()


def linear_parts(
    expr: Expr, is_coefficient: Callable[[Expr], bool], is_atom: Callable[[Expr], bool]
) -> list[Product] | None:
    """`expr` as a sum of products, or None if it is not one. What is only a coefficient has the atom 1."""
    if is_coefficient(expr):
        return [Product(expr)]
    if is_atom(expr):
        return [Product(ONE, expr)]
    products: list[Product] = []
    for summand in summands(expr, is_coefficient):
        if (parts := linear_parts(summand.operand, is_coefficient, is_atom)) is None:
            return None
        products += [Product(summand.scaled(part.coefficient), part.atom, summand.loops + part.loops) for part in parts]
    return products or None
