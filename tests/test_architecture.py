"""Who may import what."""

import ast
import re
import subprocess
import sys
import tomllib
from graphlib import CycleError, TopologicalSorter
from importlib.metadata import packages_distributions
from importlib.util import resolve_name
from pathlib import Path

import bayesbio

ROOT = Path(__file__).parent.parent
ROOMS = [
    *("errors", "numerics", "model", "data", "frontends", "compiler", "inference", "priors", "teaching", "analysis"),
    *("registry", "report", "api", "simulation", "selection", "fields", "course", "cli", "__main__"),
]
TOOLBOXES = ("priors", "teaching", "selection", "fields")
ENGINES = {"pymc", "pytensor", "numpyro", "jax", "cmdstanpy", "nutpie"}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        parts = path.relative_to(ROOT).with_suffix("").parts
        parts = parts if folder == "bayesbio" else ("bayesbio", *parts)
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((parts, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((parts, [*module.split("."), alias.name]) for alias in node.names)


def test_a_room_imports_only_those_before_it():
    inward = [
        (module, name)
        for module, name in imports("bayesbio")
        if name[0] == "bayesbio" and name[1:] and module[1] != "__init__"
    ]
    assert inward
    assert [(module, name) for module, name in inward if name[1] not in ROOMS[: ROOMS.index(module[1]) + 1]] == []


def nodes_that_run(node):
    """Every node of a syntax tree, except those under `if TYPE_CHECKING:`."""
    yield node
    for_types_only = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if for_types_only else ast.iter_child_nodes(node):
        yield from nodes_that_run(child)


def import_graph(sources):
    """The modules that each module imports, at its top or in a function. `sources` has the text of each dotted path."""
    modules = {path.removesuffix(".__init__") for path in sources}
    graph = {}
    for path, text in sources.items():
        imported = set()
        for node in nodes_that_run(ast.parse(text)):
            if isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), path.rpartition(".")[0])
                names = (f"{parent}.{alias.name}" for alias in node.names)
                imported.update(name if name in modules else parent for name in names)
        graph[path.removesuffix(".__init__")] = sorted(imported & modules)
    return graph


def import_cycle(sources):
    try:
        TopologicalSorter(import_graph(sources)).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def test_no_modules_import_each_other_in_a_cycle():
    sources = {
        ".".join((*package, *path.relative_to(ROOT).with_suffix("").parts)): path.read_text("utf-8")
        for folder, package in (("bayesbio", ()), ("backends", ("bayesbio",)))
        for path in sorted((ROOT / folder).rglob("*.py"))
    }
    assert import_cycle(sources) == []


def test_an_import_in_a_function_makes_a_cycle_and_one_for_types_does_not():
    sources = {"top.__init__": "from . import first", "top.first": "from .second import value"}
    assert import_cycle({**sources, "top.second": "def late():\n    from . import value"})
    assert not import_cycle({**sources, "top.second": "if TYPE_CHECKING:\n    from . import value"})


def test_only_backends_import_engines():
    assert [
        (module, name)
        for folder in ("bayesbio", "case_studies")
        for module, name in imports(folder)
        if name[0] in ENGINES
    ] == []


def test_every_imported_package_is_declared_and_the_engines_are_bounded():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["cluster"]]
    declared = {re.match(r"[\w-]+", requirement)[0]: requirement for requirement in requirements}
    modules = {name[0] for folder in ("bayesbio", "backends", "case_studies") for _, name in imports(folder)}
    providers = packages_distributions()
    for module in modules - sys.stdlib_module_names - {"bayesbio"}:
        package = providers[module][0].lower().replace("_", "-")
        assert package in declared
        assert module not in ENGINES or "<" in declared[package]


def test_cases_use_only_the_public_names():
    inner = [name for _, name in imports("case_studies") if name[0] == "bayesbio" and name[1:]]
    assert [name for name in inner if name[1] not in (*bayesbio.__all__, *TOOLBOXES, "case_studies")] == []


def test_no_public_name_hides_a_subpackage():
    assert set(bayesbio.__all__).isdisjoint(path.stem for path in (ROOT / "bayesbio").iterdir())


def test_listing_loads_nothing_heavy():
    script = "import sys; from bayesbio.cli import main; main(['list']); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.splitlines()[-1]
    assert set(loaded.split()).isdisjoint(
        {"bayesbio.api.calls", "scipy", "pandas", "matplotlib", "xarray", "arviz_stats", *ENGINES}
    )
