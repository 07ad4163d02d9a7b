"""Rewrites a fitted model so that its statistics read the fitted data, and all else reads the new data."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from ...errors import InputError
from ...model.binding.bound import Bound
from ...model.binding.graphs import components
from ...model.ir.expressions import (
    Call,
    Expr,
    Index,
    Loop,
    Over,
    Pick,
    Ref,
    Size,
    call,
    element,
    free_indexes,
    indexes_of,
    map_children,
    names_read,
    substitute,
    walk,
)
from ...model.ir.statements import ROW, Declaration, Define, Factor, Statement, Variable
from ...model.tables.functions import REDUCTIONS, exp, total, where
from ..rows import per_row
from .changes import Changes
from .copies import FittedCopies
from .dimensions import Dimension
from .reductions import Reductions
from .roles import Roles, names_used
from .scope import Scope, is_pair, reads_at
from .tables import ambiguous_table, possible_rows


@dataclass(frozen=True)
class Frozen:
    declaration: Declaration
    # Copies of unknowns, with their originals. Each is defined as the first elements of its original, which holds
    # if the fitted rows come first. Where they do not, the copy must be given the fit's draws.
    random_copies: Mapping[str, str]


def freeze(fitted: Bound, outcomes: Collection[str], changes: Changes) -> Frozen:
    """The fitted model, in the form in which it can be joined to other data.

    `fitted` is the model with the fitted data, and `changes` says how the other data differ. For example, in
    `y[i] ~ dnorm(b * (x[i] - mean(x[])), 1)` the mean becomes a number, and `x[i]` stays as it is.
    """
    first, *others = (
        _Freezer(fitted, outcomes, changes, rows).frozen() for rows in possible_rows(fitted, outcomes, changes)
    )
    for other in others:
        if other != first:
            raise ambiguous_table(fitted, first.declaration, other.declaration)
    return first


def uses_statistics(fitted: Bound, outcomes: Collection[str]) -> bool:
    """Whether the distribution of an outcome depends on a statistic of the fitted rows."""
    freezer = _Freezer(fitted, outcomes, Changes(frozenset(per_row(fitted.declaration, outcomes)), frozenset({ROW})))
    statements = fitted.declaration.statements
    roles = freezer.roles
    scored = {*outcomes, *(s.target.name for s in statements if isinstance(s, Factor) and s.likelihood)}
    arguments = (expr for s in statements if s.target.name in scored for expr in s.expressions())
    used = {*scored, *(roles.graph.ancestors(names_used(*arguments)) - roles.drawn)}
    return any(s not in statements for s in freezer.frozen().declaration.statements if s.target.name in used)


class _Freezer:
    def __init__(
        self, fitted: Bound, outcomes: Collection[str], changes: Changes, rows: Dimension | None = None
    ) -> None:
        self.declaration = fitted.declaration
        self.roles = Roles(fitted, outcomes, changes, rows)
        self.dimensions = self.roles.dimensions
        self.reductions = Reductions(self.roles, changes)
        self.copies = FittedCopies(fitted, self.roles.affected)
        # Each reduction met so far: its dimension, and whether it is frozen. A variable brings those that define it.
        self.met: list[tuple[Dimension, bool]] = []
        self.met_in: dict[str, set[tuple[Dimension, bool]]] = {}

    def frozen(self) -> Frozen:
        declaration = self.declaration
        roles = self.roles
        statements = list(declaration.statements)
        groups = enumerate(components(roles.reads))
        order = {name: (name not in roles.in_posterior, place) for place, group in groups for name in group}
        for number, statement in sorted(enumerate(statements), key=lambda pair: order[pair[1].target.name]):
            if not (isinstance(statement, Define) and statement.target.name in roles.layout):
                statements[number] = self._statement(statement)
        if tuple(statements) == declaration.statements:
            return Frozen(declaration, {})
        statements += self.copies.statements()
        variables = (*declaration.variables, *(Variable(name, "prepared") for name in self.copies.names.values()))
        kept = roles.without_leftovers(replace(declaration, variables=variables, statements=tuple(statements)))
        return Frozen(kept, {copy: name for copy, name in self.copies.random.items() if kept.variable(copy)})

    def _statement(self, statement: Statement) -> Statement:
        name = statement.target.name
        self.met = []
        scope = Scope(statement.target, self.dimensions.of_loops(statement))
        if name in self.roles.from_outcomes and name not in self.roles.in_posterior:
            scope = replace(scope, new_lengths=frozenset(self.dimensions.replaced))
        changed = statement.map(lambda expr: self._new(expr, scope))
        if isinstance(statement, Define):
            self.met_in.setdefault(name, set()).update(self.met)
        return changed

    def _new(self, expr: Expr, scope: Scope) -> Expr:
        """`expr` at the new data, with the statistics in it frozen."""
        if self._is_fitted_length(expr, scope):
            return self._fitted_position(expr, scope, frozenset()) if self._is_affected(expr) else expr
        match expr:
            case Ref():
                return self._reference(expr, scope)
            case Over(loops, body):
                indexes = {loop.index: self.dimensions.of_loop(loop, body) for loop in loops}
                return Over(loops, self._new(body, replace(scope, indexes={**scope.indexes, **indexes})))
            case Call("multiply" | "divide" as function, (left, right)):
                return call(function, *self._factors(left, right, scope))
            case Call(function, (Over() as terms,)) if function in REDUCTIONS:
                return self._reduction(expr, terms, scope)
            case Pick(Call("sort" | "cumsum", (Over() as terms,)), (position,)) if not self._moves(position, scope):
                return self._reduction(expr, terms, scope)  # a quantile, or the last of the running totals
            case Pick(Call("softmax", (Over() as terms,)), (position,)) if self.reductions.dimension(
                terms
            ) in self.dimensions.rows and self._is_affected(terms):
                return self._new(exp(element(terms, position) - call("logsumexp", terms)), scope)
        return self._recomputed(expr, scope)

    def _recomputed(self, expr: Expr, scope: Scope) -> Expr:
        return map_children(expr, lambda child: self._new(child, scope))

    def _is_affected(self, expr: Expr) -> bool:
        return not self.roles.affected.isdisjoint(names_used(expr))

    def _moves(self, position: Expr, scope: Scope) -> bool:
        return bool(free_indexes(position) & scope.over(self.dimensions.replaced))

    def _is_fitted_length(self, expr: Expr, scope: Scope) -> bool:
        """Whether a number of rows or groups is used as a number, as in `sum(x[]) / N`."""
        if (dimension := self.dimensions.of_length(expr)) is None:
            dimension = self.roles.lengths.get(expr)
        is_replaced = dimension in self.dimensions.replaced and dimension not in scope.new_lengths
        return is_replaced and not reads_at(expr, scope.over(self.dimensions.rows))

    def _factors(self, left: Expr, right: Expr, scope: Scope) -> list[Expr]:
        """A length goes with the sum that it divides: `sum(x[i, ]) / K` is the mean of the new row."""
        results, met = [], []
        for factor in (left, right):
            start = len(self.met)
            results.append(self._new(factor, scope))
            met.append(set(self.met[start:]))
        for side, factor in enumerate((left, right)):
            settled = {dimension for dimension, _ in met[side]}
            frozen = {dimension for dimension, is_frozen in met[1 - side] if is_frozen} - settled
            recomputed = {dimension for dimension, _ in met[1 - side]} - settled
            if recomputed:
                lengths = (scope.new_lengths | recomputed) - frozen
                results[side] = self._new(factor, replace(scope, new_lengths=lengths, scales_statistic=bool(frozen)))
        return results

    def _reference(self, ref: Ref, scope: Scope) -> Expr:
        dimensions = self.dimensions
        roles = self.roles
        self.met += self.met_in.get(ref.name, ())
        subscripts = [(dimensions.of_axis(ref.name, axis), at) for axis, at in enumerate(ref.indices)]
        on_rows = [at for dimension, at in subscripts if dimension in dimensions.rows]
        in_row_loop = scope.over(dimensions.rows)
        is_layout = ref.name in roles.layout and not in_row_loop
        if scope.scales_statistic and not on_rows and (is_layout or roles.counts_rows(ref.name)):
            return self._fitted_position(ref, scope, frozenset())  # such as the size of a group, beside its sum
        if is_layout and not (ref.indices or scope.new_lengths):
            return self.copies.of(ref)
        # `x[1]` is the first fitted value, unless the statement is itself about one row, as a recurrence's start is.
        is_one_row = dimensions.has_rows(scope.target) and not in_row_loop
        if on_rows and not (free_indexes(*on_rows) or is_one_row or ref.name in roles.drawn or scope.new_lengths):
            return self._fitted(ref, scope, frozenset())
        return Ref(ref.name, tuple(self._subscript(at, dimension, scope) for dimension, at in subscripts))

    def _subscript(self, expr: Expr, dimension: Dimension | None, scope: Scope) -> Expr:
        """A position counts along the new data, as in `x[N + 1 - i]`. A statistic may still choose it."""
        if dimension in self.dimensions.replaced and not any(isinstance(node, Over) for node in walk(expr)):
            return expr
        return self._new(expr, scope)

    def _reduction(self, expr: Expr, terms: Over, scope: Scope) -> Expr:
        dimension = self.reductions.dimension(terms)
        is_statistic = self.reductions.is_statistic(terms, scope)
        start = len(self.met)
        result = self._statistic(expr, terms, scope) if is_statistic else self._recomputed(expr, scope)
        if dimension is not None and dimension in self.dimensions.replaced:  # it hides those inside it
            self.met[start:] = [
                *(reduction for reduction in self.met[start:] if reduction[0] != dimension),
                (dimension, is_statistic),
            ]
        return result

    def _statistic(self, expr: Expr, terms: Over, scope: Scope) -> Expr:
        if not self._is_affected(terms):
            return expr
        if (number := self.copies.number(expr)) is not None:
            return number
        frozen = self._fitted(expr, scope, frozenset())
        if (membership := self.reductions.membership(terms)) is None:
            return frozen
        # A group that the fit did not see has only its new rows to take a statistic from.
        members = self._fitted(total(Over(terms.loops, membership)), scope, frozenset())
        return where(members > 0, frozen, self._recomputed(expr, scope))

    def _fitted(self, expr: Expr, scope: Scope, inner: frozenset[str], fitted_rows: int = 0) -> Expr:
        """A statistic, read from the fitted rows. `inner` are its own indexes. What it reads of a new row stays new."""
        rows = scope.over(self.dimensions.rows) - inner
        if not free_indexes(expr) & (scope.over(self.dimensions.replaced) - inner):
            return self.copies.of(expr)
        match expr:
            case Over((loop,), body):
                start, stop = (self._fitted_position(end, scope, inner) for end in (loop.start, loop.stop))
                if self.reductions.dimension(expr) in self.dimensions.rows:
                    count = self.copies.number(loop.stop - self.declaration.origin)
                    fitted_rows = int(count.value) if count else 0
                body = self._fitted(body, scope, inner | {loop.index}, fitted_rows)
                return Over((Loop(loop.index, start, stop),), body)
            case Call() if fitted_rows and not names_read(expr) and free_indexes(expr) & inner:
                # Where positions are compared, to break ties or to leave a row out, new rows follow the fitted ones.
                return substitute(self.copies.of(expr), {index: Index(index) + fitted_rows for index in rows})
            case Ref() if inner and not free_indexes(expr) & inner:
                return self._new(expr, scope)
            case Ref(name, _) if (
                is_pair(expr, inner, rows)
                and name not in self.roles.outcomes
                and not self.reductions.keeps_record(expr)
            ):
                return self._fitted(self._definition(expr), scope, inner, fitted_rows)
            case Ref(name, indices):
                return self.copies.element(name, tuple(self._fitted_position(at, scope, inner) for at in indices))
        return map_children(expr, lambda child: self._fitted(child, scope, inner, fitted_rows))

    def _fitted_position(self, expr: Expr, scope: Scope, inner: frozenset[str]) -> Expr:
        """In `x[first[group[i]] + k]`, only `group[i]` is new."""
        match expr:
            case Ref() if reads_at(expr, scope.over(self.dimensions.rows) - inner):
                return self._new(expr, scope)
            case Ref(name, indices):
                return self.copies.element(name, tuple(self._fitted_position(at, scope, inner) for at in indices))
            case Size():
                return self.copies.of(expr)
        return map_children(expr, lambda child: self._fitted_position(child, scope, inner))

    def _definition(self, ref: Ref) -> Expr:
        """No variable holds the pairs of a new row and a fitted one, so what defines the pair is written out."""
        match [s for s in self.declaration.statements if s.target.name == ref.name]:
            case [Define() as define] if set(define.target.indices) == set(indexes_of(define.loops)):
                pairs = zip(define.target.indices, ref.indices, strict=True)
                return substitute(define.expr, {index.name: at for index, at in pairs if isinstance(index, Index)})
        raise InputError(
            f"{ref.name} relates each row to the fitted rows, and cannot be worked out for new ones. "
            "Add the new rows to the data, with missing outcomes, and fit again."
        )
