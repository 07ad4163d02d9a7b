"""The value of each expression in a BUGS program."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from lark import Token, Tree

from ...errors import InputError
from ...model.ir.expressions import Const, Expr, Ref, Size, call
from ...model.tables.densities import family_of
from .areal import CAR_RANKS
from .distributions import DISTRIBUTIONS, argument_ranks, outline
from .functions import EXPECTED_RANKS, Functions
from .syntax import MAX_DEPTH, Node, error_at, name_of, subtrees
from .values import LONGEST_CHAIN, Arrays, Value, agreed, scalar

OF_A_NODE = {"density": "d", "cumulative": "p", "deviance": "logdensity."}  # the prefix of each in JAGS
_INVERSES = {"+": "-", "-": "+", "*": "/", "/": "*"}


@contextmanager
def locating_errors(node: Node) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise error if re.match(r"Line \d", str(error)) else error_at(node, str(error)) from None


class Expressions:
    """A program does not declare which names are arrays, so that is worked out from how each is used.

    `ranks` gives those of the data, where they are at hand.
    """

    def __init__(self, program: Node, ranks: Mapping[str, int]) -> None:
        references = sorted(program.find_data("reference"), key=lambda node: node.meta.start_pos)
        self.counters = loops = {name_of(loop) for loop in program.find_data("loop")}
        self.arrays = Arrays({name_of(node) for node in references} | loops)
        self.functions = Functions(self.arrays)
        self.indexes: dict[str, Expr] = {}  # the loops in force
        self.names: dict[str, None] = {}  # every variable met so far
        self.ranks: dict[str, int] = {}
        self.declared: dict[str, list[Node]] = {}
        self.draws: dict[str, list[Node]] = {}
        for node in program.find_data("draw"):
            self.draws.setdefault(name_of(subtrees(node)[0]), []).append(node)
        for node in references:
            if (rank := len(subtrees(node))) and self.ranks.setdefault(name_of(node), rank) != rank:
                raise error_at(
                    node, f"{name_of(node)} has {rank} subscript(s) here, but {self.ranks[name_of(node)]} earlier."
                )
        for block in program.find_data("declarations"):
            self.declared |= {
                name_of(node): [size for part in subtrees(node) for size in subtrees(part)] for node in subtrees(block)
            }
        self.ranks = {**ranks, **self.ranks}
        self._infer_ranks(program, loops)

    def _infer_ranks(self, program: Node, loops: set[str]) -> None:
        def suggest(node: Node, rank: int | None) -> None:
            if rank and node.data == "reference" and name_of(node) not in loops | defined:
                self.ranks.setdefault(name_of(node), rank)

        bare = [node for node in program.find_data("define") if len(target_of(node).children) == 1]
        defined = {name_of(target_of(node)) for node in bare}
        for node in program.find_data("draw"):
            target, density, *_ = subtrees(node)
            if name_of(density) in (*DISTRIBUTIONS, *CAR_RANKS):
                suggest(target, 1 if name_of(density) in CAR_RANKS else family_of(outline(name_of(density))).rank)
                defined.add(name_of(target))
        for node in program.find_data("call"):
            name = name_of(node)
            args = subtrees(node)
            ranks = argument_ranks(name) if name in DISTRIBUTIONS else EXPECTED_RANKS.get(name, ())
            for argument, rank in zip(args, (1,) if name in ("max", "min") and len(args) == 1 else ranks, strict=False):
                suggest(argument, rank)
        for node in program.find_data("special"):
            if node.children[1] == "%*%":
                suggest(subtrees(node)[0], 2)
                suggest(subtrees(node)[-1], 1)
        for node in program.find_data("loop"):
            suggest(subtrees(node)[0], 1)
        for _ in bare:  # `Sigma <- inverse(Omega)` gives Sigma its rank, and the statements come in any order
            before = dict(self.ranks)
            for node in bare:
                self.arrays.begin_statement()
                with suppress(InputError):
                    if rank := len(self.value(subtrees(node)[1]).shape):
                        self.ranks.setdefault(name_of(target_of(node)), rank)
            if self.ranks == before:
                break
        self.names.clear()

    def number(self, node: Node, what: str) -> Expr:
        with locating_errors(node):
            return self.arrays.expression(self.value(node), 0, what)

    def value(self, node: Node) -> Value:
        parts = subtrees(node)
        with locating_errors(node):
            match node.data:
                case "number":
                    text = str(node.children[0])
                    return scalar(Const(int(text) if text.isdigit() and len(text) < 16 else float(text)))
                case "reference":
                    return self.reference(node)
                case "range":
                    first, last = (self.number(part, "The end of a range") for part in parts)
                    return Value((last + 1 - first,), lambda at: at + first)
                case "call" if name_of(node) in OF_A_NODE:
                    return self._of_node(name_of(node), parts)
                case "call":
                    return self.functions.call(name_of(node), [self.value(part) for part in parts])
                case "positive":
                    return self.value(parts[0])
                case "negative" | "not":
                    return self.arrays.map(lambda x: call(str(node.data), x), self.value(parts[0]))
            return self._chain(node.children)

    def _of_node(self, function: str, parts: list[Node]) -> Value:
        """OpenBUGS's `density(y[i], x)` and the like: the distribution that the program gives `y[i]`, at x."""
        if len(parts) != 2 or parts[0].data != "reference":
            raise InputError(f"{function} takes a node that has a distribution, and a value.")
        name = name_of(parts[0])
        element = self.number(parts[0], f"The first argument of {function}")
        draws = self.draws.pop(name, [])  # out of the way, in case the distribution refers to itself
        outer = self.indexes
        try:
            if len(draws) != 1 or not isinstance(element, Ref):
                raise InputError(f"{function} needs {name} to take its distribution from a single statement.")
            target, density_call, *bounds = subtrees(draws[0])
            counters = [
                name_of(subscript)
                for slot in subtrees(target)
                for subscript in subtrees(slot)
                if self._is_counter(subscript)
            ]
            if len(set(counters)) != len(element.indices) or any(name_of(bound)[0] != "C" for bound in bounds):
                raise InputError(f"{function} needs {name} to have only loop counters as subscripts, and no T or I.")
            at = self.value(parts[1])
            self.indexes = dict(zip(counters, element.indices, strict=True))
            outline(name_of(density_call))
            evaluated = self.functions.call(
                OF_A_NODE[function] + name_of(density_call)[1:], [at, *map(self.value, subtrees(density_call))]
            )
        finally:
            self.draws[name] = draws
            self.indexes = outer
        return self.arrays.map(lambda density: -2 * density, evaluated) if function == "deviance" else evaluated

    def _is_counter(self, node: Node) -> bool:
        return node.data == "reference" and len(node.children) == 1 and name_of(node) in self.counters

    def _chain(self, parts: Sequence[Node | Token]) -> Value:
        """Operands with operators between them, taken from left to right."""
        if len(parts) > 2 * LONGEST_CHAIN and "%" not in str(parts[1]):
            middle = len(parts) // 2 | 1
            join = str(parts[middle])
            right = list(parts[middle + 1 :])
            if join in ("-", "/"):  # a - b + c is a - (b - c)
                right[1::2] = [Token("OPERATOR", _INVERSES[str(operator)]) for operator in right[1::2]]
            return self.functions.infix(join, self._chain(parts[:middle]), self._chain(right))
        if len(parts) > 2 * MAX_DEPTH:
            raise InputError(f"This is nested more than {MAX_DEPTH} deep.")
        first, *rest = (self.value(part) for part in parts if isinstance(part, Tree))
        for symbol, operand in zip(parts[1::2], rest, strict=True):
            first = self.functions.infix(str(symbol), first, operand)
        return first

    def size(self, name: str, axis: int) -> Expr:
        declared = self.declared.pop(name, [])  # out of the way, in case it refers to itself
        size = (
            self.number(declared[axis], "A declared length")
            if len(declared) == self.ranks.get(name)
            else Size(name, axis)
        )
        self.declared[name] = declared
        return size

    def reference(self, node: Node, open_sizes: Sequence[Expr] = ()) -> Value:
        """On the left of a statement, `open_sizes` is the shape of the right, which empty subscripts take."""
        name = name_of(node)
        slots = [subtrees(part) for part in subtrees(node)]
        if name in self.indexes and not slots:
            return scalar(self.indexes[name])
        self.names[name] = None
        subscripts: list[Value] = []
        for axis, slot in enumerate(slots or [[]] * self.ranks.get(name, 0)):
            given = open_sizes[sum(len(subscript.shape) for subscript in subscripts) :]
            if slot:
                subscripts.append(self.value(slot[0]))
            else:  # an empty subscript is the whole axis
                size = agreed(given[0], self.size(name, axis)) if given else self.size(name, axis)
                subscripts.append(Value((size,), lambda at: at + 1))
            if len(subscripts[-1].shape) > 1:
                raise error_at(slot[0], "A subscript must be a number, a range or a vector.")

        def at(*positions: Expr) -> Expr:
            remaining = iter(positions)
            return Ref(
                name, tuple(subscript.at(*(next(remaining) for _ in subscript.shape)) for subscript in subscripts)
            )

        return Value(tuple(size for subscript in subscripts for size in subscript.shape), at)


def target_of(define: Node) -> Node:
    """The reference on the left of a definition, inside its link function if it has one."""
    left = subtrees(define)[0]
    return next(iter(subtrees(left)), left) if left.data == "call" else left
