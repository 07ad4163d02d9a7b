"""Spatial effects. The map comes with the data, as `adj` and `num`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ...errors import InputError, unknown
from ...model.builder import dist, fn
from ...model.builder.areal import Field
from ...model.builder.term import Term, as_term
from ...model.inputs import AREA_OF_ROW, MAP_LABELS, OF_A_MAP
from ...model.ir.annotations import Annotation
from ...model.ir.expressions import ZERO, Index, Loop, Over, Ref, Size
from ...model.ir.statements import ROW, Variable
from .syntax import Node

if TYPE_CHECKING:
    from .building import Builder

AREAL = ("icar", "bym2", "car", "l1")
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
    field = Field(
        name,
        adj,
        num,
        {*builder.variables.names, *(variable.name for variable in model.declaration.variables)},
        dims=(AREA,),
    )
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
    if kind == "car":
        meaning = "dependence on the neighbours"
        about = Annotation("correlation", (meaning,), group=group)
        rho = builder.parameter("rho_car", dist.Uniform(lower=0, upper=1), meaning, about=about)
        standard = field.by_neighbours(rho.expr)
    else:
        standard = field.intrinsic(power=1 if kind == "l1" else 2, scaled=kind == "bym2")
    effect = Term(standard(Index(AREA)), (AREA,))
    if kind == "bym2":
        meaning = "proportion of the variance that is spatial"
        about = Annotation("correlation", (meaning,), group=group)
        mixing = builder.parameter("rho_bym2", dist.Beta(alpha=1, beta=1), meaning, about=about)
        unstructured = field.independent()(Index(AREA))
        effect = fn.sqrt(mixing) * effect + fn.sqrt(1 - mixing) * Term(unstructured, (AREA,))
    model.extend(field.variables, field.statements)
    effects = model.derive(name, sd * effect, description="effect of the area")
    builder.annotate(name, Annotation("group effect", (words,), term=str(node), group=group))
    return effects[area_of_row]
