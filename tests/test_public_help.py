"""`help()` describes every parameter of every public call, and shows an example."""

import inspect
import re
from importlib import import_module

import pytest

import bayesbio as bb

TOOLBOXES = ("dist", "fn", "priors", "teaching", "selection", "course", "fields.bioassay", "fields.measurement")
TOOLBOXES += ("fields.survival", "fields.longitudinal", "fields.spatial")
# Users are given instances of these classes, and never call their constructors.
ONLY_RETURNED = {"dist.Dist", "fn.Term", "selection.Selection", "course.Verdict"}
# Only bayesbio itself calls these methods.
INTERNAL = {
    *("dist.Dist.attach", "fn.Term.array", "fn.Term.lined_up", "fn.Term.renamed", "selection.Selection.model_records"),
    *(f"teaching.{sampler}.{method}" for sampler in ("Gibbs", "Metropolis") for method in ("declines", "run")),
    *(f"fields.survival.SurvivalModel.{method}" for method in ("declare_times", "score_times", "suited_to")),
}


def public_calls():
    for prefix in ("", *TOOLBOXES):
        module = getattr(bb, prefix) if prefix in bb.__all__ else import_module(f"bayesbio.{prefix}".rstrip("."))
        defined = [name for name, call in vars(module).items() if getattr(call, "__module__", "") == module.__name__]
        for name in getattr(module, "__all__", defined):
            full_name, call = f"{prefix}.{name}".lstrip("."), getattr(module, name)
            if full_name not in ONLY_RETURNED:
                yield full_name, call
            if inspect.isclass(call):
                for method_name, method in inspect.getmembers(call, inspect.isfunction):
                    yield f"{full_name}.{method_name}", method


def parameters_of(call):
    if not callable(call) or (inspect.isclass(call) and issubclass(call, Exception)):
        return set()
    return {name for name in inspect.signature(call).parameters if name != "self" and not name.startswith("_")}


def described_parameters(docstring):
    section = re.search(r"(?s)Parameters\n-+\n(.*?)(?=\n\n\w[\w ]*\n---|\Z)", docstring)
    headings = re.findall(r"(?m)^(\S[^:\n]*).*\n +\S", section[1]) if section else []
    return {name.strip(" *\\") for heading in headings for name in heading.split(",")}


CALLS = {
    name: call
    for name, call in public_calls()
    if name not in INTERNAL and "._" not in f".{name}" and parameters_of(call)
}


def test_the_calls_of_every_toolbox_are_found():
    assert {"fit", "select", "Case", "Fit.summary", "Model.observe", "dist.Normal", "priors.robust"} <= set(CALLS)
    assert all(any(name.startswith(f"{toolbox}.") for name in CALLS) for toolbox in TOOLBOXES)


@pytest.mark.parametrize("name", CALLS)
def test_help_describes_each_parameter_and_has_an_example(name):
    docstring = inspect.getdoc(CALLS[name]) or ""
    assert described_parameters(docstring) == parameters_of(CALLS[name])
    assert re.search(r"(?s)Examples\n-+\n.*>>> ", docstring)
