"""Looks through deterministic variables, so that a pattern is found however a model names its parts."""

from functools import cache

import numpy as np

from ..ir.expressions import Expr, Index, Loop, Over, Ref, fresh, map_children, substitute
from ..ir.statements import Define
from .bound import Draft
from .dependencies import read_of


def definition_of(ref: Ref, scope: tuple[Loop, ...], bound: Draft) -> Expr | None:
    """What `ref` stands for, if one definition, which is not opaque, covers all the elements that it reads."""
    dependencies = bound.dependencies
    constants = bound.constants
    if ref.name not in dependencies.owner:
        return None
    elements = read_of(ref, (), scope, constants, bound.shapes).elements
    owners = dependencies.owner[ref.name][elements]
    number = int(owners[0]) if len(owners) else -1
    if number < 0 or (owners != number).any() or not isinstance(define := bound.statements[number], Define):
        return None
    if number in dependencies.opaque:
        return None
    if bound.is_whole(define):
        return substitute(
            define.expr, {loop.index: subscript for loop, subscript in zip(define.loops, ref.indices, strict=True)}
        )
    shape = bound.shapes[ref.name]
    points = np.maximum(dependencies.point[ref.name], 0)
    defined_here = dependencies.owner[ref.name] == number
    coordinates = np.unravel_index(points * defined_here, constants.shape(define.loops)) if define.loops else ()
    values = {
        loop.index: constants.look_up(ref.name, positions.reshape(shape), *ref.indices)
        for loop, positions in zip(define.loops, coordinates, strict=True)
    }
    return substitute(define.expr, values)


def inline(expr: Expr, scope: tuple[Loop, ...], bound: Draft, only: set[str] | None = None) -> Expr:
    """`expr` with the deterministic variables (those in `only`, if it is given) replaced by their definitions."""

    @cache  # one definition may be read thousands of times along a chain of others
    def resolved(ref: Ref, scope: tuple[Loop, ...]) -> Expr:
        definition = definition_of(ref, scope, bound)
        return ref if definition is None else inlined(definition, scope)

    def inlined(expr: Expr, scope: tuple[Loop, ...]) -> Expr:
        if isinstance(expr, Over):
            names = {loop.index for loop in scope}
            renamed = {loop.index: fresh(loop.index, names) for loop in expr.loops}
            loops = tuple(Loop(renamed[loop.index], loop.start, loop.stop) for loop in expr.loops)
            body = substitute(expr.body, {old: Index(new) for old, new in renamed.items()})
            return Over(loops, inlined(body, scope + loops))
        expr = map_children(expr, lambda child: inlined(child, scope))
        return resolved(expr, scope) if isinstance(expr, Ref) and (only is None or expr.name in only) else expr

    return inlined(expr, scope)
