"""Looks through deterministic variables, so that a pattern is found however a model names its parts."""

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
    if isinstance(expr, Over):
        names = {loop.index for loop in scope}
        renamed = {loop.index: fresh(loop.index, names) for loop in expr.loops}
        loops = tuple(Loop(renamed[loop.index], loop.start, loop.stop) for loop in expr.loops)
        body = substitute(expr.body, {old: Index(new) for old, new in renamed.items()})
        return Over(loops, inline(body, scope + loops, bound, only))
    expr = map_children(expr, lambda child: inline(child, scope, bound, only))
    if isinstance(expr, Ref) and (only is None or expr.name in only):
        definition = definition_of(expr, scope, bound)
        return expr if definition is None else inline(definition, scope, bound, only)
    return expr
