"""Where a graph's nodes and plates go, in inches. Parents lie above children, and a plate holds only its own nodes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, islice, permutations
from statistics import fmean

from ...analysis.graph import Node

ROW = 1.05
GAP = 0.22  # between nodes
MARGIN = 0.1  # between a plate and the one inside it
HALF_HEIGHT = 0.26  # of a node
MAX_ORDERS = 720

type Plates = frozenset[str]


@dataclass(frozen=True)
class Box:
    left: float
    right: float
    bottom: float
    top: float

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.bottom + self.top) / 2

    def meets(self, other: "Box", gap: float = 0) -> bool:
        overlaps_in_x = self.left < other.right + gap and other.left < self.right + gap
        return overlaps_in_x and self.bottom < other.top and other.bottom < self.top


def _box(x: float, row: int, width: float) -> Box:
    return Box(x - width / 2, x + width / 2, row * ROW - HALF_HEIGHT, row * ROW + HALF_HEIGHT)


def _rows(nodes: Mapping[str, Node], children: Mapping[str, list[str]]) -> dict[str, int]:
    """Counted upwards. A node lies just above its highest child, or if it has none just below its lowest parent."""
    rows: dict[str, int] = {}

    def row(name: str) -> int:
        if name not in rows:
            rows[name] = 0  # a recurrence through two names comes back here
            rows[name] = max((row(child) + 1 for child in children[name]), default=0)
        return rows[name]

    for name in nodes:
        row(name)
    derived_leaves = [
        name for name, node in nodes.items() if node.parents and not children[name] and node.kind == "derived"
    ]
    return rows | {name: min(rows[parent] for parent in nodes[name].parents) - 1 for name in derived_leaves}


def _runs(order: tuple[Plates, ...]) -> list[tuple[str, list[Plates]]]:
    """Each plate with a stretch of columns. Where three plates cross, one may have to be drawn in two pieces."""
    runs: list[tuple[str, list[Plates]]] = []
    for plate in sorted(frozenset().union(*order)):
        for position, column in enumerate(order):
            if plate in column:
                if not position or plate not in order[position - 1]:
                    runs.append((plate, []))
                runs[-1][1].append(column)
    return runs


def lay_out(nodes: Mapping[str, Node], widths: Mapping[str, float]) -> tuple[dict[str, Box], list[tuple[str, Box]]]:
    """Nodes with the same plates share a column. Those with none go wherever is free near their neighbours."""
    children = {name: [child for child, node in nodes.items() if name in node.parents] for name in nodes}
    rows = _rows(nodes, children)
    boxes: dict[str, Box] = {}
    links = [
        (nodes[a].plates, nodes[b].plates) for a in nodes for b in children[a] if nodes[a].plates and nodes[b].plates
    ]

    def cost(order: tuple[Plates, ...]) -> tuple[int, int]:
        return len(_runs(order)), sum(abs(order.index(a) - order.index(b)) for a, b in links)

    columns = sorted({node.plates for node in nodes.values() if node.plates}, key=sorted)
    order = min(islice(permutations(columns), MAX_ORDERS), key=cost)
    # A plate is wider than those of the smaller plates that it overlaps, so that no two edges coincide.
    runs = sorted(_runs(order), key=lambda run: len(run[1]))
    margins: list[float] = []
    for _, plate_columns in runs:
        inner = (margin for margin, (_, other) in zip(margins, runs, strict=False) if set(plate_columns) & set(other))
        margins.append(max(inner, default=0) + MARGIN)
    left = 0.0
    for column in order:
        members = [name for name, node in nodes.items() if node.plates == column]
        lines = {row: [name for name in members if rows[name] == row] for row in sorted({rows[n] for n in members})}
        lengths = {row: sum(widths[name] + GAP for name in line) - GAP for row, line in lines.items()}
        width = max(*lengths.values(), 0.075 * max(map(len, column)))
        for row, line in lines.items():
            x = left + (width - lengths[row]) / 2
            for name in sorted(line, key=lambda name: _preferred_x(boxes, children[name], left + width / 2)):
                boxes[name] = _box(x + widths[name] / 2, row, widths[name])
                x = x + widths[name] + GAP
        left += width + GAP + 2 * max(margins)
    plates = []
    for (plate, plate_columns), margin in zip(runs, margins, strict=True):
        inside = [box for name, box in boxes.items() if nodes[name].plates in plate_columns]
        spare = max(0, 0.075 * len(plate) - max(b.right for b in inside) + min(b.left for b in inside)) / 2
        x_range = min(b.left for b in inside) - margin - spare, max(b.right for b in inside) + margin + spare
        plates.append(
            (plate, Box(*x_range, min(b.bottom for b in inside) - 2.2 * margin, max(b.top for b in inside) + margin))
        )
    free = [name for name in nodes if name not in boxes]
    free.sort(key=lambda name: (not children[name] and bool(boxes), rows[name], _preferred_x(boxes, children[name], 0)))
    for name in free:
        x = _preferred_x(boxes, [*children[name], *nodes[name].parents], 0)
        taken = [*boxes.values(), *(box for _, box in plates)]
        candidates = (_box(x + 0.1 * side * step, rows[name], widths[name]) for step in count() for side in (1, -1))
        boxes[name] = next(box for box in candidates if not any(box.meets(other, GAP) for other in taken))
    return boxes, plates


def _preferred_x(boxes: Mapping[str, Box], neighbours: list[str], otherwise: float) -> float:
    return fmean([boxes[name].centre[0] for name in neighbours if name in boxes] or [otherwise])
