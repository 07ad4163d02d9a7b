"""Ordering a dependency graph that may have cycles."""

from collections.abc import Hashable, Iterable, Mapping


def components[T: Hashable](needs: Mapping[T, Iterable[T]]) -> list[list[T]]:
    """The strongly connected components, each after those that it needs and otherwise in the order given.

    This is Tarjan's algorithm. Needs that are not keys are ignored.
    """
    rank = {node: position for position, node in enumerate(needs)}
    edges = {node: sorted({n for n in needed if n in rank}, key=rank.__getitem__) for node, needed in needs.items()}
    entered: dict[T, int] = {}
    low_link: dict[T, int] = {}  # of the nodes that belong to no finished component
    finished = []
    for root in needs:
        path = [] if root in entered else [(root, iter(edges[root]))]
        while path:
            node, rest = path[-1]
            if node not in entered:
                entered[node] = low_link[node] = len(entered)
            if (unvisited := next((other for other in rest if other not in entered), None)) is not None:
                path.append((unvisited, iter(edges[unvisited])))
                continue
            path.pop()
            low_link[node] = min(low_link[other] for other in (node, *edges[node]) if other in low_link)
            if low_link[node] == entered[node]:
                members = [low_link.popitem()[0]]
                while members[-1] != node:
                    members.append(low_link.popitem()[0])
                finished.append(sorted(members, key=rank.__getitem__))
    return finished


def reachable[T: Hashable](roots: Iterable[T], edges: Mapping[T, Iterable[T]]) -> set[T]:
    seen = set()
    pending = list(roots)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending.extend(edges.get(node, ()))
    return seen
