"""Finds that an expression is linear in some of its parts."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...model.ir.expressions import ONE, Call, Expr, Loop, Over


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

    def parts(inner: Expr, change: Callable[[Product], Product] = lambda part: part) -> list[Product] | None:
        products = linear_parts(inner, is_coefficient, is_atom)
        return None if products is None else [change(part) for part in products]

    def scaled(inner: Expr, scale: Callable[[Expr], Expr]) -> list[Product] | None:
        return parts(inner, lambda part: replace(part, coefficient=scale(part.coefficient)))

    if is_coefficient(expr):
        return [Product(expr)]
    if is_atom(expr):
        return [Product(ONE, expr)]
    match expr:
        case Call("add" | "subtract" as sign, (left, right)):
            first, second = parts(left), parts(right if sign == "add" else -right)
            return None if first is None or second is None else first + second
        case Call("negative", (inner,)):
            return scaled(inner, lambda coefficient: -coefficient)
        case Call("multiply", (factor, inner)) if is_coefficient(factor):
            return scaled(inner, lambda coefficient: factor * coefficient)
        case Call("multiply", (inner, factor)) if is_coefficient(factor):
            return scaled(inner, lambda coefficient: coefficient * factor)
        case Call("divide", (inner, factor)) if is_coefficient(factor):
            return scaled(inner, lambda coefficient: coefficient / factor)
        case Call("sum", (Over(loops, body),)):
            return parts(body, lambda part: replace(part, loops=loops + part.loops))
    return None
