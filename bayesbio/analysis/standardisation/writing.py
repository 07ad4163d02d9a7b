"""Writes out a quantity of one row as one expression, with some covariates set and the random effects as asked."""

from __future__ import annotations

import math
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import add, and_

from ...compiler.structure.graph import VariableGraph
from ...errors import InputError
from ...model.binding.ragged import rectangular
from ...model.ir.expressions import (
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    element,
    free_indexes,
    fresh,
    map_children,
    substitute,
)
from ...model.ir.statements import Define, Draw
from ...model.tables.functions import equal, where
from .covariates import Covariate
from .population import Noise, effect_value, shifted_effect, typical_value
from .sample import Sample, Scope, Source, by_source, depends_on_row

MAX_UNROLLED = 32  # terms of a sum that each have a random effect


@dataclass(frozen=True)
class Setting:
    """What differs from the fitted data."""

    values: Mapping[Covariate, Expr] = field(default_factory=dict)  # of covariates, or of variables defined from them
    shifts: Mapping[Covariate, float] = field(default_factory=dict)  # what is added to each row's own value
    integrated: Collection[str] = ()  # the unknowns that are drawn afresh, and averaged over
    typical: Collection[str] = ()  # the unknowns that are set to their means


class _InsideSum(Exception):
    """A random effect's subscript has the index of a sum, which must then be written term by term."""

    def __init__(self, indexes: set[str]) -> None:
        self.indexes = indexes


class Writer:
    """`noise` collects the random variables that stand for the integrated effects."""

    def __init__(self, sample: Sample, setting: Setting) -> None:
        self.sample, self.setting = sample, setting
        self.noise = Noise()
        self.used: set[str] = set()  # the variables that were set somewhere
        self._set: dict[str, list[Covariate]] = {}
        for covariate in {**setting.values, **setting.shifts}:
            self._set.setdefault(covariate.variable, []).append(covariate)
        self._path: list[tuple[str, int]] = []

    def written_out(self, expr: Expr) -> Expr:
        try:
            written = self._expr(expr, ())
        except _InsideSum:
            raise InputError(
                "A row has a sum of many random effects, or of a varying number, which cannot be averaged over. "
                'Ask for the fitted groups instead, with random_effects="fitted".'
            ) from None
        return rectangular(written, (self.sample.loop,), self.sample.constants, stepwise=True)

    def _downstream(self, names: Collection[str]) -> set[str]:
        statements = (s for s in self.sample.bound.declaration.statements if isinstance(s, Define | Draw))
        return VariableGraph(s for s in statements if not self.sample.is_observed(s.target.name)).descendants(names)

    @cached_property
    def _changed(self) -> set[str]:
        return self._downstream(self._set)

    @cached_property
    def _random(self) -> set[str]:
        return self._downstream({*self.setting.integrated, *self.setting.typical})

    def _expr(self, expr: Expr, scope: Scope) -> Expr:
        match expr:
            case Call("sum", (Over((loop,), _) as terms,)):
                try:
                    return Call("sum", (self._expr(terms, scope),))
                except _InsideSum as inside:
                    size = math.inf if free_indexes(loop.stop) else self.sample.constants.size(loop)
                    if size > MAX_UNROLLED or inside.indexes <= {outer.index for outer in scope}:
                        raise
                    return reduce(add, (self._expr(element(terms, Const(k)), scope) for k in range(int(size))))
            case Over(loops, body):
                taken = {loop.index for loop in scope}
                inner = tuple(Loop(fresh(loop.index, taken), loop.start, loop.stop) for loop in loops)
                renamed = {old.index: Index(new.index) for old, new in zip(loops, inner, strict=True)}
                return Over(inner, self._expr(substitute(body, renamed), scope + inner))
            case Ref(name, indices):
                return self._reference(expr, Ref(name, tuple(self._expr(index, scope) for index in indices)), scope)
        return map_children(expr, lambda child: self._expr(child, scope))

    def _reference(self, original: Ref, ref: Ref, scope: Scope) -> Expr:
        """`original` has the subscripts as they were before the covariates were set."""
        sample = self.sample
        name = sample.bound.declared_name(ref.name)
        if name in self._set:
            self.used.add(name)
            return self._with_values(ref, self._set[name])
        of_row = depends_on_row(original, scope)
        is_large = name not in sample.constants and math.prod(sample.bound.shapes.get(name, ())) >= sample.count
        if sample.is_observed(name) or not (name in self._changed or (of_row and (name in self._random or is_large))):
            return ref
        ref = Ref(name, ref.indices)
        sources = sample.sources(ref, scope)
        if any(source.identity in self._path for source in sources):
            if name in self._changed:
                raise InputError(
                    f"{name} is worked out step by step from {', '.join(self._set)}, so it cannot be set row by row. "
                    "Use predict with the covariates that you want."
                )
            return ref
        return by_source(sources, lambda source: self._source(ref, source, scope, of_row), ref)

    def _with_values(self, ref: Ref, covariates: list[Covariate]) -> Expr:
        result: Expr = ref
        for covariate in covariates:
            subscripts = [(ref.indices[axis], position) for axis, position in covariate.column]
            if all(not isinstance(index, Const) or index.value == position for index, position in subscripts):
                tests = [equal(index, position) for index, position in subscripts if not isinstance(index, Const)]
                value = self.setting.values.get(covariate, ref) + self.setting.shifts.get(covariate, 0)
                result = where(reduce(and_, tests), value, result) if tests else value
        return result

    def _group(self, source: Source) -> Hashable:
        """What tells one group's effect from another's, however its subscripts are spelt."""
        sample = self.sample
        point = (sample.values(index).tobytes() if sample.is_column(index) else index for index in source.point)
        return (source.identity, *point)

    def _source(self, ref: Ref, source: Source, scope: Scope, of_row: bool) -> Expr:
        statement = source.statement
        is_typical = of_row and ref.name in self.setting.typical
        is_integrated = of_row and ref.name in self.setting.integrated
        if isinstance(statement, Draw) and not (is_typical or is_integrated or ref.name in self._changed):
            return ref
        if is_integrated and (inner := free_indexes(*source.point) & {loop.index for loop in scope}):
            raise _InsideSum(inner)
        self._path.append(source.identity)
        try:
            if isinstance(statement, Define):
                return self._expr(statement.expr, scope)
            assert isinstance(statement, Draw)
            distribution = statement.distribution.map(lambda expr: self._expr(expr, scope))
        finally:
            self._path.pop()
        if is_integrated:
            return effect_value(distribution, source, self._group(source), self.noise, self.sample.constants)
        if is_typical:
            return typical_value(distribution, source)
        return shifted_effect(ref, statement.distribution, distribution, source)
