import pytest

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
