"""The model's directed acyclic graph, with a plate around what repeats."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, FancyArrowPatch, Patch, Rectangle

from ...analysis.graph import Node, model_graph
from ...errors import InputError
from ...inference.problem import Problem
from ...model.ir.statements import Declaration
from ..outputs import PICTURES, PathLike, checked_output
from . import save
from .canvas import GREY, Picture, plain, with_fonts
from .plates import Box, lay_out

MAX_NODES = 120
_NODE_STYLES: dict[str, tuple[str, dict[str, Any]]] = {
    "parameter": ("stochastic", {"facecolor": "white", "edgecolor": "black"}),
    "observed": ("observed", {"facecolor": "#c9ced6", "edgecolor": "black"}),
    "derived": ("deterministic", {"facecolor": "white", "edgecolor": "black", "linestyle": "--"}),
    "constant": ("constant", {"facecolor": "#eef0f3", "edgecolor": GREY}),
    "factor": ("log-density term", {"facecolor": "#c9ced6", "edgecolor": "black", "linestyle": ":"}),
}


def draw_graph(title: str, declaration: Declaration, problem: Problem | None, path: PathLike | None = None) -> Figure:
    target = None if path is None else checked_output(path, PICTURES)
    nodes = model_graph(declaration, problem.inputs.values if problem else ())
    if not 0 < len(nodes) <= MAX_NODES:
        raise InputError(f"A graph can show from 1 to {MAX_NODES} quantities, and this model has {len(nodes)}.")
    figure = _figure(title, nodes)
    if target:
        save(figure, target)
    return figure


def _figure(title: str, nodes: Mapping[str, Node]) -> Figure:
    names = {name: plain(name, 24, 1) for name in nodes}
    widths = {name: 0.36 + max(0.082 * len(names[name]), 0.062 * len(node.family), 0.2) for name, node in nodes.items()}
    boxes, plates = lay_out(nodes, widths)
    edges = np.array([list(vars(box).values()) for box in (*boxes.values(), *(box for _, box in plates))])
    middle = (edges[:, 0].min() + edges[:, 1].max()) / 2
    width = max(np.ptp(edges[:, :2]) + 0.8, 5.6)
    bottom, top = edges[:, 2].min() - 0.55, edges[:, 3].max() + 0.6
    figure = Picture((width, top - bottom), facecolor="white")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(middle - width / 2, middle + width / 2), ylim=(bottom, top))
    axes.set_axis_off()
    for label, box in plates:
        axes.add_patch(_rectangle(box, fill=False, edgecolor="#0072B2", linewidth=0.8))
        text = plain(label, 40, 1)
        axes.text(box.right - 0.05, box.bottom + 0.03, text, ha="right", va="bottom", size=8, color="#0072B2")
    shapes: dict[str, Patch] = {}
    for name, node in nodes.items():
        box = boxes[name]
        style = _NODE_STYLES[node.kind][1] | {"linewidth": 0.9, "zorder": 3}
        oval = Ellipse(box.centre, box.right - box.left, box.top - box.bottom, **style)
        shapes[name] = axes.add_patch(_rectangle(box, 0.09, **style) if node.kind in ("constant", "factor") else oval)
        x, y = box.centre
        axes.text(x, y + 0.06 * bool(node.family), names[name], ha="center", va="center", size=9.5, zorder=4)
        axes.text(x, y - 0.1, node.family, ha="center", va="center", size=7, color="#444", zorder=4)
    for name, node in nodes.items():
        for parent in node.parents:
            arrow = FancyArrowPatch(
                boxes[parent].centre,
                boxes[name].centre,
                patchA=shapes[parent],
                patchB=shapes[name],
                arrowstyle="-|>",
                mutation_scale=9,
                connectionstyle=f"arc3,rad={_bend(parent, name, boxes)}",
                color="#444",
                linewidth=0.7,
            )
            axes.add_patch(arrow)
    figure.text(
        0.1 / width, 1 - 0.1 / (top - bottom), plain(title, int(width * 10), 1), va="top", size=11, weight="bold"
    )
    kinds = {node.kind for node in nodes.values()}
    legend = [
        Patch(label=label, linewidth=0.8, **style) for kind, (label, style) in _NODE_STYLES.items() if kind in kinds
    ]
    figure.legend(handles=legend, loc="lower center", ncols=len(legend), frameon=False, fontsize=8)
    return with_fonts(figure)


def _rectangle(box: Box, inset: float = 0, **style: Any) -> Rectangle:
    return Rectangle((box.left, box.bottom + inset), box.right - box.left, box.top - box.bottom - 2 * inset, **style)


def _bend(parent: str, child: str, boxes: Mapping[str, Box]) -> float:
    """The slightest curve that stays in the picture and passes behind the fewest other nodes."""
    start, end = np.array(boxes[parent].centre), np.array(boxes[child].centre)
    t = np.linspace(0, 1, 60)[:, None]  # the parameter of a quadratic Bezier curve
    others = [box for name, box in boxes.items() if name not in (parent, child)]

    def hidden(bend: float) -> int:
        control = (start + end) / 2 + bend * (end - start)[::-1] * (1, -1)
        x, y = ((1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end).T
        beyond = bool(y.max() > max(box.top for box in boxes.values()) + 0.25)
        return 3 * beyond + sum(
            ((b.left - 0.04 < x) & (x < b.right + 0.04) & (b.bottom < y) & (y < b.top)).any() for b in others
        )

    return min((side * step / 10 for step in range(8) for side in (1, -1)), key=hidden)
