"""How each term codes its factors and curves, so that the columns span the same space as R's `model.matrix`.

A term in which some factors have a column for every level spans the same space as several *components*: the term
with each of those factors either left out or coded by contrasts. R repeats components, as in `y ~ a:b`, which holds
the intercept twice, and `lm` then drops columns. Here a component that earlier terms span is left out from the start.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

from ...errors import InputError
from .syntax import Node
from .terms import Product, Terms

MAX_FACTORS = 12  # in one term, which then has over 4,000 columns

type Component = frozenset[Node]


@dataclass(frozen=True)
class Coding:
    product: Product
    every_level: frozenset[Node]  # the factors that keep their reference level
    repeated: frozenset[Component]  # subsets of those: the cells where just these are off their reference add nothing
    centred: frozenset[Node]  # the variables whose origin makes no difference to the span
    spans_constant: bool


def _subsets(variables: Collection[Node]) -> Iterator[Component]:
    return map(frozenset, chain.from_iterable(combinations(variables, size) for size in range(len(variables) + 1)))


def _in_order(node: Node) -> Iterator[Node]:
    yield node
    for part in node.parts if node.kind in ("chain", "signed") else ():
        yield from _in_order(part)


def _with_every_level(terms: Terms, source: Node, is_factor: Callable[[Node], bool]) -> Iterator[set[Node]]:
    """R's rule: a factor has contrasts if an earlier term holds the rest of its term.

    Without an intercept, the first factor of all has every level, whatever that rule says.
    """
    order = list(_in_order(source))
    has_intercept = terms.intercept
    for place, product in enumerate(terms.products):
        earlier = [set(), *map(set, terms.products[:place])]
        factors = set(filter(is_factor, product))
        contrasted = {factor for factor in factors if any(set(product) - {factor} <= term for term in earlier)}
        if factors and not has_intercept:
            contrasted.discard(min(factors, key=order.index))
            has_intercept = True
        yield factors - contrasted


def codings(terms: Terms, source: Node, is_factor: Callable[[Node], bool]) -> Sequence[Coding]:
    """One for each of the `terms`, which come from the part of a formula `source`."""
    spanned: set[Component] = {frozenset()} if terms.intercept else set()
    decided = []
    for product, every_level in zip(terms.products, _with_every_level(terms, source, is_factor), strict=True):
        if len(every_level) > MAX_FACTORS:
            raise InputError(f"A term may cross at most {MAX_FACTORS} factors without their main effects.")
        for factor in filter(every_level.__contains__, product):
            if all(frozenset(product) - {factor} - dropped in spanned for dropped in _subsets(every_level)):
                every_level.remove(factor)
        components = {cells: (frozenset(product) - every_level) | cells for cells in _subsets(every_level)}
        repeated = frozenset(cells for cells, component in components.items() if component in spanned)
        spanned.update(components.values())
        decided.append((product, frozenset(every_level), repeated))

    def can_shift(variable: Node, product: Product) -> bool:
        return all(part in spanned for part in _subsets(set(product) - {variable}))

    return [
        Coding(
            product,
            every_level,
            repeated,
            frozenset(variable for variable in product if can_shift(variable, product)),
            every_level == set(product),
        )
        for product, every_level, repeated in decided
    ]
