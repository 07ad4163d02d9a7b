"""Checks on the statements taken together: nothing is undefined, and nothing depends on itself."""

import numpy as np

from ...errors import InputError
from ..ir.statements import Factor
from .bound import Bound
from .checks import located
from .dependencies import PointGraph


def check_definitions(bound: Bound) -> None:
    """Every element that is read has a value."""
    dependencies = bound.dependencies
    for statement, reads in zip(bound.statements, dependencies.reads, strict=True):
        for read in reads:
            owner = dependencies.owner.get(read.name, np.full(read.elements.max(initial=0) + 1, -1))
            if len(undefined := read.elements[owner[read.elements] < 0]):
                with located(statement):
                    place = bound.element_place(read.name, int(undefined[0]))
                    raise InputError(f"{place} is used, but neither the model nor the data give it a value.")


def check_cycles(bound: Bound) -> None:
    for group in bound.dependencies.groups:
        if bound.dependencies.is_cyclic(group):
            _refuse_cycles(bound, group)


def _refuse_cycles(bound: Bound, group: list[int]) -> None:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = PointGraph(bound.dependencies, group)
    matrix = coo_array((np.ones(len(graph.tails)), (graph.tails, graph.heads)), shape=(graph.size, graph.size))
    _, component = connected_components(matrix, connection="strong")
    on_cycle = np.bincount(component)[component] > 1
    for member in group:
        if len(points := np.flatnonzero(on_cycle[graph.nodes[member]])):
            statement = bound.statements[member]
            assert not isinstance(statement, Factor)
            with located(statement):
                element = int(bound.dependencies.writes[member][points[0], 0])
                raise InputError(f"{bound.element_name(statement.target.name, element)} depends on itself.")
