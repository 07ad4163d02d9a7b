"""The power prior of any model: the model's likelihood, written out again at the earlier data."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..model.binding.bind import bind
from ..model.binding.layout import lay_out
from ..model.builder.model import Model
from ..model.builder.term import Term
from ..model.evaluation.evaluator import Evaluator
from ..model.inputs import Inputs
from ..model.ir import expressions as ir
from ..model.ir.expressions import Const, Expr, Index, Label, Loop, Over, Pick, Ref, Size, Table
from ..model.ir.statements import ROW, Declaration, Define, Draw, Factor, Statement, base_dimension
from ..model.lowering.expansion import expand
from ..model.tables.densities import canonical, log_density, log_probability
from ..numerics.arrays import Array
from .historical import checked_weight
from .resolving import resolved

if TYPE_CHECKING:
    from ..data import Source

_EARLIER = "earlier"  # the index over the earlier rows


def with_power_prior(
    model: Model,
    earlier: Source,
    *,
    weight: float,
    data: Source | None = None,
    columns: Mapping[str, str] = {},
    distinct: Sequence[str] = (),
) -> Model:
    """Return a copy of a model whose prior is multiplied by the likelihood of earlier data, raised to a weight.

    Parameters
    ----------
    model : Model
        A model from Python or a formula, whose rows are independent given the parameters.
    earlier : data frame, mapping or path
        The earlier data. They may hold only some of the current groups, such as the controls.
    weight : float
        From 0, which ignores the earlier data, to 1, which counts them in full.
    data : data frame, mapping or path, optional
        The current data. A model from a formula needs them, because they fix its levels, knots and centres.
    columns : mapping of str to str, optional
        For a name in the model, the column of the earlier data that holds it, if the two names differ.
    distinct : sequence of str, optional
        The columns of the earlier data in which labels that differ only by case are different groups.

    Returns
    -------
    Model
        The model with the power prior. The earlier data are part of it, and so of a saved fit.

    Examples
    --------
    With half of 8 events in 100 patients, and then 10 in 50, the posterior is Beta(15, 87).

    >>> from bayesbio import dist, priors
    >>> model = bb.Model("risk")
    >>> theta = model.parameter("theta", dist.Beta(alpha=1, beta=1))
    >>> events = model.observe("events", dist.Binomial(n=model.data("n"), p=theta))
    >>> model = priors.with_power_prior(model, {"events": [8], "n": [100]}, weight=0.5)
    >>> fit = bb.fit(model, data={"events": [10], "n": [50]}, progress=False)
    >>> print(fit.summary().loc["theta", "mean"].round(3))
    0.147
    """
    from ..data import load

    if isinstance(checked_weight(weight), Term):
        raise InputError(
            "The weight must be a number, because an unknown one changes the prior's normalising constant. "
            "power, for conjugate priors, takes a parameter."
        )
    model = resolved(model, data)
    declaration = expand(model.declaration)
    levels = {need.name: declaration.labels[need.name] for need in model.needs() if need.name in declaration.labels}
    inputs = _with_all_labels(
        load(
            [earlier],
            model.needs(),
            columns=columns,
            levels=levels,
            distinct=[distinct] if isinstance(distinct, str) else distinct,
        ).inputs,
        declaration,
    )
    bind(declaration, inputs)  # checks the earlier data
    earlier_data = _EarlierData(declaration, lay_out(declaration, inputs)[0], inputs.labels)
    outcomes = {variable.name for variable in declaration.variables if variable.role == "observed"}
    statements = list(declaration.statements)
    for statement in declaration.statements if weight else ():
        if statement.target.name in outcomes or (isinstance(statement, Factor) and statement.likelihood):
            for loops, expr in earlier_data.terms(statement):
                name = ir.fresh(f"earlier_{statement.target.name}", {other.target.name for other in statements})
                target = Ref(name, ir.indexes_of(loops))
                statements.append(Factor(target=target, loops=loops, expr=weight * expr, likelihood=False))
    return model.of(replace(declaration, statements=tuple(statements)))


def _with_all_labels(inputs: Inputs, declaration: Declaration) -> Inputs:
    """Earlier data, such as those of controls, need not hold every group that the model names."""
    labels = dict(inputs.labels)
    for node in (node for s in declaration.statements for expr in s.expressions() for node in ir.walk(expr)):
        if isinstance(node, Label) and node.text not in labels.get(node.dim, (node.text,)):
            labels[node.dim] += (node.text,)
    return replace(inputs, labels=labels)


def _over_rows(loop: Loop) -> bool:
    return isinstance(loop.stop, Size) and base_dimension(loop.stop.name) == ROW


def _nested(array: Any) -> Any:
    return tuple(map(_nested, array)) if array.ndim else int(array) if array % 1 == 0 else float(array)


@dataclass(frozen=True)
class _EarlierData:
    declaration: Declaration
    arrays: Mapping[str, Array]
    labels: Mapping[str, tuple[str, ...]]

    def terms(self, statement: Statement) -> Iterator[tuple[tuple[Loop, ...], Expr]]:
        """The statement's log likelihood at the earlier data, and the loops that it runs over."""
        by_row = any(map(_over_rows, statement.loops))
        for rows, expr in self._pieces(statement, by_row):
            if len(rows):
                loops = (Loop(_EARLIER, ir.ZERO, Const(len(rows))) if _over_rows(p) else p for p in statement.loops)
                yield tuple(loops), self._at_earlier_rows(ir.substitute(expr, {ROW: Index(_EARLIER)}), rows, by_row)

    def _pieces(self, statement: Statement, by_row: bool) -> Iterator[tuple[Array, Expr]]:
        """Rows that are observed, and those that are censored from below, from above or on both sides."""
        dims = ((variable.name, variable.dims or ()) for variable in self.declaration.variables)
        count = next(
            (len(self.arrays[n]) for n, its_dims in dims if by_row and n in self.arrays and its_dims[:1] == (ROW,)), 1
        )
        if not isinstance(statement, Draw):
            yield np.arange(count), statement.expressions()[0]
            return
        distribution = canonical(statement.distribution)
        missing = np.isnan(self.arrays[statement.target.name]).reshape(count, -1).all(axis=1)
        yield np.flatnonzero(~missing), log_density(distribution, statement.value)
        above, upto = statement.censored
        if missing.any() and (above, upto) != (None, None):
            low, high = (missing & self._is_bounded(bound, count) for bound in (above, upto))
            yield np.flatnonzero(low & ~high), log_probability(distribution, above, None)
            yield np.flatnonzero(high & ~low), log_probability(distribution, None, upto)
            yield np.flatnonzero(low & high), log_probability(distribution, above, upto)

    def _is_bounded(self, bound: Expr | None, count: int) -> Array:
        if bound is None:
            return np.zeros(count, bool)
        expr = self._inlined(bound)
        if not ir.names_read(expr) <= self.arrays.keys() or not ir.free_indexes(expr) <= {ROW}:
            raise InputError("In a power prior, the bounds of a censored outcome must be columns of the data.")
        return np.broadcast_to(np.isfinite(Evaluator(self.arrays).evaluate(expr, {ROW: count}).data), count)

    def _inlined(self, expr: Expr) -> Expr:
        definitions = {s.target.name: s for s in self.declaration.statements if isinstance(s, Define)}

        def inline(node: Expr) -> Expr:
            if not isinstance(node, Ref) or (define := definitions.get(node.name)) is None:
                return node
            places = dict(zip((loop.index for loop in define.loops), node.indices, strict=True))
            return ir.substitute(ir.transform(define.expr, inline), places)

        return ir.transform(expr, inline)

    def _at_earlier_rows(self, expr: Expr, rows: Array, by_row: bool) -> Expr:
        def substitute_data(node: Expr) -> Expr:
            if isinstance(node, Over) and any(map(_over_rows, node.loops)):
                # A summary such as a covariate's mean stays that of the current data, so the coefficients keep their
                # meaning. Anything else that joins rows has no earlier counterpart.
                roles = {variable.role for name in ir.names_read(node) if (variable := self.declaration.variable(name))}
                if by_row and roles <= {"data", "index"} and not ir.free_indexes(node) & {_EARLIER}:
                    return node
                raise InputError("A power prior needs a likelihood in which each row stands alone.")
            inner = ir.map_children(node, substitute_data)
            if isinstance(inner, Pick) and _EARLIER in ir.free_indexes(*inner.indices):
                arrays = (part for part in ir.walk(inner.array) if isinstance(part, Over))
                if any(_over_rows(loop) for part in arrays for loop in part.loops):
                    raise InputError("A power prior needs a likelihood in which each row stands alone.")
            return self._value(inner, rows) if isinstance(inner, Ref) else inner

        return substitute_data(self._inlined(expr))

    def _value(self, ref: Ref, rows: Array) -> Expr:
        variable = self.declaration.variable(ref.name)
        dims = (variable.dims if variable else None) or ()
        if ref.name not in self.arrays:
            if ROW in dims:
                raise InputError(f"{ref.name} has a value for each current row, so the earlier rows have none.")
            return ref
        if any(dim in self.labels for dim in dims):
            raise InputError(f"In a power prior {ref.name} must be a column of the table, not a value for each group.")
        array = self.arrays[ref.name].take(rows, dims.index(ROW)) if ROW in dims else self.arrays[ref.name]
        if not np.isfinite(array).all():
            raise InputError(f"In a power prior, the earlier values of {ref.name} may not be missing in part.")
        value = Pick(Table(_nested(array)), ref.indices) if array.ndim else Const(_nested(array))
        if variable is None or variable.role != "index":
            return value
        groups = (Label(ref.name, text) for text in self.labels[ref.name][: int(array.max()) + 1])
        return Pick(ir.call("stack", *groups), (value,))
