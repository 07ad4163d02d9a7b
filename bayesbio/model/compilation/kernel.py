"""A compiled log density: one function of machine code, with the data that it reads."""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...numerics.arrays import Array
from ..evaluation.run import dimension
from ..lowering.program import Program
from .arrays import Arrays
from .graph import Buffer, Graph, Node, Statement, View
from .machine import compiled
from .memory import Memory, aligned_zeros
from .reverse import differentiate
from .routines import provide
from .schedule import schedule
from .translation import translate

SOURCE = """
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
{declarations}

define double @density(ptr %point, ptr %gradient, ptr %data, ptr %work) nounwind {{
%sums = getelementptr double, ptr %work, i64 {work}
%free = getelementptr double, ptr %work, i64 {free}
%slopes = getelementptr double, ptr %sums, i64 {slopes}
call void @llvm.memset.p0.i64(ptr %sums, i8 0, i64 {sums_bytes}, i1 false)
call void @llvm.memcpy.p0.p0.i64(ptr %free, ptr %point, i64 {point_bytes}, i1 false)
{body}
call void @llvm.memcpy.p0.p0.i64(ptr %gradient, ptr %slopes, i64 {gradient_bytes}, i1 false)
ret double {result}
}}
"""

# Calls a density at each row of a matrix.
ROWS = """
define void @rows(ptr %density, i64 %count, i64 %size, ptr %points, ptr %values, ptr %gradients, ptr %data, ptr %work) {
entry:
  br label %row
row:
  %i = phi i64 [0, %entry], [%next, %row]
  %start = mul i64 %i, %size
  %point = getelementptr double, ptr %points, i64 %start
  %gradient = getelementptr double, ptr %gradients, i64 %start
  %value = call double %density(ptr %point, ptr %gradient, ptr %data, ptr %work)
  %place = getelementptr double, ptr %values, i64 %i
  store double %value, ptr %place
  %next = add i64 %i, 1
  %more = icmp slt i64 %next, %count
  br i1 %more, label %row, label %done
done:
  ret void
}
"""
_ROWS_TYPE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64, *[ctypes.c_void_p] * 5)


class Coordinates(NamedTuple):
    """The unconstrained values are `centre + root @ z`, and the density is a function of z."""

    centre: Array
    root: Array


class Kernel:
    """`address` is that of `double density(double *point, double *gradient, double *data, double *work)`."""

    def __init__(
        self, program: Program, *, gradient: bool = True, jacobian: bool = True, coordinates: Coordinates | None = None
    ) -> None:
        self.size = dimension(program)
        graph, point = Graph(), Buffer(self.size)
        free = point if coordinates is None else _located(graph, point, coordinates)
        result = translate(graph, program, free, jacobian=jacobian)
        forward = [item for item in graph.tape if not isinstance(item, Node)]
        reverse: list[Statement] = []
        slopes = Buffer(0, summed=True)
        if gradient:
            reverse, slopes = differentiate(graph, result, point)
        memory = Memory()
        free_start, slopes_start = memory.buffer(point)[1], memory.buffer(slopes)[1]
        body, name, writer = schedule(forward, result, reverse, memory)
        self.source = SOURCE.format(
            declarations="\n".join(writer.declarations.values()),
            work=memory.sizes["work"],
            free=free_start,
            slopes=slopes_start,
            sums_bytes=8 * memory.sizes["sums"],
            point_bytes=8 * self.size,
            gradient_bytes=8 * slopes.size,
            body="\n".join(body),
            result=name,
        )
        for routine in sorted(writer.routines):
            provide(*routine)
        self._module = compiled(self.source)
        self.address = self._module.address("density")
        self.data = memory.data()
        self._work_size = memory.sizes["work"] + memory.sizes["sums"]

    def work_area(self) -> Array:
        """Calls that run at the same time need one each."""
        return aligned_zeros(self._work_size)

    def __call__(self, points: Array) -> tuple[Array, Array]:
        """The value and the gradient at each row. The gradient means nothing where the value is not finite."""
        points = np.ascontiguousarray(points, float)
        assert points.shape[1:] == (self.size,)
        values, gradients, work = np.empty(len(points)), np.empty(points.shape), self.work_area()
        if len(points):
            driver = compiled(ROWS)
            pointers = (array.ctypes.data for array in (points, values, gradients, self.data, work))
            _ROWS_TYPE(driver.address("rows"))(self.address, len(points), self.size, *pointers)
        return values, gradients


def _located(graph: Graph, point: Buffer, coordinates: Coordinates) -> Buffer:
    arrays, size = Arrays(graph), point.size

    def element(at: Sequence[Node]) -> Node:
        k = graph.counter(axis := graph.axis(size))
        loading = graph.read_data("@root", coordinates.root, [*at, k])
        move = graph.reduce("sum", axis, graph.op("multiply", loading, arrays.read(View(point, (size,)), k)))
        return graph.op("add", graph.read_data("@centre", coordinates.centre, at), move)

    return arrays.stored((size,), element).buffer
