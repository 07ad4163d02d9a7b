"""Prints lowered expressions in Stan: as vectors along one loop where Stan can, and inside `for` loops elsewhere."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count

from bayesbio.model.ir.expressions import (
    ZERO,
    Call,
    Const,
    Expr,
    Index,
    Loop,
    Over,
    Ref,
    free_indexes,
    indexes_of,
    split_offset,
    walk,
)
from bayesbio.model.ir.notation import ATOM, OPERATORS, UNARY, bracket, operand_levels
from bayesbio.model.lowering.program import Loops, Program
from bayesbio.model.tables.functions import COMPARISONS

from ..codegen.names import Names
from .spelling import ELEMENTWISE, ON_ARRAYS, SCALAR

_ARITHMETIC = ("add", "subtract", "multiply", "divide", "negative")


def helper_name(function: str) -> str:
    """Stan has these functions itself, and gives a name that ends in `_cdf` a syntax of its own."""
    if function in ("inv_cloglog", "round", "trunc"):
        return f"our_{function}"
    return function.replace("_log_cdf", "_log_below")


@dataclass(frozen=True)
class Code:
    text: str
    level: int = ATOM
    integer: bool = False
    vector: bool = False

    def bound(self, level: int = ATOM) -> str:
        return bracket(self.text, self.level, level)


class StanPrinter:
    """Temporaries and loops that an expression needs are written to `lines` before it."""

    def __init__(self, program: Program, names: Names, name: Callable[[str], str]) -> None:
        self.program, self.names, self.name = program, names, name
        self.lines: list[str] = []
        self.counters: dict[str, str] = {}  # the identifier of each loop that is open
        self.ready: dict[Expr, str] = {}  # vectors computed before the loop that is being printed
        self.vector_arrays = {step.name for step in program.parameters if len(step.event) == 1}

    def size(self, size: Expr) -> str:
        return self.scalar(size).text

    def type_of(self, sizes: Sequence[Expr], bounds: str = "") -> str:
        texts = [self.size(size) for size in sizes]
        element_type = f"{('real', 'vector', 'matrix')[min(len(texts), 2)]}{bounds}" + (
            f"[{', '.join(texts[-2:])}]" if texts else ""
        )
        return f"array[{', '.join(texts[:-2])}] {element_type}" if len(texts) > 2 else element_type

    @contextmanager
    def looping(self, loops: Loops) -> Iterator[None]:
        if not loops:
            yield
            return
        used = self.names.taken | set(self.counters.values())
        counter = next(name for name in chain("ijkl", (f"i{n}" for n in count(1))) if name not in used)
        outer, counters, self.lines = self.lines, self.counters, []
        self.counters = counters | {loops[0].index: counter}
        with self.looping(loops[1:]):
            yield
        outer += [f"for ({counter} in 1:{self.size(loops[0].stop)}) {{", *("  " + line for line in self.lines), "}"]
        self.lines, self.counters = outer, counters

    def scalar(self, expr: Expr) -> Code:
        return self._print(expr, None)

    def along(self, expr: Expr, loop: Loop) -> Code:
        """A vector along `loop`, or a number if `expr` does not vary along it."""
        if self.vectorises(expr, loop):
            return self._print(expr, loop)
        name = self.names.new("terms")
        self.lines.append(f"vector[{self.size(loop.stop)}] {name};")
        self.each(lambda value: f"{name}[{self.counters[loop.index]}] = {value};", expr, loop)
        return Code(name, vector=True)

    def each(self, line: Callable[[str], str], expr: Expr, loop: Loop) -> None:
        """One line for each value of `expr`. Its matrix products are still done whole, before the loop."""
        products = [node for node in walk(expr) if self._matrix_product(node, loop) and node not in self.ready]
        for node in dict.fromkeys(node for node in products if free_indexes(node) <= {loop.index, *self.counters}):
            name, value = self.names.new("product"), self._print(node, loop).text
            self.lines.append(f"vector[{self.size(loop.stop)}] {name} = {value};")
            self.ready[node] = name
        with self.looping((loop,)):
            self.ready = {
                node: f"{name}[{self.counters[loop.index]}]" if node in products else name
                for node, name in self.ready.items()
            }
            text = self.scalar(expr).text
            self.lines.append(line(text))
        self.ready = {node: name for node, name in self.ready.items() if node not in products}

    def vector(self, expr: Expr, loop: Loop) -> Code:
        code = self.along(expr, loop)
        return code if code.vector else Code(f"rep_vector({code.text}, {self.size(loop.stop)})", vector=True)

    def argument(self, expr: Expr) -> Code:
        """A number, or the vector or matrix that an `Over` makes."""
        if not isinstance(expr, Over):
            return self.scalar(expr)
        if len(expr.loops) == 1:
            return self.vector(expr.body, expr.loops[0])
        if (whole := self.matrix(expr.body, expr.loops)) is not None and not whole.endswith("'"):
            return Code(whole)
        name, kind = self.names.new("elements"), self.type_of([loop.stop for loop in expr.loops])
        if whole is not None:  # given a transpose that is not yet stored, multi_student_t_lpdf never returns
            self.lines.append(f"{kind} {name} = {whole};")
            return Code(name)
        self.lines.append(f"{kind} {name};")
        with self.looping(expr.loops):
            value = self.scalar(expr.body).text
            self.lines.append(f"{name}[{', '.join(self.counters[loop.index] for loop in expr.loops)}] = {value};")
        return Code(name)

    def matrix(self, expr: Expr, loops: Loops) -> str | None:
        """The name of a real matrix, if `expr` just reads the whole of one along `loops`."""
        if not isinstance(expr, Ref) or self._is_integer(expr.name) or expr.name in self.vector_arrays:
            return None
        leading, loop_indexes = expr.indices[:-2], {loop.index for loop in loops}
        for ordered, mark in ((loops, ""), (loops[::-1], "'")):
            sizes = tuple(self.program.size(loop.stop) for loop in ordered)
            whole = expr.indices[-2:] == indexes_of(ordered) and self.program.shape(expr.name)[-2:] == sizes
            if whole and not free_indexes(*leading) & loop_indexes:
                return (
                    self.name(expr.name)
                    + (f"[{', '.join(self._position(i) for i in leading)}]" if leading else "")
                    + mark
                )
        return None

    def vectorises(self, expr: Expr, loop: Loop) -> bool:
        if loop.index not in free_indexes(expr):
            return True
        match expr:
            case Ref(_, indices):
                moving = [index for index in indices if loop.index in free_indexes(index)]
                gathered = isinstance(moving[0], Ref) and self._is_integer(moving[0].name)
                return len(moving) == 1 and (gathered or isinstance(split_offset(moving[0])[0], Index))
            case Call(function, args) if function in _ARITHMETIC or function in ELEMENTWISE:
                return all(self.vectorises(arg, loop) for arg in args)
        return self._matrix_product(expr, loop) is not None

    def _matrix_product(self, expr: Expr, rows: Loop) -> tuple[Expr, Expr, Loop] | None:
        match expr:
            case Call("sum", (Over((columns,), Call("multiply", (a, b))),)):
                for matrix, vector in ((a, b), (b, a)):
                    is_plain = isinstance(matrix, Ref) and free_indexes(matrix) <= {
                        rows.index,
                        columns.index,
                        *self.counters,
                    }
                    if is_plain and rows.index not in free_indexes(vector) and self.matrix(matrix, (rows, columns)):
                        return matrix, vector, columns
        return None

    def regression(self, expr: Expr, rows: Loop) -> str | None:
        """`design, alpha, beta`, if `expr` is a sum in which one term is a matrix of data times a vector."""
        terms, pending = [], [expr]
        while pending:
            if isinstance(term := pending.pop(), Call) and term.function == "add":
                pending += term.args[::-1]
            else:
                terms.append(term)
        for at, term in enumerate(terms):
            product = self._matrix_product(term, rows)
            if product and isinstance(product[0], Ref) and product[0].name in self.program.inputs:
                matrix, vector, columns = product
                alpha = self.along(sum(terms[:at] + terms[at + 1 :], ZERO), rows).text
                return f"{self.matrix(matrix, (rows, columns))}, {alpha}, {self.vector(vector, columns).text}"
        return None

    def _is_integer(self, name: str) -> bool:
        return name in self.program.inputs and self.program.inputs[name].kind != "real"

    def read(self, ref: Ref, loop: Loop | None = None) -> str:
        """In the variable's own type: along `loop`, an integer input gives an array of integers."""
        sizes = self.program.shape(ref.name) if ref.indices else ()
        subscripts = [self._position(index, loop, size) for index, size in zip(ref.indices, sizes, strict=True)]
        return self.name(ref.name) + ("" if subscripts in ([], [":"]) else f"[{', '.join(subscripts)}]")

    def _position(self, index: Expr, loop: Loop | None = None, size: int = 0) -> str:
        base, offset = split_offset(index)
        if isinstance(index, Const):
            return str(int(index.value) + 1)
        if loop is not None and base == Index(loop.index):
            count = self.size(loop.stop)
            end = (
                ""
                if self.program.size(loop.stop) + offset == size
                else f"({count} + {int(offset)})"
                if offset
                else count
            )
            return f"{int(offset) + 1 if offset else ''}:{end}"
        if isinstance(base, Index):
            return self.counters[base.name] + (f" + {int(offset)}" if offset else "")
        if isinstance(index, Ref) and index.name in self.program.inputs:
            return self.read(index, loop)
        return f"to_int({self.scalar(index + 1).text})"

    def _print(self, expr: Expr, loop: Loop | None) -> Code:
        loop = loop if loop is not None and loop.index in free_indexes(expr) else None
        match expr:
            case Const(value) if not math.isfinite(value):
                return Code(
                    {math.inf: "positive_infinity()", -math.inf: "negative_infinity()"}.get(value, "not_a_number()")
                )
            case Const(value):
                whole = float(value).is_integer() and abs(value) < 1e9
                return Code(str(int(value)) if whole else repr(float(value)), UNARY if value < 0 else ATOM, whole)
            case Index(name):
                return Code(f"{self.counters[name]} - 1", 4, True)
            case Ref(name, indices):
                if loop is None:
                    return Code(self.read(expr), integer=self._is_integer(name))
                column = len(indices) == 1 or (
                    len(indices) == 2 and name not in self.vector_arrays and loop.index in free_indexes(indices[0])
                )
                text = self.read(expr, loop)
                return Code(text if column and not self._is_integer(name) else f"to_vector({text})", vector=True)
            case Call() if loop is None and expr in self.ready:
                return Code(self.ready[expr])
            case Call() if loop is not None and (product := self._matrix_product(expr, loop)):
                matrix, vector, columns = product
                return Code(
                    f"{self.matrix(matrix, (loop, columns))} * {self.vector(vector, columns).bound(6)}", 5, vector=True
                )
            case Call("sum", (Over((inner,), Call("multiply", (a, b))),)) if inner.index in free_indexes(
                a
            ) & free_indexes(b):
                return Code(f"dot_product({self.vector(a, inner).text}, {self.vector(b, inner).text})")
            case Call("stack", args):
                return Code("[" + ", ".join(self.scalar(arg).text for arg in args) + "]'")
            case Call(function, (array,)) if function in ON_ARRAYS:
                return Code(f"{ON_ARRAYS[function]}({self.argument(array).text})")
            case Call("segment_sum", (terms, Over((inner,), ids), size)):
                return self._segment_sum(self.argument(terms), inner, ids, size)
            case Call("running_logsumexp", (Over((inner,), terms), Over((other,), continues))):
                return Code(
                    f"running_logsumexp({self.vector(terms, inner).text}, {self.vector(continues, other).text})"
                )
            case Call(function, args):
                return self._elementwise(function, args, [self._print(arg, loop) for arg in args])
        raise TypeError(expr)

    def _segment_sum(self, terms: Code, loop: Loop, ids: Expr, size: Expr) -> Code:
        name, values = self.names.new("sums"), terms.text
        if not values.isidentifier():
            values = self.names.new("terms")
            self.lines.append(f"vector[{self.size(loop.stop)}] {values} = {terms.text};")
        self.lines.append(f"vector[{self.size(size)}] {name} = zeros_vector({self.size(size)});")
        with self.looping((loop,)):
            self.lines.append(f"{name}[{self._position(ids)}] += {values}[{self.counters[loop.index]}];")
        return Code(name)

    @staticmethod
    def _elementwise(function: str, args: tuple[Expr, ...], codes: list[Code]) -> Code:
        vector, integer = any(code.vector for code in codes), all(code.integer for code in codes)
        tests = [code if code.integer else Code(f"{code.bound(4)} != 0", 3, True) for code in codes]
        match function, codes:
            case "where", [_, yes, no]:
                return Code(f"{tests[0].bound(1)} ? {yes.bound(1)} : {no.bound(1)}", 0, yes.integer and no.integer)
            case "not", _:
                return Code(f"!{tests[0].bound()}", UNARY, True)
            case "and" | "or", _:
                level = OPERATORS[function][1]
                return Code(
                    f" {'&&' if function == 'and' else '||'} ".join(test.bound(level) for test in tests), level, True
                )
            case "negative", [operand]:
                return Code(f"-{operand.bound(UNARY + 1)}", UNARY, integer, vector)
            case "power", [base, _] if args[1] == Const(2):
                return Code(f"square({base.text})", vector=vector)
            case _, [left, right] if function in _ARITHMETIC or function in COMPARISONS:
                (symbol, level), (first, second) = OPERATORS[function], operand_levels(function)
                if function == "divide" and integer:
                    left, integer = Code(f"1.0 * {left.bound(6)}", 5), False
                if right.vector and (function == "divide" or (function == "multiply" and left.vector)):
                    symbol, first = "." + symbol, 6
                text = f"{left.bound(first)} {symbol} {right.bound(second)}"
                return Code(text, level, integer or function in COMPARISONS, vector)
        name = (ELEMENTWISE | SCALAR).get(function, helper_name(function))
        return Code(f"{name}({', '.join(code.text for code in codes)})", vector=vector)
