import pytest
from scipy import stats

import bayesbio as bb
from bayesbio import dist
from bayesbio.frontends.queries import parse_event
from bayesbio.model.ir.expressions import names_read
from bayesbio.model.keys import ElementKey

KEYS = ["b[(0, 10],x]", "b[[10, 20),x]", "b[Leeds, north,y]", "b[plain,y]"]


@pytest.mark.parametrize(
    ("key", "variable", "subscript"),
    [("theta", "theta", ""), ("b[2,3]", "b", "2,3"), ("b[[0, 5]]", "b", "[0, 5]"), ("b[a[1]]", "b", "a[1]")],
)
def test_a_key_gives_its_variable_and_its_whole_subscript(key, variable, subscript):
    parsed = ElementKey(key)
    assert (parsed.variable, parsed.subscript, parsed.has_subscript) == (variable, subscript, bool(subscript))
    assert ElementKey.spell(variable, [subscript] if subscript else []) == key
    assert parsed.with_variable("c") == "c" + key[len(variable) :]


@pytest.mark.parametrize(
    ("typed", "position"),
    [
        *zip(KEYS, range(4), strict=True),
        ("b[(0, 10], x]", 0),
        ("b['Leeds, north', 'y']", 2),
        ('b[ "plain", y ]', 3),
        ("b[plain,x]", None),
        ("b", None),
    ],
)
def test_a_typed_key_is_found_though_its_labels_hold_brackets_or_commas(typed, position):
    assert ElementKey(typed).position_in(KEYS) == position


def test_a_condition_can_name_labels_that_hold_brackets_or_commas():
    events = {"Leeds, north": 1, "(0, 10]": 3, "[10,20)": 4, "[20,Inf]": 6, "a[1]": 9}
    model = bb.Model("labels")
    group = model.index("group")
    p = model.parameter("p", dist.Beta(alpha=1, beta=1), dims="group")
    model.observe("y", dist.Binomial(n=10, p=p[group]))
    fit = bb.fit(model, data={"group": list(events), "y": list(events.values())}, backend="exact", progress=False)
    for label, count in events.items():
        assert fit.prob(f"p[{label}] > 0.5") == pytest.approx(stats.beta(1 + count, 11 - count).sf(0.5))
    assert names_read(parse_event("p[(0, 10]] > p[a[1]] + q[2,3]")) == {"p[(0, 10]]", "p[a[1]]", "q[2,3]"}
