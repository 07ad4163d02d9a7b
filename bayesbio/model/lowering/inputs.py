"""Gathers the data that a program needs into named inputs, so that its source holds no value, size or label."""

import re
from dataclasses import replace

import numpy as np

from ...numerics.arrays import Array
from ..binding.constants import ConstantsBuilder
from ..ir.expressions import (
    Call,
    Const,
    Expr,
    Index,
    Pick,
    Ref,
    Table,
    children,
    fresh,
    names_read,
    split_offset,
    used_loops,
    walk,
)
from .program import Input, Kind, Loops

_WORDS = {"add": "plus", "subtract": "minus", "multiply": "times", "divide": "over", "power": "to", "less": "below"}
_WORDS |= {"greater": "above", "less_equal": "upto", "greater_equal": "from", "equal": "is", "not_equal": "is_not"}
MAX_LITERAL_SHIFT = 3  # a larger offset probably comes from the data, and would tie the source to them


class InputTable:
    def __init__(self, constants: ConstantsBuilder, variables: set[str]) -> None:
        self.constants = constants
        self.inputs: dict[str, Input] = {}
        self.taken = set(variables)
        self.by_hint: dict[str, list[str]] = {}

    def new_name(self, hint: str) -> str:
        self.taken.add(name := fresh(hint, self.taken))
        return name

    def size(self, expr: Expr) -> Expr:
        return expr if isinstance(expr, Const) else self.fold(expr, (), "size")

    def loops(self, loops: Loops) -> Loops:
        return tuple(replace(loop, stop=self.size(loop.stop)) for loop in loops)

    def fold(self, expr: Expr, scope: Loops, kind: Kind = "real") -> Expr:
        """A read of an input that holds the data expression `expr`, or a literal if it is one."""
        order = [node.name for node in walk(expr) if isinstance(node, Index)]
        loops = tuple(sorted(used_loops(scope, expr), key=lambda loop: order.index(loop.index)))
        values = self.constants.evaluate(expr, loops).data
        if not loops and not names_read(expr):
            return Const(int(values) if kind != "real" else expr.value if isinstance(expr, Const) else float(values))
        if kind == "position":
            for axis, loop in enumerate(loops):
                shifts = values - np.expand_dims(np.arange(values.shape[axis]), tuple(set(range(values.ndim)) - {axis}))
                if shifts.min() == shifts.max() and (shifts.max() <= MAX_LITERAL_SHIFT or not names_read(expr)):
                    return Index(loop.index) + int(shifts.max())
            expr = split_offset(expr)[0]
        shape = tuple(self.size(loop.stop) for loop in loops)
        name = self._register(self.hint(expr), Input(kind, shape, self._typed(values, kind)))
        return Ref(name, tuple(Index(loop.index) for loop in loops))

    def whole(self, name: str) -> str:
        """The input that holds all of a constant, for a subscript that is only known later."""
        values = self.constants.arrays[name]
        hint = self.hint(Ref(name))
        shape = tuple(self.size(self.constants.add(f"n_{hint}", size)) for size in values.shape)
        return self._register(hint, Input("real", shape, self._typed(values, "real")))

    @staticmethod
    def _typed(values: Array, kind: Kind) -> Array:
        return np.array(values, float if kind == "real" else np.int64, order="C")

    def _register(self, hint: str, new: Input) -> str:
        for name in self.by_hint.setdefault(hint, []):
            old = self.inputs[name]
            alike = old.kind == new.kind or "position" not in (old.kind, new.kind)
            if alike and old.shape == new.shape and np.array_equal(old.values, new.values):
                self.inputs[name] = min(
                    old, new, key=lambda given: ("size", "integer", "real", "position").index(given.kind)
                )
                return name
        self.by_hint[hint].append(name := self.new_name(hint))
        self.inputs[name] = new
        return name

    def hint(self, expr: Expr) -> str:
        """A name that says what the input holds: `log_exposure`, `x_minus_xbar`."""
        text = "_".join(self._words(expr)) or "constant"
        return re.sub(r"_+[^_]*$", "", text[:33]) if len(text) > 32 and not isinstance(expr, Ref) else text

    def _is_telling(self, subscript: Expr) -> bool:
        """Whether a subscript says something of what is read: `dose[arm]` does, and a generated look-up does not."""
        if isinstance(subscript, Ref) and subscript.name in self.constants.generated:
            return not self.constants.generated[subscript.name].is_look_up
        return isinstance(subscript, Const | Ref)

    def _words(self, expr: Expr) -> list[str]:
        match expr:
            case Ref(name, indices):
                subscripts = (self._words(index) for index in indices if self._is_telling(index))
                generated = self.constants.generated.get(name)
                return [generated.hint if generated else name, *(word for words in subscripts for word in words[:1])]
            case Index(name):
                return [name]
            case Const(value):
                return [f"{value:g}"] if value in range(100) else []
            case Pick(Table(), _):
                return ["values"]
            case Call(function, (left, right)) if function in _WORDS:
                return [*self._words(left), _WORDS[function], *self._words(right)]
            case Call(function, args):
                return [function, *(word for arg in args for word in self._words(arg))]
        return self._words(children(expr)[0 if isinstance(expr, Pick) else -1]) if children(expr) else []
