"""A program's log density on the unconstrained scale, and its gradient."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ...numerics.arrays import Array
from ..evaluation.run import free_slices
from ..lowering.program import Program
from .kernel import Kernel

WORTH_COMPILING = 1_000_000  # numbers read, over all the points, at which leaving out the gradient pays

_KERNELS: WeakKeyDictionary[Program, dict[tuple[bool, bool], Kernel]] = WeakKeyDictionary()


def kernel_of(program: Program, *, gradient: bool = True, jacobian: bool = True) -> Kernel:
    kernels = _KERNELS.setdefault(program, {})
    if (gradient, jacobian) not in kernels:
        kernels[gradient, jacobian] = Kernel(program, gradient=gradient, jacobian=jacobian)
    return kernels[gradient, jacobian]


def log_density(program: Program, free: Array, *, jacobian: bool = True) -> Array:
    """At each row. It is -inf wherever it is not a finite number."""
    kernel = kernel_of(program, jacobian=jacobian)
    if len(free) * (len(kernel.data) + kernel.size) > WORTH_COMPILING:
        kernel = kernel_of(program, gradient=False, jacobian=jacobian)
    values = kernel(free)[0]
    return np.where(np.isfinite(values), values, -np.inf)


def value_and_gradient(program: Program, free: Array) -> tuple[Array, Array]:
    """The log density with its Jacobian, and its gradient, at each row."""
    return kernel_of(program)(free)


@dataclass(frozen=True)
class LogDensity:
    """What Newton's method needs of a program. Without the Jacobian it is the density of the declared parameters."""

    program: Program
    jacobian: bool = True

    @property
    def parameters(self) -> list[tuple[slice, int]]:
        program, slices = self.program, free_slices(self.program)
        return [
            (slices[step.name], program.shape(step.name)[-1] if step.event and not step.constraint else 0)
            for step in program.parameters
        ]

    def values(self, points: Array) -> Array:
        return log_density(self.program, points, jacobian=self.jacobian)

    def values_and_gradients(self, points: Array) -> tuple[Array, Array]:
        return kernel_of(self.program, jacobian=self.jacobian)(points)
