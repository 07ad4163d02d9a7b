"""The factor graph and the roles, on a model that is small enough to read them off."""

import pytest
from helpers import plan_of

from bayesbio.compiler.structure.graph import FactorGraph, VariableGraph
from bayesbio.compiler.structure.roles import are_lone_scales, dispersions, group_scales

PROGRAM = """tau ~ dgamma(1, 1); s <- 1 / sqrt(tau); t ~ dunif(0, 1); c ~ dnorm(0, 1 / t); v ~ dgamma(1, 1)
    for (j in 1:3) { b[j] ~ dnorm(0, 1 / (s * s)) }
    for (i in 1:3) { m[i] <- b[i] + c * i; y[i] ~ dnorm(m[i], v) }"""


@pytest.fixture(scope="module")
def bound():
    return plan_of(PROGRAM, {"y": [1, 2, 4]}).problem.bound


def test_parents_blankets_and_descendants(bound):
    graph = FactorGraph(bound)
    assert graph.names(graph.parameters(graph.parents(graph.writers("y")))) == {"b", "c", "v"}
    assert graph.names(graph.blanket(graph.writers("tau"))) == {"tau", "s", "b"}
    assert graph.changing(graph.writers("c")) == {"c", "m"}
    assert graph.names(graph.descendants(graph.writers("t"))) == {"t", "c", "m", "y"}
    assert graph.names(graph.descendants(graph.writers("t"), stopping_at=graph.writers("c"))) == {"t", "c"}


def test_the_graph_of_names(bound):
    statements = bound.declaration.statements
    assert VariableGraph(statements).ancestors(["b"]) == {"b", "s", "tau"}
    assert VariableGraph(statements).descendants(["tau"]) == {"tau", "s", "b", "m", "y"}
    assert VariableGraph.of_definitions(statements).descendants(["tau"]) == {"tau", "s"}


def test_roles(bound):
    assert (group_scales(bound), dispersions(bound)) == ({"tau", "t"}, {"tau", "t", "v"})
    assert (are_lone_scales({"t"}, bound), are_lone_scales({"tau"}, bound)) == (True, False)
