"""Ordering a dependency graph that may have cycles."""

from collections.abc import Hashable, Iterable, Mapping


def components[T: Hashable](needs: Mapping[T, Iterable[T]]) -> list[list[T]]:
    """The strongly connected components, each after those that it needs and otherwise in the order given.

    This is Tarjan's algorithm. Needs that are not keys are ignored.
    """
    rank = {node: position for position, node in enumerate(needs)}
    edges = {node: sorted({n for n in needed if n in rank}, key=rank.__getitem__) for node, needed in needs.items()}
    entered: dict[T, int] = {}
    low: dict[T, int] = {}  # of the nodes that belong to no finished component
    found = []
    for root in needs:
        path = [] if root in entered else [(root, iter(edges[root]))]
        while path:
            node, rest = path[-1]
            if node not in entered:
                entered[node] = low[node] = len(entered)
            if (ahead := next((other for other in rest if other not in entered), None)) is not None:
                path.append((ahead, iter(edges[ahead])))
                continue
            path.pop()
            low[node] = min(low[other] for other in (node, *edges[node]) if other in low)
            if low[node] == entered[node]:
                members = [low.popitem()[0]]
                while members[-1] != node:
                    members.append(low.popitem()[0])
                found.append(sorted(members, key=rank.__getitem__))
    return found


def reachable[T: Hashable](roots: Iterable[T], edges: Mapping[T, Iterable[T]]) -> set[T]:
    seen, pending = set(), list(roots)
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            pending.extend(edges.get(node, ()))
    return seen
