"""Spatial effects. The map comes with the data, as `adj` and `num`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ...errors import InputError, unknown
from ...model.builder import dist
from ...model.builder.term import Term, as_term, loops_over
from ...model.inputs import AREA_OF_ROW, MAP_LABELS, OF_A_MAP
from ...model.ir.annotations import Annotation
from ...model.ir.expressions import ZERO, Index, Loop, Over, Ref, Size
from ...model.ir.statements import ROW, Car, Distribution, Variable
from .syntax import Node

if TYPE_CHECKING:
    from .building import Builder

AREAL = {"icar": "ICAR", "bym2": "BYM2", "car": "CAR", "l1": "L1CAR"}  # the family of each term
AREA = "map area"  # the dimension


def area_column(node: Node) -> str:
    if len(node.parts) != 1 or node.parts[0].kind != "name":
        raise InputError(
            f"{node} should be {node.value}(area), or {node.value}(row) if the rows are in the map's order."
        )
    return node.parts[0].value


def _areas(builder: Builder, column: str) -> tuple[tuple[str, ...], Term]:
    """The map's labels, and each row's position among them."""
    inputs = builder.inputs
    model = builder.model
    codes = model.position() if column == ROW else builder.variables.column(column)
    if inputs is None:
        return ("1", "2"), Term(codes.expr, codes.dims)
    count = inputs.values["num"].size
    named = inputs.labels.get(MAP_LABELS)
    labels = (
        tuple(named[int(code)] for code in inputs.values[MAP_LABELS]) if named else tuple(map(str, range(1, count + 1)))
    )
    if column == ROW:
        if (rows := builder.variables.rows) != count:
            raise InputError(f"The data have {rows} rows, but the map has {count} areas.")
        model.declaration = replace(model.declaration, equal_sizes=(*model.declaration.equal_sizes, (AREA, ROW)))
        return labels, codes
    place = {label: position for position, label in enumerate(labels)}
    if absent := [label for label in inputs.labels[column] if label not in place]:
        raise InputError(f"{column} does not match the map. {unknown('area', absent[0], labels)}")
    builder.variables.fix_levels(column)
    return labels, as_term([place[label] for label in inputs.labels[column]])[Term(codes.expr, codes.dims)]


def areal_effect(builder: Builder, node: Node) -> Term:
    model = builder.model
    kind = node.value
    labels, area_of_row = _areas(builder, area_column(node))
    if AREA not in model.declaration.labels:
        if taken := sorted(builder.variables.names.intersection((*OF_A_MAP, AREA_OF_ROW))):
            raise InputError(f"{taken[0]} is the name of a part of the map. Give the column another name.")
        model.dimension(AREA, labels)
        model.extend([Variable("adj", "data"), Variable("num", "data")])
        area_of_row = model.derive(AREA_OF_ROW, area_of_row, reported=False)
    adj, num = (Over((Loop("k", ZERO, Size(name, 0)),), Ref(name, (Index("k"),))) for name in ("adj", "num"))
    name = builder.variables.new_name(f"b_{kind}")
    group = area_column(node)
    builder.group_counts[group] = len(labels)
    words = f"spatial effects by {group}"
    sd = builder.sd(
        f"sd_{kind}",
        f"var_{kind}",
        builder.effect_scale,
        f"b_{kind}" + ", given its neighbours" * (kind != "bym2"),
        words,
        group,
    )
    arguments = {"adj": adj, "num": num, "sd": sd.expr}
    if kind == "car":
        meaning = "dependence on the neighbours"
        about = Annotation("correlation", (meaning,), group=group)
        arguments["rho"] = builder.parameter("rho_car", dist.Uniform(lower=0, upper=1), meaning, about=about).expr
    elif kind == "bym2":
        meaning = "proportion of the variance that is spatial"
        about = Annotation("correlation", (meaning,), group=group)
        arguments["rho"] = builder.parameter("rho_bym2", dist.Beta(alpha=1, beta=1), meaning, about=about).expr
    target = Ref(name, (Index(AREA),))
    prior = Car(target=target, loops=loops_over((AREA,)), distribution=Distribution(AREAL[kind], arguments))
    model.extend([Variable(name, "derived", (AREA,), "effect of the area")], [prior])
    builder.annotate(name, Annotation("group effect", (words,), term=str(node), group=group))
    return model[name][area_of_row]
