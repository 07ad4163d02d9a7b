"""Lays out the expressions and loops of one statement."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ..ir.expressions import (
    ONE,
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Label,
    Loop,
    Nested,
    Over,
    Pick,
    Ref,
    Size,
    Table,
    Value,
    children,
    free_indexes,
    indexes_of,
    length,
    substitute,
    transform,
    walk,
)
from ..ir.notation import ATOM, OPERATORS, UNARY, is_slice, operand_levels
from ..ir.statements import ROW, anonymous_size, base_dimension
from ..tables.families import FAMILY_OF_CDF, FAMILY_OF_FUNCTION
from ..tables.functions import COMPARISONS, LOGICAL
from .factors import MOST_LEVELS, multiplied
from .layout import (
    BREAK,
    SPACE,
    Either,
    Name,
    Node,
    Row,
    Shape,
    Token,
    applied,
    fenced,
    letter,
    listed,
    operator,
    row,
    subscripted,
    words,
)
from .outline import Outline

type Laid = tuple[Node, int]  # with how tightly it binds

MOST_LISTED = 12  # numbers of a table. More would hide the model
SUM, PRODUCT = OPERATORS["add"][1], OPERATORS["multiply"][1]
ELLIPSIS = Token("symbol", "...")
_CONDITIONS = COMPARISONS | LOGICAL | {"equals"}
_SPELLINGS = {"minimum": "min", "maximum": "max"}
_INVERSES: dict[str, Node] = {"inv_logit": words("logit"), "inv_cloglog": words("cloglog"), "probit": letter("\u03a6")}
_SYMBOLS: dict[str, Node] = {"phi": letter("\u03a6"), "lgamma": row(words("log"), SPACE, letter("\u0393"))}


def number(value: float) -> Laid:
    """A number that was typed keeps its digits, and one that was computed has six."""
    text = f"{abs(value):.9g}" if float(f"{value:.9g}") == value else f"{abs(value):.6g}"
    digits, _, exponent = (f"{abs(value):g}" if text.endswith("000000") else text).partition("e")
    node: Node = Token("symbol" if text == "inf" else "number", text)
    level = ATOM
    if exponent:
        ten = power(Token("number", "10"), number(int(exponent))[0])
        node = Either(ten if digits == "1" else row(Token("number", digits), operator("x"), ten), node)
        level = UNARY
    return (row(Token("symbol", "-"), node), UNARY) if value < 0 else (node, level)


def power(base: Node, exponent: Node, in_line: Node | None = None) -> Shape:
    return Shape("power", (base, exponent), row(base, Token("symbol", "^"), in_line or exponent))


def times(*factors: Node) -> Row:
    """A product of plain symbols."""
    sign = Either(SPACE, operator("*"))
    return Row(tuple(part for factor in factors for part in (BREAK, sign, factor))[2:])


def matrix(rows: Sequence[Sequence[Node]]) -> Shape:
    return Shape("matrix", tuple(row(*cells) for cells in rows), fenced(listed(fenced(listed(r)) for r in rows)))


def series(function: str, body: Node, below: Node, after: Node, in_product: Node | None = None) -> Either:
    """A sum or product. `below` stands under the sign in mathematics, and `after` follows the term in text."""
    maths = row(subscripted(Token("symbol", function), below), SPACE, in_product or body)
    return Either(maths, applied(function, row(body, words(" "), BREAK, words("for "), after)))


def _short(items: Sequence[Node], most: int) -> Row:
    return listed(items if len(items) <= most else (*items[:2], ELLIPSIS, items[-1]))


def _table(values: tuple[Nested, ...]) -> Node:
    rows = [cells for cells in values if isinstance(cells, tuple)]
    if not rows:
        return fenced(_short([number(value)[0] for value in values if not isinstance(value, tuple)], MOST_LISTED))
    numbers = [[number(cell)[0] for cell in cells if not isinstance(cell, tuple)] for cells in rows]
    if all(numbers) and len(rows) * len(rows[0]) <= 3 * MOST_LISTED:
        return matrix(numbers)
    return words(f"(a table of {len(rows)} by {len(rows[0])})")


def _is_condition(expr: Expr) -> bool:
    return isinstance(expr, Call) and expr.function in _CONDITIONS


def _plain_size(expr: Expr) -> Expr:
    return transform(expr, lambda n: n.args[0] if isinstance(n, Call) and n.function == "same_length" else n)


def _counts(index: str, expr: Expr) -> bool:
    """Whether the index is used as a number, and not only as a subscript."""
    if isinstance(expr, Ref | Pick):
        parts = [part for part in children(expr) if not isinstance(part, Index)]
        return isinstance(expr, Pick) and any(_counts(index, part) for part in parts)
    return expr == Index(index) or any(_counts(index, part) for part in children(expr))


class Formulas:
    """The rows' index is called i and the others j, k and so on, unless a BUGS program has named them."""

    def __init__(self, outline: Outline, symbols: Mapping[str, Name], value: Node | None = None) -> None:
        self.outline = outline
        self.declaration = outline.declaration
        self.symbols = symbols
        self.value = value or letter("x")
        self._letters: dict[str, str] = {}

    def index(self, name: str) -> Name:
        if self.declaration.origin and not name.startswith("#"):
            return letter(name)
        if name not in self._letters:
            candidates = itertools.chain("i" * (name == ROW), "jklmrsuv", (f"j{n}" for n in itertools.count(2)))
            taken = {*self.symbols, *self._letters.values()}
            self._letters[name] = next(candidate for candidate in candidates if candidate not in taken)
        return letter(self._letters[name])

    def name(self, name: str) -> Name:
        return self.symbols.get(name) or Name(name, name)

    def expr(self, expr: Expr, needed: int = 0) -> Node:
        node, level = (applied(letter("I"), self.condition(expr)), ATOM) if _is_condition(expr) else self._laid(expr)
        if needed == 1 and isinstance(node, Shape) and node.kind == "cases":  # its brace sets it apart
            return replace(node, linear=fenced(node.linear))
        return node if level >= needed else fenced(node)

    def condition(self, expr: Expr, needed: int = 0) -> Node:
        match expr:
            case Call("not", (operand,)):
                return row(words("not "), self.condition(operand, UNARY))
            case Call("and" | "or" as function, (left, right)):
                level = OPERATORS[function][1]
                node = row(
                    self.condition(left, level), words(" "), BREAK, words(f"{function} "), self.condition(right, level)
                )
            case Call(function, (left, right)) if function in _CONDITIONS:
                sign, level = OPERATORS["equal" if function == "equals" else function]
                compared = words(f'"{right.text}"') if isinstance(right, Label) else self.expr(right, SUM)
                node = row(self.expr(left, SUM), BREAK, operator(sign.replace("==", "=")), compared)
            case _:
                return self.expr(expr, needed)
        return node if level >= needed else fenced(node)

    def _laid(self, expr: Expr) -> Laid:
        match expr:
            case Const(value):
                return number(value)
            case Index(name):
                return self.index(name), ATOM
            case Value():
                return self.value, ATOM
            case Label(_, text):
                return words(text), ATOM
            case Size(name, axis):
                if (size := anonymous_size(name)) is not None:
                    return number(size)
                arguments = [words(base_dimension(name)), *([] if axis is None else [number(axis + 1)[0]])]
                return applied("size", *arguments), ATOM
            case Ref():
                return self._reference(expr), ATOM
            case Table(values):
                return _table(values), ATOM
            case Pick(array, indices):
                return self._picked(array, indices), ATOM
            case Over():
                return self._array(expr), ATOM
            case Call(function, args):
                return self._call(function, args)
        raise TypeError(expr)

    def _reference(self, ref: Ref) -> Node:
        variable = self.declaration.variable(ref.name)
        dims = (variable and variable.dims) or ()
        dims = dims if len(dims) == len(ref.indices) else ("",) * len(ref.indices)
        subscripts = [self._subscript(at, dim) for at, dim in zip(ref.indices, dims, strict=True)]
        if (arguments := self.basis_arguments(ref)) is not None:
            return applied(subscripted(self.name(ref.name), *subscripts[1:]), *map(self.expr, arguments))
        return subscripted(self.name(ref.name), *subscripts)

    def basis_arguments(self, ref: Ref) -> list[Expr] | None:
        """The columns of which a basis is a function, at the row of `ref`. None if it is not a basis."""
        if ref.name not in self.outline.bases:
            return None
        return [Ref(column, ref.indices[:1]) for column in self.outline.bases[ref.name]]

    def _subscript(self, at: Expr, dim: str) -> Node:
        labels = self.declaration.labels.get(base_dimension(dim), ())
        if isinstance(at, Const) and at.value in range(len(labels)):
            return words(labels[int(at.value)])
        return self.condition(at)

    def _picked(self, array: Expr, indices: tuple[Expr, ...]) -> Node:
        match array, indices:
            case Table(values), (Ref(column) as codes,):  # the numbers that a column's labels spell
                if self.declaration.labels.get(column) == tuple(
                    f"{v:.15g}" for v in values if not isinstance(v, tuple)
                ):
                    return self.expr(codes)
            case Call("stack", parts), (Const(at),) if at in range(len(parts)):
                return self.expr(parts[int(at)], ATOM)
        from_one = (at + self.declaration.origin for at in indices)
        return subscripted(self.expr(array, ATOM), *map(self.expr, from_one))

    def is_whole(self, loop: Loop) -> bool:
        return loop.start == Const(self.declaration.origin) and isinstance(_plain_size(loop.stop) - loop.start, Size)

    def elements(self, array: Expr) -> list[Expr] | None:
        """Those of a vector that was written as a list."""
        match array:
            case Over((loop,), Pick(Call("stack", parts), (at,))) if at == Index(loop.index) - loop.start:
                return None if loop.index in free_indexes(*parts) else list(parts)
            case Over((loop,), Pick(Table(values), (at,))) if at == Index(loop.index) - loop.start:
                return [Const(value) for value in values if not isinstance(value, tuple)]
        return None

    def _array(self, array: Over) -> Node:
        loops, body = array.loops, array.body
        positions = tuple(Index(loop.index) - loop.start for loop in loops)
        if (parts := self.elements(array)) is not None:
            return fenced(_short([self.expr(part) for part in parts], MOST_LISTED))
        match body:
            case Pick(Call("stack", rows), (at,)) if len(loops) == 2 and at == positions[0]:
                cells = [self.elements(Over(loops[1:], each)) for each in rows]
                if all(cells):
                    return matrix([[self.expr(cell) for cell in each or ()] for each in cells])
            case Pick(whole, indices) if indices == positions and not free_indexes(whole) & {x.index for x in loops}:
                return self.expr(whole, ATOM)
            case Ref(name, indices) if is_slice(loops, indices) and name not in self.outline.bases:
                return self._slice(body, dict(zip(indexes_of(loops), loops, strict=True)))
        inner = self.expr(body, 1)
        below, after = self._ranges(loops, body)
        return Either(subscripted(fenced(inner), below), fenced(row(inner, words(" "), BREAK, words("for "), after)))

    def _slice(self, ref: Ref, loops: Mapping[Expr, Loop]) -> Node:
        """A whole array is its bare name, and a whole axis is a dot."""
        if all(at in loops and self.is_whole(loops[at]) for at in ref.indices):
            return self.name(ref.name)

        def subscript(at: Expr) -> Node:
            if at not in loops:
                return self.expr(at)
            return Either(Token("symbol", "."), words(":")) if self.is_whole(loops[at]) else self._span(loops[at])

        return subscripted(self.name(ref.name), *map(subscript, ref.indices))

    def _span(self, loop: Loop) -> Node:
        return row(self.expr(loop.start, UNARY), words(":"), self.expr(self._last(loop), UNARY))

    def _last(self, loop: Loop) -> Expr:
        stop = _plain_size(loop.stop)
        size = anonymous_size(stop.name) if isinstance(stop, Size) else None
        return (stop if size is None else Const(size)) - 1

    def _ranges(self, loops: Sequence[Loop], body: Expr) -> tuple[Node, Node]:
        """What stands under the sign of a sum, and what follows its term in text."""
        below = (
            self.index(loop.index) if self.is_whole(loop) else row(self.index(loop.index), words("="), self._span(loop))
            for loop in loops
        )
        return listed(below), listed(self.loop(loop, [body]) for loop in loops)

    def loop(self, loop: Loop, body: Iterable[Expr]) -> Node:
        """Such as "each patient j" or "i in 1:N"."""
        index = self.index(loop.index)
        if not isinstance(loop.stop, Size) or loop.stop.axis is not None or anonymous_size(loop.stop.name):
            if self.is_whole(loop) and self.declaration.origin:
                return row(words("each "), index)
            ends = listed((self.expr(loop.start), ELLIPSIS, self.expr(self._last(loop))))
            return Either(row(index, operator("="), ends), row(index, words(" in "), self._span(loop)))
        dim = base_dimension(loop.stop.name)
        labels = self.declaration.labels.get(dim, ())
        if any(_counts(loop.index, expr) for expr in body):
            return row(words(f"each {dim} "), index, words(" from 0"))
        is_numbered = labels == tuple(str(n + 1) for n in range(len(labels) or 1))
        if dim in self.outline.factors.dims or (is_numbered and dim not in self.outline.dimension_words):
            most = MOST_LEVELS if dim in self.outline.factors.dims else 3
            return row(index, operator("="), _short([words(label) for label in labels], most))
        return row(words(f"each {self.outline.dimension_words.get(dim, dim)} "), index)

    def _call(self, function: str, args: tuple[Expr, ...]) -> Laid:
        match function, args:
            case "same_length", (size, _):
                return self._laid(size)
            case "negative", (Call("expm1", operands),):
                return self._laid(Call("subtract", (ONE, Call("exp", operands))))
            case "negative", (operand,):
                return row(Token("symbol", "-"), self.expr(operand, PRODUCT)), PRODUCT
            case "subtract", (Ref(name) as basis, Pick(Table(), _)) if name in self.outline.bases:
                at_least = [applied("min", self.name(column)) for column in self.outline.bases[name]]
                function_of = subscripted(self.name(name), *map(self.expr, basis.indices[1:]))
                return row(self.expr(basis), BREAK, operator("-"), applied(function_of, *at_least)), SUM
            case "add" | "subtract", _:
                return self._sum(Call(function, args)), SUM
            case "multiply", _:
                return self._product(args), PRODUCT
            case "divide", (Call("sum", (Over() as terms,)), count) if count == length(terms) and not terms.loops[1:]:
                return applied("mean", self.expr(terms)), ATOM
            case "divide", (_, Call(end, (Over(_, Pick(Call("map_eigenvalues", (adj, num, c, m)))),))):
                names = (next(n.name for n in walk(array) if isinstance(n, Ref)) for array in (c, adj, num, m))
                return applied(f"{end}.bound", *map(self.name, names)), ATOM
            case "divide", (top, bottom):
                linear = row(self.expr(top, PRODUCT), BREAK, operator("/"), self.expr(bottom, PRODUCT + 1))
                return Shape("fraction", (self.expr(top), self.expr(bottom)), linear), PRODUCT
            case "power", (base, exponent):
                first, second = operand_levels(function)
                return power(self.expr(base, first), self.expr(exponent), self.expr(exponent, second)), UNARY + 1
            case "sqrt", (operand,):
                return Shape("root", (self.expr(operand),), applied("sqrt", self.expr(operand))), ATOM
            case "abs", (operand,):
                return Either(fenced(self.expr(operand), "||"), applied("abs", self.expr(operand))), ATOM
            case "log1p", (operand,):
                return self._call("log", (Call("add", (ONE, operand)),))
            case "expm1", (operand,):
                return self._laid(Call("subtract", (Call("exp", (operand,)), ONE)))
            case "softplus", _:
                return self._call("log1p", (Call("exp", args),))
            case "where", _:
                return self._cases(Call(function, args)), 0
            case "sum", (Over((loop,), body),) if loop.index.startswith("@") and not isinstance(loop.stop, Size):
                return self._laid(loop.stop * substitute(body, {loop.index: ZERO}))  # a sum of one term or none
            case "sum" | "prod", (Over(loops, body),):
                return series(
                    function, self.expr(body, 1), *self._ranges(loops, body), self.expr(body, PRODUCT)
                ), PRODUCT
            case "stack", _:
                return fenced(listed(map(self.expr, args))), ATOM
        if function in FAMILY_OF_FUNCTION:
            return self._log_probability(function, *args), UNARY
        spelling: Node = words(_SPELLINGS.get(function, function))
        if function in _INVERSES:
            spelling = Either(power(_INVERSES[function], number(-1)[0]), spelling)
        elif function in _SYMBOLS:
            spelling = Either(_SYMBOLS[function], spelling)
        return applied(spelling, *map(self.expr, args)), ATOM

    def _log_probability(self, function: str, x: Expr, *args: Expr) -> Node:
        """A log density or a log tail probability that stands in a factor, as those of a power prior do."""
        family = FAMILY_OF_FUNCTION[function]
        pairs = zip(family.parameters, args, strict=True)
        arguments = listed(row(Token("keyword", name), self.expr(argument, 1)) for name, argument in pairs)
        if function == family.density_function:
            probability = applied(family.name, row(self.expr(x, 1), operator("|"), BREAK, arguments))
        else:
            sign = operator("<=" if function in FAMILY_OF_CDF else ">")
            probability = applied(letter("P"), row(applied(family.name, arguments), BREAK, sign, self.expr(x, SUM)))
        return row(words("log"), SPACE, probability)

    def _sum(self, expr: Expr) -> Row:
        """One row for all the terms, so that a line may break between any two."""
        parts: list[Node] = []
        pending = [("+", expr)]
        while pending:
            sign, term = pending.pop()
            match term:
                case Call("add" | "subtract" as function, (left, right)) if sign == "+":
                    pending += [(OPERATORS[function][0], right), (sign, left)]
                case Const(value) if value < 0 and parts:
                    pending.append(("-" if sign == "+" else "+", Const(-value)))
                case Call("multiply", (Const(value), factor)) if value < 0 and parts:
                    pending.append(("-" if sign == "+" else "+", -value * factor))
                case _:
                    parts += (BREAK, operator(sign), self.expr(term, SUM + (sign == "-")))
        return Row(tuple(parts[2:]))

    def _product(self, args: tuple[Expr, ...]) -> Row:
        """Mathematics leaves out the sign, except where two words, two numbers or a bracket would run together."""
        factors = multiplied(Call("multiply", args))
        parts: list[Node] = []
        for place, factor in enumerate(factors):
            is_negative = isinstance(factor, Const) and factor.value < 0
            is_signed = is_negative or (isinstance(factor, Call) and factor.function == "negative")
            node = self.expr(factor, ATOM if place and is_signed else PRODUCT)
            if isinstance(factor, Call) and place < len(factors) - 1:  # or it would seem to take in the next factor
                if factor.function in ("sum", "prod"):
                    node = Either(fenced(node), node)
                elif isinstance(node, Shape) and node.kind == "fraction":
                    node = replace(node, linear=fenced(node.linear))
            if place:
                is_tight = self._is_short(factors[place - 1]) and not _starts_with_number(factor)
                parts += (BREAK, Either(SPACE, operator("*")) if is_tight else operator("*"))
            parts.append(node)
        return Row(tuple(parts))

    def _is_short(self, expr: Expr) -> bool:
        if not isinstance(expr, Ref):
            return True
        symbol = self.name(expr.name)
        return len(symbol.stem) == 1 or bool(expr.indices or symbol.subscript)

    def _cases(self, expr: Expr) -> Shape:
        cases: list[tuple[Node, Node]] = []
        while isinstance(expr, Call) and expr.function == "where":
            then = _given(expr.args[0], expr.args[1])
            cases.append((self.expr(then, 1), row(words("if "), self.condition(expr.args[0], 1))))
            expr = expr.args[2]
        cases.append((self.expr(expr), words("otherwise")))
        linear = listed(row(value, words(" "), BREAK, condition) for value, condition in cases)
        return Shape("cases", tuple(row(*case) for case in cases), linear)


def _given(condition: Expr, expr: Expr) -> Expr:
    """`expr` where the condition is known to hold."""

    def chosen(node: Expr) -> Expr:
        is_settled = isinstance(node, Call) and node.function == "where" and node.args[0] == condition
        return children(node)[1] if is_settled else node

    return transform(expr, chosen)


def _starts_with_number(expr: Expr) -> bool:
    if isinstance(expr, Call) and expr.function in ("power", "divide", "multiply"):
        return _starts_with_number(expr.args[0])
    return isinstance(expr, Const)
