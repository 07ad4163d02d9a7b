"""Each row of the data meets its own area of the map."""

import json

import numpy as np
import pytest
from helpers import bugs, plan_of

from bayesbio.api import calls
from bayesbio.data import read
from bayesbio.errors import InputError

CAR = "b[1:3] ~ car.normal(adj[], weights[], num[], 1); for (i in 1:3) { y[i] ~ dnorm(b[i], 1) }"


def neighbour_counts(*sources):
    return plan_of(bugs(CAR), list(sources)).problem.inputs.values["num"].tolist()


@pytest.mark.parametrize("labels", ["Gent Aalst Brugge", "30 4 100", "01003 01001 01005"])
def test_edges_take_the_order_of_the_rows(saved, labels):
    end, other_end, middle = labels.split()
    edges = saved(f"from,to\n{middle},{other_end}\n{middle},{end}\n", "edges.csv")
    assert neighbour_counts(saved(f"place,y\n{end},1\n{other_end},2\n{middle},4\n"), edges) == [1, 1, 2]
    with pytest.raises(InputError, match="no order"):
        neighbour_counts({"y": [1, 2, 4]}, edges)
    with pytest.raises(InputError, match="no order"):
        calls.plan("y ~ icar(row)", None, False, {"data": [{"y": [1, 2, 4]}, edges]})
    by_label = {"y": [1, 2, 4, 3], "place": [end, middle, other_end, end]}
    assert calls.plan("y ~ icar(place)", None, False, {"data": [by_label, edges]})


@pytest.mark.parametrize("first", [0, 1, 9])
def test_edges_between_consecutive_numbers_are_in_their_order(saved, first):
    edges = saved(f"from,to\n{first + 2},{first + 1}\n{first + 2},{first}\n")
    assert neighbour_counts({"y": [1, 2, 4]}, edges) == [1, 1, 2]


def test_rows_that_contradict_the_order_of_a_map_are_refused(saved):
    gal = saved("3\na 1\nb\nb 2\na c\nc 1\nb\n", "m.gal")
    assert neighbour_counts({"y": [1, 2, 4], "place": list("abc")}, gal) == [1, 2, 1]
    with pytest.raises(InputError, match="not in the order of the map"):
        neighbour_counts({"y": [1, 2, 4], "place": list("bac")}, gal)


def square(x, y=0):
    return np.array([[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]], float)


def test_the_numbers_of_s_plus_polygons_give_their_order(saved):
    outlines = "NA NA NA\n".join(
        "".join(f"{name} {x} {y}\n" for x, y in square(at)) for at, name in enumerate(["west", "mid", "east"])
    )
    areas = read(saved(f"map:3\n2 west\n3 mid\n1 east\n{outlines}END\n"))
    assert list(areas["map_labels"].cells) == ["east", "west", "mid"]
    assert list(areas["num"].cells) == [1, 1, 2]


@pytest.mark.parametrize(("origin", "size", "noise"), [(0, 1, 1e-12), (0, 1, 1e-6), (50, 0.1, 2e-6), (5e6, 1e3, 0.1)])
def test_vertices_that_differ_by_round_off_are_shared(saved, origin, size, noise):
    rng = np.random.default_rng(0)
    squares = [square(x, y) for x in range(3) for y in range(3)] + [square(3.005)]  # the last is across a strait
    rings = [origin + size * ring + rng.uniform(-noise, noise, ring.shape) for ring in squares]
    features = [{"geometry": {"type": "Polygon", "coordinates": [ring.tolist()]}} for ring in rings]
    counts = read(saved(json.dumps({"features": features}), "m.geojson"))["num"].cells
    assert list(counts[:9]) == [3, 5, 3, 5, 8, 5, 3, 5, 3]
    assert counts[9] == 0
