"""Reverse-mode differentiation: adds to a graph the statements that compute the gradient of one of its nodes.

The *adjoint* of a node is the derivative of the result in it. It is itself a node, so it shares whatever it can with
the result. A node that is used inside a loop on which it does not depend gets the sum of its adjoints over that loop.
"""

import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

from ..tables.derivatives import partial_derivatives
from .graph import Address, Axis, Buffer, Graph, Inversion, Node, Statement, View, Write

type Nest = tuple[Axis, ...]


class Adjoint(NamedTuple):
    node: Node
    # Whether it may be exactly zero, as in a branch that was not taken. There the derivative may be infinite or NaN.
    may_vanish: bool


def differentiate(graph: Graph, result: Node, parameters: Buffer) -> tuple[list[Statement], Buffer]:
    """The statements to run after those that the graph has, and the buffer in which they leave the gradient."""
    return _Reversal(graph).run(result, parameters)


class _Reversal:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.adjoints: dict[Node, dict[Nest, Adjoint]] = defaultdict(dict)
        self.buffers: dict[Buffer, Buffer] = {}

    def run(self, result: Node, parameters: Buffer) -> tuple[list[Statement], Buffer]:
        graph = self.graph
        forward = list(graph.tape)
        self.add(result, (), Adjoint(graph.number(1), False))
        for item in reversed(forward):
            if isinstance(item, Node):
                for nest, adjoint in self.adjoints.pop(item, {}).items():
                    self.propagate(item, nest, adjoint)
            elif isinstance(item, Inversion):
                item.reverse(self.view)
            elif self.is_used(item):
                self.add(item.value, item.axes, Adjoint(graph.load(self.address(item.address)), True))
        return [item for item in graph.tape[len(forward) :] if not isinstance(item, Node)], self.buffer(parameters)

    def is_used(self, write: Write) -> bool:
        """In a recurrence the use may come earlier in the text, in a later turn."""
        buffer = write.address.buffer
        return buffer.active and (buffer in self.buffers or any(axis.sequential for axis in write.axes))

    def buffer(self, primal: Buffer) -> Buffer:
        if primal not in self.buffers:
            self.buffers[primal] = Buffer(primal.size, active=False, summed=True)
        return self.buffers[primal]

    def address(self, primal: Address) -> Address:
        return replace(primal, buffer=self.buffer(primal.buffer))

    def view(self, primal: View) -> View:
        return replace(primal, buffer=self.buffer(primal.buffer))

    def add(self, node: Node, nest: Nest, adjoint: Adjoint) -> None:
        if not node.active:
            return
        depth = max((at + 1 for at, axis in enumerate(nest) if axis in node.axes), default=0)
        total, nest = self.graph.total(nest[depth:], adjoint.node), nest[:depth]
        if (earlier := self.adjoints[node].get(nest)) is not None:
            total = self.graph.op("add", earlier.node, total)
        self.adjoints[node][nest] = Adjoint(total, adjoint.may_vanish and (earlier is None or earlier.may_vanish))

    def scaled(self, adjoint: Adjoint, derivative: Node, *, may_vanish: bool = False) -> Adjoint:
        product = self.graph.op("multiply", adjoint.node, derivative)
        if adjoint.may_vanish and derivative.values is None:
            product = self.graph.op("where", adjoint.node, product, 0)
        return Adjoint(product, adjoint.may_vanish or may_vanish)

    def propagate(self, node: Node, nest: Nest, adjoint: Adjoint) -> None:
        graph = self.graph
        if node.address is not None:
            graph.write(nest, self.address(node.address), adjoint.node)
        elif node.axis is not None:
            derivative = self.in_each_term(node, node.axis)
            self.add(node.args[0], (*nest, node.axis), self.scaled(adjoint, derivative, may_vanish=node.op != "sum"))
        elif node.op == "where":
            condition, chosen, other = node.args
            if other.constant == -math.inf and adjoint.node.values is not None:
                self.add(chosen, nest, adjoint)  # where the density is zero, the gradient is not used
                return
            self.add(chosen, nest, Adjoint(graph.op("where", condition, adjoint.node, 0), True))
            self.add(other, nest, Adjoint(graph.op("where", condition, 0, adjoint.node), True))
        else:
            names, derivatives = partial_derivatives(node.op)
            arguments = dict(zip(names, (node, *node.args), strict=True))
            may_vanish = node.op in ("exp", "logaddexp", "maximum", "minimum", "softplus", "inv_logit")
            for arg, formula in zip(node.args, derivatives, strict=True):
                if arg.active:
                    self.add(arg, nest, self.scaled(adjoint, graph.apply(formula, arguments), may_vanish=may_vanish))

    def in_each_term(self, reduction: Node, axis: Axis) -> Node:
        """The derivative of a reduction in each of its terms."""
        graph, (term,) = self.graph, reduction.args
        if reduction.op == "sum":
            return graph.number(1)
        if reduction.op == "prod":
            is_zero = graph.op("equal", term, 0)
            nonzero = graph.op("where", is_zero, 1, term)
            no_other_zero = graph.op("equal", graph.reduce("sum", axis, is_zero), is_zero)
            return graph.op("where", no_other_zero, graph.op("divide", graph.reduce("prod", axis, nonzero), nonzero), 0)
        is_extreme = graph.op("equal", term, reduction)
        return graph.op("divide", is_extreme, graph.reduce("sum", axis, is_extreme))
