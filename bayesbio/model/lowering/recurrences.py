"""Finds an order for the points of statements that read their own results."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ...errors import InputError
from ...numerics.arrays import Array
from ..binding.checks import located
from ..binding.dependencies import Dependencies, PointGraph

MAX_STAGES = 200  # each stage is a loop of its own in the generated source


@dataclass(frozen=True)
class Stage:
    """Consecutive turns in which the same statements each compute the same number of points."""

    turns: int
    points: dict[int, Array]  # for each statement, in the order in which they run: a row of points for each turn


def stages(dependencies: Dependencies, group: list[int]) -> list[Stage]:
    graph = PointGraph(dependencies, group)
    # The first pass only learns which statement can start first, so that in the second each turn advances them all.
    order = list(dict.fromkeys(number for turn in _turns(graph, group) for number in turn))
    ordered_stages = []
    for widths, run in groupby(_turns(graph, order), key=lambda turn: [(n, len(points)) for n, points in turn.items()]):
        turns = list(run)
        ordered_stages.append(
            Stage(len(turns), {number: np.array([turn[number] for turn in turns]) for number, _ in widths})
        )
    if len(ordered_stages) > MAX_STAGES:
        with located(statement := dependencies.statements[group[0]]):
            raise InputError(
                f"The recurrence for {statement.target.name} is too irregular: its number of parallel steps "
                f"changes {len(ordered_stages)} times, and the limit is {MAX_STAGES}."
            )
    return ordered_stages


def _turns(graph: PointGraph, order: list[int]) -> Iterator[dict[int, list[int]]]:
    """Kahn's algorithm. In each turn, each statement computes all its points that are ready by then."""
    by_tail = np.argsort(graph.tails, kind="stable")
    heads = graph.heads[by_tail].tolist()
    ends = np.searchsorted(graph.tails[by_tail], np.arange(graph.size + 1)).tolist()
    waiting = np.bincount(graph.heads, minlength=graph.size).tolist()
    owner = [number for number, nodes in graph.nodes.items() for _ in range(nodes.start, nodes.stop)]
    ready: dict[int, list[int]] = {number: [] for number in order}

    def release(node: int) -> None:
        if node < graph.first_key:
            ready[owner[node]].append(node)
        else:
            finish(node)

    def finish(node: int) -> None:
        for head in heads[ends[node] : ends[node + 1]]:
            waiting[head] -= 1
            if not waiting[head]:
                release(head)

    for node in [node for node, count in enumerate(waiting) if not count]:
        release(node)
    while any(ready.values()):
        turn = {}
        for number in order:
            if nodes := sorted(ready[number]):
                ready[number] = []
                turn[number] = [node - graph.nodes[number].start for node in nodes]
                for node in nodes:
                    finish(node)
        yield turn
