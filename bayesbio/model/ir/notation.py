"""Expressions and distributions as plain text, for messages. `model/notation` prints whole models."""

from collections.abc import Callable

from .expressions import (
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
    indexes_of,
    walk,
)
from .statements import Distribution, anonymous_size

# The symbol of each operator and how tightly it binds.
OPERATORS = {
    "or": ("or", 1),
    "and": ("and", 2),
    "less": ("<", 3),
    "less_equal": ("<=", 3),
    "greater": (">", 3),
    "greater_equal": (">=", 3),
    "equal": ("==", 3),
    "not_equal": ("!=", 3),
    "add": ("+", 4),
    "subtract": ("-", 4),
    "multiply": ("*", 5),
    "divide": ("/", 5),
    "power": ("^", 7),
}
UNARY = 6
ATOM = 8
LONGEST_TABLE = 120  # characters


def operand_levels(function: str) -> tuple[int, int]:
    """How tightly each operand must bind to stand without brackets."""
    level = OPERATORS[function][1]
    return (level + 1 if level in (3, 7) else level), level + 1


def bracket(text: str, level: int, needed: int) -> str:
    return text if level >= needed else f"({text})"


def number(value: float) -> str:
    return f"{value:.12g}"


def is_slice(loops: tuple[Loop, ...], indices: tuple[Expr, ...]) -> bool:
    """Whether each loop runs along one axis, in order, and does nothing else."""
    loop_indexes = indexes_of(loops)
    return tuple(index for index in indices if any(node in loop_indexes for node in walk(index))) == loop_indexes


def describe(expr: Expr, rename: Callable[[str], str] = str, needed: int = 0) -> str:
    """`expr` as text, with every name passed through `rename`."""

    def listed(parts: tuple[Expr, ...]) -> str:
        return ", ".join(describe(part, rename) for part in parts)

    match expr:
        case Const(value):
            return bracket(number(value), UNARY if value < 0 else ATOM, needed)
        case Table(values):
            return _table(values)
        case Index(name):
            return rename("k" + name.lstrip("#0123456789") if name.startswith("#") else name)
        case Size(name, axis):
            return str(anonymous_size(name) or f"size({rename(name)}{'' if axis is None else f', {axis + 1}'})")
        case Label(_, text):
            return repr(text)
        case Value():
            return "x"
        case Ref(name, indices):
            return f"{rename(name)}[{listed(indices)}]" if indices else rename(name)
        case Pick(array, indices):
            return f"{describe(array, rename)}[{listed(indices)}]"
        case Over(loops, Pick(Table() as table, indices)) if indices == tuple(Index(loop.index) for loop in loops):
            return describe(table)
        case Over(loops, Ref(name, indices)) if is_slice(loops, indices) and not any(map(_over_dimension, loops)):
            ranges: dict[Expr, str] = {Index(loop.index): _range(loop, rename) for loop in loops}
            return f"{rename(name)}[{', '.join(ranges.get(index) or describe(index, rename) for index in indices)}]"
        case Over(loops, body):
            text = f"{describe(body, rename)} for {', '.join(describe_loop(loop, rename) for loop in loops)}"
            return bracket(text, 0, needed)
        case Call("same_length", (size, _)):
            return describe(size, rename, needed)
        case Call("negative", (operand,)):
            return bracket("-" + describe(operand, rename, UNARY + 1), UNARY, needed)
        case Call(function, (left, right)) if function in OPERATORS:
            symbol, level = OPERATORS[function]
            first, second = operand_levels(function)
            gap = "" if function == "power" else " "
            parts = (describe(left, rename, first), symbol, describe(right, rename, second))
            return bracket(gap.join(parts), level, needed)
        case Call(function, args):
            return f"{function}({listed(args)})"
    raise TypeError(expr)


def _over_dimension(loop: Loop) -> bool:
    return isinstance(loop.stop, Size) and loop.stop.axis is None and not anonymous_size(loop.stop.name)


def _range(loop: Loop, rename: Callable[[str], str]) -> str:
    return f"{describe(loop.start, rename, UNARY)}:{describe(loop.stop - 1, rename, UNARY)}"


def describe_loop(loop: Loop, rename: Callable[[str], str] = str) -> str:
    index = describe(Index(loop.index), rename)
    return f"each {index}" if _over_dimension(loop) else f"{index} in {_range(loop, rename)}"


def describe_distribution(distribution: Distribution) -> str:
    parts = [f"{keyword}={describe(argument, needed=1)}" for keyword, argument in distribution.arguments.items()]
    parts += map(describe_distribution, distribution.components)
    text = f"{distribution.family}({', '.join(parts)})"
    return f"{text} within {_interval(distribution.lower, distribution.upper)}" if distribution.truncated else text


def _interval(lower: Expr | None, upper: Expr | None) -> str:
    return f"({'-inf' if lower is None else describe(lower)}, {'inf' if upper is None else describe(upper)})"


def _table(values: tuple[Nested, ...]) -> str:
    """A long one, such as a spline's weights, would hide the model."""
    if len(text := str(values).replace(",)", ")")) <= LONGEST_TABLE:
        return text
    return f"({len(values)}{f' x {len(values[0])}' if isinstance(values[0], tuple) else ''} numbers)"
