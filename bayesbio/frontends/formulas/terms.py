"""R's algebra of terms: from `a * b - 1 + (1 | g)` to a list of products of variables."""

from __future__ import annotations

from dataclasses import dataclass

from ...errors import InputError
from .syntax import Node

MAX_TERMS = 200

type Product = tuple[Node, ...]


@dataclass(frozen=True)
class Terms:
    products: tuple[Product, ...] = ()
    intercept: bool | None = None  # None until the formula says

    def plus(self, other: Terms) -> Terms:
        products: dict[frozenset[Node], Product] = {}
        for product in self.products + other.products:
            products.setdefault(frozenset(product), product)
        if len(products) > MAX_TERMS:
            raise InputError(f"A formula may expand to at most {MAX_TERMS} terms.")
        return Terms(tuple(products.values()), self.intercept if other.intercept is None else other.intercept)

    def minus(self, other: Terms) -> Terms:
        dropped = set(map(frozenset, other.products))
        kept = tuple(product for product in self.products if frozenset(product) not in dropped)
        return Terms(kept, self.intercept if other.intercept is None else not other.intercept)

    def by(self, other: Terms) -> Terms:
        if not (self.products and other.products):
            raise InputError("Only variables can interact, not 0 or 1. For arithmetic, write I(...).")
        return Terms().plus(Terms(tuple(tuple(dict.fromkeys(a + b)) for a in self.products for b in other.products)))

    def joined(self) -> Terms:
        """The interaction of all the variables."""
        return Terms((sum(self.products, ()),))


def is_grouped(node: Node) -> bool:
    return node.operators[:1] in (("|",), ("||",))


def expand(node: Node) -> Terms:
    """Main effects come first, then interactions by their order."""
    terms = _terms(node)
    interacting = (variable for product in terms.products if len(product) > 1 for variable in product)
    if misplaced := next(
        (variable for variable in interacting if is_grouped(variable) or variable.calls("offset", "s")), None
    ):
        raise InputError(f"{misplaced} cannot be part of an interaction.")
    return Terms(tuple(sorted(terms.products, key=len)), terms.intercept is not False)


def _terms(node: Node) -> Terms:
    if node.kind == "number" and node.value in ("0", "1"):
        return Terms((), node.value == "1")
    if node.kind in ("number", "text"):
        raise InputError(f"{node} is not a term. For arithmetic write I(...), and put an odd name in `backticks`.")
    if node.kind == "signed":
        return (Terms.plus if node.value == "+" else Terms.minus)(Terms(), _terms(node.parts[0]))
    if node.kind != "chain" or node.operators[0] not in ("+", "-", "*", "/", ":", "^", "%in%"):
        return Terms(((node,),))
    result = _terms(node.parts[0])
    if node.operators == ("^",):
        return _power(result, node)
    for operator, other in zip(node.operators, map(_terms, node.parts[1:]), strict=True):
        match operator:
            case "+":
                result = result.plus(other)
            case "-":
                result = result.minus(other)
            case ":":
                result = result.by(other)
            case "*":
                result = result.plus(other).plus(result.by(other))
            case "%in%":
                result = result.by(other.joined())
            case "/":
                result = result.plus(result.joined().by(other))
    return result


def _power(base: Terms, node: Node) -> Terms:
    exponent = node.parts[1].value
    # R reads x^2 as x, which nobody who writes it means.
    if len(base.products) < 2 or not exponent.isdecimal() or not int(exponent):
        raise InputError(f"For a power, write I({node}). Outside I(), (a + b + c)^2 gives interactions.")
    result = base
    for _ in range(min(int(exponent), len(base.products) + 1) - 1):
        result = base.by(result)  # in R's order, on which the coding of factors can depend
    return Terms(result.products, base.intercept)
