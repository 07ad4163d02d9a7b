"""Finds the functions that a program uses, so that those defined in our own language can be printed with it."""

from collections.abc import Iterable, Iterator

from bayesbio.model.ir.expressions import Call, Expr, walk
from bayesbio.model.lowering.program import Assign, Observe, Program, Sample, Score, Simulate, Step, Store, flattened
from bayesbio.model.tables.functions import FUNCTIONS, Function


def expressions_of(step: Step) -> Iterator[Expr]:
    if isinstance(step, Assign | Store | Score):
        yield step.expr
    if isinstance(step, Sample):
        yield from (bound for bound in (step.lower, step.upper) if bound is not None)
    if isinstance(step, Observe):
        yield step.value
    if isinstance(step, Sample | Observe | Simulate) and step.distribution is not None:
        yield from step.distribution.expressions()


def functions_used(program: Program) -> list[Function]:
    """Each after those that its definition calls."""
    used: dict[str, Function] = {}

    def visit(exprs: Iterable[Expr]) -> None:
        for node in (node for expr in exprs for node in walk(expr)):
            if isinstance(node, Call) and node.function not in used:
                row = FUNCTIONS[node.function]
                visit([] if row.definition is None else [row.definition])
                used[row.name] = row

    for step in flattened(program.steps + program.afterwards):
        visit(expressions_of(step))
    return list(used.values())
