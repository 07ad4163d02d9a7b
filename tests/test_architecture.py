"""Who may import what."""

import ast
import re
import subprocess
import sys
import tomllib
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
        (own, name) for own, name in imports("bayesbio") if name[0] == "bayesbio" and name[1:] and own[1] != "__init__"
    ]
    assert inward
    assert [(own, name) for own, name in inward if name[1] not in ROOMS[: ROOMS.index(own[1]) + 1]] == []


def test_only_backends_import_engines():
    assert [
        (own, name) for folder in ("bayesbio", "case_studies") for own, name in imports(folder) if name[0] in ENGINES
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
