"""Spells operations, loads, stores and loops in LLVM's assembly language.

It is written as text because llvmlite's builder would take longer than LLVM takes to compile the result.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from .graph import IDENTITIES, Address, Axis, Buffer, Inversion, Node, in_order
from .memory import LANES, Memory, strides

type Block = list[str]
type Loops = Mapping[Axis, Loop]

REALS, INTEGERS, FLAGS = (f"<{LANES} x {kind}>" for kind in ("double", "i64", "i1"))
LANE_NUMBERS = "<" + ", ".join(f"i64 {lane}" for lane in range(LANES)) + ">"
ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
COMPARISONS = {"less": "olt", "less_equal": "ole", "greater": "ogt", "greater_equal": "oge", "equal": "oeq"}
COMPARISONS |= {"not_equal": "une"}
INTRINSICS = {"sqrt": "sqrt", "abs": "fabs", "floor": "floor", "minimum": "minimum", "maximum": "maximum"}
REDUCTIONS = {"sum": ("add", "fadd"), "prod": ("multiply", "fmul"), "max": ("maximum", "fmaximum")}
REDUCTIONS |= {"min": ("minimum", "fminimum")}
COSTLY = {"exp", "log", "expm1", "erfc", "power", "lgamma", "probit", "gamma_p", "gamma_q", "inc_beta", "sin", "cos"}


def real_type(wide: bool) -> str:
    return REALS if wide else "double"


def literal(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex()


class Value(NamedTuple):
    text: str
    wide: bool = False
    is_flag: bool = False  # the result of a comparison


@dataclass(eq=False)
class Loop:
    axis: Axis
    name: str
    wide: bool
    descending: bool = False
    running: Block = field(default_factory=list)  # the phi instructions of its running totals

    @property
    def iterations(self) -> int:
        return -(-self.axis.size // LANES) if self.wide else self.axis.size

    @property
    def mask(self) -> str | None:
        """Which lanes are within the loop, unless all always are."""
        return f"%{self.name}.mask" if self.wide and self.axis.size % LANES else None

    def around(self, body: Block) -> Block:
        """`%name` counts the iterations, and `%name.lanes` holds the points of a wide loop, clamped to its end."""
        name, last = self.name, self.axis.size - 1
        first, step, stop = (last, -1, -1) if self.descending else (0, 1, self.iterations)
        lanes = [
            f"%{name}.all = phi {INTEGERS} [{LANE_NUMBERS}, %{name}.before], [%{name}.later, %{name}.end]",
            f"%{name}.later = add {INTEGERS} %{name}.all, splat (i64 {LANES})",
            f"%{name}.mask = icmp sle {INTEGERS} %{name}.all, splat (i64 {last})",
            f"%{name}.lanes = select {FLAGS} %{name}.mask, {INTEGERS} %{name}.all, {INTEGERS} splat (i64 {last})",
        ]
        return [
            f"br label %{name}.before\n{name}.before:\nbr label %{name}.body\n{name}.body:",
            f"%{name} = phi i64 [{first}, %{name}.before], [%{name}.next, %{name}.end]",
            *self.running,
            *(lanes if self.wide else []),
            *body,
            f"br label %{name}.end\n{name}.end:",
            f"%{name}.next = add i64 %{name}, {step}",
            f"%{name}.done = icmp eq i64 %{name}.next, {stop}",
            f"br i1 %{name}.done, label %{name}.after, label %{name}.body\n{name}.after:",
        ]


def _wide_loop(loops: Loops) -> Loop | None:
    return next((loop for loop in loops.values() if loop.wide), None)


class Writer:
    """Each method appends to a block of instructions."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory
        self.numbers = count()
        self.declarations: dict[str, str] = {}  # of the functions that are called, by name
        self.routines: set[tuple[str, bool]] = set()  # those of them that `routines.py` provides, each wide or not

    def put(self, block: Block, instruction: str) -> str:
        name = f"%v{next(self.numbers)}"
        block.append(f"{name} = {instruction}")
        return name

    def loop(self, axis: Axis, *, wide: bool) -> Loop:
        return Loop(axis, f"loop{next(self.numbers)}", wide)

    def call(self, block: Block, result: str, name: str, *arguments: tuple[str, str], flags: str = "") -> str:
        self.declarations[name] = f"declare {result} @{name}({', '.join(kind for kind, _ in arguments)})"
        return self.put(block, f"call {flags} {result} @{name}({', '.join(map(' '.join, arguments))})")

    def spread(self, block: Block, kind: str, text: str) -> str:
        """One number, in every lane."""
        if not text.startswith("%"):
            return f"splat ({kind} {text})"
        vector = f"<{LANES} x {kind}>"
        first = self.put(block, f"insertelement {vector} poison, {kind} {text}, i64 0")
        return self.put(block, f"shufflevector {vector} {first}, {vector} poison, <{LANES} x i32> zeroinitializer")

    def real(self, block: Block, value: Value, *, wide: bool) -> str:
        text = value.text
        if value.is_flag:
            text = self.put(block, f"uitofp {FLAGS if value.wide else 'i1'} {text} to {real_type(value.wide)}")
        return self.spread(block, "double", text) if wide and not value.wide else text

    def flag(self, block: Block, value: Value, *, wide: bool) -> str:
        text = value.text
        if not value.is_flag:
            text = self.put(block, f"fcmp une {real_type(value.wide)} {text}, zeroinitializer")
        return self.spread(block, "i1", text) if wide and not value.wide else text

    def operation(self, block: Block, function: str, operands: Sequence[Value]) -> Value:
        wide = any(operand.wide for operand in operands)
        kind, flag_kind = real_type(wide), FLAGS if wide else "i1"
        if function in ("and", "or", "not"):
            flags = [self.flag(block, operand, wide=wide) for operand in operands]
            flags += ["splat (i1 true)" if wide else "true"] * (function == "not")
            return Value(
                self.put(block, f"{function.replace('not', 'xor')} {flag_kind} {', '.join(flags)}"), wide, True
            )
        if function == "where":
            condition = self.flag(block, operands[0], wide=wide)
            chosen, other = (self.real(block, operand, wide=wide) for operand in operands[1:])
            return Value(self.put(block, f"select {flag_kind} {condition}, {kind} {chosen}, {kind} {other}"), wide)
        reals = [self.real(block, operand, wide=wide) for operand in operands]
        if function in COMPARISONS:
            return Value(self.put(block, f"fcmp {COMPARISONS[function]} {kind} {', '.join(reals)}"), wide, True)
        if function in ARITHMETIC:
            return Value(self.put(block, f"{ARITHMETIC[function]} {kind} {', '.join(reals)}"), wide)
        if function == "negative":
            return Value(self.put(block, f"fneg {kind} {reals[0]}"), wide)
        if function in INTRINSICS:
            name = f"llvm.{INTRINSICS[function]}.{f'v{LANES}' * wide}f64"
        else:
            self.routines.add((function, wide))
            name = routine_name(function, wide)
        return Value(self.call(block, kind, name, *((kind, real) for real in reals)), wide)

    def _masked(self, block: Block, loop: Loop | None, text: str, otherwise: str) -> str:
        if loop is None or loop.mask is None:
            return text
        return self.put(block, f"select {FLAGS} {loop.mask}, {REALS} {text}, {REALS} {otherwise}")

    def _across_lanes(self, block: Block, reduction: str, text: str) -> str:
        start = [("double", literal(IDENTITIES[reduction]))] * (reduction in ("sum", "prod"))
        name = f"llvm.vector.reduce.{REDUCTIONS[reduction][1]}.v{LANES}f64"
        return self.call(block, "double", name, *start, (REALS, text), flags="reassoc")

    def reduce(self, body: Block, after: Block, loop: Loop, reduction: str, term: Value) -> Value:
        wide = term.wide or loop.wide
        identity = literal(IDENTITIES[reduction])
        identity = self.spread(body, "double", identity) if wide else identity
        masked = Value(self._masked(body, loop, self.real(body, term, wide=wide), identity), wide)
        running = f"%v{next(self.numbers)}"
        total = self.operation(body, REDUCTIONS[reduction][0], [Value(running, wide), masked])
        loop.running.append(
            f"{running} = phi {real_type(wide)} [{identity}, %{loop.name}.before], [{total.text}, %{loop.name}.end]"
        )
        return Value(self._across_lanes(after, reduction, total.text)) if loop.wide else total

    def _pointer(self, block: Block, area: str, start: int, steps: Iterable[tuple[str, int]]) -> str:
        """So far into an area, and further by a multiple of each of some integers."""
        pointer = self.put(block, f"getelementptr double, ptr %{area}, i64 {start}")
        for counter, stride in steps:
            if stride < 0:
                counter, stride = self.put(block, f"sub i64 0, {counter}"), -stride
            if stride:
                pointer = self.put(block, f"getelementptr [{stride} x double], ptr {pointer}, i64 {counter}")
        return pointer

    def _in_loop_order(self, block: Block, loops: Sequence[Loop], place: tuple[str, int], wide: bool) -> str:
        steps = strides([loop.iterations for loop in loops], LANES if wide else 1)
        return self._pointer(block, *place, zip((f"%{loop.name}" for loop in loops), steps, strict=True))

    def data(self, block: Block, loops: Loops, node: Node, *, integers: bool = False) -> Value:
        if node.literal and node.constant is not None:
            return Value(literal(node.constant))
        used = [loops[axis] for axis in in_order(node.axes)]
        wide = next((loop.axis for loop in used if loop.wide), None)
        place = "data", self.memory.table(node, wide, integers=integers)
        pointer = self._in_loop_order(block, used, place, wide is not None)
        kind = (INTEGERS if wide else "i64") if integers else real_type(wide is not None)
        return Value(self.put(block, f"load {kind}, ptr {pointer}, align 8"), wide is not None)

    def keep(self, block: Block, loops: Loops, axes: Sequence[Axis], buffer: Buffer, value: Value) -> None:
        pointer = self._in_loop_order(block, [loops[axis] for axis in axes], self.memory.buffer(buffer), value.wide)
        block.append(f"store {real_type(value.wide)} {value.text}, ptr {pointer}, align 8")

    def recall(self, block: Block, loops: Loops, axes: Sequence[Axis], buffer: Buffer, kept: Value) -> Value:
        pointer = self._in_loop_order(block, [loops[axis] for axis in axes], self.memory.buffer(buffer), kept.wide)
        return Value(self.put(block, f"load {real_type(kept.wide)}, ptr {pointer}, align 8"), kept.wide)

    def _subscript(self, block: Block, loops: Loops, node: Node, value: Value, size: int) -> Value:
        if node.values is not None:
            return self.data(block, loops, node, integers=True)
        kind, clamped = real_type(value.wide), self.real(block, value, wide=value.wide)
        for comparison, limit in (("ogt", 0), ("olt", size - 1)):  # and NaN becomes 0
            bound = self.real(block, Value(literal(limit)), wide=value.wide)
            within = self.put(block, f"fcmp {comparison} {kind} {clamped}, {bound}")
            clamped = self.put(
                block, f"select {FLAGS if value.wide else 'i1'} {within}, {kind} {clamped}, {kind} {bound}"
            )
        return Value(self.put(block, f"fptosi {kind} {clamped} to {INTEGERS if value.wide else 'i64'}"), value.wide)

    def _locate(
        self, block: Block, loops: Loops, address: Address, lookups: Sequence[Value]
    ) -> tuple[str, str | None, bool]:
        """A pointer; each lane's offset from it, if they are scattered; and whether the lanes differ at all."""
        steps: list[tuple[str, int]] = []
        lane_steps: list[tuple[str, int]] = []
        for (node, stride, size), value in zip(address.lookups, lookups, strict=True):
            subscript = self._subscript(block, loops, node, value, size)
            (lane_steps if subscript.wide else steps).append((subscript.text, stride))
        consecutive = False
        for axis, stride in address.strides:
            loop = loops[axis]
            if not loop.wide:
                steps.append((f"%{loop.name}", stride))
            elif consecutive := stride == 1 and not lane_steps:
                steps.append((f"%{loop.name}", LANES))
            elif stride:
                lane_steps.append((f"%{loop.name}.lanes", stride))
        area, start = self.memory.buffer(address.buffer)
        offsets = None
        for subscripts, stride in lane_steps:
            scaled = (
                subscripts if stride == 1 else self.put(block, f"mul {INTEGERS} {subscripts}, splat (i64 {stride})")
            )
            offsets = scaled if offsets is None else self.put(block, f"add {INTEGERS} {offsets}, {scaled}")
        return self._pointer(block, area, start + address.start, steps), offsets, consecutive or offsets is not None

    def _each_lane(self, block: Block, pointer: str, offsets: str) -> list[str]:
        lanes = (self.put(block, f"extractelement {INTEGERS} {offsets}, i64 {lane}") for lane in range(LANES))
        return [self.put(block, f"getelementptr double, ptr {pointer}, i64 {offset}") for offset in lanes]

    def load(self, block: Block, loops: Loops, address: Address, lookups: Sequence[Value]) -> Value:
        pointer, offsets, wide = self._locate(block, loops, address, lookups)
        if offsets is None:
            return Value(self.put(block, f"load {real_type(wide)}, ptr {pointer}, align 8"), wide)
        vector = "poison"
        for lane, place in enumerate(self._each_lane(block, pointer, offsets)):
            element = self.put(block, f"load double, ptr {place}")
            vector = self.put(block, f"insertelement {REALS} {vector}, double {element}, i64 {lane}")
        return Value(vector, True)

    def store(self, block: Block, loops: Loops, address: Address, lookups: Sequence[Value], value: Value) -> None:
        """In a summed buffer the value is added."""
        pointer, offsets, varies = self._locate(block, loops, address, lookups)
        loop, summed = _wide_loop(loops), address.buffer.summed
        text = self.real(block, value, wide=loop is not None)
        if summed:
            text = self._masked(block, loop, text, "zeroinitializer")
        if loop is not None and not varies:
            text = self._across_lanes(block, "sum", text)
        if offsets is None:
            kind = real_type(varies)
            if summed or (loop is not None and loop.mask):
                before = self.put(block, f"load {kind}, ptr {pointer}, align 8")
                text = (
                    self.put(block, f"fadd {kind} {before}, {text}")
                    if summed
                    else self._masked(block, loop, text, before)
                )
            block.append(f"store {kind} {text}, ptr {pointer}, align 8")
            return
        # Lanes past the end repeat the last point's place, so they go first and are overwritten.
        places = list(enumerate(self._each_lane(block, pointer, offsets)))
        for lane, place in places if summed else reversed(places):
            element = self.put(block, f"extractelement {REALS} {text}, i64 {lane}")
            if summed:
                element = self.put(block, f"fadd double {element}, {self.put(block, f'load double, ptr {place}')}")
            block.append(f"store double {element}, ptr {place}")

    def invert(self, block: Block, loops: Loops, inversion: Inversion) -> None:
        matrix, inverse, log_determinant = (
            self._locate(block, loops, address, ())[0]
            for address in (inversion.matrix, inversion.inverse, inversion.log_determinant)
        )
        self.routines.add(routine := ("invert", inversion.size > 2 * LANES))
        arguments = ("ptr", matrix), ("ptr", inverse), ("i64", str(inversion.size))
        block.append(
            f"store double {self.call(block, 'double', routine_name(*routine), *arguments)}, ptr {log_determinant}"
        )


def routine_name(function: str, wide: bool) -> str:
    return f"bayesbio_{function}{'_wide' * wide}"
