"""Maps, as GeoBUGS's `adj`, `num` and `weights`, with the areas' labels and outlines where a file has them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise

import numpy as np

from bayesbio.data.dataset import Column, Dataset, Wanted, fold, quoted, tidy
from bayesbio.data.labels import spelled_out, to_groups
from bayesbio.errors import InputError, unknown
from bayesbio.model.inputs import MAP_LABELS, MAP_OUTLINE
from bayesbio.numerics.arrays import Array

EDGE_COLUMNS = (("from", "to"), ("node1", "node2"))
_POLYGONS = re.compile(r"\s*map\s*:\s*(\d+)", re.IGNORECASE)

type Rings = Sequence[tuple[str, Array]]  # each with the label of its area


class Map(Dataset):
    """A table of edges keeps them in `edges`, because it lists its areas in no order of its own."""

    edges: Mapping[str, Iterable[str]] | None = None

    @property
    def labels(self) -> list[str]:
        return list(self[MAP_LABELS].cells)

    def in_order(self, labels: Sequence[str]) -> "Map":
        assert self.edges is not None
        return _dataset({label: self.edges[label] for label in labels}, self.source)


def numbers_from(first: int, count: int) -> list[str]:
    return [str(first + k) for k in range(count)]


def _dataset(neighbours: Mapping[str, Iterable[str]], source: str, *more: Column, numbered: bool = True) -> Map:
    """Areas that are called 1 to n come in that order, whatever the file's."""
    labels = list(neighbours)
    if numbered and set(labels) == set(ordered := numbers_from(1, len(labels))):
        labels = ordered
    number = {label: place + 1 for place, label in enumerate(labels)}
    for label, others in neighbours.items():
        if unknown_areas := [other for other in others if other not in number]:
            raise InputError(
                f"{source}: {quoted(label)} has the neighbour {quoted(unknown_areas[0])}, which is no area."
            )
    lists = [sorted(number[other] for other in neighbours[label]) for label in labels]
    if not (adj := np.array([other for adjacent in lists for other in adjacent], float)).size:
        raise InputError(f"{source}: no two areas are neighbours.")
    values = {"adj": adj, "num": np.array(list(map(len, lists)), float), "weights": np.ones(len(adj))}
    values |= {"sumNumNeigh": np.array(float(len(adj))), MAP_LABELS: np.array(labels, object)}
    return Map(source, [*(Column(name, source, cells) for name, cells in values.items()), *more])


def read_gal(text: str, source: str) -> Dataset:
    """GeoDa's and spdep's format: a header, then each area's label and count, followed by its neighbours."""
    header, _, rest = text.strip().partition("\n")
    counted = header.split()[:2][-1]
    words = rest.split()
    neighbours = dict[str, list[str]]()
    at = 0
    while at < len(words):
        label = words[at]
        count = "".join(words[at + 1 : at + 2])
        if not count.isdecimal() or label in neighbours or at + 2 + int(count) > len(words):
            raise InputError(f"{source}: the entry of area {quoted(label)} is repeated, or miscounts its neighbours.")
        neighbours[label] = words[at + 2 : at + 2 + int(count)]
        at = at + 2 + int(count)
    if counted != str(len(neighbours)):
        raise InputError(f"{source}: the first line promises {counted} areas, but {len(neighbours)} follow.")
    return _dataset(neighbours, source)


def from_edges(table: Dataset, wanted: Wanted) -> Dataset:
    """A table of `from` and `to` is a map. A pair may stand once or both ways, and an island has no `to`."""
    names = {fold(name): name for name in table}
    ends = next(([table[names[end]] for end in pair] for pair in EDGE_COLUMNS if names.keys() >= set(pair)), None)
    if ends is None or wanted.count_in(table):
        return table
    if "weight" in names:
        raise InputError(f"{table.source}: every edge has the weight 1, so remove the column '{names['weight']}'.")
    neighbours: dict[str, set[str]] = {}
    for row, (first, second) in enumerate(zip(*map(spelled_out, ends), strict=True)):
        if first is None or first == second:
            raise ends[0].error("an edge needs two different areas.", row)
        neighbours.setdefault(first, set())
        if second is not None:
            neighbours[first].add(second)
            neighbours.setdefault(second, set()).add(first)
    natural_order = to_groups(Column("from", table.source, np.array(list(neighbours), object)))[1]
    areas = _dataset({label: neighbours[label] for label in natural_order}, table.source)
    areas.edges = neighbours
    return areas


def _from_rings(labels: Sequence[str], rings: Rings, source: str) -> Dataset:
    """Areas that share a vertex are neighbours."""
    if len(set(labels)) < len(labels):
        twice = next(label for label in labels if labels.count(label) > 1)
        raise InputError(f"{source}: two areas are called {quoted(twice)}.")
    if any(ring.ndim != 2 or ring.shape[1] != 2 or not np.isfinite(ring).all() for _, ring in rings) or not rings:
        raise InputError(f"{source}: an outline is not a list of points.")
    place = {label: number for number, label in enumerate(labels)}
    outline = np.vstack(
        [np.c_[np.tile([place[label], k], (len(ring), 1)), ring] for k, (label, ring) in enumerate(rings)]
    )
    neighbours: dict[str, set[str]] = {label: set() for label in labels}
    for first, second in _touching(outline[:, 0].astype(int), outline[:, 2:]):
        neighbours[labels[first]].add(labels[second])
        neighbours[labels[second]].add(labels[first])
    return _dataset(neighbours, source, Column(MAP_OUTLINE, source, outline), numbered=False)


def _touching(areas: Array, points: Array) -> list[list[int]]:
    """The pairs of areas that have a vertex in common, apart from round-off.

    That is the error of single precision, or a millionth of the map's width, but never a large part of a usual edge.
    """
    from scipy.spatial import KDTree

    edge_lengths = np.abs(np.diff(points, axis=0)).max(axis=1)[np.diff(areas) == 0]
    usual_edge = np.median(edge_lengths[edge_lengths > 0]) if edge_lengths.any() else 0.0
    tolerance = min(max(2e-7 * np.abs(points).max(), 1e-6 * np.ptp(points, axis=0).max()), 0.01 * usual_edge)
    vertices = np.unique(np.c_[areas, points], axis=0)
    close = KDTree(vertices[:, 1:]).query_pairs(tolerance, p=np.inf, output_type="ndarray")
    pairs = vertices[close, 0].astype(int)
    return list(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0).tolist())


def looks_like_polygons(text: str) -> bool:
    return bool(_POLYGONS.match(text))


def read_polygons(text: str, source: str) -> Dataset:
    """The S-Plus format of GeoBUGS: `map: n`, the numbered labels, then a label, x and y on each line."""
    lines = [line.split() for line in text.splitlines()[text[: text.index(":")].count("\n") + 1 :]]
    numbered = sorted((int(words[0]), words[1]) for words in lines if len(words) == 2 and words[0].isdecimal())
    if repeated := [first[0] for first, second in pairwise(numbered) if first[0] == second[0]]:
        raise InputError(f"{source}: two areas have the number {repeated[0]}.")
    labels = [label for _, label in numbered]
    try:
        groups = groupby((words for words in lines if len(words) == 3), key=lambda words: words[0])
        rings = [
            (label, np.array([words[1:] for words in vertices], float)) for label, vertices in groups if label != "NA"
        ]
    except ValueError as error:
        raise InputError(f"{source}: a coordinate is not a number ({error}).") from None
    if incomplete := set(labels).symmetric_difference(label for label, _ in rings):
        raise InputError(f"{source}: the area {quoted(min(incomplete))} needs both a numbered label and an outline.")
    return _from_rings(labels, rings, source)


def read_geojson(text: str, source: str, label: str | None) -> Dataset:
    """The areas are named by the property `label`, or else by their ids, or else by their places."""
    try:
        features = json.loads(text)["features"]
        labels = list[str]()
        rings = list[tuple[str, Array]]()
        for number, feature in enumerate(features, 1):
            if label is not None and label not in (properties := feature.get("properties") or {}):
                raise unknown(f"property of {source}", label, properties)
            labels.append(tidy(str(feature.get("id", number) if label is None else properties[label])))
            shape = feature["geometry"]
            polygons = {"Polygon": [shape["coordinates"]], "MultiPolygon": shape["coordinates"]}[shape["type"]]
            rings += [(labels[-1], np.array(ring, float)[:, :2]) for polygon in polygons for ring in polygon]
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{source} is not a GeoJSON collection of polygons: {error!r}.") from None
    return _from_rings(labels, rings, source)
