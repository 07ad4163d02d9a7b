"""The functions that compiled models call. Each is compiled once in a process, when it is first needed.

Most are the C library's or SciPy's, called for one lane after another. The exponential and the logarithm take most of
a model's time, and no portable library offers them for several numbers at once, so they are written here. So is the
inverse of a matrix, because LAPACK takes longer to import, and to call, than a small matrix takes to invert.
"""

import ctypes
import math
from functools import cache
from importlib.resources import files

from ..evaluation.primitives import SPECIAL
from ..tables.functions import FUNCTIONS
from .instructions import FLAGS, INTEGERS, REALS, Block, Value, Writer, literal, real_type, routine_name
from .machine import Module, llvm
from .memory import LANES, Memory

C_NAMES = {"arcsin": "asin", "arccos": "acos", "arctan": "atan"}
FROM_SCIPY = ("probit", "gamma_p", "gamma_q", "inc_beta")
# What a formula leaves to the C library: it is called only if the first argument is not a positive, finite number.
RARE = {"lgamma_if_not_positive": ("lgamma", 1), "power_if_not_positive": ("pow", 2)}
LOG_TWO_HIGH = float.fromhex("0x1.62e42feep-1")  # so few digits that its multiples are exact
LOG_TWO_LOW = 1.9082149292705877e-10
ROUNDER = 1.5 * 2**52  # adding it rounds to a whole number, which is then in the low bits


@cache
def provide(function: str, wide: bool) -> Module:
    """Makes the routine known to the modules that are compiled from now on."""
    name, writer = routine_name(function, wide), Writer(Memory())
    if function == "invert":
        module = Module(
            (files(__package__) / "invert.ll").read_text("utf-8").replace("@invert", f"@{name}"), vectorise=wide
        )
    else:
        count = (
            RARE[function][1] if function in RARE else len(FUNCTIONS[function].ranks) if function in FUNCTIONS else 1
        )
        arguments = [f"%x{position}" for position in range(count)]
        body: Block = []
        result = _Routine(writer, body, wide).define(function, arguments)
        kind = real_type(wide)
        head = f"define {kind} @{name}({', '.join(f'{kind} {argument}' for argument in arguments)}) nounwind {{"
        module = Module("\n".join([*writer.declarations.values(), head, *body, f"ret {kind} {result}", "}"]))
    llvm().add_symbol(name, module.address(name))
    return module


def _scipy_symbol(function: str) -> str:
    """SciPy publishes its special functions for compiled code, in a version for each type of number."""
    from scipy.special import cython_special

    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    name, capsules = SPECIAL[function], vars(cython_special)["__pyx_capi__"]
    versions = (capsules[key] for key in (name, f"__pyx_fuse_0{name}", f"__pyx_fuse_1{name}") if key in capsules)
    capsule = next(version for version in versions if get_name(version).startswith(b"double (double"))
    llvm().add_symbol(symbol := f"scipy_{name}", get_pointer(capsule, get_name(capsule)))
    return symbol


class _Routine:
    def __init__(self, writer: Writer, body: Block, wide: bool) -> None:
        self.writer = writer
        self.body = body
        self.wide = wide

    def define(self, function: str, arguments: list[str]) -> str:
        if self.wide and function in ("exp", "log"):
            return (self.exp if function == "exp" else self.log)(arguments[0])
        if function in FROM_SCIPY:
            return self.by_lane(_scipy_symbol(function), arguments, ("i32", "0"))
        if function in RARE:
            x = arguments[0]
            usual = self.put(
                f"and {FLAGS if self.wide else 'i1'} {self.op('greater', x, 0)}, {self.op('less', x, math.inf)}"
            )
            if self.wide:
                usual = self.writer.call(self.body, "i1", f"llvm.vector.reduce.and.v{LANES}i1", (FLAGS, usual))
            self.body.append(f"br i1 {usual}, label %usual, label %rare\nusual:\nret {real_type(self.wide)} {x}\nrare:")
            return self.by_lane(RARE[function][0], arguments)
        return self.by_lane(C_NAMES.get(function, function), arguments)

    def put(self, instruction: str) -> str:
        return self.writer.put(self.body, instruction)

    def real(self, operand: str | float) -> str:
        if isinstance(operand, str):
            return operand
        return self.writer.real(self.body, Value(literal(operand)), wide=self.wide)

    def op(self, function: str, *operands: str | float) -> str:
        return self.writer.operation(self.body, function, [Value(self.real(x), self.wide) for x in operands]).text

    def choose(self, flag: str, chosen: str | float, other: str | float) -> str:
        return self.put(f"select {FLAGS} {flag}, {REALS} {self.real(chosen)}, {REALS} {self.real(other)}")

    def multiply_add(self, *operands: str | float) -> str:
        return self.writer.call(
            self.body, REALS, f"llvm.fmuladd.v{LANES}f64", *((REALS, self.real(x)) for x in operands)
        )

    def polynomial(self, x: str, coefficients: list[float]) -> str:
        """By Estrin's scheme, whose products do not wait for each other."""
        terms: list[str | float] = list(coefficients)
        while len(terms) > 1:
            pairs = [terms[at : at + 2] for at in range(0, len(terms), 2)]
            terms = [self.multiply_add(pair[1], x, pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
            x = self.op("multiply", x, x)
        return self.real(terms[0])

    def bits(self, instruction: str, x: str, operand: int | str) -> str:
        return self.put(
            f"{instruction} {INTEGERS} {x}, {operand if isinstance(operand, str) else f'splat (i64 {operand})'}"
        )

    def as_bits(self, x: str) -> str:
        return self.put(f"bitcast {REALS} {x} to {INTEGERS}")

    def as_real(self, bits: str) -> str:
        return self.put(f"bitcast {INTEGERS} {bits} to {REALS}")

    def by_lane(self, symbol: str, arguments: list[str], *extra: tuple[str, str]) -> str:
        if not self.wide:
            return self.writer.call(self.body, "double", symbol, *(("double", x) for x in arguments), *extra)
        result = "poison"
        for lane in range(LANES):
            scalars = [("double", self.put(f"extractelement {REALS} {x}, i64 {lane}")) for x in arguments]
            value = self.writer.call(self.body, "double", symbol, *scalars, *extra)
            result = self.put(f"insertelement {REALS} {result}, double {value}, i64 {lane}")
        return result

    def exp(self, x: str) -> str:
        """exp(x) = 2^n exp(r), where r is at most log(2) / 2 and has Taylor's series."""
        underflows = self.op("less", x, -746)
        x = self.choose(underflows, 0, self.choose(self.op("greater", x, 710), 710, x))
        shifted = self.multiply_add(x, 1 / math.log(2), ROUNDER)
        n = self.op("subtract", shifted, ROUNDER)
        r = self.multiply_add(n, -LOG_TWO_LOW, self.multiply_add(n, -LOG_TWO_HIGH, x))
        series = self.multiply_add(self.polynomial(r, [1 / math.factorial(k) for k in range(1, 14)]), r, 1)
        # 2^n is applied in two halves, because alone it may be out of range.
        doubled_bias = self.bits("and", self.bits("add", self.as_bits(shifted), 2 * 1023), 0xFFFF)
        half = self.bits("lshr", doubled_bias, 1)
        for exponent in (half, self.bits("sub", doubled_bias, half)):
            series = self.op("multiply", series, self.as_real(self.bits("shl", exponent, 52)))
        return self.choose(underflows, 0, series)

    def log(self, x: str) -> str:
        """log(2^n m) = n log(2) + 2 artanh(s), where m is within a factor of sqrt(2) of 1 and s = (m-1) / (m+1)."""
        tiny = self.op("less", x, 2.0**-1022)
        bits = self.as_bits(self.op("multiply", x, self.choose(tiny, 2.0**54, 1)))
        root_half = int(literal(math.sqrt(0.5)), 16)
        biased = self.bits("lshr", self.bits("add", bits, (1023 << 52) - root_half), 52)
        m = self.as_real(self.bits("sub", bits, self.bits("shl", self.bits("sub", biased, 1023), 52)))
        n = self.as_real(self.bits("or", biased, int(literal(2.0**52), 16)))
        n = self.op("subtract", n, self.choose(tiny, 2.0**52 + 1023 + 54, 2.0**52 + 1023))
        s = self.op("divide", self.op("subtract", m, 1), self.op("add", m, 1))
        series = self.polynomial(self.op("multiply", s, s), [2 / (2 * k + 1) for k in range(11)])
        result = self.multiply_add(n, LOG_TWO_HIGH, self.multiply_add(s, series, self.op("multiply", n, LOG_TWO_LOW)))
        result = self.choose(self.op("less", x, math.inf), result, x)
        return self.choose(self.op("greater", x, 0), result, self.choose(self.op("equal", x, 0), -math.inf, math.nan))
