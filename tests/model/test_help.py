"""What `help()` and tab completion show of the model language."""

import inspect
import re

import pytest

import bayesbio as bb
from bayesbio import data, dist, fn
from bayesbio.model.tables.densities import SPELLINGS

FROM_THE_TABLE = [name for name in SPELLINGS if name.isidentifier() and name not in ("Kernel", "Mixture")]
PUBLIC_CALLS = {
    **{f"{module.__name__}.{name}": getattr(module, name) for module in (dist, fn, data) for name in module.__all__},
    **{f"Model.{name}": getattr(bb.Model, name) for name in vars(bb.Model) if not name.startswith("_")},
    **{name: getattr(bb, name) for name in ("formula", "parse_bugs", "read_bugs")},
}


@pytest.mark.parametrize("name", FROM_THE_TABLE)
def test_a_signature_has_the_keywords_of_the_table(name):
    parameters = inspect.signature(getattr(dist, name)).parameters
    spellings = [set(spelling.keywords) for spelling in SPELLINGS[name]]
    bounds = {"lower", "upper"} if name in ("Flat", "PowerLaw") else set()
    required = {keyword for keyword, parameter in parameters.items() if parameter.default is parameter.empty}
    assert set(parameters) == set.union(*spellings) | bounds
    assert required == set.intersection(*spellings) - {"first"}


def test_a_keyword_that_is_none_counts_as_not_given():
    assert repr(dist.Normal(mean=0, sd=None, variance=4)) == "Normal(mean=0, variance=4)"


@pytest.mark.parametrize("name", [name for name, call in PUBLIC_CALLS.items() if inspect.isroutine(call)])
def test_a_docstring_describes_every_parameter_and_has_an_example(name):
    text = inspect.getdoc(PUBLIC_CALLS[name])
    section = text.partition("Parameters\n")[2].partition("\n\n")[0]
    headings = (line.partition(" : ")[0] for line in section.splitlines() if not line.startswith(" "))
    described = [word for heading in headings for word in re.findall(r"\w+", heading)]
    assert described == [word for word in inspect.signature(PUBLIC_CALLS[name]).parameters if word != "self"]
    assert ">>> " in text


def test_tab_completion_shows_no_internals():
    assert {"exp", "inv_logit", "sum"} <= set(dir(fn))
    assert {"apply", "call", "Pick"}.isdisjoint(dir(fn))
    assert "base" not in dir(dist)
