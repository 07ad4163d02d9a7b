"""The model's graph has the right arrows, and its plates hold the right nodes."""

from itertools import combinations

import pytest

import bayesbio as bb
from bayesbio.analysis.graph import model_graph
from bayesbio.cli import main
from bayesbio.report.figures.plates import lay_out

GROWTH = """model {
  for (i in 1:N) { for (j in 1:T) { y[i, j] ~ dnorm(mu[i, j], tau); mu[i, j] <- a[i] + b * x[j] } }
  for (k in 1:N) { a[k] ~ dnorm(m, 1) }
  m ~ dnorm(0, 1); b ~ dnorm(0, 1); tau ~ dgamma(1, 1)
}"""


def test_a_bugs_program():
    nodes = model_graph(bb.parse_bugs(GROWTH).declaration, {"y", "x"})
    result = {name: (node.kind, sorted(node.plates), sorted(node.parents)) for name, node in nodes.items()}
    assert result == {
        "y": ("observed", ["1:N", "1:T"], ["mu", "tau"]),
        "mu": ("derived", ["1:N", "1:T"], ["a", "b", "x"]),
        "a": ("parameter", ["1:N"], ["m"]),
        "x": ("constant", ["1:T"], []),
        **dict.fromkeys(("m", "b", "tau"), ("parameter", [], [])),
    }


@pytest.mark.parametrize("name", ["program", "coal-mining", "lip-cancer", "toenail", "growth"])
def test_plates_hold_their_own_nodes_and_no_others(name):
    nodes = model_graph((bb.parse_bugs(GROWTH) if name == "program" else bb.case(name).model).declaration)
    boxes, plates = lay_out(nodes, dict.fromkeys(nodes, 0.8))
    assert not any(a.meets(b) for a, b in combinations(boxes.values(), 2))
    for node_name, node in nodes.items():
        assert {plate for plate, box in plates if box.meets(boxes[node_name])} == node.plates
        assert all(boxes[parent].bottom > boxes[node_name].top for parent in node.parents)


def test_show_draws_it(tmp_path):
    assert main(["show", "stroke", "--plot", str(tmp_path / "graph.png")]) == 0
    assert (tmp_path / "graph.png").read_bytes().startswith(b"\x89PNG")
    assert {"theta", "Beta", "events", "n"} <= {text.get_text() for text in bb.graph("stroke").axes[0].texts}
