"""Refuses a log density that jumps in a continuous parameter, because a gradient sampler cannot see a jump."""

from collections.abc import Iterator

import numpy as np

from ..errors import InputError
from ..model.binding.bound import Bound, new_variable
from ..model.binding.checks import located
from ..model.compilation.density import log_density
from ..model.evaluation.run import run
from ..model.ir.expressions import INFINITY, Call, Expr, Loop, Over, Pick, Ref, children, free_indexes, used_loops, walk
from ..model.ir.statements import Define, Statement
from ..model.lowering.lower import lower
from ..model.lowering.program import Program
from ..model.tables.functions import COMPARISONS
from ..numerics.arrays import Array
from .starting.start import Start

_STEPS = COMPARISONS - {"equal", "not_equal"} | {"floor", "round", "trunc"}
_ADVICE = "Give the parameter a discrete distribution, which is summed out, or state a constraint as a truncation."
PATHS, BISECTIONS = 12, 45


def _switches(expr: Expr, scope: tuple[Loop, ...], bound: Bound) -> Iterator[tuple[Expr, tuple[Loop, ...]]]:
    """The step functions of parameters, apart from those that only keep a density within its support."""
    if isinstance(expr, Call) and expr.function in _STEPS and not bound.constants.is_data(expr):
        yield expr, used_loops(scope, expr)
    guarded = isinstance(expr, Call) and expr.function == "where" and expr.args[2] == -INFINITY
    for child in children(expr)[guarded:]:
        yield from _switches(child, scope + expr.loops if isinstance(expr, Over) else scope, bound)


def refuse_jumps(bound: Bound, program: Program, start: Start) -> None:
    """A step function is harmless if the density is continuous across it, as a hinge is, or if it is out of reach."""
    for statement in bound.statements:
        for node in (node for expr in statement.expressions() for node in walk(expr)):
            if isinstance(node, Ref | Pick) and not bound.constants.is_data(*node.indices):
                _refuse(statement, "a subscript")
    for statement in bound.statements:
        for switch, loops in (
            pair for expr in statement.expressions() for pair in _switches(expr, statement.loops, bound)
        ):
            if not any(free_indexes(loop.stop) for loop in loops) and _jumps(switch, loops, bound, program, start):
                _refuse(statement, "a step or comparison")


def _refuse(statement: Statement, cause: str) -> None:
    with located(statement):
        raise InputError(
            f"The density jumps as a continuous parameter crosses {cause} here, "
            f"so no gradient sampler can be trusted with it. {_ADVICE}"
        )


def _jumps(switch: Expr, loops: tuple[Loop, ...], bound: Bound, program: Program, start: Start) -> bool:
    """Bisect paths that lead away from the mode down to where the switch flips, and compare the two sides."""
    bound = bound.draft()
    shapes: dict[str, tuple[int, ...]] = {}
    probe = Define(target=new_variable("switch", loops, bound.constants, shapes), loops=loops, expr=switch)
    names = [step.name for step in program.parameters]
    probing = lower(
        bound.with_statements((*bound.statements, probe), shapes).computing(shapes, known=names), known=names
    )

    def state(free: Array) -> Array:
        values = run(program, free=free).variables
        return np.reshape(
            run(probing, {name: values[name] for name in names}).variables[probe.target.name], (len(free), -1)
        )

    mode = start.modes[0]
    offsets = 3 * mode.scale * np.random.default_rng(0).standard_normal((PATHS, len(mode.point)))
    near, far, home = np.tile(mode.point, (PATHS, 1)), mode.point + offsets, state(mode.point[None])
    if not (crossed := (state(far) != home).any(axis=1)).any():
        return False
    near, far = near[crossed], far[crossed]
    for _ in range(BISECTIONS):
        middle = (near + far) / 2
        beyond = (state(middle) != home).any(axis=1)[:, None]
        near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
    before, after = log_density(program, near), log_density(program, far)
    relevant = np.maximum(before, after) > mode.log_density - 30 - 5 * len(mode.point)
    return bool((abs(before[relevant] - after[relevant]) > 1e-3).any())
