"""A model as a directed graph with plates."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from ..model.ir.expressions import Loop, Ref, Size, free_indexes, names_read, walk
from ..model.ir.notation import describe_loop
from ..model.ir.statements import (
    CensoredTime,
    Compound,
    Declaration,
    Draw,
    Factor,
    Statement,
    anonymous_size,
    base_dimension,
)

type Kind = Literal["parameter", "observed", "derived", "constant", "factor"]


@dataclass(frozen=True)
class Node:
    kind: Kind
    plates: frozenset[str]
    parents: tuple[str, ...] = ()
    family: str = ""


def model_graph(declaration: Declaration, given: Collection[str] = ()) -> dict[str, Node]:
    """`given` are the names in the data, which alone tell what a BUGS program observes."""
    declaration = declaration.as_written()
    statements: dict[str, list[Statement]] = {}
    for statement in declaration.statements:
        statements.setdefault(statement.target.name, []).append(statement)
    nodes = {}
    for name, writers in statements.items():
        draws = [writer for writer in writers if isinstance(writer, Draw | Compound)]
        variable = declaration.variable(name)
        role = variable.role if variable else ""
        kind: Kind = "factor" if isinstance(writers[0], Factor) else "derived"
        if draws:
            is_given = role == "observed" or (role == "node" and name in given) or isinstance(draws[0], CensoredTime)
            kind = "observed" if is_given else "parameter"
        parents = sorted(set().union(*(names_read(*writer.expressions()) for writer in writers)) - {name})
        loops = max((writer.loops for writer in writers), key=len)
        family = ", ".join(dict.fromkeys(writer.distribution.family for writer in draws))
        nodes[name] = Node(kind, frozenset(map(_plate, loops)), tuple(parents), family)
    for name in sorted({parent for node in nodes.values() for parent in node.parents} - nodes.keys()):
        nodes[name] = Node("constant", _plates_of_data(name, declaration))
    return _without_scaffolding(nodes, {v.name for v in declaration.variables if v.role == "prepared"})


def _plate(loop: Loop) -> str:
    if isinstance(loop.stop, Size) and loop.stop.axis is None:
        return _dimension(loop.stop.name)
    return describe_loop(loop).partition(" in ")[2]  # loops over one range share a plate, whatever their indexes


def _dimension(dim: str) -> str:
    return str(anonymous_size(dim) or base_dimension(dim))


def _plates_of_data(name: str, declaration: Declaration) -> frozenset[str]:
    if (variable := declaration.variable(name)) and variable.dims is not None:
        return frozenset(map(_dimension, variable.dims))
    uses = (
        frozenset(_plate(loop) for loop in statement.loops if loop.index in free_indexes(part))
        for statement in declaration.statements
        for expr in statement.expressions()
        for part in walk(expr)
        if isinstance(part, Ref) and part.name == name
    )
    return max(uses, key=len, default=frozenset())


def _without_scaffolding(nodes: Mapping[str, Node], prepared: Collection[str]) -> dict[str, Node]:
    """What only feeds the rest of the model is bypassed: its parents become its children's."""
    hidden = {name for name in prepared if name in nodes and nodes[name].kind == "derived"}

    def sources(name: str, seen: frozenset[str]) -> list[str]:
        parents = (parent for parent in nodes[name].parents if parent not in seen)
        return [p for parent in parents for p in (sources(parent, seen | {parent}) if parent in hidden else [parent])]

    return {
        name: Node(node.kind, node.plates, tuple(dict.fromkeys(sources(name, frozenset([name])))), node.family)
        for name, node in nodes.items()
        if name not in hidden
    }
