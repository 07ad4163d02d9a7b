"""What each variable of a formula stands for: a column, a factor's indicators or a curve's basis."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...errors import InputError, unknown
from ...model.builder import fn
from ...model.builder.model import Model
from ...model.builder.term import Term, apply, as_term
from ...model.evaluation.evaluator import Evaluator
from ...model.inputs import OF_A_MAP, Inputs
from ...model.ir.expressions import Const, Label, fresh, names_read, transform
from ...model.ir.statements import ROW
from ...model.notation.factors import PLACEHOLDER_LEVELS
from ...numerics.arrays import Array
from . import splines
from .levels import as_numbers, level_named, position_of
from .syntax import Node
from .wording import Phrases, plain

MAX_BASIS = 40

_OPERATORS = {
    "+": "add", "-": "subtract", "*": "multiply", "/": "divide", "^": "power", "<": "less", "<=": "less_equal",
    ">": "greater", ">=": "greater_equal", "==": "equal", "!=": "not_equal", "&": "and", "|": "or",
}  # fmt: skip
_FUNCTIONS = {name: (name, 1) for name in ("log", "log1p", "exp", "sqrt", "abs", "sin", "cos", "floor", "logit")}
_FUNCTIONS |= {"pmin": ("minimum", 2), "pmax": ("maximum", 2)}
_TRUTHS = {"TRUE": 1, "FALSE": 0}
_CONDITIONS = ("<", "<=", ">", ">=", "==", "!=", "&", "|")
_BASES = {"log2": 2, "log10": 10}
_FACTORS = ("C", "factor", "as.factor")
_CURVES = {"poly": ("degree",), "bs": ("df", "knots", "degree"), "ns": ("df", "knots"), "s": ("k", "knots")}
_STATISTICS: dict[str, Callable[[Array], Any]] = {
    "mean": np.mean, "median": np.median, "min": np.min, "max": np.max, "sum": np.sum, "length": len,
    "sd": lambda values: values.std(ddof=1), "var": lambda values: values.var(ddof=1),
}  # fmt: skip


def halved_sum(terms: Sequence[Term]) -> Term:
    """By halves, so that a long sum is not a deep expression."""
    half = len(terms) // 2
    return halved_sum(terms[:half]) + halved_sum(terms[half:]) if len(terms) > 16 else sum(terms, as_term(0))


def slug(node: Node) -> str:
    """The variable, as part of a parameter's name."""
    if node.calls(*_FACTORS, "I", "center") and node.parts:
        return slug(node.parts[0])
    text = f"{node.value} {slug(node.parts[0])}" if node.calls(*_CURVES) and node.parts else str(node)
    return re.sub(r"\W+", "_", text).strip("_") or "x"


def labelled(node: Node) -> Iterator[str]:
    """The columns that the formula itself shows to hold labels."""
    if node.calls(*_FACTORS) and node.parts and node.parts[0].kind == "name":
        yield node.parts[0].value
    if node.operators in (("==",), ("!=",)) and node.parts[1].kind == "text" and node.parts[0].kind == "name":
        yield node.parts[0].value
    for part in node.parts:
        yield from labelled(part)


def _arguments(call: Node, *names: str) -> dict[str, Node]:
    """The first argument is called x."""
    given = {part.value: part.parts[0] for part in call.parts if part.kind == "keyword"}
    if unknown_names := [name for name in given if name not in names]:
        raise InputError(f"{call}: {unknown('argument', unknown_names[0], names)}")
    positional = [part for part in call.parts if part.kind != "keyword"]
    free = [name for name in ("x", *names) if name not in given]
    if not 1 <= len(positional) <= len(free):
        raise InputError(f"{call} should be {call.value}({', '.join(('x', *(f'{name}=' for name in names)))}).")
    return given | dict(zip(free, positional, strict=False))


def _basis_description(node: Node, degree: int, knots: Array) -> str:
    kind = {"poly": "polynomials", "bs": f"splines of degree {degree}"}.get(node.value, "natural cubic splines")
    at_knots = f" with inner knots at {', '.join(f'{knot:.4g}' for knot in knots)}" if len(knots) else ""
    scaling = "The first is linear, and the rest are penalised" if node.value == "s" else "Each has SD 1"
    return f"the basis of {node}: {kind}{at_knots}, centred and uncorrelated in the data. {scaling}"


class Variables:
    """Declares in `model` what the variables need. Without `inputs`, levels and knots are placeholders."""

    def __init__(self, model: Model, inputs: Inputs | None, labels: set[str], names: Collection[str] = ()) -> None:
        self.names = frozenset(names)  # of the user's columns, which nothing that is generated may take
        self.rows = max(values.size for name, values in inputs.values.items() if name not in OF_A_MAP) if inputs else 0
        self.model = model
        self.inputs = inputs
        self.labels = labels | set(inputs.labels if inputs else ())
        # Columns of numbers that label groups somewhere in the formula, and are still numbers elsewhere.
        plain = (labels & inputs.labels.keys()) - inputs.factors if inputs else ()
        self._numbers = {
            name: numbers for name in plain if inputs and (numbers := as_numbers(inputs.labels[name])) is not None
        }
        self.in_arithmetic: set[str] = set()
        self.references: dict[str, str] = {}  # the level that each dimension of contrasts leaves out
        self.reference_places: dict[str, int] = {}  # where that level is, in each dimension that has every level
        self.phrases: dict[str, Phrases] = {}  # for each dimension over a variable's columns
        self.basis_dims: set[str] = set()  # the dimensions over the columns of a polynomial or a spline
        self._arrays = dict(inputs.values) if inputs else {}
        self._made: dict[tuple[Node, bool], Term] = {}
        self._at_boundary: dict[Node, Array] = {}  # each spline's centred columns at the least value in the data

    def new_name(self, hint: str) -> str:
        """For a variable or a dimension that the formula generates."""
        declaration = self.model.declaration
        return fresh(hint, {*self.names, *self.labels, *declaration.labels, *(v.name for v in declaration.variables)})

    def column(self, name: str) -> Term:
        if self.model.declaration.variable(name):
            return self.model[name]
        return self.model.index(name) if name in self.labels else self.model.data(name)

    def is_factor(self, node: Node) -> bool:
        """Until there are data, a bare column counts as numbers."""
        if node.kind == "name" and self.inputs:
            return node.value in self.labels and node.value not in self._numbers
        return node.calls(*_FACTORS)

    def is_logical(self, node: Node) -> bool:
        """Whether it is a condition, or a column of true and false."""
        if node.calls("I", *_FACTORS) and len(node.parts) == 1:
            return (node.calls("I") or node.parts[0].kind != "name") and self.is_logical(node.parts[0])
        if node.kind == "name":
            return self.inputs is not None and node.value in self.inputs.logical
        return node.kind == "chain" and node.operators[0] in _CONDITIONS

    def has_levels(self, node: Node) -> bool:
        return self.is_factor(node) or self.is_logical(node)

    def columns(self, node: Node, *, every_level: bool = False, centred: bool = True) -> Term:
        """A term over the rows and, if it has several columns, over these.

        A spline that is not `centred` is 0 at the least value in the data, as R's are.
        """
        if (key := (node, every_level)) not in self._made:
            if self.is_logical(node):
                self._made[key] = self._true_or_false(node, every_level)
            elif self.is_factor(node):
                self._made[key] = self._indicators(node, every_level)
            elif node.calls(*_CURVES):
                self._made[key] = self._curve(node)
            else:
                is_plain = node.kind == "name" and node.value not in self.labels
                self._made[key] = self.column(node.value) if is_plain else self.number(node)
            if ROW not in self._made[key].dims:
                raise InputError(f"The term {node} uses no column of the data.")
        columns = self._made[key]
        if centred or not node.calls("bs", "ns"):
            return columns
        return columns - as_term(self._at_boundary[node])[self.model.position(columns.dims[1])]

    def number(self, node: Node) -> Term:
        if node.kind == "number":
            return as_term(float(node.value))
        if node.kind == "name":
            return as_term(_TRUTHS[node.value]) if str(node) in _TRUTHS else self._numeric_column(node.value)
        if node.kind == "signed":
            return self.number(node.parts[0]) if node.value == "+" else -self.number(node.parts[0])
        if node.operators in (("==",), ("!=",)) and (same := self._has_level(*node.parts)) is not None:
            return same if node.operators == ("==",) else ~same
        if node.kind == "chain" and node.operators[0] in _OPERATORS:
            result = self.number(node.parts[0])
            for operator, part in zip(node.operators, node.parts[1:], strict=True):
                result = apply(_OPERATORS[operator], result, self.number(part))
            return result
        if node.kind != "call" or node.calls(*_FACTORS, *_CURVES):
            raise InputError(f"{node} is not a number, so it cannot be used in arithmetic.")
        return self._call(node)

    def _numeric_column(self, name: str) -> Term:
        column = self.column(name)
        if name not in self.labels:
            self.in_arithmetic.add(name)
            return column
        codes = Term(column.expr, column.dims)
        if self.inputs is None:
            return codes
        if name not in self._numbers:
            raise InputError(f"{name} is not a number, so it cannot be used in arithmetic.")
        self.fix_levels(name)
        return as_term(self._numbers[name])[codes]

    def _has_level(self, column: Node, level: Node) -> Term | None:
        """None if the two are compared as numbers."""
        if column.kind != "name" or not (self.is_factor(column) or level.kind == "text"):
            return None
        if level.kind == "name" and str(level) not in _TRUTHS:
            raise InputError(f"{column} holds labels, so compare it with one in quotation marks, not with {level}.")
        return self.column(column.value) == level_named(level, self.inputs.labels[column.value] if self.inputs else ())

    def fix_levels(self, name: str) -> None:
        """So that a prediction refuses a new one."""
        assert self.inputs is not None
        declaration = self.model.declaration
        self.model.declaration = replace(declaration, labels={**declaration.labels, name: self.inputs.labels[name]})

    def _call(self, node: Node) -> Term:
        known = (*_FUNCTIONS, *_BASES, *_STATISTICS, "I", "offset", "center", "scale")
        if node.value not in known:
            raise unknown("function for a formula", node.value, (*known, *_FACTORS, *_CURVES))
        function, count = _FUNCTIONS.get(node.value, ("", 1))
        if len(node.parts) != count:
            raise InputError(f"{node}: {node.value} takes {count} argument{'s' * (count > 1)}.")
        x, *others = map(self.number, node.parts)
        if function:
            return apply(function, x, *others)
        if node.value in _BASES:
            return fn.log(x) / math.log(_BASES[node.value])
        if node.value not in ("I", "offset"):
            self._record_statistic(node)
        if node.value in _STATISTICS:  # a number, so that new data cannot change it
            return as_term(float(_STATISTICS[node.value](self.values(x, node))) if self.inputs else 1.0)
        if node.value in ("I", "offset") or self.inputs is None:
            return x
        values = self.values(x, node)
        if node.value == "scale" and not np.ptp(values):
            raise InputError(f"{node} needs a covariate that varies.")
        return (x - float(values.mean())) / (float(values.std(ddof=1)) if node.value == "scale" else 1)

    def _record_statistic(self, node: Node) -> None:
        self.model.declaration = self.model.declaration.with_statistic(str(node))

    def values(self, term: Term, what: object) -> Array:
        """In the data: a row for each row, then the term's other dimensions."""
        assert self.inputs is not None
        labels = {**self.model.declaration.labels, **self.inputs.labels}
        sizes = {ROW: self.rows} | {dim: len(labels[dim]) for dim in term.dims if dim != ROW}
        arrays = {}
        for name in names_read(term.expr):
            arrays[name] = column = self._arrays[name]
            if name in self.inputs.values:
                if column.shape not in ((), (sizes[ROW],)):
                    raise InputError(f"{name} must have one value in each of the {sizes[ROW]} rows.")
                if np.isnan(column).any():
                    raise InputError(
                        f"{name} in row {np.isnan(column).argmax() + 1} is missing. Only the outcome may be."
                    )
                arrays[name] = np.broadcast_to(column, sizes[ROW])
        expr = transform(term.expr, lambda node: Const(position_of(node, labels)) if isinstance(node, Label) else node)
        with np.errstate(all="ignore"):
            evaluator = Evaluator(arrays)
            values = np.asarray(evaluator.spread(evaluator.evaluate(expr, sizes), sizes), float)
        if len(bad := np.argwhere(~np.isfinite(values))):
            raise InputError(f"{what} is {values[tuple(bad[0])]} in row {bad[0][0] + 1}.")
        return values

    def dimension(self, hint: str, labels: Sequence[str]) -> Term:
        return self.model.dimension(self.new_name(hint), labels)

    def _every_level(self, name: str, levels: Sequence[str], reference: int, title: str = "") -> Term:
        position = self.dimension(f"{name}_level", levels)
        texts = tuple(f"{title or name} = {level}" for level in levels)
        self.phrases[position.dims[0]] = Phrases(texts, selects_rows=True)
        self.reference_places[position.dims[0]] = reference
        return position

    def _true_or_false(self, node: Node, every_level: bool) -> Term:
        """The one contrast needs no label, so its coefficient is named as a slope is."""
        is_true = self.column(node.value) if node.kind == "name" else self.number(node.parts[0] if node.value else node)
        if not every_level:
            return is_true
        level = self._every_level(slug(node), ("FALSE", "TRUE"), 0, f"({plain(node)})" if node.parts else plain(node))
        return is_true * level + (1 - is_true) * (1 - level)

    def _indicators(self, node: Node, every_level: bool) -> Term:
        given = _arguments(node, "ref") if node.kind == "call" else {"x": node}
        if given["x"].kind != "name":
            raise InputError(f"{node} needs the name of a column.")
        codes = self.column(name := given["x"].value)
        levels = self.inputs.labels[name] if self.inputs else PLACEHOLDER_LEVELS
        reference = 0
        if self.inputs:
            if len(levels) < 2:
                raise InputError(f"{name} has only the level '{levels[0]}', so its effect cannot be estimated.")
            if "ref" in given:
                reference = position_of(Label(name, level_named(given["ref"], levels)), self.inputs.labels)
            self.fix_levels(name)
        if every_level:
            return codes == self._every_level(name.strip("`"), levels, reference)
        position = self.dimension(
            f"{name.strip('`')}_contrast", [level for level in levels if level != levels[reference]]
        )
        self.references[position.dims[0]] = f"{name.strip('`')} = {levels[reference]}"
        texts = (
            f"{name.strip('`')} ({level} vs {levels[reference]})" for level in levels if level != levels[reference]
        )
        self.phrases[position.dims[0]] = Phrases(tuple(texts))
        return codes == position + (position >= reference if reference else 1)

    def _constant(self, node: Node) -> float:
        if not isinstance(value := self.number(node).expr, Const):
            raise InputError(f"{node} must be a plain number here.")
        return value.value

    def _curve(self, node: Node) -> Term:
        """Columns with mean 0 and SD 1. Those of s() are the line and then the penalised ones."""
        given = _arguments(node, *_CURVES[node.value])
        x = self.number(given.pop("x"))
        self._record_statistic(node)
        counts = {"degree": 1 if node.value == "poly" else 3, "df": 0 if node.value == "bs" else 4, "k": 10}
        listed = given.pop("knots", None)
        for name, argument in given.items():
            if (count := self._constant(argument)) not in range(1 + (name == "k"), MAX_BASIS + 1):
                raise InputError(f"{node}: {name} must be a whole number from {1 + (name == 'k')} to {MAX_BASIS}.")
            counts[name] = int(count)
        width = counts["k" if node.value == "s" else "df"]
        inner = {"poly": 0, "bs": max(width - counts["degree"], 0)}.get(node.value, width - 1)
        values = self.values(x, node) if self.inputs else np.linspace(0, 1, 100)
        low = values.min()
        span = np.ptp(values) or 1
        u = (values - low) / span
        knots = np.quantile(np.unique(u) if node.value == "s" else u, np.linspace(0, 1, inner + 2)[1:-1])
        if listed:
            typed = np.sort(
                [self._constant(argument) for argument in (listed.parts if listed.calls("c") else [listed])]
            )
            knots = (typed - low) / span if self.inputs else np.linspace(0, 1, len(typed) + 2)[1:-1]
        is_natural = node.value in ("ns", "s")
        raw, span_of = splines.natural(knots) if is_natural else splines.piecewise(counts["degree"], knots)
        if not np.all((knots > 0) & (knots < 1)) or (weights := splines.orthogonal(raw.at(u), span_of)) is None:
            raise InputError(
                f"{node} has too many columns for the {len(np.unique(u))} different values in the data, "
                "or a knot that is not inside them."
            )
        if node.value == "s":
            weights = np.c_[weights[:, :1], splines.penalised_weights(raw, weights, raw.at(u))]
        description = _basis_description(node, counts["degree"], low + span * knots if self.inputs else knots[:0])
        return self._basis(node, (x - low) / span, raw, weights, raw.at(u), description)

    def _basis(
        self, node: Node, u: Term, raw: splines.TruncatedPowers, weights: Array, values: Array, description: str
    ) -> Term:
        piece = self.dimension(f"{slug(node)}_piece", [str(k + 1) for k in range(len(weights))])
        column = self.dimension(f"{slug(node)}_column", [str(k + 1) for k in range(weights.shape[1])])
        self.basis_dims.add(column.dims[0])
        self.phrases[column.dims[0]] = Phrases(tuple(f"{plain(node)}, column {k + 1}" for k in range(weights.shape[1])))
        shifted = u - as_term(raw.knots)[piece]
        powers = fn.where((piece < raw.whole) | (shifted > 0), shifted, 0) ** as_term(raw.powers)[piece]
        mixed = fn.sum((powers - as_term(values.mean(axis=0))[piece]) * as_term(weights)[piece, column], piece.dims[0])
        name = self.new_name(f"{slug(node)}_basis")
        self._at_boundary[node] = (raw.at(np.zeros(1))[0] - values.mean(axis=0)) @ weights
        self._arrays[name] = (values - values.mean(axis=0)) @ weights
        return self.model.derive(name, mixed, description=description, reported=False)
