"""Prints lowered expressions as NumPy-style array code, for PyTensor and JAX alike."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from bayesbio.model.ir.expressions import Call, Const, Expr, Index, Loop, Over, Ref, free_indexes, split_offset
from bayesbio.model.ir.notation import ATOM, OPERATORS, UNARY, bracket, operand_levels
from bayesbio.model.lowering.program import Loops, Program
from bayesbio.model.tables.functions import COMPARISONS, FUNCTIONS, LOGICAL, REDUCTIONS

type Axes = tuple[str, ...]


@dataclass(frozen=True)
class Code:
    """Source text for an array whose leading axes are the loops `axes`."""

    text: str
    axes: Axes = ()
    level: int = ATOM
    boolean: bool = False
    core: int = 0  # the number of further axes

    def bound(self, level: int = ATOM) -> str:
        return bracket(self.text, self.level, level)


class ArrayPrinter:
    """`functions` gives the template of each primitive that is neither an operator nor `<library>.<name>`.

    Its entry "literal", if it has one, wraps a number that is passed to a function of ours.
    """

    def __init__(
        self, program: Program, name: Callable[[str], str], library: str, functions: Mapping[str, str]
    ) -> None:
        self.program, self.name, self.library, self.functions = program, name, library, functions
        self.turns: dict[str, str] = {}  # the identifier of the index of the recurrence being printed

    def size(self, size: Expr) -> str:
        return str(int(size.value)) if isinstance(size, Const) else self.print(size, ()).text

    def shape(self, sizes: Sequence[Expr]) -> str:
        return f"({', '.join(map(self.size, sizes))}{',' if len(sizes) == 1 else ''})"

    def aligned(self, expr: Expr, loops: Loops) -> str:
        """Ready to broadcast against `loops`."""
        return self._align(self._number(self.print(expr, loops)), _axes(loops)).text

    def filled(self, expr: Expr, loops: Loops) -> str:
        """With every one of `loops` at its full length."""
        return self._fill(self._number(self.print(expr, loops)), loops).text

    def print(self, expr: Expr, scope: Loops) -> Code:
        match expr:
            case Const(value):
                text = repr(float(value)) if math.isfinite(value) else f"{'-' if value < 0 else ''}np.{abs(value)}"
                return Code(text, level=UNARY if value < 0 else ATOM)
            case Index(name) if name in self.turns:
                return Code(self.turns[name])
            case Index(name):
                return Code(f"{self.library}.arange({self.size(_loop(scope, name).stop)})", (name,))
            case Ref(name, ()):
                return Code(self.name(name))
            case Ref():
                subscripts, axes = self.subscripts(expr, scope)
                return Code(self.name(expr.name) + subscripts, axes)
            case Over(loops, body):
                code = self._number(self.print(body, scope + loops))
                batch = tuple(loop for loop in scope if loop.index in code.axes)
                return replace(self._fill(code, batch + loops), axes=_axes(batch), core=len(loops))
            case Call("sum", (Over((loop,), Call("multiply", (a, b))),)) if product := self._product(loop, a, b, scope):
                return product
            case Call("segment_sum", (terms, Over(loops, ids), count)):
                code = self.print(terms, scope)
                positions = self._position(ids, loops).text
                return replace(code, text=f"segment_sum({code.text}, {positions}, {self.size(count)})", level=ATOM)
            case Call(function, args):
                return self._call(function, args, scope)
        raise TypeError(expr)

    def _call(self, function: str, args: tuple[Expr, ...], scope: Loops) -> Code:
        codes = [self.print(arg, scope) for arg in args]
        tests = len(codes) if function in LOGICAL else int(function == "where")
        codes = [self._test(code) if at < tests else self._number(code) for at, code in enumerate(codes)]
        loops = tuple(loop for loop in scope if any(loop.index in code.axes for code in codes))
        axes, boolean = _axes(loops), function in COMPARISONS | LOGICAL
        if function == "stack":
            return Code(
                f"{self.library}.stack([{', '.join(self._fill(c, loops).text for c in codes)}], axis=-1)", axes, core=1
            )
        codes = [self._align(code, axes) for code in codes]
        if function in self.functions:
            text = self.functions[function].format(*(code.text for code in codes))
        elif function in REDUCTIONS or function in ("cumsum", "sort"):
            text = f"{self.library}.{function}({codes[0].text}, axis=-1)"
        elif function == "negative":
            return Code("-" + codes[0].bound(UNARY + 1), axes, UNARY)
        elif function in ("and", "or"):
            return Code(f" {'&' if function == 'and' else '|'} ".join(code.bound() for code in codes), axes, 2, True)
        elif function in OPERATORS:
            (symbol, level), (left, right) = OPERATORS[function], operand_levels(function)
            second = "2" if function == "power" and args[1] == Const(2) else codes[1].bound(right)
            return Code(f"{codes[0].bound(left)} {symbol.replace('^', '**')} {second}", axes, level, boolean)
        else:
            prefix, texts = "" if FUNCTIONS[function].build else f"{self.library}.", [code.text for code in codes]
            if not prefix:
                literal = self.functions.get("literal", "{}")
                texts = [
                    literal.format(text) if isinstance(arg, Const) else text
                    for text, arg in zip(texts, args, strict=True)
                ]
            text = f"{prefix}{function}({', '.join(texts)})"
        return Code(text, axes, ATOM, boolean, FUNCTIONS[function].result_rank)

    def _product(self, loop: Loop, a: Expr, b: Expr, scope: Loops) -> Code | None:
        """A sum of products as a matrix product, where its factors are vectors or matrices."""
        inner = (*scope, loop)
        left, right = sorted((self._number(self.print(x, inner)) for x in (a, b)), key=lambda code: -len(code.axes))
        rest = [tuple(axis for axis in code.axes if axis != loop.index) for code in (left, right)]
        if loop.index not in free_indexes(a) & free_indexes(b) or len(rest[1]) > 1 or set(rest[0]) & set(rest[1]):
            return None
        left, right = self._align(left, (*rest[0], loop.index)), self._align(right, (loop.index, *rest[1]))
        return Code(f"{left.bound(5)} @ {right.bound(6)}", rest[0] + rest[1], 5)

    def subscripts(self, ref: Ref, scope: Loops) -> tuple[str, Axes]:
        """The text in brackets, and the axes of what it selects. Slices are used wherever NumPy's rules allow."""
        shape = self.program.shape(ref.name)
        slices = [self._slice(index, size, scope) for index, size in zip(ref.indices, shape, strict=True)]
        gathered = [at for at, axis_slice in enumerate(slices) if axis_slice is None]
        sliced = [axis_slice[1] for axis_slice in slices if axis_slice is not None]
        reached = free_indexes(*(ref.indices[at] for at in gathered)) - self.turns.keys()
        apart = bool(gathered and reached) and gathered[-1] - gathered[0] >= len(gathered)
        if apart or len({*sliced, *reached}) < len(sliced) + len(reached):
            slices, gathered = [None] * len(slices), list(range(len(slices)))
            reached = free_indexes(ref) - self.turns.keys()
        joint = tuple(loop.index for loop in scope if loop.index in reached)
        texts, axes = [], list[str]()
        for at, (index, axis_slice) in enumerate(zip(ref.indices, slices, strict=True)):
            texts.append(self._align(self._position(index, scope), joint).text if axis_slice is None else axis_slice[0])
            axes += [axis_slice[1]] if axis_slice is not None else joint if at == gathered[0] else []
        while texts and texts[-1] == ":":
            texts.pop()
        return f"[{', '.join(texts)}]" if texts else "", tuple(axes)

    def _slice(self, index: Expr, size: int, scope: Loops) -> tuple[str, str] | None:
        base, offset = split_offset(index)
        if not isinstance(base, Index) or base.name in self.turns:
            return None
        stop = _loop(scope, base.name).stop
        end = (
            ""
            if self.program.size(stop) + offset == size
            else self.size(stop) + (f" + {int(offset)}" if offset else "")
        )
        return f"{int(offset) or ''}:{end}", base.name

    def _position(self, index: Expr, scope: Loops) -> Code:
        base, offset = split_offset(index)
        if isinstance(index, Const):
            return Code(str(int(index.value)))
        if isinstance(base, Index):
            code = self.print(base, scope)
            return Code(f"{code.text} + {int(offset)}", code.axes, 4) if offset else code
        code = self._number(self.print(index, scope))
        if isinstance(index, Ref) and index.name in self.program.inputs:
            return code
        return Code(f'{code.bound()}.astype("int64")', code.axes)

    def _number(self, code: Code) -> Code:
        return Code(f"1.0 * {code.bound()}", code.axes, 5) if code.boolean else code

    def _test(self, code: Code) -> Code:
        if code.boolean:
            return code
        template = self.functions.get("not_equal", "({} != {})")
        return Code(template.format(code.bound(4), 0), code.axes, boolean=True)

    def _align(self, code: Code, axes: Axes) -> Code:
        order = [code.axes.index(axis) for axis in axes if axis in code.axes]
        text, level = code.text, code.level
        if order != sorted(order):
            order += range(len(order), len(order) + code.core)
            text, level = (
                code.bound() + (".T" if order == [1, 0] else f".transpose({', '.join(map(str, order))})"),
                ATOM,
            )
        marks = ", ".join(":" if axis in code.axes else "None" for axis in axes)
        if "None" in (marks := marks[marks.find(":") :] if code.axes else ""):
            text, level = f"{bracket(text, level, ATOM)}[{marks}]", ATOM
        return replace(code, text=text, level=level, axes=axes)

    def _fill(self, code: Code, loops: Loops) -> Code:
        aligned = self._align(code, _axes(loops))
        if len(code.axes) == len(loops):
            return aligned
        return Code(
            f"{self.library}.broadcast_to({aligned.text}, {self.shape([loop.stop for loop in loops])})", aligned.axes
        )


def _axes(loops: Loops) -> Axes:
    return tuple(loop.index for loop in loops)


def _loop(scope: Loops, index: str) -> Loop:
    return next(loop for loop in reversed(scope) if loop.index == index)
